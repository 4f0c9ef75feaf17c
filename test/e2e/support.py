# SPDX-License-Identifier: BSD-3-Clause

"""What the tests of the binary share: running it, and making and reading captures.

A test file holds subclasses of `support.Case`, and ends with `support.main()`.
"""

import ipaddress
import json
import os
import random
import shutil
import struct
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path
from typing import NamedTuple

ROOT = Path(os.environ.get("WARPLINE_ROOT") or Path(__file__).parents[2]).resolve()
BIN = str(Path(os.environ.get("WARPLINE_BIN") or ROOT / "build/app/warpline").absolute())
ENGINE = os.environ.get("WARPLINE_TEST_ENGINE") or "cpu"
DATA = Path(data).resolve() if (data := os.environ.get("WARPLINE_TEST_DATA")) else None
TIMEOUT_S = 60
SKIPPED = 77

# Selects the engine under test, and keeps a kernel from spinning for ever.
ENGINE_ARGS = ["--engine", ENGINE, "--set", f"gpu.deadline_s={TIMEOUT_S}"]

ETHERNET = 1

needs_data = unittest.skipUnless(DATA and DATA.is_dir(), "WARPLINE_TEST_DATA names no folder")
cpu_only = unittest.skipUnless(ENGINE == "cpu", "the engine makes no difference here")


def needs_tools(*names):
    missing = [name for name in names if not shutil.which(name)]
    return unittest.skipIf(missing, f"not installed: {', '.join(missing)}")


def seeded_random():
    seed = int(os.environ.get("WARPLINE_TEST_SEED") or random.randrange(2**32))
    print(f"WARPLINE_TEST_SEED={seed}", file=sys.stderr)
    return random.Random(seed)


class Packet(NamedTuple):
    data: bytes
    time_ns: int
    wire_len: int


def packets_of(frames):
    """Give each frame a time of its own."""
    start_ns = 1_700_000_000 * 10**9
    return [Packet(frame, start_ns + i * 1001, len(frame)) for i, frame in enumerate(frames)]


def pcap_header(link=ETHERNET):
    return struct.pack("<IHHiIII", 0xA1B23C4D, 2, 4, 0, 0, 262144, link)


def pcap_record(packet):
    seconds, nanoseconds = divmod(packet.time_ns, 10**9)
    header = struct.pack("<IIII", seconds, nanoseconds, len(packet.data), packet.wire_len)
    return header + packet.data


def pcap_bytes(packets, link=ETHERNET):
    return pcap_header(link) + b"".join(map(pcap_record, packets))


def parse_pcap(blob):
    """Return the link field and the packets of a pcap file of either byte order and precision."""
    order = "<" if blob[3] == 0xA1 else ">"
    magic, link = struct.unpack_from(order + "I16xI", blob)
    tick_ns = {0xA1B2C3D4: 1000, 0xA1B23C4D: 1}[magic]
    packets, at = [], 24
    while at < len(blob):
        seconds, ticks, length, wire_len = struct.unpack_from(order + "IIII", blob, at)
        at += 16 + length
        if at > len(blob):
            raise ValueError("the capture ends inside a packet")
        packets.append(Packet(blob[at - length : at], seconds * 10**9 + ticks * tick_ns, wire_len))
    return link, packets


def read_pcap(path):
    return parse_pcap(Path(path).read_bytes())[1]


def read_json_lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def ip_frame(proto, payload, src="10.0.0.1", dst="10.0.0.2"):
    """An Ethernet frame with IPv4 or IPv6, by the addresses. Checksums are left zero."""
    addresses = ipaddress.ip_address(src).packed + ipaddress.ip_address(dst).packed
    if len(addresses) == 8:
        header = struct.pack("!HBBHIBBH", 0x0800, 0x45, 0, 20 + len(payload), 0, 64, proto, 0)
    else:
        header = struct.pack("!HIHBB", 0x86DD, 6 << 28, len(payload), proto, 64)
    return bytes.fromhex("020000000002 020000000001") + header + addresses + payload


def udp_frame(dport, payload=b"", sport=1024, **addresses):
    header = struct.pack("!HHHH", sport, dport, 8 + len(payload), 0)
    return ip_frame(17, header + payload, **addresses)


def tcp_frame(dport, payload=b"", sport=1024, flags=0x10, **addresses):
    header = struct.pack("!HHIIBBHI", sport, dport, 1, 1, 5 << 4, flags, 8192, 0)
    return ip_frame(6, header + payload, **addresses)


def arp_frame():
    return bytes.fromhex("ffffffffffff 020000000001 0806 0001 0800 06 04 0001") + bytes(20)


class Case(unittest.TestCase):
    """A test with a folder of its own, `self.dir`, in which the binary runs."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="warpline-")
        self.addCleanup(folder.cleanup)
        self.dir = Path(folder.name)

    def file(self, name, content):
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def capture(self, frames, name="in.pcap", link=ETHERNET):
        return self.file(name, pcap_bytes(packets_of(frames), link))

    def invoke(self, *args, status=0, **options):
        """Run with exactly these arguments, and check the status. Only stderr is decoded."""
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        options.setdefault("stdout", subprocess.PIPE)
        options.setdefault("cwd", self.dir)
        done = subprocess.run(
            [BIN, *map(str, args)],
            stderr=subprocess.PIPE,
            timeout=TIMEOUT_S,
            check=False,
            **options,
        )
        done.stderr = done.stderr.decode(errors="replace")
        self.assertEqual(done.returncode, status, f"{args}\n{done.stderr}")
        return done

    def warpline(self, *args, **options):
        """Like invoke(), on the engine under test."""
        return self.invoke(*ENGINE_ARGS, *args, **options)

    def spawn(self, command, **options):
        """Start a process, which is killed if it outlives the test."""
        options.setdefault("cwd", self.dir)
        options.setdefault("stdin", subprocess.DEVNULL)
        process = self.enterContext(subprocess.Popen(list(map(str, command)), **options))
        self.addCleanup(process.kill)
        return process

    def wait_until(self, condition, what):
        deadline = time.monotonic() + TIMEOUT_S
        while not condition():
            self.assertLess(time.monotonic(), deadline, f"gave up waiting for {what}")
            time.sleep(0.02)

    def stats(self, name="stats.json"):
        """Read a --stats file, and check that it accounts for every packet."""
        stats = json.loads((self.dir / name).read_text())
        self.assertEqual(stats["received"], stats["forwarded"] + sum(stats["dropped"].values()))
        return stats


def gpu_lack():
    """Why the gpu engine cannot run here, or None."""
    report = subprocess.run([BIN, "--doctor"], capture_output=True, text=True, check=False).stdout
    line = next(line for line in report.splitlines() if line.startswith("GPU "))
    return line if "missing" in line.split()[:3] else None


def main():
    if ENGINE != "cpu" and (lack := gpu_lack()):
        print(f"skipped: {lack}")
        sys.exit(SKIPPED)
    result = unittest.main(verbosity=2, exit=False).result
    if not result.wasSuccessful():
        sys.exit(1)
    sys.exit(SKIPPED if len(result.skipped) >= result.testsRun else 0)
