"""Commands and exports on memory whose mappings change, also concurrently."""

import contextlib
import dataclasses
import random
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from support import (
    block_stream,
    blocked_in_thread,
    defer_commands,
    download,
    expect_interrupt,
)

import accel

REJECTIONS = (accel.Error, BufferError, ValueError)


def set_access(
    addresses: accel.AddressRange, offset: int, size: int, access: accel.Access
) -> None:
    desc = accel.MemAccessDesc(addresses.device.location, access)
    addresses.set_access(offset, size, [desc])


@dataclasses.dataclass
class Change:
    """One granule of memory, which `revoke` makes unwritable until `restore`."""

    memory: accel.Allocation
    revoke: Callable[[], object]
    restore: Callable[[], object]


@pytest.fixture(params=["pause", "shrink", "unmap", "set_access"])
def change(request: pytest.FixtureRequest, device: accel.Device) -> Change:
    granularity = device.info.granularity
    growable, addresses = (
        device.create_growable_buffer(granularity),
        device.reserve(granularity),
    )
    growable.resize(granularity)
    addresses.commit(0, granularity)
    return {
        "pause": Change(addresses, addresses.pause, addresses.resume),
        "shrink": Change(
            growable, lambda: growable.resize(0), lambda: growable.resize(granularity)
        ),
        "unmap": Change(
            addresses,
            lambda: addresses.unmap(0, granularity),
            lambda: addresses.commit(0, granularity),
        ),
        "set_access": Change(
            addresses,
            lambda: set_access(addresses, 0, granularity, accel.Access.READ),
            lambda: set_access(addresses, 0, granularity, accel.Access.READ_WRITE),
        ),
    }[request.param]


def make_writers(
    stream: accel.Stream, module: accel.Module, memory: accel.Memory
) -> list[Callable[[], object]]:
    """Returns each kind of command whose writes to `memory` the runtime cannot check."""
    kernel = module.get_kernel("dimensions")
    launch, native = (stream.device.create_command_list() for _ in range(2))
    launch.launch(kernel, memory)
    native.enqueue_native(id, writes=[memory], capture=False)
    launch_graph, native_graph = launch.compile(), native.compile()
    return [
        lambda: stream.launch(kernel, memory),
        lambda: stream.submit(launch_graph),
        lambda: stream.submit(native_graph),
    ]


def test_command_is_rejected_during_and_after_a_change(
    stream: accel.Stream, module: accel.Module, change: Change
) -> None:
    view = change.memory[:24]
    writers = make_writers(stream, module, view)
    with blocked_in_thread(change.revoke, block_stream(stream, module, change.memory)):
        for call in *writers, view.__dlpack__:
            with pytest.raises(BufferError, match="another thread is changing"):
                call()
    for call in writers:
        with pytest.raises(REJECTIONS, match=r"paused|shrunk|not mapped|read-only"):
            call()
    change.restore()
    for call in writers:
        call()
    assert download(stream, view.view("int32")).tolist() == [1] * 6


def test_launch_is_checked_again_after_it_has_waited(
    stream: accel.Stream, module: accel.Module, change: Change
) -> None:
    # A strided host array makes the launch wait for the stream first.
    arguments = change.memory[:4], np.zeros(4, "int32")[::2], 0
    kernel = module.get_kernel("slow_add")
    blocker = defer_commands(stream)
    with (
        pytest.raises(REJECTIONS, match=r"argument 0 .*(paused|shrunk|mapped|only)"),
        blocked_in_thread(
            lambda: stream.launch(kernel, *arguments), lambda: blocker.signal(1)
        ),
    ):
        change.revoke()


@pytest.mark.parametrize("releases_gil", [False, True])
def test_command_racing_a_change_runs_or_raises(
    stream: accel.Stream, module: accel.Module, change: Change, releases_gil: bool
) -> None:
    if releases_gil:
        stream.native()
    writers = make_writers(stream, module, change.memory)[:2]
    cycle_count = 0

    def change_repeatedly() -> None:
        nonlocal cycle_count
        while cycle_count < 20:
            change.revoke()
            change.restore()
            cycle_count += 1

    thread = threading.Thread(target=change_repeatedly)
    thread.start()
    while thread.is_alive():
        for call in writers:
            with contextlib.suppress(*REJECTIONS):
                call()
            stream.synchronize()
    assert cycle_count == 20


def test_interrupted_change_completes_in_the_background(
    stream: accel.Stream, module: accel.Module, change: Change
) -> None:
    unblock = block_stream(stream, module, change.memory)
    with expect_interrupt():
        change.revoke()
    unblock()
    change.restore()
    make_writers(stream, module, change.memory)[0]()
    assert download(stream, change.memory.view("int32", 1)) == 1


def test_concurrent_pause_and_resume_apply_in_order(
    stream: accel.Stream, module: accel.Module
) -> None:
    growable = stream.device.create_growable_buffer(4)
    growable.resize(4)
    stream.fill(growable, 7)
    unblock = block_stream(stream, module, growable)
    with (
        blocked_in_thread(growable.pause, unblock),
        blocked_in_thread(growable.resume, unblock),
    ):
        pass
    assert download(stream, growable).tolist() == [7] * 4


