# SPDX-License-Identifier: BSD-3-Clause

"""The search for the highest rate with no loss (RFC 2544, sections 24 and 26.1).

Short trials find the rate. A trial of full length must then pass at it, or the search goes on
below it with trials of full length. Only a rate that passed such a trial is ever reported.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from .trial import Trial

Offer = Callable[[float, float], Trial]


@dataclass(frozen=True)
class Plan:
    min_pps: float
    max_pps: float
    resolution: float  # the lowest rate that failed is at most this fraction above the result
    seconds: float
    final_seconds: float


@dataclass(frozen=True)
class Found:
    best: Trial | None
    limit: str  # the fault of the slowest trial that failed, or "ceiling" if none did


def narrow(offer: Offer, plan: Plan, pps: float, seconds: float, step: float) -> Found:
    """Go down from `pps`, by the fraction `step` and then faster, until a trial passes; bisect."""
    failed_pps, limit = pps, "ceiling"
    while fault := (best := offer(pps, seconds)).fault:
        failed_pps, limit = pps, fault
        if pps <= plan.min_pps:
            return Found(None, limit)
        # What came through is a good guess, but no bound: overload can slow a device down.
        pps = max(plan.min_pps, min(pps * (1 - step), best.delivered_pps))
        step = min(0.5, step * 4)

    # The bounds may be orders of magnitude apart, so the middle is the geometric one.
    while failed_pps > best.asked_pps * (1 + plan.resolution):
        trial = offer(math.sqrt(best.asked_pps * failed_pps), seconds)
        if fault := trial.fault:
            failed_pps, limit = trial.asked_pps, fault
        else:
            best = trial
    return Found(best, limit)


def search(offer: Offer, plan: Plan) -> Found:
    short = narrow(offer, plan, plan.max_pps, plan.seconds, 0.5)
    if not short.best or plan.final_seconds <= plan.seconds:
        return short
    final = narrow(offer, plan, short.best.asked_pps, plan.final_seconds, plan.resolution)
    return Found(final.best, short.limit) if final.limit == "ceiling" else final
