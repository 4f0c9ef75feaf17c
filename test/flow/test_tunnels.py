# SPDX-License-Identifier: BSD-3-Clause

"""What is found inside tunnels and fragmented datagrams, by the streams that come out."""

import itertools

import wire
from wire import TUNNELS, V4, V6, Connection, frame, support

OUTER = ("192.0.2.1", "192.0.2.2"), ("2001:db8:f::1", "2001:db8:f::2")
REQUEST, REPLY = bytes(range(256)) * 3, b"an answer " * 50


def nest(datagram, *names, outer=OUTER[0]):
    for name in names:
        datagram = TUNNELS[name](outer, datagram.whole())
    return datagram


class Tunnels(wire.Case):
    def assert_talked(self, connections):
        expected = {c.way(0): [REQUEST] for c in connections}
        self.assertEqual(self.streams, expected | {c.way(1): [REPLY] for c in connections})

    def every_tunnel(self):
        connections, frames = [], []
        for name, outer, inner in itertools.product(TUNNELS, OUTER, (V4, V6)):
            connections.append(Connection(1024 + len(connections), inner))
            frames += [nest(s, name, outer=outer) for s in connections[-1].talk(REQUEST, REPLY)]
        return connections, frames

    def test_every_kind(self):
        connections, frames = self.every_tunnel()
        self.assertEqual(set(self.inspect(frames)), {"pass"})
        self.assert_talked(connections)
        self.assertEqual(self.counts["tunnel.opened"], len(frames))

    @support.cpu_only
    @support.needs_tools("tshark")
    def test_tshark_reads_these_tunnels_alike(self):
        import tshark_flows

        connections, frames = self.every_tunnel()
        self.streams = tshark_flows.read(self.capture(map(frame, frames)))[1]
        self.assert_talked(connections)

    def test_three_deep_with_fragments_at_every_level(self):
        rng = support.seeded_random()
        connections = [Connection(1024 + i, rng.choice((V4, V6))) for i in range(40)]
        idents, queues = itertools.count(), []

        def cut(datagram):
            datagram = datagram._replace(ident=next(idents))
            pieces = datagram.fragments(8 * rng.randint(8, 60))
            return rng.sample(pieces, len(pieces)) if len(pieces) > 1 else [datagram.whole()]

        for connection in connections:
            packets = [p for segment in connection.talk(REQUEST, REPLY) for p in cut(segment)]
            for _ in range(3):
                wrap, outer = rng.choice(list(TUNNELS.values())), rng.choice(OUTER)
                packets = [p for packet in packets for p in cut(wrap(outer, packet))]
            queues.append(map(frame, packets))
        frames = wire.interleave(rng, list(map(list, queues)))
        for burst in 7, 1024:
            self.assertEqual(set(self.inspect(frames, batch__max_packets=burst)), {"pass"})
            self.assert_talked(connections)

    def test_too_deep(self):
        shallow, deep = Connection(1024), Connection(1025)
        frames = [nest(s, "gre", "vxlan", "gtp") for s in shallow.talk(REQUEST, REPLY)]
        frames += [nest(s, *["ip-in-ip"] * 4) for s in deep.talk(REQUEST, REPLY)]
        self.assertEqual(self.inspect(frames), ["pass"] * 8 + ["tunnel.too_deep"] * 8)
        self.assert_talked([shallow])
        self.assertEqual(self.inspect(frames, tunnel__depth=2, on_fault="forward"), ["pass"] * 16)
        self.assertEqual((self.counts["tunnel.too_deep_passed"], self.streams), (16, {}))
        self.assertEqual(self.inspect(frames, tunnel__depth=0), ["pass"] * 16)

    def test_the_firewall_judges_the_outer_packet_and_opens_nothing(self):
        rules = self.file("rules.fw", "allow 47 from any to any\n")
        frames = [nest(Connection().send(0, b"x"), *["gre"] * depth) for depth in (0, 1, 5)]
        verdicts = self.run_frames(frames, "--firewall", rules)
        self.assertEqual(verdicts, ["firewall.denied", "pass", "pass"])
        self.assertEqual(self.counts["tunnel.opened"], 0)

    def test_a_tunnel_cut_or_damaged_anywhere(self):
        rng, frames = support.seeded_random(), []
        for wrap in TUNNELS.values():
            outer = wrap(OUTER[0], Connection().send(0, b"data").whole())
            for length in range(len(outer.payload)):
                head, tail = outer.payload[:length], outer.payload[length + 1 :]
                frames.append(outer._replace(payload=head))
                frames.append(outer._replace(payload=head + rng.randbytes(1) + tail))
        self.assertLessEqual(
            set(self.inspect(frames)), {"pass", "defrag.malformed", "defrag.overlap"}
        )
        self.assertGreater(self.counts["tunnel.malformed"], 300)

    def test_nested_fragments_damaged_at_random_or_cut_by_a_snap_length(self):
        rng, packets = support.seeded_random(), []

        def damaged(data):
            at = rng.randrange(min(len(data), 80))
            return data[:at] + rng.randbytes(1) + data[at + 1 :] if rng.random() < 0.1 else data

        for ident in range(1500):
            layer = [Connection(ident, rng.choice((V4, V6))).send(0, REPLY)]
            for depth in range(rng.randint(0, 3), -1, -1):
                pieces = [
                    damaged(piece)
                    for number, datagram in enumerate(layer)
                    for piece in datagram._replace(ident=(ident * 41 + number) % 65536).fragments(
                        400
                    )
                ]
                wrap, outer = rng.choice(list(TUNNELS.values())), rng.choice(OUTER)
                layer = [wrap(outer, piece) for piece in pieces if depth]
            for data in map(frame, pieces):
                kept = rng.randrange(1, len(data)) if rng.random() < 0.1 else len(data)
                packets.append(support.Packet(data[:kept], wire.SECOND, len(data)))
        capture, results = self.file("damaged.pcap", support.pcap_bytes(packets)), []
        for burst in 5, 1024:
            inspection = wire.Inspection(self.dir)
            options = *inspection.options, f"--set=batch.max_packets={burst}", "--trace=-"
            results.append(
                (self.warpline("--read", capture, *options).stdout, inspection.streams())
            )
        self.assertTrue(results[0] == results[1])
        self.assertGreater(list(results[0][1].values()).count([REPLY]), 200)

    def test_the_first_copy_of_an_overlap_is_inspected(self):
        for hosts in V4, V6:
            good, evil = (Connection(hosts=hosts).send(0, byte * 44) for byte in (b"g", b"e"))
            pieces = [good.fragment(32, 48), evil.fragment(24, 64), good.fragment(0, 32)]
            frames = [*map(frame, pieces), frame(good.fragment(48, 64))]
            way = Connection(hosts=hosts).way(0)
            self.assertEqual(self.inspect(frames), ["pass", "defrag.overlap", "pass", "pass"])
            self.assertEqual(self.streams, {way: [b"g" * 44]})
            self.inspect(frames, on_fault="forward")
            self.assertEqual(self.streams, {way: [b"g" * 4 + b"e" * 8 + b"g" * 16 + b"e" * 16]})

    def test_large_datagrams_go_round_the_memory_many_times(self):
        rng = support.seeded_random()
        connections, frames = [Connection(1024 + i, (V4, V6)[i % 2]) for i in range(2)], []
        streams = {c.way(0): [b""] for c in connections}
        for ident in range(40):
            queues = []
            for connection in connections:
                data = rng.randbytes(rng.choice((9000, 30000, 65495)))
                streams[connection.way(0)][0] += data
                pieces = connection.send(0, data)._replace(ident=ident).fragments(1232)
                queues.append([*map(frame, rng.sample(pieces, len(pieces))), connection.send(1)])
            frames += wire.interleave(rng, queues)
        self.inspect(frames, defrag__memory_kb=160)
        self.assertTrue(self.streams == streams)

    def test_a_datagram_that_waits_too_long_loses_its_bytes(self):
        slow, quick = Connection(1024), Connection(1025)
        first, second = slow.send(0, REQUEST).fragments(400)
        noise = wire.udp(V6, (1, 2), bytes(2000))
        flood = [noise._replace(ident=ident).fragment(0, 1400) for ident in range(200)]
        frames = map(frame, [first, *flood, second, *quick.send(0, REQUEST).fragments(400)])
        self.assertEqual(set(self.inspect(frames, defrag__memory_kb=128)), {"pass"})
        self.assertEqual(self.streams, {quick.way(0): [REQUEST]})
        self.assertEqual(self.counts["defrag.evicted"], 1)


if __name__ == "__main__":
    support.main()
