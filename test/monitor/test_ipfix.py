# SPDX-License-Identifier: BSD-3-Clause

"""The export of --ipfix, as read over loopback by a collector of ours and by nfcapd."""

import collections
import ipaddress
import re
import signal
import socket
import struct
import subprocess
import threading
from pathlib import Path

import traffic  # isort: skip
import live
import support
from traffic import packet

# Information elements, and values of flowEndReason.
BYTES, PACKETS, PROTO, TCP_FLAGS, PORT, VLAN, REASON, START, END = 1, 2, 4, 6, 10, 58, 136, 152, 153
IDLE, ACTIVE, FORCED, NO_ROOM = 1, 2, 4, 5
BUFFER_BYTES = 4 << 20
# A collector on a busy machine keeps up with this, whatever its buffer.
GENTLY = "--set=ipfix.messages_per_s=500"


def free_port():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Collector:
    """Reads messages by RFC 7011, knowing no layout but from their templates."""

    def __init__(self, case, host="127.0.0.1", port=0):
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.case, self.messages, self.open = case, [], True
        self.socket = case.enterContext(socket.socket(family, socket.SOCK_DGRAM))
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, BUFFER_BYTES)
        self.socket.bind((host, port))
        self.socket.settimeout(0.05)
        host = f"[{host}]" if ":" in host else host
        self.option = f"--ipfix={host}:{self.socket.getsockname()[1]}"
        self.reader = threading.Thread(target=self.read)
        self.reader.start()
        case.addCleanup(self.close)

    def read(self):
        while True:
            more = self.open
            try:
                self.messages.append(self.socket.recv(65536))
            except TimeoutError:
                if not more:
                    return

    def close(self):
        self.open = False
        self.reader.join()

    @staticmethod
    def sets(message):
        at = 16
        while at < len(message):
            number, length = struct.unpack_from("!HH", message, at)
            yield number, message[at + 4 : at + length]
            at += length

    def records(self):
        """Each a dictionary from element to value. Lengths and sequence numbers are checked."""
        templates, records = {}, []
        for message in list(self.messages):
            version, length, _, sequence, _ = struct.unpack_from("!HHIII", message)
            self.case.assertEqual((version, length, sequence), (10, len(message), len(records)))
            for number, body in self.sets(message):
                at = 0
                while number == 2 and at < len(body):
                    ident, count = struct.unpack_from("!HH", body, at)
                    templates[ident] = [*struct.iter_unpack("!HH", body[at + 4 :][: 4 * count])]
                    at += 4 + 4 * count
                while at < len(body):
                    records.append({})
                    for element, size in templates[number]:
                        records[-1][element] = int.from_bytes(body[at : at + size], "big")
                        at += size
                self.case.assertEqual(at, len(body))
        return records

    def with_templates(self):
        return [i for i, message in enumerate(self.messages) if 2 in dict(self.sets(message))]


def key_of(record):
    if 8 in record:
        hosts = [str(ipaddress.IPv4Address(record[element])) for element in (8, 12)]
    else:
        hosts = [str(ipaddress.IPv6Address(record[element])) for element in (27, 28)]
    icmp = record.get(32, record.get(139))
    ports = (record[7], record[11]) if icmp is None else divmod(icmp, 256)
    return *hosts, record[PROTO], *ports, record[VLAN]


def sum_up(parts):
    flows = collections.defaultdict(lambda: (0, 0, 0))
    for key, packets, size, flags in parts:
        flows[key] = flows[key][0] + packets, flows[key][1] + size, flows[key][2] | flags
    return flows


class Checks(traffic.Checks):
    def assert_flows(self, records, packets, size=lambda sent: sent.ip_len):
        got = sum_up((key_of(r), r[PACKETS], r[BYTES], r.get(TCP_FLAGS, 0)) for r in records)
        wanted = sum_up((sent[2:8], 1, size(sent), sent.tcp_flags) for sent in packets if sent.src)
        self.assert_same_rows(got, wanted, "flows")
        return len(wanted)

    def export(self, packets, *args, times_s=None, host="127.0.0.1"):
        self.collector = Collector(self, host)
        capture = self.file("in.pcap", traffic.pcap_of(packets, times_s))
        options = self.collector.option, GENTLY, "--stats=stats.json"
        self.assertEqual(self.warpline("--read", capture, *options, *args).stdout, b"")
        self.collector.close()
        records = self.collector.records()
        self.assertEqual(self.stats()["counters"]["ipfix.records"], len(records))
        return records


