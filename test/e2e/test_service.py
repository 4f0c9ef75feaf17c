# SPDX-License-Identifier: BSD-3-Clause

"""Running as a service: log rotation, the pid file, the systemd unit, the manual page, config/."""

import json
import re
import shlex
import signal
import socket
import subprocess
from pathlib import Path

import live
import operating
import support
from support import tcp_frame, udp_frame

BUILT = Path(support.BIN).parent
CONFIG = support.ROOT / "config"
RULE = (
    "alert udp any any -> any any (threshold:type threshold, track by_src, count 500, seconds 600;"
)
# On a GPU, the stop would else wait for 250,000 packets of one flow to be inspected in turn.
SHORT_QUEUE = "--set=jobs.max=16384"


class Logs(operating.Case):
    def test_rotation_loses_no_event_and_splits_none(self):
        self.file("r.rules", RULE + ' content:"x"; sid:1;)\n')
        self.file("log/eve.json", '{"event_type":"earlier"}\n')
        options = "--ids=r.rules", "--events=log/eve.json", "--append", operating.METRICS
        run = self.start(self.endless_ports([udp_frame(7, b"x")] * 50), SHORT_QUEUE, *options)
        log = self.dir / "log"
        for number, signal_number in enumerate((signal.SIGHUP, signal.SIGUSR1)):
            self.wait_until(lambda: len(self.events("log/eve.json")) > 1, "events")
            (log / "eve.json").rename(log / f"eve.json.{number}")
            run.process.send_signal(signal_number)
        self.wait_until(lambda: self.events("log/eve.json"), "events")
        log = log.rename(self.dir / "moved")
        self.reload(run, signal.SIGUSR1, "the old file stays in use")
        self.await_more(run, "alerts_total")
        run.expect("reloaded")
        self.assertEqual(run.stop().count("reloaded"), 1)
        kinds = [e["event_type"] for path in log.iterdir() for e in support.read_json_lines(path)]
        stats = self.stats()
        counters = stats["counters"]
        self.assertEqual(kinds.count("earlier"), 1)
        # One flow is more than a GPU can inspect at this rate. The cpu engine slows its lane.
        missed = 0 if support.ENGINE == "cpu" else counters["jobs.full"]
        self.assertEqual(counters["ids.matches"], stats["received"] - missed, stats)
        self.assertEqual(
            kinds.count("alert") + counters["events.lost"], counters["ids.matches"] // 500, stats
        )


@support.cpu_only
class Pidfile(operating.Case):
    def test_one_run_at_a_time(self):
        path = self.file("run.pid", "4194000\n")
        options = "-i", "--pidfile=run.pid"
        run = self.start(self.pcap_ports([]), *options, ready="> ")
        self.refused(self.command([], *options), f"process {run.process.pid}", status=1)
        self.assertEqual(path.read_text(), f"{run.process.pid}\n")
        run.stop()
        self.assertFalse(path.exists())

    def test_other_files_are_left_alone(self):
        self.file("notes", "keep this\n")
        (self.dir / "link").symlink_to(self.file("number", "1\n"))
        for name, words in (("notes", "no pid file"), ("link", "cannot"), ("a/b", "cannot create")):
            self.refused(self.command([], "--pidfile", name), words)
        self.assertEqual((self.dir / "notes").read_text(), "keep this\n")
        self.assertEqual((self.dir / "number").read_text(), "1\n")


