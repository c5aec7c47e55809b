"""Fixtures. The tests run on the device that ACCEL_DEVICE names."""

import pathlib
from collections.abc import Iterator

import pytest

import accel


@pytest.fixture(scope="session")
def device() -> accel.Device:
    return accel.open_device()


@pytest.fixture(scope="session")
def other_device(device: accel.Device) -> accel.Device:
    return accel.open_device("cpu:1" if device.info.backend == "cpu" else "cpu")


@pytest.fixture(scope="session")
def module(device: accel.Device) -> accel.Module:
    return device.load_module(pathlib.Path(__file__).with_name("kernels.cu"))


@pytest.fixture
def stream(device: accel.Device) -> Iterator[accel.Stream]:
    with device.create_stream() as stream:
        yield stream


@pytest.fixture
def cuda(device: accel.Device) -> None:
    if device.info.backend != "cuda":
        pytest.skip("needs a CUDA device")
