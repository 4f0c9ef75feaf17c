#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-3-Clause

"""Write a capture in which every packet with a payload holds a fast pattern, and no rule matches.

The patterns stand in the buffers of their rules. warpline is asked which flows raise an alert all
the same, and those are left out.
"""

import argparse
import random
import shutil
import tempfile
from pathlib import Path

import alerts
import captures
import generator
import http_messages
import rule_text
import wire
from compare import ROOT, flow_of
from rule_text import RAW
from wire import CLIENT, SERVER

EXCHANGES = 16
TEXT = b"lorem ipsum dolor sit amet, " * 50


def fast_patterns(rules):
    """{(buffer, to the client): patterns}, of the rules that mark one."""
    found = {}
    for rule in rules:
        for buffer, conditions in rule.buffers.items():
            for condition in conditions:
                if "fast_pattern" in condition.modifiers and not condition.negated:
                    pattern = rule_text.content_bytes(condition.value)
                    if len(pattern) < 200 and (buffer != "http.uri" or pattern.isascii()):
                        found.setdefault((buffer, rule.to_client), set()).add(pattern)
    return {kind: sorted(patterns) for kind, patterns in found.items()}


def padded(pattern, size, rng):
    at = rng.randrange(size - len(pattern))
    return TEXT[:at] + pattern + TEXT[at + len(pattern) : size]


def exchange(kind, pattern, rng):
    """One packet that holds the pattern where the rule looks for it."""
    buffer, to_client = kind
    if buffer == RAW:
        return SERVER if to_client else CLIENT, padded(pattern, 1400, rng)
    if buffer == "file.data":
        head = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 1300\r\n\r\n"
        return SERVER, head + padded(pattern, 1300, rng)
    uri = http_messages.encode_uri(pattern, rng) if buffer == "http.uri" else b""
    body = padded(b"" if uri else pattern, 800, rng)
    head = b"POST /a%sa HTTP/1.1\r\nHost: www.example.org\r\nContent-Length: 800\r\n\r\n" % uri
    return CLIENT, head + body


def case(number, turns):
    hosts = tuple((first + number).to_bytes(4, "big") for first in (0x0A000001, 0x64400001))
    return generator.Case(0, True, wire.Dialogue(wire.TCP, hosts, (40000, 80), turns))


def frames_of(cases):
    """Without bare acknowledgements between the packets that have a payload."""
    return generator.make_frames(cases, acknowledge=False)


def silent(cases, args, folder):
    captures.Joined(folder, {"decoys": captures.paced(frames_of(cases))})
    noisy = {
        flow
        for flow, _ in alerts.warpline([args.warpline, "--engine", args.engine], args.rules, folder)
    }
    return [one for one in cases if flow_of(one) not in noisy]


def make(args, folder):
    rng = random.Random(1)
    patterns = fast_patterns(rule_text.read(args.rules).values())
    requests = [("http.uri", False), ("http.request_body", False)]
    plain = [exchange(requests[0], b"", rng), exchange(("file.data", True), b"", rng)]
    groups = {
        "request": requests,
        "response": [("file.data", True)],
        "raw": [(RAW, False), (RAW, True)],
    }
    trials, origins = [], {}
    for group, kinds in groups.items():
        for turn in (exchange(kind, p, rng) for kind in kinds for p in patterns.get(kind, [])):
            turns = {"request": [turn, plain[1]], "response": [plain[0], turn], "raw": [turn]}[
                group
            ]
            trials.append(case(len(trials), turns))
            origins[trials[-1].dialogue.hosts] = group, turn
    quiet = {group: [] for group in groups}
    for one in silent(trials, args, folder):
        group, turn = origins[one.dialogue.hosts]
        quiet[group].append(turn)
    if not all(quiet.values()):
        raise SystemExit("decoys.py: too few rules mark a fast_pattern")

    cases = []
    for number in range(args.flows):
        order = ("raw", "raw") if number % 4 == 0 else ("request", "response")
        cases.append(case(number, [rng.choice(quiet[group]) for group in order * EXCHANGES]))
    cases = silent(cases, args, folder)
    captures.Joined(folder, {"decoys": captures.paced(frames_of(cases))})
    shutil.move(folder / "00.pcap", args.output)
    print(f"{len(cases)} flows with {sum(map(len, quiet.values()))} fast patterns")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rules", type=Path, help="a rule file or folder")
    parser.add_argument("output", type=Path)
    parser.add_argument("--flows", type=int, default=1000, help="before any is left out (1000)")
    parser.add_argument("--warpline", default=ROOT / "build/app/warpline")
    parser.add_argument("--engine", default="auto")
    with tempfile.TemporaryDirectory(prefix="warpline-") as scratch:
        make(parser.parse_args(), Path(scratch))
