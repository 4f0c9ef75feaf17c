# SPDX-License-Identifier: BSD-3-Clause

"""Each format, saved as people and their editors save it, gives the clean file's results."""

import gzip
import io
import re
import sys
import tarfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))
import support

EXAMPLES = support.ROOT / "examples"
KEY = ":".join(f"{byte:02x}" for byte in range(160, 180))

# Between « and » stands what must stay as it is: quoted text, names and file names.
KEPT = re.compile("«([^»]*)»")

# A run takes a quarter of a second, so each has several files. They are named after their options.
SENSOR = {
    "config": """\
filter = «not udp port 1900»
flows = true
[flow]
midstream = false
max_flows = 1024
""",
    "ids": """\
alert http «$EXTERNAL_NET» any -> «$HOME_NET» any (msg:«"SQL in\xa0a URI"»; \
flow:established, to_server; http.uri; content:«"UNION"»; nocase; \
pcre:«"/^\\s+select\\b/Ri"»; classtype:web-application-attack; sid:1; rev:1;)
alert http (http_header; content:«"nightmoth/"», nocase; classtype:trojan-activity; sid:2;)
drop http any any -> any any (file.data; content:«"|7f|ELF"»; byte_test:1, >, 0x1a, 1; \
metadata:«key value»; sid:3;)
alert tcp ![10.9.0.0/16, 10.8.0.0/16] any -> any [22, 23] (flags:S; \
threshold:type both, track by_src, count 5, seconds 60; sid:4;)
alert dns any any -> any any (dns.query; content:«"moth"»; sid:5;)
""",
    "threshold": """\
threshold gen_id 1, sig_id 4, type limit, track by_src, count 2, seconds 60
suppress gen_id 1, sig_id 5, track by_either, ip [10.0.0.0/8, 192.168.0.0/16]
""",
    "classification": """\
config classification: trojan-activity, «Our Trojan», 4
config classification: web-application-attack,«Odd, very odd»,5
""",
    "l7-patterns": """\
«named»
«^never»
userspace« »pattern=«^hello»
userspace« »flags=REG_EXTENDED REG_ICASE
""",
    "openflow": """\
NXST_FLOW reply (xid=0x4):
add priority=300, in_port=1, tcp, tp_dst=0x50, tcp_flags=+syn-ack actions=output:4
cookie=0xa, table=0, priority=200, udp, nw_src=10.1.0.0/16 \
actions=mod_dl_dst:02:00:00:00:0a:0b, set_field:10.0.0.2->ip_dst, output:3
priority=100, ipv6, ipv6_src=2001:db8:2::/48 actions=mod_vlan_vid:40, in_port
priority=0 actions=flood
""",
}
GATEWAY = {
    "firewall": """\
default drop
allow established
drop any from 203.0.113.0/24 to any
allow tcp from 10.1.0.0/16 to any port 80, 443
allow tcp from 2001:db8:2::/48 to 2001:db8:1::5 port 22
allow app dns
""",
    # With a cipher, the IVs and so the bytes would differ from run to run.
    "ipsec": f"""\
sp ipv4 out esp protect 0x1a pri 10 src 10.1.0.0/16 proto 6:6
sp ipv6 out esp bypass
sa out 0x1a cipher_algo null auth_algo sha1-hmac auth_key {KEY} \
mode ipv4-tunnel src 192.0.2.1 dst 198.51.100.1
rt ipv4 dst 0.0.0.0/0 port 1
neigh port 1 02:00:00:00:0a:0b
""",
    "l2": "02:00:00:00:00:0a 1\n02-00-00-00-00-0b 2\n",
}
# These stay clean.
EXCEPTIONS = {
    ("config", "gzip"),
    ("ids", "Latin-1"),  # the message's bytes would differ
    ("l7-patterns", "trailing spaces"),  # l7-filter takes them as part of the pattern
}


def outside_kept(change, text):
    parts = KEPT.split(text)
    return "".join(part if i % 2 else change(part) for i, part in enumerate(parts))


