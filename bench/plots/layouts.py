# SPDX-License-Identifier: BSD-3-Clause

"""What each picture shows."""

from collections.abc import Callable
from dataclasses import dataclass

from .results import Point

Reading = Callable[[Point], float | None]


def number(name: str) -> Reading:
    return lambda point: point.numbers.get(name)


def x_itself(point: Point) -> float | None:
    return float(point.x) if point.x.isdigit() else None


@dataclass
class Panel:
    title: str
    unit: str
    y: Reading
    takes: Callable[[Point], bool] = lambda point: True
    # The points of one name make a line, or bars of one colour.
    name: Callable[[Point], str] = lambda point: point.curve
    x: Reading | None = x_itself  # None: bars
    x_label: str = ""
    category: Callable[[Point], str] = lambda point: point.x
    log: bool = False


@dataclass
class Layout:
    row: str
    title: str
    panels: list[Panel]
    columns: int = 2
    remark: str = ""


GBPS, MPPS, P99 = number("gbps"), number("mpps"), number("p99_us")
P99_UNIT = "99th percentile, µs"
HEADERS, FULL = "filter and firewall", "full chain"


def curve(*names: str) -> Callable[[Point], bool]:
    return lambda point: point.curve in names


def side(point: Point) -> str:
    return point.side


def rate_and_latency(label: str) -> list[Panel]:
    return [
        panel
        for chain in (HEADERS, FULL)
        for panel in (
            Panel(f"{chain}: top rate", "Gbit/s", GBPS, curve(chain), x_label=label),
            Panel(
                f"{chain}: latency at 70% of it",
                P99_UNIT,
                P99,
                curve(f"{chain}, at 70%"),
                x_label=label,
                log=True,
            ),
        )
    ]


def module_panel(module: str) -> Panel:
    return Panel(
        module,
        "Gbit/s",
        GBPS,
        lambda point: point.x == module,
        name=side,
        x=None,
        category=lambda point: point.curve,
    )


def own_steps_us(point: Point) -> float | None:
    """What a team spends on a slice in the module itself, without the jobs that it posts."""
    steps = [f"{point.x}.{step}_us" for step in ("run", "late")]
    if point.x == "decoding":
        steps = ["engine.decode_us"]
    return sum(point.numbers.get(step, 0) for step in steps) or None


def one_team_mpps(point: Point) -> float | None:
    us = own_steps_us(point)
    if not us or point.x == "ids":
        return None
    return point.numbers["packets"] / point.numbers["bursts"] / us


def percent_of_gpu(point: Point) -> float | None:
    warps_in_block = 8
    if "blocks that fit" not in point.numbers:
        return None
    at_work = point.numbers["blocks at slices"] + point.numbers["warps at jobs"] / warps_in_block
    return 100 * at_work / point.numbers["blocks that fit"]


def new_flows_percent(point: Point) -> float:
    return 100 / float(point.x)


MODULES = ["filter", "firewall", "flow", "l7", "ids", "monitor", "openflow", "l2", "ipsec"]
SIZE, SHARE = "frame size, bytes", "gpu.blocks, % of those that fit"
NEW_FLOWS = "packets that open a flow, %"

LAYOUTS = [
    Layout(
        "by-size",
        "Rate by packet size",
        [
            Panel("bits", "Gbit/s", GBPS, x_label=SIZE),
            Panel("packets", "Mpps", MPPS, x_label=SIZE, log=True),
        ],
    ),
    Layout(
        "by-burst",
        "Rate and latency by burst size",
        rate_and_latency("batch.max_packets"),
        remark="A burst waits until it is full.",
    ),
    Layout("by-target", "Rate and latency by latency target", rate_and_latency("batch.latency_us")),
    Layout("by-schedule", "Schedules, for each module alone", [*map(module_panel, MODULES)], 3),
    Layout(
        "by-paths",
        "Different paths in a burst",
        [Panel("", "Mpps", MPPS, x_label="paths")],
        1,
        "With sort, a burst is regrouped before each stage; with none, it is not.",
    ),
    Layout(
        "by-modules",
        "Modules added one at a time, and each apart",
        [
            Panel(
                "",
                "Gbit/s",
                GBPS,
                name=lambda point: {"added": "with all before it"}.get(point.curve, point.curve),
                x=None,
            )
        ],
        1,
        "l7 alone brings flow, and ids both.",
    ),
    Layout(
        "by-rules",
        "Rate by rule count",
        [
            Panel("firewall", "Mpps", MPPS, curve("firewall"), x_label="rules"),
            Panel(
                "ids", "Gbit/s", GBPS, curve("ids"), x=number("ids.rules_loaded"), x_label="rules"
            ),
        ],
    ),
    Layout("by-flows", "Rate by flow count", [Panel("", "Mpps", MPPS, x_label="live flows")], 1),
    Layout(
        "by-lanes",
        "Rate by lanes, and so by host cores",
        [
            Panel(chain, "Gbit/s", GBPS, curve(chain), side, x_label="lanes, a core for each")
            for chain in (HEADERS, FULL)
        ],
    ),
    Layout(
        "by-engine",
        "Persistent kernel against streams, and the cpu engine",
        [
            Panel("top rate", "Gbit/s", GBPS, curve("top rate"), side, x=None),
            Panel("latency at 1 Gbit/s", P99_UNIT, P99, curve("at 1 Gbit/s"), side, None, log=True),
        ],
    ),
    Layout(
        "by-share",
        "Use of the GPU",
        [
            Panel("rate", "Gbit/s", GBPS, x_label=SHARE),
            Panel("blocks at work", "% of those that fit", percent_of_gpu, x_label=SHARE),
        ],
    ),
    Layout(
        "kernel-only",
        "Kernel only: these are not end-to-end rates",
        [
            Panel(
                "packets already in GPU memory",
                "Gbit/s",
                GBPS,
                curve("pool in GPU memory"),
                side,
                None,
            ),
            Panel(
                "one block, in the module's own steps",
                "Mpps",
                one_team_mpps,
                name=side,
                x=None,
                log=True,
            ),
        ],
        1,
        "Above, lcores still feed descriptors across the link, which caps the fast modules."
        " Below, from the profile; the IDS works in jobs instead.",
    ),
    Layout(
        "expiry",
        "The cost of expiry",
        [
            Panel("rate", "Mpps", MPPS, x=new_flows_percent, x_label=NEW_FLOWS),
            Panel(
                "a tick, in which flows expire",
                "µs",
                number("engine.tick_us"),
                x=new_flows_percent,
                x_label=NEW_FLOWS,
            ),
        ],
    ),
    Layout(
        "worst",
        "The worst traffic for each module",
        [
            Panel(
                "",
                "% of the rate on ordinary frames of that size",
                number("% of the ordinary rate"),
                name=side,
                x=None,
                category=lambda point: f"{point.curve}: {point.input}",
                log=True,
            )
        ],
        1,
    ),
]
