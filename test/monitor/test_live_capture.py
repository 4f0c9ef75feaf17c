# SPDX-License-Identifier: BSD-3-Clause

"""--write on live ports, and its snap length."""

import os
import signal
import struct
import threading
import time

import traffic  # isort: skip
import live
import support

FRAMES = [
    traffic.packet(f"10.0.0.{i % 200}", "10.0.1.1", 6 if i % 4 else 17, size=i).frame
    for i in range(600)
]


class Capture(live.Case):
    def written(self):
        try:
            return support.read_pcap(self.dir / "out.pcap")
        except (IndexError, ValueError, struct.error):
            return []

    def test_a_tap_writes_what_passes_the_filter_as_it_comes(self):
        start_ns = time.time_ns()
        options = "--forward-mode=rxonly", "--filter=udp", "--write=out.pcap"
        run = self.start(self.pcap_ports(FRAMES), *options)
        self.wait_until(lambda: len(self.written()) == 150, "the packets")
        run.stop()
        self.assertEqual([p.data for p in self.written()], FRAMES[::4])
        self.assertTrue(all(abs(p.time_ns - start_ns) < 100 * 10**9 for p in self.written()))
        self.assertEqual(self.stats()["counters"]["write.lost"], 0)

    def test_the_snap_length_cuts_the_file_and_not_the_traffic(self):
        options = "--rxq=2", "--write=out.pcap", "--snaplen=96"
        run = self.start(self.pcap_ports(FRAMES, []), *options, workers=2)
        self.await_sent(len(FRAMES), 1)
        run.stop()
        self.assertCountEqual(self.sent(1), FRAMES)
        self.assertCountEqual(
            [(p.data, p.wire_len) for p in self.written()], [(f[:96], len(f)) for f in FRAMES]
        )
        self.assertEqual(struct.unpack_from("16xI", (self.dir / "out.pcap").read_bytes()), (96,))

    @support.cpu_only
    def test_the_snap_length_also_cuts_captures(self):
        self.warpline("--read", self.capture(FRAMES), "--write=out.pcap", "--snaplen=60")
        wanted = [p._replace(data=p.data[:60]) for p in support.packets_of(FRAMES)]
        self.assertEqual(self.written(), wanted)

    @support.cpu_only
    def test_a_full_disk_ends_the_run(self):
        run = self.start(self.pcap_ports(FRAMES), "--write=/dev/full")
        self.assertEqual(run.wait(status=1).count("cannot write"), 1)

    @support.cpu_only
    def test_a_stuck_reader_costs_packets_of_the_file_alone(self):
        os.mkfifo(self.dir / "pipe")
        pipe = self.enterContext(
            open(os.open(self.dir / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb")
        )
        os.set_blocking(pipe.fileno(), True)
        run = self.start(["net_null0,size=1500"], "--write=pipe", "--trace=trace.json")
        self.await_traced(20_000)
        blobs = []
        reader = threading.Thread(target=lambda: blobs.append(pipe.read()))
        run.process.send_signal(signal.SIGINT)
        reader.start()
        self.assertIn("fell behind", run.wait())
        reader.join()
        lost = self.stats()["counters"]["write.lost"]
        self.assertGreater(lost, 0)
        self.assertEqual(len(support.parse_pcap(blobs[0])[1]) + lost, self.stats()["forwarded"])


support.main()
