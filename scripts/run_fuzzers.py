# SPDX-License-Identifier: BSD-3-Clause
"""Run the fuzzers one at a time, and say what each found and reached. fuzz.sh calls it."""

import argparse
import os
import re
import resource
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TIMEOUT_S = 120  # for one input, on a busy machine too
SHOWN_LINES = 60  # of a finding's report
# With the default of 256 MB, most of the time goes into faulting in fresh pages.
SANITIZER_OPTIONS = {"ASAN_OPTIONS": "quarantine_size_mb=8", "UBSAN_OPTIONS": "print_stacktrace=1"}


@dataclass(frozen=True)
class Fuzzer:
    name: str
    max_bytes: int  # of an input
    brief_runs: int
    patterns: str  # of the sources that it is meant to reach

    @property
    def sources(self) -> list[Path]:
        paths = {path for pattern in self.patterns.split() for path in ROOT.glob(pattern)}
        return sorted(path for path in paths if path.suffix in (".c", ".h"))


FUZZERS = [
    Fuzzer("decode", 512, 20000, "lib/dp/decode*"),
    Fuzzer(
        "packets", 8192, 600, "lib/modules/unpack/*_dp.h lib/modules/flow/*.h lib/modules/l7/*_dp.h"
    ),
    Fuzzer("streams", 600, 300, "lib/modules/flow/flow_s[et][gr]*.h lib/modules/flow/history.h"),
    Fuzzer("esp", 4096, 600, "lib/modules/ipsec/esp_*"),
    Fuzzer("proto", 6000, 1000, "lib/proto/*"),
    Fuzzer("inflate", 2048, 500, "lib/proto/inflate* lib/proto/huffman.h"),
    Fuzzer("regex", 200, 1500, "lib/regex/*"),
    Fuzzer("capture", 1024, 500, "app/capture/parse* app/capture/source.*"),
    Fuzzer("ini", 1024, 500, "app/config.c app/option_values.c"),
    Fuzzer("firewall", 1024, 300, "lib/modules/firewall/*.c lib/text/reader.c"),
    Fuzzer("rules", 1024, 300, "lib/modules/ids/*.c"),
    Fuzzer("threshold", 512, 200, "lib/modules/ids/ids_gates.c"),
    Fuzzer("classification", 256, 100, "lib/modules/ids/ids_classes.c"),
    Fuzzer("patterns", 200, 200, "lib/modules/l7/l7_file* lib/modules/l7/l7_compile.c"),
    Fuzzer("ipsec", 2048, 300, "lib/modules/ipsec/ipsec*.c"),
    Fuzzer("openflow", 1024, 300, "lib/modules/openflow/*"),
    Fuzzer("l2", 512, 300, "lib/modules/l2/*"),
    Fuzzer("filter", 128, 300, "lib/modules/filter/*"),
    Fuzzer("chains", 256, 1000, "lib/modules/chain/*.c lib/core/steps.c"),
]


def write_dictionary(fuzzer: Fuzzer, path: Path) -> None:
    """The short strings in its sources: their keywords are among them."""
    text = "".join(source.read_text() for source in fuzzer.sources)
    words = {*re.findall(r'(?<!include )"([\w./:=-]{2,24})"', text), r"\xf5<|>", r"\x0d\x0a"}
    path.write_text("".join(f'"{word}"\n' for word in sorted(words)))


def search_options(fuzzer: Fuzzer, args: argparse.Namespace, work: Path) -> list[str]:
    seeds = sorted((work / "seeds" / fuzzer.name).iterdir())
    write_dictionary(fuzzer, work / "dictionary")
    (work / "seed-list").write_text(",".join(map(str, seeds)))
    options = [
        f"-max_len={fuzzer.max_bytes}",
        f"-dict={work / 'dictionary'}",
        f"-seed_inputs=@{work / 'seed-list'}",
        f"-artifact_prefix={work / 'findings' / fuzzer.name}-",
        "-close_fd_mask=3",
        "-print_funcs=0",
        "-print_final_stats=1",
        "-reload=0",
        # At exit only: an engine that is kept between inputs looks like a leak after each.
        "-detect_leaks=0",
    ]
    if args.brief:
        # What is compared includes addresses, which differ from run to run.
        return [*options, "-seed=1", f"-runs={fuzzer.brief_runs}", "-use_cmp=0", "-use_memmem=0"]
    corpus = work / "corpus" / fuzzer.name
    corpus.mkdir(parents=True, exist_ok=True)
    return [*options, f"-max_total_time={args.seconds}", str(corpus)]


