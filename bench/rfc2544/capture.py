# SPDX-License-Identifier: BSD-3-Clause

"""Traffic from a capture, in as many readdressed copies as it takes to load every lane."""

import random
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from . import InputError, pcap
from .traffic import CRC_BYTES, MAX_FRAME_BYTES, MAX_FRAMES, MIN_FRAME_BYTES, Traffic, ones_sum

VLAN_TYPES = (b"\x81\x00", b"\x88\xa8", b"\x91\x00")
IPV6_OPTIONS = (0, 43, 60)
IPV6_FRAGMENT = 44
UDP = 17
UDP_LITE = 136
# Where each protocol keeps a checksum that covers the addresses: TCP, UDP, DCCP, ICMPv6, UDP-Lite.
CHECKSUM_AT = {6: 16, UDP: 6, 33: 6, 58: 2, UDP_LITE: 6}


class Layout(NamedTuple):
    """Where a frame's outermost addresses are, and the checksums that cover them."""

    addresses: tuple[slice, slice]
    checksums: list[tuple[int, int]]  # the offset of each, and how it writes a sum of zero


def transport_checksum(frame: bytes, protocol: int, at: int) -> list[tuple[int, int]]:
    if protocol not in CHECKSUM_AT:
        return []
    at += CHECKSUM_AT[protocol]
    # In UDP, 0 says that there is no checksum.
    zero = 0xFFFF if protocol in (UDP, UDP_LITE) else 0
    absent = at + 2 > len(frame) or (zero and frame[at : at + 2] == b"\0\0")
    return [] if absent else [(at, zero)]


def ipv4_layout(frame: bytes, at: int) -> Layout:
    checksums = [(at + 10, 0)]
    if int.from_bytes(frame[at + 6 : at + 8], "big") & 0x1FFF == 0:
        checksums += transport_checksum(frame, frame[at + 9], at + (frame[at] & 15) * 4)
    return Layout((slice(at + 12, at + 16), slice(at + 16, at + 20)), checksums)


def ipv6_layout(frame: bytes, at: int) -> Layout:
    addresses = (slice(at + 8, at + 24), slice(at + 24, at + 40))
    protocol, at = frame[at + 6], at + 40
    while protocol in (*IPV6_OPTIONS, IPV6_FRAGMENT) and at + 8 <= len(frame):
        if protocol == IPV6_FRAGMENT and int.from_bytes(frame[at + 2 : at + 4], "big") >> 3:
            return Layout(addresses, [])
        protocol, at = frame[at], at + 8 + (0 if protocol == IPV6_FRAGMENT else frame[at + 1] * 8)
    return Layout(addresses, transport_checksum(frame, protocol, at))


def layout_of(frame: bytes) -> Layout | None:
    at = 14
    while frame[at - 2 : at] in VLAN_TYPES:
        at += 4
    if frame[at - 2 : at] == b"\x08\x00" and at + 20 <= len(frame):
        return ipv4_layout(frame, at)
    if frame[at - 2 : at] == b"\x86\xdd" and at + 40 <= len(frame):
        return ipv6_layout(frame, at)
    return None


def is_host(address: bytes) -> bool:
    return any(address) and address[0] < (224 if len(address) == 4 else 255)


class Copy:
    """A one-to-one map of the last 16 bits of addresses. Copy 0 changes nothing."""

    def __init__(self, number: int) -> None:
        chance = random.Random(number)
        # An offset alone would leave the XOR of neighbours, and so their lane, nearly constant.
        self.factor = chance.getrandbits(16) | 1 if number else 1
        self.offset = chance.getrandbits(16) if number else 0

    def of(self, frame: bytes, layout: Layout | None) -> bytes:
        if not layout:
            return frame
        copy, change = bytearray(frame), 0
        for place in layout.addresses:
            if is_host(frame[place]):
                last = slice(place.stop - 2, place.stop)
                old = int.from_bytes(frame[last], "big")
                new = (old * self.factor + self.offset) & 0xFFFF
                copy[last] = new.to_bytes(2, "big")
                change += new - old
        for at, zero in layout.checksums if change else ():
            checksum = (ones_sum(frame[at : at + 2]) - change) % 0xFFFF
            copy[at : at + 2] = (checksum or zero).to_bytes(2, "big")
        return bytes(copy)


def address_pairs(frames: list[bytes], layouts: list[Layout | None]) -> int:
    return len(
        {
            frozenset(frame[place] for place in layout.addresses)
            for frame, layout in zip(frames, layouts, strict=True)
            if layout
        }
    )


def read(path: Path, warpline: Path) -> list[tuple[bytes, int]]:
    """One frame more than is used, if there are so many. warpline knows the file formats."""
    command = [warpline, "--engine", "cpu", "--read", path.absolute(), "--write", "-"]
    with (
        tempfile.TemporaryFile("w+", errors="replace") as errors,
        subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=errors) as reader,
    ):
        assert reader.stdout
        link_type = pcap.read_link_type(reader.stdout)
        frames = list(islice(pcap.read_frames(reader.stdout), MAX_FRAMES + 1))
        if len(frames) > MAX_FRAMES:
            reader.kill()
        elif reader.wait():
            errors.seek(0)
            raise InputError(errors.read().strip())
    if link_type != pcap.ETHERNET:
        raise InputError(f"{path}: the link type is not Ethernet")
    return frames


def load(path: Path, flows: int, warpline: Path) -> Traffic:
    found = read(path, warpline)
    if len(found) > MAX_FRAMES:
        print(f"{path}: only the first {MAX_FRAMES} frames are used", file=sys.stderr)
        del found[MAX_FRAMES:]
    frames = [
        frame.ljust(MIN_FRAME_BYTES - CRC_BYTES, b"\0")
        for frame, wire_length in found
        if wire_length <= len(frame) <= MAX_FRAME_BYTES - CRC_BYTES
    ]
    unfit = f"cut short or longer than {MAX_FRAME_BYTES} bytes"
    if not frames:
        raise InputError(f"{path}: " + (f"every frame is {unfit}" if found else "it has no frames"))
    if len(frames) < len(found):
        print(f"{path}: left out, as {unfit}: {len(found) - len(frames)}", file=sys.stderr)

    layouts = list(map(layout_of, frames))
    pairs = address_pairs(frames, layouts)
    count = min(-(-flows // pairs), MAX_FRAMES // len(frames)) if pairs else 1
    copies = list(map(Copy, range(count)))
    frames = [copy.of(*both) for both in zip(frames, layouts, strict=True) for copy in copies]
    layouts = [layout for layout in layouts for _ in copies]
    # The other direction gets copies of its own: the same frames would look like duplicates.
    other = Copy(count)
    replies = [other.of(*both) for both in zip(frames, layouts, strict=True)]
    return Traffic(path.name, frames, replies, address_pairs(frames, layouts))
