"""Builds examples/plugin against the installed tree, and runs `accel check` on it."""

import json
import os
import pathlib
import shutil
import subprocess

# A test may be skipped only for a capability that the device does not report.
ALLOWED_SKIP_REASONS = {
    "the device has no cooperative launches",
    "the kernel has no clusters",
    "the plugin has no native kernel handles",
    "GetGlobal: the plugin of ram:0 cannot look up a module's variables",
    "the backend has no native streams",
    "the backend has no contexts",
    "no BLAS library is installed for the device",
    "the device cannot allocate more than 4 GiB",
    "the device does not share memory",
    "the device has no aliased mappings",
    "the device has no virtual memory",
    "the device cannot register host memory",
    "the device has no persisting cache",
}


def build_plugin(directory: pathlib.Path) -> None:
    """Installs accel in `directory`/prefix, and the plugin in `directory`/ram."""
    shutil.copytree("tools/install/tree", directory / "prefix")
    shutil.copytree("examples/plugin", directory / "ram")
    command = """
        "$CC" -O2 -shared -fPIC -fvisibility=hidden -I ../prefix/include *.c -ldl \
            -o libaccel_ram.so -std=c11 -Wall -Wpedantic -Werror -Wl,-z,defs
    """
    subprocess.run(command, shell=True, cwd=directory / "ram", check=True)


def test_conformance_suite_passes(tmp_path: pathlib.Path) -> None:
    build_plugin(tmp_path)
    subprocess.run(
        "prefix/bin/accel check --device ram -- --gtest_output=json:report.json",
        shell=True,
        cwd=tmp_path,
        env={
            "ACCEL_BACKENDS": "ram,cpu",
            "ACCEL_CACHE_DIR": str(tmp_path),
            # Kernels from GCC use fibers for barriers, unlike those of bundles.
            "ACCEL_CXX": os.environ["CXX"],
            "ACCEL_PLUGIN_PATH": str(tmp_path / "ram"),
            "TMPDIR": str(tmp_path),
        },
        check=True,
    )
    suites = json.loads((tmp_path / "report.json").read_text())["testsuites"]
    cases = [case for suite in suites for case in suite["testsuite"]]
    skips = [skip["message"] for case in cases for skip in case.get("skipped", [])]
    # These are skipped because of the compiler, not the plugin.
    needs_clang = '#error "this test needs Clang"'
    reasons = {skip.splitlines()[1] for skip in skips if needs_clang not in skip}
    assert reasons <= ALLOWED_SKIP_REASONS
    assert len(cases) - len(skips) > 150
