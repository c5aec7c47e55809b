"""Runs a test program, unchanged, on the strict fake CUDA driver."""

load("@rules_shell//shell:sh_test.bzl", "sh_test")

_DRIVER = "//tests/cuda/strict:libcuda.so.1"

def cuda_test(name, program, gpus = ["sm_90", "sm_80"], env = {}, args = [], tags = [], **kwargs):
    """Runs `program` with cuda:0 as its default device.

    Args:
      name: The name of the test.
      program: A binary that uses accel.
      gpus: The architecture of each GPU.
      env: Further environment variables; see strict/driver.h.
      args: The arguments of `program`.
      tags: As for `sh_test`.
      **kwargs: Passed to `sh_test`.
    """
    sh_test(
        name = name,
        srcs = ["//tests/fake_gpu:run.sh"],
        args = ["$(rootpath {})".format(program)] + args,
        data = [_DRIVER, program, "//:cuda_plugin"],
        env = {
            "ACCEL_BACKENDS": "cuda,cpu",
            "ACCEL_CUDA_LIBRARY": "$(rootpath {})".format(_DRIVER),
            "ACCEL_DEVICE": "cuda:0",
            "FAKE_GPU_TARGETS": ",".join(gpus),
        } | env,
        tags = tags + ["no_tsan"],
        **kwargs
    )
