"""Checks the third-party notices of the installed tree and the Python package."""

import pathlib

import pytest

# A phrase from each notice.
LIBRARY_PHRASES = [
    "Apache License",
    "Boost Software License",
    "NVIDIA MAKES NO REPRESENTATION",
    "GCC RUNTIME LIBRARY EXCEPTION",
    "GNU GENERAL PUBLIC LICENSE",
    "MIT License",
    "Advanced Micro Devices",
    "xxHash Library",
    "Jean-loup Gailly and Mark Adler",
    "For Zstandard software",
]


@pytest.mark.parametrize(
    ("directory", "phrases"),
    [
        (
            "tools/install/tree/share/doc/accel",
            ["University of Cincinnati", "Google Inc."],
        ),
        ("integrations/python/site/accel", ["nanobind", "robin-map", "DLPack"]),
    ],
)
def test_notices_contain_each_licence(directory: str, phrases: list[str]) -> None:
    text = pathlib.Path(directory, "THIRD_PARTY_NOTICES.txt").read_text()
    assert [phrase for phrase in LIBRARY_PHRASES + phrases if phrase not in text] == []
