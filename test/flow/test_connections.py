# SPDX-License-Identifier: BSD-3-Clause

"""Flows and streams in their corner cases, and with the table or the store full."""

import wire
from wire import ACK, FIN, RST, SYN, V4, V6, Connection, echo, frame, support, udp


class Case(wire.Case):
    def summary(self, *keys):
        return [tuple(flow.get(key) for key in keys) for flow in self.flows]

    def packets(self):
        return self.summary("pkts_toserver", "pkts_toclient")


class Streams(Case):
    def test_sequence_numbers_wrap(self):
        frames, expected = [], {}
        for room in range(12):
            c = Connection(1024 + room, isns=(2**32 - 1 - room, 2**31 - 1 - room))
            frames += c.open()
            for side in 0, 1:
                frames += [c.at(side, 6, b"ghi"), c.at(side, 0, b"abc"), c.at(side, 2, b"cdef")]
                expected[c.way(side)] = [b"abcdefghi"]
        self.inspect(frames)
        self.assertEqual(self.streams, expected)

    def test_a_keep_alive_leaves_no_hole_at_the_start(self):
        c = Connection()
        self.inspect([c.at(0, -1), c.at(1, 0), c.send(0, b"abc")])
        self.assertEqual(self.streams, {c.way(0): [b"abc"]})
        self.assertEqual(self.counts["stream.out_of_order"] + self.counts["stream.gaps"], 0)

    def test_first_segments_out_of_order_after_a_missed_syn_ack(self):
        c = Connection()
        syn, _, ack = c.open()
        self.inspect([syn, ack, c.at(1, 3, b"def"), c.at(1, 0, b"abc")])
        self.assertEqual(self.streams, {c.way(1): [b"abcdef"]})

    def test_data_on_syn(self):
        taken, refused = Connection(1), Connection(2)
        frames = [taken.at(0, -1, b"early", SYN), taken.at(1, -1, b"so", SYN | ACK, acked=5)]
        frames += [taken.at(0, 5, b" bird", acked=2), taken.at(1, 2, b"on", acked=10)]
        frames += [refused.at(0, -1, b"early", SYN), *refused.open()[1:]]
        self.inspect([*frames, refused.send(0, b"early bird")])
        expected = {taken.way(0): [b"early bird"], refused.way(0): [b"early bird"]}
        self.assertEqual(self.streams, expected | {taken.way(1): [b"soon"]})

    def test_the_first_copy_wins(self):
        rng, frames, expected, differing = support.seeded_random(), [], {}, 0
        for port in range(1, 200):
            c, model = Connection(port), {}
            frames += c.open()
            cuts = [sorted(rng.sample(range(2000), 2)) for _ in range(6)]
            for letter, (start, end) in enumerate([*cuts, (0, 2000)]):
                frames.append(c.at(0, start, bytes([letter]) * (end - start)))
                differing += any(at in model for at in range(start, end))
                model = dict.fromkeys(range(start, end), letter) | model
            expected[c.way(0)] = [bytes(model[at] for at in range(2000))]
        self.inspect(frames)
        self.assertTrue(self.streams == expected)
        self.assertEqual(self.counts["stream.overlaps_differ"], differing)

    def test_copies_and_keep_alives_do_not_differ(self):
        c = Connection()
        frames = [*c.open(), *[c.at(0, 3, b"def")] * 2, *[c.at(0, 0, b"abc")] * 2]
        self.inspect([*frames, c.at(0, 5, b"\0"), c.at(0, 5), c.at(0, 6, b"g")])
        self.assertEqual(self.streams, {c.way(0): [b"abcdefg"]})
        self.assertEqual(self.counts["stream.overlaps"], 2)
        self.assertEqual(self.counts["stream.overlaps_differ"], 0)

    def test_bytes_behind_a_hole_are_read_and_no_packet_waits(self):
        acked, silent = Connection(1), Connection(2)
        frames = [*acked.open(), acked.at(0, 0, b"ab"), acked.at(0, 4, b"ef")]
        frames += [acked.at(1, 0, acked=6), 5, acked.at(0, 6, b"g"), 5, acked.at(0, 7, b"h")]
        frames += [*silent.open(), silent.at(0, 9, b"jk"), silent.at(0, 2, b"cd")]
        self.assertEqual(set(self.inspect(frames)), {"pass"})
        self.assertEqual(self.streams, {acked.way(0): [b"abefgh"], silent.way(0): [b"cdjk"]})

    def test_a_wrong_checksum(self):
        frames, ways = [], []
        for hosts in V4, V6:
            c = Connection(hosts=hosts)
            forged = frame(c.at(0, 0, b"right"))[:-5] + b"wrong"
            frames += [*c.open(), forged, c.send(0, b"right"), c.send(0, b"ful")]
            ways.append(c.way(0))
        self.inspect(frames)
        self.assertEqual(self.streams, {way: [b"wrongful"] for way in ways})
        self.inspect(frames, flow__checksum="verify")
        self.assertEqual(self.streams, {way: [b"rightful"] for way in ways})
        self.assertEqual((self.counts["stream.bad_checksum"], self.packets()), (2, [(5, 1)] * 2))

    def test_midstream(self):
        c = Connection(40000)
        frames = [c.send(1, b"late"), c.send(0, b"comer")]
        self.inspect(frames)
        self.assertEqual(self.streams, {c.way(1): [b"late"], c.way(0): [b"comer"]})
        self.assertEqual(self.summary("dest_port", "state"), [(80, "established")])
        self.assertEqual(self.inspect(frames, flow__midstream="false"), ["pass"] * 2)
        self.assertEqual(self.flows, [])

    def test_handshakes_out_of_order(self):
        frames, expected = [], {}
        for port, order in enumerate(["102", "021", "0012", "01102", "0121", "0120"], 2000):
            c = Connection(port)
            frames += [c.open()[int(step)] for step in order] + [c.send(0, b"a"), c.send(1, b"b")]
            expected |= {c.way(0): [b"a"], c.way(1): [b"b"]}
        self.inspect(frames)
        self.assertEqual(self.streams, expected)
        self.assertEqual(self.summary("dest_port", "state"), [(80, "established")] * 6)


