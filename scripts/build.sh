#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause

# usage: build.sh [OPTION]... [TARGET]...
#
# Install what is missing, then configure and build into build/ (or $WARPLINE_BUILD).
# The build folder remembers its options.
#
#   --cuda        build the gpu engine even without a GPU, fetching nvcc if there is no toolkit
#   --no-cuda     build the cpu engine alone
#   --arch sm_90  kernels for one card; "auto" (the default) adds PTX, "all" every family
#   --prepare     only install and fetch, for a build by Meson or dpkg-buildpackage
#   -DKEY=VALUE   any Meson option
#   TARGET        build this alone, such as app/warpline

set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

cuda=auto
prepare=false
options=()
targets=()
while (($#)); do
	case $1 in
	--cuda) cuda=enabled ;;
	--no-cuda) cuda=disabled ;;
	--prepare) prepare=true ;;
	--arch)
		(($# > 1)) || bad_usage "--arch needs a value"
		options+=("-Dgpu_arch=$2")
		shift
		;;
	-D*) options+=("$1") ;;
	-h | --help) usage && exit ;;
	-*) bad_usage "unknown option $1" ;;
	*) targets+=("$1") ;;
	esac
	shift
done
if in_bundle; then
	exit 0
fi

# shellcheck source=scripts/deps.sh
source "$root/scripts/deps.sh"
need_packages "${build_packages[@]}"
need_dpdk

if [[ $cuda != auto ]]; then
	options+=("-Dcuda=$cuda")
elif grep -qsx 'cuda = disabled' "$build/meson-private/cmd_line.txt"; then
	cuda=disabled
fi
if [[ $cuda != disabled ]]; then
	if [[ $cuda == enabled || -n $(find_nvcc) ]] || have_gpu; then
		need_nvcc
	fi
	options+=("-Dnvcc=$(find_nvcc)")
fi
! $prepare || exit 0

# Configuring takes seconds, so it is repeated only for an option that differs.
if [[ ! -f $build/build.ninja ]]; then
	meson setup "$build" "$root" "${options[@]}"
else
	for option in "${options[@]}"; do
		option=${option#-D}
		if ! grep -qxF "${option/=/ = }" "$build/meson-private/cmd_line.txt"; then
			meson setup --reconfigure "$build" "$root" "${options[@]}"
			break
		fi
	done
fi
ninja -C "$build" "${targets[@]}"
