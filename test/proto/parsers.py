# SPDX-License-Identifier: BSD-3-Clause

"""Playing flows through the application parsers. A flow is a list of inputs."""

import json
import struct
import subprocess
import sys
import unittest
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))
import support

PROGRAM = Path(support.BIN).parents[1] / "test/proto/proto-transcribe"
DATAGRAM, DNS_PORT, END, MIDSTREAM = 1, 2, 4, 8
MALFORMED, NO_MEMORY, TOO_LARGE, BOMB = 1, 2, 4, 8
UNKNOWN, OTHER, HTTP, DNS, TLS, SSH, SMTP = range(7)
FIRST, MORE, LOG = 1, 2, 4
BODY_BYTES = 100 * 1024


class Input(NamedTuple):
    direction: int
    data: bytes
    gap: int = 0
    flags: int = 0


def client(data, **options):
    return Input(0, data, **options)


def server(data, **options):
    return Input(1, data, **options)


class Result(NamedTuple):
    units: list
    problems: int
    inflated: int
    pauses: int
    proto: int
    wanted: int

    def buffer(self, name):
        """Every instance that was yielded, in order."""
        return [text.encode("latin-1") for unit in self.units for text in unit.get(name, [])]

    def kinds(self):
        return [(unit["unit"], unit["direction"], unit["tx"]) for unit in self.units]

    def records(self, kind):
        return [u["eve"][kind] for u in self.units if u["flags"] & LOG and kind in u["eve"]]


def recut(flow, size):
    """The same streams, in pieces of size() bytes."""
    pieces = []
    for whole in flow:
        at = 0
        while not at or at < len(whole.data):
            end = at + (max(len(whole.data), 1) if whole.flags & DATAGRAM else size())
            pieces.append(whole._replace(data=whole.data[at:end], gap=0 if at else whole.gap))
            at = end
    return pieces


def play(flows, player="cpu", body_bytes=BODY_BYTES, heap_bytes=64 << 20, eager=False, end=True):
    script = bytearray()
    for flow in flows:
        room = 40 * sum(len(i.data) for i in flow) + 3 * body_bytes + 4096
        for i in [*flow, client(b"", flags=END), server(b"", flags=END)] if end else flow:
            script += struct.pack("<IIIBBxx", room, len(i.data), i.gap, i.direction, i.flags)
            script += i.data
            room = 0
    command = [PROGRAM, player, str(body_bytes), str(heap_bytes), str(int(eager))]
    done = subprocess.run(
        command, input=script, stdout=subprocess.PIPE, timeout=support.TIMEOUT_S, check=True
    )
    results, units = [], []
    for line in map(json.loads, done.stdout.decode().split("\n")[:-1]):
        if "unit" in line:
            units.append(line)
        else:
            results.append(Result(units, **line))
            units = []
    return results


class Case(unittest.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        cls.random = support.seeded_random()

    def parse_all(self, flows, as_warp=1, **options):
        """The flows' results, which neither the player nor the cutting of the streams changes.

        Without a GPU, one in `as_warp` of them is also played by the stand-in for a warp.
        """
        expected = play(flows, **options)
        variants = []
        for flow, result in zip(flows, expected, strict=True):
            size = sum(len(i.data) for i in flow)
            least = 1 + size // 3000
            variants.append((recut(flow, lambda n=least: n), result))
            for most in (16 * least, 1460):
                variants.append((recut(flow, lambda n=most: self.random.randint(1, n)), result))
        self.compare(variants, "cpu", options)
        if support.ENGINE == "cpu":
            self.compare(
                [*zip(flows, expected, strict=True), *variants[2::3]][::as_warp], "warp", options
            )
        else:
            self.compare([*zip(flows, expected, strict=True), *variants], "gpu", options)
        return expected

    def compare(self, variants, player, options):
        results = play([flow for flow, _ in variants], player, **options)
        for (flow, expected), result in zip(variants, results, strict=True):
            if result._replace(pauses=0) != expected._replace(pauses=0):
                print(f"{player}: {str(flow)[:2000]}", file=sys.stderr)
                self.assertEqual(result.kinds(), expected.kinds())
                self.assertEqual(result[1:3], expected[1:3])
                self.assertEqual(result._replace(pauses=0), expected._replace(pauses=0))

    def parse(self, *flow, **options):
        return self.parse_all([flow], **options)[0]
