# SPDX-License-Identifier: BSD-3-Clause

"""The points in the benchmark's JSON files."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Below this, the latency is that of a growing queue.
LEAST_OFFERED_PERCENT = 95


@dataclass
class Point:
    row: str
    input: str
    side: str
    curve: str
    x: str
    numbers: dict[str, float]  # its members, figures and counters
    error: str
    setup: str  # the machine, and how it was run
    method: str

    @property
    def doubtful(self) -> bool:
        offered = self.numbers.get("% of the offered rate", 100)
        return self.numbers.get("skipped", 0) > 0 or offered < LEAST_OFFERED_PERCENT


def point_of(entry: dict[str, Any], machine: str) -> Point:
    # A run in which no packet came out has no rates.
    members = (
        ({"mpps": 0, "gbps": 0} if entry.get("packets") else {})
        | entry
        | entry.get("figures", {})
        | entry.get("counters", {})
    )
    runs = len(entry.get("mpps_runs", ()))
    settings = (f"{key}={value}" for key, value in entry.get("settings", {}).items())
    return Point(
        entry["row"],
        entry["input"],
        entry["side"],
        entry.get("curve", ""),
        entry.get("x", ""),
        {name: value for name, value in members.items() if isinstance(value, int | float)},
        entry.get("error", ""),
        ", ".join([machine, *settings]),
        f"{'one run' if runs <= 1 else f'the median of {runs} runs'} of {entry.get('seconds')} s",
    )


def read(paths: Iterable[Path]) -> list[Point]:
    """Raises ValueError, with the file's name, for one that is not the benchmark's."""
    points = {}
    for path in paths:
        try:
            root = json.loads(path.read_text())
            machine = f"{root['gpu'] or 'No GPU'}, {root['cpu']}"
            for entry in root["results"]:
                point = point_of(entry, machine)
                points[point.row, point.input, point.side, point.curve, point.x] = point
        except OSError as error:
            raise ValueError(f"{path}: {error.strerror}") from error
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"{path}: not a file of warpline-bench --json") from error
    return list(points.values())
