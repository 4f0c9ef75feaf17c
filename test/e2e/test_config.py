# SPDX-License-Identifier: BSD-3-Clause

"""Configuration files."""

import json

import support

PLAIN = "read = in.pcap\nfilter = udp port 53\nstats = stats.json\n[batch]\nmax_packets = 2\n"
LONG_FILTER = " or ".join(f"udp port {port}" for port in [*range(100, 160), 53])

SPELLINGS = {
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "bom": "\ufeff" + PLAIN,
    "no last newline": PLAIN.rstrip(),
    "indents and tabs": "\t" + PLAIN.replace("\n", " \n  ").replace(" = ", "\t=\t"),
    "no-break spaces": PLAIN.replace(" ", "\u00a0"),
    "colons": PLAIN.replace(" =", ":"),
    "comments": "# a\n; b\n" + PLAIN.replace("\n", " # c\n\n"),
    "quotes": PLAIN.replace("udp port 53", '"udp port 53"').replace("in.pcap", "'in.pcap'"),
    "capitals": PLAIN.replace("filter", "Filter").replace("batch", "BATCH"),
    "named top section": "[warpline]\n" + PLAIN,
    "dotted key": PLAIN.replace("[batch]\n", "batch."),
    "continued line": PLAIN.replace("udp port", "udp \\\n    port"),
    "long line": PLAIN.replace("udp port 53", LONG_FILTER),
}

MISTAKES = [
    ("\nfirewal = x", "a.ini:2: unknown key 'firewal'; did you mean 'firewall'?"),
    ("[batch]\nmax_packet = 1", "a.ini:2: unknown key 'batch.max_packet'; did you mean"),
    ("[batch]\nrxq = 1", "a.ini:2: unknown key 'batch.rxq'; put 'rxq' above"),
    ("[batch]\n\nmax_packets = many", "a.ini:3: batch.max_packets cannot be 'many'"),
    ("rxq = 0", "a.ini:1: rxq takes a whole number"),
    ("rxq 2", "a.ini:1: expected 'KEY = VALUE'"),
    ("[batch", "a.ini:1: expected"),
    ("= 1", "a.ini:1: a key is missing"),
    ("strict = perhaps", "a.ini:1: strict takes true or false"),
    ("filter = tcp\nfilter = udp", "a.ini:2: filter is already set at a.ini:1"),
    ("\n\nfilter = tcp port", "a.ini:3: "),
    ("firewall = none.fw", "a.ini:1: that file is named here"),
    ("config = a.ini", "a.ini:1: config cannot stand"),
    ("tx-first = true", "a.ini:1: tx-first is an option of dpdk-testpmd"),
    ("ids = x.rules", "a.ini:1: that file is named here"),
    ("rxq = 1".encode("utf-16-le"), "a.ini:1: this is a binary file, or UTF-16"),
]


class Config(support.Case):
    def setUp(self):
        super().setUp()
        self.capture([support.udp_frame(53)] * 7 + [support.tcp_frame(80)] * 33)

    def assert_plain(self, text):
        self.warpline("--config", self.file("a.ini", text))
        stats = self.stats()
        self.assertEqual(stats["forwarded"], 7)
        self.assertGreaterEqual(stats["counters"]["engine.bursts"], 20)
        (self.dir / "stats.json").unlink()

    def test_options_and_tunables(self):
        self.assert_plain(PLAIN)

    @support.cpu_only
    def test_spellings(self):
        for name, text in SPELLINGS.items():
            with self.subTest(name):
                self.assert_plain(text)

    def test_the_command_line_wins_wherever_it_stands(self):
        self.file("a.ini", "engine = gpu\n" + PLAIN)
        self.warpline("--filter=tcp", "--config=a.ini", "--set=batch.max_packets=64")
        stats = self.stats()
        self.assertEqual((stats["engine"], stats["forwarded"]), (support.ENGINE, 33))
        self.assertLess(stats["counters"]["engine.bursts"], 20)

    def test_paths_are_relative_to_the_file_and_read_repeats(self):
        self.file("etc/a.ini", "read = ../in.pcap\nread = ../in.pcap\nstats = stats.json\n")
        self.warpline("--config=etc/a.ini")
        self.assertEqual(self.stats("etc/stats.json")["received"], 80)

    def test_mistakes(self):
        for text, message in MISTAKES:
            with self.subTest(text):
                self.file("a.ini", text)
                self.assertIn(message, self.invoke("--check", "--config=a.ini", status=2).stderr)

    def test_every_sample_loads(self):
        samples = sorted((support.ROOT / "config").iterdir())
        self.assertTrue(samples)
        options = {".ini": "--config", ".fw": "--firewall", ".flows": "--openflow", ".l2": "--l2"}
        options |= {".ipsec": "--ipsec", ".rules": "--ids"}
        for path in samples:
            with self.subTest(path.name):
                self.warpline("--check", options[path.suffix], path)

    def test_the_replay_sample_equals_its_command_line(self):
        examples = support.ROOT / "examples"
        stages = ["--filter=not udp port 1900", "--firewall", examples / "office.fw"]
        self.warpline("--read", examples / "office.pcap", *stages, "--stats=stats.json")
        sample = json.loads(self.warpline("--config", support.ROOT / "config/replay.ini").stdout)
        self.assertEqual(len(sample["dropped"]), 2)
        for field in ("received", "forwarded", "dropped"):
            self.assertEqual(sample[field], self.stats()[field])


if __name__ == "__main__":
    support.main()
