"""Devices, allocations, views, and what other libraries get of them."""

import gc
import os
import pickle
import weakref
from collections.abc import Callable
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


def test_device_is_listed_and_opens_as_one_object(device: accel.Device) -> None:
    assert device.info in accel.list_devices()
    assert device.info.backend in [backend.name for backend in accel.list_backends()]
    assert accel.open_device(device.info.id) is device
    assert repr(device) == f"<accel.Device {device.info.id}, {device.info.name}>"
    assert device.get_memory_usage().total == device.info.total_memory


def test_errors_have_a_code_and_a_built_in_type(device: accel.Device) -> None:
    with pytest.raises(MemoryError, match="largest allocation") as caught:
        device.allocate(1 << 60)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(copy, accel.OutOfMemoryError)
    assert copy.code == accel.Code.RESOURCE_EXHAUSTED
    with pytest.raises(LookupError, match="abacus"):
        accel.open_device("abacus")
    with pytest.raises(OverflowError, match="size is -1, outside 0 to"):
        device.allocate(-1)
    with pytest.raises(TypeError, match="size must be an integer, not float"):
        device.allocate(1.5)  # type: ignore[arg-type]


def test_closed_buffer_and_its_views_are_rejected(stream: accel.Stream) -> None:
    with stream.allocate(64) as buffer:
        view = buffer.view("int32", (4, 4))
        assert accel.query_pointer(view.address).kind == accel.MemoryKind.DEVICE
    assert repr(view).startswith("<accel.View of int32 (4, 4) at 0x")
    assert repr(buffer).endswith(", closed>")
    for memory in buffer, view:
        with pytest.raises(ValueError, match="dst is closed"):
            stream.fill(memory, 0)


def test_pool_buffer_is_freed_with_its_last_view(stream: accel.Stream) -> None:
    device = stream.device
    before = device.get_pool_stats().buffers
    view = stream.allocate(4096)[16:]
    assert device.get_pool_stats().buffers == before + 1
    del view
    assert device.get_pool_stats().buffers == before
    device.synchronize()
    device.trim_pool()
    device.reset_pool_peak()
    assert device.get_pool_stats().peak_reserved == device.get_pool_stats().reserved


@pytest.mark.parametrize("is_address", [False, True])
def test_pool_does_not_reuse_what_another_stream_will_read(
    stream: accel.Stream, module: accel.Module, is_address: bool
) -> None:
    other = stream.device.create_stream()
    out = stream.device.allocate(4).view("int32")
    scratch = stream.allocate(4)
    stream.fill(scratch, np.int32(41))
    stream.synchronize()
    blocker = defer_commands(other)
    argument = scratch.address if is_address else scratch
    other.launch(module.get_kernel("slow_add"), out, argument, 0)
    del scratch, argument
    stream.fill(stream.allocate(4), 0)
    stream.synchronize()
    blocker.signal(1)
    assert download(other, out) == 42


@pytest.mark.parametrize(
    "key",
    [1, -1, ..., np.s_[1:], np.s_[::-2, 1], np.s_[:, 3:1], np.s_[2, 1::2, ::-1]]
    + [np.s_[None, ..., 1], np.s_[1, ..., None, :2]],
)
def test_indexing_matches_numpy(device: accel.Device, key: Any) -> None:
    buffer = device.allocate_host(3 * 4 * 5 * 2)
    whole = np.asarray(buffer).view("int16").reshape(3, 4, 5)
    whole.flat = np.arange(whole.size)
    view = buffer.view(np.int16, whole.shape)[key]
    np.testing.assert_array_equal(np.asarray(view), whole[key], strict=True)
    np.testing.assert_array_equal(np.from_dlpack(view), whole[key], strict=True)


@pytest.mark.parametrize("key", [True, np.True_, [0]])
def test_indexing_rejects_bools_and_lists(device: accel.Device, key: Any) -> None:
    with pytest.raises(TypeError, match="an index"):
        device.allocate(4)[key]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shape": 17}, "does not fit in 64 bytes"),
        ({"shape": (2, 2), "strides": (60, 4)}, "does not fit"),
        ({"shape": 2, "strides": (-4,)}, "does not fit"),
        ({"shape": (1 << 62, 4), "strides": (0, 0)}, "does not fit"),
        ({"shape": 1, "offset": 2}, "not all multiples of 4"),
        ({"offset": 2}, "62 bytes are not a whole number of float32"),
        ({"shape": (-1, 3)}, r"64 bytes are not a whole number of float32 \(1, 3\)"),
        ({"shape": (2, 2), "strides": (8,)}, "1 strides for 2 dimensions"),
    ],
)
def test_view_rejects_an_invalid_layout(
    device: accel.Device, options: dict[str, Any], message: str
) -> None:
    with pytest.raises(ValueError, match=message):
        device.allocate(64).view("float32", **options)


