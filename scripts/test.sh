#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause

# usage: test.sh [--sanitize | --races] [--no-build] [OPTION]... [NAME]...
#
# Build, then run the tests. Those that need a GPU are skipped without one.
#
#   --sanitize  use build-sanitize/, a build without CUDA under ASan and UBSan
#   --races     use build-races/ for the tests of lanes and reloads alone, under ThreadSanitizer
#   --no-build  install and build nothing

set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

race_tests=(test_races test_stalls)

runner=(python3 "$root/scripts/run_tests.py")
build_options=()
do_build=true
args=()
for arg; do
	case $arg in
	--sanitize)
		! in_bundle || die "--sanitize needs a checkout; this is a bundle"
		build=$build-sanitize
		build_options=(--no-cuda '-Db_sanitize=address,undefined' -Doptimization=1)
		export UBSAN_OPTIONS=${UBSAN_OPTIONS:-halt_on_error=1:print_stacktrace=1}
		runner+=(--timeout-scale 4)
		;;
	--races)
		! in_bundle || die "--races needs a checkout; this is a bundle"
		build=$build-races
		# DPDK's rings and locks then use atomics that the sanitizer knows.
		build_options=(--no-cuda -Db_sanitize=thread -Doptimization=0 -Ddebug=false
			'-Dc_args=-g1 -Wno-tsan -DRTE_USE_C11_MEM_MODEL -DRTE_FORCE_INTRINSICS'
			"${race_tests[@]/#/test/}")
		export TSAN_OPTIONS=${TSAN_OPTIONS:-halt_on_error=1}
		# GCC's sanitizer fails where Linux spreads addresses widely.
		runner=(setarch -R "${runner[@]}" --engine cpu --timeout-scale 4 "${race_tests[@]}")
		;;
	--no-build) do_build=false ;;
	-h | --help) usage && echo && exec "${runner[@]}" --help ;;
	*) args+=("$arg") ;;
	esac
done

if $do_build && ! in_bundle; then
	# shellcheck source=scripts/deps.sh
	source "$root/scripts/deps.sh"
	WARPLINE_BUILD=$build "$root/scripts/build.sh" "${build_options[@]}"
	need_packages "${test_packages[@]}"
	need_promtool
fi

PATH=$PATH:$root/.deps/promtool/usr/bin

if [[ -z ${WARPLINE_TEST_DATA+set} && -d $root/../shared/data ]]; then
	WARPLINE_TEST_DATA=$root/../shared/data
fi
if [[ -n ${WARPLINE_TEST_DATA:-} ]]; then
	[[ -d $WARPLINE_TEST_DATA ]] || die "WARPLINE_TEST_DATA: $WARPLINE_TEST_DATA is not a folder"
	WARPLINE_TEST_DATA=$(realpath "$WARPLINE_TEST_DATA")
	export WARPLINE_TEST_DATA
else
	unset WARPLINE_TEST_DATA
fi
exec "${runner[@]}" --build "$build" "${args[@]}"
