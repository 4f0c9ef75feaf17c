# SPDX-License-Identifier: BSD-3-Clause

"""--firewall as a user meets it: the trace, the statistics, the capture and the messages."""

import gzip

import support

RULES = """\
# The first match wins.
default drop
allow tcp from 10.0.0.0/8 to any port 22,80,8000-8999
drop  udp from 2001:db8::/32 port 53 to any
allow 47 from 192.0.2.1 to 198.51.100.0/24
allow any from any to 203.0.113.7
"""

# Each frame with its verdict and deciding line.
CASES = [
    (support.tcp_frame(8999), "forward", 3),
    (support.tcp_frame(9000), "drop", 2),
    (support.udp_frame(9, sport=53, src="2001:db8::1", dst="2001:db8::2"), "drop", 4),
    (support.ip_frame(47, bytes(4), src="192.0.2.1", dst="198.51.100.255"), "forward", 5),
    (support.udp_frame(9, dst="203.0.113.7"), "forward", 6),
    (support.arp_frame(), "forward", None),
]


class Firewall(support.Case):
    def setUp(self):
        super().setUp()
        self.capture([frame for frame, _, _ in CASES])

    def judge(self, rules, *args):
        self.file("edge.fw", rules)
        self.warpline("--read", "in.pcap", "--firewall", "edge.fw", "--trace", "trace", *args)
        trace = support.read_json_lines(self.dir / "trace")
        self.assertEqual(
            [(entry["verdict"], entry.get("line")) for entry in trace],
            [(verdict, line) for _, verdict, line in CASES],
        )
        return trace

    def message(self, rules, status=2):
        self.file("edge.fw", rules)
        return self.warpline("--read", "in.pcap", "--firewall", "edge.fw", status=status).stderr

    def test_all_outputs_agree(self):
        outputs = ["--write", "out.pcap", "--stats", "stats.json", "--rule-hits", "hits"]
        trace = self.judge(RULES, *outputs)
        hits = {rule["line"]: rule["hits"] for rule in support.read_json_lines(self.dir / "hits")}
        self.assertEqual(hits, dict.fromkeys(range(2, 7), 1))
        self.assertEqual((trace[1]["stage"], trace[1]["reason"]), ("firewall", "firewall.denied"))
        self.assertEqual(self.stats()["dropped"]["firewall.denied"], 2)
        self.assertEqual(
            [packet.data for packet in support.read_pcap(self.dir / "out.pcap")],
            [frame for frame, verdict, _ in CASES if verdict == "forward"],
        )

    def test_a_file_from_windows_and_gzip(self):
        text = RULES.rstrip().replace("\n", "\r\n").replace(" ", "\t").encode("utf-8-sig")
        self.judge(text)
        self.judge(gzip.compress(text))

    def test_ports_on_a_protocol_without_them_never_match(self):
        inert = "drop 47 from any to any port 0-65535"
        self.judge(RULES.replace("# The first match wins.", inert))
        self.assertRegex(self.message(inert, status=0), "edge.fw:1: .* never matches")

    @support.cpu_only
    def test_bad_files(self):
        self.assertIn(
            "edge.fw:7: port 70000 is too large (0-65535)",
            self.message(RULES + "allow tcp from any to any port 70000\n"),
        )
        self.assertIn(
            "edge.fw:7: line 2 has set the default already", self.message(RULES + "default allow")
        )
        self.assertIn("edge.fw:1: the file is UTF-16", self.message(RULES.encode("utf-16-le")))
        self.assertIn("the file is a packet capture", self.message(support.pcap_header()))
        done = self.warpline("--read", "in.pcap", "--firewall", "none.fw", status=2)
        self.assertIn("none.fw: cannot open the file", done.stderr)

    @support.cpu_only
    def test_warnings(self):
        self.assertIn("every IP packet is dropped", self.message("", status=0))
        self.assertRegex(
            self.message("allow any from 10.1.2.3/8 to any", status=0),
            r"edge.fw:1: .* matches all of 10.0.0.0/8",
        )
        self.assertIn("write icmp6", self.message("allow icmp from ::1 to any", status=0))


if __name__ == "__main__":
    support.main()
