#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-3-Clause

"""Show how CPU time and peak memory grow from a usual job to one ten times as large.

Each row runs the cpu engine on generated files of three sizes: one item, the usual number, and ten
times that. The growth is that of the cost beyond the first run's, so 10 is in proportion.
"""

import argparse
import os
import random
import resource
import shutil
import string
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
FACTOR = 10
# Deeper trees, and tables that outgrow the caches, add to it. What is quadratic gives 100.
TOLERATED = 25
# Costs below these are too small to divide by.
LEAST_SECONDS = 0.02
LEAST_MIB = 2.0
MOST_RUNS = 5
ENOUGH_SECONDS = 2
FLOWS_IN_CAPTURE = 1000


def address(rng: random.Random) -> str:
    return ".".join(str(rng.randrange(1, 224)) for _ in range(4))


def prefix(rng: random.Random) -> str:
    kept = rng.choice((2, 3, 3, 4))
    return ".".join(address(rng).split(".")[:kept] + ["0"] * (4 - kept)) + f"/{8 * kept}"


def word(rng: random.Random) -> str:
    return "".join(rng.choices(string.ascii_lowercase, k=rng.randrange(5, 16)))


def save(path: Path, lines: Iterable[str]) -> str:
    with path.open("w") as file:
        file.writelines(f"{line}\n" for line in lines)
    return str(path)


def firewall(folder: Path, count: int, rng: random.Random) -> list[str]:
    def rule() -> str:
        port = rng.randrange(1, 60000)
        ports = rng.choice((f"{port}", f"{port}-{port + 999}", f"80,443,{port}"))
        ends = f"from {rng.choice(('any', prefix(rng)))} to {prefix(rng)}"
        return f"{rng.choice(('allow', 'drop'))} {rng.choice(('tcp', 'udp'))} {ends} port {ports}"

    return ["--check", "--firewall", save(folder / "rules", (rule() for _ in range(count)))]


def ids(folder: Path, count: int, rng: random.Random) -> list[str]:
    def rule(sid: int) -> str:
        header, options = "tcp $HOME_NET any -> $EXTERNAL_NET any", f'content:"{word(rng)}";'
        if sid % 20 == 0:
            sources = ",".join(address(rng) for _ in range(50))
            header, options = f"ip [{sources}] any -> $HOME_NET any", ""
        elif sid % 2:
            options = f"flow:to_server; http.uri; {options}"
        if sid % 5 == 1:
            options += f' pcre:"/{word(rng)}=[^&]+{word(rng)}/i";'
        return f'alert {header} (msg:"{word(rng)}"; {options} metadata:a b; sid:{sid};)'

    sids = range(1, count + 1)
    quiet = (f"suppress gen_id 1, sig_id {n}, track by_src, ip {address(rng)}" for n in sids[::10])
    rules = save(folder / "rules", map(rule, sids))
    return ["--check", "--strict", "--ids", rules, "--threshold", save(folder / "quiet", quiet)]


def patterns(folder: Path, count: int, rng: random.Random) -> list[str]:
    for number in range(count):
        gap = ".*" if number % 5 == 0 else " [0-9]+ "
        save(folder / f"{number}.pat", [f"p{number}", f"^{word(rng)}{gap}{word(rng)}"])
    return ["--check", "--strict", "--l7-patterns", str(folder)]


def ipsec(folder: Path, count: int, rng: random.Random) -> list[str]:
    def lines() -> Iterator[str]:
        for spi in range(1, count + 1):
            for way in "in", "out":
                yield f"sp ipv4 {way} esp protect {spi} src {prefix(rng)} dst {prefix(rng)}"
                yield (
                    f"sa {way} {spi} aead_algo aes-128-gcm aead_key {rng.randbytes(20).hex(':')} "
                    f"mode ipv4-tunnel src {address(rng)} dst {address(rng)}"
                )

    return ["--check", "--ipsec", save(folder / "rules", lines())]


def openflow(folder: Path, count: int, rng: random.Random) -> list[str]:
    def flow() -> str:
        match = rng.choice(("ip", f"tcp,tp_dst={rng.randrange(65536)}", f"ip,nw_src={prefix(rng)}"))
        return f"priority={rng.randrange(65536)},{match},nw_dst={prefix(rng)},actions=output:2"

    return ["--check", "--openflow", save(folder / "rules", (flow() for _ in range(count)))]


def l2(folder: Path, count: int, rng: random.Random) -> list[str]:
    lines = (f"02:{n.to_bytes(5, 'big').hex(':')} {rng.randrange(8)}" for n in range(count))
    return ["--check", "--l2", save(folder / "rules", lines)]


