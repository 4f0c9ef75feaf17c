# SPDX-License-Identifier: BSD-3-Clause

"""Draw each series that the files have, and say what is missing."""

import sys
from pathlib import Path

from . import drawing, results
from .layouts import LAYOUTS


def say(message: str) -> None:
    print(f"plots.sh: {message}", file=sys.stderr)


def main(folder: Path, files: list[Path]) -> int:
    try:
        points = results.read(files)
        folder.mkdir(parents=True, exist_ok=True)
    except (ValueError, OSError) as error:
        say(str(error))
        return 2
    missing = []
    for layout in LAYOUTS:
        own = [point for point in points if point.row == layout.row]
        path = folder / f"{layout.row}.svg"
        for point in own:
            if point.error:
                say(f"{point.row}: left out {point.curve}, {point.x}: {point.error}")
        if drawing.draw(layout, [point for point in own if not point.error], path):
            print(path)
        else:
            missing.append(layout.row)
    if missing:
        say(f"no points for {', '.join(missing)}")
    return 2 if len(missing) == len(LAYOUTS) else 0


sys.exit(main(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]]))
