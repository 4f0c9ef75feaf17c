# SPDX-License-Identifier: BSD-3-Clause

"""The prompt's commands, and its keys and screen in tmux."""

import os
import re
import shlex
import signal
import subprocess

import live
import operating
import support
from support import tcp_frame, udp_frame

RULES = "drop udp from any to any port 7\nallow any from any to any\n"
FRAMES = [
    udp_frame(7),
    udp_frame(53, bytes(100)),
    udp_frame(53, bytes(100)),
    tcp_frame(80, flags=2, src="2001:db8::1", dst="2001:db8::2"),
    support.arp_frame(),
]
DENIED = r"port 0: udp 10\.0\.0\.1:1024 > 10\.0\.0\.2:7, 42 bytes: drop firewall\.denied"


class Commands(operating.Case):
    def launch(self, ports, *args):
        self.file("r.fw", RULES)
        return self.start(ports, "-i", "--firewall=r.fw", *args, ready=live.PROMPT)

    def test_a_trace_from_the_start_names_the_rules(self):
        run = self.launch(self.pcap_ports(FRAMES, []))
        run.ask("set trace count 3")
        run.ask("trace not port 53")
        run.type("start\n")
        run.expect("The trace has ended after 3 packets")
        self.assertRegex(
            run.stop(),
            rf"(?s){DENIED} \(firewall line 1\)"
            r".*tcp \[2001:db8::1\]:1024 > \[2001:db8::2\]:80, 74 bytes: "
            r"to port 1 \(firewall line 2\)"
            r".*type 0x0806 02:00:00:00:00:01 > FF:FF:FF:FF:FF:FF, 42 bytes: to port 1",
        )

    def test_traces_come_and_go_under_traffic(self):
        run = self.launch(self.endless_ports(FRAMES), "-a")
        for _ in range(3):
            start = len(run.text)
            run.type("trace udp port 7\n")
            run.expect("The trace has ended", start)
            self.assertEqual(len(re.findall(DENIED, run.text[start:])), 20)
            self.assertEqual(run.text[start:].count(" port 0: "), 20)
        run.type("trace port 9\ntrace port seventy\ntrace off\nquit\n")
        self.assertIn("pcap-filter(7)", run.wait())
        self.assertEqual(list(self.stats()["dropped"]), ["firewall.denied"])

    def test_what_can_be_shown(self):
        run = self.launch(self.pcap_ports(FRAMES, []), "-a", "--flows", "--rxq=2")
        self.await_sent(4, 1)
        self.assertRegex(run.ask("show stages"), r"(?s)firewall +2 +\d+ +\d+  r\.fw.*flow +0")
        self.assertRegex(run.ask("show hits firewall"), r"firewall line 1: 1\s+firewall line 2: 3")
        self.assertIn("No rule", run.ask("show hits flow"))
        self.assertRegex(run.ask("show counters opened"), r"flow\.opened +2  flows begun")
        self.assertRegex(run.ask("show port summary 1"), r"1\s+Port 1: \S+ net_pcap1")
        self.assertIn("rx_good_packets: 5", run.ask("show port xstats 0"))
        self.assertIn("Accumulated", run.ask("show fwd stats all"))
        self.assertIn("us each", run.ask("show profile"))
        self.assertEqual(list(live.nic_statistics(run.ask("show port stats 1"))), [1])
        run.ask("clear port stats 0")
        ports = live.nic_statistics(run.ask("show port stats all"))
        self.assertEqual((ports[0]["RX-packets"], ports[1]["TX-packets"]), (0, 4))

        udp = r"udp +10\.0\.0\.1:1024 +10\.0\.0\.2:53 +new +- +2 +284\s+"
        tcp = r"tcp +\[2001:db8::1\]:1024 +\[2001:db8::2\]:80 +new +- +1 +74\s+"
        self.assertRegex(run.ask("show flows"), rf"bytes\s+{udp}{tcp}2 of 2 flows")
        self.assertRegex(run.ask("show flows 1"), rf"bytes\s+{udp}1 of 2 flows")
        self.assertRegex(run.ask("show flows 2001:db8::/32"), rf"bytes\s+{tcp}1 of 1 flow")
        self.assertIn("0 of 0 flows", run.ask("show flows 10.0.0.3"))
        self.assertIn("[COUNT]", run.ask("show flows many"))
        run.stop()
        self.assertEqual(self.stats()["counters"]["port.0.rx_packets"], 5)

    def test_the_largest_of_many_flows_and_none_that_has_expired(self):
        frames = [udp_frame(53, bytes(n % 999), sport=2000 + n) for n in range(9000)]
        frames[4321] = tcp_frame(80, bytes(1200))
        frames += [support.ip_frame(1, b"\x08" + bytes(7))]
        options = "-a", "--flows", "--set=flow.icmp_new_s=1", "--set=flow.udp_new_s=600"
        run = self.launch([self.pcap_ports(frames)[0], "net_null0,no-rx=1"], *options)
        self.wait_until(lambda: " 9001 " in run.ask("show counters flow.opened"), "the flows")
        self.wait_until(lambda: "0 of 9000" in run.ask("show flows 0"), "an expiry")
        sizes = re.findall(r" 1 +(\d+)\r", run.ask("show flows 12"))
        self.assertEqual(list(map(int, sizes)), sorted(map(len, frames), reverse=True)[:12])
        run.stop()

    @support.cpu_only
    def test_a_mistake_gets_help_and_changes_nothing(self):
        run = self.launch(self.pcap_ports(FRAMES, []))
        for typed, words in (
            ("strat", r"Did you mean:\s+start [^\n]*\nwarpline"),
            ("start now", r"Bad arguments.*start "),
            ("launch", r"not found.*start .*quit "),
            ("show stagse", r"Did you mean:\s+show stages [^\n]*\nwarpline"),
            ("show port stats 7", r"show port stats PORT.*Ports: all 0 1"),
            ("edit ipsec x", r"edit STAGE COMMAND.*Stages: unpack firewall"),
            ("quit it", "Bad arguments"),
            ("trace", "trace off.*trace EXPR"),
            ("set trace count 0", "from 1 to"),
            ("show flows", "No stage tracks flows"),
            ("start" + " " * 600 + "x", "nothing was done"),
        ):
            self.assertRegex(run.ask(typed), f"(?s){words}")
        self.assertNotIn(live.READY, run.stop())
        self.assertEqual(self.stats()["received"], 0)


