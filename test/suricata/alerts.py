# SPDX-License-Identifier: BSD-3-Clause

"""Run Suricata or warpline on a folder of captures, and read which rules fired in which flows."""

import gzip
import hashlib
import ipaddress
import json
import shutil
import subprocess
import tempfile
from datetime import datetime
from pathlib import Path

import rule_text

CONFIG = Path(__file__).resolve().parents[2] / "bench/suricata.yaml"
ANY_NETWORK = ["--var", "HOME_NET=any", "--var", "EXTERNAL_NET=any"]


def flow_of(proto, *ends):
    """A flow's name, the same in both directions. An end is (address, port)."""
    ends = [(address, port if proto in ("TCP", "UDP") else 0) for address, port in ends]
    return " ".join([proto, *sorted(f"{address}:{port}" for address, port in ends)])


def short_address(text):
    return ipaddress.ip_address(text).compressed if ":" in text else text


def read_alerts(path):
    """{(flow, sid): microseconds of the first alert}"""
    alerts = {}
    for line in path.read_bytes().splitlines():
        event = json.loads(line)
        if event["event_type"] == "alert":
            ends = [
                (short_address(event[f"{e}_ip"]), event.get(f"{e}_port")) for e in ("src", "dest")
            ]
            time = datetime.strptime(event["timestamp"], "%Y-%m-%dT%H:%M:%S.%f%z").timestamp()
            key = flow_of(event["proto"], *ends), event["alert"]["signature_id"]
            alerts.setdefault(key, round(time * 10**6))
    return alerts


def run_suricata(rules_text, folder):
    with tempfile.TemporaryDirectory(prefix="warpline-") as name:
        work = Path(name)
        (work / "all.rules").write_bytes(rules_text)
        command = ["suricata", "-c", CONFIG, "-S", work / "all.rules", "-r", folder, "-l", work]
        # Aho-Corasick finds the same as Hyperscan, and loads much sooner.
        command += ["--runmode", "single", "--set", "mpm-algo=ac-ks", "--set", "spm-algo=bm"]
        subprocess.run(command, check=True, capture_output=True)
        return read_alerts(work / "eve.json")


def suricata(rules, folder, cache=None):
    """Its alerts, from the `cache` folder if they are there; None without them and Suricata."""
    rules_text = "\n".join([*rule_text.read_lines(rules), ""]).encode("latin-1")
    digest = hashlib.sha256(rules_text)
    for path in (CONFIG, *sorted(folder.iterdir())):
        digest.update(path.read_bytes())
    kept = Path(cache, f"{digest.hexdigest()[:24]}.json.gz") if cache else None
    if kept and kept.exists():
        return {
            (flow, sid): time for flow, sid, time in json.loads(gzip.decompress(kept.read_bytes()))
        }
    if not shutil.which("suricata"):
        return None
    alerts = run_suricata(rules_text, folder)
    if kept:
        kept.parent.mkdir(parents=True, exist_ok=True)
        rows = [(*key, time) for key, time in alerts.items()]
        kept.write_bytes(gzip.compress(json.dumps(rows).encode()))
    return alerts


def warpline(command, rules, folder):
    """`command` is the binary and the options that choose its engine."""
    with tempfile.TemporaryDirectory(prefix="warpline-") as name:
        events = Path(name, "eve.json")
        options = ["--read", folder, "--ids", rules, *ANY_NETWORK, "--events", events]
        done = subprocess.run([*command, *options], capture_output=True, check=False)
        if done.returncode:
            raise RuntimeError(done.stderr.decode(errors="replace")[-2000:])
        return read_alerts(events)
