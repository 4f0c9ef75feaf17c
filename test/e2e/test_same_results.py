# SPDX-License-Identifier: BSD-3-Clause

"""The full chain gives the same verdicts, bytes and events whatever the engine, the schedule and
the lanes. All are held against one offline run on the cpu engine, and that against what
the traffic was made to do."""

import collections
import gzip
import json
import sys
from pathlib import Path

import live
import support

sys.path.insert(0, str(Path(__file__).parents[1] / "flow"))
import wire

ENGINES = ["cpu"] if support.ENGINE == "cpu" else ["gpu", "gpu-streams"]
SCHEDULES = ["none", "sort", "bins:64", "bins:128", "auto"]
# Lanes and schedule.
LIVE = [(1, "auto"), (2, "sort"), (3, "bins:64"), (4, "none")]
CLIENTS = 60

FIREWALL = """
default drop
allow established
allow tcp from any to any port 80
allow udp from any to any port 53-54
"""
RULES = r"""
drop http any any -> any any (file.data; content:"evil"; sid:1;)
alert http any any -> any any (http.uri; content:"/cut"; pcre:"/two$/"; flowbits:set,cut; sid:2;)
alert http any any -> any any (flowbits:isset,cut; http.stat_code; content:"200"; sid:3;)
alert dns any any -> any any (dns.query; content:"moth.example"; sid:4;)
alert udp any any -> any 54 (content:"across fragments"; sid:5;)
"""
QUERY = bytes.fromhex("0001 0100 0001 0000 0000 0000") + b"\4moth\7example\0\0\1\0\1"


def download(rng, hosts, evil):
    """A request whose halves come in the wrong order, and a compressed reply of many sizes."""
    c = wire.Connection(hosts=hosts)
    body = gzip.compress(rng.randbytes(rng.randrange(400, 3000)).hex().encode() + evil)
    reply = b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: %d\r\n\r\n" % len(body)
    reply += body
    segments = c.open()
    first, second = c.send(0, b"GET /cut/i"), c.send(0, b"n/two HTTP/1.1\r\nHost: a\r\n\r\n")
    segments += [second, first]
    # The word is in the last segment.
    while len(reply) > 300:
        size = min(rng.randrange(1, 1400), len(reply) - 300)
        segments.append(c.send(1, reply[:size]))
        reply = reply[size:]
    fates = ["pass"] * len(segments)
    segments += [c.send(1, reply), *c.close()]
    fates += ["ids.dropped"] + ["ids.flow_dropped"] * 3 if evil else ["pass"] * 4
    return list(zip(segments, fates, strict=True))


def client(rng, number):
    """What one pair of hosts sends, each packet with its fate."""
    hosts = (f"10.1.0.{number}", "10.0.0.2") if number % 5 else (f"fd00::1:{number}", "fd00::2")
    large = wire.udp(hosts, (4000, 54), bytes(16) + b"across fragments" + bytes(40))
    return [
        (wire.udp(hosts, (4000, 53), QUERY), "pass"),
        (wire.udp(hosts, (4000, 1900), b"x"), "filter.no_match"),
        (wire.tcp(hosts, (4000, 23), 1, 0, wire.SYN), "firewall.denied"),
        *download(rng, hosts, b"evil" * (number % 3 == 0)),
        *((fragment, "pass") for fragment in large.fragments(32)),
    ]


def addresses(frame):
    size, at = (4, 26) if frame[12:14] == b"\x08\x00" else (16, 22)
    return sorted((frame[at : at + size], frame[at + size : at + 2 * size]))


def timeless(event):
    """Without what a live port has otherwise than a capture."""
    for key in ("timestamp", "flow_id", "pcap_cnt", "in_iface"):
        event.pop(key, None)
    for key in ("start", "end", "age"):
        event.get("flow", {}).pop(key, None)
    return json.dumps(event, sort_keys=True)


