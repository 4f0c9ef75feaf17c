# SPDX-License-Identifier: BSD-3-Clause

"""The command line."""

import argparse
import os
import re
import shlex
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from .traffic import MAX_FRAME_BYTES, MAX_FRAMES, MIN_FRAME_BYTES, STANDARD_SIZES

PCI_ADDRESS = re.compile(r"([0-9a-f]{4,8}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7](,|$)", re.IGNORECASE)
PROGRAMS = {"pktgen": "pktgen", "testpmd": "dpdk-testpmd"}
Number = TypeVar("Number", int, float)


class Options(argparse.Namespace):
    sizes: list[str]
    capture: list[Path]
    flows: int
    both_ways: bool
    seconds: float
    final_seconds: float
    latency_seconds: float
    drain_seconds: float
    resolution: float
    min_mpps: float
    max_mpps: float | None
    generator: str
    pktgen: str | None
    port: list[str]
    queues: int
    cpus: list[int]
    eal: list[str]
    lanes: int
    workers: int
    warpline: Path
    out: Path
    redraw: bool
    warpline_args: list[str]
    program: str

    @property
    def directions(self) -> int:
        return 2 if self.both_ways else 1

    @property
    def generator_lcores(self) -> int:
        return 1 + 2 * self.queues if self.generator == "pktgen" else 5

    @property
    def lcores(self) -> int:
        return self.generator_lcores + (0 if self.port else 1 + self.workers)

    @property
    def pinned(self) -> bool:
        """Whether each lcore has a CPU to itself."""
        return len(self.cpus) >= self.lcores


def between(low: Number, high: Number) -> Callable[[str], Number]:
    def number(text: str) -> Number:
        value = type(low)(text)
        if not low <= value <= high:
            raise argparse.ArgumentTypeError(f"{text} is not between {low:g} and {high:g}")
        return value

    return number


def sizes(text: str) -> list[str]:
    size = between(MIN_FRAME_BYTES, MAX_FRAME_BYTES)
    names = [] if text == "none" else text.lower().split(",")
    return list(dict.fromkeys(name if name == "imix" else str(size(name)) for name in names))


def cpus(text: str) -> list[int]:
    cpu, chosen = between(0, 8191), list[int]()
    for first, dash, last in (part.partition("-") for part in text.split(",")):
        chosen += range(cpu(first), cpu(last if dash else first) + 1)
    if not chosen or not set(chosen) <= os.sched_getaffinity(0):
        raise argparse.ArgumentTypeError(f"{text} is not among the CPUs that this process may use")
    return list(dict.fromkeys(chosen))


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="rfc2544.sh",
        usage="%(prog)s [--no-build] [OPTION]... [-- WARPLINE OPTION...]",
        description="Find the highest rate with no loss, and the latency at that rate, with Pktgen "
        "or dpdk-testpmd. Without --port it starts warpline too, behind vhost. docs/rfc2544.md "
        "describes it.",
        allow_abbrev=False,
    )
    group = parser.add_argument_group("traffic")

    def add(
        name: str, metavar: str, kind: Callable[[str], object], default: object, text: str
    ) -> None:
        shown = "" if default in (None, "") else f" (default {default})"
        group.add_argument(name, metavar=metavar, type=kind, default=default, help=text + shown)

    standard = ",".join(map(str, (*STANDARD_SIZES, "imix")))
    add("--sizes", "LIST", sizes, standard, "frame sizes with the CRC, and imix; or none")
    group.add_argument(
        "--capture",
        metavar="FILE",
        type=Path,
        action="append",
        default=[],
        help="also replay this capture; repeatable",
    )
    add("--flows", "N", between(1, MAX_FRAMES), 4096, "pairs of addresses")
    group.add_argument("--both-ways", action="store_true", help="send into both ports at once")

    group = parser.add_argument_group("search")
    add("--seconds", "S", between(0.1, 3600), 5, "a trial of the search")
    add(
        "--final-seconds", "S", between(0.0, 3600), 60, "the trial that confirms a rate; 0 for none"
    )
    add("--latency-seconds", "S", between(0.0, 3600), 120, "the latency trial; 0 for none")
    add("--drain-seconds", "S", between(0.0, 60), 2, "the wait for a trial's last frames")
    add("--resolution", "PERCENT", between(0.1, 50), 1, "how close the search comes")
    add("--min-mpps", "RATE", between(0.001, 1000), 0.01, "the lowest rate to try")
    add("--max-mpps", "RATE", between(0.001, 1000), None, "the highest, if below the line rate")

    group = parser.add_argument_group("generator")
    group.add_argument(
        "--generator",
        choices=("auto", *PROGRAMS),
        default="auto",
        help="auto takes Pktgen if it is installed",
    )
    add("--pktgen", "PROGRAM", str, None, "a Pktgen that is not on PATH")
    group.add_argument(
        "--port",
        metavar="DEVICE",
        action="append",
        default=[],
        help="given twice: PCI addresses or virtual devices that lead to a running warpline",
    )
    add("--queues", "N", between(1, 8), 1, "queues of each port; Pktgen takes two lcores for each")
    add("--cpus", "LIST", cpus, None, "the CPUs to use, the generator's first (default all)")
    add("--eal", "OPTIONS", shlex.split, "", "more for the generator's EAL, as --eal='...'")

    group = parser.add_argument_group("warpline, without --port")
    add("--lanes", "N", between(1, 64), None, "its --rxq (default as --queues)")
    add("--workers", "N", between(1, 127), None, "its worker lcores (default as --lanes)")

    group = parser.add_argument_group("results")
    add(
        "--out",
        "DIR",
        Path,
        None,
        "the folder for the table, the plot and the logs (default build/rfc2544)",
    )
    group.add_argument("--redraw", action="store_true", help="only make the table and plot again")
    return parser