def test_launch_accepts_an_emptied_buffer_only_if_it_is_not_accessed(
    stream: accel.Stream, module: accel.Module
) -> None:
    saxpy = module.get_kernel("saxpy")
    growable = stream.device.create_growable_buffer(4)
    stream.launch(saxpy, growable, growable, 1, 0)
    growable.resize(4)
    growable.resize(0)
    with pytest.raises(ValueError, match="argument 0 has shrunk to 0 bytes"):
        stream.launch(saxpy, growable, growable, 1, 1)
    stream.launch(saxpy, growable, growable, 1, 0, grid=0)
    stream.launch(saxpy, growable[:], growable[:], 1, 0)


def test_graph_recorded_on_an_empty_buffer_uses_its_current_size(
    stream: accel.Stream, module: accel.Module
) -> None:
    growable = stream.device.create_growable_buffer(64)
    writers = make_writers(stream, module, growable)
    growable.resize(64)
    with blocked_in_thread(
        lambda: growable.resize(0), block_stream(stream, module, growable)
    ):
        for call in writers:
            with pytest.raises(BufferError, match="another thread is changing"):
                call()
    for call in writers:
        with pytest.raises(ValueError, match="has shrunk to 0 bytes"):
            call()
    growable.resize(24)
    for call in writers:
        call()
    assert download(stream, growable.view("int32")).tolist() == [1] * 6


def test_launch_checks_the_access_of_each_granule(
    stream: accel.Stream, module: accel.Module
) -> None:
    rng = random.Random(1)
    granularity = stream.device.info.granularity
    addresses = stream.device.reserve(6 * granularity)
    # None is a hole.
    access: list[Any] = [None] * 6
    slow_add = module.get_kernel("slow_add")
    scratch = stream.allocate(4)
    for _ in range(60):
        index = rng.randrange(6)
        if access[index] is None:
            addresses.commit(index * granularity, granularity)
            access[index] = accel.Access.READ_WRITE
        elif rng.random() < 0.2:
            addresses.unmap(index * granularity, granularity)
            access[index] = None
        else:
            access[index] = rng.choice(list(accel.Access))
            set_access(addresses, index * granularity, granularity, access[index])
        first = rng.randrange(6)
        last = min(first + rng.randrange(3), 5)
        view = addresses[first * granularity : last * granularity + 8]
        min_access = min(each or accel.Access.NONE for each in access[first : last + 1])
        for arguments, required in (
            ((scratch, view), accel.Access.READ),
            ((view, scratch), accel.Access.READ_WRITE),
        ):
            if min_access >= required:
                stream.launch(slow_add, *arguments, 0)
                continue
            with pytest.raises(accel.Error, match=r"not mapped|declare the parameter"):
                stream.launch(slow_add, *arguments, 0)


def test_launch_accepts_a_range_with_holes_but_no_view_of_them(
    stream: accel.Stream, module: accel.Module
) -> None:
    granularity = stream.device.info.granularity
    addresses = stream.device.reserve(3 * granularity)
    kernel = module.get_kernel("dimensions")
    with pytest.raises(ValueError, match="argument 0 covers byte 0 of its range"):
        stream.launch(kernel, addresses)
    addresses.commit(0, granularity)
    addresses.commit(2 * granularity, granularity)
    with pytest.raises(ValueError, match=f"covers byte {granularity} of its range"):
        stream.launch(kernel, addresses.view("int32"))
    unblock = block_stream(stream, module, addresses)
    with blocked_in_thread(
        lambda: addresses.unmap(2 * granularity, granularity), unblock
    ):
        stream.launch(kernel, addresses)
    assert download(stream, addresses.view("int32", 6)).tolist() == [1] * 6


@pytest.mark.parametrize(
    "export",
    [
        memoryview,
        np.asarray,
        np.from_dlpack,
        lambda memory: np.frombuffer(memory, "uint8"),
        lambda memory: np.ndarray(4, "uint8", memoryview(memory)),
        lambda memory: np.ndarray(4, "uint8", memory[:4]),
    ],
)
def test_host_view_prevents_a_change_while_it_lives(
    change: Change, export: Any
) -> None:
    if change.memory.device.info.backend != "cpu":
        pytest.skip("the host cannot read a GPU's memory")
    array = export(change.memory)
    with pytest.raises(BufferError, match="another library's array"):
        change.revoke()
    array[0] = 1
    del array
    change.revoke()


def test_ndarray_constructor_keeps_an_allocation_valid(change: Change) -> None:
    if change.memory.device.info.backend != "cpu":
        pytest.skip("the host cannot read a GPU's memory")
    array = np.ndarray(4, "uint8", change.memory)
    with pytest.raises(BufferError, match="give it a view or a memoryview"):
        change.revoke()
    change.memory.close()
    change.memory.device.synchronize()
    array.fill(1)
    assert array.sum() == 4
