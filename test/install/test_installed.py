# SPDX-License-Identifier: BSD-3-Clause

"""An installed copy, and the examples built against it by their own Makefiles.

WARPLINE_TEST_PREFIX names a copy that is installed already. A bundle has no compiler, so there
the examples that came with it are run.
"""

import functools
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))

import live
import support

BUILD = Path(support.BIN).parents[1]
BUNDLE = (support.ROOT / "BUNDLE").exists()
WORK = tempfile.TemporaryDirectory(prefix="warpline-")
OPTIONS = BUILD / "meson-private/cmd_line.txt"
SANITIZED = OPTIONS.exists() and "b_sanitize" in OPTIONS.read_text()

installs = unittest.skipIf(BUNDLE or SANITIZED, "a bundle or a sanitized build is not installed")


def run(*command, **options):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, check=False, **options
    )
    if done.returncode:
        raise AssertionError(f"{command}: status {done.returncode}\n{done.stdout}{done.stderr}")
    return done.stdout


@functools.cache
def prefix():
    if given := os.environ.get("WARPLINE_TEST_PREFIX"):
        return Path(given)
    stage = Path(WORK.name, "stage")
    run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", stage)
    for package in stage.rglob("*.pc"):
        package.write_text(package.read_text().replace("prefix=", f"prefix={stage}", 1))
    os.environ["PKG_CONFIG_PATH"] = f"{package.parent}:{os.environ.get('PKG_CONFIG_PATH', '')}"
    os.environ["LD_LIBRARY_PATH"] = f"{package.parents[1]}:{os.environ.get('LD_LIBRARY_PATH', '')}"
    return next(stage.rglob("bin/warpline")).parents[1]


def pkg_config(*args):
    prefix()
    return shlex.split(run("pkg-config", *args))


def example(folder, program):
    if BUNDLE or SANITIZED:
        built = BUILD / "examples" / f"{program}-example"
        if not built.exists():
            raise unittest.SkipTest(f"{built.name} was not built")
        return built
    copy = Path(WORK.name, "examples")
    if not copy.exists():
        shutil.copytree(prefix() / "share/warpline/examples", copy)
    settings = ["CFLAGS=-O0 -Wall -Wextra -Werror -Wno-unused-function"]
    if OPTIONS.exists() and (nvcc := re.search(r"^nvcc = (.+)", OPTIONS.read_text(), re.MULTILINE)):
        settings.append(f"NVCC={nvcc[1]}")
    if support.ENGINE != "cpu":
        settings.append("GPU_ARCH=native")
    run("make", "-C", copy / folder, *settings)
    return copy / folder / program


def with_ttl(frame, ttl):
    at = 22 if frame[12:14] == b"\x08\x00" else 21
    return frame[:at] + bytes([ttl]) + frame[at + 1 :]


