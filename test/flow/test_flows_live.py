# SPDX-License-Identifier: BSD-3-Clause

"""What live ports add to flows: a queue of events that does not wait, and several lanes."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))
import live
import operating
import support
from ipsec_support import GCM, mode_text
from support import udp_frame

TUNNEL = mode_text(4)


class Events(operating.Case):
    def run_flows(self, count, *args):
        frames = [udp_frame(1 + n // 60000, sport=1 + n % 60000) for n in range(count)]
        self.capture(frames, "many.pcap")
        ports = ["net_pcap0,rx_pcap=many.pcap", "net_null0,no-rx=1"]
        run = self.start(ports, "--flows", "--events=eve.json", operating.METRICS, *args)
        self.wait_until(
            lambda: operating.scrape(run)["received_packets_total"] == count, "the packets"
        )
        shown = run.stop()
        return shown, (self.dir / "eve.json").read_text().count("\n")

    def test_the_stop_reports_every_flow(self):
        shown, events = self.run_flows(200000)
        self.assertEqual(events, 200000)
        self.assertNotIn("events.queue_kb", shown)

    def test_a_loss_is_told(self):
        shown, events = self.run_flows(
            3800, "--set=flow.max_flows=4096", "--set=events.queue_kb=128"
        )
        self.assertLess(events, 3800)
        self.assertIn(f"warning: {3800 - events} events", shown)


class Tunnels(live.Case):
    """The two directions of a connection through ESP are steered by different addresses."""

    def options(self, sa, lanes, rules="allow established\n"):
        self.file("r.ipsec", sa)
        self.file("r.fw", rules)
        return "--ipsec=r.ipsec", "--firewall=r.fw", f"--rxq={lanes}"

    def test_flows_in_an_inbound_tunnel_are_refused_with_two_lanes(self):
        options = self.options(f"sa in 5 {GCM} {TUNNEL}", 2)
        self.refused(self.command(live.NULL_PORTS, *options), "'sa in 5'", "--rxq 1")

    def test_one_lane_or_no_flows_will_do(self):
        sa = f"sa in 5 {GCM} {TUNNEL}"
        for rest in ((1,), (2, "default allow\n")):
            self.assertIn("0 packets", self.start(live.NULL_PORTS, *self.options(sa, *rest)).stop())

    def test_no_edit_or_reload_brings_such_a_tunnel(self):
        others = f"sa in 6 {GCM} mode transport\nsa out 7 {GCM} {TUNNEL}\n"
        run = self.start(live.NULL_PORTS, *self.options(others, 2), "-i", "-a", ready=live.PROMPT)
        self.assertIn("--rxq 1", run.ask(f"edit ipsec sa in 5 {GCM} {TUNNEL}"))
        self.file("r.ipsec", f"sa in 5 {GCM} {TUNNEL}")
        self.assertIn("--rxq 1", run.ask("reload"))
        self.assertEqual(run.ask("report ipsec").count('"spi"'), 2)
        self.file("r.ipsec", others)
        run.ask("stop")
        self.assertIn("should have new keys", run.ask("start"))


if __name__ == "__main__":
    support.main()
