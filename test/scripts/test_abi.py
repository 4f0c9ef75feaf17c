# SPDX-License-Identifier: BSD-3-Clause
"""The record of the binary interface must tell a break from an addition."""

import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "scripts"))

import abi

HEADER = """
#define WPL_MOST 64
enum wpl_kind { WPL_ONE, WPL_TWO };
struct wpl_opts { unsigned long size; char flag; long lanes; };
struct wpl_result { int line; short port; };
int wpl_run(int lane);
"""


def facts(header):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "warpline").mkdir()
        (folder / "warpline/warpline.h").write_text(header)
        lines = header.splitlines()
        source = "\n".join(
            line.replace(";", "{ return 0; }") if "(" in line else line for line in lines
        )
        command = ["cc", "-shared", "-Wl,-soname,libx.so.0", "-o", folder / "x.so", "-xc", "-"]
        subprocess.run(command, input=source, text=True, check=True)
        return abi.survey(folder, folder / "x.so")


@unittest.skipUnless(shutil.which("clang") and shutil.which("cc"), "not installed: clang")
class Abi(unittest.TestCase):
    def compare(self, *changes):
        header = HEADER
        for old, new in changes:
            header = header.replace(old, new)
        return [
            {line.partition(":")[0] for line in lines}
            for lines in abi.compare(facts(HEADER), facts(header))
        ]

    def test_growth_at_the_end_is_an_addition(self):
        breaks, additions = self.compare(
            ("lanes;", "lanes; long more;"),
            ("WPL_TWO", "WPL_TWO, WPL_THREE"),
            ("lane);", "lane);\nint wpl_walk(void);"),
        )
        self.assertEqual(breaks, set())
        self.assertEqual(
            additions,
            {"struct wpl_opts", "struct wpl_opts.more", "constant WPL_THREE", "function wpl_walk"},
        )

    def test_anything_else_is_a_break(self):
        breaks, _ = self.compare(
            ("64", "65"),
            ("WPL_ONE, WPL_TWO", "WPL_ONE"),
            ("flag;", "flag; char in_a_hole;"),
            ("short port;", "short port; long grown;"),
            ("int line", "float line"),
            ("int lane", "long lane"),
        )
        self.assertEqual(
            breaks,
            {
                "constant WPL_MOST",
                "constant WPL_TWO",
                "struct wpl_opts.in_a_hole",
                "function wpl_run",
            }
            | {"struct wpl_result", "struct wpl_result.grown", "struct wpl_result.line"},
        )


if __name__ == "__main__":
    unittest.main(verbosity=2)
