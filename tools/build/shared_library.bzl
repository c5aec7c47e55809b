"""Shared libraries that export accel's C symbols and nothing else."""

load("@rules_cc//cc:cc_binary.bzl", "cc_binary")

def accel_shared_library(name, deps = [], linkopts = [], **kwargs):
    """Defines a library that links Abseil and libstdc++ statically, and is never unloaded.

    Args:
      name: The file name, such as `libaccel_cpu.so`.
      deps: As for `cc_binary`.
      linkopts: As for `cc_binary`.
      **kwargs: Passed to `cc_binary`.
    """
    exports = Label("//tools/build:exports.lds")
    cc_binary(
        name = name,
        linkshared = True,
        linkopts = linkopts + [
            "-Wl,--version-script=$(location {})".format(exports),
            "-Wl,-soname," + name.rpartition("/")[2],
            "-Wl,-z,defs",
            "-Wl,-z,nodelete",  # Its threads outlive dlclose.
        ],
        deps = deps + [exports],
        **kwargs
    )
