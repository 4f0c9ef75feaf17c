# SPDX-License-Identifier: BSD-3-Clause
"""The test runner must never take a failure or a skip for a pass."""

import json
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

RUNNER = Path(__file__).resolve().parents[2] / "scripts" / "run_tests.py"
PASS = "echo '[ RUN      ] good'; echo '[       OK ] good'\n"
SKIP = "echo '[ RUN      ] idle'; echo 'no data'; echo '[  SKIPPED ] idle'\n"
FAIL = "echo '[ RUN      ] bad'; echo '1 != 2'; echo '[  FAILED  ] bad'\n"
UNITTEST = """
import unittest
class T(unittest.TestCase):
    def test_good(self): pass
    def test_bad(self): self.fail("1 != 2")
    def test_error(self): raise OSError
    def test_idle(self):
        "A docstring moves the result to a second line."
        self.skipTest("no data")
unittest.main()
"""


class Runner(unittest.TestCase):
    def setUp(self):
        self.root = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.root)
        for folder in ("scripts", "build/test", "test/area"):
            (self.root / folder).mkdir(parents=True)
        shutil.copy(RUNNER, self.root / "scripts")
        self.manifest = []

    def add(self, name, body, **keys):
        """A shell script stands in for a C test's program."""
        if name.endswith(".py"):
            (self.root / "test/area" / name).write_text(body)
        else:
            program = self.root / "build/test" / Path(name).stem
            program.write_text("#!/bin/sh\n" + body)
            program.chmod(0o755)
        defaults = {"engine": False, "timeout_s": 60, "alone": False}
        self.manifest.append({"file": f"area/{name}", **defaults, **keys})

    def expect(self, status, counts, *args):
        (self.root / "build/test/manifest.json").write_text(json.dumps(self.manifest))
        command = [sys.executable, self.root / "scripts" / RUNNER.name, *args]
        done = subprocess.run(command, capture_output=True, text=True)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        if counts:
            last = done.stdout.splitlines()[-1]
            self.assertEqual(last, "{} passed, {} failed, {} skipped".format(*counts))
        return done.stdout

    def test_cmocka_cases_count_once(self):
        self.add("a.c", PASS + SKIP + FAIL + "echo '[  SKIPPED ] idle\n[  FAILED  ] bad'; exit 1")
        output = self.expect(1, (1, 1, 1))
        self.assertIn("skipped idle: no data", output)
        self.assertIn("1 != 2", output)

    def test_unittest_cases(self):
        self.add("a.py", UNITTEST)
        self.assertRegex(self.expect(1, (1, 2, 1)), "skipped .*: no data")

    def test_trouble_outside_a_case_fails(self):
        self.add("leak.c", PASS + "exit 23")
        self.add("killed.c", PASS + "kill -KILL $$")
        self.add("silent.c", "")
        self.add("no_main.py", "import unittest")
        self.add("missing.c", "")
        (self.root / "build/test/missing").unlink()
        self.expect(1, (2, 5, 0))

    def test_a_skip_does_not_hide_a_failure(self):
        self.add("a.c", FAIL + "exit 77")
        self.expect(1, (0, 1, 0))

    def test_timeout(self):
        self.add("a.c", "exec sleep 600", timeout_s=0.2)
        self.assertIn("timed out", self.expect(1, (0, 1, 0)))

    def test_engines_and_names(self):
        no_gpu = '[ "$WARPLINE_TEST_ENGINE" = cpu ] || { echo no GPU; exit 77; }\n'
        self.add("lanes.c", no_gpu + PASS, engine=True)
        self.add("plain.c", PASS, alone=True)
        self.assertIn("skipped the file: no GPU", self.expect(0, (2, 0, 1)))
        self.expect(0, (2, 0, 0), "--engine", "cpu")
        self.expect(0, (0, 0, 1), "--engine", "gpu")
        self.expect(0, (1, 0, 0), "plain")
        self.expect(0, (1, 0, 1), "-x", "plain")
        self.expect(2, None, "plain", "misspelt")

    def test_wrapper(self):
        self.add("a.c", '[ "$WRAPPED" = yes ] || exit 1\n' + PASS)
        self.add("unwrapped.py", UNITTEST)
        self.expect(0, (1, 0, 0), "--wrapper", "env WRAPPED=yes")


if __name__ == "__main__":
    unittest.main()
