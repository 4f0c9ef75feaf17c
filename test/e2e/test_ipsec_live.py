# SPDX-License-Identifier: BSD-3-Clause

"""Two gateways carry Linux's ping and TCP between network namespaces, through rekeys."""

import json
import random
import subprocess
import sys

import live
import support
import test_live_namespaces as namespaces
from ipsec_support import key_text
from test_live_namespaces import LEFT, RIGHT, RIGHT6, run

MEGABYTES = 16
# Rings in which a window of TCP can wait while a gateway is off its core.
RINGS = ",framecnt=8192"

CLIENT = """
import hashlib, os, select, socket, sys
digest, left = hashlib.sha256(), int(sys.argv[2]) << 4
with socket.create_connection((sys.argv[1], 80), 60) as peer:
    peer.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 20)
    while left > 0 or not select.select([sys.stdin], [], [], 0)[0]:
        chunk = os.urandom(1 << 16)
        digest.update(chunk)
        peer.sendall(chunk)
        left -= 1
    peer.shutdown(socket.SHUT_WR)
    print(digest.hexdigest(), peer.makefile().read())
"""


def sa_line(way, spi, sender, options=""):
    """SA number `spi`, of the traffic that gateway 0 or 1 sends."""
    ends = f"src 2001:db8:e::{1 + sender} dst 2001:db8:e::{2 - sender}"
    key = key_text(random.Random(spi).randbytes(20))
    algorithm = f"aead_algo aes-128-gcm aead_key {key}"
    return f"sa {way} {spi} {algorithm} mode ipv6-tunnel {ends} for {1000 + sender} {options}"


@support.needs_tools("ip", "ethtool", "ping")
class Gateways(live.Case):
    """left - gateway 0 - gateway 1 - right. Both gateways run in the middle namespace."""

    namespace = namespaces.Bridge.namespace
    wire = namespaces.Bridge.wire
    pings = namespaces.Bridge.pings

    def setUp(self):
        super().setUp()
        self.left, self.middle, self.right = (self.namespace(name) for name in "lmr")
        self.wire(self.left, "in0", (LEFT, "2001:db8::1"), 1500)
        self.wire(self.right, "in1", (RIGHT, RIGHT6), 1500)
        run(*self.middle, "ip", "link", "add", "out0", "type", "veth", "peer", "name", "out1")
        for name in ("out0", "out1"):
            run(*self.middle, "ip", "link", "set", name, "addrgenmode", "none")
            run(*self.middle, "ip", "link", "set", name, "up")
        self.gateways = [self.gateway(side) for side in (0, 1)]
        # Only now, or the hosts' first announcements would be sent to a port that is not open yet.
        for gateway in self.gateways:
            self.assertIn(live.READY, gateway.ask("start"))

    def gateway(self, side):
        lines = []
        for way, sender in (("out", side), ("in", 1 - side)):
            lines += [f"sp ipv{version} {way} esp protect {1000 + sender}" for version in (4, 6)]
            lines += [sa_line(way, 1000 + sender, sender)]
        rules = self.file(f"gateway{side}.cfg", "\n".join(lines))
        ports = [
            f"net_af_packet{i},iface={name}{side}{RINGS}" for i, name in enumerate(["in", "out"])
        ]
        outputs = ["--stats", f"stats{side}.json", "--events", f"events{side}.json"]
        arguments = self.command(ports, "-i", "--ipsec", rules, *outputs)
        console = live.Console(self, [*self.middle, support.BIN, *arguments])
        console.expect("> ")
        return console

    def edit(self, side, command):
        self.gateways[side].ask(f"edit ipsec {command}")

    def packets_of(self, side, way):
        """By SPI."""
        shown = self.gateways[side].ask("report ipsec").splitlines()
        sas = [json.loads(line) for line in shown if line.startswith("{")]
        return {sa["spi"]: sa["packets"] for sa in sas if sa["direction"] == way}

    def rekey(self, sender, old, new):
        """As a key daemon would: the receiver first, which keeps the old SA until it is quiet."""
        self.edit(1 - sender, sa_line("in", new, sender))
        self.edit(sender, sa_line("out", new, sender))
        sent = self.packets_of(sender, "out")[old]
        self.assertGreater(sent, 0)
        self.edit(sender, f"delete sa out {old}")
        self.wait_until(lambda: self.packets_of(1 - sender, "in")[old] == sent, "the old SA's last")
        self.edit(1 - sender, f"delete sa in {old}")
        self.assertEqual(list(self.packets_of(1 - sender, "in")), [new])

    def test_ping_and_a_transfer_through_a_rekey(self):
        self.assertTrue(self.pings(RIGHT))
        self.assertTrue(self.pings(RIGHT6))
        self.assertTrue(self.pings(RIGHT, "-M", "dont", "-s", 1472))

        pipes = {"stdout": subprocess.PIPE, "stdin": subprocess.PIPE}
        server = self.spawn([*self.right, sys.executable, "-c", namespaces.SERVER], **pipes)
        self.assertEqual(server.stdout.readline(), b"listening\n")
        # The transfer cannot end before its input does, which is after the rekey.
        client = self.spawn([*self.left, sys.executable, "-c", CLIENT, RIGHT, MEGABYTES], **pipes)
        self.wait_until(lambda: self.packets_of(1, "in")[1000] > 500, "the transfer")
        for sender in (0, 1):
            self.rekey(sender, 1000 + sender, 2000 + sender)
        sent, received = client.communicate(timeout=support.TIMEOUT_S)[0].split()
        self.assertEqual(sent, received)
        self.assertGreater(self.packets_of(1, "in")[2000], 0)

        self.edit(0, sa_line("out", 3000, 0, "hard_seconds 1").replace("for 1000", ""))
        events = self.dir / "events0.json"
        self.wait_until(lambda: "hard_seconds" in events.read_text(), "an idle SA's end")
        self.assertTrue(self.pings(RIGHT))

        for side in (self.left, self.right):
            run(*side, "ip", "link", "set", "eth0", "down")
        for sender in (0, 1):
            spi = 2000 + sender
            self.wait_until(
                lambda s=sender, n=spi: self.packets_of(s, "out")[n]
                == self.packets_of(1 - s, "in")[n],
                "every packet to arrive",
            )
        for gateway in self.gateways:
            gateway.type("quit\n")
            gateway.wait()
        stats = [self.stats(f"stats{side}.json") for side in (0, 1)]
        for side in stats:
            # The sender has to learn the path's MTU, and a port that is down takes nothing.
            self.assertLessEqual(
                set(side["dropped"]), {"esp.too_big", "esp.fragment_taken", "tx.full"}
            )
            self.assertGreater(side["counters"]["esp.reassembled"], 0)
        self.assertGreater(stats[0]["counters"]["esp.icmp_sent"], 0)


if __name__ == "__main__":
    support.main()
