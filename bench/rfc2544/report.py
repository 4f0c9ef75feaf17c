# SPDX-License-Identifier: BSD-3-Clause

"""The results of a run, and their table."""

import shlex
from collections import Counter
from typing import Any, TypedDict

from .options import Options


class Row(TypedDict):
    traffic: str
    frame_bytes: float
    address_pairs: int
    line_pps: float
    pps: float | None
    limit: str
    latency: dict[str, float] | None
    latency_fault: str | None
    trials: list[dict[str, Any]]
    generator: str
    warpline: dict[str, Any] | None


class Results(TypedDict):
    command: str
    conditions: list[str]
    rows: list[Row]


LIMITS = {
    "loss": "at a higher rate, frames were lost.",
    "sender": "a higher rate was not offered: the generator was slow, or the link held it back.",
    "receiver": "at a higher rate, the generator's own port missed frames.",
    "surplus": "at a higher rate, more frames came back than were sent.",
    "ceiling": "the rate of `--max-mpps` passed.",
    "line rate": "the link is full.",
}
HEADINGS = ("traffic", "bytes", "Mpps", "Gbit/s", "% of line", "limit")
LATENCIES = {
    "min_us": "min",
    "median_us": "median",
    "mean_us": "mean",
    "p99_us": "99%",
    "max_us": "max",
}


def conditions(options: Options) -> list[str]:
    """What a reader of the table must know about the run."""
    seconds = max(options.seconds, options.final_seconds)
    lines = [
        f"Ports: {' and '.join(options.port) or 'vhost'}, "
        f"{'both ways, added up' if options.both_ways else 'one way'}.",
        f"Each rate passed a trial of {seconds:g} s. The search has a resolution of "
        f"{options.resolution:g}%." + (" RFC 2544 asks for 60 s." if seconds < 60 else ""),
    ]
    if options.generator == "testpmd":
        lines += ["dpdk-testpmd cannot measure latency, and is fed through a pipe, which is slow."]
    elif options.latency_seconds:
        lines += [
            f"Latency is that of 76 B probes, over {options.latency_seconds:g} s at that rate."
        ]
    if not options.pinned:
        lines += [
            f"{options.lcores} lcores shared {len(options.cpus)} CPUs, so the figures say more "
            "about the scheduler than about warpline."
        ]
    return lines


def begin(options: Options, args: list[str]) -> Results:
    return Results(
        command=shlex.join(["rfc2544.sh", *args]), conditions=conditions(options), rows=[]
    )


def gbps(row: Row, pps: float) -> float:
    return pps * row["frame_bytes"] * 8 / 1e9


def cells(row: Row, with_latency: bool) -> list[str]:
    rates = ["none", "", ""]
    if pps := row["pps"]:
        rates = [f"{pps / 1e6:.3f}", f"{gbps(row, pps):.3f}", f"{100 * pps / row['line_pps']:.2f}"]
    line = [row["traffic"].replace("|", r"\|"), f"{row['frame_bytes']:.0f}", *rates, row["limit"]]
    if with_latency:
        line += [f"{row['latency'][key]:.1f}" if row["latency"] else "" for key in LATENCIES]
    return line


def notes(rows: list[Row]) -> list[str]:
    lines = [
        f"`{limit}`: {text}"
        for limit, text in LIMITS.items()
        if any(row["limit"] == limit and row["pps"] for row in rows)
    ]
    dropped: Counter[str] = Counter()
    for row in rows:
        if not row["pps"]:
            lines += [f"{row['traffic']}: even the lowest rate failed ({row['limit']})."]
        if row["latency_fault"]:
            lines += [
                f"{row['traffic']}: the latency trial itself failed ({row['latency_fault']})."
            ]
        dropped.update(row["warpline"]["dropped"] if row["warpline"] else {})
    if dropped:
        reasons = ", ".join(f"{reason} {count}" for reason, count in dropped.most_common())
        lines += [f"Over all trials, warpline dropped: {reasons}."]
    if dropped["tx.full"]:
        lines += ["Over vhost, `tx.full` means that the generator did not take the frames in time."]
    return lines


def title(results: Results) -> str:
    first = results["rows"][0]
    engine = f", {first['warpline']['engine']} engine" if first["warpline"] else ""
    return f"RFC 2544: {first['generator']}{engine}"


def table(results: Results) -> str:
    """Markdown, which also reads well on a terminal."""
    rows = results["rows"]
    with_latency = any(row["latency"] for row in rows)
    headings = [*HEADINGS, *(f"{name} µs" for name in LATENCIES.values() if with_latency)]
    grid = [headings, *(cells(row, with_latency) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    grid.insert(1, ["-" * (width - 1) + ":" for width in widths])
    lines = [f"# {title(results)}", "", f"    {results['command']}", ""]
    lines += ["| " + " | ".join(map(str.rjust, line, widths)) + " |" for line in grid]
    lines += ["", *(f"- {note}" for note in results["conditions"] + notes(rows))]
    return "\n".join(lines) + "\n"
