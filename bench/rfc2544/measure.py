# SPDX-License-Identifier: BSD-3-Clause

"""A run: for each kind of traffic, start the programs, search, and measure the latency."""

import contextlib
import dataclasses
import itertools
import sys
from collections.abc import Callable, Iterator

from . import RunError, capture, pktgen, testpmd
from .options import Options
from .report import Row
from .rig import Rig
from .search import Plan, search
from .traffic import IMIX, Traffic, synthetic
from .trial import Generator, Trial, line_rate_pps

WARM_UP_S = 0.5


def all_traffic(options: Options) -> Iterator[Traffic]:
    # Captures are read at once, so that a bad file does not end a run that is an hour old.
    captures = [capture.load(path, options.flows, options.warpline) for path in options.capture]
    made = (
        synthetic(name.upper(), IMIX if name == "imix" else (int(name),), options.flows)
        for name in options.sizes
    )
    return itertools.chain(made, captures)


def describe(trial: Trial) -> str:
    return (
        f"{trial.asked_pps / 1e6:9.4f} Mpps asked, {trial.offered_pps / 1e6:9.4f} offered for "
        f"{trial.seconds:.1f} s, {trial.lost} lost: "
        + (f"fail ({trial.fault})" if trial.fault else "pass")
    )


def measure(
    generator: Generator, traffic: Traffic, options: Options, check: Callable[[], None]
) -> Row:
    """`check` raises an error if the device is gone, whose silence would pass for loss."""
    line_pps = options.directions * line_rate_pps(generator.link_mbps, traffic.frame_bytes)
    max_pps = min(line_pps, options.max_mpps * 1e6 if options.max_mpps else line_pps)
    min_pps = min(max_pps, options.min_mpps * 1e6)
    trials: list[Trial] = []

    def offer(pps: float, seconds: float, probes: bool = False) -> Trial:
        trials.append(trial := generator.trial(pps, seconds, probes))
        check()
        print(f"{traffic.name:>6}: {describe(trial)}", file=sys.stderr)
        return trial

    # Switches learn, and first touches of memory are over (RFC 2544, section 23).
    trials.append(warm_up := generator.trial(min_pps, min(WARM_UP_S, options.seconds)))
    check()
    if not all(warm_up.received):
        raise RunError(
            f"no frame of {traffic.name} came back in one direction or more: "
            "check the cables, and that the rules let this traffic pass"
        )

    plan = Plan(min_pps, max_pps, options.resolution / 100, options.seconds, options.final_seconds)
    found = search(offer, plan)
    timed = None
    if found.best and options.latency_seconds and options.generator == "pktgen":
        timed = offer(found.best.asked_pps, options.latency_seconds, probes=True)
    return Row(
        traffic=traffic.name,
        frame_bytes=traffic.frame_bytes,
        address_pairs=traffic.address_pairs,
        line_pps=line_pps,
        pps=min(found.best.offered_pps, line_pps) if found.best else None,
        limit="line rate" if found.limit == "ceiling" and max_pps == line_pps else found.limit,
        latency=dataclasses.asdict(timed.latency) if timed and timed.latency else None,
        latency_fault=timed.fault if timed else None,
        trials=[dataclasses.asdict(trial) | {"fault": trial.fault} for trial in trials],
        generator=generator.version,
        warpline=None,
    )


def run(rig: Rig, traffic: Traffic) -> Row:
    options = rig.options
    with contextlib.ExitStack() as stack:
        device = None if options.port else stack.enter_context(rig.warpline())
        generator: Generator
        if options.generator == "pktgen":
            generator = stack.enter_context(pktgen.start(rig, traffic))
        else:
            generator = stack.enter_context(testpmd.start(rig, traffic))
        row = measure(generator, traffic, options, device.check if device else lambda: None)
    if device:
        row["warpline"] = rig.warpline_stats()
    return row
