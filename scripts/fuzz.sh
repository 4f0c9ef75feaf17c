#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause

# usage: fuzz.sh [--no-build] [OPTION]... [FUZZER]...
#
# Build the fuzzers into build-fuzz/, under ASan and UBSan, then run these or all of them in turn.
#
#   --no-build  install and build nothing

set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

build=$build-fuzz
runner=(python3 "$root/scripts/run_fuzzers.py")
optimization=1
do_build=true
args=()
for arg; do
	case $arg in
	--no-build) do_build=false ;;
	--brief)
		# Optimising would take far longer than the run.
		build=$build-brief
		optimization=0
		args+=("$arg")
		;;
	-h | --help) usage && echo && exec "${runner[@]}" --help ;;
	*) args+=("$arg") ;;
	esac
done

! in_bundle || die "fuzzing needs a checkout; this is a bundle"
if $do_build; then
	# shellcheck source=scripts/deps.sh
	source "$root/scripts/deps.sh"
	need_packages "${fuzz_packages[@]}"
	CC=clang WARPLINE_BUILD=$build "$root/scripts/build.sh" --no-cuda -Dfuzz=true \
		"-Doptimization=$optimization" -Ddebug=false -Dwerror=false test/fuzz/warpline-fuzz
fi
exec "${runner[@]}" --build "$build" "${args[@]}"
