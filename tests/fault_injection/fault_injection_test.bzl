"""Runs the conformance suite with injected faults."""

load("@rules_shell//shell:sh_test.bzl", "sh_test")
load("//tests/core:faulty.bzl", "FAULTY_DATA", "FAULTY_ENV")
load("//tests/hip:hip_test.bzl", "hip_test")
load("//tests/level_zero:level_zero_test.bzl", "level_zero_test")

def fault_injection_test(name, backend, fault, frame_count, excluded_tests = [], env = {}, tags = []):
    """Fails each site in turn; see runner.cc.

    Args:
      name: The name of the test.
      backend: `cpu`, through the faulty plugin, or `hip` or `level_zero` on its fake driver.
      fault: The kind of fault to inject.
      frame_count: The number of stack frames that identify a site.
      excluded_tests: GoogleTest patterns of the tests to skip.
      env: Additional environment variables.
      tags: As for `sh_test`.
    """
    plugin = "//:{}_plugin".format(backend)
    if fault == "out_of_memory":
        # The test needs a second callback thread, which cannot start.
        excluded_tests = excluded_tests + ["*.BlockedCallbackDoesNotBlockOtherStreams"]
    if fault in ["allocation", "out_of_memory"]:
        # These tests count plans, and an update replans after an allocation failure.
        excluded_tests = excluded_tests + ["*.UpdateReplansOnly*", "GraphTest.SubmitWorksAfterPauseAndResume"]

        # The test counts reserved bytes, and a copy trims the pool after an allocation failure.
        excluded_tests = excluded_tests + ["*.AllocateOnAnotherStreamReusesOnly*"]
    if fault != "lost_device":
        # A batch that fails halfway has run some entries, which are not idempotent.
        excluded_tests = excluded_tests + ["*.BatchesMatchTheModel/*"]
    if fault in ["vendor_call", "lost_device"]:
        # Its timeline reports the timeout, which came first, and not the fault.
        excluded_tests = excluded_tests + ["*.TimeoutDropsWorkUntilSynchronize"]
    if backend == "hip":
        # The test counts captured calls, and a failed capture runs on each submission.
        excluded_tests = excluded_tests + ["*.CapturedAndUncapturedCalls*"]
    common = dict(
        name = name,
        args = [
            fault,
            str(frame_count),
            "$(rootpath {})".format(plugin),
            # That test re-executes the program.
            "--gtest_filter=-" + ":".join(["*.ImportInAnotherProcess*"] + excluded_tests),
        ],
        tags = tags,
        timeout = "eternal" if "manual" in tags else "moderate",
    )
    if backend == "hip":
        hip_test(
            program = ":runner",
            version = 714,
            gpus = ["gfx942", "gfx1100"],
            env = {"ACCEL_BACKENDS": "hip", "FAKE_GPU_FUTURE_DEVICE": "1", "FAKE_GPU_MEMORY_MIB": "512"} | env,
            **common
        )
    elif backend == "level_zero":
        level_zero_test(
            program = ":runner",
            data = [plugin],
            env = {"ACCEL_BACKENDS": "level_zero", "FAKE_ZE_CACHE_RESERVATION": "1"} | env,
            **common
        )
    else:
        sh_test(
            srcs = [":runner"],
            data = FAULTY_DATA,
            env = FAULTY_ENV | {"ACCEL_DEVICE": "faulty:0"} | env,
            **common
        )
