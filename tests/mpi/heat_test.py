"""Runs examples/heat under MPICH's mpirun, on the CPU and on fake GPUs."""

import os
import re
import subprocess
import tempfile

import pytest

LOCAL_MPIRUN = [
    os.environ["MPIRUN"],
    *("-launcher", "fork"),
    *("-hosts", "127.0.0.1"),
    *("-localhost", "127.0.0.1"),
]

# The command prefixes for a rank that sees only these devices. Delayed commands
# expose a missing wait.
CPUS = ["ACCEL_BACKENDS=cpu", "ACCEL_CPU_DEVICES=4", "ACCEL_CPU_DELAY_US=300"]
AMD_GPUS = [
    "ACCEL_BACKENDS=hip,cpu",
    "ACCEL_HIP_LIBRARY=tests/hip/hsa/libhip_over_hsa.so",
    "FAKE_GPU_TARGETS=gfx90a,gfx1100",
]
INTEL_GPUS = [
    "ACCEL_BACKENDS=level_zero,cpu",
    "FAKE_ZE_RELEASE=26.31",
    "ZE_AFFINITY_MASK=0",
    "tests/level_zero/with_fake_driver.sh",
]


def launch_ranks(ranks: list[list[str]]) -> subprocess.CompletedProcess[str]:
    command = list(LOCAL_MPIRUN)
    for rank in ranks:
        scratch = "TEST_TMPDIR=" + tempfile.mkdtemp(dir=os.environ["TEST_TMPDIR"])
        command += ["-n", "1", "env", scratch, *rank, "examples/heat", ":"]
    return subprocess.run(command[:-1], capture_output=True, text=True, check=False)


def run_solver(ranks: list[list[str]]) -> tuple[list[str], str]:
    """Runs `ranks`, and returns each rank's device and the total heat."""
    result = launch_ranks(ranks)
    assert result.returncode == 0, result.stdout + result.stderr
    devices = sorted(re.findall(r"rank (\d) has (\w+:\d)", result.stdout))
    [total] = re.findall(r"total heat (\S+); the cells equal the host", result.stdout)
    return [device for _, device in devices], total


@pytest.fixture(scope="module")
def total_of_one_rank() -> str:
    devices, total = run_solver([CPUS])
    assert devices == ["cpu:0"]
    return total


@pytest.mark.parametrize(
    ("ranks", "devices"),
    [
        ([CPUS] * 2, "cpu:0 cpu:1"),
        ([CPUS] * 4, "cpu:0 cpu:1 cpu:2 cpu:3"),
        ([AMD_GPUS], "hip:0"),
        ([INTEL_GPUS, AMD_GPUS], "level_zero:0 hip:1"),
        ([CPUS, AMD_GPUS, AMD_GPUS, INTEL_GPUS], "cpu:0 hip:1 hip:0 level_zero:0"),
    ],
)
def test_result_is_independent_of_ranks_and_devices(
    ranks: list[list[str]], devices: str, total_of_one_rank: str
) -> None:
    assert run_solver(ranks) == (devices.split(), total_of_one_rank)


def test_outer_slurm_job_is_ignored() -> None:
    devices, _ = run_solver([[*CPUS, "SLURM_LOCALID=0"]] * 2)
    assert devices == ["cpu:0", "cpu:1"]


def test_rank_without_a_device_fails_the_job() -> None:
    result = launch_ranks([CPUS, ["ACCEL_BACKENDS=none"]])
    assert result.returncode != 0
    assert "there is no device" in result.stderr
