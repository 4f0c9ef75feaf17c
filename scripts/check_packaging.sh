#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause

# usage: check_packaging.sh [--root DIR] [--quick] [CHECK]...
#
# Try the ways in which warpline is delivered, each from a clone of the last commit, outside the
# checkout and without CUDA. It takes minutes, so CI does not run it. Without a CHECK, all run:
#
#   clone       scripts/demo.sh in the clone
#   subproject  the forwarder example, with the clone as a Meson subproject
#   package     build the Debian packages, install them, and run the program and the examples.
#               It installs and removes packages, so it needs --root
#
#   --root DIR  run inside this Debian system, made by debootstrap, and so against its DPDK; as root
#   --quick     compile without optimisation

# The checks are called by name.
# shellcheck disable=SC2317

set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
# shellcheck source=scripts/deps.sh
source "$root/scripts/deps.sh"

# The output holds the alerts on the sample capture.
has_alerts() {
	grep -c "$(sed -nE 's/.*msg: ?"([^"]+)".*/\1/p;T;q' "$root/examples/intrusion.rules")"
}

check_clone() {
	"$clone/scripts/build.sh" --no-cuda "${options[@]}" app/warpline
	"$clone/scripts/demo.sh" | has_alerts
}

check_subproject() {
	local status=0

	mkdir -p parent/subprojects
	cp -r "$root"/examples/{common,forwarder} parent
	ln -s "$clone" parent/subprojects/warpline
	"$clone/scripts/build.sh" --prepare --no-cuda
	cat >parent/meson.build <<-'END'
		project('parent', 'c')
		executable('forwarder', 'forwarder/forwarder.c', dependencies: dependency('warpline'))
	END
	meson setup parent/build parent --force-fallback-for=warpline -Dwarpline:cuda=disabled
	ninja -C parent/build
	timeout -s INT 5 parent/build/forwarder --no-huge --no-pci --no-shconf --no-telemetry -m 256 \
		--vdev "net_pcap0,rx_pcap=$root/examples/office.pcap" --vdev net_null0,no-rx=1 \
		-- "$root/examples/office.fw" >counters || status=$?
	((status == 124)) && grep '^firewall.denied: ' counters
}

check_package() {
	local samples=/usr/share/warpline/examples

	"$clone/scripts/package.sh" --no-cuda -Dwerror=true packages
	apt-get -qq install -y --no-install-recommends ./packages/{warpline,libwarpline0,libwarpline-dev}_*.deb
	/usr/bin/warpline --read $samples/intrusion.pcap --ids $samples/intrusion.rules | has_alerts
	WARPLINE_BIN=/usr/bin/warpline WARPLINE_TEST_PREFIX=/usr python3 "$clone/test/install/test_installed.py"
	apt-get -qq purge -y warpline libwarpline0 libwarpline-dev
}

system=
inside=false
quick=()
options=()
checks=()
while (($#)); do
	case $1 in
	--root)
		[[ -x ${2:-}/usr/bin/apt-get && $(realpath "$2") != / ]] ||
			bad_usage "--root needs a folder that debootstrap has filled"
		system=$(realpath "$2")
		shift
		;;
	--inside) inside=true ;;
	--quick)
		quick=(--quick)
		options=(-Doptimization=0 -Ddebug=false)
		export DEB_BUILD_OPTIONS=noopt CFLAGS=-O0
		;;
	-h | --help) usage && exit ;;
	*)
		declare -F "check_$1" >/dev/null || bad_usage "$1 is no option or check"
		checks+=("$1")
		;;
	esac
	shift
done
((${#checks[@]})) || checks=(clone subproject package)
[[ $inside == true || -n $system || ${checks[*]} != *package* ]] || bad_usage "the package check needs --root"

work=$(mktemp -d ${system:+-p "$system/tmp"})
trap 'rm -rf "$work"' EXIT
clone=$work/warpline
$inside && need_packages git make python3
git clone --quiet "file://$root" "$clone"

if [[ -n $system ]]; then
	# The mounts end with this private namespace.
	# shellcheck disable=SC2016
	unshare --mount sh -ec 'for dir in dev proc sys; do mount --rbind /$dir "$0/$dir"; done
		exec chroot "$0" env PATH=/usr/sbin:/usr/bin TMPDIR=/tmp "$@"' "$system" \
		"${clone#"$system"}/scripts/check_packaging.sh" --inside "${quick[@]}" "${checks[@]}"
	exit
fi

cd "$work"
unset WARPLINE_BUILD
for check in "${checks[@]}"; do
	"check_$check"
	say "$check passed, with DPDK $(pkg-config --modversion libdpdk)"
done
