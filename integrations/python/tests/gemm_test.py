"""Matrix products."""

import gc
from collections.abc import Callable
from typing import Any

import numpy as np
import numpy.typing as npt
import pytest
from support import defer_commands, download, upload

import accel


@pytest.fixture(scope="module")
def gemm(device: accel.Device) -> accel.Gemm:
    return device.create_gemm()


def make_array(*shape: int, dtype: str = "float32") -> npt.NDArray[Any]:
    """Returns small integers, whose products every type represents exactly."""
    return np.random.default_rng(shape).integers(-3, 4, shape).astype(dtype)


@pytest.mark.parametrize(
    ("input_type", "output_type"),
    [
        ("float32", "float32"),
        ("float16", "float16"),
        ("float16", "float32"),
        ("int8", "int32"),
    ],
)
def test_enqueue_scales_and_broadcasts(
    gemm: accel.Gemm, stream: accel.Stream, input_type: str, output_type: str
) -> None:
    a = make_array(3, 5, 7, dtype=input_type)
    b = make_array(7, 4, dtype=input_type)
    c = make_array(3, 5, 4, dtype=output_type)
    result = upload(stream, c)
    gemm.enqueue(stream, upload(stream, a), upload(stream, b), result, alpha=2, beta=-1)
    assert np.array_equal(download(stream, result), 2 * (a.astype(float) @ b) - c)


def test_enqueue_follows_strides(gemm: accel.Gemm, stream: accel.Stream) -> None:
    expected = make_array(12, 12)
    matrix = upload(stream, expected)
    gemm.enqueue(stream, matrix[:3, :5].T, matrix[3:9:2, :4], matrix[:4, 7:].T)
    expected[:4, 7:] = (expected[:3, :5].T @ expected[3:9:2, :4]).T
    assert np.array_equal(download(stream, matrix), expected)


def test_enqueue_takes_numpy_arrays_on_cpu() -> None:
    cpu = accel.open_device("cpu")
    builtin = cpu.create_gemm(builtin_only=True)
    assert builtin.vendor_library is None
    a, c = make_array(4, 6), make_array(4, 4)
    builtin.enqueue(cpu.create_stream(), a, a.T, c)
    assert np.array_equal(c, a @ a.T)


def test_graph_keeps_operands_alive(gemm: accel.Gemm, stream: accel.Stream) -> None:
    a = make_array(4, 4)
    result = upload(stream, np.zeros_like(a))
    commands = stream.device.create_command_list()
    gemm.record(commands, upload(stream, a), upload(stream, a), result, beta=1)
    graph = commands.compile()
    del commands
    gc.collect()
    blocker = defer_commands(stream)
    stream.submit(graph)
    stream.submit(graph)
    blocker.signal(1)
    assert np.array_equal(download(stream, result), 2 * a @ a)


@pytest.mark.parametrize(
    ("choose_a", "error", "text"),
    [
        (lambda x: x[0], ValueError, "a has 1 dimensions"),
        (lambda x: x[:4, :3], ValueError, "a is 4 x 3, b 4 x 4"),
        (lambda x: x[::2, ::2], ValueError, "contiguous rows or columns"),
        (lambda x: x[3::-1, :4], ValueError, "no negative stride"),
        (lambda x: x.view("float32", (2, 4, 4)), ValueError, "a has 2 matrices"),
        (lambda x: x.view("float64", (4, 4)), TypeError, "array of float64"),
        (
            lambda x: x.view("float16", (4, 4)),
            accel.InvalidArgumentError,
            "^enqueue: b.type is float32",
        ),
        (lambda x: x[1:5, 1:5], accel.InvalidArgumentError, "overlaps a"),
    ],
)
def test_enqueue_rejects_invalid_operand(
    gemm: accel.Gemm,
    stream: accel.Stream,
    choose_a: Callable[[accel.View], accel.View],
    error: type[Exception],
    text: str,
) -> None:
    original = make_array(8, 8)
    x = upload(stream, original)
    with pytest.raises(error, match=text):
        gemm.enqueue(stream, choose_a(x), x[:4, :4], x[4:, 4:])
    assert np.array_equal(download(stream, x), original)
