# SPDX-License-Identifier: BSD-3-Clause

"""Matches in streams: across segments, chunks and tunnels, however the stream is cut."""

import gzip

from sensor import Case, support, wire
from wire import ACK, SYN, V4

CHUNK = 6144

RULES = [
    'content:"needle";',
    'content:"first"; content:"second"; distance:0; within:1500;',
    'content:"LOGIN "; depth:6;',
    'content:"LOGIN "; content:!"guest";',
    'content:"bye"; endswith;',
    'content:"id="; pcre:"/^\\d{4}$/R";',
    'content:"asked"; flowbits:set,asked; noalert;',
    'content:"answer"; flowbits:isset,asked;',
    'http.uri; content:"/two"; http.header; content:"X-Mark";',
    'file.data; content:"packed secret";',
    'content:"GET /two"; depth:8;',
    'content:"GET /one"; content:"X-Mark";',
    'pcre:"/^(?:OPEN|SHUT) /";',
    'pcre:"/^OPEN[(] |SHUT /";',
]


def chunked(data):
    parts = [data[at : at + 700] for at in range(0, len(data), 700)] + [b""]
    return b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in parts)


def conversations(rng):
    """Messages by turns, the client's first, and the sids that they raise."""
    noise = rng.randbytes(9000).hex().encode()
    body = gzip.compress(noise + b"packed secret")
    requests = b"GET /one HTTP/1.1\r\nHost: a\r\n\r\nGET /two HTTP/1.1\r\nX-Mark: 1\r\n\r\n"
    responses = b"HTTP/1.1 204 None\r\n\r\nHTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n"
    responses += b"Transfer-Encoding: chunked\r\n\r\n" + chunked(body)
    return [
        ([b"." * (CHUNK - 3) + b"needle" + b"." * 9000], [1]),
        ([b"." * (CHUNK - 100) + b"needle" + b"." * 9000], [1]),
        ([b"." * (CHUNK - 700) + b"first" + b"." * 1400 + b"second"], [2]),
        ([b"first" + b"." * 1500 + b"second"], []),
        ([b"..nee", b"the other side speaks", b"dle..", b"ok", b"more"], [1]),
        ([b"hello", b"hi", b"LOGIN root", b"ok"], [3, 4]),
        ([b"SHUT it"], [13, 14]),
        ([b"." * CHUNK + b"SHUT it"], [14]),
        ([b"say LOGIN as guest", b"ok"], []),
        ([b"bye now", b"then bye"], [5]),
        ([b"id=12345", b"no", b"id=1234"], [6]),
        ([b"answer", b"asked", b"answer"], [8]),
        ([requests, responses], [9, 10, 11]),
    ]


def segments(rng, connection, messages, largest, shuffles):
    frames = connection.open()
    for turn, message in enumerate(messages):
        side, pieces, at = turn % 2, [], 0
        acked = connection.sent[1 - side]
        while at < len(message):
            end = at + rng.randint(1, largest if len(message) < 200 else 40 * largest)
            start = max(at - rng.randint(0, 3), 0) if shuffles else at
            data = message[start : min(end, at + 1460)]
            pieces.append(connection.at(side, connection.sent[side] + start, data, ACK, acked))
            at = start + len(data)
        if shuffles:
            pieces += rng.choices(pieces, k=2)
            rng.shuffle(pieces)
        connection.sent[side] += len(message)
        frames += pieces
    return frames + (connection.close() if rng.random() < 0.5 else [])