class Captures(Checks, support.Case):
    def test_each_flow_has_one_record(self):
        packets = traffic.random_traffic(support.seeded_random(), 6000, 200)
        records = self.export(packets, "--nb-cores=3", "--set=ipfix.template_messages=10")
        self.assertEqual(self.assert_flows(records, packets), len(records))
        messages = self.collector.messages
        self.assertEqual(self.collector.with_templates(), list(range(0, len(messages), 10)))
        self.assertLessEqual(max(map(len, messages)), 1400)

    def test_a_small_cache_loses_nothing(self):
        packets = traffic.random_traffic(support.seeded_random(), 10_000, 3000)
        records = self.export(packets, "--set=ipfix.max_flows=2048", "--set=ipfix.bytes=frame")
        self.assert_flows(records, packets, lambda sent: sent.wire_len)
        early = sum(record[REASON] == NO_ROOM for record in records)
        self.assertGreater(early, 1000)
        self.assertEqual(self.stats()["counters"]["ipfix.evicted"], early)

    def test_timeouts(self):
        times_s = [0, 5.5, 30, *range(40, 150, 10)]
        packets = [packet("10.0.0.1", "10.0.0.2")] * len(times_s)
        records = self.export(packets, "--in-port=3", times_s=times_s)
        start_ms = traffic.START_NS // 10**6
        self.assertEqual(
            [
                (r[START] - start_ms, r[END] - start_ms, r[PACKETS], r[REASON], r[PORT])
                for r in records
            ],
            [
                (0, 5500, 2, IDLE, 4),
                (30_000, 90_000, 7, ACTIVE, 4),
                (100_000, 140_000, 5, FORCED, 4),
            ],
        )

    @support.cpu_only
    def test_padding_is_not_counted_and_tunnels_count_once(self):
        short = packet("10.0.0.1", "10.0.0.2")
        tunnel = support.ip_frame(4, short.frame[14:], "192.0.2.1", "192.0.2.2")
        packets = [
            short._replace(frame=f, wire_len=len(f)) for f in (short.frame + bytes(18), tunnel)
        ]
        records = self.export(packets, "--flows", "--events=/dev/null")
        self.assertEqual(sorted((r[PROTO], r[BYTES]) for r in records), [(4, 48), (17, 28)])

    @support.cpu_only
    def test_a_collector_on_ipv6(self):
        try:
            Collector(self, "::1")
        except OSError as error:
            self.skipTest(f"no IPv6 on the loopback interface: {error}")
        self.assertEqual(len(self.export([packet("::1", "::2")], host="::1")), 1)

    @support.cpu_only
    def test_a_collector_that_is_down_sets_no_pace(self):
        packets = [packet("10.0.0.1", "10.0.0.2", ports=(i, 9)) for i in range(5000)]
        capture = self.file("in.pcap", traffic.pcap_of(packets))
        # At this pace, the run would outlast the test.
        options = f"--ipfix=127.0.0.1:{free_port()}", "--set=ipfix.messages_per_s=1"
        self.warpline("--read", capture, *options, "--stats=stats.json")
        self.assertEqual(self.stats()["forwarded"], 5000)
        self.assertGreater(self.stats()["counters"]["ipfix.send_errors"], 100)

    @support.cpu_only
    @support.needs_tools("unshare")
    def test_no_route_to_the_collector_does_not_stop_the_run(self):
        alone = ["unshare", "--net", "--map-root-user"]
        if subprocess.run([*alone, "true"], check=False).returncode:
            self.skipTest("cannot make a network namespace")
        capture = self.capture([support.udp_frame(53)])
        args = [*support.ENGINE_ARGS, "--read", capture, "--ipfix=127.0.0.1:4739"]
        args.append("--stats=stats.json")
        self.assertEqual(self.spawn([*alone, support.BIN, *args]).wait(support.TIMEOUT_S), 0)
        self.assertGreater(self.stats()["counters"]["ipfix.send_errors"], 0)

    @support.cpu_only
    def test_bad_collectors(self):
        for collector in ("127.0.0.1", "::1:4739", ":4739", "127.0.0.1:0", "127.0.0.1:70000", ""):
            done = self.warpline("--check", f"--ipfix={collector}", status=2)
            self.assertIn(f"IPFIX collector '{collector}'", done.stderr)


