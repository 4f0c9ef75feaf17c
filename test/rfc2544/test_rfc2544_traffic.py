# SPDX-License-Identifier: BSD-3-Clause

"""The runner's frames: tshark finds them sound, and a NIC's RSS spreads them over all lanes."""

import contextlib
import gzip
import io
import struct
import subprocess
from collections import Counter
from pathlib import Path

import common  # noqa: F401
import support
from rfc2544 import InputError, capture, pcap, traffic

# What warpline gives a NIC.
RSS_KEY = int.from_bytes(b"\x6d\x5a" * 20, "big")


def toeplitz(data):
    bits = int.from_bytes(data, "big")
    result = 0
    for place in range(len(data) * 8):
        if bits >> (len(data) * 8 - 1 - place) & 1:
            result ^= RSS_KEY >> (320 - 32 - place) & 0xFFFFFFFF
    return result


def checksum(data):
    total = sum(struct.unpack(f"!{len(data) // 2}H", data))
    while total >> 16:
        total = (total & 0xFFFF) + (total >> 16)
    return struct.pack("!H", total ^ 0xFFFF)


def sound(frame, protocol, at):
    """Fill in the checksums of a frame with no options; `at` is that of its transport's."""
    frame = bytearray(frame)
    addresses, start = (frame[26:34], 34) if frame[12] == 8 else (frame[22:54], 54)
    if start == 34:
        frame[24:26] = checksum(frame[14:34])
    if at:
        pseudo = addresses + struct.pack("!HH", protocol, len(frame) - start)
        frame[start + at : start + at + 2] = checksum(pseudo + frame[start:])
    return bytes(frame)


def with_option_header(frame):
    length = struct.pack("!H", len(frame) - 54 + 8)
    option = frame[20:21] + bytes.fromhex("00 0104 00000000")
    return frame[:18] + length + b"\x3c" + frame[21:54] + option + frame[54:]


