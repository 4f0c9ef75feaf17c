# SPDX-License-Identifier: BSD-3-Clause

"""Every port must send the frames that Open vSwitch's does, and every flow count the same."""

import contextlib
import hashlib
import os
import random
import struct
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))

import live
import ovs
import support
from flow_maker import N_PORTS, Maker

VERSIONS = {False: "OpenFlow10", True: "OpenFlow13"}
NAMES = ",".join(f"p{port + 1}={port}" for port in range(N_PORTS))
# Fixed unless asked for: other tables can meet oddities of Open vSwitch that Maker does not avoid.
SEED = int(os.environ.get("WARPLINE_TEST_SEED") or 3)

# Digests of what Open vSwitch 3.1 sends for fixed seeds, for machines that lack it.
RECORDED = {
    (1, False): "85d46dcad2a1352226478f7a7db64007",
    (2, True): "28fbe1049373dcb30f5d58a656c26581",
}

# Each flow writes its number into the frame.
REAL_FLOWS = "".join(
    f"priority={100 - number},{match},actions=mod_dl_src:2:0:0:0:0:{number:x},{actions}\n"
    for number, (match, actions) in enumerate(
        [
            ("ip,nw_frag=yes", "mod_nw_tos:8,2"),
            ("ipv6,nw_frag=yes", "mod_nw_tos:8,2"),
            ("tcp,tp_dst=0/0xfc00", "mod_nw_dst:192.0.2.1,mod_tp_dst:8080,2"),
            ("tcp,tcp_flags=+ack", "mod_nw_src:192.0.2.2,mod_tp_src:1,mod_vlan_vid:9,3"),
            ("udp,tp_src=1/1", "mod_nw_src:192.0.2.3,mod_tp_src:2,strip_vlan,3"),
            ("sctp", "mod_tp_dst:3,4"),
            ("icmp,icmp_type=8", "dec_ttl,4"),
            # No new address: Open vSwitch leaves the checksum of an atomic fragment as it was.
            ("tcp6,tp_src=0/1", "mod_tp_dst:4,2"),
            ("udp6", "set_field:1::2->ipv6_dst,mod_tp_src:5,3"),
            ("icmp6,icmp_type=0", "4"),
            ("ip,nw_proto=0", "4"),
            ("ipv6,nw_proto=0", "4"),
            ("ip", "mod_nw_dst:192.0.2.4,2"),
            ("ipv6", "set_field:1::3->ipv6_dst,3"),
            ("arp,arp_op=1", "set_field:192.0.2.5->arp_spa,4"),
            ("dl_type=0x5ff", "2"),
            ("vlan_tci=0x1000/0x1000", "mod_vlan_pcp:1,3"),
            ("in_port=1", "4"),
        ]
    )
)


def digest(sent):
    return hashlib.sha256(repr([sorted(frames) for frames in sent]).encode()).hexdigest()[:32]


def recorded_case(seed, modern):
    maker = Maker(random.Random(seed))
    return maker.table(1000, modern), maker.traffic(6000)


class Case(live.Case):
    def forward(self, flows, traffic):
        """What each port sends, and the packets of each line."""
        self.file("flows", flows)
        outputs = ["--trace", "trace.json", "--rule-hits", "hits.json"]
        settings = ["--set", f"openflow.ports={NAMES}"]
        run = self.start(self.pcap_ports(*traffic), "--openflow", "flows", *outputs, *settings)
        self.await_traced(sum(map(len, traffic)))
        run.stop()
        self.assertEqual(self.stats()["counters"]["tx.copies_lost"], 0)
        hits = support.read_json_lines(self.dir / "hits.json")
        return [self.sent(port) for port in range(N_PORTS)], {h["line"]: h["hits"] for h in hits}


class Recorded(Case):
    def test_fixed_tables(self):
        for case, expected in RECORDED.items():
            self.assertEqual(digest(self.forward(*recorded_case(*case))[0]), expected)


@support.needs_tools(*ovs.TOOLS)
class Running(Case):
    maxDiff = None

    def setUp(self):
        super().setUp()
        self.switch = ovs.Switch(self, N_PORTS)

    def explain(self, traffic, ours, theirs):
        """The first frame that was treated differently, which its last bytes name."""
        odd = min((ours - theirs) + (theirs - ours), key=lambda sent: sent[1][-4:])[1][-4:]
        arrival, frame = next(
            (port, frame) for port in range(N_PORTS) for frame in traffic[port] if frame[-4:] == odd
        )
        trace = self.switch.run(
            "ovs-appctl", "-t", next(self.switch.dir.glob("ovs-vswitchd.*.ctl")),
            "ofproto/trace", "br0", f"in_port={arrival + 1}", frame.hex(),
        )  # fmt: skip
        lines = [f"{len(ours - theirs)} frames differ", f"in     {arrival} {frame.hex()}"]
        for name, sent in (("ours  ", ours), ("theirs", theirs)):
            lines += [f"{name} {p} {data.hex()}" for p, data in sent.elements() if data[-4:] == odd]
        return "\n".join([*lines, trace])

    def compare(self, flows, traffic):
        """`flows` is what the switch holds."""
        sent, hits = self.forward(flows, traffic)
        ours, theirs = (
            Counter((port, frame) for port, frames in enumerate(side) for frame in frames)
            for side in (sent, self.switch.forward(traffic))
        )
        if ours != theirs:
            self.fail(self.explain(traffic, ours, theirs))
        self.assertGreater(ours.total(), sum(map(len, traffic)) / 2)
        return hits

    def test_random_tables(self):
        maker = Maker(random.Random(SEED))
        for modern, version in VERSIONS.items():
            flows = maker.table(600, modern)
            self.switch.load(flows, version)
            hits = self.compare(flows, maker.traffic(4000))
            self.assertEqual(hits, self.switch.hits())
            self.assertGreater(sum(n > 0 for n in hits.values()), 100)

    @support.cpu_only
    def test_tables_as_they_are_dumped(self):
        maker = Maker(random.Random(SEED))
        for modern, options in ((False, ["--names"]), (True, [])):
            self.switch.load(maker.table(600, modern), VERSIONS[modern])
            self.compare(self.switch.dump(VERSIONS[modern], *options), maker.traffic(2000))

    @support.needs_data
    def test_real_captures(self):
        frames = []
        for path in sorted((support.DATA / "pcaps").rglob("*.*cap")):
            with contextlib.suppress(KeyError, ValueError):
                link, packets = support.parse_pcap(path.read_bytes())
                whole = [p.data for p in packets if 14 <= len(p.data) == p.wire_len <= 1500]
                frames += whole[:60] * (link == support.ETHERNET)
        frames = [frame + struct.pack("!I", number) for number, frame in enumerate(frames)]
        self.switch.load(REAL_FLOWS, VERSIONS[False])
        self.compare(REAL_FLOWS, [frames, [], [], []])

    @support.cpu_only
    def test_the_digests_are_those_of_open_vswitch(self):
        digests = {}
        for seed, modern in RECORDED:
            flows, traffic = recorded_case(seed, modern)
            self.switch.load(flows, VERSIONS[modern])
            digests[seed, modern] = digest(self.switch.forward(traffic))
        self.assertEqual(digests, RECORDED)


if __name__ == "__main__":
    support.main()
