# SPDX-License-Identifier: BSD-3-Clause

"""Random traffic with a record of each packet, and the lists that a plain count of it gives."""

import collections
import ipaddress
import json
import sys
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))
import support

START_NS = 1_700_000_000 * 10**9
ARP = 0x0806


class Sent(NamedTuple):
    """A packet, and what it is. Without addresses, `proto` is the ether type."""

    frame: bytes
    wire_len: int
    src: str | None
    dst: str | None
    proto: int
    sport: int = 0
    dport: int = 0
    vlan: int = 0
    tcp_flags: int = 0

    @property
    def ip_len(self):
        return self.wire_len - 14 - 4 * bool(self.vlan)


def packet(src, dst, proto=17, ports=(1024, 53), size=0, vlan=0, flags=0x10):
    """For ICMP, the ports are the type and the code."""
    if proto == 17:
        frame = support.udp_frame(ports[1], bytes(size), ports[0], src=src, dst=dst)
    elif proto == 6:
        frame = support.tcp_frame(ports[1], bytes(size), ports[0], flags, src=src, dst=dst)
    elif proto in (1, 58):
        frame = support.ip_frame(proto, bytes(ports) + bytes(6 + size), src, dst)
    else:
        frame, ports = support.ip_frame(proto, bytes(8 + size), src, dst), (0, 0)
    if vlan:
        frame = frame[:12] + b"\x81\x00" + vlan.to_bytes(2, "big") + frame[12:]
    return Sent(frame, len(frame), src, dst, proto, *ports, vlan, flags if proto == 6 else 0)


def random_traffic(rng, count, n_hosts):
    """A few hosts have most of it, often in trains. Some frames are cut, and some are not IP."""
    v4 = [str(ipaddress.ip_address(10 << 24 | rng.getrandbits(18))) for _ in range(n_hosts)]
    # Their first words are IPv4 addresses in use, and they differ in one word each.
    v6 = [
        str(
            ipaddress.ip_address(10 << 120 | 1 << 96 | rng.getrandbits(12) << 32 * rng.randrange(3))
        )
        for _ in range(n_hosts // 4)
    ]
    v4[:2] = "10.0.0.1", "0.0.0.0"
    v6[:2] = "a00:1::", "::"
    packets = []
    while len(packets) < count:
        hosts = v6 if rng.random() < 0.3 else v4
        src, dst = (hosts[int(len(hosts) * rng.random() ** 4)] for _ in range(2))
        proto = rng.choice([6, 6, 17, 17, 58 if hosts is v6 else 1, 50, 253])
        ports, vlan = (rng.choice([3, 200]), rng.randrange(3)), rng.choice([0, 0, 7])
        for _ in range(rng.choice([1] * 60 + [3, 3, 70])):
            sent = packet(src, dst, proto, ports, rng.randrange(200), vlan, 1 << rng.randrange(6))
            packets.append(sent._replace(frame=sent.frame[:80]) if rng.random() < 0.1 else sent)
        if rng.random() < 0.02:
            packets.append(Sent(support.arp_frame(), 42, None, None, ARP))
    return packets


def pcap_of(packets, times_s=None):
    times_s = times_s or [i / 1e6 for i in range(len(packets))]
    return support.pcap_bytes(
        support.Packet(sent.frame, START_NS + round(time_s * 1e9), sent.wire_len)
        for sent, time_s in zip(packets, times_s, strict=True)
    )


def default_network(address):
    return str(ipaddress.ip_network((address, 64 if ":" in address else 24), strict=False))


def add(counts, at, *amounts):
    for i, amount in enumerate(amounts, at):
        counts[i] += amount


def count_plainly(packets, network_of=default_network):
    """The four lists, each as a dictionary from a row's key to its numbers."""
    hosts = collections.defaultdict(lambda: [0] * 4)
    networks = collections.defaultdict(lambda: [0] * 5)
    pairs = collections.defaultdict(lambda: [0] * 2)
    protocols = collections.defaultdict(lambda: [0] * 2)
    for sent in packets:
        add(protocols["ip_proto" if sent.src else "ether_type", sent.proto], 0, 1, sent.wire_len)
        if sent.src:
            add(pairs[sent.src, sent.dst], 0, 1, sent.wire_len)
            add(hosts[sent.src], 0, 1, sent.wire_len)
            add(hosts[sent.dst], 2, 1, sent.wire_len)
    for address, counts in hosts.items():
        add(networks[network_of(address)], 0, *counts, 1)
    lists = {"hosts": hosts, "networks": networks, "conversations": pairs, "protocols": protocols}
    return {name: dict(rows) for name, rows in lists.items()}


TWO_WAYS = ("tx_packets", "tx_bytes", "rx_packets", "rx_bytes")
ONE_WAY = ("packets", "bytes")


def numbers(row, keys):
    return [row[key] for key in keys]


def lists_of(report):
    """In the form of count_plainly()."""

    def protocol(row):
        kind = "ip_proto" if "ip_proto" in row else "ether_type"
        return kind, row[kind]

    return {
        "hosts": {row["ip"]: numbers(row, TWO_WAYS) for row in report["hosts"]},
        "networks": {
            row["network"]: numbers(row, (*TWO_WAYS, "hosts")) for row in report["networks"]
        },
        "conversations": {
            (row["src"], row["dst"]): numbers(row, ONE_WAY) for row in report["conversations"]
        },
        "protocols": {protocol(row): numbers(row, ONE_WAY) for row in report["protocols"]},
    }


class Checks:
    """For a support.Case."""

    def monitor(self, packets, *args):
        capture = self.file("in.pcap", pcap_of(packets))
        outputs = "--monitor=report.json", "--stats=stats.json"
        self.warpline("--read", capture, *outputs, *args)
        return self.report()

    def report(self):
        return json.loads((self.dir / "report.json").read_text())

    def assert_same_rows(self, got, wanted, what):
        """Names only a few of the differences."""
        wrong = [key for key in got.keys() | wanted.keys() if got.get(key) != wanted.get(key)]
        shown = [(key, got.get(key), wanted.get(key)) for key in wrong[:5]]
        self.assertEqual(shown, [], f"{len(wrong)} {what} differ")

    def assert_report(self, report, packets, network_of=default_network):
        got, wanted = lists_of(report), count_plainly(packets, network_of)
        for name, rows in wanted.items():
            self.assert_same_rows(got[name], rows, name)
            self.assertEqual(len(report[name]), len(rows))
            sizes = [sum(v for k, v in row.items() if "bytes" in k) for row in report[name]]
            self.assertTrue(sizes == sorted(sizes, reverse=True), f"{name} are out of order")
        self.assertEqual(
            numbers(report, (*ONE_WAY, "unique_ips", "unique_ips_exact")),
            [len(packets), sum(sent.wire_len for sent in packets), len(wanted["hosts"]), True],
        )
        self.assertFalse(any(any(part.values()) for part in report["other"].values()))
