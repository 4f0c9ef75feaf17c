# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=bash disable=SC2034,SC2154

# What the project needs from outside, and how it is fetched. Source it after common.sh.

build_packages=(
	gcc
	libc6-dev
	libcmocka-dev
	libinih-dev
	libjansson-dev
	libmicrohttpd-dev
	libncurses-dev
	libpcap-dev
	libpcre2-dev
	libssl-dev
	meson
	ninja-build
	pkgconf
	xz-utils
	zlib1g-dev
)
test_packages=(
	dpdk-dev
	ethtool
	groff-base
	iproute2
	iputils-ping
	make
	openvswitch-switch
	nfdump
	python3
	python3-cryptography
	python3-matplotlib
	python3-scapy
	tcpdump
	time
	tmux
	tshark
)
lint_packages=(clang clang-format clang-tidy git shellcheck)
fuzz_packages=(clang libclang-rt-dev llvm python3)
bundle_packages=(binutils patchelf)

lint_wheels=(mypy==1.18.2 ruff==0.14.0)
cuda_wheels=(
	nvidia-cuda-cccl==13.3.5.0.6
	nvidia-cuda-crt==13.5.37
	nvidia-cuda-nvcc==13.5.37
	nvidia-cuda-runtime==13.5.37
	nvidia-nvvm==13.5.37
)

