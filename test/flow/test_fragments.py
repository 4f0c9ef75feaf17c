# SPDX-License-Identifier: BSD-3-Clause

"""Fragments before the firewall: inherited ports, any order, overlaps, floods and timeouts."""

import itertools

import wire
from wire import V4, V6, frame, support

NO_53 = "drop udp from any to any port 53\ndefault allow\n"
ONLY_54 = "allow udp from any to any port 54\ndefault drop\n"
PASS, DENIED, NO_PORTS = "pass", "firewall.denied", "firewall.no_ports"
OVERLAP, TOO_MANY, MALFORMED = "defrag.overlap", "defrag.too_many", "defrag.malformed"


def datagram(hosts, port, ident=1, size=48):
    return wire.udp(hosts, (1024, port), bytes(i % 251 for i in range(size - 8)))._replace(
        ident=ident
    )


class Fragments(wire.Case):
    def judge(self, rules, packets, *args, **settings):
        frames = [p if isinstance(p, int) else frame(p) for p in packets]
        return self.run_frames(
            frames, "--firewall", self.file("rules.fw", rules), *args, **settings
        )

    def test_every_order_of_allowed_and_denied_datagrams(self):
        cases = list(itertools.product((V4, V6), (53, 54), itertools.permutations(range(4))))
        packets = [
            datagram(hosts, port, ident, 64).fragments(16)[number]
            for ident, (hosts, port, order) in enumerate(cases)
            for number in order
        ]
        for rules, mode, early in (
            (NO_53, "strict", NO_PORTS),
            (ONLY_54, "strict", DENIED),
            (NO_53, "loose", PASS),
            (ONLY_54, "loose", PASS),
        ):
            expected = [
                early if place < order.index(0) else PASS if port == 54 else DENIED
                for _, port, order in cases
                for place in range(4)
            ]
            with self.subTest(rules=rules, mode=mode):
                self.assertEqual(
                    self.judge(rules, packets, firewall__early_fragments=mode), expected
                )
                self.assertEqual(self.counts["defrag.completed"], len(cases))

    def test_loose_mode_still_goes_by_addresses_and_protocol(self):
        rules = "allow udp from 10.0.0.1 to any port 54\nallow tcp from any to any port 80\n"
        packets = [datagram(hosts, 54).fragment(16, 32) for hosts in (V4, V4[::-1])]
        self.assertEqual(
            self.judge(rules, packets, firewall__early_fragments="loose"), [PASS, DENIED]
        )

    def test_fragments_leave_unchanged(self):
        packets = [p for hosts in (V4, V6) for p in datagram(hosts, 54, size=65000).fragments(1232)]
        self.judge(ONLY_54, packets, "--write=out.pcap")
        self.assertEqual(
            support.read_pcap(self.dir / "out.pcap"), support.read_pcap(self.dir / "in.pcap")
        )

    def test_ports_are_not_inherited_from_another_datagram(self):
        good = datagram(V4, 54)
        others = [
            good._replace(ident=2),
            good._replace(hosts=V4[::-1]),
            good._replace(hosts=("10.0.0.3", V4[1])),
        ]
        frames = [frame(good.fragment(0, 16)), frame(good.fragment(16, 32), vlan=5)]
        frames += [frame(other.fragment(16, 32)) for other in others]
        verdicts = self.run_frames(frames, "--firewall", self.file("rules.fw", ONLY_54))
        self.assertEqual(verdicts, [PASS] + [DENIED] * 4)

    def test_an_identification_is_free_again_once_its_datagram_is_whole(self):
        for hosts in V4, V6:
            packets = [p for port in (54, 53, 54) for p in datagram(hosts, port).fragments(24)]
            self.assertEqual(self.judge(NO_53, packets), [PASS, PASS, DENIED, DENIED, PASS, PASS])

    def test_overlaps_are_dropped_and_copies_pass(self):
        for hosts in V4, V6:
            good, evil = datagram(hosts, 54), datagram(hosts, 53)
            steps = [
                (good.fragment(0, 16), PASS),
                (good.fragment(0, 16), PASS),
                (evil.fragment(0, 16), OVERLAP),
                (good.fragment(8, 24), OVERLAP),
                (good.fragment(32, 48), PASS),
                (good.fragment(32, 48, data=bytes(16)), OVERLAP),
                (good.fragment(16, 24, more=False), OVERLAP),
                (good.fragment(48, 56, more=True, data=bytes(8)), OVERLAP),
                (good.fragment(16, 32), PASS),
            ]
            packets, expected = zip(*steps, strict=True)
            self.assertEqual(self.judge(NO_53, packets), list(expected))
            self.assertEqual(self.counts["defrag.completed"], 1)
            self.assertEqual(self.counts["defrag.duplicates"], 1)

            verdicts = self.judge(NO_53, packets, on_fault="forward")
            self.assertEqual(verdicts, [PASS, PASS, DENIED] + [PASS] * 6)
            self.assertEqual(self.counts["defrag.overlap_passed"], 6)

    def test_impossible_sizes(self):
        for hosts in V4, V6:
            good = datagram(hosts, 54)
            packets = [
                good.fragment(65528, 0, more=False, data=bytes(16)),
                good.fragment(16, 16),
                good.fragment(0, 2),
                good.fragment(16, 48)[:-8],
            ]
            self.assertEqual(self.judge("default allow", packets), [MALFORMED] * 4)

    def test_a_datagram_of_endless_fragments(self):
        packets = datagram(V4, 54, size=8 * 300).fragments(8)
        self.assertEqual(self.judge(NO_53, packets), [PASS] * 256 + [TOO_MANY] * 44)
        self.assertEqual(self.judge(NO_53, packets, defrag__max_fragments=300), [PASS] * 300)

    def test_a_flood_of_first_fragments_evicts_the_oldest(self):
        old = datagram(V6, 54)
        flood = [old._replace(ident=ident).fragment(0, 16) for ident in range(2, 3002)]
        packets = [
            old.fragment(0, 16),
            *flood,
            old.fragment(16, 48),
            *datagram(V4, 54).fragments(16),
        ]
        verdicts = self.judge(NO_53, packets, defrag__datagrams=64)
        self.assertEqual(verdicts[-4:], [NO_PORTS, PASS, PASS, PASS])
        self.assertEqual(self.counts["defrag.evicted"], 3003 - 64)

    def test_timeouts_go_by_the_packets_time(self):
        first, second, third = datagram(V4, 54).fragments(16)
        self.assertEqual(self.judge(NO_53, [first, 59, second, 2, third]), [PASS, PASS, NO_PORTS])
        self.assertEqual(self.counts["defrag.timed_out"], 1)
        verdicts = self.judge(NO_53, [first, 59, second, 2, third], defrag__timeout_s=62)
        self.assertEqual(verdicts, [PASS] * 3)

    def test_interleaved_datagrams_at_every_burst_size(self):
        rng = support.seeded_random()
        queues = []
        for ident in range(600):
            port = rng.choice((53, 54))
            first, *rest = datagram(rng.choice((V4, V6)), port, ident, 200).fragments(
                8 * rng.randint(1, 12)
            )
            rng.shuffle(rest)
            queues.append([(p, PASS if port == 54 else DENIED) for p in (first, *rest)])
        packets, expected = zip(*wire.interleave(rng, queues), strict=True)
        for burst in 1, 31, 33, 256, 1024:
            self.assertEqual(self.judge(NO_53, packets, batch__max_packets=burst), list(expected))
            self.assertEqual(self.counts["defrag.completed"], len(queues))


if __name__ == "__main__":
    support.main()
