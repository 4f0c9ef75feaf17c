# SPDX-License-Identifier: BSD-3-Clause

"""Packets for the tests of flows, with right checksums: segments, fragments and tunnels."""

import collections
import ipaddress
import struct
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))
import support

FIN, SYN, RST, PSH, ACK = 1, 2, 4, 8, 16
ICMP, TCP, UDP, GRE, ICMP6 = 1, 6, 17, 47, 58
V4 = ("10.0.0.1", "10.0.0.2")
V6 = ("2001:db8::1", "2001:db8::2")
MACS = bytes.fromhex("020000000002 020000000001")
SECOND = 10**9


def checksum(data):
    total = int.from_bytes(data + bytes(len(data) % 2), "big") % 0xFFFF
    return 0xFFFF - total


def packed(hosts):
    return b"".join(ipaddress.ip_address(host).packed for host in hosts)


class Datagram(NamedTuple):
    hosts: tuple
    proto: int
    payload: bytes
    ident: int = 1

    @property
    def v6(self):
        return ":" in self.hosts[0]

    def _packet(self, proto, payload, fragment=0):
        if self.v6:
            return (
                struct.pack("!IHBB", 6 << 28, len(payload), proto, 64)
                + packed(self.hosts)
                + payload
            )
        head = struct.pack("!BBHHHBB", 0x45, 0, 20 + len(payload), self.ident, fragment, 64, proto)
        addresses = packed(self.hosts)
        return head + struct.pack("!H", checksum(head + addresses)) + addresses + payload

    def whole(self):
        return self._packet(self.proto, self.payload)

    def fragment(self, start, end, more=None, data=None):
        """An IP packet with these bytes of the payload, or with `data` in their place."""
        more = end < len(self.payload) if more is None else more
        data = self.payload[start:end] if data is None else data
        if not self.v6:
            return self._packet(self.proto, data, more << 13 | start // 8)
        return self._packet(
            44, struct.pack("!BBHI", self.proto, 0, start | more, self.ident) + data
        )

    def fragments(self, size):
        return [self.fragment(at, at + size) for at in range(0, len(self.payload), size)]


def summed(hosts, proto, segment, at):
    pseudo = b"" if proto == ICMP else packed(hosts) + struct.pack("!HI", proto, len(segment))
    value = struct.pack("!H", checksum(pseudo + segment))
    return Datagram(hosts, proto, segment[:at] + value + segment[at + 2 :])


def udp(hosts, ports, data=b""):
    return summed(hosts, UDP, struct.pack("!HHHH", *ports, 8 + len(data), 0) + data, 6)


def tcp(hosts, ports, seq, ack, flags, data=b"", window=65535, options=b""):
    numbers = (seq % 2**32, ack % 2**32, (20 + len(options)) << 2, flags, window, 0)
    return summed(hosts, TCP, struct.pack("!HHIIBBHI", *ports, *numbers) + options + data, 16)


def echo(hosts, ident, reply=False, data=b""):
    proto, kind = (ICMP6, 128 + reply) if ":" in hosts[0] else (ICMP, 0 if reply else 8)
    return summed(hosts, proto, struct.pack("!BBHHH", kind, 0, 0, ident, 1) + data, 2)


def ether_type(packet):
    return b"\x86\xdd" if packet[0] >> 4 == 6 else b"\x08\x00"


def frame(packet, vlan=None):
    """An Ethernet frame around an IP packet or a whole Datagram."""
    packet = packet.whole() if isinstance(packet, Datagram) else packet
    tag = b"" if vlan is None else struct.pack("!HH", 0x8100, vlan)
    return MACS + tag + ether_type(packet) + packet


def _gre(head):
    return lambda hosts, packet: Datagram(hosts, GRE, bytes.fromhex(head) + frame(packet))


def _in_udp(port, wrap):
    return lambda hosts, packet: udp(hosts, (50000, port), wrap(packet))


def _gtp(flags, options):
    def wrap(packet):
        body = bytes.fromhex(options) + packet
        return struct.pack("!BBHI", flags, 255, len(body), 7) + body

    return _in_udp(2152, wrap)


# Each takes the outer hosts and an IP packet, and gives the outer Datagram.
TUNNELS = {
    "ip-in-ip": lambda hosts, packet: Datagram(hosts, 41 if packet[0] >> 4 == 6 else 4, packet),
    "gre": lambda hosts, packet: Datagram(hosts, GRE, bytes(2) + ether_type(packet) + packet),
    "gre-options": lambda hosts, packet: Datagram(
        hosts, GRE, b"\xb0\0" + ether_type(packet) + bytes(12) + packet
    ),
    "gre-bridged": _gre("2000 6558 00000100"),
    "erspan-1": _gre("0000 88be"),
    "erspan-2": _gre("1000 88be 00000001 1000 0001 00000000"),
    "erspan-3": _gre("1000 22eb 00000001 2000 0001 00000000 0000 0001 0c000000 00000000"),
    "vxlan": _in_udp(4789, lambda packet: bytes.fromhex("08000000 00002a00") + frame(packet)),
    "geneve": _in_udp(
        6081, lambda packet: bytes.fromhex("0200 6558 00002a00 01020301 00000000") + frame(packet)
    ),
    "geneve-ip": _in_udp(6081, lambda packet: bytes(2) + ether_type(packet) + bytes(4) + packet),
    "gtp": _gtp(0x30, ""),
    "gtp-extensions": _gtp(0x36, "0001 00 85 01 1001 c0 01 0000 00"),
}


class Connection:
    """Makes the segments of one TCP connection. Side 0 is the client, and offsets count from 0."""

    def __init__(self, port=1024, hosts=V4, isns=(1000, 500_000), server_port=80):
        self.hosts, self.ports, self.isns = hosts, (port, server_port), isns
        self.sent = [0, 0]

    def way(self, side):
        """The key of a direction in Case.streams."""
        ends = list(map(endpoint, self.hosts, self.ports))
        return "TCP", ends[side], ends[1 - side]

    def at(self, side, offset, data=b"", flags=ACK, acked=0, **more):
        step = -1 if side else 1
        seq, ack = self.isns[side] + 1 + offset, self.isns[1 - side] + 1 + acked
        ack = ack if flags & ACK else 0
        return tcp(self.hosts[::step], self.ports[::step], seq, ack, flags, data, **more)

    def send(self, side, data=b"", flags=ACK):
        """The next segment in order, which acknowledges all that the other side has sent."""
        segment = self.at(side, self.sent[side], data, flags, self.sent[1 - side])
        self.sent[side] += len(data) + (flags & FIN)
        return segment

    def open(self):
        return [self.at(0, -1, flags=SYN), self.at(1, -1, flags=SYN | ACK), self.send(0)]

    def close(self):
        return [self.send(0, flags=FIN | ACK), self.send(1, flags=FIN | ACK), self.send(0)]

    def talk(self, request, reply):
        return [*self.open(), self.send(0, request), self.send(1, reply), *self.close()]


def endpoint(address, port):
    return ipaddress.ip_address(address.strip("[]")).exploded, int(port)


def interleave(rng, queues):
    """Mix the lists at random, keeping the order within each."""
    turns = [iterator for queue in queues for iterator in [iter(queue)] * len(queue)]
    rng.shuffle(turns)
    return [next(iterator) for iterator in turns]


def pcap_of(frames):
    """A capture of frames and Datagrams. A number among them is a pause in seconds."""
    packets, now_ns = [], 1_700_000_000 * SECOND
    for item in frames:
        if isinstance(item, int | float):
            now_ns += int(item * SECOND)
            continue
        data = frame(item) if isinstance(item, Datagram) else item
        now_ns += 1000
        packets.append(support.Packet(data, now_ns, len(data)))
    return support.pcap_bytes(packets)


def set_options(settings):
    """From keyword arguments, in which a dot is written as two underscores."""
    return [f"--set={key.replace('__', '.')}={value}" for key, value in settings.items()]


class Inspection:
    """The options that write flows and streams into a new folder, and their reading."""

    def __init__(self, parent):
        self.folder = Path(tempfile.mkdtemp(dir=parent))
        self.events, self.dump = self.folder / "events.json", self.folder / "streams"
        self.options = ["--flows", "--events", self.events, "--dump-streams", self.dump]

    def flows(self):
        """The flow events in the order of their start, each merged with its `flow` object."""
        events = [event | event["flow"] for event in support.read_json_lines(self.events)]
        return sorted(events, key=lambda event: event["start"])

    def streams(self):
        """For each (protocol, sender, receiver), what its connections carried, if anything."""
        streams = collections.defaultdict(list)
        for flow in self.flows():
            ends = [(flow[f"{end}_ip"], flow.get(f"{end}_port")) for end in ("src", "dest")]
            for way in (ends, ends[::-1]) if flow["proto"] == "TCP" else ():
                names = [f"{ip.replace(':', '.')}_{port}" for ip, port in way]
                path = self.dump / "-".join([*names, str(flow["flow_id"])])
                if content := path.read_bytes():
                    streams["TCP", endpoint(*way[0]), endpoint(*way[1])].append(content)
        return dict(streams)


class Case(support.Case):
    def run_frames(self, frames, *args, **settings):
        """Return each packet's drop reason or "pass", and set self.trace and self.counts."""
        capture = self.file("in.pcap", pcap_of(frames))
        outputs = "--trace=trace.json", "--stats=stats.json"
        self.warpline("--read", capture, *outputs, *set_options(settings), *args)
        self.trace = support.read_json_lines(self.dir / "trace.json")
        stats = self.stats()
        self.counts = collections.Counter(stats["counters"] | stats["dropped"])
        return [line.get("reason", "pass") for line in self.trace]

    def inspect(self, frames, *args, **settings):
        """Like run_frames(), and set self.flows and self.streams."""
        inspection = Inspection(self.dir)
        verdicts = self.run_frames(frames, *inspection.options, *args, **settings)
        self.flows, self.streams = inspection.flows(), inspection.streams()
        return verdicts
