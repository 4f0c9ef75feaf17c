# SPDX-License-Identifier: BSD-3-Clause

"""Options, their mistakes, and the runs that only report."""

import os
import re
import subprocess

import support

MISTAKES = [
    ("--firewal x", "did you mean '--firewall'"),
    ("--zzz", "unknown option '--zzz'"),
    ("-z", "unknown option '-z'"),
    ("-filter tcp", "did you mean '--filter'"),
    ("--filter", "--filter needs a value"),
    ("--trace --stats x", "--trace needs a value"),
    ("--write=", "needs a file name"),
    ("--check=1", "takes no value"),
    ("--filter tcp port 80", "unexpected argument 'port'"),
    ("--filter tcp --filter udp", "given twice"),
    ("--filter prot", "prot"),
    ("--firewall none.fw", "none.fw: "),
    ("--config none.ini", "none.ini: "),
    ("--read none.pcap", "none.pcap: "),
    ("--engine fpga", "auto|gpu|gpu-streams|cpu"),
    ("--schedule bins:0", "bins:N"),
    ("--schedule fast", "bins:N"),
    ("--set batch.max_packet=8", "did you mean 'batch.max_packets'"),
    ("--set batch.max_packets=0", "from 1 to"),
    ("--set on_fault=maybe", "drop|forward"),
    ("--set on_fault", "KEY=VALUE"),
    ("--in-port 64", "from 0 to 63"),
    ("--in-port -1", "from 0 to 63"),
    ("--rxq 0", "from 1 to 64"),
    ("--rxq 2x", "from 1 to 64"),
    ("--rxq 18446744073709551617", "from 1 to 64"),
    ("--burst 0", "--burst"),
    ("--portmask 0", "hexadecimal"),
    ("--portlist 0,,1", "0,2-3"),
    ("--port-topology ring", "paired|chained|loop"),
    ("--forward-mode txonly", "io|mac|rxonly"),
    ("--eth-peer 0,02:00", "an address"),
    ("--tx-first", "--tx-first is an option of dpdk-testpmd"),
    ("--rss-udp", "--rss-udp is an option of dpdk-testpmd"),
]


class CommandLine(support.Case):
    def setUp(self):
        super().setUp()
        self.capture([support.udp_frame(53), support.tcp_frame(80)])

    def test_mistakes(self):
        for args, message in MISTAKES:
            with self.subTest(args):
                done = self.invoke("--read", "in.pcap", *args.split(), status=2)
                self.assertIn(message, done.stderr)
                self.assertEqual(done.stdout, b"")

    def test_an_option_for_captures_needs_one(self):
        self.assertIn("add --read", self.warpline("--in-port=1", status=2).stderr)

    def test_a_bad_rule_is_reported_before_the_eal_starts(self):
        self.file("rules.fw", "\nallow tcp from any to any port 70000\n")
        done = self.invoke("--no-pci", "--", "--firewall=rules.fw", status=2)
        self.assertRegex(done.stderr, r"\Arules.fw:2: .*70000.*\n\Z")

    def test_version(self):
        self.assertRegex(self.invoke("--version").stdout, rb"\Awarpline \d+\.\d+\.\d+ \(DPDK ")

    def test_the_manual_has_every_option_and_tunable_of_the_help(self):
        shown = self.invoke("--help").stdout.decode()
        self.assertEqual(self.invoke("-h").stdout.decode(), shown)
        names = re.findall(r"^  (?:-\w, )?(--[\w-]+|[\w.]+(?==))", shown, re.MULTILINE)
        self.assertLessEqual({"--read", "--rxq", "--auto-start", "on_fault"}, set(names))
        text = "".join(page.read_text() for page in (support.ROOT / "docs").glob("*.md"))
        self.assertEqual([name for name in names if f"`{name}" not in text], [])

    def test_help_that_cannot_be_written(self):
        with open("/dev/full", "w") as full:
            self.invoke("--help", stdout=full, status=1)

    def test_check_reads_everything_and_writes_nothing(self):
        self.file("rules.fw", "allow tcp from any to any\ndrop udp from any to any\n")
        args = ["--check", "--strict", "--firewall=rules.fw", "--filter=ip"]
        shown = self.warpline(*args, "--read=in.pcap", "--write=out.pcap").stdout.decode()
        self.assertIn("2 packets", shown)
        self.assertIn("firewall: 2 rules", shown)
        self.assertFalse((self.dir / "out.pcap").exists())
        self.assertIn(b"check passed", self.invoke("-l", "0-1", "--", *args).stdout)

    def test_check_finds_a_capture_that_is_cut_short(self):
        self.file("cut.pcap", (self.dir / "in.pcap").read_bytes()[:-1])
        self.assertIn("cut.pcap", self.warpline("--check", "--read=cut.pcap", status=2).stderr)

    def test_doctor(self):
        lines = [line.split() for line in self.invoke("--doctor").stdout.decode().splitlines()]
        states = {line[0]: line[1] for line in lines}
        self.assertEqual(
            list(states), ["GPU", "driver", "gpudev", "hugepages", "NUMA", "GPUDirect"]
        )
        self.assertLessEqual(set(states.values()), {"ok", "note", "missing"})
        self.assertEqual(states["gpudev"], "ok")

    def test_without_a_gpu_only_auto_falls_back(self):
        env = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
        args = ["--read=in.pcap", "--stats=stats.json"]
        done = self.invoke("--engine=gpu", *args, env=env, status=1)
        self.assertRegex(done.stderr, "GPU|NVIDIA")
        self.assertFalse((self.dir / "stats.json").exists())
        self.assertRegex(self.invoke(*args, env=env).stderr, "GPU|NVIDIA")
        self.assertEqual(self.stats()["engine"], "cpu")

    def test_several_offline_runs_at_once(self):
        command = [support.BIN, *support.ENGINE_ARGS, "--read=in.pcap", "--filter=tcp"]
        runs = [
            self.spawn([*command, f"--stats={i}.json"], stderr=subprocess.DEVNULL) for i in range(3)
        ]
        for i, run in enumerate(runs):
            self.assertEqual(run.wait(support.TIMEOUT_S), 0)
            self.assertEqual(self.stats(f"{i}.json")["forwarded"], 1)


if __name__ == "__main__":
    support.main()
