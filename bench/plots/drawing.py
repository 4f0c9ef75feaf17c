# SPDX-License-Identifier: BSD-3-Clause

"""A layout and its points, as a picture."""

import textwrap
from collections.abc import Iterable
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, NullLocator

from .layouts import Layout, Panel
from .results import Point

# Okabe and Ito's, which colour-blind readers can tell apart.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"]
MARKERS = "osD^vP"
WIDTH = 9.0  # inches
ROW_HEIGHT = 3.0
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "warpline",
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
}

Curves = dict[str, list[tuple[Point, float]]]


def short(value: float) -> str:
    return format(value, ",.0f" if value >= 10000 else ".0f" if value >= 100 else ".3g")


def distinct(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(texts))


def curves_of(panel: Panel, points: list[Point]) -> Curves:
    curves: Curves = {}
    for point in filter(panel.takes, points):
        y = panel.y(point)
        if y is not None and (not panel.x or panel.x(point)):
            curves.setdefault(panel.name(point), []).append((point, y))
    return curves


def draw_lines(axes: Axes, panel: Panel, curves: Curves) -> None:
    assert panel.x
    ticks: set[float] = set()
    for i, (name, curve) in enumerate(curves.items()):
        colour, marker = COLOURS[i % len(COLOURS)], MARKERS[i % len(MARKERS)]
        xs, ys, doubts = zip(
            *sorted((panel.x(point) or 0, y, point.doubtful) for point, y in curve), strict=True
        )
        axes.plot(xs, ys, color=colour, marker=marker, markersize=5, label=name)
        for x, y, doubtful in zip(xs, ys, doubts, strict=True):
            if doubtful:
                axes.plot(x, y, marker, color=colour, markersize=7, markerfacecolor="white")
        ticks.update(xs)
    axes.set_xscale("log")
    axes.set_xticks(sorted(ticks), [short(tick) for tick in sorted(ticks)])
    axes.xaxis.set_minor_locator(NullLocator())


def draw_bars(axes: Axes, panel: Panel, curves: Curves) -> None:
    categories = distinct(panel.category(point) for c in curves.values() for point, _ in c)
    width = 0.8 / len(curves)
    for i, (name, curve) in enumerate(curves.items()):
        shift = (i - (len(curves) - 1) / 2) * width
        xs = [categories.index(panel.category(point)) + shift for point, _ in curve]
        ys = [y for _, y in curve]
        axes.bar(xs, ys, width, color=COLOURS[i % len(COLOURS)], label=name)
        for x, (point, y) in zip(xs, curve, strict=True):
            # A logarithmic axis has no zero.
            scales = "data", "data" if y else "axes fraction"
            label = short(y) + "*" * point.doubtful
            axes.annotate(label, (x, y), ha="center", va="bottom", fontsize=8, xycoords=scales)
    if len(categories) > 10:
        axes.set_xticks(range(len(categories)), categories, rotation=35, ha="right")
    else:
        axes.set_xticks(
            range(len(categories)), [textwrap.fill(c, 12).replace(":", ":\n") for c in categories]
        )


def draw_panel(axes: Axes, panel: Panel, curves: Curves) -> None:
    (draw_lines if panel.x else draw_bars)(axes, panel, curves)
    ys = [y for curve in curves.values() for _, y in curve if y > 0] or [1]
    # The legend has room above the data.
    if panel.log:
        axes.set_yscale("log")
        axes.set_ylim(min(ys) / 2, max(ys) * (max(ys) / min(ys) * 4) ** 0.3)
        axes.yaxis.set_major_locator(
            LogLocator(subs=(1, 2, 5) if max(ys) < 100 * min(ys) else (1,))
        )
        axes.yaxis.set_minor_formatter(NullFormatter())
    else:
        axes.set_ylim(0, max(ys) * (1.3 if len(curves) > 1 else 1.15))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: short(value)))
    axes.set(title=panel.title, xlabel=panel.x_label, ylabel=textwrap.fill(panel.unit, 30))
    axes.grid(axis="y", color="#dddddd")
    if len(curves) > 1:
        axes.legend(
            loc="upper left", ncol=3, frameon=False, fontsize=8, columnspacing=1, handlelength=1
        )


def caption(layout: Layout, points: list[Point]) -> str:
    """How it was measured. It goes wherever the picture goes."""
    cores = sorted({int(point.numbers["cores"]) for point in points})
    sentences = [
        "; ".join(distinct(point.setup for point in points)) + ".",
        f"Engine: {', '.join(distinct(point.side for point in points))}.",
        f"Host cores: {', '.join(map(str, cores))}.",
        f"Traffic: {', '.join(distinct(point.input for point in points))}."
        * (layout.row != "worst"),
        f"A point is {' or '.join(distinct(point.method for point in points))}.",
        layout.remark,
        "Hollow or starred: work was skipped for lack of room or budget, or the offered rate was"
        " not reached." * any(point.doubtful for point in points),
    ]
    return textwrap.fill(" ".join(filter(None, sentences)), 150)


def draw(layout: Layout, points: list[Point], path: Path) -> bool:
    """False if there is nothing to draw."""
    panels = [(panel, curves) for panel in layout.panels if (curves := curves_of(panel, points))]
    if not panels:
        return False
    shown = [point for _, curves in panels for curve in curves.values() for point, _ in curve]
    text = caption(layout, shown)
    columns = min(layout.columns, len(panels))
    rows = -(-len(panels) // columns)
    caption_height = 0.15 * (text.count("\n") + 2)
    height = ROW_HEIGHT * max(rows * 0.85, 1.15) + caption_height
    with matplotlib.rc_context(STYLE):
        figure = Figure((WIDTH, height))
        for i, (panel, curves) in enumerate(panels):
            draw_panel(figure.add_subplot(rows, columns, i + 1), panel, curves)
        figure.suptitle(layout.title, fontweight="bold")
        figure.text(0.01, 0.07 / height, text, fontsize=7.5, color="#444444", va="bottom")
        figure.tight_layout(rect=(0, caption_height / height, 1, 1))
        figure.savefig(path, metadata={"Date": None, "Creator": None})
    return True
