# SPDX-License-Identifier: BSD-3-Clause

"""Ways to send a message over TCP. Each gives both ends' IP packets, and pauses in seconds."""

import bisect
import struct

import wire
from wire import ACK, FIN, RST, SYN

URG = 32
MSS = 1400


def patched(data, at, new):
    return data[:at] + new + data[at + len(new) :]


def with_ip_checksum(packet):
    head = patched(packet[:20], 10, bytes(2))
    return patched(packet, 10, struct.pack("!H", wire.checksum(head)))


def expiring(packet):
    """The next router discards it."""
    if packet[0] >> 4 == 6:
        return patched(packet, 7, b"\1")
    return with_ip_checksum(patched(packet, 8, b"\1"))


def wrong_ip_checksum(packet):
    if packet[0] >> 4 == 6:
        return expiring(packet)
    return patched(packet, 10, bytes([packet[10] ^ 0x55]))


def stamp(value):
    return struct.pack("!BBBBII", 1, 1, 8, 10, value, 0)


class Talk:
    """A message on its connection. The first `cut` bytes alone are harmless."""

    def __init__(self, rng, hosts, message, word):
        self.rng, self.side = rng, message.side
        self.text = message.prefix + word
        self.data = message.write(rng, self.text)
        self.size = len(self.data)
        shown = bisect.bisect(
            range(self.size + 1), False, key=lambda n: self.text in message.read(self.data[:n])
        )
        assert shown <= self.size
        self.cut = shown - rng.randint(1, 3)
        self.decoy = self.data[: self.cut] + bytes(c ^ 1 for c in self.data[self.cut :])
        isns = [rng.choice([rng.getrandbits(32), 2**32 - 2 - self.cut]) for _ in range(2)]
        self.connection = wire.Connection(2000, hosts, isns, message.port)
        self.asked = b"GET / HTTP/1.1\r\n\r\n" if self.side else b""

    def datagram(self, at, data=b"", flags=ACK, acked=0, options=None):
        acked += len(self.asked)
        return self.connection.at(self.side, at, data, flags, acked, options=options or stamp(9))

    def segment(self, *args, **more):
        return self.datagram(*args, **more).whole()

    def part(self, start, end=None, step=MSS, data=None, **more):
        end, data = self.size if end is None else end, data or self.data
        return [
            self.segment(at, data[at : min(at + step, end)], **more)
            for at in range(start, end, step)
        ]

    def answer(self, acked, data=b""):
        return self.connection.at(1 - self.side, len(self.asked), data, ACK, acked).whole()

    def handshake(self):
        c = self.connection
        return [
            d.whole() for d in (c.at(0, -1, flags=SYN), c.at(1, -1, flags=SYN | ACK), c.at(0, 0))
        ]

    def opening(self):
        asks = [self.connection.at(0, 0, self.asked).whole()] if self.asked else []
        return self.handshake() + asks

    def around(self, *between):
        return [*self.opening(), *self.part(0, self.cut), *between, *self.part(self.cut)]

    def tiny(self):
        near = max(self.cut - 40, 0)
        far = min(self.cut + 8, self.size)
        return self.part(0, near) + self.part(near, far, 1) + self.part(far)