# Install those of the Debian packages that are missing.
need_packages() {
	local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)

	if ! command -v apt-get >/dev/null; then
		say "no apt here, so this system's equivalents are taken to be installed: $*"
		return
	fi
	for package; do
		dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null |
			grep -x installed >/dev/null || missing+=("$package")
	done
	((${#missing[@]})) || return 0

	if ((EUID != 0)); then
		command -v sudo >/dev/null || die "as root, run: apt-get install ${missing[*]}"
		apt=(sudo "${apt[@]}")
	fi
	say "installing ${missing[*]}"
	# One unreachable source fails the update, though the packages may come from another.
	"${apt[@]}" update || true
	"${apt[@]}" -o DPkg::Lock::Timeout=300 install -y --no-install-recommends "${missing[@]}" \
		>/dev/null || die "could not install ${missing[*]}"
}

# Put promtool on PATH. Debian 12 has it only in the package of the Prometheus server, which would
# start listening once installed, so the one program is taken out of that.
need_promtool() {
	local work=$deps/promtool

	PATH=$PATH:$work/usr/bin
	if command -v promtool >/dev/null || ! command -v apt-get >/dev/null; then
		return
	fi
	say "fetching promtool into $work"
	mkdir -p "$work"
	(
		cd "$work" || exit
		for package in promtool prometheus; do
			! apt-get -qq -o "APT::Sandbox::User=$(id -un)" download "$package" 2>/dev/null ||
				break
		done
		dpkg-deb --fsys-tarfile ./*.deb | tar -x ./usr/bin/promtool && rm ./*.deb
	) || say "warning: could not fetch promtool; its test will be skipped"
}

# need_wheels NAME WHEEL...: keep exactly these PyPI packages in the environment .deps/NAME.
need_wheels() {
	local venv=$deps/$1
	shift

	[[ $(cat "$venv/wheels" 2>/dev/null) != "$*" ]] || return 0
	need_packages ca-certificates python3-venv
	say "installing $* into $venv"
	/usr/bin/python3 -m venv --clear "$venv"
	"$venv/bin/python" -m pip install --quiet --only-binary :all: "$@" ||
		die "could not install $*"
	echo "$*" >"$venv/wheels"
}

# Write this machine's apt sources, in either format, to a folder as sources of source packages.
write_source_lists() {
	local out=$1 list='' parts='' file

	eval "$(apt-config shell list Dir::Etc::sourcelist/f parts Dir::Etc::sourceparts/d)"
	for file in "$list" "$parts"/*.list; do
		[[ ! -r $file ]] || sed -nE 's/^\s*deb\s/deb-src /p' "$file"
	done >"$out/all.list"
	for file in "$parts"/*.sources; do
		[[ ! -r $file ]] || sed -E 's/^Types:.*/Types: deb-src/I' "$file" >"$out/${file##*/}"
	done
}

# Take the headers for writing a gpudev driver from the source package of the installed DPDK.
# The apt state used for that is private, so it needs no root and changes nothing on the machine.
fetch_driver_sdk() {
	local sdk=$1 version=$2 work=$deps/apt package

	package=$(dpkg-query -W -f '${source:Package}=${source:Version}' libdpdk-dev 2>/dev/null) ||
		die "this DPDK lacks gpudev_driver.h: build it with -Denable_driver_sdk=true"
	say "fetching the gpudev driver headers from the source package $package"
	rm -rf "$work"
	mkdir -p "$work"/{sources,lists/partial,cache,headers}
	write_source_lists "$work/sources"

	local apt=(apt-get -qq -o Dir::Etc::sourcelist=/dev/null -o "Dir::Cache=$work/cache"
		-o "Dir::Etc::sourceparts=$work/sources" -o "Dir::State::lists=$work/lists"
		-o "APT::Sandbox::User=$(id -un)")
	(
		cd "$work" || exit
		# Some sources offer no source packages, and an archive drops superseded versions.
		"${apt[@]}" update || true
		"${apt[@]}" source --download-only "$package" ||
			"${apt[@]}" source --download-only dpdk
	) >"$work/log" 2>&1 || die "could not fetch the source of DPDK: $(cat "$work/log")"

	# Point releases share an ABI; other releases do not.
	local tarballs=("$work/dpdk_${version%.*}"*.orig.tar.*z)
	[[ -f ${tarballs[0]} ]] || die "apt has no source of DPDK ${version%.*}: upgrade libdpdk-dev"
	tar -xf "${tarballs[0]}" -C "$work/headers" --no-same-owner --transform 's,.*/,,' --wildcards \
		'*/lib/gpudev/gpudev_driver.h' '*/lib/ethdev/ethdev_driver.h' \
		'*/lib/eal/include/'{bus,dev}_driver.h
	echo "$version" >"$work/headers/version"
	rm -rf "$sdk"
	mv "$work/headers" "$sdk"
	rm -rf "$work"
}

# A DPDK that pkg-config finds, however it was installed, and its driver headers.
need_dpdk() {
	local sdk=$deps/dpdk-driver-sdk version cflags

	pkg-config --exists libdpdk || need_packages libdpdk-dev
	version=$(pkg-config --modversion libdpdk) || die "install DPDK 22.11 or later"
	[[ $(cat "$sdk/version" 2>/dev/null) != "$version" || ! -f $sdk/ethdev_driver.h ]] || return 0
	read -ra cflags < <(pkg-config --cflags libdpdk)
	cc "${cflags[@]}" -E -include gpudev_driver.h -x c /dev/null &>/dev/null ||
		fetch_driver_sdk "$sdk" "$version"
}

have_gpu() {
	[[ -e /dev/nvidiactl ]] || nvidia-smi -L &>/dev/null
}

# The ptxas of CUDA 13.0 can read a register pair a cycle or two before an instruction has cleared
# it, which on Hopper has turned a null check into a crash.
is_sound_nvcc() {
	[[ $("$1" --version) != *"release 13.0,"* ]]
}

# Print the path of nvcc: a sound toolkit's, else the one from PyPI, else any, else nothing.
find_nvcc() {
	local nvcc fallback=

	for nvcc in ${CUDA_HOME:+"$CUDA_HOME/bin/nvcc"} nvcc /usr/local/cuda/bin/nvcc \
		"$deps"/cuda/lib/python*/site-packages/nvidia/cu*/bin/nvcc; do
		nvcc=$(command -v "$nvcc") || continue
		if is_sound_nvcc "$nvcc"; then
			echo "$nvcc"
			return
		fi
		fallback=${fallback:-$nvcc}
	done
	echo "$fallback"
}

# Install nvcc from PyPI if there is no sound toolkit.
need_nvcc() {
	local nvcc

	need_packages g++
	nvcc=$(find_nvcc)
	if [[ -z $nvcc || $nvcc == "$deps"/* ]]; then
		need_wheels cuda "${cuda_wheels[@]}"
	elif ! is_sound_nvcc "$nvcc" && ! (need_wheels cuda "${cuda_wheels[@]}"); then
		say "warning: building with $nvcc, whose CUDA 13.0 can miscompile the kernel"
	fi
}
