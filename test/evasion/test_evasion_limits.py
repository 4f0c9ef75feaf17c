# SPDX-License-Identifier: BSD-3-Clause

"""Where the defences against evasion meet a limit, and that sound traffic passes them."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "ids"))
from sensor import Case, support, wire  # isort: skip

from wire import ACK, RST, V4

RULES = ['drop ip any any -> any any (content:"evil";)']
UNINSPECTED, CONFLICT, FLOW = "ids.uninspected", "ids.conflict", "ids.flow_dropped"
FORWARD = {"on_fault": "forward"}


def pieces(c, data, start=0, end=None):
    end = len(data) if end is None else end
    return [c.at(0, at, data[at : min(at + 1000, end)]) for at in range(start, end, 1000)]


class Limits(Case):
    def verdicts(self, frames, **settings):
        self.alerts(RULES, frames, "--ips", **settings)
        return self.fates

    def test_a_lossy_transfer_passes_in_memory_for_its_window(self):
        rng, c = support.seeded_random(), wire.Connection(isns=(2**32 - 10**6, 5))
        data, frames, acked = rng.randbytes(2_000_000).hex().encode(), c.open(), 0
        for sent in range(50_000, len(data), 50_000):
            frames += rng.sample(pieces(c, data, sent - 50_000, sent), 50)
            again = rng.randrange(max(acked - 2000, 0), sent - 3000)
            acked = rng.randint(max(acked, sent - 100_000), sent)
            frames += [*pieces(c, data, again, again + 2500), c.at(1, 0, acked=acked)]
        # Reordered bytes in flight need room too, and a GPU takes all of its list at once.
        small = {"ids__memory_mb": 1, "lane__depth": 2, "batch__max_packets": 32}
        self.assertEqual(set(self.verdicts(frames, **small)), {"pass"})

    def test_a_copy_may_differ_only_once_it_is_acknowledged(self):
        c = wire.Connection()
        start = [*c.open(), c.at(0, 0, b"one two"), c.at(1, 0, acked=4)]
        frames = [*start, c.at(0, 0, b"ONE two"), c.at(0, 0, b"one twO"), c.at(0, 7, b"more")]
        self.assertEqual(self.verdicts(frames)[5:], ["pass", CONFLICT, FLOW])
        self.assertEqual(self.verdicts(frames, **FORWARD)[5:], ["pass", CONFLICT, FLOW])
        self.assertEqual(set(self.verdicts(frames, ids__unacked_kb=0)), {"pass"})

    def test_a_copy_of_bytes_that_were_not_kept_follows_on_fault(self):
        c, data = wire.Connection(), b"." * 9000
        frames = [*c.open(), c.at(0, 0, b"."), c.at(1, 0, acked=1), *pieces(c, data, 1)]
        frames += [c.at(0, 4000, b"."), c.at(0, 4097, b".")]
        self.assertEqual(self.verdicts(frames, ids__unacked_kb=4)[-2:], ["pass", UNINSPECTED])
        self.assertEqual(self.counts["ids.ambiguous"], 1)
        self.assertEqual(set(self.verdicts(frames, ids__unacked_kb=4, **FORWARD)), {"pass"})

    def test_one_direction_alone_takes_little_memory(self):
        c, data = wire.Connection(), b"." * 2_000_000
        frames = [c.open()[0], *pieces(c, data), c.at(0, 1_900_000, b"...")]
        self.assertEqual(set(self.verdicts(frames, ids__memory_mb=1)), {"pass"})

    def test_an_acknowledgement_of_unsent_bytes_pins_no_memory(self):
        c = wire.Connection()
        frames = [*c.open(), c.send(0, b"."), c.at(1, 0, acked=2**29)]
        for _ in range(1500):
            frames += [c.send(0, b"." * 1000), c.send(1)]
        self.assertEqual(set(self.verdicts(frames, ids__memory_mb=1)), {"pass"})

    def test_early_bytes_that_gave_way_still_count(self):
        c = wire.Connection()
        frames = [*c.open(), c.at(0, 2, b"il"), 10]
        for port in range(2000, 2450):
            other = wire.Connection(port)
            frames += [*other.open(), other.at(0, 9, b".")]
        frames += [wire.udp(V4, (1, 2))] * 4000 + [c.at(0, 0, b"ev")]
        sizes = {"flow__max_flows": 1024, "batch__max_packets": 16, "lane__depth": 2}
        last = self.verdicts(frames, flow__store_mb=1, **sizes)[-1]
        self.assertEqual((last, self.counts["stream.evicted"]), (UNINSPECTED, 1))

    def test_tcp_data_without_a_flow_follows_on_fault(self):
        c = wire.Connection()
        frames = [*c.open(), c.send(0, b"ev"), c.send(0, flags=RST), 61, c.send(0, b"il")]
        self.assertEqual(self.verdicts(frames, flow__midstream="false")[-1], UNINSPECTED)
        frames = [d for port in range(2000, 3100) for d in wire.Connection(port).open()]
        frames += [c.at(0, 0, b"ev"), c.at(0, 2, b"il")]
        self.assertEqual(self.verdicts(frames, flow__max_flows=1024)[-2:], [UNINSPECTED] * 2)
        self.assertEqual(set(self.verdicts(frames, flow__max_flows=1024, **FORWARD)), {"pass"})

    def test_bytes_from_before_a_flow_was_joined_are_inspected(self):
        c = wire.Connection()
        frames = [c.at(0, 100, b"later"), c.at(0, 50, b"fine"), c.at(0, 0, b"evil")]
        self.assertEqual(self.verdicts(frames), ["pass", "pass", "ids.dropped"])
        self.assertEqual([a["pcap_cnt"] for a in self.alerts(RULES, frames)], [3])

    def test_urgent_data_may_be_read_in_line(self):
        c = wire.Connection()
        plain = c.at(0, 0, b"stop", ACK | 32).payload
        frames = [*c.open(), wire.summed(V4, wire.TCP, plain[:16] + b"\0\0\0\4" + plain[20:], 16)]
        self.assertEqual(self.verdicts(frames)[-1], UNINSPECTED)
        self.assertEqual(self.verdicts(frames, ids__urgent="inline")[-1], "pass")

    def test_more_tags_than_are_decoded_follow_on_fault(self):
        plain = wire.frame(wire.udp(V4, (1, 2), b"evil"))
        frames = [plain[:12] + b"\x81\0\0\0" * count + plain[12:] for count in (4, 100)]
        self.assertEqual(self.verdicts(frames), ["ids.dropped", UNINSPECTED])

    def test_an_identification_may_come_again_after_time_or_traffic(self):
        def sent(ident):
            datagram = wire.udp(V4, (1, 2), b"." * 2000)._replace(ident=ident)
            return [wire.frame(fragment) for fragment in datagram.fragments(1200)]

        self.assertEqual(self.verdicts(sent(1) * 2), ["pass"] * 2 + ["defrag.reused"] * 2)
        self.assertEqual(set(self.verdicts(sent(1) * 2, **FORWARD)), {"pass"})
        self.assertEqual(set(self.verdicts([*sent(1), 61, *sent(1)])), {"pass"})
        busy = [frame for ident in range(300) for frame in sent(ident % 100)]
        for small in {"defrag__memory_kb": 128}, {"defrag__datagrams": 16}:
            self.assertEqual(set(self.verdicts(busy, **small)), {"pass"})
            self.assertEqual(self.counts["defrag.evicted"] + self.counts["defrag.timed_out"], 0)


support.main()
