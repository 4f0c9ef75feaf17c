# SPDX-License-Identifier: BSD-3-Clause

"""Dialogues as Ethernet frames, in whole segments or cut up and out of order."""

import itertools
import struct
from typing import NamedTuple

ICMP, TCP, UDP = 1, 6, 17
FIN, SYN, PSH, ACK = 0x01, 0x02, 0x08, 0x10
CLIENT, SERVER = 0, 1
MSS = 1460
FAST_OPEN_COOKIE = b"\x22\x0acookie!!\x01\x01"


class Dialogue(NamedTuple):
    proto: int
    hosts: tuple  # IPv4 addresses of the client and the server, packed
    ports: tuple
    turns: list  # (side, bytes)


def with_checksum(data, offset, pseudo_header=b""):
    total = int.from_bytes(pseudo_header + data + bytes(len(data) % 2), "big") % 0xFFFF
    return data[:offset] + struct.pack("!H", 0xFFFF - total) + data[offset + 2 :]


def frame(dialogue, side, transport):
    addresses = dialogue.hosts[side] + dialogue.hosts[1 - side]
    pseudo_header = addresses + struct.pack("!HH", dialogue.proto, len(transport))
    offset = {TCP: 16, UDP: 6, ICMP: 2}[dialogue.proto]
    transport = with_checksum(transport, offset, pseudo_header if dialogue.proto != ICMP else b"")
    header = struct.pack("!BxHxxxxBBxx", 0x45, 20 + len(transport), 64, dialogue.proto)
    ethernet = struct.pack("!BxxxxBBxxxxBH", 2, 2 - side, 2, 1 + side, 0x0800)
    return ethernet + with_checksum(header + addresses, 10) + transport


def cut(size, rng):
    """(start, end) of each segment, in the order of sending."""
    if not rng:
        return [(at, min(at + MSS, size)) for at in range(0, size, MSS)]
    edges = sorted({*range(0, size, MSS), *(rng.randrange(size) for _ in range(4)), size})
    spans = list(itertools.pairwise(edges))
    for _ in range(2):
        at = rng.randrange(len(spans))
        spans.insert(
            rng.randrange(len(spans)), spans[at] if rng.randrange(3) == 0 else spans.pop(at)
        )
    return spans


def tcp_frames(dialogue, rng=None, acknowledge=True, fast_open=False):
    """With `fast_open`, the client's first turn rides on its SYN."""
    sent = [0xFFFFFF00, 5000]  # the client's numbers soon wrap

    def segment(side, flags, data=b"", offset=0):
        ports = dialogue.ports[side], dialogue.ports[1 - side]
        numbers = (sent[side] + offset) % 2**32, sent[1 - side] % 2**32 if flags & ACK else 0
        options = FAST_OPEN_COOKIE if flags == SYN and data else b""
        header = struct.pack(
            "!HHIIBBHxxxx", *ports, *numbers, 0x50 + 4 * len(options), flags, 65535
        )
        return frame(dialogue, side, header + options + data)

    def flag_both(first, second, early=b""):
        for side, flags, data in ((CLIENT, first, early), (SERVER, second, b"")):
            yield segment(side, flags, data)
            sent[side] += len(data) + 1
        yield segment(CLIENT, ACK)

    yield from flag_both(SYN, SYN | ACK, dialogue.turns[0][1] if fast_open else b"")
    for side, data in dialogue.turns[fast_open:]:
        for start, end in cut(len(data), rng) if data else ():
            yield segment(side, PSH | ACK, data[start:end], start)
        sent[side] += len(data)
        if acknowledge:
            yield segment(1 - side, ACK)
    yield from flag_both(FIN | ACK, FIN | ACK)


def frames(dialogue, rng=None, acknowledge=True):
    """With `rng`, TCP is cut at random, reordered and partly sent twice."""
    if dialogue.proto == TCP:
        yield from tcp_frames(dialogue, rng, acknowledge)
        return
    for side, data in dialogue.turns:
        ports = dialogue.ports[side], dialogue.ports[1 - side]
        header = struct.pack("!HHHxx", *ports, 8 + len(data)) if dialogue.proto == UDP else b""
        yield frame(dialogue, side, header + data)
