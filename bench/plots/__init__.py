# SPDX-License-Identifier: BSD-3-Clause

"""Draws the benchmark's series. scripts/plots.sh runs it."""
