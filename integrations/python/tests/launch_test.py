"""Kernels' arguments, and graphs."""

import ctypes
import os
import pathlib
import struct
import weakref
from typing import Any

import numpy as np
import pytest
from support import (
    SLOW_ADD_ITERATIONS,
    Dlpack,
    block_stream,
    defer_commands,
    download,
    upload,
)

import accel

PAIR = struct.pack("if", -3, 0.25)
# The fixtures for kernels.cu with and without the types of its parameters.
TYPED, UNTYPED = "module", "untyped_module"


class Pair(ctypes.Structure):
    _fields_ = (("first", ctypes.c_int), ("second", ctypes.c_float))


@pytest.fixture(scope="module")
def untyped_module(device: accel.Device) -> accel.Module:
    if device.info.backend != "cpu" or "ACCEL_TEST_BUNDLE" not in os.environ:
        pytest.skip("needs the CPU bundle of kernels.cu")
    bundle = pathlib.Path(os.environ["ACCEL_TEST_BUNDLE"]).read_bytes()
    # Assigns the metadata to another target.
    return device.load_module(bundle.replace(b"accel-x86_64", b"accel-absent"))


@pytest.mark.parametrize(
    "image", ["kernels.cu", "__global__ void k() {}".encode("utf-16")]
)
def test_load_module_rejects_a_file_name_or_utf16(
    device: accel.Device, image: str | bytes
) -> None:
    with pytest.raises(ValueError, match="not its name, and source is UTF-8"):
        device.load_module(image)


def test_module_describes_its_kernels(module: accel.Module) -> None:
    saxpy = module.get_kernel("saxpy")
    assert "saxpy" in module.list_kernels()
    assert "'saxpy'" in repr(module)
    assert saxpy.info.parameter_sizes == (8, 8, 4, 4)
    assert saxpy.info.warp_size in (16, 32, 64)
    assert (
        repr(saxpy) == "<accel.Kernel saxpy(float* y, const float* x, float a, int n)>"
    )
    with pytest.raises(
        ValueError, match="8 bytes for parameter 2, and the kernel has 4"
    ):
        module.get_kernel("saxpy", "float*, float*, double, int")
    with pytest.raises(accel.NotFoundError, match="daxpy"):
        module.get_kernel("daxpy")


def test_load_module_applies_constants(stream: accel.Stream) -> None:
    path = pathlib.Path(__file__).with_name("kernels.cu")
    constants: Any = {0: 3, 1: np.float32(-1.5)}
    module = stream.device.load_module(path.read_bytes(), constants=constants)
    out = np.zeros(1, "float32")
    stream.launch(module.get_kernel("constant"), out)
    assert out == -4.5
    with pytest.raises(TypeError, match="bits depend on its type"):
        stream.device.load_module(path, constants=constants | {1: 1.5})


@pytest.mark.parametrize(
    ("fixture", "arguments"),
    [
        (TYPED, (True, -2, 2**32 - 1, -(2**40), 2, 7, PAIR)),
        (TYPED, (np.True_, np.int64(-2), 2**32 - 1, -(2**40), np.half(2), 7.0, PAIR)),
        (UNTYPED, (True, -2, 2**32 - 1, -(2**40), 2.0, 7.0, Pair(-3, 0.25))),
        (UNTYPED, (1, np.int16(-2), -1, -(2**40), ctypes.c_float(2), 7.0, PAIR)),
    ],
)
def test_launch_converts_scalars_to_parameter_types(
    stream: accel.Stream,
    request: pytest.FixtureRequest,
    fixture: str,
    arguments: tuple[object, ...],
) -> None:
    out = np.zeros(8)
    stream.launch(request.getfixturevalue(fixture).get_kernel("echo"), out, *arguments)
    assert out.tolist() == [1, -2, 2**32 - 1, -(2**40), 2, 7, -3, 0.25]