@support.cpu_only
class Installed(operating.Case):
    def built(self, name):
        if not (BUILT / name).exists():
            self.skipTest(f"no {name} beside the program")
        return (BUILT / name).read_text()

    def unit(self):
        text = re.sub(r"=\S+/warpline ", f"={support.BIN} ", self.built("warpline.service"))
        return text.replace("/etc/warpline/", f"{self.dir}/")

    @support.needs_tools("systemd-analyze")
    def test_systemd_accepts_the_unit(self):
        command = ["systemd-analyze", "verify", "--man=no", self.file("w.service", self.unit())]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertNotIn("w.service", done.stderr)

    def test_the_units_commands(self):
        self.file("warpline.ini", "firewall = r.fw\nengine = cpu\n")
        self.file("r.fw", "default allow\n")
        manager = self.enterContext(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        manager.bind(str(self.dir / "notify"))
        manager.settimeout(support.TIMEOUT_S)
        start, check, hang_up = re.findall(r"^Exec\w+=(.*)", self.unit(), re.MULTILINE)
        eal = shlex.join(map(str, [*live.eal_args(), "--vdev=net_null0,no-rx=1"]))
        command = shlex.split(start.replace("$EAL_OPTIONS", eal))
        run = live.Console(self, ["env", f"NOTIFY_SOCKET={self.dir}/notify", *command])
        self.assertEqual(manager.recv(99), b"READY=1")
        self.invoke(*shlex.split(check)[1:])
        self.assertEqual(hang_up, "/bin/kill -HUP $MAINPID")
        self.reload(run, signal.SIGHUP)
        self.file("r.fw", "default alow\n")
        self.invoke(*shlex.split(check)[1:], status=2)
        run.stop(signal.SIGTERM)
        self.assertEqual(manager.recv(99), b"STOPPING=1")

    @support.needs_tools("groff")
    def test_the_manual_page_has_all_that_the_help_has(self):
        command = ["groff", "-man", "-t", "-ww", "-Tascii", "-P-cbou", "-rLL=2000n"]
        page = self.built("warpline.1")
        done = subprocess.run(command, input=page, capture_output=True, text=True, check=True)
        self.assertEqual(done.stderr, "")
        shown = " ".join(done.stdout.split())
        prompt = self.invoke(*self.command(self.pcap_ports([]), "-i"), input=b"help\n")
        lines = (self.invoke("--help").stdout + prompt.stdout).decode().splitlines()
        entries = [line for line in lines if re.match(r"  +\S", line) and "warpline --" not in line]
        self.assertGreater(len(entries), 150)
        for entry in entries:
            if not entry.startswith("  Engine") and not re.match(r"  ([-+]{5}|[RT]X-)", entry):
                self.assertIn(" ".join(entry.split()).removesuffix(" ()"), shown)


class SetUps(operating.Case):
    """Each sample of config/ does its job on live ports."""

    def forward(self, name, frames, *args, ports=2):
        ports = self.pcap_ports(frames, *[[]] * (ports - 1))
        options = "--config", CONFIG / name, "--events=eve.json", "--trace=trace.json", *args
        run = self.start(ports, *options)
        self.await_traced(len(frames))
        return run.stop()

    def sids(self):
        return sorted(event["alert"]["signature_id"] for event in self.events() if "alert" in event)

    @staticmethod
    def attacks():
        outside = {"src": "198.51.100.7", "dst": "10.0.0.80"}
        request = b"GET /.git/config HTTP/1.1\r\nHost: a\r\n\r\n"
        query = bytes.fromhex("0001 0100 0001 0000 0000 0000") + b"\1a\5onion\0\0\1\0\1"
        return [
            tcp_frame(80, request, **outside),
            tcp_frame(22, flags=2, **outside),
            udp_frame(53, query),
            tcp_frame(23, flags=2),
        ]

    def test_ips(self):
        self.forward("ips.ini", self.attacks(), "--set=flow.checksum=ignore")
        self.assertEqual(self.stats()["dropped"], {"firewall.denied": 1, "ids.dropped": 1})
        self.assertEqual(self.sids(), [1000001, 1000002, 1000003])

    def test_sensor(self):
        self.forward("sensor.ini", self.attacks())
        self.assertEqual((self.stats()["dropped"], self.sent(1)), ({}, []))
        self.assertEqual(self.sids(), [1000001, 1000002, 1000003])
        self.assertEqual({e["event_type"] for e in self.events()}, {"alert", "dns", "http", "flow"})

    def test_gateway(self):
        self.forward("gateway.ini", [udp_frame(7, b"secret", src="10.1.0.1", dst="10.2.0.1")])
        (esp,) = self.sent(1)
        self.assertEqual((esp[23], int.from_bytes(esp[34:38], "big")), (50, 1001))
        self.assertNotIn(b"secret", esp)

    def test_switch(self):
        shown = self.forward(
            "switch.ini", [tcp_frame(23), tcp_frame(80, dst="192.0.2.80")], ports=4
        )
        self.assertEqual([len(self.sent(port)) for port in range(4)], [0, 1, 0, 0])
        self.assertEqual(shown.count("n_packets=1,"), 2)

    def test_monitor(self):
        collector = self.enterContext(socket.socket(type=socket.SOCK_DGRAM))
        collector.bind(("127.0.0.1", 0))
        collector.settimeout(support.TIMEOUT_S)
        ipfix = f"--ipfix=127.0.0.1:{collector.getsockname()[1]}"
        shown = self.forward("monitor.ini", [udp_frame(7)] * 3, ipfix, ports=1)
        report = json.JSONDecoder().raw_decode(shown[shown.index("{") :])[0]
        self.assertEqual((report["packets"], collector.recv(9999)[:2]), (3, b"\0\n"))


if __name__ == "__main__":
    support.main()
