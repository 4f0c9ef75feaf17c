# SPDX-License-Identifier: BSD-3-Clause

"""The frames of a test. Both generators send them round and round, from memory."""

import random
import struct
from dataclasses import dataclass

CRC_BYTES = 4
MIN_FRAME_BYTES = 64
MAX_FRAME_BYTES = 1518
# Pktgen keeps each frame in an mbuf, for each of its ports and queues.
MAX_FRAMES = 262_144

STANDARD_SIZES = (64, 128, 256, 512, 1024, 1280, 1518)  # RFC 2544, section 9.1
IMIX = (64,) * 7 + (594,) * 4 + (1518,)

# The two halves of 198.18.0.0/15, which is set aside for benchmarks.
NETWORKS = (0xC6120000, 0xC6130000)
MACS = (bytes.fromhex("020000000001"), bytes.fromhex("020000000002"))
# RFC 2544's test frame is a UDP echo request (appendix C.2.6.4).
PORTS = (49184, 7)


@dataclass(frozen=True)
class Traffic:
    name: str
    frames: list[bytes]  # without their CRCs
    replies: list[bytes]  # the same, for the other direction
    address_pairs: int

    @property
    def frame_bytes(self) -> float:
        """The mean size, with the CRC."""
        return sum(map(len, self.frames)) / len(self.frames) + CRC_BYTES


def ones_sum(data: bytes) -> int:
    """The Internet checksum's sum of an even number of bytes, with 0 for both of its zeros."""
    return int.from_bytes(data, "big") % 0xFFFF


def udp_frame(size: int, hosts: tuple[int, int], side: int) -> bytes:
    near, far = side, 1 - side
    ip_bytes = size - CRC_BYTES - 14
    addresses = struct.pack("!II", NETWORKS[near] | hosts[near], NETWORKS[far] | hosts[far])
    ip = struct.pack("!BBHIBB", 0x45, 0, ip_bytes, 0, 64, 17)
    checksum = struct.pack("!H", -ones_sum(ip + addresses) % 0xFFFF)
    udp = struct.pack("!HHHH", PORTS[near], PORTS[far], ip_bytes - 20, 0)
    payload = (bytes(range(256)) * 6)[: ip_bytes - 28]
    return MACS[far] + MACS[near] + b"\x08\x00" + ip + checksum + addresses + udp + payload


def synthetic(name: str, sizes: tuple[int, ...], flows: int) -> Traffic:
    """UDP between `flows` pairs of addresses, with exactly this mix of sizes."""
    chance = random.Random(2544)
    # Lanes are chosen by the address pair alone, and symmetric RSS hashes the XOR of the two.
    # Addresses that count up side by side would all meet in one lane; these are drawn apart.
    pairs = [divmod(pair, 0xFFFE) for pair in chance.sample(range(0xFFFE**2), flows)]
    hosts = [(near + 1, far + 1) for near, far in pairs]
    mix = list(sizes) * -(-flows // len(sizes))
    chance.shuffle(mix)
    frames, replies = (
        [udp_frame(size, hosts[i % flows], side) for i, size in enumerate(mix)] for side in (0, 1)
    )
    return Traffic(name, frames, replies, flows)
