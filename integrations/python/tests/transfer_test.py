"""Fills and copies, against NumPy's own assignments."""

import array
import random
from typing import Any

import numpy as np
import pytest
from support import Dlpack, defer_commands, download, upload

import accel

DTYPES = ["uint8", "float16", "int32", "float64", "complex128"]


def make_random_slice(rng: random.Random, size: int, count: int) -> slice:
    step = rng.choice([1, 1, 2, 3] if 3 * count <= size else [1])
    first = rng.randint(0, size - (count - 1) * step - 1)
    last = first + (count - 1) * step
    if rng.random() < 0.8:
        return slice(first, last + 1, step)
    return slice(last, first - 1 if first else None, -step)


def make_random_view(
    rng: random.Random, shape: list[int], dtype: str
) -> tuple[Any, Any]:
    """Returns a random array, and the key of a view of it that has `shape`."""
    base_shape = [
        count * rng.choice([1, 1, 3]) + rng.choice([0, 0, 1]) for count in shape
    ]
    values = np.random.default_rng(rng.getrandbits(32)).integers(0, 100, base_shape)
    key = tuple(
        make_random_slice(rng, *sizes) for sizes in zip(base_shape, shape, strict=True)
    )
    return values.astype(dtype), key


@pytest.mark.parametrize("on_host", [False, True])
def test_fill_writes_the_elements_of_any_view(
    stream: accel.Stream, on_host: bool
) -> None:
    rng = random.Random(1)
    for _ in range(100):
        shape = [rng.randint(1, 4) for _ in range(rng.randint(1, 4))]
        expected, key = make_random_view(rng, shape, rng.choice(DTYPES))
        actual = expected.copy() if on_host else upload(stream, expected)
        stream.fill(actual[key], 123)
        expected[key] = 123
        result = actual if on_host else download(stream, actual)
        np.testing.assert_array_equal(result, expected, str(key))


@pytest.mark.parametrize("dst_on_host", [False, True])
@pytest.mark.parametrize("src_on_host", [False, True])
def test_copy_moves_the_elements_of_any_two_views(
    stream: accel.Stream, dst_on_host: bool, src_on_host: bool
) -> None:
    rng = random.Random(2)
    for _ in range(60):
        shape = [rng.randint(1, 3) for _ in range(rng.randint(1, 4))]
        dtype = rng.choice(DTYPES)
        expected, dst_key = make_random_view(rng, shape, dtype)
        source, key = make_random_view(rng, shape, dtype)
        actual = expected.copy() if dst_on_host else upload(stream, expected)
        stream.copy(
            actual[dst_key], (source if src_on_host else upload(stream, source))[key]
        )
        expected[dst_key] = source[key]
        result = actual if dst_on_host else download(stream, actual)
        np.testing.assert_array_equal(result, expected, f"{dst_key} from {key}")


def test_copy_transposes_and_broadcasts(stream: accel.Stream) -> None:
    matrix = np.arange(12).reshape(3, 4)
    for source in matrix.T, np.broadcast_to(matrix[0], (5, 4)), np.array(5):
        np.testing.assert_array_equal(download(stream, upload(stream, source)), source)


@pytest.mark.parametrize(
    ("dtype", "value", "expected"),
    [
        ("int8", -128, b"\x80"),
        ("uint64", 2**64 - 1, b"\xff" * 8),
        ("bool", np.True_, b"\x01"),
        ("float16", 0.1, np.float16(0.1).tobytes()),
        ("bfloat16", 1 + 3 / 256, b"\x82\x3f"),
        ("float32", float("-inf"), np.float32("-inf").tobytes()),
        ("float32", np.int64(3), np.float32(3).tobytes()),
        ("complex64", np.complex64(1 - 2j), np.complex64(1 - 2j).tobytes()),
        ("float8_e5m2", b"\x3c", b"\x3c"),
    ],
)
def test_fill_converts_the_value_to_the_dtype(
    stream: accel.Stream, dtype: str, value: object, expected: bytes
) -> None:
    buffer = stream.allocate(2 * len(expected))
    stream.fill(buffer.view(dtype), value)
    assert download(stream, buffer).tobytes() == 2 * expected


@pytest.mark.parametrize(
    ("dtype", "value", "error", "message"),
    [
        ("int8", 128, OverflowError, "value is 128, outside -128 to 127"),
        ("uint64", 2**64, OverflowError, "outside 0 to 18446744073709551615"),
        ("int32", 1.0, TypeError, "must be an integer, not float"),
        ("float16", 1e5, OverflowError, "too large for float16"),
        ("float32", 1j, TypeError, "complex, which does not convert to float32"),
        ("complex64", "1", TypeError, "str, which does not convert"),
        ("bool", 2, OverflowError, "0 or 1"),
        ("int16", b"abc", TypeError, "3 bytes, and dst's elements have 2"),
        (None, 1.5, TypeError, "dst has no dtype"),
        (None, 256, OverflowError, "outside 0 to 255"),
        (None, b"abc", ValueError, "1, 2, 4, 8 or 16"),
        (None, bytes(16), ValueError, "24 bytes are not a whole number"),
    ],
)
def test_fill_rejects_an_unrepresentable_value(
    stream: accel.Stream, dtype: str, value: object, error: Any, message: str
) -> None:
    buffer = stream.allocate(24)
    with pytest.raises(error, match=message):
        stream.fill(buffer.view(dtype) if dtype else buffer, value)


def test_any_host_array_can_be_copied(stream: accel.Stream) -> None:
    numbers = np.array([1, 2], "int32")
    records = np.array([(1, 2)], [("On", "<i4"), ("Off", "<i4")])
    for source in numbers.tobytes(), array.array("i", [1, 2]), Dlpack(numbers), records:
        buffer = stream.allocate(8)
        stream.copy(buffer, source)
        result = bytearray(8)
        stream.copy(result, buffer)
        assert result == numbers.tobytes()
    stream.copy(stream.allocate(0), np.empty((3, 0)))


