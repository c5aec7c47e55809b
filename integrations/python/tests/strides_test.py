"""Arrays that are not in C order, in copies, launches, graphs and exports."""

import itertools
import random
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from support import download, upload

import accel

# Each returns a view of shape (4, 6) of an array of shape (12, 12).
VIEWS: list[Callable[[Any], Any]] = [
    lambda array: array[:4, :6],
    lambda array: array.T[:4, :6],
    lambda array: array[3::-1, ::-2],
    lambda array: array[1:7, ::3].T,
    lambda array: array[2:6, 1:7],
]


def make_array(shape: Any, dtype: str = "float32") -> Any:
    return np.random.default_rng(1).integers(0, 100, shape).astype(dtype)


def to_numpy(stream: accel.Stream, array: Any) -> Any:
    return download(stream, array) if isinstance(array, accel.Memory) else array


@pytest.fixture(params=["host_arrays", "device_arrays"])
def clone_array(request: pytest.FixtureRequest, stream: accel.Stream) -> Any:
    """Copies a NumPy array to a C-contiguous one on the host or the device."""
    if request.param == "host_arrays":
        return lambda array: array.copy()
    return lambda array: upload(stream, array)


def test_copy_matches_numpy_for_any_permutation(
    stream: accel.Stream, clone_array: Any
) -> None:
    rng = random.Random(1)
    for order in itertools.permutations(range(4)):
        dtype = rng.choice(["uint8", "int16", "float32", "int64", "complex128"])
        source = make_array((2, 3, 4, 5), dtype).transpose(order)[:, ::-1]
        actual = clone_array(np.zeros(source.shape[::-1], dtype))
        stream.copy(actual.T, source)
        np.testing.assert_array_equal(to_numpy(stream, actual), source.T)
        result = np.zeros_like(source)
        stream.copy(result, actual.T)
        np.testing.assert_array_equal(result, source)


@pytest.mark.parametrize(
    ("shape", "view"),
    [
        ((1 << 17,), lambda array: array[::-1]),
        ((2, 1 << 17), lambda array: array.T),
        ((260, 260, 2), lambda array: array[::-1, :, ::-1].T),
    ],
)
def test_copy_has_no_limit_on_strides(
    stream: accel.Stream, clone_array: Any, shape: Any, view: Any
) -> None:
    source = make_array(shape, "uint8")
    actual = stream.allocate(source.nbytes).view("uint8", view(source).shape)
    stream.copy(actual, view(clone_array(source)))
    np.testing.assert_array_equal(download(stream, actual), view(source))


def test_overlapping_copy_matches_numpy(stream: accel.Stream, clone_array: Any) -> None:
    expected = make_array((12, 12))
    actual = clone_array(expected)
    for dst, src in itertools.product(VIEWS, VIEWS):
        stream.copy(dst(actual), src(actual))
        dst(expected)[...] = src(expected).copy()
        np.testing.assert_array_equal(to_numpy(stream, actual), expected)


def test_kernel_sees_every_array_in_c_order(
    stream: accel.Stream, module: accel.Module, clone_array: Any
) -> None:
    saxpy = module.get_kernel("saxpy")
    expected, x = make_array((2, 12, 12))
    actual, source = clone_array(expected), clone_array(x)
    for dst, src in itertools.product(VIEWS, VIEWS):
        stream.launch(saxpy, dst(actual), src(source), 2, 24, block=24)
        dst(expected)[...] += 2 * src(x)
    np.testing.assert_array_equal(to_numpy(stream, actual), expected)


def test_launch_mixes_fortran_order_and_broadcasting(
    stream: accel.Stream, module: accel.Module
) -> None:
    y = np.asfortranarray(make_array((4, 6)))
    x = np.broadcast_to(make_array(6), y.shape)
    expected = y + x
    stream.launch(module.get_kernel("saxpy"), y, x, 1, 24, block=24)
    np.testing.assert_array_equal(y, expected)