class Streams(Case):
    def test_cutting_and_reordering_change_no_alert(self):
        rng = support.seeded_random()
        flows, expected = [], {}
        for messages, sids in conversations(rng):
            for largest, shuffles in (2000, False), (1, False), (4, False), (4, True), (30, True):
                port = 1024 + len(flows)
                flows.append(segments(rng, wire.Connection(port), messages, largest, shuffles))
                expected[port] = sids
        frames, runs = wire.interleave(rng, flows), []
        for burst in 1, 256:
            runs.append(self.alerts(RULES, frames, batch__max_packets=burst))
            found = {port: [] for port in expected}
            for alert in runs[-1]:
                found[max(alert["src_port"], alert["dest_port"])].append(alert["sid"])
            self.assertEqual({port: sorted(sids) for port, sids in found.items()}, expected)
            self.assertEqual(self.counts["ids.no_memory"], 0)
        self.assertEqual(runs[0], runs[1])

    def test_an_alert_names_the_packet_that_completes_it(self):
        c = wire.Connection()
        frames = [*c.open(), c.send(0, b"nee"), c.send(0, b"dle"), c.send(0, b"."), *c.close()]
        self.assertEqual([a["pcap_cnt"] for a in self.alerts(RULES, frames)], [5])

    def test_nothing_matches_across_a_hole_but_what_lies_behind_it_does(self):
        c = wire.Connection()
        frames = [*c.open(), c.send(0, b"nee"), c.at(0, 10, b"dle first second")]
        self.assertEqual([a["sid"] for a in self.alerts(RULES, frames)], [2])

    def test_fragments_and_jumbo_frames(self):
        datagram = wire.udp(V4, (1, 2), b"." * 3997 + b"needle")
        rules = ['alert udp any any -> any any (content:"needle";)']
        frames = [*map(wire.frame, datagram.fragments(1000)), datagram]
        self.assertEqual([a["pcap_cnt"] for a in self.alerts(rules, frames)], [5, 6])

    def test_rules_see_a_tunnel_and_what_it_carries(self):
        c, outer = wire.Connection(), ("192.0.2.1", "192.0.2.2")
        inner = [*c.open(), c.send(0, b"nee"), c.send(0, b"dle")]
        frames = [wire.TUNNELS["vxlan"](outer, segment.whole()) for segment in inner]
        alerts = self.alerts([RULES[0], "alert udp any any -> any 4789 ()"], frames)
        self.assertEqual([(a["sid"], a["src_ip"]) for a in alerts], [(2, outer[0]), (1, V4[0])])

    def test_bad_http_is_counted_and_still_inspected(self):
        reply = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nzz needle"
        frames = wire.Connection().talk(b"GET / HTTP/1.1\r\n\r\n", reply)
        self.assertEqual([a["sid"] for a in self.alerts(RULES, frames)], [1])
        self.assertEqual(self.counts["ids.malformed"], 1)

    def test_ended_flows_give_their_memory_back(self):
        """Each holds 13 KiB until it ends: too much for all, and enough for a full table."""
        frames, request = (
            [],
            b"POST /two HTTP/1.1\r\nX-Mark: 1\r\nContent-Length: 9999\r\n\r\nasked",
        )
        for port in range(1024, 4024):
            c = wire.Connection(port)
            frames += [*c.open(), c.send(0, request + b"." * 1300), c.send(0, b"." * 1300), 100]
        alerts = self.alerts(
            RULES,
            frames,
            ids__memory_mb=24,
            flow__max_flows=1024,
            batch__max_packets=16,
            lane__depth=2,
        )
        self.assertEqual((len(alerts), self.counts["ids.no_memory"]), (3000, 0))

    def test_memory_serves_any_size_after_any_other(self):
        """Each phase has its flows open at once, and takes over half of the heap."""
        frames = [wire.udp(V4, (i, 2)) for i in range(2100)]  # a half-full table gets ticks
        ports = iter(range(1024, 65536))
        for size, count in (20, 650), (100_000, 18), (6000, 140), (100_000, 18), (20, 650):
            flows = [wire.Connection(next(ports)) for _ in range(count)]
            head = b"POST / HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % size
            frames += [d for c in flows for d in (*c.open(), c.send(0, head + b"packed secret"))]
            frames += [d for c in flows for d in c.close()]
            # A new SYN ends a flow at once, and the ticks that free it come between bursts.
            frames += [c.at(0, 999_999, flags=SYN) for c in flows] + [wire.udp(V4, (1, 2))] * 3000
        sizes = {"flow__max_flows": 4096, "batch__max_packets": 16, "lane__depth": 2}
        alerts = self.alerts(RULES, frames, ids__memory_mb=4, **sizes)
        self.assertEqual((len(alerts), self.counts["ids.no_memory"]), (1476, 0))

    def test_a_full_heap_is_counted(self):
        frames = []
        for port in range(1024, 1424):
            c = wire.Connection(port)
            frames += [*c.open(), c.send(0, b"needle" + b"." * 1300), c.send(0, b"." * 1300)]
        self.assertTrue(self.alerts(RULES, frames, ids__memory_mb=1))
        self.assertGreater(self.counts["ids.no_memory"], 0)
        self.assertEqual(set(self.fates), {"pass"})


support.main()