@pytest.mark.parametrize(
    ("fixture", "index", "value", "error", "message"),
    [
        (TYPED, 2, 2**15, OverflowError, "argument 2 is 32768, outside -32768 to"),
        (TYPED, 3, -1, OverflowError, "argument 3 is -1, outside 0 to"),
        (TYPED, 4, 1.0, TypeError, "argument 4 must be an integer, not float"),
        (TYPED, 5, 1e39, OverflowError, "too large for float32"),
        (TYPED, 6, None, TypeError, "does not convert to float64"),
        (TYPED, 7, bytes(4), ValueError, "argument 7 has 4 bytes"),
        (TYPED, 0, 1.0, TypeError, "argument 0 must be an integer"),
        (TYPED, 0, np.zeros(8, "f4"), TypeError, "of float32, and echo takes float64"),
        (TYPED, 0, np.ndarray(8, "f8", bytearray(8), 0, (0,)), ValueError, "coincide"),
        (TYPED, 0, bytes(64), ValueError, "read-only, and the kernel may write"),
        (TYPED, 0, np.zeros(65, "u1")[1:].data, ValueError, "not aligned for float64"),
        (UNTYPED, 2, 2**16, OverflowError, "outside -32768 to 65535"),
        (UNTYPED, 2, 1.0, TypeError, "give get_kernel a signature"),
        (UNTYPED, 5, np.float64(1), ValueError, "argument 5 has 8 bytes"),
        (UNTYPED, 5, np.zeros(1), TypeError, "memory, and echo takes 4 bytes"),
    ],
)
def test_launch_error_names_the_invalid_argument(
    stream: accel.Stream,
    request: pytest.FixtureRequest,
    fixture: str,
    index: int,
    value: object,
    error: type[Exception],
    message: str,
) -> None:
    arguments: list[object] = [stream.allocate(64), 0, 0, 0, 0, 0.0, 0.0, PAIR]
    arguments[index] = value
    with pytest.raises(error, match=message):
        stream.launch(request.getfixturevalue(fixture).get_kernel("echo"), *arguments)


def test_signature_declares_the_types_that_an_image_lacks(
    stream: accel.Stream, untyped_module: accel.Module
) -> None:
    signature = "double* out, bool, short, unsigned, long long, float, double, Pair"
    out = np.zeros(8)
    echo = untyped_module.get_kernel("echo", signature)
    stream.launch(echo, out, 1, 2, 3, 4, 5, 6, PAIR)
    assert out.tolist() == [1, 2, 3, 4, 5, 6, -3, 0.25]


def test_launch_converts_and_validates_its_configuration(
    stream: accel.Stream, module: accel.Module
) -> None:
    kernel = module.get_kernel("dimensions")
    out = np.zeros(6, "int32")
    keywords: Any = {"".join("grid"): (2, np.int8(3)), "block": [4, 5, 6]}
    stream.launch(kernel, out, **keywords)
    assert out.tolist() == [2, 3, 1, 4, 5, 6]
    cases: list[tuple[dict[str, Any], type[Exception], str]] = [
        ({"grid": 2**32}, OverflowError, "grid is 4294967296"),
        ({"block": (2, 1, 0)}, accel.InvalidArgumentError, r"block is \(2, 1, 0\)"),
        ({"block": 1.0}, TypeError, "block must be an integer or a tuple"),
        ({"shared_memory": 1 << 30}, ValueError, "shared_memory is 1073741824"),
        ({"reads": []}, TypeError, "no keyword 'reads'"),
    ]
    for keywords, error, message in cases:
        with pytest.raises(error, match=message):
            stream.launch(kernel, out, **keywords)
    with pytest.raises(TypeError, match="dimensions takes 1 arguments, not 0"):
        stream.launch(kernel)


@pytest.mark.parametrize("grid", [0, (0, 2), (2, 0), (2, 2, 0), (0, 0, 0)])
def test_grid_with_a_zero_dimension_runs_nothing(
    stream: accel.Stream, module: accel.Module, grid: Any
) -> None:
    kernel = module.get_kernel("dimensions")
    out = upload(stream, np.zeros(6, "int32"))
    stream.launch(kernel, out, grid=grid)
    commands = stream.device.create_command_list()
    commands.launch(kernel, out, grid=grid)
    stream.submit(commands.compile())
    assert not download(stream, out).any()


