#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-3-Clause
"""Write intrusion.pcap: made-up traffic in which each alert of intrusion.rules fires once.

Harmless flows that look much the same stand between. The addresses are those of office.pcap.
"""

import gzip
import struct
import sys
from pathlib import Path

from make_office_pcap import ACK, FIN, PSH, SYN, Endpoint, tcp, udp, write_pcap

DESK, SHOP = "10.1.0.20", ("10.1.0.80", 80)
STRANGER, WEB, RESOLVER = "203.0.113.66", ("198.51.100.80", 80), ("192.0.2.53", 53)
EMPTY = (ACK, b"")


def sized(size: int, data: bytes) -> bytes:
    return len(data).to_bytes(size, "big") + data


def connection(
    client: Endpoint, server: Endpoint, request: list[bytes], reply: bytes
) -> list[bytes]:
    """The frames of one exchange. Two parts of a request arrive in the wrong order."""
    parts = [segment for part in request for segment in ((PSH | ACK, part), EMPTY)][:-1]
    closing = [(FIN | ACK, b""), (FIN | ACK, b""), EMPTY]
    frames = tcp(client, server, (SYN, b""), (SYN | ACK, b""), *parts, (PSH | ACK, reply), *closing)
    if len(request) == 2:
        frames[2:5] = frames[4], frames[2]
    return frames


def get(uri: bytes, agent: bytes = b"Mozilla/5.0") -> bytes:
    return b"GET %s HTTP/1.1\r\nHost: www.example.com\r\nUser-Agent: %s\r\n\r\n" % (uri, agent)


def ok(body: bytes) -> bytes:
    return b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)


def compressed(body: bytes) -> bytes:
    packed = gzip.compress(body, mtime=0)
    chunks = (b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in (packed[:30], packed[30:], b""))
    head = b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n\r\n"
    return head + b"".join(chunks)


def lookup(port: int, name: bytes) -> bytes:
    labels = b"".join(sized(1, label) for label in name.split(b"."))
    query = struct.pack("!6H", port, 0x0100, 1, 0, 0, 0) + labels + struct.pack("!BHH", 0, 1, 1)
    return udp((DESK, port), RESOLVER, query)


def handshake(kind: bytes, rest: bytes) -> bytes:
    return b"\x16\x03\x03" + sized(2, kind + sized(3, b"\x03\x03" + bytes(33) + rest))


def tls(port: int, name: bytes) -> list[bytes]:
    extensions = sized(2, b"\0\0" + sized(2, sized(2, b"\0" + sized(2, name))))
    hello = handshake(b"\x01", sized(2, b"\xc0\x2f") + b"\x01\0" + extensions)
    return connection((DESK, port), (WEB[0], 443), [hello], handshake(b"\x02", b"\xc0\x2f\0"))


def traffic() -> list[bytes]:
    beacon = get(b"/news", b"NightMoth/2.1")
    page = b"<p>Welcome</p>" * 40 + b"<script>%s</script>"
    knocks = (tcp((STRANGER, 50010 + i), ("10.1.0.5", 22), (SYN, b"")) for i in range(6))
    return [
        *connection((STRANGER, 50001), SHOP, [get(b"/find?q=union%20selection")], ok(b"none")),
        *connection(
            (STRANGER, 50002), SHOP, [get(b"/find?q=1%20%55NION%20%53ELECT%201")], ok(b"1")
        ),
        *connection((DESK, 40001), WEB, [get(b"/")], compressed(page % b"menu()")),
        *connection((DESK, 40002), WEB, [get(b"/ad")], compressed(page % b"eval(unescape('%41'))")),
        *connection((DESK, 40003), WEB, [get(b"/logo.png")], ok(b"\x89PNG" + bytes(60))),
        *connection((DESK, 40004), WEB, [get(b"/banner.png")], ok(b"\x7fELF" + bytes(60))),
        *connection((DESK, 40005), WEB, [beacon[:-12], beacon[-12:]], ok(b"wait")),
        lookup(40006, b"mammoth.example"),
        lookup(40007, b"c2.MOTH.example"),
        *tls(40008, b"mammoth.example"),
        *tls(40009, b"c2.moth.example"),
        *(frame for knock in knocks for frame in knock),
    ]


if __name__ == "__main__":
    here = Path(__file__).with_name("intrusion.pcap")
    write_pcap(Path(sys.argv[1]) if len(sys.argv) > 1 else here, traffic())
