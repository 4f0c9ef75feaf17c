# SPDX-License-Identifier: BSD-3-Clause

"""Makes the runner's package, and the support of the end-to-end tests, importable."""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "bench"), str(ROOT / "test/e2e")]
