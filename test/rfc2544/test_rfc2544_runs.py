# SPDX-License-Identifier: BSD-3-Clause

"""scripts/rfc2544.sh against warpline, with each generator. Frames are counted; nothing is timed.

A trial sends fewer frames than a queue holds, so that a busy machine cannot lose any. It can make
the sender late, so no test needs a trial to pass.
"""

import json
import os
import shutil
import signal
import subprocess
import unittest
from pathlib import Path
from xml.etree import ElementTree

import common  # noqa: F401
import live
import support

SCRIPT = support.ROOT / "scripts/rfc2544.sh"
PKTGEN = shutil.which("pktgen")
BRIEF = ["--min-mpps=0.001", "--max-mpps=0.001", "--seconds=0.3", "--final-seconds=0"]
BRIEF += ["--latency-seconds=0", "--flows=48"]


class Case(live.Case):
    def start_runner(self, *args):
        command = [SCRIPT, "--no-build", "--out=out", *args]
        env = os.environ | {"WARPLINE_BIN": support.BIN}
        return self.spawn(
            command, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8"
        )

    def runner(self, *args, statuses=(0,)):
        process = self.start_runner(*args)
        self.table, self.errors = process.communicate(timeout=200)
        self.assertIn(process.returncode, statuses, self.errors)
        self.assertNotIn("Traceback", self.errors)
        return process.returncode

    def rows(self, *args, warpline=()):
        ours = [] if warpline is None else ["--", *support.ENGINE_ARGS, *warpline]
        status = self.runner(*BRIEF, *self.generator, *args, *ours, statuses=(0, 1))
        self.assertTrue(self.table, self.errors)
        self.assertEqual(self.table, (self.dir / "out/table.md").read_text(encoding="utf-8"))
        rows = json.loads((self.dir / "out/results.json").read_text())["rows"]
        self.assertEqual(status, 0 if all(row["pps"] for row in rows) else 1)
        return rows

    def assert_lossless(self, row, directions):
        self.assertTrue(row["trials"])
        for trial in row["trials"]:
            self.assertEqual(trial["sent"], trial["received"])
            self.assertEqual([count > 0 for count in trial["sent"]], [True] * directions)

    def monitor(self):
        return json.loads((self.dir / "monitor.json").read_text())


class EitherGenerator:
    def test_warpline_sees_the_frames_that_the_generator_counts(self):
        [row] = self.rows("--sizes=512", "--both-ways", warpline=["--monitor=monitor.json"])
        self.assert_lossless(row, 2)
        self.assertAlmostEqual(row["line_pps"], 2 * 100e9 / 8 / 532)
        seen = self.monitor()
        self.assertEqual(seen["packets"], row["warpline"]["forwarded"])
        self.assertEqual(seen["packets"], sum(sum(trial["sent"]) for trial in row["trials"]))
        self.assertEqual((seen["bytes"], len(seen["conversations"])), (508 * seen["packets"], 96))

    def test_frames_that_a_rule_drops_are_loss(self):
        drop_long = ["--filter", "len < 1000"]
        [row] = self.rows("--sizes=imix", "--drain-seconds=1", warpline=drop_long)
        self.assertEqual((row["pps"], row["limit"]), (None, "loss"))
        [(reason, count)] = row["warpline"]["dropped"].items()
        self.assertAlmostEqual(count, row["warpline"]["received"] / 12, delta=4)
        self.assertIn(f"warpline dropped: {reason} {count}", self.table)

    def test_a_capture_through_a_warpline_that_is_already_running(self):
        vhost = [f"net_vhost{port},iface=vhost{port}" for port in (0, 1)]
        console = self.start(vhost, "--rxq=2", "--monitor=monitor.json")
        ports = [
            f"--port=net_virtio_user{n},path={self.dir}/vhost{n},queue_size=1024" for n in "01"
        ]
        path = self.capture([support.udp_frame(53, bytes(100))], "dns $1.pcap")
        [row] = self.rows("--sizes=none", f"--capture={path}", *ports, warpline=None)
        console.stop()
        self.assert_lossless(row, 1)
        self.assertEqual((row["traffic"], row["frame_bytes"]), ("dns $1.pcap", 146))
        self.assertEqual(len(self.monitor()["conversations"]), 48)
        self.assertEqual(
            self.stats()["forwarded"], sum(trial["sent"][0] for trial in row["trials"])
        )


