# SPDX-License-Identifier: BSD-3-Clause

"""Reloads of a live run, by signal and at the prompt."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import operating
import support
from support import udp_frame

ET_OPEN_RELOADS = int(os.environ.get("WARPLINE_TEST_RELOADS") or 0)
FRAMES = [udp_frame(port, b"probe %d" % port) for port in (1, 2, 3)] * 20
STAGES = ["--firewall=r.fw", "--ids=r.rules", "--ips", "--openflow=r.flows"]
OUTPUTS = ["--events=eve.json", "--flows"]
FIRST_SID = 1_000_000


def memory_mb(run):
    """The resident memory of the process, and what it has on the GPUs."""
    pages = int(Path(f"/proc/{run.process.pid}/statm").read_text().split()[1])
    used = [0]
    if support.ENGINE != "cpu" and shutil.which("nvidia-smi"):
        query = ["nvidia-smi", "--query-compute-apps=pid,used_memory", "--format=csv,noheader"]
        rows = re.findall(r"(\d+), (\d+) MiB", subprocess.check_output(query, text=True))
        # In a container the numbers of processes differ, and all count.
        own = [row for row in rows if int(row[0]) == run.process.pid]
        used = [int(megabytes) for _, megabytes in own or rows]
    return pages * os.sysconf("SC_PAGESIZE") / 2**20, sum(used)


class Reload(operating.Case):
    def write_rules(self, version, firewall_version=None):
        """All three stages drop one port, 1 and 2 in turn, so only the firewall ever meets it.

        A packet that met two versions would pass the firewall and be dropped by a later stage.
        Port 3 raises one alert that names the version.
        """
        port = 1 + version % 2
        denied = port if firewall_version is None else 1 + firewall_version % 2
        self.file("r.fw", f"default allow\ndrop udp from any to any port {denied}\n")
        self.file(
            "r.rules",
            f'drop udp any any -> any {port} (content:"probe"; sid:1;)\n'
            f'alert udp any any -> any 3 (msg:"version {version}"; content:"probe"; '
            f"threshold:type limit, track by_src, count 1, seconds 86400; "
            f"sid:{FIRST_SID + version};)\n",
        )
        self.file(
            "r.flows", f"priority=2,udp,tp_dst={port},actions=drop\npriority=1,actions=output:2\n"
        )

    def launch(self, *args, **options):
        self.write_rules(0)
        run = self.start(self.endless_ports(FRAMES), *STAGES, *OUTPUTS, *args, **options)
        self.await_version(0)
        return run

    def versions(self):
        alerts = (event["alert"] for event in self.events() if "alert" in event)
        return [a["signature"] for a in alerts if a["signature"].startswith("version")]

    def await_version(self, version):
        self.wait_until(lambda: f"version {version}" in self.versions(), f"version {version}")

    def reload_often(self, count, slack_mb, *args):
        run = self.launch(*args)
        sizes = []
        for version in range(1, count + 1):
            self.write_rules(version)
            self.reload(run, (signal.SIGHUP, signal.SIGUSR2)[version % 2])
            self.await_version(version)
            sizes.append(memory_mb(run))
        run.stop()

        stats = self.stats()
        counters = stats["counters"]
        print(f"{stats['received']} packets; MB on host and GPU:", sizes[::9], file=sys.stderr)
        self.assertEqual(list(stats["dropped"]), ["firewall.denied"])
        self.assertEqual(counters["port.0.rx_packets"], stats["received"])
        self.assertEqual(counters["port.1.tx_packets"], stats["forwarded"])
        self.assertEqual(self.versions(), [f"version {n}" for n in range(count + 1)])
        flows = [event for event in self.events() if event["event_type"] == "flow"]
        self.assertEqual(sorted(flow["dest_port"] for flow in flows), [1, 2, 3])
        self.assertEqual(sum(flow["flow"]["pkts_toserver"] for flow in flows), stats["forwarded"])
        # The least of each stretch, since the rules before last may not be freed yet.
        fifth = max(count // 5, 1)
        for side in zip(*sizes, strict=True):
            self.assertLess(min(side[-fifth:]) - min(side[fifth : 2 * fifth]), slack_mb, side)

    def test_a_hundred_under_traffic(self):
        # Small tables are filled within the first reloads, and a leak of any image shows.
        small = "jobs.max=1024", "lane.depth=4", "flow.max_flows=1024", "openflow.spare_flows=1024"
        self.reload_often(100, 8, *(f"--set={setting}" for setting in small))

    @support.needs_data
    def test_et_open_under_traffic(self):
        if not ET_OPEN_RELOADS:
            self.skipTest("it takes minutes: set WARPLINE_TEST_RELOADS=100")
        rules = support.DATA / "rules/et-open-2024"
        self.reload_often(ET_OPEN_RELOADS, 32, "--ids", rules, "--set=gpu.deadline_s=3600")

    def test_a_mix_of_versions_would_show(self):
        run = self.launch()
        self.write_rules(1, firewall_version=0)
        self.reload(run)
        self.wait_until(lambda: any(e.get("dest_port") == 2 for e in self.events()), "a drop")
        run.stop()
        self.assertIn("ids.dropped", self.stats()["dropped"])

    def test_one_bad_file_leaves_all_old_rules(self):
        run = self.launch("--strict", operating.METRICS)
        for name, line in (("r.fw", 3), ("r.rules", 3), ("r.flows", 3)):
            self.write_rules(1)
            with (self.dir / name).open("a") as file:
                file.write("nonsense\n")
            self.assertIn(f"{name}:{line}:", self.reload(run, outcome="the old rules stay"))
        (self.dir / "r.flows").unlink()
        self.assertIn("r.flows:", self.reload(run, outcome="the old rules stay"))
        self.await_more(run, "received_packets_total")
        self.await_more(run, "received_packets_total")
        metrics = operating.scrape(run)
        self.assertEqual(metrics['reloads_total{result="failure"}'], 4)
        self.assertEqual(metrics["last_reload_failed"], 1)

        self.write_rules(2)
        self.reload(run)
        self.await_version(2)
        run.stop()
        self.assertEqual(self.versions(), ["version 0", "version 2"])
        self.assertEqual(list(self.stats()["dropped"]), ["firewall.denied"])

    def test_a_slow_compiler_holds_up_nothing(self):
        rule = "alert udp any any -> any 3 (threshold:type threshold, track by_src, count 1000, "
        self.file("r.rules", rule + 'seconds 600; content:"probe"; sid:1;)\n')
        slow = self.file("threshold.config", "")
        options = "--ids=r.rules", "--threshold", slow, "--events=eve.json", operating.METRICS
        run = self.start(self.endless_ports(FRAMES), *options)
        slow.unlink()
        os.mkfifo(slow)
        run.process.send_signal(signal.SIGUSR2)
        with slow.open("w"):
            written = len(self.events())
            run.process.send_signal(signal.SIGUSR2)
            self.await_more(run, "alerts_total")
            self.await_more(run, "received_packets_total")
            self.assertGreater(len(self.events()), written)
            self.assertNotIn("reload", run.text)
        run.expect("reloaded the rules")
        # The signal that came meanwhile brings another reload, and a stop drains without it.
        with slow.open("w"):
            run.process.terminate()
            run.expect("waiting for the rule compiler")
            self.assertIn("Accumulated", run.text)
        run.wait()

    def test_an_sa_keeps_its_numbers_and_a_folder_is_listed_again(self):
        self.file("patterns/a.pat", "other\nnever\n")
        frames = [udp_frame(7, b"probe", src="10.1.0.1", dst="10.2.0.1")] * 50
        stages = "--ipsec", support.ROOT / "config/gateway.ipsec", "--l7-patterns=patterns"
        run = self.start(self.endless_ports(frames), "-ia", *stages, ready="warpline> ")

        def sent():
            return int(re.search(r'"spi":1001.*?"seq":(\d+)', run.ask("report ipsec"))[1])

        self.wait_until(sent, "ESP")
        self.file("patterns/b.pat", "probe\n^probe\n")
        shown = run.ask("reload")
        self.assertRegex(shown, "(?s)2 patterns loaded.*of 2 stages")
        before = sent()
        self.wait_until(lambda: sent() > before, "more ESP")
        run.ask("stop")
        last = sent()
        run.stop()
        self.assertEqual(last, self.stats()["forwarded"])

    def test_at_the_prompt(self):
        run = self.launch("-ia", ready="warpline> ")
        self.write_rules(1)
        self.assertIn("reloaded the rules of 3 stages", run.ask("reload"))
        self.await_version(1)
        run.ask("stop")
        self.write_rules(2)
        self.assertIn("'start' will read", run.ask("reload"))
        run.ask("start")
        self.await_version(2)
        run.stop()
        self.assertEqual(self.stats()["counters"]["ids.rules_loaded"], 2)

    @support.cpu_only
    def test_before_the_first_start(self):
        self.write_rules(0)
        run = self.start(self.endless_ports(FRAMES), *STAGES, *OUTPUTS, "-i", ready="warpline> ")
        self.write_rules(1)
        run.ask("reload")
        run.ask("start")
        self.await_version(1)
        run.stop()


if __name__ == "__main__":
    support.main()