def coverage(fuzzer: Fuzzer, program: Path, profile: Path) -> str:
    """Also lists the lines that were not reached, beside the profile."""
    merged = profile.with_suffix(".profdata")
    subprocess.run(["llvm-profdata", "merge", "-sparse", profile, "-o", merged], check=True)
    export = ["llvm-cov", "export", "-format=lcov", "-skip-functions", f"-instr-profile={merged}"]
    records = subprocess.run([*export, program], capture_output=True, text=True, check=True).stdout
    sources, total, missed = fuzzer.sources, 0, []
    for record in records.split("SF:")[1:]:
        path = Path(record.partition("\n")[0]).resolve()
        counts = re.findall(r"^DA:(\d+),(\d+)", record, re.MULTILINE) if path in sources else []
        total += len(counts)
        missed += [f"{path.relative_to(ROOT)}:{line}\n" for line, count in counts if count == "0"]
    profile.with_suffix(".missed").write_text("".join(missed))
    return f"{1 - len(missed) / total:6.1%} of {total:,} lines"


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(fuzzer: Fuzzer, args: argparse.Namespace, work: Path) -> bool:
    program = args.build / "test/fuzz/warpline-fuzz"
    log, profile = work / "logs" / f"{fuzzer.name}.log", work / "logs" / f"{fuzzer.name}.profraw"
    command = [str(program), f"--target={fuzzer.name}", f"--seeds={work / 'seeds'}"]
    command += [f"-timeout={TIMEOUT_S}"]
    env = {**SANITIZER_OPTIONS, **os.environ, "LLVM_PROFILE_FILE": str(profile)}
    if args.replay:
        return subprocess.run([*command, args.replay], env=env).returncode == 0

    command += search_options(fuzzer, args, work)
    before = cpu_seconds()
    with log.open("w") as out:
        status = subprocess.run(command, env=env, stdout=out, stderr=out).returncode
    spent = cpu_seconds() - before
    report = log.read_text(errors="replace")
    runs = re.search(r"number_of_executed_units: (\d+)", report)
    line = f"{fuzzer.name:15} {int(runs[1]) if runs else 0:>11,} inputs {spent:7.1f} s of CPU"
    if status:
        rest = [text for text in report.splitlines() if not text.startswith(("#", "INFO:"))]
        print(f"{line}  FINDING, in {log}", *rest[:SHOWN_LINES], sep="\n", flush=True)
    else:
        print(
            line,
            coverage(fuzzer, program, profile) if args.coverage else "ok",
            sep="  ",
            flush=True,
        )
    return not status


def parse_arguments() -> argparse.Namespace:
    names = [fuzzer.name for fuzzer in FUZZERS]
    parser = argparse.ArgumentParser(prog="fuzz.sh", usage=argparse.SUPPRESS)
    parser.add_argument("names", nargs="*", metavar="FUZZER", help=", ".join(names))
    parser.add_argument("--build", type=Path, default=ROOT / "build-fuzz", help=argparse.SUPPRESS)
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--seconds", type=int, default=600, metavar="N", help="for each (600)")
    length.add_argument("--brief", action="store_true", help="the same few inputs each time")
    length.add_argument("--replay", metavar="FILE", help="run this input alone")
    parser.add_argument("--coverage", action="store_true", help="show the share of lines reached")
    args = parser.parse_args()
    if unknown := set(args.names) - set(names):
        parser.error(f"there is no fuzzer {min(unknown)}: use {', '.join(names)}")
    if args.seconds < 1:
        parser.error("--seconds takes 1 or more")
    if args.replay and len(args.names) != 1:
        parser.error("--replay needs the name of one fuzzer")
    return args


def main() -> int:
    args = parse_arguments()
    work = args.build / "fuzz"
    shutil.rmtree(work / "seeds", ignore_errors=True)
    for folder in "findings", "logs":
        (work / folder).mkdir(parents=True, exist_ok=True)
    subprocess.run([sys.executable, ROOT / "test/fuzz/seeds.py", work / "seeds"], check=True)
    chosen = [fuzzer for fuzzer in FUZZERS if fuzzer.name in args.names or not args.names]
    failed = [fuzzer.name for fuzzer in chosen if not run(fuzzer, args, work)]
    print(f"findings in: {', '.join(failed)}" if failed else "no findings")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
