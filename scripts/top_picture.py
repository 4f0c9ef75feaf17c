#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-3-Clause
"""Write docs/top.svg: --top in tmux, with examples/office.pcap looping on a virtual port."""

import html
import re
import shlex
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
COMMAND = (
    "build/app/warpline --lcores (0-1)@0 --no-huge --no-pci --no-shconf -m 512"
    " --vdev net_pcap0,rx_pcap=examples/office.pcap,infinite_rx=1 -- --forward-mode rxonly --top"
)
COLUMNS, LINES = 110, 25
CELL_WIDTH, CELL_HEIGHT, MARGIN = 8, 18, 8
PAPER, INK = "#1c1f24", "#d6d9de"
COLOURS = {31: "#e8737a", 32: "#8fc878", 36: "#5cc0cf"}


@dataclass
class Pen:
    colour: str = INK
    bold: bool = False
    reverse: bool = False

    def obey(self, code: int) -> None:
        """One of the terminal's codes for the look of text (ECMA-48, SGR)."""
        if code in (0, 39, *COLOURS):
            self.colour = COLOURS.get(code, INK)
        if code in (0, 1, 22):
            self.bold = code == 1
        if code in (0, 7, 27):
            self.reverse = code == 7


def capture_screen() -> str:
    with tempfile.TemporaryDirectory() as folder:
        tmux = ["tmux", "-S", f"{folder}/socket", "-f", "/dev/null"]
        start = ["new-session", "-d", f"-x{COLUMNS}", f"-y{LINES}", shlex.join(COMMAND.split())]
        subprocess.run([*tmux, *start], cwd=ROOT, check=True)
        try:
            time.sleep(8)
            return subprocess.check_output([*tmux, "capture-pane", "-peN"], text=True)
        finally:
            subprocess.run([*tmux, "send-keys", "q"], check=False)


def draw_run(text: str, column: int, line: int, pen: Pen) -> Iterator[str]:
    x, y = MARGIN + column * CELL_WIDTH, MARGIN + line * CELL_HEIGHT
    if pen.reverse:
        size = f'width="{len(text) * CELL_WIDTH}" height="{CELL_HEIGHT}"'
        yield f'<rect x="{x}" y="{y}" {size} fill="{pen.colour}"/>'
    look = f'fill="{PAPER if pen.reverse else pen.colour}"' + ' font-weight="bold"' * pen.bold
    # Each word is placed by itself, so that columns line up in any font.
    for word in re.finditer(r"\S+", text):
        place = f'x="{x + word.start() * CELL_WIDTH}" y="{y + CELL_HEIGHT - 5}"'
        yield f"<text {place} {look}>{html.escape(word[0])}</text>"


def draw(screen: str) -> Iterator[str]:
    size = (
        f'width="{COLUMNS * CELL_WIDTH + 2 * MARGIN}" height="{LINES * CELL_HEIGHT + 2 * MARGIN}"'
    )
    font = 'font-family="DejaVu Sans Mono, Menlo, monospace" font-size="13.3"'
    yield f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}><rect {size} fill="{PAPER}"/>\n'
    pen = Pen()
    for line, text in enumerate(screen.splitlines()):
        column = 0
        for codes, run in re.findall(r"\x1b\[([\d;]*)m|([^\x1b]+)", text):
            if not run:
                for code in codes.split(";"):
                    pen.obey(int(code or 0))
            yield from draw_run(run, column, line, pen)
            column += len(run)
        yield "\n"
    yield "</svg>\n"


if __name__ == "__main__":
    (ROOT / "docs/top.svg").write_text("".join(draw(capture_screen())))
