#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause

# usage: demo.sh [WARPLINE OPTION]...
#
# Build, then take a small capture through a filter and a firewall, on the GPU if there is one,
# and show what became of each packet. Options such as --engine cpu go to warpline.

set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

[[ ${1:-} != -h && ${1:-} != --help ]] || { usage && exit; }
if ! in_bundle; then
	# shellcheck source=scripts/deps.sh
	source "$root/scripts/deps.sh"
	"$root/scripts/build.sh" app/warpline
	need_packages tcpdump
fi

capture=examples/office.pcap
rules=examples/office.fw
filter='not udp port 1900'
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
cd "$root"

# Turn each line of the trace into its frame number, verdict and cause.
verdicts() {
	awk '
	function field(key) {
		if (!match($0, "\"" key "\": ?\"?[^\",}]*"))
			return ""
		value = substr($0, RSTART, RLENGTH)
		sub(/^[^:]*: ?"?/, "", value)
		return value
	}
	{
		cause = field("line") != "" ? field("stage") " line " field("line") : field("reason")
		printf "%5d  %-8s %-18s\n", field("frame"), field("verdict"), cause
	}' "$out/trace.json"
}

echo
echo "The rules, in $rules:"
echo
grep -nvE '^(#|$)' "$rules" | sed -E 's/^([0-9]):/ \1:/; s/^/   /; s/:/  /'
echo
echo "\$ warpline --read $capture --filter '$filter' --firewall $rules \\"
echo "      --write out.pcap --trace trace.json --stats stats.json $*"
"$build/app/warpline" --read "$capture" --filter "$filter" --firewall "$rules" \
	--write "$out/out.pcap" --trace "$out/trace.json" --stats "$out/stats.json" "$@"
echo
echo "What became of each packet, from trace.json:"
echo
printf '%5s  %-8s %-18s %s\n' frame verdict 'decided by' packet
paste -d ' ' <(verdicts) <(tcpdump -nqt -r - <"$capture" 2>/dev/null)
echo
echo "out.pcap holds $(tcpdump -nq -r - <"$out/out.pcap" 2>/dev/null | wc -l) packets."
