# SPDX-License-Identifier: BSD-3-Clause

"""`warpline --read --filter --write` writes the packets that tcpdump writes.

WARPLINE_TEST_MATRIX says how the outside captures are taken through the expressions:

    sample  as `full` for Ethernet, and two random expressions for each other link type
    full    every capture with every expression, the captures of one link type in one run
    each    the same with a run for each capture, which takes thousands of runs

The default is `full` on the cpu engine, and `sample` on the GPU, where a start is slow.
"""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import support

MATRIX = os.environ.get("WARPLINE_TEST_MATRIX") or ("full" if support.ENGINE == "cpu" else "sample")

EXPRESSIONS = [
    "tcp port 80",
    "udp and not port 53",
    "ip6 and (tcp or icmp6)",
    "arp or icmp",
    "not tcp",
    "src net 192.168.0.0/16 or dst net 10.0.0.0/8",
    "ip6 net fe80::/10 or host 127.0.0.1",
    "tcp dst portrange 1-1023",
    "ether multicast and not ether broadcast",
    "vlan and (tcp or vlan)",
    "mpls",
    "pppoes and ip6",
    "ip proto gre or ip proto 4 or esp",
    "len >= 200 and len <= 1400",
    "greater 1515",
    "tcp[tcpflags] & (tcp-fin|tcp-rst) != 0",
    "ip[6] & 0x20 != 0 or ip[6:2] & 0x1fff != 0 or ip6[6] = 44",
    "tcp[(tcp[12] >> 4) * 4:2] = 0x1603",
    "udp[8:4] % 5 < 2",
    "ip[2:2] / ip[1] < 40",
    "ip[len - 30] ^ ip[8] > 100",
    "link[1400:4] != 0",
    "ip6 protochain 17",
]


def tcpdump(path, expression):
    """Its exit status, its messages, and the file that it wrote."""
    keep_user = ["-Z", "root"] if os.geteuid() == 0 else []
    precision = "--time-stamp-precision=nano"
    command = ["tcpdump", *keep_user, precision, "-r", path, "-w", "-", "--", expression]
    return subprocess.run(command, capture_output=True, check=False, timeout=support.TIMEOUT_S)


def tcpdump_all(paths, expression):
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(lambda path: tcpdump(path, expression), paths))


@support.needs_tools("tcpdump")
class SameAsTcpdump(support.Case):
    def compare(self, paths, expression):
        """Return how many packets both wrote."""
        theirs = tcpdump_all(paths, expression)
        refusal = next((done.stderr for done in theirs if done.returncode), b"")
        reads = [word for path in paths for word in ("--read", path)]
        args = [*reads, "--filter", expression, "--write", "-", "--stats", "stats.json"]
        if refusal and b"rejects all packets" not in refusal:
            self.assertIn(expression, self.warpline(*args, status=2).stderr)
            return 0

        link, ours = support.parse_pcap(self.warpline(*args).stdout)
        at = 0
        for path, done in zip(paths, theirs, strict=True):
            their_link, wanted = support.parse_pcap(done.stdout) if done.stdout else (link, [])
            self.assertEqual(link, their_link)
            self.assertTrue(ours[at : at + len(wanted)] == wanted, f"'{expression}' on {path}")
            at += len(wanted)
        self.assertEqual(len(ours), at, expression)
        self.assertEqual(self.stats()["forwarded"], at)
        return at

    @support.needs_data
    def test_outside_captures(self):
        self.assertIn(MATRIX, ("sample", "full", "each"))
        paths = sorted(support.DATA.glob("pcaps/*/*.pcap*"))
        groups = {}
        for path, done in zip(paths, tcpdump_all(paths, ""), strict=True):
            if done.returncode == 0:
                link = support.parse_pcap(done.stdout)[0]
                groups.setdefault(path if MATRIX == "each" else link, []).append(path)

        random = support.seeded_random()
        written = dict.fromkeys(EXPRESSIONS, 0)
        for key, group in groups.items():
            few = MATRIX == "sample" and key != support.ETHERNET
            for expression in random.sample(EXPRESSIONS, 2) if few else EXPRESSIONS:
                with self.subTest(group=key, expression=expression):
                    written[expression] += self.compare(group, expression)
        self.assertEqual([text for text, count in written.items() if not count], [])

    def test_the_example_capture(self):
        for expression in EXPRESSIONS[: 2 if MATRIX == "sample" else 5]:
            self.assertGreater(self.compare([support.ROOT / "examples/office.pcap"], expression), 0)


class Messages(support.Case):
    def test_a_bad_expression_is_quoted_and_no_output_is_touched(self):
        self.capture([support.arp_frame()])
        output = self.file("out.pcap", "precious")
        for expression, words in [("tcp port", "syntax error"), ("inbound", "EN10MB")]:
            args = ["--read", "in.pcap", "--filter", expression, "--write", output]
            message = self.warpline(*args, status=2).stderr
            for part in (f"'{expression}'", words, "pcap-filter(7)"):
                self.assertIn(part, message)
            self.assertEqual(output.read_text(), "precious")

    def test_a_link_that_cannot_match_is_a_warning(self):
        self.capture([support.udp_frame(53)[14:]], "raw.pcap", link=101)
        self.capture([support.arp_frame(), support.udp_frame(53)])
        args = ["--read", "in.pcap", "--read", "raw.pcap", "--filter", "arp"]
        done = self.warpline(*args, "--trace", "trace", "--write", "out.pcap")
        self.assertIn("can match no packet of link type 101", done.stderr)
        reasons = [line.get("reason") for line in support.read_json_lines(self.dir / "trace")]
        self.assertEqual(reasons, [None, "filter.no_match", "filter.no_match"])

    @support.cpu_only
    def test_an_expression_of_as_many_terms_as_allowed(self):
        self.capture([support.udp_frame(port) for port in range(3000)])
        expression = " or ".join(f"udp[2:2] = {port}" for port in range(0, 3000, 6))
        done = self.warpline("--read", "in.pcap", "--filter", expression, "--write", "-")
        written = [packet.data for packet in support.parse_pcap(done.stdout)[1]]
        self.assertEqual(written, [support.udp_frame(port) for port in range(0, 3000, 6)])


support.main()
