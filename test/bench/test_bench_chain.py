# SPDX-License-Identifier: BSD-3-Clause

"""The full chain's rows and the plots' series do the work that they claim. Nothing is timed."""

import json
import os
import subprocess
import sys
import xml.etree.ElementTree
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))
import support

BUILD = Path(support.BIN).parents[1]
QUICK = ["--no-huge", "--seconds=0.01", "--runs=1", "--megabytes=1", "--cores=1"]
SMALL = ["--flows=100000", "--strings=100", "--set=flow.store_mb=64", "--set=ids.memory_mb=256"]
ROWS = "chain,chain-stages,chain-streams,chain-esp,chain-latency,chain-pool"
INVENTED_TRANSACTIONS = 288
STAGES = ["filter", "firewall", "flow", "l7", "ids", "monitor"]


class Chain(support.Case):
    def script(self, name, *args, status=0):
        done = subprocess.run(
            [support.ROOT / "scripts" / name, *map(str, args)],
            env=os.environ | {"WARPLINE_BUILD": str(BUILD)},
            cwd=support.ROOT,
            capture_output=True,
            text=True,
            timeout=380,
            check=False,
        )
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def results(self, *args, status=0):
        out = self.dir / "out.json"
        options = "--no-build", "--engine", support.ENGINE, *QUICK, *SMALL, "--json", out
        self.script("bench.sh", *options, *args, status=status)
        return json.loads(out.read_text())["results"]

    def test_every_row_inspects_every_pass(self):
        results = self.results("--rows", ROWS, "--lanes=2")
        self.assertEqual({r["row"] for r in results}, set(ROWS.split(",")))
        self.assertEqual([r["x"] for r in results if r.get("curve") == "alone"], STAGES)
        whole = [r for r in results if r["row"] != "chain-stages" and "note" not in r]
        alerts = {r["figures"]["alerts"] for r in whole if "drop" not in r.get("curve", "")}
        self.assertEqual(len(alerts), 1)
        for result in whole:
            with self.subTest(result["key"]):
                figures = result["figures"]
                self.assertEqual(figures["skipped"], 0)
                self.assertEqual(result["counters"]["ids.rules_loaded"], 100)
                self.assertEqual(figures.get("% protected", 0), 100 * ("esp" in result["row"]))
                if "drop" not in result.get("curve", ""):
                    self.assertEqual(figures["ids.http_transactions"], INVENTED_TRANSACTIONS)
                    seen = figures["% of payload inspected"] + figures["% encrypted"]
                    self.assertAlmostEqual(seen, 100, places=2)

    @support.cpu_only
    def test_rules_are_turned_to_drop(self):
        rules = self.file(
            "a.rules", "# alert \\\n\n alert tcp any any -> any 443 \\\n (dsize:>0; sid:1;)\r\n"
        )
        results = self.results("--rows=chain-latency", "--ids", rules)
        dropped = {r.get("curve"): r["figures"].get("% dropped") for r in results}
        self.assertEqual(dropped[None], 0)
        self.assertGreater(dropped["all rules drop, top rate"], 10)

    @support.cpu_only
    def test_flows_with_a_compressed_body_are_timed_apart(self):
        def exchange(port, header):
            back = {"sport": 80, "src": "10.0.0.2", "dst": "10.0.0.1"}
            reply = support.tcp_frame(port, b"HTTP/1.1 200 OK\r\n%s\r\n\r\n" % header, **back)
            return [support.tcp_frame(80, b"GET / HTTP/1.1\r\n\r\n", sport=port), reply]

        headers = [
            b"Content-Encoding: gzip",
            b"content-encoding:Deflate",
            b"Content-Encoding: identity\r\nETag: gzip",
            b"Accept-Encoding: gzip",
            b"X-Content-Encoding: gzip",
        ]
        frames = [f for i, header in enumerate(headers) for f in exchange(2000 + i, header)]
        results = self.results("--rows=chain-latency", "--capture", self.capture(frames))
        (idle,) = [r for r in results if r.get("curve") == "at 1 Gbit/s"]
        self.assertEqual(idle["figures"]["% in compressed flows"], 40)
        self.assertIn("plain p99_us", idle["figures"])

    def test_every_series_is_measured_and_drawn(self):
        results = self.results("--rows=plots,worst")

        def counters(row, curve, x, traffic=None):
            key = row, support.ENGINE, curve, x
            found = [r for r in results if (r["row"], r["side"], r.get("curve"), r.get("x")) == key]
            (result,) = [r for r in found if traffic in (None, r["input"])]
            return result["counters"]

        self.assertEqual(counters("by-rules", "ids", "1/4")["ids.rules_loaded"], 25)
        self.assertEqual(counters("by-flows", "flow", "10000")["flow.opened"], 10000)
        self.assertNotIn("chain.unmatched", counters("by-paths", "sort", "32"))
        for module, size, traffic, counter in [
            ("firewall", "64", "fragments", "defrag.fragments"),
            ("l7", "64", "reversed", "stream.out_of_order"),
            ("flow", "128", "tunnels", "tunnel.opened"),
            ("filter", "1514", "ext-headers", "decode.too_deep"),
            ("ipsec", "1514", "forged-esp", "esp.auth_failed"),
            ("ids", "1514", "requests", "ids.http_transactions"),
            ("ids", "1514", "bombs", "ids.bytes_inflated"),
            ("ids", "1514", "backtracking", "ids.over_budget"),
        ]:
            self.assertIn(counter, counters("worst", module, size, traffic), traffic)
        self.draw(results)

    def draw(self, results):
        """On a busy machine, so short a run may see no packet. So the rates are made up."""
        python = subprocess.run(["/usr/bin/python3", "-c", "import matplotlib"], check=False)
        if python.returncode or not (support.ROOT / "bench/plots").exists():
            self.skipTest("measured, but not drawn: that needs matplotlib and a checkout")
        measured = [r for r in results if "note" not in r]
        for result in measured:
            result |= {"mpps": 1, "gbps": 2, "p99_us": 3}
            result["figures"]["% of the ordinary rate"] = 4
        measured[0]["error"] = "a planted failure"
        root = {"gpu": None, "cpu": "Some CPU", "results": results}
        done = self.script("plots.sh", self.dir / "svg", self.file("in.json", json.dumps(root)))
        self.assertIn("a planted failure", done.stderr)
        pictures = list((self.dir / "svg").iterdir())
        self.assertEqual({path.stem for path in pictures}, {r["row"] for r in measured})
        for path in pictures:
            self.assertIn(
                "No GPU, Some CPU", "".join(xml.etree.ElementTree.parse(path).getroot().itertext())
            )

    @support.cpu_only
    def test_a_run_that_died_is_resumed_behind_that_point(self):
        first, second, third = self.results("--rows=by-flows")
        running = {key: second[key] for key in ("row", "input", "side", "curve", "x", "key")}
        self.file("out.json", json.dumps({"results": [first], "running": running}))
        kept, failed, new = self.results("--rows=by-flows", "--resume", status=1)
        self.assertEqual(kept, first)
        self.assertEqual(failed, running | {"error": "the benchmark ended during it"})
        self.assertEqual((new["key"], new["counters"]["flow.opened"]), (third["key"], 100000))


if __name__ == "__main__":
    support.main()
