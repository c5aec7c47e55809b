"""The headers keep the baseline's ABI, and libaccel exports what they declare."""

import os
import pathlib
import re
import shutil

import pytest
from elftools.elf.elffile import ELFFile
from tools.abi.describe import describe, parse

ROOT = pathlib.Path()


def get_missing_lines(before: list[str], after: list[str]) -> list[str]:
    return sorted(set(before) - set(after))


@pytest.fixture(scope="module")
def current() -> list[str]:
    return describe(ROOT)


def test_headers_match_baseline(current: list[str]) -> None:
    baseline = pathlib.Path("tools/abi/baseline.txt").read_text().splitlines()
    assert baseline
    if broken := get_missing_lines(baseline, current):
        advice = "These ABI entries changed or were removed. See CONTRIBUTING.md."
        pytest.fail("\n".join([advice, *broken]), pytrace=False)


def test_library_exports_match_header() -> None:
    nodes = parse(ROOT, ["accel/accel.h"])
    declared = {node["name"] for node in nodes if node["kind"] == "FunctionDecl"}
    with open(os.environ["LIBRARY"], "rb") as file:
        elf = ELFFile(file)  # type: ignore[no-untyped-call]
        symbols = elf.get_section_by_name(".dynsym").iter_symbols()  # type: ignore[no-untyped-call]
        exported = {s.name for s in symbols if s["st_shndx"] != "SHN_UNDEF"}
    assert exported == declared


def describe_edited_headers(
    directory: pathlib.Path, pattern: str, replacement: str
) -> list[str]:
    shutil.copytree("accel", directory / "accel", copy_function=shutil.copyfile)
    edits = 0
    for header in directory.rglob("*.h"):
        text, count = re.subn(pattern, replacement, header.read_text())
        header.write_text(text)
        edits += count
    assert edits > 0
    return describe(directory)


# A pattern in the headers, its replacement, and text of a line that it removes.
BREAKS = {
    "function removed": (r".*accel_last_error\(void\);", "", "accel_last_error"),
    "parameter added": (r"(accel_device_destroy\()", r"\1int, ", "device_destroy"),
    "result changed": (r"const char\* (accel_last_error)", r"int \1", "last_error"),
    "entry's type changed": (r"(\(\*close_device\)\()", r"\1int, ", "close_device"),
    "callback changed": (r"(\(\*accel_callback\)\()", r"\1int, ", "accel_callback"),
    "entry inserted": (r"(void \(\*close_device)", r"void* x; \1", "close_device"),
    "value changed": ("kNotFound, 5", "kNotFound, 50", "ACCEL_NOT_FOUND"),
    "value removed": (r"X\(T, ACCEL_MODULE_NATIVE.*?\)", "", "MODULE_NATIVE"),
    "fields swapped": (r"(uint32_t y .*)\n(.*uint32_t z .*)", r"\2\1", "dim3.y"),
    "field's sign changed": ("uint32_t warp_size", "int32_t warp_size", "warp_size"),
    "array shortened": (r"uuid\[16\]", "uuid[15]", "uuid"),
    "field in padding": ("(bool fills_pinned.*)", r"\1 bool x;", "narrow_fill_bytes"),
    "fixed struct grown": ("(} accel_memset_desc;)", r"int x; \1", "memset_desc:"),
    "tail padding used": ("(} accel_memory_usage;)", r"int x; \1", "memory_usage:"),
    "struct packed": (
        "} accel_constant;",
        "} __attribute__((packed)) accel_constant;",
        "accel_constant.value",
    ),
    "macro changed": ("FOREVER INT64_MAX", "FOREVER -1", "ACCEL_FOREVER"),
}

ADDITIONS = {
    "function": (r"(.*accel_last_error\(void\);)", r"void accel_x(void); \1"),
    "value": (r"(X\(T, ACCEL_OK,)", r"X(T, ACCEL_X, kX, 99) \1"),
    "entry": ("(} accel_plugin;)", r"void (*x)(void); \1"),
    "trait": ("(} accel_device_traits;)", r"size_t x; \1"),
    "property": ("(} accel_device_properties;)", r"size_t x; \1"),
}


@pytest.mark.parametrize("change", BREAKS)
def test_breaking_change_is_detected(
    change: str, current: list[str], tmp_path: pathlib.Path
) -> None:
    pattern, replacement, expected = BREAKS[change]
    after = describe_edited_headers(tmp_path, pattern, replacement)
    assert expected in "\n".join(get_missing_lines(current, after))


@pytest.mark.parametrize("change", ADDITIONS)
def test_addition_only_adds_a_line(
    change: str, current: list[str], tmp_path: pathlib.Path
) -> None:
    after = describe_edited_headers(tmp_path, *ADDITIONS[change])
    assert get_missing_lines(current, after) == []
    assert len(after) == len(current) + 1


def test_parameter_names_are_ignored(
    current: list[str], tmp_path: pathlib.Path
) -> None:
    assert describe_edited_headers(tmp_path, r" device([,)])", r" gpu\1") == current
