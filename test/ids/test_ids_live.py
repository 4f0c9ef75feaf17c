# SPDX-License-Identifier: BSD-3-Clause

"""The IDS on live ports: drops and thresholds over several lanes, and more packets than jobs."""

import gzip

import sensor
from sensor import support, wire

import live  # isort: skip

RULES = [
    'drop http any any -> any any (file.data; content:"evil";)',
    'content:"GET"; threshold:type limit, track by_dst, count 3, seconds 600;',
]


def download(rng, number, text):
    """The frames of a connection, and the index of the one that ends its compressed body."""
    body = gzip.compress(rng.randbytes(1500).hex().encode() + text)
    reply = b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: %d\r\n\r\n" % len(body)
    c = wire.Connection(hosts=(f"10.1.{number // 250}.{number % 250}", "10.0.0.2"))
    segments = [*c.open(), c.send(0, b"GET / HTTP/1.1\r\n\r\n"), c.send(1, reply + body[:-300])]
    segments.append(c.send(1, body[-300:]))
    return [wire.frame(segment) for segment in segments + c.close()], len(segments) - 1


class Live(live.Case):
    def forward(self, frames, expected, *args):
        self.file("test.rules", sensor.numbered(RULES))
        ports = self.pcap_ports(frames, [])
        options = "--ids=test.rules", "--events=eve.json", "--trace=trace.json"
        console = self.start(ports, *options, "--max-pkt-len=2000", *args, workers=2)
        self.await_traced(len(frames))
        self.await_sent(expected, 1)
        console.stop()
        return [a["sid"] for a in sensor.flattened(support.read_json_lines(self.dir / "eve.json"))]

    def test_drops_keep_each_flow_in_order_and_a_threshold_spans_the_lanes(self):
        rng = support.seeded_random()
        flows = [download(rng, i, b"evil" if i % 4 == 0 else b"good") for i in range(60)]
        passing = [f[:end] if i % 4 == 0 else f for i, (f, end) in enumerate(flows)]
        frames = wire.interleave(rng, [frames for frames, _ in flows])
        sids = self.forward(
            frames, sum(map(len, passing)), "--ips", "--rxq=2", "--set=jobs.hold_after_us=0"
        )
        sent = self.sent(1)
        for (whole, _), expected in zip(flows, passing, strict=True):
            self.assertEqual([frame for frame in sent if frame in whole], expected)
        self.assertEqual((sids.count(1), sids.count(2)), (15, 3))

    def test_a_lane_waits_for_its_jobs_and_loses_nothing(self):
        rng = support.seeded_random()
        frames = wire.interleave(rng, [download(rng, i, b"evil")[0] for i in range(500)])
        sids = self.forward(frames, len(frames), "--set=jobs.max=1024")
        self.assertEqual((sids.count(1), self.stats()["dropped"]), (500, {}))


support.main()
