"""Runs a test program, unchanged, on a fake for AMD hardware."""

load("@rules_shell//shell:sh_test.bzl", "sh_test")

_REAL = "//tests/hip/hsa:libhip_over_hsa.so"
_STRICT = "//tests/hip/strict:libstrict_hip.so"

def hip_test(name, program, gpus = [], version = None, env = {}, sanitize = True, **kwargs):
    """Runs `program` with hip:0 as its default device.

    Args:
      name: The name of the test.
      program: A binary that uses accel.
      gpus: The target id of each GPU.
      version: For the strict fake, such as 604. By default, AMD's real runtime.
      env: Further variables.
      sanitize: Whether to run under ASan too. The real runtime never does.
      **kwargs: Passed to `sh_test`.
    """
    library = _STRICT if version else _REAL
    sh_test(
        name = name,
        srcs = ["//tests/fake_gpu:run.sh"],
        args = ["$(rootpath {})".format(program)] + kwargs.pop("args", []),
        data = [library, program, "//:hip_plugin"],
        env = {
            "ACCEL_DEVICE": "hip:0",
            "ACCEL_HIP_LIBRARY": "$(rootpath {})".format(library),
            "FAKE_GPU_TARGETS": ",".join(gpus),
            "FAKE_GPU_HIP_VERSION": str(version or ""),
        } | env,
        tags = kwargs.pop("tags", []) + ["no_tsan" if version and sanitize else "no_sanitizers"],
        **kwargs
    )
