# SPDX-License-Identifier: BSD-3-Clause

"""A model of the host that is attacked: which bytes its applications get from a capture.

It shares nothing with warpline, nor with the code that makes the packets. It follows RFC 791, 8200,
9293, 5961 (resets and SYNs), 7323 (timestamps) and 6093 (urgent data), and stands one router away.
Where bytes come twice, the first copy wins or the last, until the host has acknowledged them.
"""

import collections
import struct

FIN, SYN, RST, ACK, URG = 1, 2, 4, 16, 32
FRAGMENT_TIMEOUT_NS = 30 * 10**9


def number(data, at, size):
    return int.from_bytes(data[at : at + size], "big")


def sums_up(data):
    total = sum(struct.unpack(f"!{(len(data) + 1) // 2}H", data + bytes(len(data) % 2)))
    return total % 0xFFFF == 0


def after(a, b):
    return (a - b + 2**31) % 2**32 - 2**31


def timestamp(options):
    while len(options) > 1 and options[0]:
        if options[0] == 8:
            return number(options, 2, 4)
        options = options[1 if options[0] == 1 else max(options[1], 2) :]
    return None


class Assembly:
    """Bytes by their place."""

    def __init__(self, last_wins):
        self.last_wins, self.data, self.have = last_wins, bytearray(), bytearray()

    def put(self, at, data):
        more = bytes(max(at + len(data) - len(self.data), 0))
        self.data += more
        self.have += more
        if self.last_wins or 1 not in self.have[at : at + len(data)]:
            self.data[at : at + len(data)] = data
        else:
            for place, byte in enumerate(data, at):
                self.data[place] = self.data[place] if self.have[place] else byte
        self.have[at : at + len(data)] = b"\1" * len(data)

    def front(self):
        return bytes(self.data[: (self.have + b"\0").index(0)])


class Socket:
    """One end of a connection, from the peer's SYN on."""

    def __init__(self, base, last_wins):
        self.base, self.stream = base, Assembly(last_wins)
        self.read = 0  # by the application, as the host's acknowledgements show
        self.end = self.stamp = None
        self.window, self.urgent = 65535, set()

    def text(self):
        front = self.stream.front()[: self.end]
        for at in sorted(self.urgent, reverse=True):
            front = front[:at] + front[at + 1 :]
        return front


