#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause

# usage: format.sh [--check] [FILE|FOLDER]...
#
# Format the C, CUDA and Python sources in place: those named, or all of them. With --check, only
# report what would change.

set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
# shellcheck source=scripts/deps.sh
source "$root/scripts/deps.sh"

clang_mode=(-i)
ruff_mode=()
for arg; do
	case $arg in
	--check) clang_mode=(--dry-run --Werror) ruff_mode=(--diff) ;;
	-h | --help) usage && exit ;;
	-*) bad_usage "unknown option $arg" ;;
	*) choose "$arg" ;;
	esac
done

need_packages "${lint_packages[@]}"
need_wheels lint "${lint_wheels[@]}"
cd "$root"
status=0
sources '*.c' '*.h' '*.cu' '*.cuh' | xargs -r clang-format "${clang_mode[@]}" || status=1
sources '*.py' | xargs -r "$deps/lint/bin/ruff" format --quiet "${ruff_mode[@]}" || status=1
exit $status