class States(Case):
    def test_closes_count_only_within_the_window(self):
        frames, expected = [], []
        for flags in RST, RST | ACK, FIN | ACK:
            for offset, state in (5, "closed"), (10**6, "established"), (-5000, "established"):
                c = Connection(1024 + len(expected))
                frames += [*c.open(), c.send(0, b"hello"), c.send(1, b"world"), c.send(0)]
                frames += [c.at(side, offset, flags=flags, acked=5) for side in (0, 1)]
                expected.append((state,))
        self.inspect(frames)
        self.assertEqual(self.summary("state"), expected)
        self.assertEqual(self.counts["stream.bad_close"], 12)

    def test_a_forged_close_or_syn_hides_nothing(self):
        frames, expected = [], {}
        for port, flags in enumerate((RST, FIN | ACK, SYN, SYN | ACK), 1):
            c = Connection(port)
            frames += [*c.open(), c.send(0, b"one"), c.at(0, 10**6, flags=flags), c.send(0, b"two")]
            expected[c.way(0)] = [b"onetwo"]
        self.inspect(frames)
        self.assertEqual(self.streams, expected)

    def test_a_reused_tuple_is_a_new_flow(self):
        closed, reset, left, last = (Connection(isns=(n << 28, n << 20)) for n in (5, 3, 9, 1))
        frames = [*closed.talk(b"1", b"a"), *reset.open(), reset.send(0, b"2")]
        frames += [reset.send(1, flags=RST), *left.open(), left.send(0, b"3")]
        frames += [*last.talk(b"4", b"b"), *Connection(isns=last.isns).talk(b"5", b"c")]
        for burst in 1, 256:
            self.inspect(frames, batch__max_packets=burst)
            self.assertEqual(self.packets(), [(5, 3), (3, 2), (3, 1), (5, 3), (5, 3)])
            self.assertEqual(self.streams[last.way(0)], [b"1", b"2", b"3", b"4", b"5"])
            self.assertEqual(self.streams[last.way(1)], [b"a", b"b", b"c"])
            self.assertEqual(len(set(self.summary("flow_id"))), 5)

    def test_a_tuple_is_reused_with_the_same_numbers(self):
        reset, one_way, frames = Connection(1), Connection(2), []
        for data in b"one", b"two":
            frames += [*reset.open(), reset.at(0, 0, data), reset.at(0, 3, flags=RST)]
            frames += [one_way.open()[0], one_way.at(0, 0, data, FIN | ACK)]
        self.inspect(frames)
        self.assertEqual(self.packets(), [(4, 1), (2, 0)] * 2)
        self.assertEqual(self.streams, {c.way(0): [b"one", b"two"] for c in (reset, one_way)})

    def test_a_live_tuple_is_reused_by_a_syn_with_data(self):
        old, new = Connection(), Connection(isns=(7, 1 << 27))
        frames = [*old.open(), old.send(0, b"1"), new.at(0, -1, b"abc", SYN)]
        self.inspect([*frames, new.at(1, -1, flags=SYN | ACK, acked=3), new.at(0, 3, b"def")])
        self.assertEqual(self.packets(), [(3, 1), (2, 1)])
        self.assertEqual(self.streams[new.way(0)], [b"1", b"def"])

    def test_a_refused_syn_succeeds_when_sent_again(self):
        c = Connection()
        self.inspect([c.open()[0], c.at(1, 0, flags=RST | ACK), *c.open(), 100, c.send(1, b"a")])
        self.assertEqual(self.packets(), [(3, 3)])
        self.assertEqual(self.summary("state"), [("established",)])

    def test_timeouts_by_protocol_and_state(self):
        def closed(c):
            return [*c.open(), *c.close()]

        def after(packets, seconds):
            return [*packets, seconds - 1, packets[-1], seconds + 1, packets[-1]]

        frames = after(Connection(1).open()[:1], 60) + after(Connection(2).open(), 3600)
        frames += after(closed(Connection(3)), 60) + after([udp(V4, (4, 53))], 30)
        frames += after([udp(V4, (5, 53)), udp(V4[::-1], (53, 5))], 300)
        frames += after([echo(V6, 1)], 30)
        self.inspect(frames)
        self.assertEqual(
            [sum(both) for both in self.packets()], [2, 1, 4, 1, 7, 1, 2, 1, 3, 1, 2, 1]
        )
        self.assertEqual(set(self.summary("reason")[::2]), {("timeout",)})

    def test_pings_from_each_end_are_flows_of_their_own(self):
        frames = []
        for hosts in V4, V6:
            frames += [echo(hosts, 1), echo(hosts[::-1], 1, reply=True), echo(hosts[::-1], 2)]
        self.inspect(frames)
        self.assertEqual(self.packets(), [(1, 1), (1, 0)] * 2)

    def test_vlan_tags_in_the_key_or_not(self):
        query, answer = udp(V4, (5, 53), bytes(32)), udp(V4[::-1], (53, 5))
        frames = [frame(query, vlan=7), frame(answer), frame(answer, vlan=0xE000 | 7)]
        frames += map(frame, query.fragments(24), (7, 8))
        self.inspect(frames)
        self.assertEqual(self.packets(), [(1, 1), (1, 0)])
        self.inspect(frames, flow__vlan="false")
        self.assertEqual(self.packets(), [(2, 2)])


