#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause

# usage: lint.sh [CHECK]... [FILE|FOLDER]...
#
# Run these checks, or all of them, on the files named or on the whole project:
#
#   format    format.sh --check
#   shell     shellcheck
#   python    ruff, and mypy on what is not a test
#   licence   every source file names its licence
#   listed    every test file is in a meson.build
#   exports   the version script lists the public headers' functions, and no others
#   abi       the exports and layouts are those recorded in lib/abi.txt
#   tidy      clang-tidy, which sees the data path as C

# The checks are called by name.
# shellcheck disable=SC2317

set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
# shellcheck source=scripts/deps.sh
source "$root/scripts/deps.sh"

check_format() {
	scripts/format.sh --check "${chosen[@]}"
}

check_shell() {
	sources '*.sh' .ci/run | xargs -r shellcheck --external-sources
}

check_python() {
	sources '*.py' | xargs -r "$deps/lint/bin/ruff" check --quiet &&
		sources '*.py' ':!test/' | xargs -r "$deps/lint/bin/mypy" --no-error-summary
}

check_licence() {
	! sources '*.'{c,h,cu,cuh,py,sh} '*meson.build' |
		xargs -r grep -L SPDX-License-Identifier | sed 's/$/: no SPDX-License-Identifier/' | grep .
}

check_listed() {
	local file status=0

	for file in $(sources 'test/*/test_*.c' 'test/*/test_*.py'); do
		if ! grep -qsF "'${file##*/}'" "${file%/*}/meson.build"; then
			echo "$file: not in ${file%/*}/meson.build, so it never runs"
			status=1
		fi
	done
	return $status
}

check_exports() {
	diff --label headers --label lib/libwarpline.map -U0 \
		<(grep -hoP '^(?!static|typedef)[a-z][^(]*\b\Kwpl_\w+(?=\()' lib/include/warpline/*.h | sort) \
		<(grep -oP '^\twpl_\w+' lib/libwarpline.map | tr -d '\t' | sort)
}

check_abi() {
	[[ -n $(sources lib/abi.txt 'lib/include/*' lib/libwarpline.map) ]] || return 0
	scripts/build.sh app/warpline >/dev/null && scripts/abi.py --build "$build"
}

# DPDK includes every x86 intrinsic, and those take three quarters of clang-tidy's time. With
# __SCE__, clang's headers declare only the enabled ones; a file that needs more is checked again.
tidy_file() {
	local tidy=(clang-tidy -p "$1" --quiet "$2") output status=0

	# The analyser's default budget for a function is ten times this, and far slower.
	tidy+=(--extra-arg={-Xclang,-analyzer-config,-Xclang,max-nodes=22500})

	output=$("${tidy[@]}" --extra-arg=-D__SCE__ 2>&1) || status=1
	if [[ $output == *clang-diagnostic-* ]]; then
		status=0
		output=$("${tidy[@]}" 2>&1) || status=1
	fi
	((status == 0)) || echo "$output"
	return $status
}
export -f tidy_file

# Files that this configuration does not compile have no flags to be checked with. A header is
# checked through the C files that include it.
check_tidy() {
	[[ -f $build/compile_commands.json ]] || scripts/build.sh || return
	sources '*.c' | while read -r file; do
		! grep -qF "/$file\"" "$build/compile_commands.json" || echo "$file"
	done | xargs -r -n 1 -P "$(nproc)" bash -c 'tidy_file "$@"' - "$build"
}

checks=()
for arg; do
	if [[ $arg == -h || $arg == --help ]]; then
		usage && exit
	elif declare -F "check_$arg" >/dev/null; then
		checks+=("$arg")
	elif [[ -e $arg ]]; then
		choose "$arg"
	else
		bad_usage "$arg is no check, file or folder"
	fi
done
((${#checks[@]})) || checks=(format shell python licence listed exports abi tidy)

need_packages "${lint_packages[@]}"
need_wheels lint "${lint_wheels[@]}"
cd "$root"
failed=()
for check in "${checks[@]}"; do
	say "$check"
	"check_$check" || failed+=("$check")
done
((${#failed[@]} == 0)) || die "failed: ${failed[*]}"
