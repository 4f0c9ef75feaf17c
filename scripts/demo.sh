#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause

# usage: demo.sh [WARPLINE OPTION]...
#
# Build, then run the IDS on a small capture, on the GPU if there is one, and show its alerts.
# Options such as --engine cpu or --ips go to warpline.

set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

[[ ${1:-} != -h && ${1:-} != --help ]] || { usage && exit; }
in_bundle || "$root/scripts/build.sh" app/warpline

capture=examples/intrusion.pcap
rules=examples/intrusion.rules
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
cd "$root"

# A line for each alert. No value in these events holds a comma or a quote.
summarize() {
	awk '
	function field(key) {
		if (!match($0, "\"" key "\": ?\"?[^\",}]*"))
			return ""
		value = substr($0, RSTART, RLENGTH)
		sub(/^[^:]*: ?"?/, "", value)
		return value
	}
	BEGIN {
		format = "%6s  %-7s  %-7s  %-18s  %-18s  %s\n"
		printf format, "packet", "sid", "action", "from", "to", "signature"
	}
	field("event_type") == "alert" {
		printf format, field("pcap_cnt"), field("signature_id"), field("action"),
			field("src_ip") ":" field("src_port"),
			field("dest_ip") ":" field("dest_port"), field("signature")
	}' "$out/eve.json"
}

echo
echo "\$ warpline --read $capture --ids $rules --events eve.json $*"
"$build/app/warpline" --read "$capture" --ids "$rules" --events "$out/eve.json" "$@"
echo
echo "The alerts in eve.json. $rules says what each one had to see through."
echo
summarize
echo
echo "The first of them in full:"
echo
head -n 1 "$out/eve.json"