class Receiver:
    def __init__(self, last_wins):
        self.last_wins, self.now_ns = last_wins, 0
        self.datagrams, self.sockets, self.sent = {}, {}, {}
        # By the sender's address: each datagram, and each stream as it stood after a segment.
        self.got = collections.defaultdict(list)

    def take(self, packets):
        for packet in packets:
            self.now_ns = packet.time_ns
            self.ethernet(packet.data)
        return self.got

    def ethernet(self, frame):
        at = 12
        while number(frame, at, 2) in (0x8100, 0x88A8):
            at += 4
        self.ip(frame[at + 2 :])

    def ip(self, packet):
        (self.ipv4 if packet[0] >> 4 == 4 else self.ipv6)(packet)

    def ipv4(self, packet):
        head, length, place = packet[0] % 16 * 4, number(packet, 2, 2), number(packet, 6, 2)
        if packet[8] <= 1 or length > len(packet) or not sums_up(packet[:head]):
            return
        hosts, proto, data = (packet[12:16], packet[16:20]), packet[9], packet[head:length]
        if place & 0x3FFF:
            data = self.join((hosts, packet[4:6], proto), place % 0x2000 * 8, place & 0x2000, data)
        if data:
            self.transport(hosts, proto, data)

    def ipv6(self, packet):
        hosts, proto, length = (packet[8:24], packet[24:40]), packet[6], number(packet, 4, 2)
        data = packet[40 : 40 + length] if packet[7] > 1 and 40 + length <= len(packet) else b""
        while data and proto in (0, 43, 44, 60):
            if proto == 44 and (place := number(data, 2, 2)):
                proto, data = (
                    data[0],
                    self.join((hosts, data[4:8]), place & ~7, place & 1, data[8:]),
                )
            else:
                proto, data = data[0], data[8 if proto == 44 else 8 + 8 * data[1] :]
        if data:
            self.transport(hosts, proto, data)

    def join(self, key, at, more, data):
        born_ns, parts, total = self.datagrams.get(key, (0, None, None))
        if self.now_ns - born_ns > FRAGMENT_TIMEOUT_NS:
            born_ns, parts, total = self.now_ns, Assembly(self.last_wins), None
        parts.put(at, data)
        total = total if more else at + len(data)
        self.datagrams[key] = born_ns, parts, total
        if total is None or len(parts.front()) < total:
            return b""
        del self.datagrams[key]
        return parts.front()[:total]

    def transport(self, hosts, proto, data):
        if proto in (4, 41):
            self.ip(data)
        elif proto == 47:
            self.gre(data)
        elif sums_up(b"".join(hosts) + struct.pack("!II", proto, len(data)) + data):
            (self.tcp if proto == 6 else self.udp)(hosts, data)

    def gre(self, data):
        kind, inner = number(data, 2, 2), data[4 + 4 * (data[0] & 0xB0).bit_count() :]
        if kind == 0x88BE:
            self.ethernet(inner[8:] if data[0] & 0x10 else inner)
        elif kind == 0x22EB:
            self.ethernet(inner[20 if inner[11] & 1 else 12 :])
        else:
            (self.ethernet if kind == 0x6558 else self.ip)(inner)

    def udp(self, hosts, datagram):
        port, data = number(datagram, 2, 2), datagram[8 : number(datagram, 4, 2)]
        if port == 4789:
            self.ethernet(data[8:])
        elif port == 6081:
            (self.ethernet if number(data, 2, 2) == 0x6558 else self.ip)(data[8 + 4 * data[0] :])
        elif port == 2152:
            at = 12 if data[0] & 7 else 8
            while data[0] & 4 and data[at - 1]:
                at += 4 * data[at]
            self.ip(data[at:])
        else:
            self.got[hosts[0]].append(data)

    def tcp(self, hosts, segment):
        """Both ends are modelled, so that what each sends tells the state that it is in."""
        seq, ack, size, flags, urgent = struct.unpack_from("!IIBB4xH", segment, 4)
        ends = (hosts[0], segment[:2]), (hosts[1], segment[2:4])
        data, stamp = segment[size // 16 * 4 :], timestamp(segment[20 : size // 16 * 4])
        self.note_sending(ends, seq + len(data) + bool(flags & (SYN | FIN)), ack, flags)

        socket, own_next = self.sockets.get(ends), self.sent.get(ends[::-1])
        if flags & ACK and (own_next is None or after(ack, own_next) > 0):
            return
        if flags & SYN:
            if socket:
                return
            seq += 1
            socket = self.sockets[ends] = Socket(seq, self.last_wins)
        elif not socket or not flags & (ACK | RST):
            return
        at, due = after(seq, socket.base), len(socket.stream.front())
        if flags & RST:
            if at == due:
                del self.sockets[ends]
            return
        if at >= due + socket.window or (
            None not in (stamp, socket.stamp) and stamp < socket.stamp
        ):
            return
        socket.stamp = stamp if stamp and at <= due else socket.stamp
        if flags & URG and urgent:
            socket.urgent.add(at + urgent - 1)
        if flags & FIN and socket.end is None:
            socket.end = at + len(data)
        old = max(socket.read - at, 0)
        if len(data) > old:
            socket.stream.put(at + old, data[old:])
            self.got[hosts[0]].append(socket.text())

    def note_sending(self, ends, end, ack, flags):
        if flags & SYN or after(end, self.sent.get(ends, end - 1)) > 0:
            self.sent[ends] = end % 2**32
        if flags & ACK and (socket := self.sockets.get(ends[::-1])):
            socket.read = max(socket.read, min(after(ack, socket.base), len(socket.stream.front())))
