# SPDX-License-Identifier: BSD-3-Clause

"""dpdk-testpmd as the generator, for machines without Pktgen.

testpmd cannot send at a given rate, nor stamp a frame. So the runner keeps the pace: it writes
the frames into a pipe, which testpmd reads as a pcap port and forwards. Latency is not measured.
"""

import contextlib
import fcntl
import os
import re
import select
import termios
import time
from collections.abc import Iterator
from itertools import accumulate
from operator import sub

from . import RunError, pcap
from .program import EXIT_S, Program, pipe
from .rig import DESCRIPTORS, Rig
from .traffic import Traffic
from .trial import Trial

PROMPT = "testpmd> "
# A pcap port hands over nothing until it has read a whole burst, so trials are whole bursts.
BURST = 32
PIPE_BYTES = 1 << 20
TICK_S = 0.0005
# As Pktgen does.
UNKNOWN_LINK_MBPS = 10_000
STUCK_S = 30


class Feed:
    """The frames of one direction, written round and round into a pipe."""

    def __init__(self, descriptor: int, frames: list[bytes]) -> None:
        self.descriptor = descriptor
        records = list(map(pcap.record, frames))
        records *= -(-PIPE_BYTES // sum(map(len, records)))
        self.data = memoryview(b"".join(records))
        self.starts = [0, *accumulate(map(len, records))][:-1]
        self.frames = 0  # that are written, or owed
        self.written_bytes = 0
        with contextlib.suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
        os.write(descriptor, pcap.HEADER)

    def flush(self) -> bool:
        """Write what is owed, as far as there is room. True if that was all."""
        rounds, index = divmod(self.frames, len(self.starts))
        with contextlib.suppress(BlockingIOError):
            while owed := rounds * len(self.data) + self.starts[index] - self.written_bytes:
                at = self.written_bytes % len(self.data)
                self.written_bytes += os.write(self.descriptor, self.data[at : at + owed])
            return True
        return False

    def is_read(self) -> bool:
        return not any(fcntl.ioctl(self.descriptor, termios.FIONREAD, bytes(4)))


class Testpmd:
    def __init__(self, rig: Rig, program: Program, feeds: list[Feed]) -> None:
        self.rig = rig
        self.program = program
        self.feeds = feeds
        self.senders = rig.ports[: len(feeds)]
        program.wait_until(lambda: PROMPT in program.text)
        self.version = "dpdk-testpmd"
        self.link_mbps = min(map(self.await_link, rig.ports))
        # Wait for room on the link, as Pktgen does, instead of dropping.
        for command in ("set fwd io retry", "set burst tx delay 1 retry 10000000", "start"):
            self.ask(command)

    def ask(self, command: str) -> str:
        start = len(self.program.text)
        self.program.type(command)
        self.program.wait_until(lambda: PROMPT in self.program.text[start:].partition("\n")[2])
        return self.program.text[start:]

    def await_link(self, port: int) -> int:
        """Return the port's speed in Mbit/s."""
        deadline = time.monotonic() + STUCK_S
        while "Link status: up" not in (info := self.ask(f"show port info {port}")):
            if time.monotonic() > deadline:
                raise RunError(f"the link of port {port} is down")
            time.sleep(0.5)
        if speed := re.search(r"Link speed: ([\d.]+) ([MG])bps", info):
            return round(float(speed[1]) * (1000 if speed[2] == "G" else 1))
        return UNKNOWN_LINK_MBPS

    def counts(self) -> tuple[list[int], list[int], int]:
        """Sent and received in each direction, and missed, since the start."""
        text = self.ask("show port stats all")
        sent, received, missed = (
            list(map(int, re.findall(name + r": +(\d+)", text)))
            for name in ("TX-packets", "RX-packets", "RX-missed")
        )
        return (
            [sent[port] for port in self.senders],
            [received[1 - port] for port in self.senders],
            sum(missed[1 - port] for port in self.senders),
        )

    def flush(self) -> None:
        while full := [feed.descriptor for feed in self.feeds if not feed.flush()]:
            if not select.select([], full, [], STUCK_S)[1]:
                self.program.check()
                raise RunError("the link takes no frames")

    def send(self, pps: float, seconds: float) -> float:
        """Keep the pace for that long, and return how long it took."""
        first, began, due, elapsed = self.feeds[0].frames, time.monotonic(), 0, 0.0
        while elapsed < seconds:
            time.sleep(TICK_S if due + BURST > pps * elapsed else 0)
            elapsed = min(seconds, time.monotonic() - began)
            # A step is bounded, so that a link that is slow cannot make the trial long.
            due = min(-int(-pps * elapsed // BURST) * BURST, due + 256 * BURST)
            for feed in self.feeds:
                feed.frames = first + due
            self.flush()
        # What waits in a pipe has not been offered yet.
        self.program.wait_until(lambda: all(map(Feed.is_read, self.feeds)), STUCK_S, TICK_S)
        return time.monotonic() - began

    def trial(self, pps: float, seconds: float, probes: bool = False) -> Trial:
        before = self.counts()
        seconds = self.send(pps / len(self.feeds), seconds)
        written = [feed.frames for feed in self.feeds]
        self.program.wait_until(lambda: self.counts()[0] == written, STUCK_S)

        deadline = time.monotonic() + self.rig.options.drain_seconds
        while True:
            after = self.counts()
            sent = list(map(sub, after[0], before[0]))
            received = list(map(sub, after[1], before[1]))
            if sent == received or time.monotonic() > deadline:
                return Trial(pps, seconds, sent, received, after[2] - before[2])
            time.sleep(0.05)


@contextlib.contextmanager
def start(rig: Rig, traffic: Traffic) -> Iterator[Testpmd]:
    options = rig.options
    command = [options.program, *rig.generator_eal(256)]
    command += [f"--vdev=net_pcap_feed{side},rx_pcap=feed{side}" for side in (0, 1)]
    # Each of the four streams has an lcore, because the two that read pipes block.
    command += ["--", "-i", f"--portlist=2,{rig.ports[0]},3,{rig.ports[1]}", "--nb-cores=4"]
    command += [f"--burst={BURST}", f"--rxd={DESCRIPTORS}", f"--txd={DESCRIPTORS}"]
    command += ["--no-flush-rx", "--no-mlockall", "--total-num-mbufs=16384"]
    with contextlib.ExitStack() as stack:
        feeds = [
            Feed(pipe(rig.folder / f"feed{side}", stack), frames)
            for side, frames in enumerate((traffic.frames, traffic.replies))
        ]
        log = options.out / "generator.log"
        program = Program("dpdk-testpmd", command, log, rig.env, rig.folder)
        try:
            yield Testpmd(rig, program, feeds[: options.directions])
        finally:
            stack.close()  # lets the lcores that read the pipes go
            program.type("quit")
            program.stop(EXIT_S)
