# SPDX-License-Identifier: BSD-3-Clause

"""Ways to carry an IP packet: in fragments, behind extension headers, in tunnels.

Each takes a random generator and a wire.Datagram, and gives IP packets and pauses in seconds.
"""

import ipaddress

import wire
from segments import expiring, patched, with_ip_checksum, wrong_ip_checksum


def opened(packet, ident):
    """The packet's Datagram, and what gives other packets the faults of its IP header."""
    if packet[0] >> 4 == 6:
        hosts, proto, payload = (packet[8:24], packet[24:40]), packet[6], packet[40:]
        spoil = expiring if packet[7] == 1 else bytes
    else:
        hosts, proto, payload = (packet[12:16], packet[16:20]), packet[9], packet[20:]
        spoil = expiring if packet[8] == 1 else bytes
        spoil = spoil if with_ip_checksum(packet) == packet else wrong_ip_checksum
    return wire.Datagram(tuple(map(address, hosts)), proto, payload, ident), spoil


def address(packed):
    return str(ipaddress.ip_address(packed))


def small(rng, d):
    least = len(d.payload) // 80 + 1
    size = 8 * rng.randint(least, least + 2)
    return d.fragments(size) if size < len(d.payload) else [d.whole()]


def in_any_order(rng, d):
    pieces = small(rng, d)
    return rng.sample(pieces, len(pieces))


def with_copies(rng, d):
    *pieces, last = in_any_order(rng, d)
    return [*pieces, *pieces[:2], last]


def behind_options(count):
    def carry(rng, d):
        if not d.v6:
            head = d._replace(payload=bytes([1] * 8) + d.payload).whole()
            head = patched(head, 0, b"\x47")
            summed = wire.checksum(patched(head, 10, bytes(2))[:28])
            return [patched(head, 10, summed.to_bytes(2, "big"))]
        chain = b"".join(bytes([n, 0, 1, 4, 0, 0, 0, 0]) for n in [60] * (count - 1) + [d.proto])
        return [d._replace(proto=60, payload=chain + d.payload).whole()]

    return carry


FAIR = {
    "fragments": small,
    "fragments-backwards": lambda rng, d: small(rng, d)[::-1],
    "fragments-in-any-order": in_any_order,
    "fragments-with-copies": with_copies,
    "atomic-fragment": lambda rng, d: [d.fragment(0, len(d.payload))],
    "options": behind_options(5),
}


def halves(d):
    """Two fragments, and a second one with other bytes but the same checksum."""
    cut = (len(d.payload) - 5) // 8 * 8
    cut = max(min(cut, (d.payload.find(b"poison") + 2) // 8 * 8 or cut), 8)
    words = [d.payload[at : at + 2] for at in range(cut, len(d.payload), 2)]
    even = len(d.payload[cut:]) // 2
    false = b"".join(words[:even][::-1] + words[even:])
    end = len(d.payload)
    return d.fragment(0, cut), d.fragment(cut, end), d.fragment(cut, end, data=false)


def by_halves(order):
    return lambda rng, d: order(*halves(d))


def overlapping(rng, d):
    end = len(d.payload)
    pieces = [d.fragment(at, min(at + 24, end)) for at in range(0, end - 8, 16)]
    return rng.sample(pieces, len(pieces))


def last_recut(rng, d):
    end = len(d.payload)
    cut = (end - 1) // 8 * 8
    again = [d.fragment(8, cut), d.fragment(cut, end)]
    return [d.fragment(0, 8), d.fragment(8, end), *again]


UNFAIR = {
    "overlapping": overlapping,
    "overwritten": by_halves(lambda first, true, false: [false, true, first]),
    "not-overwritten": by_halves(lambda first, true, false: [true, false, first]),
    "last-again": by_halves(lambda first, true, false: [first, true, true]),
    "first-again": by_halves(lambda first, true, false: [true, first, first]),
    "last-again-recut": last_recut,
    "decoy-expires": by_halves(lambda first, true, false: [first, expiring(false), true]),
    "decoy-wrong-checksum": by_halves(
        lambda first, true, false: [first, wrong_ip_checksum(false), true]
    ),
    "decoy-times-out": by_halves(lambda first, true, false: [false, 40, first, true]),
    "across-the-timeout": by_halves(lambda first, true, false: [first, 50, first, 20, true]),
    "many-options": behind_options(40),
}