def variants(marked):
    """The ways to save a text, by name."""
    clean = outside_kept(str, marked)
    windows = clean.replace("\n", "\r\n")
    continued = outside_kept(lambda part: part.replace(" ", " \\\n"), marked)
    texts = {
        "CRLF": windows,
        "CR": clean.replace("\n", "\r"),
        "blank lines": "\n \n" + clean.replace("\n", "\n\n\t\n"),
        "comments": "# é \\\n" + clean.replace("\n", "\n  # a remark\n"),
        "indented": re.sub("(?m)^", " \t", clean),
        "trailing spaces": clean.replace("\n", " \t \n"),
        "no last newline": clean.rstrip(),
        "tabs": outside_kept(lambda part: part.replace(" ", "\t"), marked),
        "wide gaps": outside_kept(lambda part: part.replace(" ", "   "), marked),
        "no-break spaces": outside_kept(lambda part: part.replace(" ", "\xa0"), marked),
        "upper case": outside_kept(str.upper, marked),
        "continued": continued,
        "continued untidily": continued.replace("\\\n", "\\ \r\n# aside\r\n\t"),
        "joined with cat": "\ufeff" + clean.replace("\n", "\n\ufeff"),
    }
    return {name: text.encode() for name, text in texts.items()} | {
        "clean": clean.encode(),
        "UTF-8 with a mark": windows.encode("utf-8-sig"),
        "UTF-16LE": ("\ufeff" + windows).encode("utf-16-le"),
        "UTF-16BE": ("\ufeff" + clean).encode("utf-16-be"),
        "Latin-1": ("# é\n" + clean).encode("latin-1"),
        "gzip": gzip.compress(windows.encode("utf-16")),
    }


class Untidy(support.Case):
    def results(self, files):
        """The verdicts and events without their line numbers, the packets, and the warnings."""
        stations = [bytes([2, 0, 0, 0, 0, last]) + support.arp_frame()[6:] for last in (10, 11, 12)]
        ours = self.capture([*stations, support.udp_frame(9999, b"HELLO")])
        captures = EXAMPLES / "office.pcap", EXAMPLES / "intrusion.pcap", ours
        done = self.warpline(
            *(f"--read={capture}" for capture in captures),
            *(f"--{name}={self.file(name, content).name}" for name, content in files.items()),
            *("--set=ids.trackers=1024", "--set=flow.max_flows=1024", "--ips", "--strict"),
            *("--trace=trace", "--events=events", "--write=out.pcap"),
        )
        lines = [
            {key: value for key, value in line.items() if key not in ("line", "flow_id")}
            for name in ("trace", "events")
            for line in support.read_json_lines(self.dir / name)
        ]
        return lines, (self.dir / "out.pcap").read_bytes(), done.stderr.count("warning")

    def compare(self, texts):
        saved = {name: variants(text) for name, text in texts.items()}
        clean = {name: ways.pop("clean") for name, ways in saved.items()}
        expected = self.results(clean)
        for name in texts:
            with self.subTest(f"{name} makes a difference"):
                other = "other\n^never\n" if name == "l7-patterns" else "# nothing\n"
                self.assertNotEqual(self.results(clean | {name: other})[:2], expected[:2])
        for way in variants("").keys() - {"clean"}:
            files = {name: saved[name][way] for name in texts if (name, way) not in EXCEPTIONS}
            with self.subTest(way):
                self.assertEqual(self.results(clean | files), expected)
        return expected[0]

    def test_sensor(self):
        alerts = [line["alert"] for line in self.compare(SENSOR) if "alert" in line]
        self.assertEqual(sorted(alert["signature_id"] for alert in alerts), [1, 2, 3] + [4] * 5)

    def test_gateway(self):
        self.compare(GATEWAY)

    def test_other_encodings_are_named(self):
        self.file("rules", outside_kept(str, SENSOR["ids"]))
        for name, text in (SENSOR | GATEWAY).items():
            for encoding in "utf-16-le", "utf-32":
                self.file("f", outside_kept(str, text).encode(encoding))
                done = self.warpline("--check", "--ids=rules", f"--{name}=f", status=2)
                self.assertRegex(done.stderr, "^f:1: .*; save it as UTF-8")

    def test_space_behind_a_pattern_draws_a_warning(self):
        self.file("f", "web\n^get \n")
        done = self.warpline("--check", "--l7-patterns=f")
        self.assertIn("f:2: the space at the end is part of", done.stderr)

    def test_file_names_in_any_case(self):
        self.file("d/LOCAL.RULES", "alert ip any any -> any any (sid:1;)")
        self.file("d/WEB.PAT", "web\n^get\n")
        done = self.warpline("--check", "--ids=d", "--l7-patterns=d")
        self.assertIn(b"ids: 1 rule loaded", done.stdout)
        self.assertRegex(done.stderr, "l7: 1 patterns? loaded")

    def test_empty_rules_draw_a_warning(self):
        self.file("f", "")
        self.assertIn("warning: f: no rules", self.warpline("--check", "--ids=f").stderr)

    def test_archive_of_rules_is_named(self):
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:gz") as archive:
            archive.add(EXAMPLES / "intrusion.rules", "rules/a.rules")
        self.file("f", packed.getvalue())
        message = self.warpline("--check", "--ids=f", status=2).stderr
        self.assertIn("f:1: the file is a tar archive; unpack it", message)


if __name__ == "__main__":
    support.main()
