# SPDX-License-Identifier: BSD-3-Clause

"""The cases of suricata-verify, and how much of the public rule sets loads."""

import collections
import csv
import json

from sensor import Case, flattened, support

# These rely on Suricata's default, which is not to track a connection without its handshake.
NO_MIDSTREAM = {"alert-no-3whs-established", "http-protocol-inspect-v2"}
# Two requests in one segment are two messages here, and one buffer in Suricata.
DIFFERENT = {"detect-pcre-03": {1: 0, 3: 1}}


def read_table(path):
    return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))


@support.needs_data
class Public(Case):
    def test_each_case_gives_its_alerts(self):
        root = support.DATA / "ids-cases"
        for case in read_table(root / "MANIFEST.tsv"):
            folder, midstream = root / case["case"], case["case"] not in NO_MIDSTREAM
            with self.subTest(case["case"]):
                done = self.warpline(
                    *("--read", folder / "input.pcap", "--ids", folder / "test.rules"),
                    f"--set=flow.midstream={str(midstream).lower()}",
                )
                alerts = flattened(map(json.loads, done.stdout.splitlines()))
                counts = collections.Counter(alert["sid"] for alert in alerts)
                expected = {
                    int(r["sid"]): int(r["count"]) for r in read_table(folder / "expected.tsv")
                }
                expected |= DIFFERENT.get(case["case"], {})
                self.assertEqual({sid: counts[sid] for sid in expected}, expected)

    @support.cpu_only
    def test_the_rule_sets_load(self):
        self.capture([])
        for name, share in (
            ("et-open-2024", 0.998),
            ("et-open-2019", 0.999),
            ("snort-community/snort2-community.rules.gz", 0.92),
            ("snort-community/snort3-community.rules.gz", 0.98),
        ):
            with self.subTest(name):
                rules = support.DATA / "rules" / name
                self.warpline("--read=in.pcap", "--ids", rules, "--stats=stats.json")
                counters = self.stats()["counters"]
                loaded, refused = counters["ids.rules_loaded"], counters["ids.rules_refused"]
                self.assertGreaterEqual(loaded / (loaded + refused), share)


support.main()
