# SPDX-License-Identifier: BSD-3-Clause

"""Every flow's counts and every stream without a hole in the outside captures, against tshark's.

tshark's answers are kept as digests in tshark_digests.tsv, so the test runs without it. A row
has captures that share no conversation, which one run reads. With tshark,

    test_flows_tshark.py --write             makes that file anew
    test_flows_tshark.py --show CAPTURE...   prints what differs
"""

import collections
import functools
import hashlib
import subprocess
import sys
import tempfile
from pathlib import Path

import tshark_flows
import wire
from wire import support

DIGESTS = Path(__file__).with_name("tshark_digests.tsv")
HEADING = "captures\tconversations\tdigest\tstreams\tdigest\tstreams with holes"
CAPTURES_IN_A_RUN = 16

# Like tshark, never time out, and pay no heed to VLANs.
TIMEOUTS = "tcp_new", "tcp_established", "tcp_closed", "udp_new", "udp_established"
SETTINGS = {f"flow__{name}_s": 2592000 for name in TIMEOUTS} | {"flow__vlan": "false"}

# (capture, "counts" or "streams", a port of the conversations that differ): the cause.
DIFFERENCES = {
    ("multi-interface/pcpp_pcapng-example.pcapng", "counts", 40304): (
        "the second frame is stamped 46 years after the first, which has timed out by then"
    ),
    ("short-snaplen/tcpdump_tcp_rst_data-trunc.pcap", "streams", 52875): (
        "tshark shows the text in a reset, which no receiver takes as data"
    ),
    ("tcp-reorder/pcpp_tcp-reassembly.pcap", "counts", 59187): (
        "tshark counts a header that an sFlow record quotes"
    ),
}


def digest(thing, length=16):
    return hashlib.sha256(repr(thing).encode()).hexdigest()[:length]


def observe(names):
    """What tshark_flows.read() gives, but for the holes, from warpline."""
    with tempfile.TemporaryDirectory(prefix="warpline-") as folder:
        inspection, counts = wire.Inspection(folder), collections.defaultdict(list)
        options = [*support.ENGINE_ARGS, *wire.set_options(SETTINGS), *inspection.options]
        command = [support.BIN, *(f"--read={captures()[name]}" for name in names), *options]
        subprocess.run(command, check=True, capture_output=True, timeout=support.TIMEOUT_S)
        for flow in inspection.flows():
            if flow["proto"] not in ("TCP", "UDP"):
                continue
            ends = [wire.endpoint(flow[f"{e}_ip"], flow[f"{e}_port"]) for e in ("src", "dest")]
            for way, to in (ends, "toserver"), (ends[::-1], "toclient"):
                if flow[f"pkts_{to}"]:
                    counts[(flow["proto"], *way)].append([flow[f"pkts_{to}"], flow[f"bytes_{to}"]])
        return counts, inspection.streams()


def comparable(names, counts, streams, holed):
    """Both without the known differences, and the streams without those that have holes."""

    def keep(kind, items, skipped):
        return {
            way: sorted(values)
            for way, values in sorted(items.items())
            if digest(way, 8) not in skipped
            and not any((name, kind, port) in DIFFERENCES for _, port in way[1:] for name in names)
        }

    return keep("counts", counts, ()), keep("streams", streams, holed)


def row(names, counts, streams, holed):
    both = comparable(names, counts, streams, holed)
    sums = [text for part in both for text in (str(len(part)), digest(list(part.items())))]
    return "\t".join([",".join(names), *sums, ",".join(holed) or "-"])


def reference(name):
    counts, streams, holed = tshark_flows.read(captures()[name])
    return counts, streams, sorted(digest(way, 8) for way in holed)


@functools.cache
def captures():
    folder = support.DATA / "pcaps"
    return {str(path.relative_to(folder)): path for path in sorted(folder.glob("*/*.pcap*"))}


class Reference(support.Case):
    @support.needs_data
    def test_counts_and_streams(self):
        rows = [line.split("\t") for line in DIGESTS.read_text().splitlines()[1:]]
        self.assertCountEqual([name for r in rows for name in r[0].split(",")], captures())
        for expected in rows:
            names, holed = expected[0].split(","), expected[-1].split(",")
            with self.subTest(expected[0]):
                self.assertEqual(row(names, *observe(names), holed).split("\t"), expected)


def write():
    runs = []
    for name in captures():
        counts, streams, holed = reference(name)
        ways = {(proto, *ends[::step]) for proto, *ends in counts for step in (1, -1)}
        fits = (r for r in runs if len(r[0]) < CAPTURES_IN_A_RUN and ways.isdisjoint(r[1]))
        if not (run := next(fits, None)):
            runs.append(run := ([], {}, {}, []))
        run[0].append(name)
        run[1].update(counts)
        run[2].update(streams)
        run[3].extend(holed)
    DIGESTS.write_text("\n".join([HEADING, *(row(*run) for run in runs), ""]))


def show(name):
    *theirs, holed = reference(name)
    both = comparable([name], *theirs, holed), comparable([name], *observe([name]), holed)
    for expected, found in zip(*both, strict=True):
        for way in expected | found:
            if expected.get(way) != found.get(way):
                sizes = [
                    [len(v) if isinstance(v, bytes) else v for v in side.get(way, [])]
                    for side in (expected, found)
                ]
                print(f"{name} {way}: tshark {sizes[0]}, warpline {sizes[1]}")


if __name__ == "__main__":
    if sys.argv[1:] == ["--write"]:
        write()
    elif sys.argv[1:2] == ["--show"]:
        for capture in sys.argv[2:]:
            show(capture)
    else:
        support.main()
