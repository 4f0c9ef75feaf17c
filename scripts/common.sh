# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=bash disable=SC2034

# What the scripts share. Source it; do not run it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$(realpath -m "${WARPLINE_BUILD:-$root/build}")
deps=$root/.deps

say() {
	echo "${0##*/}: $*" >&2
}

die() {
	say "$@"
	exit 1
}

# Print the script's opening comment, which is its help text.
usage() {
	sed -n '4,/^$/s/^# \?//p' "$0"
}

bad_usage() {
	say "$1"
	usage >&2
	exit 2
}

# A bundle has the layout of a built checkout, with nothing left to install or build.
in_bundle() {
	[[ -f $root/BUNDLE ]]
}

# Debian keeps ethtool and ip in sbin, which is not on an ordinary user's PATH.
PATH=$PATH:/usr/sbin:/sbin
if in_bundle; then
	PATH=$root/bin:$PATH
fi

chosen=()

# Narrow sources() to this file or folder, and to those chosen before it.
choose() {
	local path

	[[ -e $1 ]] || bad_usage "no such file or folder: $1"
	path=$(realpath "$1")
	[[ $path/ == "$(realpath "$root")"/* ]] || bad_usage "$1 is outside the project"
	chosen+=("$path")
}

unignored() {
	git -C "$root" ls-files --cached --others --exclude-standard -- "$@"
}

# List the files that match these patterns and that git does not ignore, from the project's root.
sources() {
	local file

	comm -12 <(unignored "$@" | sort -u) <(unignored "${chosen[@]}" | sort -u) |
		while read -r file; do
			[[ ! -f $root/$file ]] || echo "$file"
		done
}
