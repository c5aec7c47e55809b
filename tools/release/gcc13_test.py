"""Checks that GCC 13 accepts the sources that users compile."""

import os
import pathlib
import subprocess

import pytest

C_HEADERS = sorted(map(str, pathlib.Path("accel").glob("*.h")))


def check_syntax(*arguments: str) -> None:
    flags = ["-fsyntax-only", "-Wall", "-Wextra", "-Werror", "-I."]
    assert subprocess.call([os.environ["GCC13"], *flags, *arguments]) == 0


@pytest.mark.parametrize("language", ["-xc -std=c11", "-xc++ -std=c++20"])
def test_c_headers_compile(language: str) -> None:
    assert "accel/accel.h" in C_HEADERS
    includes = ["--include=" + header for header in C_HEADERS]
    check_syntax(*language.split(), "-Wpedantic", *includes, os.devnull)


def test_cpp_header_compiles() -> None:
    check_syntax("-xc++", "-std=c++20", "-Wpedantic", "accel/accel.hpp")


def test_pytorch_device_compiles() -> None:
    check_syntax(
        "-std=c++20",
        "-isystem" + os.environ["TORCH_INCLUDE"],
        "integrations/torch/device/extension.cc",
    )