class Traffic(support.Case):
    def load(self, path, flows=4096):
        self.notices = io.StringIO()
        with contextlib.redirect_stderr(self.notices):
            return capture.load(path, flows, Path(support.BIN))

    def dissect(self, frames, *fields):
        command = ["tshark", "-nr", self.file("out.pcap", pcap.file_of(frames)), "-Tfields"]
        command += [f"-o{name}.check_checksum:TRUE" for name in ("ip", "tcp", "udp")]
        command += ["-Eseparator=;", *(f"-e{field}" for field in fields)]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        return [line.split(";") for line in done.stdout.splitlines()]

    def assert_spread(self, frames):
        hashes = [toeplitz(frame[26:34]) for frame in frames]
        for lanes in (2, 3, 12, 32):
            load = Counter(value % 512 % lanes for value in hashes)
            self.assertEqual(len(load), lanes)
            self.assertLess(max(load.values()), 1.3 * len(frames) / lanes, lanes)

    def test_made_frames_load_every_lane(self):
        made = traffic.synthetic("64", (64,), 4096)
        self.assertEqual(len({frame[26:34] for frame in made.frames}), 4096)
        self.assert_spread(made.frames)
        for out, back in zip(made.frames, made.replies, strict=True):
            self.assertEqual((out[26:30], out[30:34]), (back[30:34], back[26:30]))

    def test_copies_of_one_connection_load_every_lane(self):
        there, back = support.tcp_frame(80), support.tcp_frame(80, src="10.0.0.2", dst="10.0.0.1")
        loaded = self.load(self.capture([there, back]))
        self.assertEqual((loaded.address_pairs > 4090, len(loaded.frames)), (True, 8192))
        self.assert_spread(loaded.frames[:4096])
        for out, reply in zip(loaded.frames[:4096], loaded.frames[4096:], strict=True):
            self.assertEqual((out[26:30], out[30:34]), (reply[30:34], reply[26:30]))

    def test_imix_is_exact_for_any_number_of_flows(self):
        for flows in (1, 13, 4096):
            made = traffic.synthetic("IMIX", traffic.IMIX, flows)
            sizes = Counter(len(frame) + 4 for frame in made.frames)
            self.assertEqual((sizes[64], sizes[594]), (7 * sizes[1518], 4 * sizes[1518]))
            self.assertEqual(len({frame[26:34] for frame in made.frames}), flows)
            self.assertAlmostEqual(made.frame_bytes, 361.83, 2)

    @support.needs_tools("tshark")
    def test_tshark_finds_lengths_and_checksums_right(self):
        made = traffic.synthetic("all", (*traffic.STANDARD_SIZES, 65), 64)
        v6 = {"src": "2001:db8::1", "dst": "2001:db8::2"}
        tcp = sound(support.tcp_frame(9, b"abcdef"), 6, 16)
        echo = support.ip_frame(58, bytes.fromhex("8000000000010001"), **v6)
        kinds = [
            (tcp, ["1", "1", "", ""]),
            (tcp[:12] + bytes.fromhex("88a80001 81000002") + tcp[12:], ["1", "1", "", ""]),
            (tcp[:-1] + b"!", ["1", "0", "", ""]),
            (sound(support.udp_frame(9, b"ab"), 17, 6), ["1", "", "1", ""]),
            (sound(support.udp_frame(9, b"ab", dst="224.0.0.251"), 17, 6), ["1", "", "1", ""]),
            (sound(support.udp_frame(9, b"ab"), 17, None), ["1", "", "3", ""]),
            (sound(support.udp_frame(9, b"ab", **v6), 17, 6), ["", "", "1", ""]),
            (with_option_header(sound(support.tcp_frame(9, **v6), 6, 16)), ["", "1", "", ""]),
            (sound(echo, 58, 2), ["", "", "", "1"]),
            (support.arp_frame(), ["", "", "", ""]),
        ]
        loaded = self.load(self.capture([frame for frame, _ in kinds]), 3 * 50)
        # 0 is wrong, 1 right and 3 absent.
        statuses = [f"{name}.checksum.status" for name in ("ip", "tcp", "udp", "icmpv6")]
        found = self.dissect(
            loaded.frames + loaded.replies + made.frames + made.replies,
            *statuses,
            *("frame.len", "ip.len", "udp.length"),
        )
        expected = [status for _, status in kinds for _ in range(50)] * 2
        self.assertEqual([line[:4] for line in found[:1000]], expected)
        self.assertEqual(len(found), 1000 + 128)
        for *status, frame, ip, udp in found[1000:]:
            self.assertEqual(status, ["1", "", "3", ""])
            self.assertEqual((int(ip), int(udp)), (int(frame) - 14, int(frame) - 34))

    def test_later_fragments_keep_their_payload(self):
        v4 = support.ip_frame(6, bytes(range(40)))
        v4 = v4[:20] + b"\x00\x10" + v4[22:]
        header = bytes.fromhex("06 00 0080 00000001")
        v6 = support.ip_frame(44, header + bytes(range(40)), "2001:db8::1", "2001:db8::2")
        frames = self.load(self.capture([v4, v6]), 20).frames
        self.assertEqual({frame[-40:] for frame in frames}, {bytes(range(40))})
        self.assertEqual(len(set(frames)), 20)

    def test_one_flow_leaves_a_capture_as_it_is(self):
        frames = [support.udp_frame(port, bytes(100)) for port in range(5)]
        packed = gzip.compress(support.pcap_bytes(support.packets_of(frames)))
        self.assertEqual(self.load(self.file("in.pcap.gz", packed), 1).frames, frames)

    def test_frames_that_cannot_be_sent_are_left_out(self):
        fits = support.udp_frame(1, bytes(1472))
        packets = support.packets_of([fits, fits + b"!", b"\1" * 20])
        packets += [support.Packet(fits[:96], 0, 1514)]
        loaded = self.load(self.file("in.pcap", support.pcap_bytes(packets)), 1)
        self.assertEqual(loaded.frames, [fits, b"\1" * 20 + bytes(40)])
        self.assertRegex(self.notices.getvalue(), "left out.*: 2")

    def test_headers_cut_at_every_byte(self):
        v6 = with_option_header(support.tcp_frame(9, src="2001:db8::1", dst="2001:db8::2"))
        tagged = bytes(12) + bytes.fromhex("81000001") * 10 + support.tcp_frame(9)[12:]
        frames = [frame[:end] for frame in (v6, tagged) for end in range(60, len(frame) + 1)]
        loaded = self.load(self.capture(frames), 4)
        self.assertEqual(list(map(len, loaded.frames[1::2])), list(map(len, frames)))

    def test_bad_captures(self):
        for path, words in (
            (self.dir / "absent", "absent"),
            (self.file("text", "not a capture, but longer than a header"), "text"),
            (self.capture([], "empty"), "no frames"),
            (self.capture([bytes(9000)], "jumbo"), "longer than 1518"),
            (self.capture([support.udp_frame(1)[14:]], "raw", link=101), "not Ethernet"),
        ):
            with self.assertRaisesRegex(InputError, words):
                self.load(path)


if __name__ == "__main__":
    support.main()
