# SPDX-License-Identifier: BSD-3-Clause

"""Against dpdk-testpmd over vhost and virtio_user: both sides count the same packets and bytes."""

import re

import live
import support

PORTS = (0, 1)


@support.needs_tools("dpdk-testpmd")
class Testpmd(live.Case):
    def connect(self, queues, *args, theirs=()):
        vhost = [f"net_vhost{port},iface=vhost{port},queues={queues}" for port in PORTS]
        self.ours = self.start(vhost, "-ia", f"--rxq={queues}", *args, ready=live.PROMPT)
        virtio = [
            f"--vdev=net_virtio_user{port},path=vhost{port},queues={queues},queue_size=1024"
            for port in PORTS
        ]
        options = ["-i", "--no-flush-rx", "--no-mlockall", "--total-num-mbufs=32768", *theirs]
        options += [f"--rxq={queues}", f"--txq={queues}", "--rxd=1024", "--txd=1024"]
        self.peer = live.Console(self, ["dpdk-testpmd", *live.eal_args(), *virtio, "--", *options])
        self.peer.expect("testpmd> ")

    def counts(self, console, name):
        ports = live.nic_statistics(console.ask("show port stats all"))
        return [ports[port][name] for port in PORTS]

    def await_packets(self, count):
        self.wait_until(lambda: min(self.counts(self.ours, "RX-packets")) >= count, "packets")

    def settle_and_compare(self):
        """Let each side take what the other has sent, and return our stats."""
        for command in ("stop", "set fwd rxonly", "start"):
            self.peer.ask(command)
        sent = self.counts(self.peer, "TX-packets")
        self.wait_until(lambda: self.counts(self.ours, "RX-packets") == sent, "our rx")
        self.ours.ask("stop")
        forwarded = self.counts(self.ours, "TX-packets")
        self.wait_until(lambda: self.counts(self.peer, "RX-packets") == forwarded, "their rx")
        self.assertEqual(self.counts(self.ours, "RX-bytes"), self.counts(self.peer, "TX-bytes"))
        self.assertEqual(self.counts(self.ours, "TX-bytes"), self.counts(self.peer, "RX-bytes"))
        self.peer.type("quit\n")
        self.peer.wait()
        self.ours.stop()

        stats = self.stats()
        self.assertEqual((stats["received"], stats["forwarded"]), (sum(sent), sum(forwarded)))
        return stats

    def test_circling_packets_are_never_lost(self):
        self.connect(1)
        self.peer.ask("start tx_first 8")
        self.await_packets(20_000)
        self.assertEqual(self.settle_and_compare()["dropped"], {})

    def test_a_flood_on_two_queues_is_accounted_for(self):
        self.connect(2, "--filter", "ip[14] & 1 = 0", theirs=["--txonly-multi-flow"])
        self.peer.ask("set fwd txonly")
        self.peer.ask("start")
        self.await_packets(20_000)
        # In txonly mode the peer reads nothing, so our tx queues fill.
        reasons = self.settle_and_compare()["dropped"]
        self.assertEqual(
            {re.sub(r"^filter\..*", "filter", r) for r in reasons}, {"filter", "tx.full"}
        )

    def test_jumbo_frames_in_chained_mbufs(self):
        theirs = [
            "--max-pkt-len=9018",
            "--mbuf-size=10240",
            "--txpkts=9000",
            "--total-num-mbufs=8192",
        ]
        self.connect(1, "--max-pkt-len=9018", "--mbuf-size=2176", theirs=theirs)
        self.peer.ask("start tx_first 2")
        self.await_packets(2000)
        stats = self.settle_and_compare()
        self.assertEqual(stats["dropped"], {})
        counters = stats["counters"]
        self.assertEqual(counters["port.0.tx_bytes"], 9000 * counters["port.0.tx_packets"])


if __name__ == "__main__":
    support.main()
