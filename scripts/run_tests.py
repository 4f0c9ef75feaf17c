# SPDX-License-Identifier: BSD-3-Clause
"""Run the test files that a build's manifest lists, and count their cases.

It needs only the standard library, so it also runs from a bundle. test.sh calls it.
"""

import argparse
import contextlib
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENGINES = ("cpu", "gpu")
EXIT_SKIPPED = 77
GRACE_S = 5  # between SIGINT and SIGKILL: time to stop a kernel and remove namespaces


@dataclass
class Job:
    """One test file on one engine, or on none."""

    file: Path  # relative to test/
    engine: str | None
    timeout_s: float
    alone: bool

    @property
    def name(self) -> str:
        stem = str(self.file.with_suffix(""))
        return f"{stem}:{self.engine}" if self.engine else stem

    @property
    def on_gpu(self) -> bool:
        return self.engine not in (None, "cpu")


@dataclass
class Tally:
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{self.passed} passed, {self.failed} failed, {self.skipped} skipped"


def last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2] or "no reason given"


def count_cmocka(output: str) -> Tally:
    """A case's result is the first one after its RUN line; the summary repeats some."""
    tally = Tally()
    for case in output.split("[ RUN      ] ")[1:]:
        name, _, rest = case.partition("\n")
        result = re.search(r"\[ +(OK|SKIPPED|FAILED) +\] ", rest)
        if result and result[1] == "OK":
            tally.passed += 1
        elif result and result[1] == "SKIPPED":
            tally.skipped += 1
            tally.notes.append(f"skipped {name}: {last_line(rest[: result.start()])}")
        else:
            tally.failed += 1
            tally.notes.append(f"failed {name}")
    return tally


def count_unittest(output: str) -> Tally:
    tally = Tally()
    summary = re.search(r"^Ran (\d+) tests? in .*\n\n(.*)", output, re.MULTILINE)
    if not summary:
        return tally
    counts = {key: int(n) for key, n in re.findall(r"(\w[\w ]*)=(\d+)", summary[2])}
    tally.failed = sum(counts.get(key, 0) for key in ("failures", "errors", "unexpected successes"))
    tally.skipped = counts.get("skipped", 0)
    # Subtests and whole classes can fail or skip, so those counts are not a part of "Ran".
    tally.passed = max(
        int(summary[1]) - tally.failed - tally.skipped,
        len(re.findall(r" \.\.\. ok$", output, re.MULTILINE)),
    )
    name = ""
    for line in output.splitlines():
        if start := re.match(r"\s*\w+ \((?:__main__\.)?([\w.]+)\)", line):
            name = start[1]
        if skip := re.search(r"(?:^|\.\.\. )skipped ['\"](.*)['\"]$", line):
            tally.notes.append(f"skipped {name}: {skip[1]}")
    return tally


