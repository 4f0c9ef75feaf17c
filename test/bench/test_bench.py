# SPDX-License-Identifier: BSD-3-Clause

"""The benchmark's rows and the soak give right answers, and notice wrong ones. Nothing is timed."""

import gzip
import json
import os
import struct
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ENGINE = os.environ.get("WARPLINE_TEST_ENGINE", "cpu")
DATA = os.environ.get("WARPLINE_TEST_DATA")
ROOT = Path(os.environ.get("WARPLINE_ROOT", Path(__file__).resolve().parents[2]))
BUILD = Path(os.environ.get("WARPLINE_BIN", ROOT / "build/app/warpline")).parents[1]
QUICK = ("--seconds", "0.05", "--runs", "1", "--megabytes", "1", "--cores", "2")
FRAME_ROWS = "link,empty,firewall,cpu,acl,payload,latency"

cpu_only = unittest.skipUnless(ENGINE == "cpu", "the same on every engine")


def udp_frame(source, port):
    ip = struct.pack("!BBHIBBHII", 0x45, 0, 46, 0, 64, 17, 0, source, 0xC0000201)
    return bytes(12) + b"\x08\x00" + ip + struct.pack("!HHHH", 1024, port, 26, 0) + bytes(18)


class Bench(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_bench(self, *args, status=0):
        command = [ROOT / "scripts/bench.sh", "--no-build", "--engine", ENGINE, "--no-huge"]
        done = subprocess.run(
            [*command, "--json", self.folder / "out.json", *args],
            env={**os.environ, "WARPLINE_BUILD": str(BUILD)},
            capture_output=True,
            text=True,
            timeout=100,
            check=False,
        )
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def results(self, *args, status=0):
        self.run_bench(*args, status=status)
        return json.loads((self.folder / "out.json").read_text())["results"]

    def capture(self, frames):
        path = self.folder / "in.pcap"
        records = (struct.pack("<IIII", 0, 0, len(f), len(f)) + f for f in frames)
        path.write_bytes(struct.pack("<IHHQII", 0xA1B2C3D4, 2, 4, 0, 65535, 1) + b"".join(records))
        return path

    def test_every_row_checks_its_verdicts(self):
        link, *rest = self.results(*QUICK, "--pace", "0.1", "--rows", FRAME_ROWS)
        self.assertEqual("gbps" in link, ENGINE == "gpu")
        rows = {(r["row"], r["side"], r["cores"]): r for r in rest}
        self.assertEqual(
            set(rows),
            {(row, ENGINE, 2) for row in ("empty", "latency", "firewall", "payload")}
            | {("firewall", "cpu", 2), ("firewall", "cpu", 1), ("payload", "cpu", 2)}
            | {("firewall", "rte_acl", 1)},
        )
        for (row, side, _), result in rows.items():
            self.assertTrue(result["verdicts_checked"])
            self.assertGreater(result["packets"], 0)
            if row == "empty":
                self.assertEqual(result["forwarded"], result["packets"])
            elif side != "rte_acl":
                self.assertTrue(0 < result["forwarded"] < result["packets"], result)
        latency = rows["latency", ENGINE, 2]
        self.assertLessEqual(latency.get("p50_us", 0), latency.get("p999_us", 0))

    def test_the_forwarders_loop_gives_the_same_verdicts(self):
        results = self.results(*QUICK, "--rows", "forwarder")
        self.assertEqual([result["row"] for result in results], ["own-queues", "forwarder"])
        for result in results:
            self.assertTrue(result["verdicts_checked"])
            self.assertTrue(0 < result["forwarded"] < result["packets"], result)

    def test_the_soak_passes(self):
        results = self.results("soak", "--packets", "2000003", "--lanes", "1,3", "--cores", "2")
        self.assertEqual([r["packets"] for r in results], [2000003] * 4)
        for result in results:
            # Each stage passes three packets in four.
            stages = 3 if result["input"] == "payload" else 2
            self.assertAlmostEqual(result["forwarded"] / 2000003, 0.75**stages, delta=0.01)

    @cpu_only
    def test_the_soak_finds_a_single_fault(self):
        for fault, message in {
            "drop": "should have passed",
            "pass": "should have been dropped",
            "order": "overtaken",
            "leak": "1 mbufs leaked",
        }.items():
            with self.subTest(fault):
                args = ("--rows", "headers", "--packets", "1e5", "--cores", "1", "--plant", fault)
                (result,) = self.results("soak", *args, status=1)
                self.assertIn(message, result["error"])

    @cpu_only
    @unittest.skipUnless(DATA, "WARPLINE_TEST_DATA is not set")
    def test_classbench_agrees_with_rte_acl_and_the_firewall(self):
        sets = ["acl3_1k", "fw1_1k", "ipc1_1k"]
        args = ("--classbench", f"{DATA}/classbench", "--sets", ",".join(sets))
        results = self.results(*QUICK, *args, "--rows", "firewall,acl", "--steer", "hash")
        self.assertEqual([r["input"] for r in results], sorted(sets * 2))
        self.assertTrue(all(r["verdicts_checked"] and r["packets"] for r in results))

    @cpu_only
    def test_a_sweep_runs_every_combination_on_a_capture(self):
        capture = self.capture([udp_frame(0x0A000001, port) for port in (53, 80, 80, 80)])
        args = ("--capture", capture, "--filter", "port 53", "--steer", "hash")
        results = self.results(*QUICK, *args, "--lanes", "1,3", "--set", "schedule=none,sort")
        self.assertEqual(
            [(r["lanes"], r["settings"]["schedule"]) for r in results],
            [(1, "none"), (1, "sort"), (3, "none"), (3, "sort")],
        )
        for result in results:
            self.assertEqual(result["forwarded"], (result["packets"] + 3) // 4)

    @cpu_only
    def test_fresh_addresses_are_new(self):
        rules = self.folder / "first.rules"
        rules.write_text("default allow\ndrop any from 10.0.0.1 to any\n")
        capture = self.capture([udp_frame(0x0A000001, 53)] * 20000)
        args = ("--capture", capture, "--firewall", rules)
        (stale,) = self.results(*QUICK, *args)
        (fresh,) = self.results(*QUICK, *args, "--fresh")
        self.assertEqual(stale["forwarded"], 0)
        self.assertEqual(fresh["forwarded"], fresh["packets"])

    @cpu_only
    def test_bad_input_is_named(self):
        rule = "@10.0.0.0/8\t0.0.0.0/0\t0 : 65535\t80 : {}\t0x06/0xFF\t0x0000/0x0000\n"
        (self.folder / "bad.gz").write_bytes(
            gzip.compress((rule.format(80) + rule.format(70000)).encode())
        )
        (self.folder / "bad.rules").write_text("default drop\nallow nonsense\n")
        for args, message in [
            (("--rows", "fast"), "one of link,"),
            (("--lanes", "2,0"), "--lanes takes a number"),
            (("--runs", "1.5"), "whole number"),
            (("--set", "lane.dept=4"), "lane.depth"),
            (("--classbench", self.folder), "acl3_10k"),
            (("--classbench", self.folder, "--sets", "bad"), "bad.gz:2:"),
            (("--firewall", self.folder / "bad.rules"), "bad.rules:2:"),
            (("--capture", self.folder / "bad.rules"), "bad.rules"),
            (("--capture", self.capture([])), "no Ethernet frames"),
        ]:
            with self.subTest(args):
                self.assertIn(message, self.run_bench(*args, status=2).stderr)


def lack_of_gpu():
    """Why the gpu engine cannot run, or nothing."""
    done = subprocess.run(
        [BUILD / "bench/warpline-bench", "--engine", "gpu", "--rows", "link", "--seconds", "0.01"],
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )
    return done.stderr if done.returncode == 1 and "no usable GPU" in done.stderr else ""


if __name__ == "__main__":
    if ENGINE == "gpu" and (why := lack_of_gpu()):
        print(f"skipped: {why}", end="")
        sys.exit(77)
    unittest.main()
