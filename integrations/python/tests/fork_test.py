"""Children of multiprocessing's fork start method."""

import gc
import multiprocessing
from collections.abc import Callable

import numpy as np
import pytest
from support import (
    TIMEOUT_SECONDS,
    block_stream,
    blocked_in_thread,
    download,
    run_python,
)

import accel

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")


def run_in_child(body: Callable[[], object]) -> None:
    child = multiprocessing.get_context("fork").Process(target=body, daemon=True)
    child.start()
    child.join(TIMEOUT_SECONDS)
    assert child.exitcode == 0


def test_child_opens_cpu_after_the_parent_listed_devices() -> None:
    output = run_python("""
        import multiprocessing
        import accel

        def fill(value):
            with accel.open_device("cpu").create_stream() as stream:
                buffer = stream.allocate(1)
                stream.fill(buffer, value)
                return bytes(buffer)[0]

        accel.list_devices()
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(fill, range(3)))
    """)
    assert output == "[0, 1, 2]\n"


def test_child_gets_errors_while_the_parent_has_calls_in_progress(
    stream: accel.Stream, module: accel.Module
) -> None:
    device = stream.device
    growable = device.create_growable_buffer(4)
    growable.resize(4)
    stream.fill(growable, 7)
    objects = [stream.allocate(4), device.create_stream(), accel.create_timeline()]

    def use_objects() -> None:
        for call in growable.resume, stream.synchronize, device.synchronize:
            with pytest.raises(accel.Error, match="fork"):
                call()
        growable.close()
        stream.close()
        objects.clear()
        gc.collect()

    with blocked_in_thread(growable.pause, block_stream(stream, module, growable)):
        run_in_child(use_objects)
    growable.resume()
    assert download(stream, growable).tolist() == [7] * 4


def test_child_cannot_change_the_parents_memory(stream: accel.Stream) -> None:
    device = stream.device
    if device.info.backend != "cpu":
        pytest.skip("the host cannot read a GPU's memory")
    growable = device.create_growable_buffer(4)
    growable.resize(4)
    buffers = stream.allocate(4), device.allocate(4), device.allocate_host(4), growable
    for buffer in buffers:
        stream.fill(buffer, 7)
    arrays = [np.asarray(buffer) for buffer in buffers]

    def overwrite() -> None:
        for array in arrays:
            assert array.tolist() == [7] * 4
            array.fill(0)

    run_in_child(overwrite)
    assert np.array(arrays).tolist() == [[7] * 4] * 4
