# SPDX-License-Identifier: BSD-3-Clause

"""The report of --monitor equals a plain count of the packets that were sent."""

import ipaddress
import json
import re

import traffic  # isort: skip
import live
import support
from traffic import packet


class Report(traffic.Checks, support.Case):
    def test_random_traffic(self):
        packets = traffic.random_traffic(support.seeded_random(), 20_000, 3000)
        report = self.monitor(packets, "--nb-cores=3")
        self.assert_report(report, packets)
        v6 = [sent.wire_len for sent in packets if sent.src and ":" in sent.src]
        self.assertEqual(report["ipv6"], {"packets": len(v6), "bytes": sum(v6)})
        names = {row["name"] for row in report["protocols"]}
        self.assertEqual(names, {"tcp", "udp", "icmp", "icmp6", "esp", "ip-253", "arp"})

    def test_bytes_pass_32_bits(self):
        packets = [packet("10.0.0.1", "10.0.0.1")._replace(wire_len=2**30 + i) for i in range(600)]
        self.assert_report(self.monitor(packets), packets)

    def test_no_packets(self):
        self.assert_report(self.monitor([]), [])

    def test_only_what_the_filter_passes(self):
        packets = [packet("10.0.0.1", f"10.0.1.{i}", 6 if i % 3 else 17) for i in range(100)]
        self.assert_report(self.monitor(packets, "--filter=udp"), packets[::3])

    @support.cpu_only
    def test_the_longest_named_network_wins(self):
        named = [*map(ipaddress.ip_network, ["10.1.2.0/23", "10.0.0.0/15", "a00:1::/96"])]

        def network_of(address):
            own = (net for net in named if ipaddress.ip_address(address) in net)
            length = 48 if ":" in address else 20
            return str(next(own, ipaddress.ip_network((address, length), strict=False)))

        packets = traffic.random_traffic(support.seeded_random(), 2000, 500)
        settings = [
            "networks=10.0.0.0/15, a00:1::/96,10.1.2.0/23",
            "ipv4_prefix=20",
            "ipv6_prefix=48",
        ]
        report = self.monitor(packets, *(f"--set=monitor.{setting}" for setting in settings))
        self.assert_report(report, packets, network_of)

    @support.cpu_only
    def test_bad_input(self):
        run = ["--read", self.capture([support.arp_frame()])]
        done = self.warpline(*run, "--monitor=-", "--set=monitor.networks=10.0.0.0/33", status=2)
        self.assertIn("monitor.networks", done.stderr)
        self.assertIn("input", self.warpline(*run, "--monitor=in.pcap", status=2).stderr)
        self.assertIn("incomplete", self.warpline(*run, "--monitor=/dev/full", status=1).stderr)


class FullTables(traffic.Checks, support.Case):
    def check(self, max_hosts, max_pairs):
        """Those that came first are listed exactly, and the rest is under "other"."""
        packets = traffic.random_traffic(support.seeded_random(), 8000, 3000)
        sizes = (
            f"--set=monitor.max_hosts={max_hosts}",
            f"--set=monitor.max_conversations={max_pairs}",
        )
        report = self.monitor(packets, "--nb-cores=3", *sizes)
        got, wanted = traffic.lists_of(report), traffic.count_plainly(packets)
        for name, room, keys in (
            ("hosts", max_hosts, traffic.TWO_WAYS),
            ("conversations", max_pairs, traffic.ONE_WAY),
        ):
            rows = list(wanted[name].items())
            self.assert_same_rows(got[name], dict(rows[:room]), name)
            rest = [sum(counts[i] for _, counts in rows[room:]) for i in range(len(keys))]
            self.assertEqual(traffic.numbers(report["other"][name], keys), rest)
        self.assertEqual(got["protocols"], wanted["protocols"])
        self.assertEqual(report["bytes"], sum(sent.wire_len for sent in packets))
        unlisted = report["other"]["conversations"]["packets"]
        self.assertEqual(self.stats()["counters"]["monitor.table_full"], unlisted)
        addresses = len(wanted["hosts"])
        self.assertEqual(report["unique_ips_exact"], addresses <= max_hosts)
        self.assertAlmostEqual(report["unique_ips"], addresses, delta=addresses * 0.04)

    def test_conversations(self):
        self.check(10_000, 700)

    def test_hosts(self):
        self.check(300, 10_000)

    def test_both(self):
        self.check(1, 1)


class Live(traffic.Checks, live.Case):
    def test_lanes_share_the_tables(self):
        rng = support.seeded_random()
        packets = [s for s in traffic.random_traffic(rng, 3000, 300) if len(s.frame) == s.wire_len]
        ports = self.pcap_ports(*([sent.frame for sent in packets[i::2]] for i in range(2)))
        run = self.start(ports, "--rxq=2", "--monitor=report.json", "--trace=trace.json", workers=2)
        self.await_traced(len(packets))
        run.stop()
        self.assert_report(self.report(), packets)

    def test_questions_at_the_prompt(self):
        packets = [packet(f"10.0.{i % 2}.{i}", "192.0.2.1") for i in range(30) for _ in range(i)]
        ports = self.pcap_ports([sent.frame for sent in packets], [])
        run = self.start(ports, "-ia", "--monitor=report.json")
        self.await_sent(len(packets), 1)
        start = len(run.text)
        run.type("report monitor hosts sort=packets limit=3 within=10.0.0.0/24\n")
        run.expect("]}", start)
        answer = json.loads(re.search("{.*}", run.text[start:])[0])
        self.assertEqual(
            [row["ip"] for row in answer["hosts"]], [f"10.0.0.{i}" for i in (28, 26, 24)]
        )
        self.assertEqual(answer["n_hosts"], 14)
        run.type("report monitor sort=size\n")
        run.expect("has no request 'sort=size'")
        run.stop()


support.main()
