#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause

# usage: plots.sh FOLDER RESULTS.json...
#
# Draw the series that `bench.sh --rows plots --json RESULTS.json` has measured, as SVG files in
# FOLDER. Where several files have the same point, the last one counts. It needs no GPU.

set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

if [[ ${1:-} == -h || ${1:-} == --help ]]; then
	usage && exit
fi
(($# >= 2)) || bad_usage "give a folder, and at least one file of results"

# shellcheck source=scripts/deps.sh
source "$root/scripts/deps.sh"
need_packages python3 python3-matplotlib

# Debian's matplotlib is installed for Debian's Python, which need not be the first on PATH.
python=/usr/bin/python3
[[ -x $python ]] || python=python3
PYTHONPATH=$root/bench${PYTHONPATH:+:$PYTHONPATH} exec "$python" -B -m plots "$@"