def shuffled(t):
    pieces, at = [], 0
    while at < t.size:
        end = min(at + t.rng.randint(1, 3 + t.size // 6), t.size)
        pieces += t.part(max(at - t.rng.randint(0, 5), 0), end)
        at = end
    pieces += t.rng.choices(pieces, k=3)
    return t.opening() + t.rng.sample(pieces, len(pieces))


def acknowledged(t):
    """The receiver acknowledges the start, and then all is sent again."""
    return t.around(t.answer(t.cut), *t.part(0, t.cut), t.segment(t.cut - 1, b"\0"))


def on_the_syn(t):
    if t.side or t.cut > MSS:
        return t.around()
    _, answer, _ = t.handshake()
    return [t.segment(-1, t.data[: t.cut], SYN), answer, *t.part(t.cut)]


def wrong_tcp_checksum(t):
    def spoil(packet):
        return packet[:-1] + bytes([packet[-1] ^ 0x55])

    return t.around(*map(spoil, t.part(t.cut, data=t.decoy)))


def after_an_old_connection(t):
    """The server first answers for an earlier connection (RFC 9293, figure 8)."""
    old = t.connection.at(1, 77777, acked=-55555).whole()
    return [t.handshake()[0], old, t.connection.at(0, -55555, flags=RST).whole(), *t.around()]


def answered_twice(t):
    """The first answer is lost, and the second has another number, as a SYN proxy's may."""
    lost = expiring(t.connection.at(1, 77777, flags=SYN | ACK).whole())
    return [t.handshake()[0], lost, *t.around()]


# These do nothing that a sound sender or network might not do, so a harmless message must arrive.
FAIR = {
    "whole": lambda t: t.opening() + t.part(0),
    "split": Talk.around,
    "tiny": lambda t: t.opening() + t.tiny(),
    "backwards": lambda t: t.opening() + t.tiny()[::-1],
    "shuffled": shuffled,
    "twice": lambda t: t.around() + t.part(0),
    "recut": lambda t: t.around() + t.tiny(),
    "acknowledged": acknowledged,
    "slow": lambda t: t.around(t.answer(t.cut), 900),
    "on-the-syn": on_the_syn,
    "no-last-ack": lambda t: t.opening()[:2] + t.opening()[3:] + t.part(0),
    "after-an-old-connection": after_an_old_connection,
    "answered-twice": answered_twice,
    "with-the-fin": lambda t: [*t.around()[:-1], t.part(t.cut, flags=ACK | FIN)[-1]],
    "fin-first": lambda t: t.around(t.segment(t.size, flags=ACK | FIN)),
    "wrong-tcp-checksum": wrong_tcp_checksum,
    "beyond-the-window": lambda t: t.around(t.segment(t.cut + 2**20, b"decoy")),
    "reset-beyond-the-window": lambda t: t.around(t.segment(t.cut + 2**20, flags=RST)),
    "reset-in-the-window": lambda t: t.around(t.segment(t.cut + 9, flags=RST)),
    "reset-that-expires": lambda t: t.around(expiring(t.segment(t.cut, b"decoy", flags=RST))),
    "stray-syn": lambda t: t.around(t.segment(t.cut + 999, flags=SYN)),
}


def decoy(spoil=bytes, **how):
    """Other bytes come first, which the receiver discards."""
    return lambda t: t.around(*map(spoil, t.part(t.cut, data=t.decoy, **how)))


def decoy_far_back(t):
    filler = t.decoy + b"\0" * 20000
    return t.around(*map(expiring, t.part(t.cut, len(filler), data=filler)))


def like_keep_alives(t):
    """Each byte follows a decoy, and so lies just before the next that is due."""
    pairs = zip(t.part(t.cut, step=1, data=t.decoy), t.part(t.cut, step=1), strict=True)
    sent = [packet for false, true in list(pairs)[:4] for packet in (expiring(false), true)]
    return t.opening() + t.part(0, t.cut) + sent


def early(first, second):
    def send(t):
        copies = (t.part(1, data=getattr(t, name)) for name in (first, second))
        return t.opening() + [packet for copy in copies for packet in copy] + t.part(0, 1)

    return send


def hidden_by_a_conflict(t):
    """The segment that fills the hole is refused, and then sent again without its fault."""
    filler = t.data[: t.cut] + t.decoy[t.cut : t.cut + 1]
    sent = t.part(t.cut) + t.part(0, t.cut + 1, data=filler) + t.part(0, t.cut)
    return t.opening() + sent


def hole_given_up(t):
    """With the largest window, a segment far ahead makes the sensor stop waiting."""
    c, scale = t.connection, b"\1\3\3\x0e"
    syns = [c.at(0, -1, flags=SYN, options=scale), c.at(1, -1, flags=SYN | ACK, options=scale)]
    return [*(s.whole() for s in syns), *t.around(t.segment(t.cut + 2**23, b"far"))[2:]]


def false_restart(closing, flags=SYN):
    def send(t):
        close = expiring(t.segment(t.cut, flags=closing))
        return t.around(close, t.segment(t.size + 99, flags=flags))

    return send


def two_syns(shift, false_first):
    def send(t):
        packets, syn = t.around(), SYN | ACK * t.side
        false = expiring(t.segment(shift, flags=syn, acked=-len(t.asked)))
        packets.insert(t.side + (not false_first), false)
        return packets

    return send


def urgent(t):
    """The receiver takes one byte out of the stream."""
    plain = t.datagram(t.cut, b"!" + t.data[t.cut : t.cut + MSS], ACK | URG)
    segment = wire.summed(plain.hosts, wire.TCP, patched(plain.payload, 16, b"\0\0\0\1"), 16)
    return [*t.opening(), *t.part(0, t.cut), segment.whole()]


def on_a_second_syn(t):
    """The connection is reset, and the next one brings its message on the SYN."""
    if t.side or t.size > MSS:
        return decoy(expiring)(t)
    c = t.connection
    answer = c.at(1, 4999, flags=SYN | ACK, acked=9000 + t.size).whole()
    return [*t.opening(), t.segment(0, flags=RST), t.segment(8999, t.data, SYN), answer]


UNFAIR = {
    "overwritten": decoy(),
    "decoy-expires": decoy(expiring),
    "decoy-wrong-ip-checksum": decoy(wrong_ip_checksum),
    "decoy-without-ack": decoy(flags=0),
    "decoy-wrong-ack": decoy(acked=2**20),
    "decoy-old-timestamp": decoy(options=stamp(1)),
    "decoy-far-back": decoy_far_back,
    "like-keep-alives": like_keep_alives,
    "early-decoy-first": early("decoy", "data"),
    "early-decoy-last": early("data", "decoy"),
    "early-overwritten": lambda t: t.opening() + t.part(t.cut, data=t.decoy) + t.part(0),
    "hidden-by-a-conflict": hidden_by_a_conflict,
    "hole-given-up": hole_given_up,
    "false-fin": lambda t: t.around(expiring(t.segment(t.cut, flags=ACK | FIN))),
    "false-reset-and-syn": false_restart(RST),
    "false-reset-and-syn-ack": false_restart(RST, SYN | ACK),
    "false-fin-and-syn": false_restart(ACK | FIN),
    "higher-syn-first": two_syns(30000, True),
    "higher-syn-last": two_syns(30000, False),
    "lower-syn-first": two_syns(-500, True),
    "lower-syn-last": two_syns(-500, False),
    "urgent": urgent,
    "on-a-second-syn": on_a_second_syn,
}
