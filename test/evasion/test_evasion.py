# SPDX-License-Identifier: BSD-3-Clause

"""Under --ips, what a drop rule forbids never reaches the receiver, however it is sent.

Each attack is played to the model of a receiver twice: as it was sent, when it must succeed, and as
warpline has forwarded it. Fair ways of sending must still deliver a harmless message.
"""

import functools
import ipaddress
import itertools
import sys
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parents[1] / "ids"))
from sensor import Case, support, wire  # isort: skip

import applications
import datagrams
import segments
from messages import BAD, GOOD, MESSAGES, RULES, query
from receiver import Receiver

USUAL = "raw", "raw-reply", "raw-long", "command", "uri-percent", "agent-folded", "dns", "tls"
USUAL += "upload-chunks-identity", "file-chunks-gzip"
SEGMENTS = segments.FAIR | segments.UNFAIR


class Attempt(NamedTuple):
    name: tuple
    sender: bytes
    text: bytes
    read: object
    packets: list

    def arrives(self, got):
        return any(self.text in self.read(data) for data in reversed(got[self.sender]))


class Evasion(Case):
    def setUp(self):
        super().setUp()
        self.rng, self.numbers = support.seeded_random(), itertools.count(1)
        self.attacks, self.harmless = [], []

    def hosts(self, v6=None):
        v6 = self.rng.random() < 0.5 if v6 is None else v6
        first = ipaddress.ip_address("2001:db8::" if v6 else "10.0.0.0") + 2 * next(self.numbers)
        return str(first), str(first + 1)

    def carried(self, packets, way):
        """Each packet in a tunnel of that name, or in that way of datagrams.FAIR."""
        outer, result = self.hosts(), []
        for ident, packet in enumerate(packets):
            if isinstance(packet, int):
                result.append(packet)
            elif way in wire.TUNNELS:
                result.append(wire.TUNNELS[way](outer, packet).whole())
            else:
                datagram, spoil = datagrams.opened(packet, ident)
                sound = spoil is bytes or way != "options"
                result += map(spoil, datagrams.FAIR[way](self.rng, datagram)) if sound else [packet]
        return result

    def add(self, name, fair, make, carriers=()):
        """make(word) gives the sender, the text, its reader and the packets."""
        for word, attempts in [(BAD, self.attacks)] + [(GOOD, self.harmless)] * fair:
            sender, text, read, packets = make(word)
            packets = functools.reduce(self.carried, carriers, packets)
            sender = ipaddress.ip_address(sender).packed
            attempts.append(Attempt((*name, *carriers), sender, text, read, packets))

    def add_stream(self, message, sending, carriers=()):
        def make(word):
            hosts, kind = self.hosts(), MESSAGES[message]
            talk = segments.Talk(self.rng, hosts, kind, word)
            return hosts[kind.side], talk.text, kind.read, SEGMENTS[sending](talk)

        self.add((message, sending), sending in segments.FAIR, make, carriers)

    def add_datagram(self, kind, way, v6, carriers=()):
        def make(word):
            hosts, opening, read = self.hosts(v6), [], applications.raw
            text = b"raw-" + word
            if kind == "dns":
                text, read = b"dns." + word, applications.question
                datagram = wire.udp(hosts, (2000, 53), query(text + b".test"))
            elif kind == "udp":
                datagram = wire.udp(hosts, (2000, 7000), b"_" * 33 + text + b"-+" * 9)
            else:
                talk = segments.Talk(self.rng, hosts, MESSAGES["raw"], word)
                opening, datagram = talk.opening(), talk.datagram(0, talk.data)
            packets = (datagrams.FAIR | datagrams.UNFAIR)[way](self.rng, datagram)
            return hosts[0], text, read, opening + packets

        self.add((kind, way, v6), way in datagrams.FAIR, make, carriers)

    def frames(self):
        """Flows are mixed, but those with pauses come one by one."""
        quick, slow = [], []
        for attempt in self.attacks + self.harmless:
            frames = [p if isinstance(p, int) else wire.frame(p) for p in attempt.packets]
            (slow if any(isinstance(f, int) for f in frames) else quick).append(frames)
        return [*wire.interleave(self.rng, quick), *itertools.chain(*slow)]

    def received(self, name):
        packets = support.read_pcap(self.dir / name)
        return [Receiver(last_wins).take(packets) for last_wins in (False, True)]

    def judge(self):
        burst = self.rng.choice([1, 33, 256, 1024])
        options = "--ips", "--write=out.pcap", "--set=defrag.memory_kb=65536"
        self.alerts(RULES, self.frames(), *options, batch__max_packets=burst)
        sent, forwarded = self.received("in.pcap"), self.received("out.pcap")
        faults = {
            "fail by themselves": [a for a in self.attacks if not any(map(a.arrives, sent))],
            "get through": [a for a in self.attacks if any(map(a.arrives, forwarded))],
            "are harmless, but lost": [
                a for a in self.harmless if not all(map(a.arrives, forwarded))
            ],
        }
        report = [f"{a.name} {fault}" for fault, found in faults.items() for a in found]
        self.assertFalse(report, "\n" + "\n".join(report))

    def test_each_way_to_write_a_message(self):
        for message, sending in itertools.product(MESSAGES, ["whole", "tiny"]):
            self.add_stream(message, sending)
        self.judge()

    def test_each_way_to_send_segments(self):
        for sending, message in itertools.product(SEGMENTS, USUAL):
            self.add_stream(message, sending)
        self.judge()

    def test_each_way_to_send_a_datagram_bare_and_in_a_tunnel(self):
        ways = datagrams.FAIR | datagrams.UNFAIR
        for way, kind, v6 in itertools.product(ways, ["udp", "dns", "tcp"], [False, True]):
            self.add_datagram(kind, way, v6)
            self.add_datagram(kind, way, v6, [self.rng.choice(list(wire.TUNNELS))])
        self.judge()

    def test_each_tunnel_up_to_three_deep(self):
        for tunnel, depth in itertools.product(wire.TUNNELS, range(3)):
            carriers = [tunnel, *self.rng.choices(list(wire.TUNNELS), k=depth)]
            self.add_stream(self.rng.choice(USUAL), "split", carriers)
        self.judge()

    def test_combinations(self):
        choice = self.rng.choice
        for _ in range(400):
            carriers = []
            for _ in range(choice([0, 1, 1, 2])):
                carriers += [choice(list(datagrams.FAIR))] * choice([0, 0, 1])
                carriers.append(choice(list(wire.TUNNELS)))
            carriers += [choice(list(datagrams.FAIR))] * choice([0, 1])
            self.add_stream(choice(list(MESSAGES)), choice(list(SEGMENTS)), carriers)
        self.judge()


support.main()