@support.cpu_only
@support.needs_tools("tmux")
class Terminal(operating.Case):
    def tmux(self, *args):
        command = ["tmux", "-S", self.dir / "socket", "-f", "/dev/null", *args]
        env = os.environ | {"RUNTIME_DIRECTORY": str(self.dir), "SHELL": "/bin/sh"}
        return subprocess.check_output(list(map(str, command)), cwd=self.dir, env=env, text=True)

    def expect(self, pattern, *keys):
        """Press the keys, and wait for a screen that ends so."""

        def shown():
            self.screen = self.tmux("capture-pane", "-p").rstrip()
            return re.search(pattern + r"\Z", self.screen, re.DOTALL)

        if keys:
            self.tmux("send-keys", *keys)
        try:
            self.wait_until(shown, pattern)
        except AssertionError:
            self.fail(f"no {pattern} at the end of:\n{self.screen}")

    def test_completion_history_and_output_above_the_line(self):
        self.file("r.fw", RULES)
        arguments = self.command(
            self.pcap_ports(FRAMES, []), "-i", "--firewall=r.fw", "--pidfile=pid"
        )
        command = shlex.join(map(str, [support.BIN, *arguments]))
        after = "echo status $?; stty -a | grep -o '.icanon'; read x"
        self.tmux("new-session", "-d", "-x120", "-y40", f"{command}; {after}")
        self.addCleanup(self.tmux, "kill-server")

        self.expect("warpline>")
        self.expect("> show port stats", "sh", "Tab", "p", "o", "Tab", "st", "Tab")
        self.expect(
            r"show port stats PORT [^\n]*\nPorts: all 0 1\nwarpline> show port stats", "Tab"
        )
        self.expect(r"NIC statistics for port 1.*> ?", "a", "Tab", "Enter")
        self.expect(r"\n  start [^\n]*\n  stop [^\n]*\nwarpline> st", "st", "?")
        self.expect("> show hits firewall", "C-a", "C-k", "show hi", "Tab", "f", "Tab")
        self.expect(r"No rule has decided a packet\.\nwarpline>", "Enter")
        self.expect("> show port stats all", "Up", "Up")
        self.expect(r"Tracing the next[^\n]*\nwarpline>", "C-a", "C-k", "trace port 7", "Enter")
        self.expect(rf"\n[\d:.]+ {DENIED}[^\n]*\nwarpline> sto", "start", "Enter", "sto")
        pid = int((self.dir / "pid").read_text())
        os.kill(pid, signal.SIGUSR2)
        self.expect(r"\nwarpline: reloaded the rules[^\n]*\nwarpline> sto")
        self.expect(r"5 packets, 4 forwarded[^\n]*\nwarpline>", "Tab", "Enter")
        self.expect("status 0\n icanon", "C-d")

    def test_a_run_that_needs_its_terminal_ends_with_it(self):
        self.tmux("new-session", "-d", "-x120", "-y40", "read x")
        self.addCleanup(self.tmux, "kill-server")
        for option in ("-ia", "--top"):
            arguments = self.command(self.pcap_ports(FRAMES, []), option, "--pidfile=run.pid")
            command = shlex.join(map(str, ["exec", support.BIN, *arguments]))
            self.tmux("new-window", command)
            self.expect("(warpline>|q quit.*)")
            self.tmux("kill-window")
            self.wait_until(lambda: not (self.dir / "run.pid").exists(), "a clean exit")


if __name__ == "__main__":
    support.main()