@support.needs_tools("dpdk-testpmd")
class Testpmd(EitherGenerator, Case):
    generator = ("--generator=testpmd", "--drain-seconds=30")

    @support.cpu_only
    def test_no_program_outlives_the_runner(self):
        process = self.start_runner(*BRIEF, *self.generator, "--seconds=60", "--", "--engine=cpu")
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
        log = self.dir / "out/generator.log"
        self.wait_until(lambda: log.exists() and "testpmd> " in log.read_text(), "the generator")
        if not children.exists():
            self.skipTest("this kernel does not list children")
        programs = children.read_text().split()
        process.send_signal(signal.SIGTERM)
        self.assertIn("interrupted", process.communicate(timeout=support.TIMEOUT_S)[1])
        self.assertEqual([Path("/proc", pid).exists() for pid in programs], [False, False])

    @support.cpu_only
    def test_warpline_refuses_an_option(self):
        self.runner(*self.generator, "--", "--firewall=absent.fw", statuses=(2,))
        self.assertIn("absent.fw", self.errors)


@unittest.skipUnless(PKTGEN, "not installed: pktgen")
class Pktgen(EitherGenerator, Case):
    generator = ("--drain-seconds=1",)

    def test_latency_is_at_least_the_delay_of_a_burst(self):
        slow = ["--set", "batch.max_packets=1024", "--set", "batch.max_delay_us=100000"]
        [row] = self.rows("--sizes=64", "--seconds=4", "--latency-seconds=2", warpline=slow)
        if not row["pps"]:
            self.skipTest("the machine is too busy for any trial to pass")
        self.assertGreater(row["latency"]["probes"], 10)
        self.assertGreater(row["latency"]["max_us"], 50_000)


@support.cpu_only
class Usage(Case):
    def test_bad_options(self):
        for words, *args in (
            ("between 64 and 1518", "--sizes=63"),
            ("--sizes", "--sizes=64,,128"),
            ("nothing to send", "--sizes=none"),
            ("--seconds", "--seconds=nan"),
            ("below --min-mpps", "--max-mpps=0.005"),
            ("twice", "--port=net_null0"),
            ("two PCI addresses", "--port=net_null0", "--port=eth0"),
            ("started by you", "--port=net_null0", "--port=net_null1", "--", "--flows"),
            ("never be read", "--queues=2", "--lanes=1"),
            ("cannot find", "--pktgen=./absent"),
            ("results.json", "--redraw"),
        ):
            self.runner(*args, statuses=(2,))
            self.assertIn(words, self.errors)
        self.assertFalse((self.dir / "out").exists())

    def test_the_plot_is_drawn_from_saved_results(self):
        latency = {"min_us": 9, "median_us": 20, "mean_us": 21, "p99_us": 40, "max_us": 90}
        row = {
            "traffic": "$a$",
            "frame_bytes": 125,
            "line_pps": 9e6,
            "pps": 4.25e6,
            "limit": "loss",
        }
        row |= {"latency": latency, "latency_fault": None, "generator": "a model", "warpline": None}
        rows = [row, row | {"traffic": "b", "pps": None, "latency": None}]
        self.file("out/results.json", json.dumps({"command": "", "conditions": [], "rows": rows}))
        self.runner("--redraw")
        if "matplotlib is not installed" in self.errors:
            self.skipTest("not installed: matplotlib")
        texts = [
            text.strip()
            for text in ElementTree.parse(self.dir / "out/plot.svg").getroot().itertext()
        ]
        self.assertEqual([texts.count(t) for t in ("4.25", "none", "$a$", "median")], [2, 2, 1, 1])


if __name__ == "__main__":
    support.main()