def choose_generator(options: Options, parser: argparse.ArgumentParser) -> None:
    if options.generator == "auto":
        options.generator = "pktgen" if options.pktgen or shutil.which("pktgen") else "testpmd"
    name = (options.generator == "pktgen" and options.pktgen) or PROGRAMS[options.generator]
    if not (program := shutil.which(name)):
        parser.error(f"cannot find the program {name}")
    options.program = os.path.abspath(program)
    if options.generator == "testpmd" and options.queues > 1:
        parser.error("--queues needs Pktgen: dpdk-testpmd is driven on one queue")


def check_ports(options: Options, parser: argparse.ArgumentParser) -> None:
    if len({port.partition(",")[0] for port in options.port}) != 2 or len(options.port) != 2:
        parser.error("--port must be given twice, with two devices")
    nics = [port for port in options.port if PCI_ADDRESS.match(port)]
    if len(nics) != 2 and not all(port.startswith("net_") for port in options.port):
        parser.error("--port takes two PCI addresses, or two virtual devices (net_...)")
    if options.warpline_args or options.lanes or options.workers:
        parser.error("with --port, warpline is started by you and takes no options from here")


def parse(args: list[str]) -> Options:
    split = args.index("--") if "--" in args else len(args)
    parser = make_parser()
    options = parser.parse_args(args[:split], Options())
    options.warpline_args = args[split + 1 :]
    options.warpline = Path(os.environ.get("WARPLINE_BIN") or "build/app/warpline").absolute()
    options.out = options.out or options.warpline.parents[1] / "rfc2544"
    if options.redraw:
        return options

    if not options.sizes and not options.capture:
        parser.error("there is nothing to send: give --sizes or --capture")
    if options.max_mpps and options.max_mpps < options.min_mpps:
        parser.error(f"--max-mpps is below --min-mpps, which is {options.min_mpps:g}")
    if 0 < options.latency_seconds < 0.1:
        parser.error("--latency-seconds is 0, or at least 0.1")
    if options.port:
        check_ports(options, parser)
    options.lanes = options.lanes or options.queues
    options.workers = options.workers or options.lanes
    if options.lanes < options.queues:
        parser.error("--lanes is below --queues, so some queues would never be read")
    options.cpus = options.cpus or sorted(os.sched_getaffinity(0))
    choose_generator(options, parser)
    return options
