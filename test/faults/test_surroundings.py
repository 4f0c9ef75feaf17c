# SPDX-License-Identifier: BSD-3-Clause

"""A live run whose disk, pipe, link or pool fails it, or whose ports get more than it can take."""

import os
import signal
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))
import live
import support
import test_live_namespaces as namespaces

SENDER = """
import socket, sys
with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as wire:
    wire.bind(("far", 0))
    for _ in range(int(sys.argv[1])):
        wire.send(bytes.fromhex("020000000002 020000000001 88b5") + bytes(1400))
"""


def frames(count):
    return [support.udp_frame(53, b"%020d" % i, src=f"10.1.0.{i % 250}") for i in range(count)]


class Outputs(live.Case):
    def alerting(self):
        return [
            "--ids",
            self.file("all.rules", 'alert udp any any -> any any (content:"0"; sid:1;)\n'),
        ]

    def test_a_full_disk_ends_the_run_with_every_packet_counted(self):
        for option in ("--events", "--write"):
            with self.subTest(option):
                ports = self.pcap_ports(frames(100), [])
                run = self.start(ports, *self.alerting(), option, "/dev/full", ready="")
                self.assertIn("/dev/full: cannot write", run.wait(1))
                self.assertEqual(self.stats()["forwarded"], len(self.sent(1)))

    def test_a_pipe_that_is_not_read_holds_up_no_packet_and_a_closed_one_ends_the_run(self):
        os.mkfifo(self.dir / "pipe")
        with open(os.open(self.dir / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb"):
            run = self.start(self.pcap_ports(frames(5000), []), *self.alerting(), "--events=pipe")
            self.await_sent(5000, 1)
        self.assertIn("pipe: cannot write: Broken pipe", run.wait(1))
        self.assertEqual(self.stats()["forwarded"], 5000)


class Ports(live.Case):
    def port(self, run, number):
        return live.nic_statistics(run.ask("show port stats all"))[number]

    def test_a_link_that_goes_down_and_comes_back(self):
        ports = ["net_null0", "net_vhost0,iface=wire"]
        run = self.start(ports, "-ia", "--events=events.json", ready=live.PROMPT)
        listen = [*live.eal_args(), "--vdev=net_virtio_user0,path=wire", "--", "--engine=cpu"]
        for _ in range(2):
            start, sent = len(run.text), self.port(run, 1)["TX-packets"]
            peer = live.Console(self, [support.BIN, *listen, "--forward-mode=rxonly"])
            run.expect("port 1: the link is up", start)
            self.wait_until(lambda sent=sent: self.port(run, 1)["TX-packets"] > sent, "packets")
            peer.expect(live.READY)
            peer.stop()
            run.expect("port 1: the link is down", start)
        run.stop()
        self.assertEqual(
            [event["fault"] for event in support.read_json_lines(self.dir / "events.json")],
            [{"event": "link_up", "port": 1}, {"event": "link_down", "port": 1}] * 2,
        )
        stats = self.stats()
        self.assertEqual(set(stats["dropped"]), {"tx.full"})
        self.assertEqual(stats["forwarded"], stats["counters"]["port.1.tx_packets"])

    def test_a_pool_that_runs_empty_is_counted_by_the_port(self):
        # The lanes' bursts wait for more packets than the pool has.
        sizes = ["--total-num-mbufs=1025", "--mbcache=0", "--rxq=2", "--set=batch.max_packets=1024"]
        ports = self.pcap_ports(frames(3000), [])
        run = self.start(
            ports, "-ia", *sizes, "--set=batch.max_delay_us=1000000", ready=live.PROMPT
        )

        def arrived():
            port = self.port(run, 0)
            return port["RX-packets"] + port["RX-nombuf"]

        self.wait_until(lambda: arrived() == 3000, "the whole capture")
        run.stop()
        stats = self.stats()
        self.assertGreater(stats["counters"]["port.0.rx_no_mbuf"], 0)
        self.assertEqual(len(self.sent(1)) + stats["counters"]["port.0.rx_no_mbuf"], 3000)

    @support.needs_tools("ip")
    def test_what_linux_sends_is_forwarded_dropped_or_missed_by_the_port(self):
        inside = namespaces.Bridge.namespace(self, "o")
        pair = ["ip", "link", "add", "near", "type", "veth", "peer", "name", "far"]
        if namespaces.run(*inside, *pair, check=False).returncode != 0:
            self.skipTest("cannot make a veth pair")
        for end in ("near", "far"):
            namespaces.run(*inside, "ip", "link", "set", end, "addrgenmode", "none")
            namespaces.run(*inside, "ip", "link", "set", end, "up")
        ports = ["net_pcap0,iface=near", "net_null0,no-rx=1"]
        run = self.start(ports, "-ia", prefix=inside, ready=live.PROMPT)

        # The first flood is certain to be too much.
        run.process.send_signal(signal.SIGSTOP)
        namespaces.run(*inside, sys.executable, "-c", SENDER, 10_000)
        run.process.send_signal(signal.SIGCONT)
        namespaces.run(*inside, sys.executable, "-c", SENDER, 10_000)
        arrived = namespaces.run(*inside, "cat", "/sys/class/net/near/statistics/rx_packets")
        self.assertGreater(int(arrived.stdout), 10_000)

        def counted():
            port = self.port(run, 0)
            return port["RX-packets"] + port["RX-missed"]

        self.wait_until(lambda: counted() >= int(arrived.stdout), "all packets")
        run.stop()
        stats = self.stats()
        missed = stats["counters"]["port.0.rx_missed"]
        self.assertGreater(missed, 0)
        self.assertEqual(stats["received"] + missed, int(arrived.stdout))
        self.assertEqual(stats["counters"]["engine.stalls"], 0)


if __name__ == "__main__":
    support.main()
