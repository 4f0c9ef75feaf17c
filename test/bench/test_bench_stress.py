# SPDX-License-Identifier: BSD-3-Clause

"""The rows of overload and endurance do what they say. Nothing is timed."""

import json
import subprocess

from test_bench_streams import BENCH, INVENTED_CONNECTIONS, QUICK, support

# Three of four invented connections are HTTP.
ONCE_FOR_EACH_CONNECTION = (
    'alert http any any -> any any (http.method; content:"GET"; '
    "flowbits:isnotset,seen; flowbits:set,seen; sid:1;)\n"
)
# Its period does not end with a pass.
ACROSS_PASSES = (
    'alert http any any -> any any (http.method; content:"GET"; '
    "threshold:type limit, track by_src, count 1, seconds 10000; sid:2;)\n"
)


class Stress(support.Case):
    def results(self, row, rules, status=0):
        command = [BENCH, "--engine", support.ENGINE, *QUICK, "--lanes=2", f"--rows={row}"]
        command += ["--ids", self.file("test.rules", rules), "--json", self.dir / "out.json"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=200, check=False)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        results = json.loads((self.dir / "out.json").read_text())["results"]
        return {result["row"]: result for result in results}[row]

    def test_overload_is_held_against_the_top_rate(self):
        figures = self.results("overload", ONCE_FOR_EACH_CONNECTION)["figures"]
        self.assertLessEqual({"% of the top rate", "% missed by the port"}, set(figures))

    def test_every_pass_opens_its_flows_anew_and_raises_its_alerts(self):
        figures = self.results("endurance", ONCE_FOR_EACH_CONNECTION)["figures"]
        flows = figures["flows opened"] / figures["passes"]
        self.assertEqual(flows % INVENTED_CONNECTIONS, 0)
        self.assertEqual(figures["alerts in each pass"], flows * 3 / 4)
        self.assertGreaterEqual(figures["rounds of reloads"], 4)
        self.assertEqual(figures["skipped"], 0)

    @support.cpu_only
    def test_passes_that_differ_fail_the_run(self):
        result = self.results("endurance", ONCE_FOR_EACH_CONNECTION + ACROSS_PASSES, status=1)
        self.assertIn("alerts of pass 3 are not", result["error"])


if __name__ == "__main__":
    support.main()
