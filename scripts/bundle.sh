#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause

# usage: bundle.sh [--no-build] [BUILD OPTION]... DIR
#
# Make a copy in DIR that runs from any path on a machine with no DPDK and no network: programs,
# tests, scripts, libraries and DPDK's drivers. That machine supplies glibc (this one's version or
# a later one), NVIDIA's driver, and python3 for the tests.
#
#   --no-build    take the build folder as it is
#   BUILD OPTION  as for build.sh; --cuda makes sure of the gpu engine

set -euo pipefail
shopt -s nullglob
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

drivers=(bus_pci bus_vdev mempool_{ring,stack} net_{af_packet,memif,null,pcap,ring,tap,vhost,virtio})
nic_drivers=(net_{bnxt,e1000,ena,i40e,iavf,ice,igc,ixgbe,mlx5,vmxnet3})
tools=(dpdk-testpmd ethtool ip ping tcpdump)

# Print the paths of the libraries that these files load, apart from glibc's and NVIDIA's.
libraries_of() {
	ldd "$@" | awk '$2 == "=>" { print ($3 == "not" ? $1 : $3) }' | sort -u |
		grep -vE '/(ld-linux.*|lib(c|m|mvec|dl|rt|pthread|resolv|util|cuda|nvidia-.*))\.so[.0-9]*$'
}

# copy_stripped FROM TO
copy_stripped() {
	[[ -f $1 ]] || die "cannot find $1"
	mkdir -p "$(dirname "$2")"
	strip --strip-unneeded -o "$2" "$1"
}

# EAL loads drivers from a fixed folder, and refuses any below a world-writable one such as /tmp.
# So each DPDK program names them as libraries it needs, and they register themselves when loaded.
add_program() {
	local from=$1 to=$out/$2 driver needed=()

	copy_stripped "$from" "$to"
	if [[ $(ldd "$from") == *librte_eal* ]]; then
		for driver in "${driver_files[@]}"; do
			needed+=(--add-needed "${driver##*/}")
		done
		patchelf "${needed[@]}" "$to"
	fi
	# Unlike RUNPATH, RPATH also serves the libraries' own needs.
	patchelf --remove-rpath "$to"
	patchelf --force-rpath --set-rpath \
		"\$ORIGIN/$(realpath -m --relative-to "$(dirname "$to")" "$out/lib")" "$to"
	programs+=("$from")
}

# On a machine that does have DPDK, EAL would load a second copy of each driver from that fixed
# folder, and abort. Blank the folder's name in our copy of EAL.
forget_driver_folder() {
	python3 - "$out"/lib/librte_eal.so.* <<-'END'
		import pathlib, re, sys
		eal = pathlib.Path(sys.argv[1])
		data = eal.read_bytes()
		folder = re.search(rb"DPDK_PLUGIN_PATH=([^\0]+)", data)[1]
		eal.write_bytes(data.replace(folder, bytes(len(folder))))
	END
}

find_drivers() {
	local eal name file

	eal=$(libraries_of "$build/app/warpline" | grep /librte_eal)
	for name in "${drivers[@]}" "${nic_drivers[@]}"; do
		file=${eal/librte_eal/librte_$name}
		if [[ -f $file ]]; then
			driver_files+=("$file")
		elif [[ " ${drivers[*]} " == *" $name "* ]]; then
			die "this DPDK lacks the driver $name"
		fi
	done
}

add_programs() {
	local file tool

	for file in "$build"/{app,bench,examples,test,test/faults,test/proto}/*; do
		if [[ -f $file && -x $file ]]; then
			add_program "$file" "build/${file#"$build"/}"
		fi
	done
	for tool in "${tools[@]}"; do
		file=$(command -v "$tool") || die "cannot find $tool"
		add_program "$file" "bin/$tool"
	done
	for file in "$out"/build/{app,bench}/*; do
		ln -sr "$file" "$out/bin/"
	done

	# As root, Debian's tcpdump becomes a user that the other machine will not have.
	mv "$out/bin/tcpdump" "$out/bin/tcpdump.real"
	cat >"$out/bin/tcpdump" <<-'END'
		#!/bin/sh
		exec "$0.real" -Z root "$@"
	END
	chmod +x "$out/bin/tcpdump"
}

add_libraries() {
	local file copy files

	mapfile -t files < <(libraries_of "${programs[@]}" "${driver_files[@]}")
	for file in "${driver_files[@]}" "${files[@]}"; do
		copy=$out/lib/${file##*/}
		[[ ! -f $copy ]] || continue
		copy_stripped "$file" "$copy"
		if [[ -n $(patchelf --print-rpath "$copy") ]]; then
			patchelf --remove-rpath "$copy"
		fi
	done
	forget_driver_folder
}

add_files() {
	tar -c -C "$root" --ignore-failed-read --exclude={__pycache__,meson.build,'*.[ch]','*.cu','*.in'} \
		--exclude=scripts/{bundle,deps,format,lint,plots}.sh \
		LICENSE README.md bench/{rfc2544,suricata.yaml} config docs examples scripts test |
		tar -x -C "$out"
	find "$out/test" -type d -empty -delete
	if [[ -f $build/test/manifest.json ]]; then
		install -Dm644 -t "$out/build/test" "$build/test/manifest.json"
	fi
}

do_build=true
build_options=()
out=
while (($#)); do
	case $1 in
	--no-build) do_build=false ;;
	-h | --help) usage && exit ;;
	--arch) build_options+=("$1" "${2:-}") && shift ;;
	-*) build_options+=("$1") ;;
	*)
		[[ -z $out ]] || bad_usage "more than one folder is given"
		out=$(realpath -m "$1")
		;;
	esac
	shift || break
done
[[ -n $out ]] || bad_usage "no folder is given"
if [[ -e $out && ! -f $out/BUNDLE && -n $(ls -A "$out") ]]; then
	die "$out is neither empty nor an earlier bundle"
fi

if $do_build; then
	"$root/scripts/build.sh" "${build_options[@]}"
	[[ ! -x $build/examples/forwarder-example ]] || ninja -C "$build" examples/guard-example
fi
# shellcheck source=scripts/deps.sh
source "$root/scripts/deps.sh"
need_packages "${bundle_packages[@]}" "${test_packages[@]}"
[[ -x $build/app/warpline ]] || die "$build/app/warpline is not built"

rm -rf "$out"
mkdir -p "$out"
echo "warpline $(git -C "$root" describe --always --dirty 2>/dev/null)" \
	"with DPDK $(pkg-config --modversion libdpdk), for $(getconf GNU_LIBC_VERSION) or later" \
	>"$out/BUNDLE"

driver_files=()
programs=()
find_drivers
add_programs
add_libraries
add_files
say "$out is ready ($(du -sh "$out" | cut -f1)): $(cat "$out/BUNDLE")"
