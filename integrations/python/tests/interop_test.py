"""PyTorch, CuPy and cuda.core. Each test is skipped without its library."""

import contextlib
import dataclasses
import gc
import types
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pytest
from support import (
    SLOW_ADD_ITERATIONS,
    Dlpack,
    defer_commands,
    download,
    upload,
    wait_until,
)

import accel


@pytest.fixture
def torch() -> Any:
    return pytest.importorskip("torch")


@dataclasses.dataclass
class Library:
    module: Any
    zeros: Callable[[int], Any]
    # The current stream.
    stream: Any


@pytest.fixture(params=["torch", "torch side stream", "cupy", "cupy side stream"])
def library(request: pytest.FixtureRequest, cuda: None) -> Iterator[Library]:
    """A library of device arrays, working on its default stream or another."""
    name, *on_side = request.param.split()
    module = pytest.importorskip(name)
    side: Any = contextlib.nullcontext()
    if on_side:
        is_torch = name == "torch"
        side = module.cuda.Stream(**({} if is_torch else {"non_blocking": True}))
    options = {"device": "cuda"} if name == "torch" else {}
    with side:
        library = Library(
            module,
            lambda count: module.zeros(count, dtype=module.int32, **options),
            side if on_side else 0,
        )
        # Loading a kernel may wait for the device, and hide a missing wait.
        warm_up_array = library.zeros(1)
        warm_up_array += 1
        (warm_up_array * 2).tolist()
        yield library


def test_launch_is_ordered_with_library_stream(
    stream: accel.Stream, module: accel.Module, library: Library
) -> None:
    slow_add = module.get_kernel("slow_add")
    library_stream = stream.device.borrow_stream(library.stream)
    array = library.zeros(1)
    address = stream.device.borrow(array).address
    library_stream.launch(slow_add, address, address, SLOW_ADD_ITERATIONS)
    array *= 10
    stream.launch(slow_add, array, array, SLOW_ADD_ITERATIONS)
    assert not stream.is_idle()
    assert (array * 2).tolist() == [22]


def test_freed_array_is_not_reused_while_a_launch_reads_it(
    stream: accel.Stream, module: accel.Module, library: Library
) -> None:
    out = stream.allocate(4).view("int32")
    array = library.zeros(1)
    array += 41
    stream.launch(module.get_kernel("slow_add"), out, array, SLOW_ADD_ITERATIONS)
    del array
    new_arrays = [library.zeros(1) for _ in range(8)]
    assert download(stream, out) == 42
    assert not any(new_arrays)


def test_strided_device_arrays_are_filled_and_copied(
    stream: accel.Stream, library: Library
) -> None:
    array = library.zeros(24).reshape(4, 6)
    expected = np.zeros((4, 6), "int32")
    stream.fill(array[1:, ::2], -7)
    expected[1:, ::2] = -7
    stream.copy(array[:, 1], np.arange(4, dtype="int32"))
    expected[:, 1] = range(4)
    assert array.tolist() == expected.tolist()
    with pytest.raises(TypeError, match="dst is float32 and src is int32"):
        stream.copy(np.empty((4, 6), "float32"), array)
    transposed = np.empty((6, 4), "int32")
    stream.copy(transposed, array.T)
    np.testing.assert_array_equal(transposed, expected.T)


def test_graph_is_ordered_with_library_stream(
    stream: accel.Stream, module: accel.Module, library: Library
) -> None:
    array = library.zeros(1)
    commands = stream.device.create_command_list()
    commands.launch(module.get_kernel("slow_add"), array, array, SLOW_ADD_ITERATIONS)
    graph = commands.compile()
    for _ in range(2):
        stream.submit(graph)
        array *= 10
    assert array.tolist() == [110]


def test_launch_blocks_for_an_array_without_a_stream(
    stream: accel.Stream, module: accel.Module, library: Library
) -> None:
    array = library.zeros(1)
    stream.launch(
        module.get_kernel("slow_add"), Dlpack(array), array, SLOW_ADD_ITERATIONS
    )
    assert stream.is_idle()
    assert array.tolist() == [1]