@pytest.mark.parametrize("row_count", [4, np.int32(4)])
def test_launch_rejects_an_integer_that_may_be_a_stride(
    stream: accel.Stream, module: accel.Module, row_count: Any
) -> None:
    y = np.asfortranarray(make_array((4, 6)))
    with pytest.raises(ValueError, match="stride of axis 1 of argument 0"):
        stream.launch(module.get_kernel("saxpy"), y, make_array(24), 1, row_count)
    stream.launch(module.get_kernel("saxpy"), y.T, make_array(24), 1, row_count)


def test_launch_with_aliased_strided_arguments(
    stream: accel.Stream, module: accel.Module, clone_array: Any
) -> None:
    saxpy = module.get_kernel("saxpy")
    writes_both = module.get_kernel("saxpy", "float*, float*, float, int")
    expected = make_array((4, 4))
    actual = clone_array(expected)
    stream.launch(saxpy, actual, actual.T, 1, 16, block=16)
    expected += expected.T.copy()
    stream.launch(writes_both, actual.T, actual.T, 1, 16, block=16)
    expected *= 2
    stream.launch(writes_both, actual[:, :2], actual[:, 2:], 1, 8, block=8)
    expected[:, :2] += expected[:, 2:]
    for first, second in (actual, actual.T), (actual[:, :3], actual[:, 1:]):
        with pytest.raises(ValueError, match="overlaps another argument"):
            stream.launch(writes_both, first, second, 1, 1)
    np.testing.assert_array_equal(to_numpy(stream, actual), expected)


def test_graph_records_and_updates_strided_commands(stream: accel.Stream) -> None:
    source = make_array((3, 3))
    src, dst = upload(stream, source), upload(stream, np.zeros((3, 3), "float32"))
    commands = stream.device.create_command_list()
    transpose = commands.copy(dst, src.T)
    plain = commands.copy(src, dst)
    graph = commands.compile()
    stream.submit(graph)
    np.testing.assert_array_equal(download(stream, src), source.T)
    graph.update_copy(transpose, dst, upload(stream, source + 1))
    with pytest.raises(ValueError, match="take 3 pitched commands"):
        graph.update_copy(plain, src, dst.T)
    with pytest.raises(ValueError, match="expected a number that"):
        graph.update_copy(transpose + 1, src, dst)
    stream.submit(graph)
    np.testing.assert_array_equal(download(stream, src), source + 1)


def test_registered_fortran_array_keeps_its_order(stream: accel.Stream) -> None:
    array = np.asfortranarray(make_array((3, 4)))
    with stream.device.register_host(array) as buffer:
        np.testing.assert_array_equal(download(stream, buffer), array)
        stream.fill(buffer[1], -1)
        stream.synchronize()
    assert (array[1] == -1).all()
    stream.device.synchronize()


@pytest.mark.parametrize("key", [..., np.s_[::-1, 1:], np.s_[1, 2], np.s_[:0]])
def test_export_copies_to_the_host(stream: accel.Stream, key: Any) -> None:
    source = make_array((3, 4))
    view = stream.allocate(source.nbytes).view("float32", (-1, 4))
    stream.copy(view, source)
    copies = [
        np.from_dlpack(view.T[key], device="cpu", copy=True),
        view.T[key].__array__(copy=True),
        np.array(view.T[key]),
    ]
    stream.fill(view, -1)
    stream.synchronize()
    for copy in copies:
        np.testing.assert_array_equal(copy, source.T[key], strict=True)
        assert copy.flags.writeable


def test_export_of_gpu_memory_copies_only_if_allowed(stream: accel.Stream) -> None:
    if stream.device.info.backend == "cpu":
        pytest.skip("the host reads this memory in place")
    view = upload(stream, np.arange(3))
    assert np.from_dlpack(view, device="cpu").tolist() == [0, 1, 2]
    array = np.asarray(view)
    assert array.tolist() == [0, 1, 2] and not array.flags.writeable
    with pytest.raises(ValueError, match="copy is False"):
        np.asarray(view, copy=False)
    with pytest.raises(BufferError, match="copy is False"):
        np.from_dlpack(view, device="cpu", copy=False)
