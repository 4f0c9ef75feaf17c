# SPDX-License-Identifier: BSD-3-Clause

"""Live mode on ports that read and write files, so that every frame sent can be checked."""

import re
import subprocess

import live
import support
from support import udp_frame


def numbered(port, count=100):
    return [udp_frame(53, f"{port} {i:020}".encode(), src=f"10.{port}.0.{i}") for i in range(count)]


class Forwarding(live.Case):
    def assert_routes(self, n_ports, routes, *args):
        """`routes` maps each arrival port in use to the port that its frames leave by."""
        frames = [numbered(port) for port in range(n_ports)]
        run = self.start(self.pcap_ports(*frames), *args)
        self.await_sent(100 * len(routes), *routes.values())
        run.stop()
        for arrival, departure in routes.items():
            self.assertEqual(self.sent(departure), frames[arrival])
        self.assertEqual(self.stats()["received"], 100 * len(routes))

    def test_ports_are_paired_and_an_odd_one_loops(self):
        self.assert_routes(3, {0: 1, 1: 0, 2: 2})

    @support.cpu_only
    def test_chained(self):
        self.assert_routes(3, {0: 1, 1: 2, 2: 0}, "--port-topology=chained")

    @support.cpu_only
    def test_loop(self):
        self.assert_routes(2, {0: 0, 1: 1}, "--port-topology=loop")

    @support.cpu_only
    def test_portlist_gives_the_order(self):
        self.assert_routes(4, {0: 2, 2: 0, 1: 3, 3: 1}, "--portlist=0,2,1,3")

    @support.cpu_only
    def test_portmask(self):
        self.assert_routes(4, {1: 3, 3: 1}, "--portmask=0xa")

    def test_sizes_as_in_testpmd(self):
        sizes = "--rxd=256 --txd=256 --burst=7 --mbcache=0 --total-num-mbufs=2048 --txq=1"
        self.assert_routes(2, {0: 1, 1: 0}, *sizes.split(), "--socket-num=0", "--rss-ip")

    def test_a_lone_packet_does_not_wait_for_others(self):
        run = self.start(self.pcap_ports([udp_frame(53)], []))
        self.await_sent(1, 1)
        self.assertIsNone(run.process.poll())
        run.stop()
        self.assertEqual(self.sent(1), [udp_frame(53)])

    def test_mac_mode(self):
        frames = [numbered(0), numbered(1)]
        peer = "--eth-peer=1,02:11:22:33:44:55"
        run = self.start(self.pcap_ports(*frames), "--forward-mode=mac", peer)
        self.await_sent(200, 0, 1)
        own = dict(re.findall(r"Port (\d): (\S+)", run.stop()))
        for port, neighbour in enumerate(["02:00:00:00:00:00", "02:11:22:33:44:55"]):
            addresses = bytes.fromhex((neighbour + own[str(port)]).replace(":", ""))
            self.assertEqual(self.sent(port), [addresses + f[12:] for f in frames[1 - port]])

    def test_the_tap_sample_never_transmits(self):
        frames = [support.tcp_frame(443, dst="192.0.2.80")] * 3 + [udp_frame(53)] * 2
        config = support.ROOT / "config/tap.ini"
        run = self.start(self.pcap_ports(frames, []), "--config", config, "--trace=trace.json")
        self.await_traced(5)
        shown = run.stop()
        self.assertIn('{"stage":"firewall","line":4,"hits":3}', shown)
        self.assertEqual(self.sent(0) + self.sent(1), [])
        self.assertEqual(self.stats()["dropped"], {"firewall.denied": 2})

    def test_chained_mbufs(self):
        rng = support.seeded_random()
        frames = [udp_frame(53, rng.randbytes(rng.randrange(1, 8900))) for _ in range(200)]
        marked = [frame for frame in frames if frame[-1] & 1]
        args = ["--max-pkt-len=9018", "--mbuf-size=1024", "--filter", "ether[len - 1] & 1 = 1"]
        run = self.start(self.pcap_ports(frames, []), *args, "--trace=trace.json")
        self.await_traced(len(frames))
        run.stop()
        self.assertEqual(self.sent(1), marked)

    def test_lanes_keep_each_flow_in_order(self):
        frames = [udp_frame(53, b"%020d" % i, src=f"10.1.0.{i % 37}") for i in range(5000)]
        run = self.start(self.pcap_ports(frames, []), "--rxq=4", "--trace=trace.json", workers=2)
        self.await_traced(len(frames))
        self.assertIn("4 lanes steered in software", run.stop())

        def source(frame):
            return frame[26:30]

        self.assertEqual(sorted(self.sent(1), key=source), sorted(frames, key=source))
        trace = support.read_json_lines(self.dir / "trace.json")
        self.assertEqual([line["frame"] for line in trace], list(range(1, len(frames) + 1)))
        self.assertEqual({tuple(line["ports"]) for line in trace}, {(1,)})

    def test_statistics_by_period_and_at_exit(self):
        frames = numbered(0)
        run = self.start(self.pcap_ports(frames, []), "--stats-period=1")
        run.expect("Engine: 100 packets, 100 forwarded")
        shown = run.stop()
        ports, n_bytes = live.nic_statistics(shown), sum(map(len, frames))
        self.assertEqual((ports[0]["RX-packets"], ports[0]["RX-bytes"]), (100, n_bytes))
        self.assertEqual((ports[1]["TX-packets"], ports[1]["TX-bytes"]), (100, n_bytes))
        totals = shown.split("Accumulated forward statistics")[1]
        self.assertRegex(totals, r"RX-packets: 100 +RX-dropped: 0 .*\s+TX-packets: 100 ")
        self.assertEqual(self.stats()["counters"]["port.1.tx_bytes"], n_bytes)

    @support.cpu_only
    def test_an_output_has_standard_output_to_itself(self):
        arguments = self.command(live.NULL_PORTS, "-i", "-a", "--stats", "-")
        with (self.dir / "stats.json").open("w") as stats:
            done = self.invoke(*arguments, input=b"show stats\n", stdout=stats)
        self.assertIn("NIC statistics", done.stderr)
        self.assertEqual(self.stats()["received"], 0)

    @support.cpu_only
    def test_no_huge_needs_no_size(self):
        arguments = self.command(live.NULL_PORTS, "-i", "-a")
        at = arguments.index("-m")
        self.invoke(*arguments[:at], *arguments[at + 2 :], stdout=subprocess.DEVNULL)


