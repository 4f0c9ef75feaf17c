# SPDX-License-Identifier: BSD-3-Clause

"""Capture files through the whole program: what goes in comes out, or the message says why not."""

import gzip
import os
import struct
import subprocess

import support
from support import Packet

DATAGRAMS = [support.udp_frame(53, b"query")[14:], support.tcp_frame(80, b"GET /")[14:]]
LINK_HEADERS = {
    0: "02000000",
    1: "020000000002 020000000001 0800",
    101: "",
    108: "00000002",
    113: "0000 0001 0006 020000000001 0000 0800",
    228: "",
    276: "0800 0000 00000002 0001 00 06 020000000001 0000",
}


def traffic(count=40, tick_ns=1):
    """Frames of many sizes, every third of them cut by a snap length."""
    packets = []
    for i in range(count):
        frame = support.udp_frame(i, bytes([i % 256]) * (i * 97 % 3000))
        time_ns = 1_700_000_000 * 10**9 + i * 123_456_789 // tick_ns * tick_ns
        packets.append(Packet(frame if i % 3 else frame[: 20 + i], time_ns, len(frame)))
    return packets


def pcap(packets, order="<", tick_ns=1, link=1):
    magic = 0xA1B23C4D if tick_ns == 1 else 0xA1B2C3D4
    parts = [struct.pack(order + "IHHQII", magic, 2, 4, 0, 262144, link)]
    for data, time_ns, wire_len in packets:
        stamp = divmod(time_ns // tick_ns, 10**9 // tick_ns)
        parts += [struct.pack(order + "4I", *stamp, len(data), wire_len), data]
    return b"".join(parts)


def pcapng(packets, order="<", tick_ns=1, link=1):
    def block(kind, layout, *fields, data=b""):
        body = struct.pack(order + layout, *fields) + data + bytes(-len(data) % 4)
        size = struct.pack(order + "I", len(body) + 12)
        return struct.pack(order + "I", kind) + size + body + size

    parts = [
        block(0x0A0D0D0A, "IHHq", 0x1A2B3C4D, 1, 0, -1),
        block(1, "HHI HHB3x I", link, 0, 262144, 9, 1, 9 if tick_ns == 1 else 6, 0),
    ]
    for data, time_ns, wire_len in packets:
        stamp = divmod(time_ns // tick_ns, 2**32)
        parts.append(block(6, "5I", 0, *stamp, len(data), wire_len, data=data))
    return b"".join(parts)


class CaptureCase(support.Case):
    def copy(self, *paths, args=(), **options):
        """Run, and return the messages. The packets are then in out.pcap."""
        reads = [word for path in paths for word in ("--read", path)]
        outputs = ["--write", "out.pcap", "--stats", "stats.json"]
        return self.warpline(*reads, *outputs, *args, **options).stderr

    def assert_written(self, packets, link=support.ETHERNET):
        their_link, written = support.parse_pcap((self.dir / "out.pcap").read_bytes())
        self.assertEqual((their_link, len(written)), (link, len(packets)))
        for number, (got, wanted) in enumerate(zip(written, packets, strict=True), 1):
            self.assertTrue(got == wanted, f"packet {number}: {got[1:]}, {wanted[1:]}")
        self.assertEqual(self.stats()["forwarded"], len(packets))


class Formats(CaptureCase):
    def test_files_joined_with_cat(self):
        packets = traffic(tick_ns=1000)
        forms = [("<", 1), (">", 1000), (">", 1), ("<", 1000)]
        joined = pcap([]) + b"".join(pcap(packets, *form) for form in forms)
        self.copy("-", input=joined)
        self.assert_written(packets * len(forms))
        self.assertIn("cut short", self.copy("-", input=joined + pcap([])[:20], status=2))

    def test_every_form_in_one_folder(self):
        wanted = []
        for encode in (pcap, pcapng):
            for order in "<>":
                for tick_ns in (1, 1000):
                    for pack in (bytes, gzip.compress):
                        packets = traffic(tick_ns=tick_ns)
                        self.file(f"in/{len(wanted)}", pack(encode(packets, order, tick_ns)))
                        wanted += packets
        self.file("in/README", "What these are.\n")
        self.assertIn("in/README: passed over", self.copy("in"))
        self.assert_written(wanted)

    def test_standard_input_as_a_pipe_and_as_a_file(self):
        packets = traffic(3000)
        self.copy("-", input=gzip.compress(pcapng(packets, ">"), 1))
        self.assert_written(packets)
        with self.file("in.pcap", pcap(packets)).open("rb") as stdin:
            self.copy("in.pcap", "-", stdin=stdin)
        self.assert_written(packets * 2)

    def test_a_packet_from_an_open_pipe_is_written_at_once(self):
        output = self.dir / "out.pcap"
        command = [support.BIN, *support.ENGINE_ARGS, "--read", "-", "--write", output]
        process = self.spawn(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)
        capture = pcap(traffic(1))
        process.stdin.write(capture)
        process.stdin.flush()
        self.wait_until(lambda: output.exists() and output.read_bytes() == capture, "the packet")
        process.stdin.close()
        self.assertEqual(process.wait(support.TIMEOUT_S), 0)

    def test_every_link_type_is_filtered_decoded_and_kept(self):
        rules = self.file("rules", "allow udp from any to any port 53\nallow tcp from any to any\n")
        cases = [(link, "<", header) for link, header in LINK_HEADERS.items()]
        for link, order, header in [*cases, (0, ">", "00000002")]:
            with self.subTest(link=link, order=order):
                datagrams = [*DATAGRAMS, support.udp_frame(54)[14:]]
                packets = support.packets_of([bytes.fromhex(header) + ip for ip in datagrams])
                self.file("in.pcap", pcap(packets, order, link=link))
                self.copy("in.pcap", args=["--filter", "udp", "--firewall", rules])
                self.assert_written(packets[:1], link)

    def test_frames_of_every_size_up_to_the_limit(self):
        random = support.seeded_random()
        sizes = [0, 1, 13, 2047, 2048, 2049, 4096, 9018, 65535, 65536, 262143] + [262144, 60] * 90
        packets = support.packets_of([random.randbytes(size) for size in sizes])
        self.copy(self.file("in.pcapng", pcapng(packets)))
        self.assert_written(packets)

    def test_odd_lengths_and_times_are_kept(self):
        frame = support.udp_frame(53)
        packets = [
            Packet(frame, 0, 2**32 - 1),
            Packet(frame, 2**32 * 10**9 - 1, 10),
            Packet(b"", 5, 1500),
        ]
        self.copy(self.file("in.pcap", pcap(packets)))
        self.assert_written(packets)

    def test_a_header_without_packets_is_a_capture(self):
        self.copy(self.file("in.pcapng", pcapng([], link=113)))
        self.assert_written([], 113)

    def test_a_link_that_is_not_decoded_can_still_be_filtered(self):
        packets = support.packets_of([b"\x80" + bytes(40), b"\x08" + bytes(40)])
        self.file("wlan.pcap", pcap(packets, link=105))
        self.copy("wlan.pcap", args=["--filter", "type mgt subtype beacon"])
        self.assert_written(packets[:1], 105)
        rules = self.file("rules", "default allow\n")
        self.assertIn("wlan.pcap", self.copy("wlan.pcap", args=["--firewall", rules], status=2))

    def test_link_types_may_be_mixed_but_not_in_one_output(self):
        first = traffic(5)
        self.file("in.pcapng", pcapng(first) + pcapng(support.packets_of(DATAGRAMS), link=101))
        self.warpline("--read", "in.pcapng", "--filter", "tcp port 80", "--stats", "stats.json")
        self.assertEqual((self.stats()["received"], self.stats()["forwarded"]), (7, 1))
        self.assertIn("holds one link type", self.copy("in.pcapng", status=2))
        self.assertEqual(support.read_pcap(self.dir / "out.pcap"), first)


class BadFiles(CaptureCase):
    def test_a_capture_that_ends_inside_a_packet(self):
        packets = traffic(500)
        for name, content in [
            ("in.pcap", pcap(packets)[:-1]),
            ("in.pcapng", pcapng(packets)[:-30]),
            ("in.pcap.gz", gzip.compress(pcap(packets)[:-9])),
        ]:
            with self.subTest(name):
                message = self.copy(self.file(name, content), status=2)
                self.assertRegex(message, f"{name}: is cut short.* 499 whole packets")
                self.assert_written(packets[:-1])

    def test_the_files_after_a_truncated_one_are_read(self):
        packets = traffic()
        self.file("in/1.pcap", pcap(packets[:11])[:-3])
        self.file("in/2.pcap", pcap(packets[10:]))
        self.assertIn("in/1.pcap: is cut short", self.copy("in", status=2))
        self.assert_written(packets)

    def test_a_file_that_is_no_capture_leaves_the_output_alone(self):
        output = self.file("out.pcap", "precious")
        (self.dir / "folder").mkdir()
        for path, words in [
            ("missing.pcap", "No such file"),
            ("folder", "holds no pcap"),
            ("-", "is empty"),
            (self.file("empty.pcap", ""), "is empty"),
            (self.file("empty.pcap.gz", gzip.compress(b"")), "is empty"),
            (self.file("text.pcap", "12:00:00 IP 10.0.0.1 > 10.0.0.2\n"), "not a pcap or pcapng"),
            (self.file("header.pcap", pcap([])[:20]), "cut short"),
        ]:
            with self.subTest(path):
                name = "standard input" if path == "-" else path
                self.assertRegex(self.copy(path, status=2), f"{name}: .*{words}")
                self.assertEqual(output.read_text(), "precious")


class BadOutputs(CaptureCase):
    def setUp(self):
        super().setUp()
        self.content = pcap(traffic(400))
        self.file("in.pcap", self.content)

    def write_to(self, path, **options):
        return self.warpline("--read", "in.pcap", "--write", path, **options).stderr

    def test_a_missing_folder(self):
        self.assertIn("no/out.pcap: cannot create", self.write_to("no/out.pcap", status=2))

    def test_the_input_itself(self):
        self.assertIn("is an input", self.write_to("./in.pcap", status=2))
        self.assertEqual((self.dir / "in.pcap").read_bytes(), self.content)

    def test_a_full_disk(self):
        self.assertIn("/dev/full: cannot write", self.write_to("/dev/full", status=1))

    def test_a_closed_pipe(self):
        reading, writing = os.pipe()
        os.close(reading)
        self.addCleanup(os.close, writing)
        self.assertIn("standard output: cannot write", self.write_to("-", status=1, stdout=writing))


support.main()