def test_copy_with_a_pinned_array_completes_before_returning(
    stream: accel.Stream,
) -> None:
    pinned = np.asarray(stream.device.allocate_host(1 << 16))
    buffer = stream.allocate(pinned.nbytes)
    for value in range(1, 20):
        pinned[:] = value
        stream.copy(buffer, pinned)
        pinned[:] = 0
        stream.copy(pinned, buffer)
        assert pinned[-1] == value


def test_deferred_upload_snapshots_its_source(stream: accel.Stream) -> None:
    blocker = defer_commands(stream)
    source = np.ones(4)
    view = upload(stream, source)
    source[:] = 0
    blocker.signal(1)
    assert download(stream, view).all()


def test_invalid_copy_reports_the_reason(stream: accel.Stream) -> None:
    floats = stream.allocate(16).view("float32")
    on_cuda = {"shape": (4,), "typestr": "<f4", "data": (256, False), "mask": 1}
    masked = type("Masked", (), {"__cuda_array_interface__": on_cuda})()
    cases: list[tuple[Any, Any, type[Exception], str]] = [
        (floats, np.zeros(4, "int32"), TypeError, "dst is float32 and src is int32"),
        (floats, np.zeros(4, ">f4"), TypeError, "src is opaque"),
        (floats, np.zeros((2, 2), "f4"), ValueError, r"\(4,\) and src has shape"),
        (floats, b"abc", ValueError, "src has 3 bytes and the other side 16"),
        (bytes(16), floats, ValueError, "dst is read-only"),
        (floats, [1, 2, 3, 4], TypeError, "src is a list, which has neither"),
        (floats, np.array([None, None]), TypeError, "holds Python objects"),
        (floats, floats.address, TypeError, "needs a size"),
        (floats, Dlpack(None, (10, 3)), ValueError, "src is on hip:3, and the"),
        (floats, masked, ValueError, "has a mask"),
        (floats.view("int8", 4, strides=[0]), b"abcd", ValueError, "coincide"),
    ]
    for dst, src, error, message in cases:
        with pytest.raises(error, match=message):
            stream.copy(dst, src)


def test_only_a_transfer_accepts_memory_of_another_device(
    stream: accel.Stream, other_device: accel.Device, module: accel.Module
) -> None:
    other_buffer = other_device.allocate(3)
    stream.copy(other_buffer, upload(stream, np.arange(3, dtype="uint8")))
    assert bytes(other_buffer) == b"\0\1\2"
    stream.fill(other_buffer[1:], 7)
    assert bytes(other_buffer) == b"\0\7\7"
    with pytest.raises(ValueError, match=f"argument 0 is on {other_device.info.id}"):
        stream.launch(module.get_kernel("dimensions"), other_buffer)


def test_descriptors_accept_arrays_and_addresses(stream: accel.Stream) -> None:
    image = upload(stream, np.zeros((4, 4), "uint16"))
    stream.memset(accel.MemsetDesc(image, 2, width=1, height=4, pitch=8, value=1))
    stream.memset_batch(
        accel.MemsetDesc(image.address + 2 * i, 2, 1, value=i + 4) for i in (1, 2)
    )
    stream.copy(image[3], image[0], 4)
    stream.copy_batch([accel.CopyDesc(image[1, 3:], image[0, 2:], width=2)])
    corner = np.zeros((2, 2), "uint16")
    stream.copy(accel.CopyDesc(corner, image, width=4, height=2, src_pitch=24))
    assert corner.tolist() == [[1, 5], [1, 5]]
    assert download(stream, image)[:2].tolist() == [[1, 5, 6, 0], [1, 0, 0, 6]]

    with pytest.raises(ValueError, match="ends at byte 10 of dst, which has 8"):
        stream.memset(accel.MemsetDesc(image[0], width=2, height=2, pitch=8))
    with pytest.raises(ValueError, match="ends at byte 32 of dst, which has 8"):
        stream.copy(corner, image, 32)
    with pytest.raises(TypeError, match=r"must be an accel\.MemsetDesc, not tuple"):
        stream.memset((image,))  # type: ignore[arg-type]


@pytest.mark.parametrize("sizes", [(0, 1), (1, 0), (0, 0)])
def test_descriptor_with_zero_height_or_depth_is_empty(
    stream: accel.Stream, sizes: tuple[int, int]
) -> None:
    dst, src = (upload(stream, np.full(4, value, "uint8")) for value in (1, 2))
    height, depth = sizes
    fill = accel.MemsetDesc(dst, width=4, height=height, depth=depth)
    copy = accel.CopyDesc(dst, src, width=4, height=height, depth=depth)
    commands = stream.device.create_command_list()
    for target in stream, commands:
        target.memset(fill)
        target.copy(copy)
    stream.memset_batch([fill] * 2)
    stream.copy_batch([copy] * 2)
    stream.submit(commands.compile())
    assert download(stream, dst).tolist() == [1] * 4


def test_unknown_types_are_not_mixed(stream: accel.Stream) -> None:
    floats = np.zeros(2, ">f4")
    stream.copy(floats, np.array([2, 3], ">f4"))
    with pytest.raises(TypeError, match=r"opaque \(>f\) and src is opaque \(>i\)"):
        stream.copy(floats, np.ones(2, ">i4"))
    with pytest.raises(TypeError, match="give it as bytes"):
        stream.fill(floats, np.float32(1))
    stream.fill(floats[:1], np.ones(1, ">f4").tobytes())
    assert floats.tolist() == [1, 3]
