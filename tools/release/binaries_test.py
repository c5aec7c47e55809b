"""Checks the dependencies and exports of the installed tree and the Python package."""

import io
import pathlib
import re
from typing import Any

import pytest
from elftools.elf.elffile import ELFFile

TREES = ["tools/install/tree", "integrations/python/site/accel"]
GLIBC = re.compile(r"(lib(c|m|dl|rt|pthread)|ld-linux-x86-64)\.so\.\d")
# GoogleTest and its C++ runtime, which only the conformance suite loads.
SUITE_LIBRARIES = pathlib.Path("tools/install/tree/libexec/accel/lib")

BINARIES = [
    path
    for tree in TREES
    for path in sorted(pathlib.Path(tree).rglob("*"))
    if path.is_file() and path.read_bytes().startswith(b"\x7fELF")
]
LIBRARIES = [
    path
    for path in BINARIES
    if ".so" in path.suffixes and path.parent != SUITE_LIBRARIES
]


def read_elf(path: pathlib.Path) -> Any:
    return ELFFile(io.BytesIO(path.read_bytes()))  # type: ignore[no-untyped-call]


def get_dynamic_entries(path: pathlib.Path, tag: str) -> list[str]:
    entries = (
        read_elf(path).get_section_by_name(".dynamic").iter_tags(f"DT_{tag.upper()}")
    )
    return [getattr(entry, tag) for entry in entries]


def get_search_path(path: pathlib.Path) -> list[str]:
    entries = get_dynamic_entries(path, "rpath") + get_dynamic_entries(path, "runpath")
    return [directory for entry in entries for directory in entry.split(":")]


def test_trees_have_binaries() -> None:
    names = [path.name for path in BINARIES]
    assert names.count("libaccel.so.0") == len(TREES)
    assert {"accel", "conformance_test", "_accel.abi3.so"} < set(names)


@pytest.mark.parametrize("path", LIBRARIES, ids=str)
def test_soname_is_file_name(path: pathlib.Path) -> None:
    assert get_dynamic_entries(path, "soname") == [path.name]


@pytest.mark.parametrize("path", LIBRARIES, ids=str)
def test_library_exports_only_accel(path: pathlib.Path) -> None:
    exports = [
        symbol.name
        for symbol in read_elf(path).get_section_by_name(".dynsym").iter_symbols()
        if symbol["st_shndx"] != "SHN_UNDEF"
    ]
    allowed = "PyInit__accel" if path.name == "_accel.abi3.so" else "accel_"
    assert exports
    assert [name for name in exports if not name.startswith(allowed)] == []


@pytest.mark.parametrize("path", BINARIES, ids=str)
def test_binary_needs_only_glibc_and_its_own_tree(path: pathlib.Path) -> None:
    directories = get_search_path(path)
    assert all(directory.startswith("$ORIGIN") for directory in directories)
    for name in get_dynamic_entries(path, "needed"):
        if GLIBC.fullmatch(name):
            continue
        # The passes load the LLVM of whichever Clang 22 is installed.
        if (path.name, name) == ("kernel_passes", "libLLVM.so.22.1"):
            continue
        assert path not in LIBRARIES or name in {"libaccel.so.0", "libaccel_gemm.so.0"}
        assert any(
            pathlib.Path(directory.replace("$ORIGIN", str(path.parent)), name).exists()
            for directory in directories
        ), name


@pytest.mark.parametrize("path", BINARIES, ids=str)
def test_binary_needs_at_most_glibc_2_28(path: pathlib.Path) -> None:
    needs = read_elf(path).get_section_by_name(".gnu.version_r").iter_versions()
    versions = [
        version.name
        for library, versions in needs
        if GLIBC.fullmatch(library.name)
        for version in versions
    ]
    assert versions
    for version in versions:
        number = re.match(r"GLIBC_2\.(\d+)", version)
        assert number and int(number[1]) <= 28, version


@pytest.mark.parametrize("path", BINARIES, ids=str)
def test_binary_is_stripped(path: pathlib.Path) -> None:
    sections = {section.name for section in read_elf(path).iter_sections()}
    assert not sections & {".symtab", ".debug_info"}
