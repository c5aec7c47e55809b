"""Gives the wheel the package that Bazel builds."""

import os
import pathlib
import subprocess
import tempfile
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# The stable ABI, and the glibc of tools/env/build.txt.
TAG = "cp312-abi3-manylinux_2_28_x86_64"
TARGET = "//integrations/python"
COMPILERS = "libexec/accel/compilers"


class BazelHook(BuildHookInterface):  # type: ignore[type-arg]
    _is_temporary_clone = False

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # Set when it is Bazel that makes the wheel.
        package = os.environ.get("ACCEL_BUILT_PACKAGE")
        files = {package: "accel"} if package else self._build()
        build_data.update(tag=TAG, pure_python=False, force_include=files)

    def finalize(
        self, version: str, build_data: dict[str, Any], artifact_path: str
    ) -> None:
        if self._is_temporary_clone:
            self._run_bazel("clean", "--expunge")

    def _run_bazel(self, *arguments: str) -> str:
        dev = pathlib.Path(self.root, "dev")
        return subprocess.check_output([dev, *arguments], text=True)

    def _build(self) -> dict[str, str]:
        """Builds and lists the files, since their directory may contain stale ones."""
        root = pathlib.Path(self.root)
        # Bazel's server and outputs would outlive a clone that pip has made.
        self._is_temporary_clone = (
            root.is_relative_to(os.path.realpath(tempfile.gettempdir()))
            and not (root / "bazel-out").exists()
        )
        self._run_bazel("build", TARGET)
        files = {
            str(root / file): file.partition("/site/")[2]
            for file in self._run_bazel("cquery", "--output=files", TARGET).splitlines()
        }
        if os.environ.get("ACCEL_RUNTIME_ONLY", "0") in ("", "0"):
            self._compilers = tempfile.TemporaryDirectory()
            prefix = self._compilers.name
            self._run_bazel("run", "//tools/install:copy_compilers", "--", prefix)
            files[f"{prefix}/{COMPILERS}"] = f"accel/{COMPILERS}"
        return files
