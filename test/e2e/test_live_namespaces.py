# SPDX-License-Identifier: BSD-3-Clause

"""Linux's own ping and TCP through warpline, between network namespaces that the test makes."""

import hashlib
import os
import random
import subprocess
import sys

import live
import support

LEFT, RIGHT = "192.0.2.1", "192.0.2.80"
RIGHT6 = "2001:db8::80"

SERVER = """
import hashlib, socket
with socket.create_server(("::", 80), family=socket.AF_INET6, dualstack_ipv6=True) as server:
    print("listening", flush=True)
    while True:
        with server.accept()[0] as peer, peer.makefile("rb") as stream:
            digest = hashlib.sha256()
            while chunk := stream.read(1 << 16):
                digest.update(chunk)
            peer.sendall(digest.hexdigest().encode())
"""

CLIENT = """
import random, socket, sys
address, megabytes, patience_s = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
with socket.create_connection((address, 80), patience_s) as peer:
    peer.sendall(random.Random(1).randbytes(megabytes << 20))
    peer.shutdown(socket.SHUT_WR)
    print(peer.makefile().read())
"""


def run(*command, check=True):
    return subprocess.run(
        list(map(str, command)), capture_output=True, text=True, check=check, timeout=100
    )


@support.needs_tools("ip", "ethtool", "ping")
class Bridge(live.Case):
    """left - middle - right, with warpline on the middle's two interfaces."""

    def setUp(self):
        super().setUp()
        self.left, self.middle, self.right = (self.namespace(name) for name in "lmr")

    def namespace(self, name):
        name = f"warpline-{os.getpid()}-{name}"
        made = run("ip", "netns", "add", name, check=False)
        if made.returncode != 0:
            self.skipTest(f"cannot make a network namespace: {made.stderr.strip()}")
        self.addCleanup(run, "ip", "netns", "delete", name)
        return ["ip", "netns", "exec", name]

    def wire(self, side, inner, addresses, mtu):
        pair = ["type", "veth", "peer", "name", "eth0", "netns", side[-1]]
        made = run(*self.middle, "ip", "link", "add", inner, *pair, check=False)
        if made.returncode != 0:
            self.skipTest(f"cannot make a veth pair: {made.stderr.strip()}")
        run(*self.middle, "ip", "link", "set", inner, "addrgenmode", "none")
        run(*self.middle, "ip", "link", "set", inner, "mtu", mtu, "up")
        run(*side, "ethtool", "-K", "eth0", "tx", "off")
        run(*side, "ip", "link", "set", "eth0", "mtu", mtu, "up")
        run(*side, "ip", "address", "add", f"{addresses[0]}/24", "dev", "eth0")
        run(*side, "ip", "address", "add", f"{addresses[1]}/64", "dev", "eth0", "nodad")

    def bridge(self, *args, mtu=1500, port_args="", workers=1):
        self.wire(self.left, "left", (LEFT, "2001:db8::1"), mtu)
        self.wire(self.right, "right", (RIGHT, RIGHT6), mtu)
        server = self.spawn([*self.right, sys.executable, "-c", SERVER], stdout=subprocess.PIPE)
        self.assertEqual(server.stdout.readline(), b"listening\n")
        ports = [
            f"net_af_packet{i},iface={name}{port_args}" for i, name in enumerate(["left", "right"])
        ]
        return self.start(ports, *args, prefix=self.middle, workers=workers)

    def pings(self, address, *args, patience_s=10):
        command = ["ping", "-c", 1, "-W", patience_s, *args, address]
        return run(*self.left, *command, check=False).returncode == 0

    def send(self, address, megabytes, patience_s):
        arguments = [address, megabytes, patience_s]
        return run(*self.left, sys.executable, "-c", CLIENT, *arguments, check=False)

    def assert_transfers(self, address, megabytes):
        done = self.send(address, megabytes, support.TIMEOUT_S)
        digest = hashlib.sha256(random.Random(1).randbytes(megabytes << 20)).hexdigest()
        self.assertEqual(done.stdout.strip(), digest, done.stderr)

    def test_ping_and_a_large_transfer(self):
        bridge = self.bridge()
        self.assertTrue(self.pings(RIGHT))
        self.assertTrue(self.pings(RIGHT6))
        self.assert_transfers(RIGHT, 64)
        bridge.stop()
        self.assertGreater(self.stats()["forwarded"], (64 << 20) // 1500)
        self.assertFalse(self.pings(RIGHT, patience_s=1))

    def test_rules_block_them(self):
        rules = (
            f"drop icmp from {LEFT} to any\ndrop tcp from any to {RIGHT} port 80\ndefault allow\n"
        )
        bridge = self.bridge("--firewall", self.file("rules.fw", rules), "--rule-hits=hits.json")
        self.assertFalse(self.pings(RIGHT, patience_s=1))
        self.assertIn("timed out", self.send(RIGHT, 1, 1).stderr)
        self.assertTrue(self.pings(RIGHT6))
        self.assert_transfers(RIGHT6, 1)
        bridge.stop()
        hits = {
            rule["line"]: rule["hits"] for rule in support.read_json_lines(self.dir / "hits.json")
        }
        self.assertEqual(hits[1], 1)
        self.assertGreater(hits[2], 0)
        self.assertEqual(self.stats()["dropped"]["firewall.denied"], hits[1] + hits[2])

    def test_jumbo_frames_with_the_bridge_sample(self):
        frames = ",framesz=10240,blocksz=40960"
        config = support.ROOT / "config/bridge.ini"
        bridge = self.bridge("--config", config, mtu=9000, port_args=frames)
        self.assertTrue(self.pings(RIGHT, "-M", "do", "-s", 8972))
        self.assertTrue(self.pings(RIGHT6, "-s", 30000))
        self.assert_transfers(RIGHT, 16)
        bridge.stop()
        counters = self.stats()["counters"]
        self.assertGreater(counters["port.1.tx_bytes"] / counters["port.1.tx_packets"], 4000)

    def test_several_lanes_on_several_queues(self):
        bridge = self.bridge("--rxq=4", port_args=",qpairs=2", workers=2)
        self.assertTrue(self.pings(RIGHT))
        self.assert_transfers(RIGHT, 8)
        self.assert_transfers(RIGHT6, 8)
        self.assertIn("4 lanes", bridge.stop())
        self.stats()


if __name__ == "__main__":
    support.main()
