# SPDX-License-Identifier: BSD-3-Clause

"""IPsec's rows of the benchmark cipher every packet, and get it back. Nothing is timed."""

import sys
import unittest

import test_bench

ROWS = ("rewrite", "esp", "esp-1sa", "esp-cbc", "esp-64")


class Rows(unittest.TestCase):
    setUp = test_bench.Bench.setUp
    run_bench = test_bench.Bench.run_bench
    results = test_bench.Bench.results

    def test_each_row_has_both_directions_and_its_peer(self):
        results = self.results(*test_bench.QUICK, "--rows", ",".join((*ROWS, "ipsec-mb")))
        self.assertCountEqual(
            [(r["row"], r["side"], r["input"].split()[1]) for r in results],
            [
                (row, side, way)
                for row in ROWS
                for side in (test_bench.ENGINE, "ipsec-mb")[: 1 if row == "rewrite" else 2]
                for way in ("out", "in")
            ],
        )
        counted = [r for r in results if r.get("counters") and r["row"] != "rewrite"]
        self.assertEqual(len(counted), 4)
        for result in counted:
            self.assertEqual(2 * result["counters"]["esp.decrypted"], result["packets"])


if __name__ == "__main__":
    if test_bench.ENGINE == "gpu" and (why := test_bench.lack_of_gpu()):
        print(f"skipped: {why}", end="")
        sys.exit(77)
    unittest.main()
