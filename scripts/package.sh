#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause

# usage: package.sh [--no-cuda] [--arch ARCH] [-DKEY=VALUE]... DIR
#
# Build the Debian packages warpline, libwarpline0 and libwarpline-dev for this machine's release,
# from a copy of the checkout, and leave them in DIR.
#
#   --no-cuda    the cpu engine alone; otherwise nvcc is fetched if there is no toolkit
#   --arch ARCH  as for build.sh, but the default is "all"

set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
# shellcheck source=scripts/deps.sh
source "$root/scripts/deps.sh"

cuda=--cuda
options=()
out=
while (($#)); do
	case $1 in
	--cuda | --no-cuda) cuda=$1 ;;
	--arch)
		(($# > 1)) || bad_usage "--arch needs a value"
		options+=("-Dgpu_arch=$2")
		shift
		;;
	-D*) options+=("$1") ;;
	-h | --help) usage && exit ;;
	-*) bad_usage "unknown option $1" ;;
	*)
		[[ -z $out ]] || bad_usage "more than one folder is given"
		out=$(realpath -m "$1")
		;;
	esac
	shift
done
[[ -n $out ]] || bad_usage "no folder is given"

"$root/scripts/build.sh" --prepare "$cuda"
need_packages build-essential debhelper git
if [[ $cuda == --cuda ]]; then
	options+=(-Dcuda=enabled "-Dnvcc=$(find_nvcc)")
else
	options+=(-Dcuda=disabled)
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/warpline" "$out"
sources . | tar -c -C "$root" -T - | tar -x -C "$work/warpline"
ln -sfn "$deps" "$work/warpline/.deps"
(cd "$work/warpline" && MESON_OPTIONS=${options[*]} dpkg-buildpackage --build=binary --no-sign)
mv "$work"/*.deb "$out"
say "the packages are in $out"
