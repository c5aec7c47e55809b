"""Prints the ABI of accel's C headers: signatures, layouts and constants.

Each line is an entry that must not change, so a compatible change only adds lines.
"""

import json
import os
import pathlib
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator
from typing import Any

HEADERS = ["accel/accel.h", "accel/cpu_abi.h", "accel/gemm.h", "accel/plugin.h"]
# A macro without parameters that is neither empty nor an initialiser.
CONSTANT = re.compile(r"^#define (ACCEL_\w+) [^{\n]", re.MULTILINE)

# A node of Clang's syntax tree.
type Node = dict[str, Any]


def run_clang(
    root: pathlib.Path, headers: Iterable[str], code: str, *flags: str
) -> str:
    command = [os.environ["ACCEL_CLANG"], "-xc", "-std=c23", "-ffreestanding", "-w"]
    command += [f"-I{root}", *flags, "-"]
    source = "".join(f"#include <{header}>\n" for header in headers) + code
    return subprocess.check_output(command, input=source, text=True)


def parse(root: pathlib.Path, headers: Iterable[str], code: str = "") -> list[Node]:
    """Returns accel's declarations in `headers` and in `code`, which follows them."""
    flags = ["-fsyntax-only", "-Xclang", "-ast-dump=json"]
    tree = json.loads(run_clang(root, headers, code, *flags))
    return [
        node
        for node in tree["inner"]
        if node.get("storageClass") != "static"
        # An enum without a name still has constants.
        if node.get("name", "").startswith("accel_") or node["kind"] == "EnumDecl"
    ]


def get_children(node: Node, kind: str) -> list[Node]:
    return [child for child in node.get("inner", []) if child["kind"] == kind]


def evaluate(root: pathlib.Path, expressions: list[str]) -> dict[str, str]:
    constants = ", ".join(f"e{i} = (long)({e})" for i, e in enumerate(expressions))
    enum = parse(root, HEADERS, f"enum : long {{ {constants} }};")[-1]
    values = [constant["inner"][0]["value"] for constant in enum["inner"]]
    return dict(zip(expressions, values, strict=True))


def find_growable_structs(structs: dict[str, list[Node]]) -> set[str]:
    """Returns the structs that start with struct_size, their trailing structs, and
    accel_kernel_info, which only the runtime allocates."""
    sized = [name for name in structs if structs[name][0]["name"] == "struct_size"]
    trailing = [structs[name][-1]["type"]["qualType"] for name in sized]
    return {*sized, *trailing, "accel_kernel_info"}


def generate_entries(root: pathlib.Path) -> Iterator[tuple[str, str | None]]:
    """Yields each line, and the expression whose value replaces its `{}`, if any."""
    nodes = parse(root, HEADERS)
    structs = {
        node["name"]: fields
        for node in nodes
        if (fields := get_children(node, "FieldDecl"))
    }
    growable = find_growable_structs(structs)
    for macro in sorted(CONSTANT.findall(run_clang(root, HEADERS, "", "-E", "-dM"))):
        yield f"macro {macro} = {{}}", macro
    for node in nodes:
        name = node.get("name", "")
        spelling = node.get("type", {}).get("qualType")
        if node["kind"] == "FunctionDecl":
            yield f"function {name}: {spelling}", None
        elif node["kind"] == "TypedefDecl":
            if spelling not in (f"struct {name}", f"enum {name}"):
                yield f"typedef {name}: {spelling}", None
        elif node["kind"] == "EnumDecl":
            if name:
                yield f"enum {name}: {{}} bytes", f"sizeof(enum {name})"
            for constant in get_children(node, "EnumConstantDecl"):
                yield f"enum {name}.{constant['name']} = {{}}", constant["name"]
        elif fields := get_children(node, "FieldDecl"):
            record = f"{node['tagUsed']} {name}"
            if name not in growable:
                yield f"{record}: {len(fields)} fields, {{}} bytes", f"sizeof({record})"
            # The index reveals a field that was inserted into padding.
            for index, field in enumerate(fields):
                member, spelling = field["name"], field["type"]["qualType"]
                line = f"{record}.{member}: field {index} at {{}}, {spelling}"
                yield line, f"__builtin_offsetof({record}, {member})"


def describe(root: pathlib.Path) -> list[str]:
    lines = dict(generate_entries(root))
    values = evaluate(root, [expression for expression in lines.values() if expression])
    return [
        line.format(values[expression]) if expression else line
        for line, expression in lines.items()
    ]


if __name__ == "__main__":
    print(*describe(pathlib.Path(sys.argv[1])), sep="\n")
