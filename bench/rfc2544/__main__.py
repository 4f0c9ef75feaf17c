# SPDX-License-Identifier: BSD-3-Clause

"""Run the tests, and write what they found. scripts/rfc2544.sh starts this."""

import importlib.util
import json
import signal
import sys
import tempfile
from pathlib import Path

from . import InputError, RunError, measure, report
from .options import Options, parse
from .report import Results
from .rig import Rig

FILES = ("results.json", "table.md", "plot.svg", "generator.log", "warpline.log")


def say(text: object) -> None:
    print(f"rfc2544: {text}", file=sys.stderr)


def publish(results: Results, out: Path) -> None:
    table = report.table(results)
    (out / "table.md").write_text(table, encoding="utf-8")
    print(table, end="")
    if importlib.util.find_spec("matplotlib"):
        from . import plot

        plot.draw(results, out / "plot.svg")
    else:
        say("no plot, since matplotlib is not installed; --redraw makes it on another machine")
    say(f"the results are in {out}")


def redraw(out: Path) -> None:
    path = out / "results.json"
    try:
        publish(json.loads(path.read_bytes()), out)
    except FileNotFoundError as error:
        raise InputError(f"{path}: no such file; --out names the folder of a run") from error
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path}: these are not the results of a run") from error


def run(options: Options, args: list[str]) -> int:
    results = report.begin(options, args)
    every_traffic = measure.all_traffic(options)
    options.out.mkdir(parents=True, exist_ok=True)
    for name in FILES:
        (options.out / name).unlink(missing_ok=True)
    say(f"the generator is {options.program}")
    if not options.pinned:
        say(f"warning: {options.lcores} lcores share {len(options.cpus)} CPUs")
    try:
        with tempfile.TemporaryDirectory(prefix="rfc2544-") as folder:
            for traffic in every_traffic:
                results["rows"].append(measure.run(Rig(options, Path(folder)), traffic))
                (options.out / "results.json").write_text(json.dumps(results, indent=1) + "\n")
    finally:
        if results["rows"]:
            publish(results, options.out)
    return 0 if all(row["pps"] for row in results["rows"]) else 1


def main(args: list[str]) -> int:
    options = parse(args)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    try:
        if not options.redraw:
            return run(options, args)
        redraw(options.out)
        return 0
    except RunError as error:
        say(error)
        return error.status
    except OSError as error:
        say(f"{error.filename}: {error.strerror}" if error.filename else error)
    except KeyboardInterrupt:
        say("interrupted")
    return 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
