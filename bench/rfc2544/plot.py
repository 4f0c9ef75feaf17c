# SPDX-License-Identifier: BSD-3-Clause

"""The plot of a run: frames and bits a second, and latency if it was measured."""

import textwrap
from collections.abc import Callable
from pathlib import Path

import matplotlib
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .report import Results, Row, gbps, title

BLUE, GREY = "#2a6fb0", "#666666"
# Bars that the device may not have set: its own limit can be higher.
LOWER_BOUNDS = ("sender", "receiver", "ceiling")


def draw_rates(
    axes: Axes, rows: list[Row], unit: str, convert: Callable[[Row, float], float]
) -> None:
    rates = [convert(row, row["pps"] or 0) for row in rows]
    line = [convert(row, row["line_pps"]) for row in rows]
    bars = axes.bar(range(len(rows)), rates, color=BLUE, width=0.6)
    for bar, row in zip(bars, rows, strict=True):
        if row["limit"] in LOWER_BOUNDS:
            bar.set(facecolor="white", edgecolor=BLUE, hatch="///")
    axes.bar_label(bars, [f"{rate:.3g}" if rate else "none" for rate in rates], padding=2)
    # Far above the bars, as over vhost, the line rate would only flatten them.
    if max(line) < 10 * max(rates):
        axes.plot(line, "_", color=GREY, markersize=30, label="line rate")
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), frameon=False, markerscale=0.5)
    axes.set_ylabel(unit)
    axes.margins(y=0.15)
    axes.set_ylim(bottom=0)


def draw_latency(axes: Axes, rows: list[Row]) -> None:
    timed = {place: row["latency"] for place, row in enumerate(rows) if row["latency"]}

    def column(key: str) -> list[float]:
        return [latency[key] for latency in timed.values()]

    axes.vlines(list(timed), column("min_us"), column("max_us"), color=GREY, label="min to max")
    axes.plot(list(timed), column("median_us"), "o", color=BLUE, label="median")
    axes.plot(list(timed), column("p99_us"), "^", color="#c8551b", label="99%")
    axes.set_yscale("log")
    axes.set_ylim(min(column("min_us")) / 2, max(column("max_us")) * 2)
    axes.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 3), numticks=20))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter(ticker.NullFormatter())
    axes.set_ylabel("latency, µs")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncol=3, frameon=False)


def draw(results: Results, path: Path) -> None:
    rows = results["rows"]
    with_latency = any(row["latency"] for row in rows)
    size = (max(8, len(rows)), 8 if with_latency else 6)
    figure = Figure(figsize=size, constrained_layout=True)
    panels = figure.subplots(3 if with_latency else 2, sharex=True)
    figure.suptitle(title(results))

    draw_rates(panels[0], rows, "Mpps with no loss", lambda _, pps: pps / 1e6)
    draw_rates(panels[1], rows, "Gbit/s with no loss", gbps)
    if with_latency:
        draw_latency(panels[2], rows)
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)

    notes = list(results["conditions"])
    if any(row["pps"] and row["limit"] in LOWER_BOUNDS for row in rows):
        notes += ["Hatched: the limit was not loss in the device, which may take more."]
    names = [row["traffic"].replace("$", r"\$") for row in rows]
    panels[-1].set_xticks(range(len(rows)), [textwrap.fill(name, 12) for name in names])
    panels[-1].set_xlim(-0.6, len(rows) - 0.4)
    panels[-1].set_xlabel("frame size in bytes, or traffic")
    figure.supxlabel(textwrap.fill(" ".join(notes), 125), fontsize=8, color=GREY)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "rfc2544"}):
        figure.savefig(path, metadata={"Date": None})
