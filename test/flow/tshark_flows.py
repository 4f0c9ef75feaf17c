# SPDX-License-Identifier: BSD-3-Clause

"""A capture's TCP and UDP conversations and its TCP streams, as tshark sees them."""

import collections
import re
import subprocess

from wire import endpoint

FIELDS = "frame.len frame.protocols ip.src ip.dst ipv6.src ipv6.dst tcp.stream tcp.seq tcp.len"
FIELDS += " tcp.flags tcp.srcport tcp.dstport udp.srcport udp.dstport"
# Nothing above TCP is dissected, so that no layer is found inside a stream.
OPTIONS = ["-n", "-o", "tcp.desegment_tcp_streams:FALSE", "-o", "tcp.try_heuristic_first:FALSE"]


def tshark(path, *args):
    command = ["tshark", *OPTIONS, "-r", path, *args]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def transports(line):
    """Each TCP or UDP layer of a frame but those that ICMP quotes, with the frame's fields."""
    columns = zip(FIELDS.split(), line.split("\t"), strict=True)
    fields = {name: text.split(",") if text else [] for name, text in columns}
    for layer in fields["frame.protocols"][0].split(":"):
        if layer in ("icmp", "icmpv6"):
            return
        if layer in ("ip", "ipv6") and fields[f"{layer}.dst"]:
            hosts = fields[f"{layer}.src"].pop(0), fields[f"{layer}.dst"].pop(0)
        if layer in ("tcp", "udp") and fields[f"{layer}.dstport"]:
            ports = fields[f"{layer}.srcport"].pop(0), fields[f"{layer}.dstport"].pop(0)
            yield layer.upper(), *map(endpoint, hosts, ports), fields
            if layer == "tcp":
                return


def has_hole(ranges):
    reach = min(ranges)[0]
    for start, end in sorted(ranges):
        if start > reach:
            return True
        reach = max(reach, end)
    return False


def follow(path, numbers):
    """The bytes of each (stream number, sender)."""
    contents = collections.defaultdict(bytes)
    text = tshark(path, "-q", *(f"-zfollow,tcp,raw,{number}" for number in numbers))
    pattern = r"tcp.stream eq (\d+)\nNode 0: (.*):(\d+)\nNode 1: (.*):(\d+)\n([^=]*)"
    for number, host, port, peer, peer_port, body in re.findall(pattern, text):
        for is_peer, sender in enumerate([(host, port), (peer, peer_port)]):
            lines = [line for line in body.splitlines() if line.startswith("\t") == is_peer]
            if lines:
                contents[number, endpoint(*sender)] = bytes.fromhex("".join(lines))
    return contents


def read(path):
    """
    Three things, each by (protocol, sender, receiver): the [packets, bytes] of each conversation,
    the contents of each stream that has any, and the set of those with a hole.
    """
    counts = collections.defaultdict(lambda: [0, 0])
    ranges = collections.defaultdict(list)
    for line in tshark(path, "-Tfields", *(f"-e{name}" for name in FIELDS.split())).splitlines():
        for proto, sender, receiver, fields in transports(line):
            key = (proto, sender, receiver), proto == "TCP" and "".join(fields["tcp.stream"][:1])
            counts[key][0] += 1
            counts[key][1] += int(fields["frame.len"][0])
            if proto == "TCP" and fields["tcp.len"] and fields["tcp.seq"]:
                syn, length = int(fields["tcp.flags"][0], 16) >> 1 & 1, int(fields["tcp.len"][0])
                start = (int(fields["tcp.seq"][0]) + syn + 2**31) % 2**32
                if syn or length:
                    ranges[key].append((start, start + length))

    contents = follow(path, {number for _, number in ranges}) if ranges else {}
    flows, streams, holed = collections.defaultdict(list), collections.defaultdict(list), set()
    for (way, number), count in counts.items():
        flows[way].append(count)
        content = contents.get((number, way[1]), b"")
        spans = ranges.get((way, number))
        if (spans and has_hole(spans)) or b"bytes missing in capture file]" in content:
            holed.add(way)
        if content:
            streams[way].append(content)
    return dict(flows), dict(streams), holed
