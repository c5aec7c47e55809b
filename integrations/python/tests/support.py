"""Helpers for the tests of accel and accel.torch."""

import concurrent.futures
import contextlib
import os
import pathlib
import resource
import signal
import subprocess
import sys
import textwrap
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import numpy.typing as npt
import pytest

import accel

TIMEOUT_SECONDS = 60
# About a millisecond on a CPU, and several on a GPU.
SLOW_ADD_ITERATIONS = 500_000


def upload(stream: accel.Stream, array: npt.NDArray[Any]) -> accel.View:
    view = stream.device.allocate(array.nbytes).view(array.dtype, array.shape)
    stream.copy(view, array)
    return view


def download(stream: accel.Stream, memory: accel.Memory) -> npt.NDArray[Any]:
    dtype = "uint8" if memory.dtype == "bytes" else memory.dtype
    array = np.empty(memory.shape, dtype)
    stream.copy(array, memory)
    return array


def defer_commands(stream: accel.Stream) -> accel.Semaphore:
    """Defers the stream's later commands until the result is signalled to 1."""
    blocker = accel.create_timeline()
    stream.wait(blocker, 1, timeout=TIMEOUT_SECONDS)
    return blocker


def wait_until(condition: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.001)
    return condition()


@contextlib.contextmanager
def blocked_in_thread(
    call: Callable[[], object], unblock: Callable[[], object]
) -> Iterator[None]:
    """Runs the body while another thread blocks in `call`, and then calls `unblock`."""
    interval = sys.getswitchinterval()
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        started = threading.Event()

        def notify_and_call() -> None:
            started.set()
            call()

        # That thread keeps the GIL until the call releases it.
        sys.setswitchinterval(TIMEOUT_SECONDS)
        try:
            result = pool.submit(notify_and_call)
            started.wait()
            yield
        finally:
            sys.setswitchinterval(interval)
            unblock()
        result.result()


def block_stream(
    stream: accel.Stream, module: accel.Module, memory: accel.Memory
) -> Callable[[], None]:
    """Launches a kernel on `memory` that runs until the result is called."""
    flag = stream.device.allocate_host(1)
    on_host = np.asarray(flag)
    on_host.fill(0)
    stream.launch(module.get_kernel("spin"), flag, memory)
    return lambda: on_host.fill(1)


@contextlib.contextmanager
def expect_interrupt() -> Iterator[None]:
    """Sends one SIGINT once the body blocks, and expects it to raise."""
    interval = sys.getswitchinterval()
    started = threading.Event()

    def send_signal() -> None:
        started.wait()
        os.kill(os.getpid(), signal.SIGINT)

    sender = threading.Thread(target=send_signal)
    sender.start()
    # The body keeps the GIL until a call of accel's releases it.
    sys.setswitchinterval(TIMEOUT_SECONDS)
    try:
        with pytest.raises(KeyboardInterrupt):
            started.set()
            yield
    finally:
        sys.setswitchinterval(interval)
        sender.join()


def run_python(program: str, *, may_warn: bool = False) -> str:
    """Runs a program that must exit cleanly, and returns its output."""
    result = subprocess.run(
        [sys.executable, "-P", "-c", textwrap.dedent(program)],
        capture_output=True,
        check=False,
        text=True,
        timeout=5 * TIMEOUT_SECONDS,
    )
    assert result.returncode == 0, result.stderr
    assert may_warn or result.stderr == ""
    return result.stdout


def get_resident_bytes() -> int:
    pages = pathlib.Path("/proc/self/statm").read_text().split()[1]
    return int(pages) * resource.getpagesize()


class Dlpack:
    """Hides all of an array but DLPack."""

    def __init__(
        self, array: Any, dlpack_device: tuple[int, int] | None = None
    ) -> None:
        self._array = array
        self._dlpack_device = dlpack_device

    def __dlpack__(self, **options: Any) -> Any:
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return self._dlpack_device or self._array.__dlpack_device__()