@pytest.mark.usefixtures("cuda")
def test_cuda_array_interface_stream_orders_commands(
    stream: accel.Stream, module: accel.Module
) -> None:
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        array = cupy.zeros(4, "int32")
        first, odd = (
            types.SimpleNamespace(
                __cuda_array_interface__=part.__cuda_array_interface__
            )
            for part in (array[:1], array[1::2])
        )
        stream.fill(odd, 7)
        stream.launch(module.get_kernel("slow_add"), first, first, SLOW_ADD_ITERATIONS)
        assert array.tolist() == [1, 7, 0, 7]


def test_device_array_is_rejected_on_another_device(
    other_device: accel.Device, library: Library
) -> None:
    with pytest.raises(
        ValueError, match="dst is on cuda:0, and the command is for cpu"
    ):
        other_device.create_stream().fill(library.zeros(1), 0)


def test_fill_of_a_library_array_waits_for_deferred_commands(
    stream: accel.Stream, library: Library
) -> None:
    array = library.zeros(1)
    signaler = stream.device.create_stream()
    blocker = defer_commands(stream)
    signaler.call(lambda: wait_until(lambda: not stream.is_idle()))
    signaler.signal(blocker, 1)
    stream.fill(array, 3)
    assert array.tolist() == [3]


@pytest.mark.parametrize("protocol", ["from_dlpack", "asarray"])
def test_export_waits_for_queued_work_and_outlives_the_buffer(
    stream: accel.Stream, module: accel.Module, library: Library, protocol: str
) -> None:
    view = stream.allocate(4).view("int32")
    stream.fill(view, 5)
    stream.launch(module.get_kernel("slow_add"), view, view, SLOW_ADD_ITERATIONS)
    is_torch_interface = (library.module.__name__, protocol) == ("torch", "asarray")
    array = getattr(library.module, "as_tensor" if is_torch_interface else protocol)(
        view
    )
    doubled = array * 2
    del view
    gc.collect()
    stream.fill(stream.allocate(4), 0)
    stream.synchronize()
    assert (doubled.tolist(), array.tolist()) == ([12], [6])


@pytest.mark.usefixtures("cuda")
@pytest.mark.parametrize("is_borrowed", [False, True])
def test_launch_is_captured_into_a_torch_graph(
    stream: accel.Stream, module: accel.Module, torch: Any, is_borrowed: bool
) -> None:
    slow_add = module.get_kernel("slow_add")
    count = torch.zeros(1, dtype=torch.int32, device="cuda")
    stream.launch(slow_add, count, count, 0)
    values = torch.zeros(4, device="cuda")
    graph = torch.cuda.CUDAGraph()
    side = torch.cuda.Stream()
    user = stream.device.borrow_stream(side) if is_borrowed else stream
    with torch.cuda.graph(graph, stream=side):
        user.launch(slow_add, count, count, 0)
        count *= 2
        # A rejected command leaves the capture valid.
        with pytest.raises(accel.Error, match="needs a temporary buffer"):
            user.copy(values[1:], values[:-1])
    graph.replay()
    graph.replay()
    assert count.item() == 10


@pytest.mark.usefixtures("cuda")
def test_cupy_and_cuda_core_work_on_accels_stream(
    stream: accel.Stream, module: accel.Module
) -> None:
    cupy = pytest.importorskip("cupy")
    core = pytest.importorskip("cuda.core")
    view = upload(stream, np.array([1], "int32"))
    array = cupy.from_dlpack(view)
    slow_add = module.get_kernel("slow_add")
    stream.launch(slow_add, view, view, SLOW_ADD_ITERATIONS)
    with cupy.cuda.Stream.from_external(stream):
        array *= 10
    assert download(stream, view) == 20

    device = core.Device(stream.device.info.index)
    device.set_current()
    library_stream = device.create_stream(stream)
    buffer = device.allocate(4, stream=library_stream)
    stream.launch(slow_add, view, view, SLOW_ADD_ITERATIONS)
    stream.copy(buffer, view.view("int8"))
    assert int(library_stream.handle) == stream.native().stream
    result = bytearray(4)
    stream.device.borrow_stream(library_stream).copy(result, buffer)
    assert result == bytes([21, 0, 0, 0])
    buffer.close(library_stream)