@pytest.mark.parametrize("export", [np.asarray, np.from_dlpack, memoryview])
def test_export_waits_for_queued_work_and_outlives_the_buffer(
    stream: accel.Stream, module: accel.Module, export: Any
) -> None:
    with stream.device.allocate_host(4) as buffer:
        with stream.device.create_stream() as first:
            first.fill(buffer, np.int32(6))
        short_lived = stream.device.create_stream()
        short_lived.launch(
            module.get_kernel("slow_add"), buffer, buffer, SLOW_ADD_ITERATIONS
        )
        short_lived.close()
        array = export(buffer.view("int32"))
    address = buffer.address
    del buffer
    stream.device.synchronize()
    assert array[0] == 7
    assert accel.query_pointer(address).kind == accel.MemoryKind.PINNED
    del array
    assert accel.query_pointer(address).kind == accel.MemoryKind.ORDINARY


def test_unused_capsule_releases_its_memory(device: accel.Device) -> None:
    for options in {}, {"max_version": (1, 0)}:
        with device.allocate_host(8) as buffer:
            buffer.__dlpack__(**options)  # type: ignore[arg-type]
        assert accel.query_pointer(buffer.address).kind == accel.MemoryKind.ORDINARY


def test_unsupported_export_reports_the_reason(device: accel.Device) -> None:
    buffer = device.allocate_host(8)
    with pytest.raises(BufferError, match=r"dl_device is \(2, 99\); expected"):
        buffer.__dlpack__(dl_device=(2, 99))
    with pytest.raises(BufferError, match="no bfloat16"):
        np.asarray(buffer.view("bfloat16"))
    with pytest.raises(BufferError, match="not contiguous"):
        os.write(2, buffer[::2])
    assert not hasattr(buffer, "__cuda_array_interface__")


def test_registered_array_lives_until_the_work_has_ended(
    stream: accel.Stream,
) -> None:
    array = np.zeros(1000, "int32")
    weak_reference = weakref.ref(array)
    blocker = defer_commands(stream)
    stream.fill(stream.device.register_host(array), 1)
    del array
    gc.collect()
    assert weak_reference() is not None
    blocker.signal(1)
    assert wait_until(lambda: weak_reference() is None)


def test_registered_read_only_array_stays_read_only(stream: accel.Stream) -> None:
    array = np.arange(4, dtype="uint8")
    array.flags.writeable = False
    with stream.device.register_host(Dlpack(array)) as buffer:
        assert download(stream, buffer).tolist() == [0, 1, 2, 3]
        assert not np.from_dlpack(buffer).flags.writeable
        with pytest.raises(ValueError, match="dst is read-only"):
            stream.fill(buffer, 0)
    stream.device.synchronize()


def test_growable_buffer_preserves_its_contents(stream: accel.Stream) -> None:
    buffer = stream.device.create_growable_buffer(1 << 24)
    buffer.resize(4)
    stream.copy(buffer, b"abcd")
    buffer.resize(1 << 22)
    tail = buffer[-4:]
    assert buffer.capacity >= buffer.committed >= buffer.nbytes == 1 << 22
    buffer.pause()
    with pytest.raises(ValueError, match="dst is paused"):
        stream.fill(buffer, 0)
    buffer.resume()
    buffer.resize(2)
    assert download(stream, buffer).tobytes() == b"ab"
    with pytest.raises(ValueError, match="has shrunk to 2"):
        stream.fill(tail, 0)


def test_mapping_change_is_rejected_for_exported_memory(device: accel.Device) -> None:
    granularity = device.info.granularity
    growable = device.create_growable_buffer(2 * granularity)
    growable.resize(2 * granularity)
    addresses = device.reserve(2 * granularity)
    addresses.commit(0, granularity)
    with pytest.raises(
        BufferError, match=f"byte {granularity} of the range is not mapped"
    ):
        addresses.__dlpack__()
    capsules = growable[:granularity].__dlpack__(), addresses[:granularity].__dlpack__()
    growable.resize(granularity)
    no_access = [accel.MemAccessDesc(device.location, accel.Access.NONE)]
    changes: list[Callable[[], None]] = [
        lambda: growable.resize(1),
        growable.pause,
        lambda: addresses.unmap(0, granularity),
        lambda: addresses.set_access(0, granularity, no_access),
    ]
    for change in changes:
        with pytest.raises(BufferError, match=f"array has bytes 0 to {granularity}"):
            change()
    del capsules
    addresses.unmap(0, granularity)


def test_shared_memory_is_mapped_with_its_access(stream: accel.Stream) -> None:
    device = stream.device
    granularity = device.info.granularity
    exporter_range, importer_range = (
        device.reserve(granularity),
        device.reserve(granularity),
    )
    with device.create_physical_memory(granularity, shareable=True) as physical_memory:
        exporter_range.map(0, physical_memory)
        with open(physical_memory.export(), "rb", buffering=0) as file:
            importer_range.map(
                0, device.import_physical_memory(file, granularity, accel.Access.READ)
            )
    stream.copy(exporter_range[:8], upload(stream, np.array([7])))
    stream.synchronize()
    assert download(stream, importer_range.view("int64", 1)) == 7
    assert importer_range.get_access(0, device.location) == accel.Access.READ
    with pytest.raises(accel.Error) as caught:
        stream.fill(importer_range, 0)
    assert caught.value.code == accel.Code.PERMISSION_DENIED
