# SPDX-License-Identifier: BSD-3-Clause

"""Pktgen as the generator. It runs lua/serve.lua, which takes each trial from a pipe."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import RunError, pcap
from .program import EXIT_S, PATIENCE_S, Program, pipe
from .rig import DESCRIPTORS, Rig
from .traffic import Traffic
from .trial import Latency, Trial

SCRIPTS = Path(__file__).resolve().parent / "lua"

# Of each port's queue: five pools of 24,576 mbufs of three pages each, whatever the traffic.
POOLS_MB = 1600
POOL_FRAMES = 24_576


class Pktgen:
    def __init__(self, rig: Rig, program: Program, requests: int, replies: int) -> None:
        self.rig = rig
        self.program = program
        self.requests = requests
        self.replies = replies
        greeting = self.reply(0)
        self.version: str = greeting["version"]
        self.link_mbps: int = greeting["link_mbps"]

    def reply(self, seconds: float) -> Any:
        line = bytearray()

        def complete() -> bool:
            # Without Lua, Pktgen says so and goes on to its prompt.
            if "build with Lua enabled" in self.program.text:
                raise RunError("this Pktgen has no Lua: configure it with -Denable_lua=true")
            with contextlib.suppress(BlockingIOError):
                line.extend(os.read(self.replies, 4096))
            return line.endswith(b"\n")

        self.program.wait_until(complete, seconds + PATIENCE_S)
        reply = json.loads(line)
        if "error" in reply:
            raise RunError(f"Pktgen: {reply['error']}")
        return reply

    def trial(self, pps: float, seconds: float, probes: bool = False) -> Trial:
        options = self.rig.options
        request = (pps / options.directions, seconds, options.drain_seconds, int(probes))
        os.write(self.requests, (" ".join(map(str, request)) + "\n").encode())
        reply = self.reply(seconds + options.drain_seconds)
        samples = [
            int(sample)
            for name in reply["sample_files"]
            for sample in (self.rig.folder / name).read_text().split()[1:]
        ]
        counts = reply["sent"], reply["received"], reply["missed"]
        return Trial(pps, reply["seconds"], *counts, Latency.of(samples))


@contextlib.contextmanager
def start(rig: Rig, traffic: Traffic) -> Iterator[Pktgen]:
    # Every kind of traffic is loaded as a capture. Pktgen's own ranges cannot mix sizes as IMIX
    # does, and it builds their frames anew at each start, then bursts to make up for the time.
    options, queues = rig.options, rig.options.queues
    frames_mb = max(len(traffic.frames), POOL_FRAMES) * 2 // 1024
    command = [options.program, *rig.generator_eal(2 * queues * (POOLS_MB + frames_mb)), "--", "-P"]
    command += [f"--rxd={DESCRIPTORS}", f"--txd={DESCRIPTORS}"]
    # Receiving has lcores of its own, since sending waits for as long as the link is full.
    command += ["-m", f"[1-{queues}:{queues + 1}-{2 * queues}].[0-1]"]
    for port, frames in zip(rig.ports, (traffic.frames, traffic.replies), strict=True):
        (rig.folder / f"{port}.pcap").write_bytes(pcap.file_of(frames))
        command += ["-s", f"{port}:{port}.pcap"]
    command += ["-f", str(SCRIPTS / "serve.lua")]
    env = rig.env | {
        "RFC2544_SCRIPTS": str(SCRIPTS),
        "RFC2544_SENDERS": " ".join(map(str, rig.ports[: options.directions])),
        "RFC2544_QUEUES": str(queues),
    }
    with contextlib.ExitStack() as stack:
        requests, replies = (pipe(rig.folder / name, stack) for name in ("requests", "replies"))
        program = Program("Pktgen", command, options.out / "generator.log", env, rig.folder)
        grace_s = 0
        try:
            yield Pktgen(rig, program, requests, replies)
            os.write(requests, b"quit\n")
            grace_s = EXIT_S
        finally:
            program.stop(grace_s)
