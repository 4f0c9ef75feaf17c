# SPDX-License-Identifier: BSD-3-Clause

"""Plain pcap files of Ethernet frames, which is what both generators load."""

import struct
from collections.abc import Iterable, Iterator
from typing import IO

ETHERNET = 1
HEADER = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, ETHERNET)


def record(frame: bytes) -> bytes:
    return struct.pack("<8xII", len(frame), len(frame)) + frame


def file_of(frames: Iterable[bytes]) -> bytes:
    return HEADER + b"".join(map(record, frames))


def read_link_type(stream: IO[bytes]) -> int | None:
    """Take the header of a file that was written on this machine. None if it has none."""
    header = stream.read(len(HEADER))
    return struct.unpack("=20xI", header)[0] if len(header) == len(HEADER) else None


def read_frames(stream: IO[bytes]) -> Iterator[tuple[bytes, int]]:
    """Each frame after the header, with its length on the wire."""
    while len(header := stream.read(16)) == 16:
        length, wire_length = struct.unpack("=8xII", header)
        yield stream.read(length), wire_length
