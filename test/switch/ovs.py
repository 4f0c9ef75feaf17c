# SPDX-License-Identifier: BSD-3-Clause

"""A private Open vSwitch with a dummy datapath, as the reference for OpenFlow."""

import os
import re
import socket
import struct
import subprocess

import support

TOOLS = ("ovsdb-tool", "ovsdb-server", "ovs-vswitchd", "ovs-vsctl", "ovs-ofctl", "ovs-appctl")
os.environ["PATH"] += ":/usr/sbin"

HELLO, ERROR, PACKET_OUT, BARRIER_REQUEST, BARRIER_REPLY = 0, 1, 13, 18, 19
OUTPUT_TO_TABLE = struct.pack("!HHHH", 0, 8, 0xFFF9, 0)


def message(kind, body=b""):
    return struct.pack("!BBHI", 1, kind, 8 + len(body), 0) + body


class Switch:
    """A bridge whose OpenFlow ports 1 to `n_ports` are named p1, p2, ... and send into files."""

    def __init__(self, case, n_ports):
        self.dir = case.dir / "ovs"
        self.dir.mkdir()
        places = ("OVS_RUNDIR", "OVS_DBDIR", "OVS_LOGDIR", "OVS_SYSCONFDIR")
        self.env = os.environ | dict.fromkeys(places, str(self.dir))
        self.taken = [0] * n_ports
        options = {"env": self.env, "cwd": self.dir, "stderr": subprocess.DEVNULL}

        self.run("ovsdb-tool", "create")
        case.spawn(["ovsdb-server", "--remote=punix:db.sock"], **options)
        case.wait_until((self.dir / "db.sock").exists, "ovsdb-server")
        self.run("ovs-vsctl", "--retry", "--no-wait", "init")
        only_dummies = ["--enable-dummy=override", "--disable-system", "--disable-system-route"]
        case.spawn(["ovs-vswitchd", *only_dummies], **options)
        words = "add-br br0 -- set bridge br0 datapath_type=dummy fail_mode=secure"
        for n in range(1, n_ports + 1):
            words += f" -- add-port br0 p{n} -- set interface p{n} type=dummy ofport_request={n}"
            words += f" options:tx_pcap=p{n}.pcap"
        self.run("ovs-vsctl", *words.split())

    def run(self, *command, text=None):
        done = subprocess.run(
            command,
            env=self.env,
            input=text,
            capture_output=True,
            text=True,
            timeout=support.TIMEOUT_S,
            check=False,
        )
        if done.returncode:
            raise AssertionError(f"{command}\n{done.stderr}")
        return done.stdout

    def load(self, flows, version):
        self.run("ovs-ofctl", "del-flows", "br0")
        self.run("ovs-ofctl", "-O", version, "add-flows", "br0", "-", text=flows)

    def dump(self, version, *options):
        return self.run("ovs-ofctl", "-O", version, *options, "dump-flows", "br0")

    def hits(self):
        """The packets of each flow, by its cookie."""
        pattern = r"cookie=(\w+),.*? n_packets=(\d+)"
        return {
            int(cookie, 0): int(n) for cookie, n in re.findall(pattern, self.dump("OpenFlow13"))
        }

    def forward(self, frames_of_ports):
        """Pass each port's frames through the table, and return what each port sends."""
        with socket.socket(socket.AF_UNIX) as channel:
            channel.settimeout(support.TIMEOUT_S)
            channel.connect(str(self.dir / "br0.mgmt"))
            channel.sendall(message(HELLO))
            for port, frames in enumerate(frames_of_ports, 1):
                head = struct.pack("!IHH", 0xFFFFFFFF, port, len(OUTPUT_TO_TABLE)) + OUTPUT_TO_TABLE
                channel.sendall(b"".join(message(PACKET_OUT, head + frame) for frame in frames))
            channel.sendall(message(BARRIER_REQUEST))
            with channel.makefile("rb") as replies:
                kind = HELLO
                while kind != BARRIER_REPLY:
                    kind, length = struct.unpack("!xBH4x", replies.read(8))
                    body = replies.read(length - 8)
                    if kind == ERROR:
                        raise AssertionError(f"Open vSwitch answers with the error {body.hex()}")
        sent = []
        for port, taken in enumerate(self.taken):
            packets = support.read_pcap(self.dir / f"p{port + 1}.pcap")
            self.taken[port] = len(packets)
            sent.append([packet.data for packet in packets[taken:]])
        return sent