def traffic(folder: Path, n_flows: int, n_packets: int) -> list[str]:
    """Connections that take turns to send an HTTP request, through all that keeps state."""
    request = b"GET /index.html HTTP/1.1\r\nHost: example.org\r\nUser-Agent: bench\r\n\r\n"
    reply = b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello"
    with (folder / "in.pcap").open("wb") as file:
        file.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1))
        for number in range(n_packets):
            turn, flow = divmod(number // 2, n_flows)
            back = number % 2
            data, step = (reply, -1) if back else (request, 1)
            hosts = (0x0A000000 + flow, 0xC0000201)[::step]
            numbers = ((turn + back) * len(request), turn * len(reply))[::step]
            frame = bytes(12) + struct.pack("!HHHIBBH", 0x800, 0x4500, 40 + len(data), 0, 64, 6, 0)
            frame += struct.pack("!IIHHII", *hosts, *(40000, 80)[::step], *numbers)
            frame += struct.pack("!HHI", 0x5018, 65535, 0) + data
            seconds, micros = divmod(number, 10**6)
            file.write(
                struct.pack("<IIII", 1700000000 + seconds, micros, *[len(frame)] * 2) + frame
            )
    return [
        *("--read", str(folder / "in.pcap"), "--ids", str(ROOT / "examples/intrusion.rules")),
        *("--flows", "--events", os.devnull, "--monitor", str(folder / "monitor.json")),
        "--nb-cores=0",  # lcores that wait would spend CPU time too
    ]


def flows(folder: Path, count: int, _: random.Random) -> list[str]:
    return traffic(folder, count, 2 * count)


def capture(folder: Path, count: int, _: random.Random) -> list[str]:
    return traffic(folder, FLOWS_IN_CAPTURE, count)


class Row(NamedTuple):
    make: Callable[[Path, int, random.Random], list[str]]
    usual: int
    unit: str


ROWS = {
    "firewall": Row(firewall, 10_000, "rules"),
    "ids": Row(ids, 30_000, "rules"),
    "patterns": Row(patterns, 100, "files"),
    "ipsec": Row(ipsec, 2_000, "tunnels"),
    "openflow": Row(openflow, 100_000, "flows"),
    "l2": Row(l2, 100_000, "addresses"),
    "flows": Row(flows, 50_000, "flows"),
    "capture": Row(capture, 200_000, "packets"),
}


def run_once(command: list[str], folder: Path) -> tuple[float, float]:
    """A child's peak memory starts at its parent's, so the small GNU time stands between."""
    peak = folder / "peak"
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(["time", "-f%M", "-o", peak, *command], capture_output=True, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr.decode()}")
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return seconds, int(peak.read_text()) / 1024


def measure(program: str, row: Row, count: int) -> tuple[float, float]:
    """The CPU seconds and the peak MiB. Of a short run, those of the fastest of several."""
    with tempfile.TemporaryDirectory() as name:
        command = [program, "--engine=cpu", *row.make(Path(name), count, random.Random(1))]
        runs = [run_once(command, Path(name))]
        while len(runs) < MOST_RUNS and sum(seconds for seconds, _ in runs) < ENOUGH_SECONDS:
            runs.append(run_once(command, Path(name)))
    return min(runs)


def growth(costs: tuple[float, ...], least: float) -> float:
    fixed, usual, large = costs
    return max(large - fixed, least) / max(usual - fixed, least)


def main() -> int:
    bundled = ROOT / "bin/warpline"
    built = Path(os.environ.get("WARPLINE_BUILD", ROOT / "build")) / "app/warpline"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(ROWS)}")
    parser.add_argument("--program", default=str(bundled if bundled.exists() else built))
    parser.add_argument("--scale", type=float, default=1, help="multiply the usual sizes")
    args = parser.parse_args()
    if unknown := set(args.rows) - set(ROWS):
        parser.error(f"there is no row {min(unknown)}")
    if not shutil.which("time"):
        parser.error("GNU time is not installed")
    if not os.access(args.program, os.X_OK):
        parser.error(f"{args.program} is not built: run scripts/build.sh")

    print(f"{'row':9} {'usual':>17} {'CPU s: 1, usual, x10':>22} growth", end="")
    print(f" {'peak MiB: likewise':>20} growth")
    too_fast = []
    for name in args.rows or ROWS:
        row = ROWS[name]
        usual = max(1, round(row.usual * args.scale))
        runs = [measure(args.program, row, count) for count in (1, usual, FACTOR * usual)]
        seconds, mib = zip(*runs, strict=True)
        grown = growth(seconds, LEAST_SECONDS), growth(mib, LEAST_MIB)
        print(f"{name:9} {usual:7} {row.unit:9}  ", *(f"{s:6.2f}" for s in seconds), end="")
        print(f" {grown[0]:6.1f}", *(f"{m:6.0f}" for m in mib), f"{grown[1]:6.1f}", flush=True)
        if max(grown) > TOLERATED:
            too_fast.append(name)
    if too_fast:
        print(f"grew more than {TOLERATED} times: {', '.join(too_fast)}", file=sys.stderr)
    return 1 if too_fast else 0


if __name__ == "__main__":
    sys.exit(main())
