# SPDX-License-Identifier: BSD-3-Clause

"""The IDS raises Suricata's alerts, however the streams are cut.

WARPLINE_TEST_CACHE may name a folder that keeps Suricata's alerts, for the next run or for a
machine that lacks it.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import alerts
import captures
import compare
import generator
import puzzles
import rule_text
import wire

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))
import support

EXAMPLES = support.ROOT / "examples"
COMMAND = [support.BIN, *support.ENGINE_ARGS]
PACKET_KEYWORDS = {"dsize", "flags", "stream_size", "threshold", "detection_filter"}


def depends_on_packets(rule):
    """Offsets in a bare payload also count from the start of each packet."""
    anchored = any(
        c.keyword != "content"
        or c.negated
        or {"offset", "depth", "startswith", "endswith"} & c.modifiers.keys()
        for c in rule.buffers.get(rule_text.RAW, [])
    )
    return anchored or rule.proto in ("ip", "tcp-pkt") or PACKET_KEYWORDS & rule.options.keys()


def http_dialogue(request):
    turns = [(wire.CLIENT, request), (wire.SERVER, b"HTTP/1.1 204 No Content\r\n\r\n")]
    return wire.Dialogue(wire.TCP, (bytes([10, 0, 0, 1]), bytes([10, 0, 0, 2])), (40000, 80), turns)


class Comparison(support.Case):
    def assert_agreement(self, path, rules, joined, least):
        theirs = alerts.suricata(path, joined.folder, os.environ.get("WARPLINE_TEST_CACHE"))
        if theirs is None:
            self.skipTest("not installed: suricata")
        ours = alerts.warpline(COMMAND, path, joined.folder)
        listed = "\n".join(compare.differences(theirs, ours, rules, joined))
        self.assertGreaterEqual(min(compare.agreement(theirs, ours)), least, listed)
        return theirs


class Demo(Comparison):
    def test_each_rule_fires_once(self):
        done = self.warpline(
            "--read", EXAMPLES / "intrusion.pcap", "--ids", EXAMPLES / "intrusion.rules"
        )
        sids = [json.loads(line)["alert"]["signature_id"] for line in done.stdout.splitlines()]
        self.assertEqual(sorted(sids), [1000000 + n for n in (1, 2, 3, 5, 6, 7, 8)])

    def test_suricata_agrees(self):
        path = EXAMPLES / "intrusion.rules"
        joined = captures.Joined(self.dir, compare.find_captures([EXAMPLES / "intrusion.pcap"]))
        self.assert_agreement(path, rule_text.read(path), joined, 1)

    @support.cpu_only
    def test_the_capture_is_what_its_script_writes(self):
        for name in ("office", "intrusion"):
            made = self.dir / f"{name}.pcap"
            subprocess.run(
                [sys.executable, "-B", EXAMPLES / f"make_{name}_pcap.py", made], check=True
            )
            self.assertEqual(made.read_bytes(), (EXAMPLES / made.name).read_bytes())


class OwnRules(Comparison):
    def compare(self, text, frames, least):
        path = self.file("own.rules", text)
        joined = captures.Joined(self.dir / "in", {"own": captures.paced(frames)})
        return self.assert_agreement(path, rule_text.read(path), joined, least)

    def assert_fires(self, text, frames):
        """The rule with sid 1 does, and no other."""
        self.assertEqual([sid for _, sid in self.compare(text, frames, 1)], [1])

    def test_random_rules(self):
        text, cases = puzzles.make(1200, 2400, seed=1)
        self.assertGreater(len(self.compare(text, generator.make_frames(cases), 0.995)), 5000)

    def test_a_request_on_a_syn_is_established(self):
        dialogue = http_dialogue(b"GET /early HTTP/1.0\r\n\r\n")
        rule = (
            'alert http any any -> any any (flow:established; http.uri; content:"/early"; sid:1;)'
        )
        self.assert_fires(rule, wire.tcp_frames(dialogue, fast_open=True))

    def test_a_rule_on_the_head_sees_a_flowbit_that_the_body_sets(self):
        rules = (
            'alert http any any -> any any (flowbits:isset,a; http.uri; content:"/in"; sid:1;)\n'
            'alert http any any -> any any (http.request_body; content:"pw="; flowbits:set,a; '
            "noalert; sid:2;)"
        )
        dialogue = http_dialogue(b"POST /in HTTP/1.1\r\nContent-Length: 4\r\n\r\npw=1")
        self.assert_fires(rules, wire.frames(dialogue))

    def test_isdataat_after_a_negated_content_means_endswith(self):
        rule = (
            'alert http any any -> any any (http.uri; content:"/a"; content:!"{}"; '
            "isdataat:!1,relative; sid:{};)\n"
        )
        dialogue = http_dialogue(b"GET /a.js.txt HTTP/1.0\r\n\r\n")
        self.assert_fires(rule.format(".js", 1) + rule.format(".txt", 2), wire.frames(dialogue))

    def test_isdataat_follows_its_content_into_the_buffer_of_a_later_modifier(self):
        rule = (
            'alert http any any -> any any (content:"{}"; isdataat:!1,relative; '
            "http_uri; sid:{};)\n"
        )
        dialogue = http_dialogue(b"GET /a.js.txt HTTP/1.0\r\n\r\n")
        self.assert_fires(rule.format(".txt", 1) + rule.format(".js", 2), wire.frames(dialogue))


@support.needs_data
class EtOpen(Comparison):
    @classmethod
    def setUpClass(cls):
        cls.path = support.DATA / "rules/et-open-2024"
        cls.rules = rule_text.read(cls.path)
        cls.cases = generator.make_cases(list(cls.rules.values()), per_kind=80, seed=1)

    def rules_aimed_at(self):
        """A file with those and the rules that set flowbits, which loads much sooner than all."""
        sids = {case.sid for case in self.cases}
        kept = (rule for sid, rule in self.rules.items() if sid in sids or rule.flowbits("set"))
        return self.file("some.rules", "".join(f"{rule.text}\n" for rule in kept).encode("latin-1"))

    def generate(self, name, recut_seed=None):
        frames = generator.make_frames(self.cases, recut_seed)
        return captures.Joined(self.dir / name, {"generated": captures.paced(frames)})

    def test_real_captures(self):
        joined = captures.Joined(self.dir, compare.find_captures([support.DATA / "pcaps"]))
        self.assert_agreement(self.path, self.rules, joined, 0.98)

    def test_generated_traffic(self):
        theirs = self.assert_agreement(
            self.rules_aimed_at(), self.rules, self.generate("whole"), 0.98
        )
        fired = compare.triggered(self.cases, theirs, near_miss=False)
        self.assertGreater(len(fired - compare.triggered(self.cases, theirs, near_miss=True)), 1000)

    def test_recutting_changes_no_alert(self):
        steady = {sid for sid, rule in self.rules.items() if not depends_on_packets(rule)}
        path = self.rules_aimed_at()
        inputs = self.generate("whole"), self.generate("recut", support.seeded_random().random())
        whole, recut = (
            {pair for pair in alerts.warpline(COMMAND, path, joined.folder) if pair[1] in steady}
            for joined in inputs
        )
        self.assertGreater(len(whole), 1000)
        self.assertEqual(whole, recut)


if __name__ == "__main__":
    support.main()