class Floods(Case):
    def test_established_flows_outlive_a_syn_flood(self):
        old = [Connection(port, V6) for port in range(1, 51)]
        frames = [segment for c in old for segment in (*c.open(), c.send(0, b"before "))]
        frames += [Connection(port).at(0, -1, flags=SYN) for port in range(4000)]
        new = Connection(99, V6)
        frames += [c.send(0, b"after") for c in old] + new.talk(b"still", b"")
        self.assertEqual(set(self.inspect(frames, flow__max_flows=1024)), {"pass"})
        self.assertEqual(
            self.streams, {c.way(0): [b"before after"] for c in old} | {new.way(0): [b"still"]}
        )
        self.assertGreater(self.counts["flow.evicted"] + self.counts["flow.table_full"], 3000)
        self.assertEqual(self.summary("reason").count(("forced",)), self.counts["flow.evicted"])

    def test_a_table_full_of_established_flows_keeps_them(self):
        flows = [(udp(V4, (port, 53)), udp(V4[::-1], (53, port))) for port in range(1500)]
        frames = [packet for pair in flows for packet in pair] + [query for query, _ in flows[:500]]
        self.assertEqual(set(self.inspect(frames, flow__max_flows=1024)), {"pass"})
        self.assertEqual(self.packets()[:500], [(2, 1)] * 500)
        self.assertGreater(self.counts["flow.table_full"], 0)

    def test_idle_holes_give_way_in_a_full_store(self):
        holed, good = [Connection(port) for port in range(1000, 1600)], Connection(99)
        frames = good.open()
        for c in holed:
            frames += [*c.open(), c.at(0, 5000, b"x")]
        frames += [5, *[good.send(1)] * 3000, good.at(0, 3, b"def"), good.at(0, 0, b"abc")]
        frames += [c.at(1, 0) for c in holed]
        self.inspect(frames, flow__store_mb=1, flow__max_flows=4096, batch__max_packets=16)
        self.assertGreater(self.counts["stream.evicted"], 100)
        self.assertEqual(self.streams[good.way(0)], [b"abcdef"])
        self.assertEqual(len(self.flows), 601)

    def test_endless_holes(self):
        holed, good = [Connection(port) for port in range(1, 9)], Connection(99)
        frames = [segment for c in (*holed, good) for segment in c.open()]
        for step in range(1, 600):
            frames += [c.at(0, step * 3000, b"x") for c in holed] + [good.send(0, b"%03d" % step)]
        self.assertEqual(set(self.inspect(frames, flow__store_mb=1)), {"pass"})
        self.assertEqual(self.streams[good.way(0)], [b"".join(b"%03d" % n for n in range(1, 600))])
        self.assertEqual([self.streams[c.way(0)] for c in holed], [[b"x" * 599]] * 8)
        self.assertGreater(self.counts["stream.store_full"], 0)


if __name__ == "__main__":
    support.main()
