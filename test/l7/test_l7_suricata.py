# SPDX-License-Identifier: BSD-3-Clause

"""The built-in patterns give Suricata's names to the flows of the outside captures."""

import subprocess
import sys
from collections import defaultdict
from datetime import datetime
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))
sys.path.insert(0, str(Path(__file__).parents[1] / "suricata"))
import alerts
import captures
import compare
import support

# Suricata's name and ours, as docs/protocol-names.md explains them.
KNOWN = {("ftp-data", "failed"), ("ftp", "pop3")}


def read_names(path, joined):
    """{(capture, flow): names}; a tuple can be used more than once."""
    names = defaultdict(list)
    for event in support.read_json_lines(path):
        if event["event_type"] == "flow":
            ends = [
                (alerts.short_address(event[f"{end}_ip"]), event.get(f"{end}_port"))
                for end in ("src", "dest")
            ]
            start = datetime.strptime(event["flow"]["start"], "%Y-%m-%dT%H:%M:%S.%f%z")
            capture = joined.name_at(round(start.timestamp() * 10**6))
            names[capture, alerts.flow_of(event["proto"], *ends)].append(event.get("app_proto"))
    return names


class Names(support.Case):
    @support.needs_data
    @support.needs_tools("suricata")
    def test_the_outside_captures(self):
        joined = captures.Joined(self.dir / "in", compare.find_captures([support.DATA / "pcaps"]))
        command = ["suricata", "-c", alerts.CONFIG, "-r", joined.folder, "-l", self.dir]
        command += ["--runmode", "single", "--disable-detection"]
        command += ["--set", "outputs.0.eve-log.types.0=flow"]
        subprocess.run(command, check=True, capture_output=True)
        self.warpline("--read", joined.folder, "--l7", "--flows", "--events", "ours.json")
        ours = read_names(self.dir / "ours.json", joined)
        named = [
            (flow, name)
            for flow, names in read_names(self.dir / "eve.json", joined).items()
            for name in names
            if name not in (None, "failed")
        ]
        differing = [(flow, name, ours[flow]) for flow, name in named if name not in ours[flow]]
        print(f"{len(named) - len(differing)} of {len(named)} names agree", *differing, sep="\n")
        self.assertGreater(len(named), 500)
        self.assertLessEqual(len(differing), 0.02 * len(named))
        self.assertLessEqual({(name, *others) for _, name, others in differing}, KNOWN)


if __name__ == "__main__":
    support.main()
