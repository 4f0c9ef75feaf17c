# SPDX-License-Identifier: BSD-3-Clause

"""The search, against modelled devices whose capacity is known, and the table of its results."""

import math
import unittest
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

import common  # noqa: F401
import support
from rfc2544 import RunError, measure, options, report, traffic
from rfc2544.rig import Rig
from rfc2544.search import Plan, search
from rfc2544.trial import RATE_TOLERANCE, Latency, Trial, line_rate_pps

PLAN = Plan(min_pps=1e4, max_pps=148.8e6, resolution=0.01, seconds=5, final_seconds=60)


@dataclass
class Device:
    """A queue in front of a server. Too short a trial fills the queue and loses nothing."""

    pps: float = math.inf
    bits_per_s: float = math.inf
    queue: int = 0
    sender_pps: float = math.inf
    frame_bytes: float = 64
    link_mbps: int = 100_000
    version: str = "a model"
    trials: list = field(default_factory=list)

    def served(self, sent, seconds):
        capacity = min(self.pps, self.bits_per_s / 8 / self.frame_bytes)
        return int(min(sent, capacity * seconds + self.queue))

    def trial(self, pps, seconds, probes=False):
        sent = round(min(pps, self.sender_pps) * seconds)
        latency = Latency.of([1000 * us for us in range(200, 0, -1)]) if probes else None
        self.trials.append(Trial(pps, seconds, [sent], [self.served(sent, seconds)], 0, latency))
        return self.trials[-1]


class Search(unittest.TestCase):
    def assert_finds(self, device, capacity, limit="loss", plan=PLAN):
        found = search(device.trial, plan)
        self.assertEqual(found.limit, limit)
        self.assertEqual((found.best.seconds, found.best.lost), (plan.final_seconds, 0))
        self.assertLessEqual(found.best.offered_pps, capacity + 1)
        self.assertGreaterEqual(found.best.offered_pps, capacity / (1 + plan.resolution) - 1)

    def test_any_capacity_at_any_resolution(self):
        chance = support.seeded_random()
        for _ in range(500):
            device = Device(pps=10 ** chance.uniform(4.01, 8.15))
            plan = Plan(1e4, 148.8e6, chance.choice((0.001, 0.01, 0.1)), 5, 60)
            self.assert_finds(device, device.pps, plan=plan)
            self.assertLessEqual(len(device.trials), 20)
            self.assertTrue(all(1e4 <= trial.asked_pps <= 148.8e6 for trial in device.trials))

    def test_a_queue_that_flatters_short_trials(self):
        self.assert_finds(Device(pps=1e6, queue=3_000_000), 1e6 + 3_000_000 / 60)

    def test_a_device_that_collapses_under_overload(self):
        class Livelock(Device):
            def served(self, sent, seconds):
                return sent if sent <= self.pps * seconds else 1000

        self.assert_finds(Livelock(pps=7e6), 7e6)

    def test_one_lost_frame_fails_a_trial(self):
        class Leaky(Device):
            def served(self, sent, seconds):
                return sent - (sent > self.pps * seconds)

        self.assert_finds(Leaky(pps=3e5), 3e5)

    def test_a_slow_sender_is_not_taken_for_the_line_rate(self):
        self.assert_finds(Device(sender_pps=9e6), 9e6, "sender")

    def test_a_device_faster_than_the_ceiling(self):
        device = Device()
        self.assert_finds(device, PLAN.max_pps, "ceiling")
        self.assertEqual([trial.seconds for trial in device.trials], [5, 60])

    def test_no_rate_is_reported_if_none_passed(self):
        for device in (Device(pps=0), Device(pps=9999), Device(pps=100, queue=100_000)):
            found = search(device.trial, PLAN)
            self.assertEqual((found.best, found.limit), (None, "loss"))
            self.assertEqual(device.trials[-1].asked_pps, PLAN.min_pps)


class Verdicts(unittest.TestCase):
    def test_faults(self):
        slow = round(1000 * (1 - RATE_TOLERANCE)) - 1
        for sent, received, missed, fault in (
            ([1000, 1000], [1000, 1000], 0, None),
            ([1000, 1000], [999, 1001], 0, "loss"),
            ([1000, 1000], [1000, 1001], 0, "surplus"),
            ([1000, 1000], [1000, 990], 10, "receiver"),
            ([1000, 1000], [1000, 990], 9, "loss"),
            ([slow, 1100], [slow, 1100], 0, "sender"),
            ([0, 0], [0, 0], 0, "sender"),
        ):
            self.assertEqual(Trial(2000, 1, sent, received, missed).fault, fault, (sent, received))

    def test_line_rates_are_those_of_appendix_b(self):
        rates = [int(line_rate_pps(10, size)) for size in traffic.STANDARD_SIZES]
        self.assertEqual(rates, [14880, 8445, 4528, 2349, 1197, 961, 812])


class Table(unittest.TestCase):
    def row(self, size, **model):
        with mock.patch("shutil.which", return_value="/bin/true"), mock.patch("sys.stderr"):
            self.options = options.parse(["--generator=pktgen", "--resolution=0.1"])
            device = Device(frame_bytes=size, link_mbps=10_000, **model)
            frames = traffic.synthetic(str(size), (size,), 16)
            return measure.measure(device, frames, self.options, lambda: None)

    def results(self):
        rows = [self.row(64, pps=2e6), self.row(512, bits_per_s=4e9), self.row(1518)]
        rows += [self.row(128, pps=5000)]
        return report.begin(self.options, []) | {"rows": rows}

    def test_the_table_shows_what_the_model_can_do(self):
        lines = [line for line in report.table(self.results()).splitlines() if line[:1] == "|"]
        times = ["1.0", "100.0", "100.5", "198.0", "200.0"]
        self.assertEqual(
            [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines[2:]],
            [
                ["64", "64", "2.000", "1.024", "13.44", "loss", *times],
                ["512", "512", "0.977", "4.000", "41.56", "loss", *times],
                ["1518", "1518", "0.813", "9.870", "100.00", "line rate", *times],
                ["128", "128", "none", "", "", "loss", *[""] * 5],
            ],
        )

    def test_a_dead_link_is_an_error(self):
        with self.assertRaisesRegex(RunError, "no frame of 64 came back"):
            self.row(64, pps=0)


class Nics(unittest.TestCase):
    def rig(self, *ports):
        with mock.patch("shutil.which", return_value="/bin/true"):
            parsed = options.parse(["--generator=pktgen", *(f"--port={port}" for port in ports)])
        parsed.cpus = [8, 9, 12, 13]
        return Rig(parsed, Path("."))

    def test_the_first_port_sends_whatever_its_address(self):
        self.assertEqual(self.rig("17:00.0", "0000:17:00.1").ports, (0, 1))
        self.assertEqual(self.rig("0000:B1:00.0,key=1", "a0:00.1").ports, (1, 0))

    def test_only_the_named_nics_are_taken_and_each_lcore_has_a_cpu(self):
        self.assertEqual(
            " ".join(self.rig("17:00.0", "17:00.1").generator_eal(1)),
            "--lcores 0@8,1@9,2@12 --in-memory --no-telemetry --allow=17:00.0 --allow=17:00.1",
        )


if __name__ == "__main__":
    support.main()
