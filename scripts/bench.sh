#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause

# usage: bench.sh [--no-build] [--keep-going] [--reserve-hugepages MB] [soak] [OPTION]...
#
# Build, unless this is a bundle, and run the benchmark: on the GPU if there is one, and on
# hugepages if enough are free. docs/performance.md describes it.
#
#   --no-build              take the build folder as it is
#   --keep-going            after a crash or a hang, --resume, up to four times; needs --json
#   --reserve-hugepages MB  add so many for this run, and give them back after it; needs root.
#                           The standard rows need 4400

set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

program=$build/bench/warpline-bench
pool=/proc/sys/vm/nr_hugepages
added=0

release_hugepages() {
	local now

	now=$(<"$pool")
	echo $((now > added ? now - added : 0)) >"$pool"
}

reserve_hugepages() {
	local page_kb before wanted

	[[ -w $pool ]] || die "cannot write $pool: run as root, or without --reserve-hugepages"
	page_kb=$(awk '$1 == "Hugepagesize:" { print $2 }' /proc/meminfo)
	wanted=$((($1 * 1024 + page_kb - 1) / page_kb))
	before=$(<"$pool")
	trap release_hugepages EXIT
	echo $((before + wanted)) >"$pool" || true
	added=$(($(<"$pool") - before))
	((added >= wanted)) || say "the system gave only $added of $wanted hugepages"
}

do_build=true
megabytes=
resumes=0
help=false
options=()
while (($#)); do
	case $1 in
	--no-build) do_build=false ;;
	--reserve-hugepages)
		[[ ${2:-} =~ ^[1-9][0-9]{0,6}$ ]] || bad_usage "--reserve-hugepages needs a size in MB"
		megabytes=$2
		shift
		;;
	--keep-going) resumes=4 ;;
	-h | --help) help=true ;;
	*) options+=("$1") ;;
	esac
	shift
done

if $help; then
	usage
	[[ ! -x $program ]] || "$program" --help
	exit
fi
if $do_build && ! in_bundle; then
	"$root/scripts/build.sh" bench/warpline-bench >&2
fi
[[ -x $program ]] || die "$program is not built"
[[ -z $megabytes ]] || reserve_hugepages "$megabytes"
if [[ ${options[0]:-} != soak && ! -f bench/suricata.yaml ]]; then
	options=("--suricata=$root/bench/suricata.yaml" "${options[@]}")
fi

# A crashed kernel takes CUDA with it, so the rest is measured by a new process.
status=0
"$program" "${options[@]}" || status=$?
for ((left = resumes; left > 0; left--)); do
	((status == 3 || status == 128 + 6 || status == 128 + 11)) || break
	say "resuming"
	status=0
	"$program" "${options[@]}" --resume || status=$?
done
((status == 0)) || exit $status
