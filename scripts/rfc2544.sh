#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause

# usage: rfc2544.sh [--no-build] [OPTION]... [-- WARPLINE OPTION...]
#
# Build, unless this is a bundle, and run the tests of RFC 2544 with Pktgen or dpdk-testpmd.

set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

do_build=true
options=()
while (($#)) && [[ $1 != -- ]]; do
	case $1 in
	--no-build) do_build=false ;;
	-h | --help | --redraw) do_build=false && options+=("$1") ;;
	*) options+=("$1") ;;
	esac
	shift
done

if $do_build && ! in_bundle; then
	# shellcheck source=scripts/deps.sh
	source "$root/scripts/deps.sh"
	"$root/scripts/build.sh" app/warpline >&2
	need_packages dpdk-dev python3 python3-matplotlib
fi

# Debian's matplotlib is installed for Debian's Python, which need not be the first on PATH.
python=python3
in_bundle || [[ ! -x /usr/bin/python3 ]] || python=/usr/bin/python3
export WARPLINE_BIN=${WARPLINE_BIN:-$build/app/warpline}
PYTHONPATH=$root/bench${PYTHONPATH:+:$PYTHONPATH} exec "$python" -m rfc2544 "${options[@]}" "$@"
