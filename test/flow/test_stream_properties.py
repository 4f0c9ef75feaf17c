# SPDX-License-Identifier: BSD-3-Clause

"""However a stream is cut, reordered, repeated, fragmented and tunnelled, it reads the same."""

import itertools

import wire
from wire import TUNNELS, V4, V6, Connection, frame, support

import live  # isort: skip

OPENINGS = {
    "http": (b"POST /a HTTP/1.1\r\nHost: example.com\r\n\r\n", b"HTTP/1.1 200 OK\r\n\r\n"),
    "ssh": (b"SSH-2.0-client\r\n", b"SSH-2.0-server\r\n"),
    "tls": (
        bytes.fromhex("160301 4000 01 003ffc 0303") + bytes(32),
        bytes.fromhex("160303 4000 02 003ffc 0303") + bytes(32),
    ),
}


def spans(rng, length):
    """Cut 0 to `length` into pieces, add some that overlap, and disturb their order."""
    longest, cuts = rng.choice((max(length // 60, 3), 200, 1460, 5000)), [0]
    longest = max(longest, length // 60)
    while cuts[-1] < length:
        cuts.append(min(length, cuts[-1] + rng.randint(1, longest)))
    pieces = list(itertools.pairwise(cuts))
    for _ in range(rng.choice((0, 0, len(pieces) // 2))):
        start = rng.randrange(length)
        again = start, min(length, start + rng.randint(1, 2 * longest))
        pieces.insert(rng.randrange(len(pieces)), rng.choice((again, rng.choice(pieces))))
    reach = rng.choice((0, 3, 10, 1000))
    return [p for _, p in sorted((i + rng.random() * reach, p) for i, p in enumerate(pieces))]


def segments(rng, connection, contents):
    """The client's bytes and the server's, at once or in turn, with each FIN on the last byte."""
    sides = [
        [
            connection.at(side, a, data[a:b], wire.ACK | (wire.FIN if b == len(data) else 0))
            for a, b in spans(rng, len(data))
        ]
        for side, data in enumerate(contents)
    ]
    return connection.open() + rng.choice((wire.interleave(rng, sides), sides[0] + sides[1]))


def wrapped(rng, datagrams, idents):
    """The frames of one connection, through up to two tunnels, perhaps in fragments."""

    def packets(datagrams):
        size = rng.choice((0, 0, 256, 1000))
        for datagram in datagrams:
            datagram = datagram._replace(ident=next(idents) % 65536)
            pieces = datagram.fragments(size) if size else []
            yield from rng.sample(pieces, len(pieces)) if len(pieces) > 1 else [datagram.whole()]

    for _ in range(rng.choice((0, 0, 0, 1, 2))):
        wrap = rng.choice(list(TUNNELS.values()))
        outer = "192.0.2.1", f"192.0.2.{rng.randrange(2, 255)}"
        datagrams = [wrap(outer, packet) for packet in packets(datagrams)]
    return list(map(frame, packets(datagrams)))


def scenario(rng, count):
    """Frames, and the streams and names that must come of them."""
    queues, streams, names, idents = [], {}, {}, itertools.count()
    for number in range(count):
        client, server = rng.choice((V4, V6))
        isns = [rng.choice((rng.randrange(2**32), 2**32 - rng.randrange(3000))) for _ in range(2)]
        connection = Connection(2000 + number, (f"{client}{number % 100}", server), isns, 7777)
        name = rng.choice(list(OPENINGS))
        contents = [
            text + rng.randbytes(rng.choice((0, 300, 5000, 40000))) for text in OPENINGS[name]
        ]
        streams |= {connection.way(side): [data] for side, data in enumerate(contents)}
        names[2000 + number] = name
        queues.append(wrapped(rng, segments(rng, connection, contents), idents))
    return wire.interleave(rng, queues), streams, names


class Properties(wire.Case, live.Case):
    def assert_same(self, streams, names):
        wrong = [way for way in streams | self.streams if self.streams.get(way) != streams.get(way)]
        self.assertEqual(wrong, [])
        found = [(f["src_port"], f.get("app_proto")) for f in self.flows if f["proto"] == "TCP"]
        self.assertEqual(sorted(found), sorted(names.items()))

    def test_at_any_burst_size(self):
        rng = support.seeded_random()
        for count, bursts in (1, (3, 256)), (8, (1, 32, 257)), (100, (31, 256, 1024)):
            frames, streams, names = scenario(rng, count)
            for burst in bursts:
                with self.subTest(connections=count, burst=burst):
                    verdicts = self.inspect(frames, "--l7", batch__max_packets=burst)
                    self.assertEqual(set(verdicts), {"pass"})
                    self.assert_same(streams, names)

    def test_senseless_segments_have_the_same_outcome_at_any_burst_size(self):
        rng, frames, outcomes = support.seeded_random(), [], []
        syn, ack, fin, rst = wire.SYN, wire.ACK, wire.FIN, wire.RST
        for n in range(4000):
            isns = rng.choice([(1000, 5000)] * 9 + [(77, 2**32 - 9)])
            connection = Connection(2000 + n // 40 + rng.randrange(3), isns=isns)
            flags = rng.choice([ack] * 14 + [syn, syn | ack, rst, rst | ack, fin | ack, 0])
            offset = -1 if flags & syn else rng.choice((-1, 0, 1, 3, 6, 2047, rng.randrange(5000)))
            data, acked = rng.randbytes(rng.choice((0, 3, 3, 900))), rng.choice((0, 3, 6, 4000))
            frames.append(connection.at(rng.randrange(2), offset, data, flags, acked))
            if rng.random() < 0.003:
                frames.append(rng.choice((1, 5, 70)))
        for burst in 1, 7, 256:
            self.inspect(frames, "--l7", batch__max_packets=burst)
            counts = {key: n for key, n in self.counts.items() if key.startswith("stream.")}
            outcomes.append((counts, self.flows, self.streams))
            self.assertEqual(counts, outcomes[0][0])
            self.assertTrue(outcomes[-1] == outcomes[0], f"flows or streams differ at {burst}")

    def test_at_any_lane_count(self):
        frames, streams, names = scenario(support.seeded_random(), 30)
        for lanes in 1, 2, 5:
            with self.subTest(lanes=lanes):
                inspection = wire.Inspection(self.dir)
                options = f"--rxq={lanes} --max-pkt-len=11000 --l7 --trace=trace.json".split()
                options += [
                    "--set=events.queue_kb=16384",
                    "--total-num-mbufs=16384",
                    *inspection.options,
                ]
                run = self.start(self.pcap_ports(frames), *options, workers=2)
                self.await_traced(len(frames))
                run.stop()
                self.flows, self.streams = inspection.flows(), inspection.streams()
                self.assert_same(streams, names)


if __name__ == "__main__":
    support.main()
