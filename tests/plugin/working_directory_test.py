"""Nothing is loaded or run from the working directory unless a variable names it."""

import os
import pathlib
import shutil
import subprocess
import sys

import pytest

TREE = pathlib.Path("tools/install/tree")
MARKER = "the decoy ran"

LIBRARIES = [
    "libaccel_decoy.so",
    "libaccel_cpu.so",
    "libcuda.so.1",
    "libamdhip64.so.7",
    "libamdhip64.so.6",
    "libze_loader.so.1",
    "libnvrtc.so.13",
    "libhiprtc.so.7",
]
PROGRAMS = ["clang-22", "clang++", "g++", "as", "ld", "ld.lld"]
PATH_VARIABLES = [
    "ACCEL_PLUGIN_PATH",
    "ACCEL_CUDA_LIBRARY",
    "ACCEL_HIP_LIBRARY",
    "ACCEL_LEVEL_ZERO_LIBRARY",
    "ACCEL_NVRTC_LIBRARY",
    "ACCEL_HIPRTC_LIBRARY",
    "ACCEL_CLANG",
    "ACCEL_CXX",
    "CONDA_PREFIX",
    "CUDA_HOME",
    "CUDA_PATH",
    "ROCM_PATH",
    "LD_LIBRARY_PATH",
    "PATH",
]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory: pytest.TempPathFactory) -> pathlib.Path:
    prefix = tmp_path_factory.mktemp("installed")
    for part in ["bin", "lib"]:
        shutil.copytree(TREE / part, prefix / part)
    return prefix


@pytest.fixture(scope="module")
def decoys(tmp_path_factory: pytest.TempPathFactory) -> pathlib.Path:
    """Returns a directory of libraries and programs that print MARKER when used."""
    root = tmp_path_factory.mktemp("decoys")
    (root / "kernel.cu").write_text("__global__ void kernel() {}")
    (root / "decoy.c").write_text(f"""
        #include <stdio.h>
        __attribute__((constructor)) static void PrintMarker(void) {{ puts("{MARKER}"); }}
    """)
    compile_decoy = [os.environ["CC"], "-shared", "-fPIC", "decoy.c", "-o", "decoy"]
    subprocess.run(compile_decoy, cwd=root, check=True)
    for name in ["", "accel", "bin", "lib", "lib/accel", "lib64"]:
        directory = root / name
        directory.mkdir(exist_ok=True)
        for library in LIBRARIES:
            (directory / library).symlink_to(root / "decoy")
        for program in PROGRAMS:
            (directory / program).write_text(f"#!/bin/sh\necho {MARKER}; exit 1")
            (directory / program).chmod(0o755)
    return root


def get_output(
    command: list[str], directory: pathlib.Path, environment: dict[str, str]
) -> str:
    result = subprocess.run(
        command,
        cwd=directory,
        env={"TMPDIR": os.environ["TEST_TMPDIR"], **environment},
        capture_output=True,
        text=True,
        check=False,
    )
    return result.stdout + result.stderr


def run_backends_and_compilers(
    prefix: pathlib.Path, directory: pathlib.Path, environment: dict[str, str]
) -> str:
    """Starts every backend and every compiler, and returns their output."""
    accel = str(prefix / "bin/accel")
    targets = ["sm_90", "gfx942", "spirv", "x86-64"]
    if ":" in environment.get("LD_LIBRARY_PATH", ""):
        # NVRTC itself asks the system's loader for libcuda.so.1.
        targets.remove("sm_90")
    commands = [[accel, "devices"]] + [
        [accel, "compile", "kernel.cu", "--target", target] for target in targets
    ]
    return "".join(get_output(command, directory, environment) for command in commands)


@pytest.mark.parametrize(
    "environment",
    [
        {},
        dict.fromkeys(PATH_VARIABLES, ""),
        dict.fromkeys(PATH_VARIABLES, " "),
        dict.fromkeys(["ACCEL_PLUGIN_PATH", "LD_LIBRARY_PATH", "PATH"], ":"),
        {"LD_LIBRARY_PATH": "/absent:", "PATH": ":/usr/bin"},
        {"ACCEL_CUDA_LIBRARY": "libcuda.so.1", "ACCEL_CXX": "g++", "PATH": ":"},
    ],
)
def test_no_decoy_is_used(
    prefix: pathlib.Path, decoys: pathlib.Path, environment: dict[str, str]
) -> None:
    text = run_backends_and_compilers(prefix, decoys, environment)
    assert "cpu:0" in text
    assert MARKER not in text


@pytest.mark.parametrize(
    "environment",
    [
        {"ACCEL_PLUGIN_PATH": "."},
        {"ACCEL_CUDA_LIBRARY": "./libcuda.so.1"},
        {"CUDA_HOME": "."},
        {"LD_LIBRARY_PATH": "."},
        {"PATH": "."},
        {"ROCM_PATH": "."},
    ],
)
def test_variable_may_name_the_working_directory(
    prefix: pathlib.Path, decoys: pathlib.Path, environment: dict[str, str]
) -> None:
    assert MARKER in run_backends_and_compilers(prefix, decoys, environment)


def test_rejected_library_is_reported(
    prefix: pathlib.Path, decoys: pathlib.Path
) -> None:
    text = get_output(
        [str(prefix / "bin/accel"), "devices"], decoys, {"LD_LIBRARY_PATH": ":/absent"}
    )
    assert "libcuda.so.1 is in the working directory" in text


@pytest.mark.parametrize("is_deleted", [False, True])
def test_relative_libaccel_path_is_unaffected_by_chdir(
    prefix: pathlib.Path, decoys: pathlib.Path, is_deleted: bool
) -> None:
    program = f"""
import ctypes, os, tempfile
path = "lib/libaccel.so.0"
if {is_deleted}:
    copy = tempfile.TemporaryFile(buffering=0)
    copy.write(open(path, "rb").read())
    path = f"/proc/self/fd/{{copy.fileno()}}"
accel = ctypes.CDLL(path)
os.chdir({str(decoys)!r})
print("code", accel.accel_device_open(None, ctypes.byref(ctypes.c_void_p())))
"""
    text = get_output([sys.executable, "-I", "-c", program], prefix, {})
    not_found = 5
    assert text == f"code {not_found if is_deleted else 0}\n"