def test_launch_with_host_arrays_completes_before_returning(
    stream: accel.Stream, module: accel.Module
) -> None:
    slow_add = module.get_kernel("slow_add")
    numbers = np.array([1, 0], "int32")
    read_only = np.broadcast_to(numbers[:1], 1)
    stream.launch(slow_add, Dlpack(numbers[1:]), read_only, SLOW_ADD_ITERATIONS)
    stream.launch(slow_add, numbers, numbers[1:], SLOW_ADD_ITERATIONS)
    assert numbers.tolist() == [3, 2]


def test_launch_preserves_aliasing_of_host_arrays(
    stream: accel.Stream, module: accel.Module
) -> None:
    y = np.ones(1000, "float32")
    stream.launch(module.get_kernel("saxpy"), y[500:], y, 2, 500, grid=2, block=256)
    assert y.tolist() == [1] * 500 + [3] * 500


def test_window_changes_no_result(stream: accel.Stream, module: accel.Module) -> None:
    y = upload(stream, np.ones(1 << 18, "float32"))
    window = accel.AccessPolicyWindow(y)
    expected = y.nbytes if stream.device.info.max_window_size else 0
    assert stream.set_access_policy(window).size == expected
    assert stream.set_access_policy(None).size == 0
    applied = stream.launch(module.get_kernel("saxpy"), y, y, 1, 1, window=window)
    assert applied is not None and applied.size == expected
    assert download(stream, y[:2]).tolist() == [2, 1]


def test_graph_retains_its_memory_and_accepts_updates(
    stream: accel.Stream, module: accel.Module
) -> None:
    x, y = (stream.allocate(16).view("float32") for _ in range(2))
    out = stream.device.allocate_host(16).view("float32")
    calls: list[accel.NativeHandles] = []
    step = stream.device.create_command_list()
    fill = step.fill(x, 1)
    zero = step.memset(accel.MemsetDesc(y, width=16))
    saxpy = module.get_kernel("saxpy")
    launch = step.launch(saxpy, y, x, 2, 4, block=4, reads=[x], writes=[y])
    step.enqueue_native(calls.append, reads=[y], capture=False)
    copy = step.copy(out, y)
    graph = step.compile()
    assert graph.get_info().commands == 5
    assert "saxpy" in graph.to_dot()
    assert graph.get_window(launch).size == 0
    stream.submit(graph)
    assert np.asarray(out).tolist() == [2, 2, 2, 2]

    graph.update_fill(fill, x[::2], 5)
    graph.update_memset(zero, accel.MemsetDesc(y, width=4))
    graph.update_launch(launch, y, x, 10, 4, block=4)
    graph.update_copy(copy, out[:3], y[:3])
    del step, x, y
    stream.submit(graph)
    assert np.asarray(out).tolist() == [50, 12, 52, 2]
    assert len(calls) == 2

    waiter = stream.device.create_command_list()
    waiter.enqueue_native(lambda _: stream.synchronize(), capture=False)
    with pytest.raises(accel.Error, match="cannot wait for its own stream"):
        stream.submit(waiter.compile())
        stream.synchronize()
    with pytest.raises(ValueError, match="command 0 of the graph is not a launch"):
        graph.update_launch(fill)
    with pytest.raises(TypeError, match="which a graph can only copy"):
        graph.update_fill(fill, np.zeros(4, "f4"), 0)
    out.allocation.close()
    with pytest.raises(ValueError, match="memory of the graph is closed"):
        stream.submit(graph)