class Live(Checks, live.Case):
    def test_idle_flows_leave_and_templates_repeat_while_it_runs(self):
        packets = [packet("10.0.0.1", f"10.0.0.{i % 50}") for i in range(200)]
        collector = Collector(self)
        ports = self.pcap_ports([sent.frame for sent in packets], [])
        timeouts = "--set=ipfix.idle_s=1", "--set=ipfix.template_s=1", "--set=ipfix.max_flows=8192"
        run = self.start(ports, collector.option, *timeouts)
        self.wait_until(lambda: sum(r[PACKETS] for r in collector.records()) == 200, "the flows")
        self.wait_until(lambda: len(collector.with_templates()) > 1, "templates")
        run.stop()
        self.assert_flows(collector.records(), packets)
        self.assertEqual({record[REASON] for record in collector.records()}, {IDLE})

    @support.cpu_only
    def test_the_sample_configuration(self):
        collector = Collector(self)
        ports = self.pcap_ports([packet("10.1.2.3", "192.0.2.1").frame])
        config = f"--config={support.ROOT}/config/monitor.ini"
        run = self.start(ports, config, collector.option, "--trace=trace.json")
        self.await_traced(1)
        self.assertIn('"network":"10.1.0.0/16"', run.stop())
        collector.close()
        self.assertEqual(len(collector.records()), 1)

    def test_the_stop_exports_more_flows_than_the_queue_of_events_holds(self):
        packets = [packet(f"10.0.0.{i % 99}", "10.0.1.1", ports=(i, 9)) for i in range(5000)]
        collector = Collector(self)
        ports = self.pcap_ports([sent.frame for sent in packets], [])
        options = collector.option, GENTLY, "--set=events.queue_kb=128", "--trace=trace.json"
        run = self.start(ports, "--rxq=2", *options, workers=2)
        self.await_traced(len(packets))
        run.stop()
        collector.close()
        self.assert_flows(collector.records(), packets)


@support.needs_tools("nfcapd", "nfdump")
class Nfdump(traffic.Checks, support.Case):
    def collect(self, *args):
        """Run warpline against nfcapd, and return the flows that nfdump then prints."""
        port = free_port()
        (self.dir / "flows").mkdir()
        command = ["nfcapd", "-b", "127.0.0.1", "-p", port, "-w", "flows", "-B", BUFFER_BYTES]
        nfcapd = self.spawn(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

        def waiting_bytes():
            found = re.search(f"7F:{port:04X} .* .*:(\\w+) 00:", Path("/proc/net/udp").read_text())
            return int(found[1], 16) if found else None

        self.wait_until(lambda: waiting_bytes() == 0, "nfcapd to listen")
        self.warpline(f"--ipfix=127.0.0.1:{port}", GENTLY, *args)
        self.wait_until(lambda: waiting_bytes() == 0, "nfcapd to read")
        nfcapd.send_signal(signal.SIGTERM)
        log = nfcapd.communicate(timeout=support.TIMEOUT_S)[0]
        self.assertEqual(
            set(re.findall(r"(?:Sequence Errors|Bad Packets): (\d+)", log)), {"0"}, log
        )
        layout = "fmt:%sa %da %pr %sp %dp %pkt %byt"
        command = ["nfdump", "-R", "flows", "-q", "-N", "-6", "-o", layout]
        done = subprocess.run(command, cwd=self.dir, capture_output=True, text=True, check=True)
        return [line.split() for line in done.stdout.splitlines()]

    def test_flows(self):
        packets = traffic.random_traffic(support.seeded_random(), 3000, 200)
        rows = self.collect("--read", self.file("in.pcap", traffic.pcap_of(packets)))

        def key(sent):
            icmp = sent.proto in (1, 58)
            ports = (0, f"{sent.sport}.{sent.dport}") if icmp else (sent.sport, sent.dport)
            return tuple(map(str, (sent.src, sent.dst, sent.proto, *ports)))

        got = sum_up((tuple(row[:5]), int(row[5]), int(row[6]), 0) for row in rows)
        wanted = sum_up((key(sent), 1, sent.ip_len, 0) for sent in packets if sent.src)
        self.assert_same_rows(got, wanted, "flows")

    @support.needs_data
    def test_totals_of_real_captures_equal_the_monitors(self):
        paths = sorted((support.DATA / "pcaps").glob("*/*cap*"))
        options = "--monitor=report.json", "--set=ipfix.bytes=frame"
        rows = self.collect(*(f"--read={path}" for path in paths), *options)
        report = self.report()
        for column, key in ((5, "packets"), (6, "bytes")):
            total = sum(int(row[column]) for row in rows)
            self.assertEqual(total, report["ipv4"][key] + report["ipv6"][key])


support.main()