@support.cpu_only
class Refusals(live.Case):
    def test_no_port(self):
        self.refused(self.command([]), "no port", "--vdev", status=1)

    def test_a_port_that_does_not_exist(self):
        self.refused(self.command(live.NULL_PORTS, "--portlist=0,5"), "no port 5")

    def test_no_worker(self):
        self.refused(self.command(live.NULL_PORTS, workers=0), "worker lcore")

    def test_more_cores_than_workers(self):
        self.refused(self.command(live.NULL_PORTS, "--nb-cores=2"), "--nb-cores", "1 to 1")

    def test_a_node_that_does_not_exist(self):
        self.refused(self.command(live.NULL_PORTS, "--socket-num=200"), "no NUMA node 200")

    def test_a_pool_that_does_not_fit(self):
        self.refused(self.command(live.NULL_PORTS, "--total-num-mbufs=900000"), "with -m", status=1)

    def test_no_hugepages(self):
        arguments = ["--no-pci", "--no-telemetry", f"--huge-dir={self.dir}", "--"]
        self.refused(arguments, "no hugepages", "--no-huge", status=1)

    def test_a_bad_eal_option(self):
        self.refused(["--no-pci", "--nonsense", "--"], "EAL refuses")

    def test_a_trace_that_cannot_be_written_ends_the_run(self):
        arguments = self.command(self.pcap_ports(numbered(0)), "--trace=/dev/full")
        self.refused(arguments, "/dev/full: cannot write", status=1)


if __name__ == "__main__":
    support.main()
