#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-3-Clause
"""Write office.pcap: a moment of made-up traffic at the edge of a small office.

The office is 10.1.0.0/16 and 2001:db8:1::/48. Every other address is one reserved for
documentation. The output is the same on every run.
"""

import struct
import sys
from ipaddress import ip_address
from pathlib import Path

ICMP, TCP, UDP = 1, 6, 17
FIN, SYN, PSH, ACK = 0x01, 0x02, 0x08, 0x10
HOST_MAC = bytes.fromhex("020000000001")
ROUTER_MAC = bytes.fromhex("020000000002")
START_S = 1_700_000_000

Endpoint = tuple[str, int]


def with_checksum(data: bytes, offset: int, pseudo_header: bytes = b"") -> bytes:
    """Fill in the Internet checksum (RFC 1071) at this offset."""
    summed = pseudo_header + data + bytes(len(data) % 2)
    total = sum(struct.unpack(f"!{len(summed) // 2}H", summed))
    return data[:offset] + struct.pack("!H", 0xFFFF - total % 0xFFFF) + data[offset + 2 :]


def ip(src: str, dst: str, protocol: int, payload: bytes, vlan: int = 0) -> bytes:
    """An Ethernet frame around a transport header whose checksum is still zero."""
    addresses = ip_address(src).packed + ip_address(dst).packed
    if protocol == ICMP:
        payload = with_checksum(payload, 2)
    else:
        pseudo_header = addresses + struct.pack("!HH", protocol, len(payload))
        payload = with_checksum(payload, 16 if protocol == TCP else 6, pseudo_header)
    if ip_address(src).version == 4:
        header = struct.pack("!BBHHHBBH", 0x45, 0, 20 + len(payload), 0, 0x4000, 64, protocol, 0)
        header = b"\x08\x00" + with_checksum(header + addresses, 10)
    else:
        header = b"\x86\xdd" + struct.pack("!IHBB", 6 << 28, len(payload), protocol, 64) + addresses
    outbound = src.startswith(("10.1.", "2001:db8:1:"))
    macs = ROUTER_MAC + HOST_MAC if outbound else HOST_MAC + ROUTER_MAC
    tag = struct.pack("!HH", 0x8100, vlan) if vlan else b""
    return macs + tag + header + payload


def udp(src: Endpoint, dst: Endpoint, data: bytes, vlan: int = 0) -> bytes:
    header = struct.pack("!HHHH", src[1], dst[1], 8 + len(data), 0)
    return ip(src[0], dst[0], UDP, header + data, vlan)


def tcp(src: Endpoint, dst: Endpoint, *segments: tuple[int, bytes]) -> list[bytes]:
    """A conversation of (flags, data) segments in which the two ends take turns."""
    frames = []
    seq = {src: 1000, dst: 5000}
    for flags, data in segments:
        ack = seq[dst] if flags & ACK else 0
        header = struct.pack("!HHIIBBHHH", src[1], dst[1], seq[src], ack, 0x50, flags, 64240, 0, 0)
        frames.append(ip(src[0], dst[0], TCP, header + data))
        seq[src] += len(data) + bool(flags & (SYN | FIN))
        src, dst = dst, src
    return frames


def ping(src: str, dst: str, reply: bool = False) -> bytes:
    return ip(src, dst, ICMP, struct.pack("!BBHHH", 0 if reply else 8, 0, 0, 7, 1) + b"warpline")


def traffic() -> list[bytes]:
    desk, resolver, web = "10.1.0.20", ("192.0.2.53", 53), ("198.51.100.80", 80)
    arp = b"\xff" * 6 + HOST_MAC + struct.pack("!HHHBBH", 0x0806, 1, 0x0800, 6, 4, 1)
    arp += HOST_MAC + ip_address(desk).packed + bytes(6) + ip_address("10.1.0.1").packed
    question = b"\x03www\x07example\x03com\x00" + struct.pack("!HH", 1, 1)
    query = struct.pack("!6H", 7, 0x0100, 1, 0, 0, 0) + question
    answer = struct.pack("!6H", 7, 0x8180, 1, 1, 0, 0) + question
    answer += struct.pack("!HHHIH", 0xC00C, 1, 1, 300, 4) + ip_address(web[0]).packed
    discovery = b"M-SEARCH * HTTP/1.1\r\n\r\n"
    syn, syn_ack = (SYN, b""), (SYN | ACK, b"")
    return [
        arp,
        udp((desk, 40001), resolver, query),
        udp(resolver, (desk, 40001), answer),
        *tcp(
            (desk, 40002),
            web,
            syn,
            syn_ack,
            (PSH | ACK, b"GET / HTTP/1.1\r\nHost: www.example.com\r\n\r\n"),
            (FIN | PSH | ACK, b"HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nhello\n"),
            (FIN | ACK, b""),
            (ACK, b""),
        ),
        udp((desk, 40003), ("10.1.0.1", 1900), discovery),
        *tcp(("203.0.113.66", 50001), ("10.1.0.5", 22), syn),
        *tcp(("198.51.100.9", 50002), ("10.1.0.5", 23), syn),
        *tcp(("2001:db8:2::7", 50003), ("2001:db8:1::5", 22), syn, syn_ack, (ACK, b"")),
        *tcp(("2001:db8:bad::1", 50004), ("2001:db8:1::5", 22), syn),
        udp(("10.1.9.4", 40004), resolver, query, vlan=9),
        udp(("10.1.9.4", 40005), ("203.0.113.53", 53), query, vlan=9),
        ping(desk, web[0]),
        ping(web[0], desk, reply=True),
    ]


def write_pcap(path: Path, frames: list[bytes]) -> None:
    with path.open("wb") as out:
        out.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1))
        for index, frame in enumerate(frames):
            frame = frame.ljust(60, b"\0")
            out.write(struct.pack("<IIII", START_S, index * 1500, len(frame), len(frame)) + frame)


if __name__ == "__main__":
    here = Path(__file__).with_name("office.pcap")
    write_pcap(Path(sys.argv[1]) if len(sys.argv) > 1 else here, traffic())
