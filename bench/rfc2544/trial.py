# SPDX-License-Identifier: BSD-3-Clause

"""One trial: frames offered at a steady rate, and counted when they come back."""

import math
from dataclasses import dataclass
from typing import Protocol

# A sender may fall this far behind the rate asked of it. It covers the clocks of a short trial.
RATE_TOLERANCE = 0.02

# The preamble, the start delimiter and the gap between frames.
GAP_BYTES = 20


def line_rate_pps(link_mbps: float, frame_bytes: float) -> float:
    return link_mbps * 1e6 / 8 / (frame_bytes + GAP_BYTES)


@dataclass(frozen=True)
class Latency:
    probes: int
    min_us: float
    mean_us: float
    median_us: float
    p99_us: float
    max_us: float

    @staticmethod
    def of(samples_ns: list[int]) -> "Latency | None":
        if not samples_ns:
            return None
        us = sorted(ns / 1000 for ns in samples_ns)

        def percentile(percent: int) -> float:
            return us[math.ceil(len(us) * percent / 100) - 1]

        return Latency(len(us), us[0], sum(us) / len(us), percentile(50), percentile(99), us[-1])


@dataclass(frozen=True)
class Trial:
    """Rates are over all directions. The lists have an entry for each direction."""

    asked_pps: float
    seconds: float
    sent: list[int]
    received: list[int]
    missed: int = 0  # reached the generator's port, which had no room for them
    latency: Latency | None = None

    @property
    def offered_pps(self) -> float:
        return sum(self.sent) / self.seconds

    @property
    def delivered_pps(self) -> float:
        return sum(self.received) / self.seconds

    @property
    def lost(self) -> int:
        return sum(max(0, out - back) for out, back in zip(self.sent, self.received, strict=True))

    @property
    def fault(self) -> str | None:
        """Why the trial failed, or None if it passed."""
        if self.lost:
            return "receiver" if self.missed >= self.lost else "loss"
        # Frames that nobody sent could hide as many losses.
        if self.sent != self.received:
            return "surplus"
        # A virtual link loses nothing: it holds its sender back.
        slowest_pps = min(self.sent) * len(self.sent) / self.seconds
        return "sender" if slowest_pps < self.asked_pps * (1 - RATE_TOLERANCE) else None


class Generator(Protocol):
    """A traffic generator that is running, with one kind of traffic loaded."""

    version: str
    link_mbps: int

    def trial(self, pps: float, seconds: float, probes: bool = False) -> Trial: ...
