"""Compares docs/reference.md with the headers, and checks links between pages."""

import itertools
import os
import pathlib
import re
from collections.abc import Iterator

import manual
import pytest

REFERENCE = pathlib.Path("docs/reference.md").read_text()
PREFIX = pathlib.Path("tests/docs/home/accel")
LINKED_PAGES = [*manual.PAGES, *sorted(pathlib.Path("backends").glob("*/README.md"))]


def read_code(pattern: str) -> str:
    headers = sorted((PREFIX / "include/accel").glob(pattern))
    return re.sub(r"//.*", "", "".join(header.read_text() for header in headers))


C = "".join(map(read_code, ["accel.h", "gemm.h", "types.h", "c/*.h"]))
CPP = read_code("cpp/*.hpp") + read_code("gemm.hpp")
FUNCTIONS = set(re.findall(r"^[\w *]+ (accel_\w+)\(", C, re.MULTILINE))
STRUCTS = dict(re.findall(r"typedef struct (accel_\w+) \{(.*?)\}\s\1;", C, re.DOTALL))
# The C++ cell, the C cell and the last cell of each row.
ROWS = re.findall(r"^\|(.*)\|(.*)\|(.*)\|$", REFERENCE, re.MULTILINE)


def find_documented_names(pattern: str) -> set[str]:
    return set(re.findall(f"`({pattern})`", REFERENCE))


def test_reference_lists_exactly_the_c_functions() -> None:
    assert "accel_stream_launch" in FUNCTIONS
    assert (
        find_documented_names(r"accel_\w+") - STRUCTS.keys() - {"accel_code"}
        == FUNCTIONS
    )


def test_reference_cpp_functions_exist() -> None:
    names = {name for cpp, _, _ in ROWS for name in re.findall(r"(\w+)\(", cpp)}
    assert "Launch" in names
    assert {name for name in names if not re.search(rf"\b{name}\b", CPP)} == set()


def test_reference_lists_descriptor_fields_and_defaults() -> None:
    listed = {c.strip(" `"): fields for _, c, fields in ROWS}
    assert "accel_memset_desc" in listed
    for struct in listed.keys() & STRUCTS.keys():
        fields = re.findall(
            r"(\w+)(?:\)\(.*?\))?\s+ACCEL_DEFAULT\((.*)\)", STRUCTS[struct]
        )
        assert fields
        for name, default in fields:
            is_number = default.isdigit() and default != "0"
            text = f"`{name}` = {default}" if is_number else f"`{name}`"
            assert text in listed[struct], struct


def test_reference_lists_every_code_and_environment_variable() -> None:
    codes = re.findall(r"X\(T, (\w+),", read_code("c/code.h"))
    variables = {
        name.decode()
        for library in (PREFIX / "lib").rglob("*.so")
        for name in re.findall(rb"\bACCEL_[A-Z_]+(?=\0)", library.read_bytes())
    }
    assert "ACCEL_DEVICE" in variables
    # A macro of the kernels' dialect, and the enumerators of an unoptimised build.
    variables -= {"ACCEL_CONSTANT", *re.findall(r"\w+", C + read_code("plugin.h"))}
    assert {*codes, *variables} - find_documented_names(r"ACCEL_\w+") == set()


def find_links(page: pathlib.Path) -> Iterator[str]:
    for block in manual.parse(page):
        for token in block.children or []:
            if token.type == "link_open":
                yield str(token.attrs["href"])


def find_anchors(page: pathlib.Path) -> Iterator[str]:
    """Yields the anchors of `page`, as GitHub derives them from the headings."""
    tokens = manual.parse(page)
    for opening, text in itertools.pairwise(tokens):
        if opening.type == "heading_open":
            yield re.sub(r"[^\w\- ]", "", text.content.lower()).replace(" ", "-")


def find_linked_pages(page: pathlib.Path) -> Iterator[tuple[pathlib.Path, str]]:
    for link in find_links(page):
        path, _, anchor = link.partition("#")
        target = pathlib.Path(os.path.normpath(page.parent / path)) if path else page
        if target.suffix == ".md" and (
            target.parts[0] in {"docs", "backends"} or target in manual.PAGES
        ):
            yield target, anchor


@pytest.mark.parametrize("page", LINKED_PAGES, ids=str)
def test_links_between_pages_resolve(page: pathlib.Path) -> None:
    for target, anchor in find_linked_pages(page):
        assert target in LINKED_PAGES
        assert not anchor or anchor in set(find_anchors(target)), target


def test_readme_links_to_every_page() -> None:
    readme, *pages = manual.PAGES
    assert set(pages) - {target for target, _ in find_linked_pages(readme)} == set()
