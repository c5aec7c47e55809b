"""Tests that run on the Level Zero fake driver."""

load("@rules_shell//shell:sh_test.bzl", "sh_test")

def level_zero_test(name, program, driver = "26.31", opencl = "pocl", env = {}, data = [], **kwargs):
    """Runs `program` under the real loader, over the fake driver.

    Args:
      name: The name of the test.
      program: A binary that uses accel.
      driver: The release of Intel's driver to imitate.
      opencl: The runtime that executes kernels: "pocl", or "intel" for Intel's
        CPU runtime. Only that runs warp functions that some threads skip.
      env: As for `sh_test`.
      data: As for `sh_test`.
      **kwargs: Passed to `sh_test`. `args` go to the program.
    """
    toolchains = kwargs.pop("toolchains", [])
    if opencl == "intel":
        env = env | {"FAKE_ZE_OPENCL_PREFIX": "$(PREFIX)"}
        toolchains = toolchains + ["@intel_opencl//:prefix_variable"]
    sh_test(
        name = name,
        srcs = ["//tests/level_zero:with_fake_driver.sh"],
        args = ["$(rootpath {})".format(program)] + kwargs.pop("args", []),
        data = data + [
            program,
            "//tests/level_zero/driver:libze_fake_gpu.so",
            "@level_zero//:loader",
        ],
        env = {"ACCEL_BACKENDS": "level_zero,cpu", "FAKE_ZE_RELEASE": driver} | env,
        tags = kwargs.pop("tags", []) + ["no_sanitizers"],
        toolchains = toolchains,
        **kwargs
    )
