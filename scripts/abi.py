#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-3-Clause

"""Compare the library's binary interface with lib/abi.txt, or record it there.

The record has the exported functions with their types and, from every public header but the module
kit's, each struct's layout and each constant. A fact that changes or goes is a break. New facts are
additions, and so is the growth of a struct that begins with its size.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
INCLUDE = ROOT / "lib/include"
RECORD = ROOT / "lib/abi.txt"
SOURCE_INTERFACE = "module.h"
HEADING = "# The binary interface on 64-bit Linux. scripts/abi.py writes and checks this file.\n"

Facts = dict[str, str]


def run(*command: str | Path, source: str | None = None) -> str:
    return subprocess.run(
        command, input=source, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def declarations(source: str, include: Path) -> list[Any]:
    tree = run(
        "clang",
        f"-I{include}",
        "-fsyntax-only",
        "-Xclang",
        "-ast-dump=json",
        "-xc",
        "-",
        source=source,
    )
    return [node for node in json.loads(tree)["inner"] if node.get("name", "").startswith("wpl_")]


def type_of(node: Any) -> str:
    return str(node["type"]["qualType"]).replace("_Bool", "bool")


def members(node: Any, kind: str) -> list[Any]:
    return [member for member in node.get("inner", []) if member["kind"] == kind]


def questions(source: str, include: Path) -> Iterator[tuple[str, str, str]]:
    """For each fact that a compiler must work out: its name, its text, and a C expression."""
    for node in declarations(source, include):
        struct = f"struct {node['name']}"
        if node.get("completeDefinition"):
            yield struct, "%lld bytes", f"sizeof({struct})"
        for field in members(node, "FieldDecl"):
            name = field["name"]
            yield f"{struct}.{name}", f"at %lld, {type_of(field)}", f"offsetof({struct}, {name})"
        for constant in members(node, "EnumConstantDecl"):
            yield f"constant {constant['name']}", "%lld", constant["name"]
    macros = run("clang", f"-I{include}", "-E", "-dM", "-xc", "-", source=source)
    for name in sorted(re.findall(r'^#define (WPL_\w+) [^"\n]+$', macros, re.MULTILINE)):
        yield f"constant {name}", "%lld", name


def including(headers: list[Path]) -> str:
    return "".join(f"#include <warpline/{header.name}>\n" for header in headers)


def parse(text: str) -> Facts:
    lines = (line.partition(": ") for line in text.splitlines() if not line.startswith("#"))
    return {name: value for name, _, value in lines}


def survey(include: Path, library: Path) -> Facts:
    headers = sorted(include.glob("warpline/*.h"))
    functions = {
        node["name"]: node
        for node in declarations(including(headers), include)
        if node["kind"] == "FunctionDecl"
    }
    facts = {"soname": re.findall(r"SONAME +(\S+)", run("objdump", "-p", library))[0]}
    for name, version in re.findall(
        r" [^A] (\w+)@*(\S*)", run("nm", "-D", "--defined-only", library)
    ):
        declared = type_of(functions[name]) if name in functions else "in no header"
        facts[f"function {name}"] = f"{version}, {declared}"

    source = including([header for header in headers if header.name != SOURCE_INTERFACE])
    prints = [
        f'printf("{name}: {text}\\n", (long long)({expression}));'
        for name, text, expression in questions(source, include)
    ]
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "survey")
        main = "#include <stddef.h>\n#include <stdio.h>\nint main(void) {" + "\n".join(prints) + "}"
        run("clang", f"-I{include}", "-o", program, "-xc", "-", source=source + main)
        return facts | parse(run(program))


def is_break(name: str, old: Facts, new: Facts) -> bool:
    struct = name.partition(".")[0]
    may_grow = old.get(f"{struct}.size", "").startswith("at 0,")
    if name not in old:
        # Old programs leave holes in a struct undefined, so only its end may get a field.
        if struct == name or struct not in old:
            return False
        fields = [field for field in new if field.startswith(f"{struct}.")]
        return not may_grow or any(field in old for field in fields[fields.index(name) :])
    if name == struct and may_grow and name in new:
        return int(new[name].split()[0]) < int(old[name].split()[0])
    return True


def compare(old: Facts, new: Facts) -> tuple[list[str], list[str]]:
    """The breaks and the additions, a line for each."""
    breaks: list[str] = []
    additions: list[str] = []
    for name in old | new:
        if old.get(name) != new.get(name):
            was = f" (was {old[name]})" if name in old else ""
            line = f"{name}: {new.get(name, 'gone')}{was}"
            (breaks if is_break(name, old, new) else additions).append(line)
    return breaks, additions


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    parser.add_argument(
        "--record", action="store_true", help="record additions; breaks need a new soname"
    )
    args = parser.parse_args()
    library = args.build / "lib/libwarpline.so"
    if not library.exists():
        parser.error(f"{library} is not built")

    old, new = parse(RECORD.read_text()), survey(INCLUDE, library)
    breaks, additions = compare(old, new)
    for line in breaks:
        print(f"BREAK     {line}")
    for line in additions:
        print(f"addition  {line}")
    if breaks and old.get("soname") == new["soname"]:
        print("This breaks existing programs. Undo it, or raise the major version.")
        return 1
    if args.record:
        RECORD.write_text(HEADING + "".join(f"{name}: {value}\n" for name, value in new.items()))
    elif breaks or additions:
        print("To accept this, run scripts/abi.py --record, and commit lib/abi.txt.")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
