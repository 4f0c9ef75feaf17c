# SPDX-License-Identifier: BSD-3-Clause

"""--openflow and --l2 as a user meets them: traces, counters, ports, the prompt, and bad files."""

import ipaddress
import json
import struct
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))

import live
import support
from flow_maker import checksum
from support import arp_frame, ip_frame, tcp_frame, udp_frame

FLOWS = """\
NXST_FLOW reply (xid=0x4):
 cookie=0x0, duration=9.1s, table=0, n_packets=3, n_bytes=180, idle_age=2, udp,tp_dst=1 actions=drop
udp,tp_dst=2,actions=LOCAL
udp,tp_dst=3,actions=controller(reason=action,max_len=64)
udp,tp_dst=4,actions=output:1  # the arrival port
udp,tp_dst=5,actions=in_port
udp,tp_dst=6,actions=output:"eth9",CONTROLLER:65535
udp,tp_dst=7,actions=flood
udp,tp_dst=8,actions=2,mod_dl_src:02:00:00:00:00:08,enqueue:100:1
udp,tp_dst=9,actions=2
udp,tp_dst=9,actions=3
"""

BAD_FLOWS = {
    "colour=red,actions=1": "'colour'",
    "ip,actions=paint": "'paint'",
    "table=1,actions=1": "table '1'",
    "actions=resubmit(,1)": "'resubmit'",
    "actions=goto_table:1": "'goto_table'",
    "actions=ct(commit),1": "'ct'",
    "reg0=1,actions=1": "'reg0'",
    "actions=load:1->NXM_NX_REG0[]": "'reg0'",
    "actions=set_field:1->in_port": "in_port cannot be set",
    "ip,nw_dst=10.0.0.256,actions=1": "'10.0.0.256'",
    "ip,nw_dst=10.0.0.0/33,actions=1": "33",
    "ip,nw_dst=::1,actions=1": "IPv4",
    "dl_src=02:00:00:00:00,actions=1": "MAC address",
    "nw_dst=10.0.0.1,actions=1": "add ip or arp",
    "ip,tp_dst=80,actions=1": "add tcp",
    "tcp,udp,actions=1": "contradicts",
    "tcp,tp_dst=65536,actions=1": "too large",
    "dl_vlan=4096,actions=1": "too large",
    "priority=65536,actions=1": "too large",
    "priority=-1,actions=1": "write a number",
    "ip": "no actions",
    "actions=output:0": "no port 0",
    "actions=output:65": "no port 65",
    "in_port=eth0,actions=1": "openflow.ports",
    "actions=drop,1": "only action",
    "actions=push_vlan:0x800": "0x8100",
}

BAD_ADDRESSES = {
    "02:00:00:00:00:0g 1": "MAC address",
    "02:00:00:00:00:02": "port is missing",
    "02:00:00:00:00:02 64": "too large",
    "02:00:00:00:00:02 1 2": "too many",
    "01:00:5e:00:00:01 1": "multicast",
    "02:00:00:00:00:01 2": "line 1",
}


def addressed(mac):
    return bytes.fromhex(mac) + udp_frame(53)[6:]


class Offline(support.Case):
    def verdicts(self, frames, *args):
        self.warpline("--read", self.capture(frames), "--trace", "trace.json", *args)
        trace = support.read_json_lines(self.dir / "trace.json")
        return [(line.get("line"), line.get("reason", line["ports"])) for line in trace]

    def test_openflow(self):
        frames = [udp_frame(port) for port in range(1, 10)] + [tcp_frame(1)]
        options = ["--openflow", self.file("flows", FLOWS), "--write", "out.pcap"]
        options += ["--dump-flows", "dump"]
        self.assertEqual(
            self.verdicts(frames, *options, "--set", "openflow.ports=eth9=9,100=7"),
            [
                (2, "openflow.drop"),
                (3, "openflow.local"),
                (4, "openflow.controller"),
                (5, "openflow.no_port"),
                (6, [0]),
                (7, [9]),
                (8, [1, 2, 7, 9]),
                (9, [1, 7]),
                (11, [2]),
                (None, "openflow.miss"),
            ],
        )
        dump = (self.dir / "dump").read_text()
        self.assertIn("n_packets=1, n_bytes=42, priority=32768,udp,tp_dst=9 actions=3\n", dump)
        copy = frames[7][:11] + b"\x08" + frames[7][12:]
        written = [packet.data for packet in support.read_pcap(self.dir / "out.pcap")]
        self.assertEqual(written, [*frames[4:8], copy, frames[8]])

    def test_every_copy_has_room_and_is_in_the_trace(self):
        actions = ",".join(f"mod_vlan_vid:{port},{port}" for port in range(2, 9))
        flows = self.file("flows", f"actions={actions}")
        verdicts = self.verdicts([udp_frame(53, bytes(1400))] * 1000, "--openflow", flows)
        self.assertEqual(verdicts, [(1, list(range(1, 8)))] * 1000)

    def test_the_data_of_a_later_fragment_stays(self):
        frame = udp_frame(53, bytes(20))
        frame = frame[:21] + b"\x10" + frame[22:40] + b"\xab\xcd" + frame[42:]
        flows = self.file("flows", "ip,actions=mod_nw_src:192.0.2.1,mod_tp_dst:9,2")
        self.verdicts([frame], "--openflow", flows, "--write", "out.pcap")
        [packet] = support.read_pcap(self.dir / "out.pcap")
        self.assertEqual(packet.data[26:], bytes([192, 0, 2, 1]) + frame[30:])

    def test_the_checksum_behind_a_routing_header_keeps_its_destination(self):
        def routed(src, dst):
            last = ipaddress.ip_address("2001:db8::9").packed
            udp = struct.pack("!HHH", 1, 2, 8)
            udp += checksum(ipaddress.ip_address(src).packed + last + b"\0\x08\0\x11" + udp)
            return ip_frame(43, bytes([17, 2, 0, 1, 0, 0, 0, 0]) + last + udp, src, dst)

        flows = self.file("flows", "actions=set_field:a::1->ipv6_src,set_field:b::2->ipv6_dst,2")
        self.verdicts([routed("1::1", "2::2")], "--openflow", flows, "--write", "out.pcap")
        self.assertEqual(support.read_pcap(self.dir / "out.pcap")[0].data, routed("a::1", "b::2"))

    def test_l2(self):
        table = self.file("macs", "02:00:00:00:00:0A 0\n02-00-00-00-00-0b\t3\n0200.0000.000c 5\n")
        macs = ("02000000000a", "02000000000b", "02000000000c", "02000000000d", "01005e000001")
        frames = [*map(addressed, macs), arp_frame(), bytes(13)]
        self.assertEqual(
            [ports for _, ports in self.verdicts(frames, "--l2", table, "--in-port", 3)],
            [[0], "l2.same_port", [5], [0, 5], [0, 5], [0, 5], "l2.runt"],
        )