def test_graph_copies_host_arrays_when_it_runs(stream: accel.Stream) -> None:
    source, result = np.zeros((2, 3), order="F"), np.zeros((2, 3))
    view = stream.device.allocate(source.nbytes).view("float64", source.shape)
    commands = stream.device.create_command_list()
    commands.copy(view, source)
    commands.copy(result, view)
    graph = commands.compile()
    blocker = defer_commands(stream)
    stream.submit(graph)
    source[:] = [[1, 2, 3], [4, 5, 6]]
    weak_reference = weakref.ref(source)
    del commands, graph, source
    assert weak_reference() is not None
    blocker.signal(1)
    stream.synchronize()
    assert result.tolist() == [[1, 2, 3], [4, 5, 6]]
    assert weak_reference() is None


def test_submit_with_a_host_array_defers_no_command(
    stream: accel.Stream, module: accel.Module
) -> None:
    pinned = stream.device.allocate_host(4)
    commands = stream.device.create_command_list()
    commands.fill(np.asarray(pinned), 7)
    graph = commands.compile()
    buffer = stream.allocate(4)
    unblock = block_stream(stream, module, buffer)
    try:
        stream.submit(graph)
        stream.fill(buffer, 0)
        assert stream.flush(0)
    finally:
        unblock()
    assert download(stream, pinned).tolist() == [7] * 4


@pytest.mark.parametrize("call", ["submit", "device", "event"])
def test_finished_submission_releases_its_arrays(
    stream: accel.Stream, call: str
) -> None:
    array = np.zeros(4, "uint8")
    weak_reference = weakref.ref(array)
    with stream.device.create_command_list() as commands:
        commands.copy(stream.allocate(4), array)
        stream.submit(commands.compile())
    del array
    finished = accel.create_timeline()
    stream.signal(finished, 1)
    finished.wait(1)
    if call == "submit":
        stream.submit(stream.device.create_command_list().compile())
    elif call == "device":
        stream.device.synchronize()
    else:
        stream.record().wait()
    assert weak_reference() is None


def test_submit_rejects_memory_that_has_shrunk(
    stream: accel.Stream, module: accel.Module
) -> None:
    growable = stream.device.create_growable_buffer(64)
    growable.resize(64)
    step = stream.device.create_command_list()
    step.launch(module.get_kernel("dimensions"), growable[8:32])
    step.fill(growable[:4], 0)
    graph = step.compile()
    growable.resize(32)
    stream.submit(graph)
    assert download(stream, growable[8:].view("int32")).tolist() == [1] * 6
    growable.resize(31)
    with pytest.raises(ValueError, match=r"ends at byte 32 of .* shrunk to 31"):
        stream.submit(graph)


@pytest.mark.parametrize(
    "wrap",
    [
        ctypes.c_void_p,
        ctypes.c_size_t,
        np.uint64,
        np.int64,
        lambda address: ctypes.cast(address, ctypes.POINTER(ctypes.c_int)),
    ],
)
def test_pointer_sized_scalar_is_an_address(
    stream: accel.Stream, module: accel.Module, wrap: Any
) -> None:
    view = upload(stream, np.array([41, 0], "int32"))
    first, second = wrap(view.address), wrap(view.address + 4)
    stream.launch(module.get_kernel("slow_add"), second, first, 0)
    stream.copy(first, second, 4)
    stream.memset(accel.MemsetDesc(second, width=1, value=7))
    assert download(stream, view).tolist() == [42, 7]
    host = np.zeros(1)
    with stream.device.register_host(wrap(host.ctypes.data), 8) as buffer:
        assert buffer.address == host.ctypes.data
    stream.device.synchronize()


@pytest.mark.parametrize("scalar", [np.int32(8), ctypes.c_double(8), np.complex64(8)])
def test_other_scalar_is_rejected_as_an_array(
    stream: accel.Stream, module: accel.Module, scalar: object
) -> None:
    out = stream.allocate(8)
    with pytest.raises(TypeError, match=r"argument 1 is a .* scalar and not an array"):
        stream.launch(module.get_kernel("slow_add"), out, scalar, 0)
    with pytest.raises(TypeError, match=r"src is a .* scalar and not an array"):
        stream.copy(out, scalar, 4)
    stream.copy(out, Pair(-3, 0.25))
    assert download(stream, out).tobytes() == PAIR