class Run:
    """A job's process. It has a process group and a working folder of its own."""

    def __init__(self, job: Job, args: argparse.Namespace, scratch: Path) -> None:
        self.job = job
        label = re.sub("[/:]", "-", job.name)
        self.log: Path = (args.logs or scratch) / f"{label}.log"
        if job.file.suffix == ".py":
            command = [sys.executable, "-u", "-B", str(ROOT / "test" / job.file), "-v"]
        else:
            command = [*args.wrapper, str(args.build / "test" / job.file.stem)]
        env = {
            "WARPLINE_BIN": str(args.build / "app" / "warpline"),
            **os.environ,
            "WARPLINE_ROOT": str(ROOT),
            "WARPLINE_TEST_ENGINE": job.engine or "cpu",
            "CMOCKA_MESSAGE_OUTPUT": "stdout",
        }
        (scratch / label).mkdir()
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                command,
                env=env,
                cwd=scratch / label,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.started = time.monotonic()
        self.timed_out = False

    def signal_group(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def ended(self) -> bool:
        """Enforce the timeout, and leave no child behind."""
        late_s = time.monotonic() - self.started - self.job.timeout_s
        if self.process.poll() is not None or late_s > GRACE_S:
            self.signal_group(signal.SIGKILL)
        elif late_s > 0 and not self.timed_out:
            self.timed_out = True
            self.signal_group(signal.SIGINT)
        return self.process.returncode is not None

    def stop(self) -> None:
        self.signal_group(signal.SIGINT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(GRACE_S)
        self.signal_group(signal.SIGKILL)

    def judge(self, output: str) -> Tally:
        status = self.process.returncode
        tally = count_unittest(output) if self.job.file.suffix == ".py" else count_cmocka(output)
        if self.timed_out:
            trouble = f"timed out after {self.job.timeout_s:g} s"
        elif status == EXIT_SKIPPED and not tally.failed:
            tally.skipped += 1
            tally.notes.append(f"skipped the file: {last_line(output)}")
            return tally
        elif status < 0:
            trouble = f"ended by a signal: {signal.strsignal(-status)}"
        elif status > 0:
            trouble = f"exit status {status}"
        elif not tally.passed + tally.skipped + tally.failed:
            trouble = "ran no case"
        else:
            return tally
        tally.failed = max(tally.failed, 1)
        tally.notes.append(trouble)
        return tally

    def report(self, verbose: bool) -> Tally:
        output = self.log.read_text(errors="replace")
        tally = self.judge(output)
        word = "FAIL" if tally.failed else "ok" if tally.passed else "skip"
        elapsed_s = time.monotonic() - self.started
        print(f"{word:4}  {self.job.name:40} {elapsed_s:5.1f} s  ({tally})")
        for note in tally.notes:
            print(f"        {note}")
        if tally.failed or verbose:
            for line in output.splitlines():
                print(f"      | {line}")
        sys.stdout.flush()
        return tally


def select_jobs(args: argparse.Namespace) -> list[Job]:
    engines = (args.engine,) if args.engine else ENGINES
    jobs = [
        Job(Path(test["file"]), engine, test["timeout_s"] * args.timeout_scale, test["alone"])
        for test in json.loads((args.build / "test" / "manifest.json").read_text())
        for engine in (engines if test["engine"] else [None])
        if args.engine in (None, engine or "cpu")
    ]
    for name in args.names:
        if not any(name in job.name for job in jobs):
            raise ValueError(f"no test matches '{name}'; --list shows them")
    jobs = [job for job in jobs if not args.names or any(n in job.name for n in args.names)]
    jobs = [job for job in jobs if not any(name in job.name for name in args.exclude)]
    if args.wrapper:
        jobs = [job for job in jobs if job.file.suffix == ".c"]
    if not jobs:
        raise ValueError("no test is selected")
    # The GPU's queue is the longest, so it starts first.
    return sorted(jobs, key=lambda job: (job.alone, not job.on_gpu))


def may_start(job: Job, running: list[Job], args: argparse.Namespace) -> bool:
    if running and any(other.alone for other in [job, *running]):
        return False
    # A GPU gives processes time slices, so persistent kernels of several make each other crawl.
    if job.on_gpu and sum(other.on_gpu for other in running) >= args.gpu_jobs:
        return False
    return bool(len(running) < args.jobs)


def run_all(waiting: list[Job], args: argparse.Namespace, scratch: Path) -> dict[str, Tally]:
    runs: list[Run] = []
    results = {}
    try:
        while waiting or runs:
            for job in list(waiting):
                if may_start(job, [run.job for run in runs], args):
                    waiting.remove(job)
                    try:
                        runs.append(Run(job, args, scratch))
                    except OSError as error:
                        print(f"FAIL  {job.name}: cannot start: {error}")
                        results[job.name] = Tally(failed=1)
            time.sleep(0.02)
            for run in [run for run in runs if run.ended()]:
                runs.remove(run)
                results[run.job.name] = run.report(args.verbose)
    finally:
        for run in runs:
            run.stop()
    return results


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def absolute(text: str) -> Path:
    return Path(text).resolve()


def parse_args() -> argparse.Namespace:
    cores = len(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(usage=argparse.SUPPRESS)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="run the files whose name contains this")
    add("-x", "--exclude", action="append", default=[], metavar="NAME", help="leave these out")
    add(
        "--engine",
        choices=(*ENGINES, "gpu-streams"),
        help="this engine alone; files that use none count as cpu",
    )
    add("--list", action="store_true", help="list the files and exit")
    add(
        "-j",
        "--jobs",
        type=positive,
        default=max(min(cores, 2), cores // 2),
        metavar="N",
        help="files at once (default: %(default)s, by the number of cores)",
    )
    add("--gpu-jobs", type=positive, default=1, metavar="N", help="of those, on the GPU (1)")
    add("--timeout-scale", type=float, default=1, metavar="X", help="multiply every timeout")
    add(
        "--wrapper",
        type=shlex.split,
        default=[],
        metavar="COMMAND",
        help="run the C tests alone, under this: 'compute-sanitizer --error-exitcode 1'",
    )
    add("--logs", type=absolute, metavar="DIR", help="keep each file's output here")
    add("-v", "--verbose", action="store_true", help="print the output of passing files too")
    add("--build", type=absolute, default=ROOT / "build", help=argparse.SUPPRESS)
    return parser.parse_intermixed_args()


def main() -> int:
    args = parse_args()
    try:
        jobs = select_jobs(args)
        if args.logs:
            args.logs.mkdir(parents=True, exist_ok=True)
    except (OSError, ValueError) as error:
        print(f"test.sh: {error}", file=sys.stderr)
        return 2
    if args.list:
        print("\n".join(sorted(job.name for job in jobs)))
        return 0

    # A shell starts background jobs with SIGINT ignored, which the tests would inherit.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        with tempfile.TemporaryDirectory(prefix="warpline-test-") as scratch:
            results = run_all(jobs, args, Path(scratch))
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130

    total = Tally()
    print()
    for name, tally in results.items():
        total.passed += tally.passed
        total.failed += tally.failed
        total.skipped += tally.skipped
        if tally.failed:
            print(f"FAIL  {name}")
    print(total)
    return 1 if total.failed else 0


if __name__ == "__main__":
    sys.exit(main())
