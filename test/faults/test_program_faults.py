# SPDX-License-Identifier: BSD-3-Clause

"""What the program does when its engine stalls, hangs or crashes."""

import sys
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))
import live
import support

HANGING = Path(support.BIN).parents[1] / "test/faults/warpline-hanging"
FLOOD = ["net_null0", "net_null1"]
OUTPUTS = ["--events=events.json", "--stats=stats.json"]


class Case(live.Case):
    def faults(self):
        events = support.read_json_lines(self.dir / "events.json")
        return [event["fault"] for event in events if event["event_type"] == "fault"]


@support.cpu_only
class Hangs(Case):
    def hang(self, *args):
        run = live.Console(self, [HANGING, *self.command(FLOOD, *OUTPUTS, *args)])
        run.expect(live.READY)
        (self.dir / "hang").touch()
        return run

    def test_a_stall_that_ends_is_a_warning(self):
        run = self.hang("--set=fault.patience_ms=600000", "--stats-period=1")
        run.expect("warning: the engine has stalled: lcore 1")
        run.expect("(fault.dropped ")
        (self.dir / "hang").unlink()
        run.expect("the engine has resumed")
        run.stop()
        self.assertEqual([fault["event"] for fault in self.faults()], ["stalled", "resumed"])
        self.assertEqual(set(self.stats()["dropped"]), {"fault.dropped"})

    def assert_fails(self, traffic, *args):
        shown = self.hang("--set=fault.patience_ms=100", "--set=on_fault=forward", *args).wait(1)
        self.assertIn("the engine hangs: lcore 1", shown)
        self.assertEqual(
            [(fault["event"], fault["traffic"]) for fault in self.faults()],
            [("stalled", traffic), ("failed", traffic)],
        )
        counters = self.stats()["counters"]
        by_ports = counters["port.0.rx_packets"] + counters["port.1.rx_packets"]
        self.assertEqual(self.stats()["received"], by_ports)
        return counters

    def test_one_that_lasts_ends_the_run(self):
        counters = self.assert_fails("forward")
        self.assertGreater(counters["fault.forwarded"], 0)
        self.assertEqual(counters["fault.dropped"], 0)

    def test_nothing_goes_round_ipsec(self):
        counters = self.assert_fails("drop", "--ipsec", support.ROOT / "config/gateway.ipsec")
        self.assertGreater(counters["fault.dropped"], 0)
        self.assertEqual(counters["port.0.tx_packets"] + counters["port.1.tx_packets"], 0)


@unittest.skipIf(support.ENGINE == "cpu", "needs a GPU")
class Crashes(Case):
    def test_a_trap_ends_the_run(self):
        run = self.start(FLOOD, OUTPUTS[0], "--set=gpu.deadline_s=3")
        self.assertIn("the kernel crashed", run.wait(1))
        self.assertEqual([fault["event"] for fault in self.faults()], ["failed"])
        self.assertGreater(self.stats()["forwarded"], 0)


if __name__ == "__main__":
    support.main()