class Examples(live.Case):
    def forward(self, program, args, frames, passes):
        """Half the frames come in on each port. Returns the counters and the events."""
        inputs = [frames[0::2], frames[1::2]]
        vdevs = [f"--vdev={port}" for port in self.pcap_ports(*inputs)]
        console = live.Console(
            self, [program, *live.eal_args(), *vdevs, "--", *args, support.ENGINE]
        )
        console.expect(f"forwarding on the {support.ENGINE} engine")
        self.await_sent(sum(map(passes, frames)), 0, 1)
        lines = console.stop().splitlines()
        for port, received in enumerate(inputs):
            self.assertCountEqual(self.sent(port ^ 1), filter(passes, received))
        counters = dict(line.split(": ") for line in lines if re.fullmatch(r"[a-z_.]+: \d+", line))
        self.assertEqual(int(counters["received"]), len(frames))
        return counters, [json.loads(line) for line in lines if line.startswith("{")]

    def test_the_forwarder_applies_a_firewall(self):
        rules = self.file("edge.fw", "allow udp from any to any port 1000-1999\n")
        frames = [support.udp_frame(port * 7 % 3000) for port in range(3000)]
        frames += [support.udp_frame(1000)] * 2
        program = example("forwarder", "forwarder")
        counters, _ = self.forward(
            program, [rules], frames, lambda f: 1000 <= int.from_bytes(f[36:38], "big") < 2000
        )
        self.assertEqual(counters["firewall.denied"], "2000")

        failed = live.Console(
            self, [program, *live.eal_args(), "--", self.file("bad.fw", "alow\n")]
        )
        self.assertIn("bad.fw:1:", failed.wait(status=1))

    def test_the_graph_drops_and_alerts(self):
        rules = self.file(
            "ips.rules", 'drop udp any any -> any any (msg:"x"; content:"evil"; sid:7;)\n'
        )
        frames = [
            support.udp_frame(9, b"good" if i % 5 else b"evil", sport=1024 + i) for i in range(30)
        ]
        _, events = self.forward(example("graph", "graph"), [rules], frames, lambda f: b"good" in f)
        self.assertEqual(
            sorted((event["src_port"], event["alert"]["signature_id"]) for event in events),
            [(1024 + i, 7) for i in range(0, 30, 5)],
        )

    def test_a_module_from_outside_runs_beside_the_librarys(self):
        cases = [
            (port, ttl, addresses)
            for port in (179, 23, 80)
            for ttl in (1, 252, 253, 255)
            for addresses in ({}, {"src": "2001:db8::1", "dst": "2001:db8::2"})
        ]
        verdicts = {
            with_ttl(support.tcp_frame(port, **addresses), ttl): port == 80
            or (port == 179 and ttl >= 253)
            for port, ttl, addresses in cases
        }
        counters, events = self.forward(
            example("module", "guard"), ["not port 23", "179:2"], list(verdicts), verdicts.get
        )
        self.assertEqual([counters["hops.checked"], counters["hops.too_far"]], ["8", "4"])
        self.assertEqual(sorted(event["ttl"] for event in events), [1, 1, 252, 252])


@installs
class Installed(support.Case):
    def test_the_program_runs_from_its_prefix(self):
        examples = prefix() / "share/warpline/examples"
        program = prefix() / "bin/warpline"
        job = ["--read", examples / "intrusion.pcap", "--ids", examples / "intrusion.rules"]
        engine = "auto" if support.ENGINE == "cpu" else support.ENGINE
        alerts = run(program, "--engine", engine, *job, cwd=self.dir).splitlines()
        self.assertTrue(alerts)
        self.assertEqual(
            [json.loads(line)["alert"] for line in alerts],
            [json.loads(line)["alert"] for line in self.warpline(*job).stdout.splitlines()],
        )
        self.assertNotRegex(run("readelf", "-d", program), r"PATH.*(ORIGIN|/build)")
        self.assertTrue(list(prefix().glob("share/man/man1/warpline.1*")))

    @support.cpu_only
    def test_each_public_header_stands_alone_in_c99_and_cpp(self):
        flags = [
            "-fsyntax-only",
            "-Wall",
            "-Wextra",
            "-Werror",
            "-pedantic",
            f"-I{prefix()}/include",
        ]
        for header in (prefix() / "include/warpline").glob("*.h"):
            run("cc", "-std=c99", *flags, "-x", "c", header)
            if shutil.which("c++"):
                run("c++", "-std=c++11", *flags, "-x", "c++", header)

    @support.cpu_only
    def test_the_kit_has_the_headers_of_every_module(self):
        source = self.file("all.c", '#include "modules/builtin.h"\n#include "cpu/catalog.h"\n')
        run("cc", "-fsyntax-only", *pkg_config("--cflags", "warpline-kit"), source)
        self.assertTrue(
            (Path(pkg_config("--variable=libdir", "warpline")[0]) / "libwarpline.a").exists()
        )

    @support.cpu_only
    def test_the_library_cannot_exit_print_or_take_over_the_process(self):
        library = Path(pkg_config("--variable=libdir", "warpline")[0], "libwarpline.so")
        used = set(re.findall(r" U (\w+)", run("nm", "-D", library)))
        self.assertIn("rte_gpu_comm_create_list", used)
        forbidden = {"rte_exit", "rte_eal_init", "rte_eal_cleanup"}
        # NVIDIA's runtime is part of a build with CUDA, and has needs of its own.
        if pkg_config("--variable=cuda", "warpline-kit") == ["false"]:
            forbidden |= {"exit", "_exit", "signal", "sigaction", "sigprocmask"}
            forbidden |= {"stdout", "stderr", "printf", "puts", "perror", "syslog", "fork"}
        self.assertEqual(used & forbidden, set())


if __name__ == "__main__":
    support.main()
