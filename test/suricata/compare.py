#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-3-Clause

"""Compare warpline's alerts with Suricata's, as sets of (flow, sid), and list the differences.

Without captures, the traffic is generated from the rules.
"""

import argparse
import re
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import alerts
import captures
import generator
import rule_text

ROOT = Path(__file__).resolve().parents[2]


def find_captures(paths):
    files = (
        file for path in paths for file in (sorted(path.rglob("*")) if path.is_dir() else [path])
    )
    magics = (b"\xa1\xb2", b"\xd4\xc3", b"\x4d\x3c", b"\n\r")
    return {
        f"{file.parent.name}/{file.name}": captures.read(file)
        for file in files
        if file.is_file() and file.read_bytes().startswith(magics)
    }


def agreement(theirs, ours):
    """The share of Suricata's pairs that warpline has, and the reverse."""
    both = len(theirs.keys() & ours.keys())
    return both / max(len(theirs), 1), both / max(len(ours), 1)


def differences(theirs, ours, rules, joined):
    """A line for each rule that only one side fired in some flow."""
    for side, first, second in (("Suricata", theirs, ours), ("warpline", ours, theirs)):
        flows = defaultdict(list)
        for flow, sid in sorted(first.keys() - second.keys()):
            flows[sid].append(f"{joined.name_at(first[flow, sid])} {flow}")
        for sid, places in sorted(flows.items(), key=lambda item: (-len(item[1]), item[0])):
            text = re.sub(r" ?(msg|reference|metadata|classtype):[^;]*;", "", rules[sid].text)
            yield f"only {side}: sid {sid} in {len(places)} flows, as {places[0]}\n    {text}"


def flow_of(case):
    proto, hosts, ports, _ = case.dialogue
    ends = ((".".join(map(str, host)), port) for host, port in zip(hosts, ports, strict=True))
    return alerts.flow_of({1: "ICMP", 6: "TCP", 17: "UDP"}[proto], *ends)


def triggered(cases, fired, near_miss):
    """The sids that fired in the flows made for them."""
    return {c.sid for c in cases if c.near_miss == near_miss and (flow_of(c), c.sid) in fired}


def describe_cases(cases, theirs, rules):
    hit = triggered(cases, theirs, False)
    misses = {case.sid for case in cases if case.near_miss and case.sid in hit}
    buffers = Counter(name for sid in hit for name in rules[sid].buffers)
    print(f"{len(cases)} flows; in Suricata {len(hit)} rules fire on the flow made for them,")
    print(f"and {len(misses - triggered(cases, theirs, True))} of them not on their near miss")
    print(", ".join(f"{name} {count}" for name, count in buffers.most_common()))


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rules", type=Path, help="a rule file or folder")
    parser.add_argument("captures", type=Path, nargs="*", help="files or folders")
    parser.add_argument("--per-kind", type=int, default=300, help="rules for each buffer (300)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--recut", action="store_true", help="cut and reorder generated segments")
    parser.add_argument("--keep", type=Path, help="leave the traffic in this new folder")
    parser.add_argument("--cache", type=Path, help="keep Suricata's alerts in this folder")
    parser.add_argument("--warpline", default=ROOT / "build/app/warpline")
    parser.add_argument("--engine", default="auto")
    return parser.parse_args()


def compare(args, folder):
    rules = rule_text.read(args.rules)
    cases = (
        []
        if args.captures
        else generator.make_cases(list(rules.values()), args.per_kind, args.seed)
    )
    frames = generator.make_frames(cases, args.seed if args.recut else None)
    inputs = (
        find_captures(args.captures) if args.captures else {"generated": captures.paced(frames)}
    )
    joined = captures.Joined(folder, inputs)
    theirs = alerts.suricata(args.rules, folder, args.cache)
    if theirs is None:
        sys.exit("compare.py: suricata is not installed")
    if cases:
        describe_cases(cases, theirs, rules)
    ours = alerts.warpline([args.warpline, "--engine", args.engine], args.rules, folder)
    for line in differences(theirs, ours, rules, joined):
        print(line)
    found, confirmed = agreement(theirs, ours)
    print(f"warpline has {found:.2%} of Suricata's {len(theirs)} pairs")
    print(f"Suricata has {confirmed:.2%} of warpline's {len(ours)} pairs")


if __name__ == "__main__":
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory(prefix="warpline-") as scratch:
        compare(arguments, arguments.keep or Path(scratch))