class SameResults(live.Case):
    def chain(self, *rules):
        stages = ["--filter=not udp port 1900", "--firewall=rules.fw", "--flows", "--l7", "--ips"]
        outputs = ["--monitor=monitor.json", "--events=events.json", "--trace=trace.json"]
        return [*stages, *rules, *outputs, "--set=flow.max_flows=4096"]

    def outputs(self):
        return {
            "trace": support.read_json_lines(self.dir / "trace.json"),
            "events": support.read_json_lines(self.dir / "events.json"),
            "monitor": json.loads((self.dir / "monitor.json").read_text()),
            "dropped": self.stats()["dropped"],
        }

    def offline(self, capture, chain, engine, *args):
        files = "--read", capture, "--write=out.pcap", "--stats=stats.json"
        self.warpline(*files, *chain, f"--engine={engine}", *args)
        self.assertEqual(self.stats()["engine"], engine)
        return self.outputs() | {"packets": support.read_pcap(self.dir / "out.pcap")}

    def assert_same(self, got, wanted):
        for part in wanted:
            self.assertEqual(got[part], wanted[part], part)

    def reference(self):
        """Return the frames, the chain's options, and its outputs, which are checked."""
        rng = support.seeded_random()
        packets = wire.interleave(rng, [client(rng, number) for number in range(1, CLIENTS + 1)])
        frames = [wire.frame(packet) for packet, _ in packets]
        fates = [fate for _, fate in packets]
        self.file("rules.fw", FIREWALL)
        self.file("test.rules", RULES)
        chain = self.chain("--ids=test.rules")
        outputs = self.offline(self.capture(frames), chain, "cpu", "--schedule=none")

        self.assertEqual([line.get("reason", "pass") for line in outputs["trace"]], fates)
        passing = [frame for frame, fate in zip(frames, fates, strict=True) if fate == "pass"]
        self.assertEqual([packet.data for packet in outputs["packets"]], passing)
        self.assertEqual(outputs["monitor"]["packets"], len(passing))
        sids = (e["alert"]["signature_id"] for e in outputs["events"] if "alert" in e)
        self.assertEqual(
            collections.Counter(sids), {1: CLIENTS // 3} | dict.fromkeys((2, 3, 4, 5), CLIENTS)
        )
        return frames, chain, outputs

    def test_offline_everything_is_equal_and_in_order(self):
        _, chain, wanted = self.reference()
        for engine in ENGINES:
            for schedule, burst in zip(SCHEDULES, (7, 1024, 256, 33, 256), strict=True):
                with self.subTest(engine=engine, schedule=schedule):
                    args = f"--schedule={schedule}", f"--set=batch.max_packets={burst}"
                    self.assert_same(self.offline("in.pcap", chain, engine, *args), wanted)

    def test_live_only_the_order_between_flows_differs(self):
        def unordered(outputs, sent):
            fates = ((t.get("reason"), t.get("stage"), t.get("line")) for t in outputs["trace"])
            return outputs | {
                "trace": collections.Counter(fates),
                "events": sorted(map(timeless, outputs["events"])),
                "packets": sorted(sent, key=flow_of),
            }

        def flow_of(frame):
            """Each pair of hosts has one TCP connection that passes, and no other order."""
            tcp = frame[23 if frame[12:14] == b"\x08\x00" else 20] == 6
            return addresses(frame), b"" if tcp else frame

        frames, chain, outputs = self.reference()
        wanted = unordered(outputs, [packet.data for packet in outputs["packets"]])
        for engine in ENGINES:
            for lanes, schedule in LIVE:
                with self.subTest(engine=engine, lanes=lanes):
                    (self.dir / "trace.json").write_text("")
                    args = f"--rxq={lanes}", f"--schedule={schedule}"
                    ports = self.pcap_ports(frames, [])
                    run = self.start(ports, *chain, f"--engine={engine}", *args)
                    self.await_traced(len(frames))
                    run.stop()
                    self.assert_same(unordered(self.outputs(), self.sent(1)), wanted)

    @support.needs_data
    def test_real_traffic_and_rules(self):
        self.file("rules.fw", "default allow\ndrop udp from any to any port 137-138\n")
        rules = "--ids", support.DATA / "rules/et-open-2024"
        chain = self.chain(*rules, "--var=HOME_NET=any", "--var=EXTERNAL_NET=any")
        chain.append("--set=flow.checksum=ignore")
        files = sorted(support.DATA.glob("pcaps/http/*.pcap"))
        parsed = (support.parse_pcap(path.read_bytes()) for path in files)
        packets = [packet for link, own in parsed if link == support.ETHERNET for packet in own]
        capture = self.capture([packet.data for packet in packets])
        wanted = self.offline(capture, chain, "cpu", "--schedule=none")
        self.assertTrue(any("alert" in event for event in wanted["events"]))
        for engine in ENGINES:
            with self.subTest(engine=engine):
                args = "--schedule=bins:64", "--set=batch.max_packets=1024"
                self.assert_same(self.offline(capture, chain, engine, *args), wanted)


if __name__ == "__main__":
    support.main()
