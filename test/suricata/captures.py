# SPDX-License-Identifier: BSD-3-Clause

"""Many captures as one input, so that each program loads its rules once."""

import bisect
import os
import struct
from collections import defaultdict

START_US = 1_700_000_000 * 10**6
APART_US = 86_400 * 10**6  # far beyond every timeout and threshold


def pcap_packets(data):
    order = "<" if data[3] == 0xA1 else ">"
    magic, link = struct.unpack_from(order + "I16xI", data)
    at = 24
    while at + 16 <= len(data):
        seconds, ticks, length, wire_len = struct.unpack_from(order + "IIII", data, at)
        at += 16 + length
        micros = ticks // 1000 if magic == 0xA1B23C4D else ticks
        yield link & 0xFFFF, seconds * 10**6 + micros, data[at - length : at], wire_len


def ticks_per_second(options, order):
    while len(options) >= 4:
        code, length = struct.unpack_from(order + "HH", options)
        if code == 9:
            return (2 if options[4] & 0x80 else 10) ** (options[4] & 0x7F)
        options = options[4 + (length + 3) // 4 * 4 :]
    return 10**6


def pcapng_packets(data):
    at, order, interfaces = 0, "<", []
    while at + 12 <= len(data):
        if data[at : at + 4] == b"\n\r\r\n":
            order, interfaces = "<" if data[at + 8] == 0x4D else ">", []
        kind, size = struct.unpack_from(order + "II", data, at)
        body = data[at + 8 : at + size - 4]
        at += size
        if kind == 1:
            interfaces += [
                (*struct.unpack_from(order + "H", body), ticks_per_second(body[8:], order))
            ]
        elif kind == 6:
            interface, high, low, length, wire_len = struct.unpack_from(order + "5I", body)
            link, rate = interfaces[interface]
            yield link, (high << 32 | low) * 10**6 // rate, body[20 : 20 + length], wire_len


def read(path):
    """(link type, microseconds, bytes, length on the wire) of each packet."""
    data = path.read_bytes()
    return pcapng_packets(data) if data.startswith(b"\n\r\r\n") else pcap_packets(data)


def paced(frames):
    return ((1, 100 * i, frame, len(frame)) for i, frame in enumerate(frames))


class Joined:
    """A folder with a file for each link type, in which the captures follow a day apart."""

    def __init__(self, folder, captures):
        """`captures` maps a name to packets as read() gives them."""
        self.folder, self.starts, self.names = folder, [], []
        links = defaultdict(lambda: defaultdict(list))
        for name, packets in captures.items():
            for link, *packet in packets:
                links[link][name].append(packet)
        folder.mkdir(parents=True, exist_ok=True)
        now = START_US
        for index, link in enumerate(sorted(links)):
            path = folder / f"{index:02}.pcap"
            with path.open("wb") as out:
                out.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 262144, link))
                for name, packets in links[link].items():
                    now = self.append(out, name, packets, now) + APART_US
            os.utime(path, (now // 10**9, now // 10**9))  # Suricata takes files by age

    def append(self, out, name, packets, now):
        self.starts.append(now)
        self.names.append(name)
        last = packets[0][0]
        for time, data, wire_len in packets:
            now, last = now + min(max(time - last, 0), APART_US), time
            out.write(struct.pack("<IIII", *divmod(now, 10**6), len(data), wire_len) + data)
        return now

    def name_at(self, micros):
        return self.names[max(bisect.bisect(self.starts, micros) - 1, 0)]
