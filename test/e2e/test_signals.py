# SPDX-License-Identifier: BSD-3-Clause

"""SIGINT and SIGTERM drain the engine and leave whole outputs."""

import contextlib
import signal
import subprocess
import threading

import live
import support

OUTPUTS = ["--write=out.pcap", "--trace=trace.json", "--stats=stats.json"]


class Offline(live.Case):
    def read_pipe(self):
        command = [support.BIN, *support.ENGINE_ARGS, "--read", "-", *OUTPUTS]
        run = self.spawn(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0)
        frames = [support.udp_frame(53, b"%d" % i) for i in range(100)]
        self.packets = support.packets_of(frames)
        run.stdin.write(support.pcap_bytes(self.packets))
        self.wait_until((self.dir / "trace.json").exists, "the trace")
        self.await_traced(100)
        return run

    def interrupt(self, run, number):
        run.send_signal(number)
        self.assertEqual(run.wait(support.TIMEOUT_S), 0)
        self.assertIn(b"interrupted", run.stderr.read())
        written, stats = support.read_pcap(self.dir / "out.pcap"), self.stats()
        self.assertEqual(stats["dropped"], {})
        self.assertEqual(len(written), stats["received"])
        self.assertEqual(len(support.read_json_lines(self.dir / "trace.json")), len(written))
        return written

    def test_on_a_quiet_pipe(self):
        self.assertEqual(self.interrupt(self.read_pipe(), signal.SIGINT), self.packets)

    def test_on_a_pipe_that_never_ends(self):
        run = self.read_pipe()
        records = b"".join(map(support.pcap_record, self.packets[:40]))

        def pour():
            with contextlib.suppress(BrokenPipeError):
                while True:
                    run.stdin.write(records)

        pourer = threading.Thread(target=pour, daemon=True)
        pourer.start()
        self.await_traced(5000)
        written = self.interrupt(run, signal.SIGTERM)[100:]
        pourer.join()
        self.assertEqual(written, [self.packets[i % 40] for i in range(len(written))])


class Live(live.Case):
    def drains_under_load(self, number, *args):
        run = self.start(["net_null0", "net_null1"], "--stats-period=1", *args)
        self.wait_until(lambda: live.nic_statistics(run.text).get(1, {}).get("TX-packets"), "load")
        run.stop(number)
        stats = self.stats()
        self.assertEqual(stats["dropped"], {})
        for direction in ("rx", "tx"):
            by_ports = sum(stats["counters"][f"port.{port}.{direction}_packets"] for port in (0, 1))
            self.assertEqual(by_ports, stats["received"])

    def test_sigint(self):
        self.drains_under_load(signal.SIGINT)

    def test_sigterm_with_two_lanes(self):
        self.drains_under_load(signal.SIGTERM, "--rxq=2")


if __name__ == "__main__":
    support.main()
