# SPDX-License-Identifier: BSD-3-Clause

"""What the tests of the IDS share: numbering rules, and running them here and in Suricata."""

import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "flow"))
import wire
from wire import support

__all__ = ["Case", "numbered", "support", "wire"]

SURICATA_CONFIG = """%YAML 1.1
---
outputs:
  - eve-log: {enabled: yes, filename: eve.json, types: [alert]}
packet-alert-max: 255
mpm-algo: ac
spm-algo: bm
app-layer: {protocols: {http: {libhtp: {default-config: {personality: IDS}}}}}
"""


def numbered(rules):
    """Rule text in which the sids count from 1. Options alone get a header that takes any TCP."""
    lines = []
    for sid, rule in enumerate(rules, 1):
        whole = rule if rule.endswith(")") else f"alert tcp any any -> any any ({rule})"
        lines.append(f"{whole[:-1]} sid:{sid};)\n")
    return "".join(lines)


def flattened(events):
    return [
        event | event["alert"] | {"sid": event["alert"]["signature_id"]}
        for event in events
        if event["event_type"] == "alert"
    ]


class Case(wire.Case):
    def alerts(self, rules, frames, *args, **settings):
        """The alerts, with their fields at one level. Sets self.fates and self.counts."""
        self.file("test.rules", numbered(rules))
        options = "--ids=test.rules", "--strict", "--events=eve.json"
        self.fates = self.run_frames(frames, *options, *args, **settings)
        self.events = support.read_json_lines(self.dir / "eve.json")
        return flattened(self.events)

    def suricata(self, rules, frames):
        logs = self.file("suricata/config.yaml", SURICATA_CONFIG).parent
        command = ["suricata", "-c", logs / "config.yaml", "-l", logs, "--runmode=single"]
        command += ["-S", self.file("suricata/test.rules", numbered(rules))]
        command += ["-r", self.file("suricata/in.pcap", wire.pcap_of(frames))]
        done = subprocess.run(command, check=True, capture_output=True, text=True)
        self.assertFalse(done.stderr.count("error parsing"), done.stderr)
        return flattened(support.read_json_lines(logs / "eve.json"))
