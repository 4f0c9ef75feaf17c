# SPDX-License-Identifier: BSD-3-Clause

"""The trace, the stats, the rule hits and the progress bar, and outputs that cannot be written."""

import collections
import json
import os

import live
import support
from support import tcp_frame, udp_frame

RULES = """\
# A comment and a blank line count as lines.

drop udp from any to any port 7
allow udp from any to any
allow sctp from any to any
default drop
"""

DENIED = {"verdict": "drop", "ports": [], "stage": "firewall", "reason": "firewall.denied"}
ALLOWED = {"verdict": "forward", "ports": [1], "stage": "firewall"}
FATES = [
    (udp_frame(7), DENIED | {"line": 3}),
    (udp_frame(53), ALLOWED | {"line": 4}),
    (tcp_frame(22), DENIED | {"line": 6}),
]
JSON_OUTPUTS = ["--trace", "--stats", "--rule-hits"]


class Outputs(support.Case):
    def setUp(self):
        super().setUp()
        self.capture([frame for frame, _ in FATES])
        self.file("rules.fw", RULES)

    def offline(self, *args, **options):
        return self.warpline("--read=in.pcap", "--firewall=rules.fw", *args, **options)

    def test_all_outputs_tell_the_same_story(self):
        fates = support.seeded_random().choices(FATES, k=30_000)
        packets = support.read_pcap(self.capture([frame for frame, _ in fates]))
        lines = collections.Counter(fate["line"] for _, fate in fates)
        outputs = [f"{option}={option[2:]}.json" for option in JSON_OUTPUTS]
        for args in (["--nb-cores=0"], ["--rxq=3", "--schedule=bins:64"]):
            with self.subTest(args):
                self.offline(*args, *outputs, "--write=out.pcap")
                trace = support.read_json_lines(self.dir / "trace.json")
                self.assertEqual(len(trace), len(fates))
                for number, (line, (_, fate)) in enumerate(zip(trace, fates, strict=True), 1):
                    self.assertEqual(line, fate | {"frame": number})

                passed = [packet for packet in packets if packet.data == udp_frame(53)]
                self.assertTrue(support.read_pcap(self.dir / "out.pcap") == passed)
                stats = self.stats()
                self.assertEqual((stats["engine"], stats["forwarded"]), (support.ENGINE, lines[4]))
                self.assertEqual(stats["dropped"], {"firewall.denied": lines[3] + lines[6]})
                hits = support.read_json_lines(self.dir / "rule-hits.json")
                expected = [{"stage": "firewall", "line": n, "hits": lines[n]} for n in range(3, 7)]
                self.assertEqual(hits, expected)

    def test_no_line_where_none_decided(self):
        self.capture([support.arp_frame(), tcp_frame(22)])
        shown = self.offline("--filter=not tcp", "--trace=-").stdout
        passed, filtered = map(json.loads, shown.splitlines())
        self.assertEqual(passed["verdict"], "forward")
        self.assertEqual((filtered["verdict"], filtered["stage"]), ("drop", "filter"))
        self.assertNotIn("line", passed | filtered)

    def test_in_port_picks_the_pair(self):
        for arrival, departure in ((1, 0), (62, 63)):
            shown = self.offline("--in-port", arrival, "--trace=-").stdout
            self.assertEqual(json.loads(shown.splitlines()[1])["ports"], [departure])

    def test_a_capture_without_packets(self):
        self.capture([])
        self.offline("--stats=stats.json", "--trace=trace.json", "--events=events.json")
        self.assertEqual(self.stats()["received"], 0)
        for name in ("trace.json", "events.json"):
            self.assertEqual((self.dir / name).read_text(), "")

    def test_standard_output_holds_only_what_was_asked_for(self):
        self.assertEqual(self.offline().stdout, b"")
        _, packets = support.parse_pcap(self.offline("--write", "-").stdout)
        self.assertEqual([packet.data for packet in packets], [udp_frame(53)])

    def test_a_progress_bar_only_on_a_terminal(self):
        self.assertNotIn("\r", self.offline().stderr)
        shown = live.Console(self, [support.BIN, *support.ENGINE_ARGS, "--read=in.pcap"]).wait()
        self.assertRegex(shown, r"\[[# ]+\] +\d+% .*\r\x1b\[K.*3 packets, 3 forwarded")

    @support.cpu_only
    def test_a_missing_folder(self):
        for option in [*JSON_OUTPUTS, "--events", "--write"]:
            with self.subTest(option):
                self.assertIn("no/such: ", self.offline(option, "no/such", status=2).stderr)

    @support.cpu_only
    def test_a_full_disk(self):
        for option in [*JSON_OUTPUTS, "--write"]:
            with self.subTest(option):
                self.assertIn("No space", self.offline(option, "/dev/full", status=1).stderr)

    @support.cpu_only
    def test_a_closed_pipe(self):
        reading, writing = os.pipe()
        os.close(reading)
        self.addCleanup(os.close, writing)
        for option in [*JSON_OUTPUTS, "--write"]:
            with self.subTest(option):
                done = self.offline(option, "-", stdout=writing, status=1)
                self.assertIn("Broken pipe", done.stderr)

    @support.cpu_only
    def test_a_closed_standard_output(self):
        def close_streams():
            os.close(0)
            os.close(1)

        done = self.offline("--trace=-", "--stats=stats.json", preexec_fn=close_streams, status=1)
        self.assertIn("standard output: cannot write", done.stderr)
        self.assertEqual(self.stats()["received"], 3)

    def test_no_output_spoils_an_input(self):
        (self.dir / "link").symlink_to("in.pcap")
        for option, path in (("--write", "link"), ("--trace", "./rules.fw")):
            before = (self.dir / path).read_bytes()
            self.assertIn("is an input", self.offline(option, path, status=2).stderr)
            self.assertEqual((self.dir / path).read_bytes(), before)

    def test_no_output_spoils_another(self):
        self.assertIn("both", self.offline("--trace=a", "--stats=./a", status=2).stderr)
        self.assertIn("share", self.offline("--write=-", "--stats=-", status=2).stderr)

    @support.cpu_only
    def test_a_bad_output_leaves_the_others_alone_and_fails_the_check(self):
        old = self.file("old.json", "old")
        for path in ("no/such", "no/", ".", "in.pcap/x"):
            for check in ([], ["--check"]):
                done = self.offline("--trace=old.json", "--write", path, *check, status=2)
                self.assertIn(f"{path}: cannot create", done.stderr)
        self.assertEqual(old.read_text(), "old")

    @support.cpu_only
    def test_standard_error_as_an_output_keeps_the_log(self):
        log = self.file("log", "earlier\n")
        command = [support.BIN, "--read=in.pcap", "--trace=/dev/stderr", "--stats=/dev/stderr"]
        with log.open("a") as appending:
            self.assertEqual(self.spawn(command, stderr=appending).wait(support.TIMEOUT_S), 0)
        self.assertRegex(log.read_text(), r'(?s)\Aearlier\n.*"frame":3.*"received":3.*3 packets')
        self.assertIn("messages", self.offline("--write=/dev/stderr", status=2).stderr)

    @support.cpu_only
    def test_a_name_that_promises_another_format_is_a_warning(self):
        self.assertIn("not pcapng", self.offline("--write=out.pcapng").stderr)
        self.assertIn("not compressed", self.offline("--trace=trace.json.gz").stderr)
        self.assertNotIn("warning", self.offline("--write=out.pcap").stderr)

    def test_a_bad_filter_leaves_old_outputs_alone(self):
        old = self.file("out.pcap", "old")
        self.offline("--filter=tcp port", "--write=out.pcap", status=2)
        self.assertEqual(old.read_text(), "old")


if __name__ == "__main__":
    support.main()
