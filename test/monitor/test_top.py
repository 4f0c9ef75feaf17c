# SPDX-License-Identifier: BSD-3-Clause

"""--top: its screen and keys in tmux, and what can be seen of it on a bare terminal."""

import os
import re
import shlex
import subprocess

import traffic  # isort: skip
import live
import support
from traffic import packet

# Most bytes; most packets; and one of IPv6.
PACKETS = [
    *[packet("10.0.1.1", "192.0.2.1", size=958)] * 20,
    *[packet("10.0.2.2", "192.0.2.2", 6, size=6)] * 100,
    packet("2001:db8::1", "2001:db8::2", size=38),
]


@support.needs_tools("tmux")
class Screen(traffic.Checks, live.Case):
    def tmux(self, *args):
        command = ["tmux", "-S", self.dir / "socket", "-f", "/dev/null", *args]
        env = os.environ | {"RUNTIME_DIRECTORY": str(self.dir), "SHELL": "/bin/sh"}
        options = {"cwd": self.dir, "env": env, "capture_output": True, "text": True}
        return subprocess.run(list(map(str, command)), check=True, **options).stdout

    def show(self, *args, before=""):
        command = shlex.join(map(str, [support.BIN, *args, "--top"]))
        self.tmux(
            "new-session", "-d", "-x110", "-y24", f"{before}{command}; echo status $?; read x"
        )
        self.addCleanup(self.tmux, "kill-server")

    def expect(self, pattern, *keys):
        """Press the keys, and wait for a screen that matches, with its spaces squeezed."""

        def shown():
            self.screen = re.sub(" +", " ", self.tmux("capture-pane", "-p"))
            return re.search(pattern, self.screen, re.DOTALL)

        if keys:
            self.tmux("send-keys", *keys)
        try:
            self.wait_until(shown, pattern)
        except AssertionError:
            self.fail(f"no {pattern} in:\n{self.screen}")

    def test_pages_orders_and_narrowing(self):
        self.file("in.pcap", traffic.pcap_of(PACKETS))
        self.show(*support.ENGINE_ARGS, "--read=-", "--monitor=report.json", before="cat in.pcap |")
        self.expect(r"by bytes end of input.* 26\.1k bytes 121 pkts 6 addresses.*q quit")
        self.expect(r"rx pkts of bytes\n 10\.0\.1\.1 \S+ \S+ 20\.0k 0 20 0 76\.6% \|+\n")
        self.expect(r"Source Destination [^\n]*\n 10\.0\.1\.1 192\.0\.2\.1 \S+ 20\.0k")
        self.expect(r"by packets.*of bytes\n 10\.0\.2\.2 \S+ \S+ 6000 0 100 0 ", "s")
        self.expect(r"of bytes\n 10\.0\.2\.2 192\.0\.2\.2 .*\n 2001:db8::1 2001:db8::2 ", "3")
        self.expect(r"only 192\.0\.2\.1.*bytes\n 10\.0\.1\.1 [^\n]*\n\n", "/", "192.0.2.1", "Enter")
        self.expect(r"only 192\.0\.2\.1.*'10\.0\.0\.300", "/", "10.0.0.300", "Enter")
        self.expect(
            r"\n 10\.0\.2\.0/24 [^\n]*\n 10\.0\.1\.0/24 [^\n]*\n\n", "4", "/10.0.0.0/8", "Enter"
        )
        self.expect(r"packets end.*\n tcp \S+ 6000 \S+ 100 .*\n udp \S+ 20\.1k ", "a", "5")

        self.tmux("resize-window", "-x40", "-y9")
        self.expect(r"Host tx bit/s rx bit/s\n 10\.0\.2\.2 [^\n]*\n 192\.0\.2\.2 [^\n]*\n\n", "2")
        self.expect(r"bit/s\n 2001:db8::1 [^\n]*\n 2001:db8::2 ", "NPage", "NPage", "NPage", "Down")
        self.expect(r"121 packets.*status 0", "q")
        self.assertNotIn("interrupted", self.screen)
        self.assert_report(self.report(), PACKETS)

    def test_rates_on_live_ports(self):
        self.capture([sent.frame for sent in PACKETS[:20]])
        self.show(*self.command(["net_pcap0,rx_pcap=in.pcap,infinite_rx=1"]))
        self.expect(r"by rate.*\n 10\.0\.1\.1 192\.0\.2\.1 [\d.]+[kMG] .*q quit")
        scale = {"": 1, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}
        bits, packets = (
            float(digits) * scale[prefix]
            for digits, prefix in re.findall(r"([\d.]+)(\w?) (?:bit|pkts)/s", self.screen)[:2]
        )
        self.assertAlmostEqual(bits / packets / 8, 1000, delta=60)
        self.expect("paused", "p")
        self.expect(r"Engine: \d+ packets.*status 0", "q")


class Terminal(live.Case):
    def test_it_shows_the_hosts_and_quits(self):
        ports = self.pcap_ports([sent.frame for sent in PACKETS], [])
        run = self.start(ports, "--top", ready="Conversations")
        run.expect("2001:db8::2")
        run.type("q")
        self.assertIn("121 packets", run.wait())

    @support.cpu_only
    def test_it_must_have_the_terminal(self):
        for args, words in (
            (["--read", self.capture([])], "needs a terminal"),
            (["--read=in.pcap", "--trace=-"], "send --trace to a file"),
            (["-i"], "--top and -i"),
        ):
            self.assertIn(words, self.warpline("--top", *args, status=2).stderr)


support.main()