@support.cpu_only
class BadInput(support.Case):
    def refusal(self, *args):
        return self.invoke("--check", *args, status=2).stderr

    def test_a_bad_line_is_named(self):
        for option, good, lines in (
            ("--openflow", "actions=drop", BAD_FLOWS),
            ("--l2", "02:00:00:00:00:01 1", BAD_ADDRESSES),
        ):
            for line, words in lines.items():
                with self.subTest(line):
                    self.file("rules", f"{good}\n\n{line}\n")
                    message = self.refusal(option, "rules")
                    self.assertIn("rules:3: ", message)
                    self.assertIn(words, message)

    def test_what_does_not_go_together(self):
        self.file("empty", "")
        raw = self.capture([udp_frame(53)[14:]], link=101)
        self.assertIn("use one", self.refusal("--l2", "empty", "--openflow", "empty"))
        self.assertIn("NAME=PORT", self.refusal("--openflow", "empty", "--set", "openflow.ports=a"))
        self.assertIn("--openflow", self.refusal("--dump-flows", "dump"))
        for option in ("--l2", "--openflow"):
            self.assertIn("needs Ethernet", self.refusal(option, "empty", "--read", raw))


class Live(live.Case):
    @support.cpu_only
    def test_a_port_that_does_not_exist(self):
        for option, text in (
            ("--l2", "\n2:0:0:0:0:1 2"),
            ("--openflow", "actions=2\nip actions=3"),
        ):
            self.file("rules", text)
            self.refused(
                self.command(live.NULL_PORTS, option, "rules"), "rules:2: DPDK port 2 does not"
            )

    def test_a_flood_reaches_ports_that_the_file_does_not_name(self):
        frames = [addressed("02000000000a"), arp_frame()]
        self.file("macs", "02:00:00:00:00:0a 2")
        run = self.start(self.pcap_ports(frames, [], []), "--l2", "macs", "--set", "l2.learn=true")
        self.await_sent(3, 0, 1, 2)
        run.stop()
        self.assertEqual([self.sent(port) for port in range(3)], [[], frames[1:], frames])

    def test_flows_change_at_the_prompt(self):
        self.file("flows", "priority=1,actions=drop")
        ports = ["net_null0", "net_null1,no-rx=1"]
        run = self.start(ports, "--openflow", "flows", "-i", "-a", ready=live.PROMPT)
        self.assertIn("does not exist", run.ask("edit openflow add in_port=1,actions=output:3"))
        run.ask("edit openflow add in_port=1,hard_timeout=2 actions=output:2")
        self.assertIn("in_port=1 actions=output:2", run.ask("report openflow"))
        self.wait_until(lambda: "output:2" not in run.ask("report openflow"), "the timeout")
        run.type("quit\n")
        run.wait()
        self.assertGreater(self.stats()["forwarded"], 0)

    def test_the_timeouts_of_a_file_count_from_the_start_and_from_a_reload(self):
        self.file(
            "flows",
            "priority=3,hard_timeout=600,idle_timeout=500,in_port=1,actions=output:2\n"
            "priority=2,hard_timeout=1,in_port=2,actions=output:1\n",
        )
        ports = ["net_null0", "net_null1,no-rx=1"]
        run = self.start(ports, "--openflow", "flows", "-i", "-a", ready=live.PROMPT)
        young_and_used = r"duration=\d{1,2}\.\d+s, table=0, n_packets=[1-9].*output:2"
        for command in ("reload", "stop"):
            self.wait_until(lambda: "output:1" not in run.ask("report openflow"), "the timeout")
            self.assertRegex(run.ask("report openflow"), young_and_used)
            run.ask(command)
        run.type("quit\n")
        run.wait()
        self.assertNotIn("openflow.miss", self.stats()["dropped"])


class Benchmark(support.Case):
    def test_every_packet_leaves_by_its_port(self):
        bench = Path(support.BIN).parents[1] / "bench/warpline-bench"
        sizes = "--seconds 0.05 --runs 1 --megabytes 5 --cores 2 --rows openflow,changes,l2"
        command = [bench, *sizes.split(), "--engine", support.ENGINE, "--json", "out.json"]
        self.assertEqual(self.spawn(command).wait(support.TIMEOUT_S), 0)
        results = json.loads((self.dir / "out.json").read_text())["results"]
        self.assertEqual([r["row"] for r in results], ["openflow", "changes", "l2", "l2"])
        for result in results:
            self.assertTrue(0 < result["forwarded"] == result["packets"], result)


if __name__ == "__main__":
    support.main()
