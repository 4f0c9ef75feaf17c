# SPDX-License-Identifier: BSD-3-Clause

"""--metrics against promtool, and the telemetry commands through dpdk-telemetry.py."""

import contextlib
import json
import os
import socket
import subprocess

import live
import operating
import support
from operating import METRICS, metrics_address, request, scrape
from support import udp_frame

FRAMES = [udp_frame(7), udp_frame(7), udp_frame(53)]
RULES = "drop udp from any to any port 7\nallow any from any to any\n"


class Metrics(operating.Case):
    def test_the_page_agrees_with_the_stats(self):
        self.file("r.fw", RULES)
        run = self.start(self.pcap_ports(FRAMES, []), METRICS, "--firewall=r.fw", "--flows")
        self.wait_until(lambda: scrape(run)["forwarded_packets_total"], "the last packet")
        self.await_more(run, "uptime_seconds")
        page = scrape(run)
        run.stop()
        stats = self.stats()
        self.assertEqual((page["received_packets_total"], stats["received"]), (3, 3))
        self.assertEqual(page['dropped_packets_total{reason="firewall.denied"}'], 2)
        self.assertEqual(page["flow_opened_total"], stats["counters"]["flow.opened"])
        self.assertEqual(page['port_tx_packets_total{port="1",device="net_pcap1"}'], 1)
        self.assertEqual(page['stage_rules{stage="firewall",source="r.fw"}'], 2)
        self.assertEqual(page["forwarding"], 1)

    @support.cpu_only
    @support.needs_tools("promtool")
    def test_promtool_accepts_every_stage_and_any_file_name(self):
        odd = self.file(os.fsdecode(b'a"b\\c\nd\xff.fw'), RULES).name
        plain = self.file("règles.rules", "alert udp any any -> any 9 (sid:1;)\n").name
        collector = self.enterContext(socket.socket(type=socket.SOCK_DGRAM))
        collector.bind(("127.0.0.1", 0))
        stages = ["--firewall", odd, "--ids", plain, "--filter=udp", "--monitor=m.json"]
        stages += [f"--ipfix=127.0.0.1:{collector.getsockname()[1]}", "--dump-streams=streams"]
        stages += ["--ipsec", self.file("empty", ""), "--write=out.pcap"]
        for switch in ("--openflow=empty", "--l2=empty"):
            run = self.start(self.pcap_ports([], []), METRICS, "-i", *stages, switch, ready="> ")
            page = request(metrics_address(run))[1]
            run.stop()
            command = ["promtool", "check", "metrics"]
            done = subprocess.run(command, input=page, capture_output=True, check=False)
            self.assertEqual((done.returncode, done.stdout + done.stderr), (0, b""))
            self.assertIn(rb'source="a\"b\\c\nd?.fw"', page)
            self.assertIn('source="règles.rules"'.encode(), page)
            self.assertIn(b"# TYPE warpline_ids_rules_loaded gauge\n", page)

    @support.cpu_only
    def test_it_is_read_only_and_only_where_told(self):
        run = self.start(self.pcap_ports([]), METRICS, "-i", ready="> ")
        address = metrics_address(run)
        for method in ("POST", "PUT", "DELETE"):
            self.assertEqual(request(address, method)[0], 405)
        for path in ("/", "/metrics/x", "/../stats.json"):
            self.assertEqual(request(address, path=path)[0], 404)
        self.assertEqual(request(address, "HEAD"), (200, b""))
        self.assertEqual(self.listening(run), [f"{address[0]}:{address[1]}"])
        taken = self.command(self.pcap_ports([]), f"--metrics={address[0]}:{address[1]}")
        self.refused(taken, "cannot listen", "in use", status=1)
        run.stop()

        run = self.start(self.pcap_ports([]), "-i", ready="> ")
        self.assertEqual(self.listening(run), [])
        run.stop()

    def listening(self, run):
        """The addresses of the process's listening TCP sockets, as the kernel lists them."""
        folder = f"/proc/{run.process.pid}"
        ours = {os.readlink(f"{folder}/fd/{fd}") for fd in os.listdir(f"{folder}/fd")}
        found = []
        for table in ("tcp", "tcp6"):
            with contextlib.suppress(FileNotFoundError), open(f"{folder}/net/{table}") as lines:
                for row in map(str.split, lines):
                    if row[3] == "0A" and f"socket:[{row[9]}]" in ours:
                        host, port = row[1].split(":")
                        dotted = ".".join(map(str, bytes.fromhex(host)[::-1]))
                        found.append(f"{dotted}:{int(port, 16)}")
        return found

    @support.cpu_only
    def test_an_address_must_be_whole(self):
        for address in ("9100", ":9100", "127.0.0.1", "127.0.0.1:", "::1:9100", "[]:1", "a:65536"):
            self.refused(["--check", f"--metrics={address}"], "an address and a port")

    def test_slow_and_broken_clients_hold_up_nothing(self):
        run = self.start(self.endless_ports(FRAMES), METRICS)
        address = metrics_address(run)
        sent = [
            b"",
            b"GET /met",
            b"GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n" * 100,
            b"POST /metrics HTTP/1.1\r\nContent-Length: 99999999\r\n\r\n",
            b"GET /" + b"a" * 50000,
            bytes(range(256)),
        ]
        for text in sent * 3:
            client = self.enterContext(socket.create_connection(address))
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
            with contextlib.suppress(ConnectionError):
                client.sendall(text)
        with socket.create_connection(address) as leaver:
            leaver.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        self.await_more(run, "forwarded_packets_total")
        self.await_more(run, "forwarded_packets_total")
        run.stop()
        self.assertEqual(self.stats()["dropped"], {})


@support.needs_tools("dpdk-telemetry.py")
class Telemetry(operating.Case):
    def command(self, *args, **options):
        return [word for word in super().command(*args, **options) if word != "--no-telemetry"]

    def query(self, *commands):
        env = os.environ | {"RUNTIME_DIRECTORY": str(self.dir)}
        text = subprocess.check_output(
            ["dpdk-telemetry.py"], input="\n".join(commands), env=env, text=True
        )
        return [next(iter(json.loads(line).values())) for line in text.splitlines()]

    def test_every_command(self):
        self.file("r.fw", RULES)
        stages = "--firewall=r.fw", "--ids", self.file("none.rules", ""), "--monitor=m.json"
        run = self.start(self.pcap_ports(FRAMES, []), *stages)
        self.wait_until(lambda: self.query("/warpline/stats")[0]["forwarded"], "the last packet")
        listed, info, totals, counters, some, stages, port = self.query(
            "/",
            "/warpline/info",
            "/warpline/stats",
            "/warpline/counters",
            "/warpline/counters,firewall.den",
            "/warpline/stages",
            "/ethdev/stats,0",
        )
        self.assertIn(live.READY, run.stop())
        self.assertEqual(sum(name.startswith("/warpline/") for name in listed), 4)
        self.assertEqual((info["engine"], info["forwarding"]), (support.ENGINE, 1))
        expected = {"received": 3, "forwarded": 1, "alerts": 0, "dropped": {"firewall_denied": 2}}
        self.assertEqual(totals, expected)
        self.assertEqual(some, {"firewall_denied": 2})
        self.assertEqual((stages["firewall"]["rules"], port["ipackets"]), (2, 3))
        names = {n.replace(".", "_") for n in self.stats()["counters"] if not n.startswith("port.")}
        self.assertEqual(set(counters), names | {"received", "forwarded"})


if __name__ == "__main__":
    support.main()
