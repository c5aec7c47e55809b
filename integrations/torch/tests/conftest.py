"""Fixtures. The tests run on the device that ACCEL_DEVICE names."""

import ctypes
import os
import threading
from collections.abc import Callable, Iterator

import pytest
import torch

import accel.torch


@pytest.fixture(scope="session")
def registered(tmp_path_factory: pytest.TempPathFactory) -> None:
    cache = tmp_path_factory.mktemp("extensions")
    os.environ.setdefault("TORCH_EXTENSIONS_DIR", str(cache))
    accel.torch.register_device()


@pytest.fixture
def block_stream(
    registered: None,
) -> Iterator[Callable[[torch.Stream], threading.Event]]:
    """Blocks a stream in a Python host callback, until the returned event is set."""
    blockers: list[threading.Event] = []
    timed_out: list[int] = []

    def wait(index: int, status: int, message: int) -> int:
        if not blockers[index].wait(timeout=60):
            timed_out.append(index)
        return 0

    size_t = ctypes.c_size_t
    callback = ctypes.CFUNCTYPE(ctypes.c_int, size_t, ctypes.c_int, size_t)(wait)
    # Unlike CDLL, this keeps the GIL, so the callback is still waiting for it.
    enqueue = ctypes.PyDLL("libaccel.so.0").accel_stream_callback

    def block_stream(stream: torch.Stream) -> threading.Event:
        blockers.append(threading.Event())
        handle = size_t(torch.accel.stream_handle(stream))
        assert enqueue(handle, callback, size_t(len(blockers) - 1)) == 0
        return blockers[-1]

    yield block_stream
    for blocker in blockers:
        blocker.set()
    for index in range(torch.accel.device_count()):
        torch.accel.synchronize(index)
    assert not timed_out, "something waited for a blocked stream"
