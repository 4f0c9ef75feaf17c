# SPDX-License-Identifier: BSD-3-Clause

"""The rows on flows and the IDS meet new traffic in every pass. Nothing is timed."""

import json
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))
import support

BENCH = Path(support.BIN).parents[1] / "bench/warpline-bench"
QUICK = ["--no-huge", "--seconds=0.05", "--runs=1", "--megabytes=1", "--cores=1", "--flows=20000"]
INVENTED_CONNECTIONS = 128
INVENTED_TRANSACTIONS = 288


class Streams(support.Case):
    def figures(self, *args):
        """The figures of each result, by its row, or for Suricata its side."""
        command = [
            BENCH,
            "--engine",
            support.ENGINE,
            *QUICK,
            "--json",
            self.dir / "out.json",
            *args,
        ]
        done = subprocess.run(
            command, capture_output=True, text=True, timeout=100, cwd=support.ROOT, check=False
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        results = json.loads((self.dir / "out.json").read_text())["results"]
        for result in results:
            self.assertEqual(result["figures"].get("skipped", 0), 0, result)
        return {r["side"] if r["side"] == "suricata" else r["row"]: r["figures"] for r in results}

    def test_made_up_flows_are_those_that_the_table_sees(self):
        rows = self.figures("--rows=elephant,flows,connect", "--lanes=2")
        self.assertEqual(rows["elephant"]["flow.opened"], 2)
        self.assertEqual(rows["flows"]["flow.opened"], 20000)
        self.assertAlmostEqual(rows["connect"]["packets for each"], 3, delta=0.01)

    def test_every_pass_opens_its_flows_and_brings_its_bytes(self):
        figures = self.figures("--rows=streams", "--lanes=2")["streams"]
        self.assertEqual(figures["flow.opened"], INVENTED_CONNECTIONS)
        self.assertEqual(figures["l7.named"], INVENTED_CONNECTIONS)
        self.assertEqual(figures["% of payload read"], 100)
        self.assertEqual(figures["reader.gaps"], 0)

    def test_the_ids_reads_every_transaction(self):
        rows = self.figures("--rows=ids,strings,alerts", "--strings=1000")
        for row in ("ids", "strings"):
            self.assertEqual(rows[row]["ids.http_transactions"], INVENTED_TRANSACTIONS)
            seen = rows[row]["% of payload inspected"] + rows[row]["% encrypted"]
            self.assertAlmostEqual(seen, 100, places=2)
        self.assertGreater(rows["ids"]["alerts"], 0)
        self.assertEqual(rows["strings"]["alerts"], 0)
        self.assertIn("alerts written a second", rows["alerts"])

    @support.needs_tools("suricata")
    def test_a_pass_has_the_alerts_of_suricata_in_each_copy(self):
        inputs = ["--capture=examples/intrusion.pcap", "--ids=examples/intrusion.rules"]
        # A whole GPU would open these tiny flows, and raise their alerts, faster than they can go.
        modest = ["--flows=200000", "--set=gpu.blocks=4", "--set=jobs.max=4096"]
        rows = self.figures("--rows=ids,suricata", *inputs, *modest)
        copies = rows["ids"]["ids.http_transactions"] / rows["suricata"]["HTTP transactions"]
        self.assertEqual(rows["suricata"]["alerts"], 7)
        self.assertEqual(rows["ids"]["alerts"], 7 * copies)


if __name__ == "__main__":
    support.main()
