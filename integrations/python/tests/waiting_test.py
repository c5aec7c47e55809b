"""Semaphores and callbacks, and the GIL, signals, exit and fork."""

import ctypes
import datetime
import gc
import io
import math
import os
import signal
import sys
import threading
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from support import (
    TIMEOUT_SECONDS,
    blocked_in_thread,
    defer_commands,
    download,
    expect_interrupt,
    run_python,
    wait_until,
)

import accel


def test_timelines_order_streams_and_the_host(stream: accel.Stream) -> None:
    first, second = accel.create_timeline(), accel.create_timeline(5)
    stream.wait(first, 1)
    stream.signal(second, 6)
    end = stream.record()
    assert not (stream.is_idle() or stream.flush(0.001) or end.wait(0.001))
    assert not second.wait(6, timeout=0.001)
    assert accel.wait_any([(first, 1), (second, 6)], timeout=0) is None
    with open(first.export(), "rb", buffering=0) as file:
        accel.open_semaphore(file).signal(1)
    assert accel.wait_all([(first, 1), (second, 6)])
    assert accel.wait_any([(first, 2), (second, 6)]) == 1
    assert repr(second) == "<accel.Semaphore at 6>"
    assert stream.record().elapsed_since(end) >= 0
    assert end.is_complete()


@pytest.mark.parametrize(
    "timeout", [math.inf, sys.maxsize, 1e300, 10**400, datetime.timedelta.max], ids=type
)
def test_huge_timeout_never_expires(stream: accel.Stream, timeout: Any) -> None:
    first, second = accel.create_timeline(), accel.create_timeline()
    stream.wait(first, 1, timeout=timeout)
    stream.signal(second, 1)
    threading.Timer(0.005, first.signal, (1,)).start()
    assert second.wait(1, timeout)


@pytest.mark.parametrize(
    "timeout", [-1, -1e-9, -math.inf, -(10**400), datetime.timedelta.min], ids=type
)
def test_negative_timeout_polls(stream: accel.Stream, timeout: Any) -> None:
    timeline = accel.create_timeline(1)
    assert timeline.wait(1, timeout) and not timeline.wait(2, timeout)
    assert accel.wait_any([(timeline, 2)], timeout) is None
    stream.wait(timeline, 1, timeout=timeout)
    stream.synchronize()
    stream.wait(timeline, 2, timeout=timeout)
    with pytest.raises(TimeoutError):
        stream.synchronize()


def test_invalid_timeout_is_rejected() -> None:
    timeline = accel.create_timeline()
    with pytest.raises(ValueError, match="timeout is nan"):
        timeline.wait(1, math.nan)
    with pytest.raises(TypeError, match="a timedelta or None, not str"):
        timeline.wait(1, "1")  # type: ignore[arg-type]


def test_stream_waits_for_a_keyed_mutex_and_a_file_descriptor(
    stream: accel.Stream,
) -> None:
    frame = accel.create_keyed_mutex(0)
    read_end, write_end = os.pipe()
    stream.wait(accel.timeline_from_fd(read_end), 1)
    stream.wait(frame, key=0)
    stream.signal(frame, 1)
    assert not frame.wait(1, 0.001)
    os.write(write_end, b"!")
    assert frame.wait(1, TIMEOUT_SECONDS)
    os.close(read_end)
    os.close(write_end)


def test_stream_exit_raises_its_failure(device: accel.Device) -> None:
    unsignaled = accel.create_timeline()
    stream = device.create_stream()
    with pytest.raises(TimeoutError, match="timed out after 1ms"), stream:
        stream.wait(unsignaled, 1, timeout=0.001)
    with pytest.raises(ValueError, match="the stream is closed"):
        stream.fill(np.zeros(1), 1)


def test_only_stream_synchronize_clears_a_failure(stream: accel.Stream) -> None:
    stream.wait(accel.create_timeline(), 1, timeout=0)
    device = stream.device
    for synchronize in device.synchronize, device.synchronize, stream.synchronize:
        with pytest.raises(TimeoutError):
            synchronize()
    device.synchronize()


@pytest.mark.parametrize("is_closed", [False, True])
def test_failure_of_a_dropped_stream_is_reported_once(
    device: accel.Device, is_closed: bool
) -> None:
    stream, buffer = device.create_stream(), device.allocate(1)
    # The buffer and the event refer to the stream internally.
    stream.fill(buffer, 0)
    blocker = defer_commands(stream)
    event = stream.record()
    stream.wait(blocker, 2, timeout=0)
    blocker.signal(1)
    if is_closed:
        stream.close()
    del stream
    with pytest.raises(TimeoutError):
        device.synchronize()
    device.synchronize()
    assert event.is_complete()


def test_callback_observes_earlier_commands(stream: accel.Stream) -> None:
    pinned = stream.device.allocate_host(1)
    observed: list[int] = []
    for value in range(20):
        stream.fill(pinned, value)
        stream.call(lambda: observed.append(bytes(pinned)[0]))
    stream.synchronize()
    assert observed == list(range(20))


def test_callback_exception_fails_the_stream_and_drops_later_callbacks(
    stream: accel.Stream,
) -> None:
    def dropped() -> None:
        raise AssertionError

    weak_reference = weakref.ref(dropped)
    stream.call(lambda: 1 // 0)
    stream.call(dropped)
    del dropped
    with pytest.raises(accel.Error, match="ZeroDivisionError"):
        stream.synchronize()
    assert wait_until(lambda: weak_reference() is None)


@pytest.mark.parametrize("enqueue", [accel.Stream.call, accel.Stream.enqueue_native])
def test_callback_cannot_wait_for_itself(stream: accel.Stream, enqueue: Any) -> None:
    for wait in stream.synchronize, lambda: stream.fill(np.zeros(1), 1):
        enqueue(stream, lambda *_, wait=wait: wait())
        with pytest.raises(accel.Error, match="cannot wait for its own stream"):
            stream.synchronize()


def test_native_work_runs_in_order(stream: accel.Stream) -> None:
    device = stream.device
    buffer = device.allocate(3)

    def submit_native_work(handles: accel.NativeHandles) -> None:
        if device.info.native_streams:
            assert handles == stream.native()
        device.borrow_stream(handles.stream).fill(buffer[1:], 2)

    blocker = defer_commands(stream)
    stream.fill(buffer, 1)
    stream.enqueue_native(submit_native_work)
    blocker.signal(1)
    with device.create_stream() as other:
        stream.precede_native(other.native().stream)
        other.fill(buffer[2:], 3)
        stream.follow_native(other.native().stream)
        assert download(stream, buffer).tolist() == [1, 2, 3]
    assert not stream.is_capturing()


def test_python_counter_works_as_a_timeline_under_load(stream: accel.Stream) -> None:
    changed = threading.Condition()
    counter = [0]

    def query() -> int:
        # This destroys accel's objects while it holds its locks.
        gc.collect(0)
        return counter[0]

    def wait(value: int, timeout: float) -> None:
        with changed:
            changed.wait_for(lambda: counter[0] >= value, timeout)

    def advance_to(value: int) -> None:
        with changed:
            counter[0] = value
            changed.notify_all()

    timeline = accel.wrap_timeline(query=query, wait=wait, signal=advance_to)
    for value in range(0, 100, 2):
        cycle: list[object] = [stream.allocate(1), accel.create_timeline()]
        cycle.append(cycle)
        stream.wait(timeline, value + 1)
        stream.signal(timeline, value + 2)
        advance_to(value + 1)
        for _ in range(5):
            stream.fill(stream.allocate(1), 0)
        stream.synchronize()
    assert timeline.value == 100


def make_blocking_calls(
    stream: accel.Stream, module: accel.Module
) -> dict[str, Callable[[accel.Semaphore], object]]:
    pinned = stream.device.allocate_host(24)
    dimensions = module.get_kernel("dimensions")

    pageable = np.zeros(24, "uint8")

    def export(convert: Any) -> Callable[[object], None]:
        def call(_: object) -> None:
            stream.fill(pinned, 0)
            convert(pinned)

        return call

    return {
        "stream": lambda _: stream.synchronize(),
        "device": lambda _: stream.device.synchronize(),
        "event": lambda _: stream.record().wait(),
        "elapsed": lambda _: stream.record().elapsed_since(stream.record()),
        "semaphore": lambda blocker: blocker.wait(1),
        "wait_all": lambda blocker: accel.wait_all([(blocker, 1)]),
        "wait_any": lambda blocker: accel.wait_any([(blocker, 1)]),
        "native": lambda _: stream.native(),
        "download": lambda _: stream.copy(bytearray(24), pinned),
        "address": lambda _: stream.copy(pageable.ctypes.data, pinned, 24),
        "native event": lambda _: stream.record().native(),
        "fill": lambda _: stream.fill(np.zeros(1), 1),
        "launch": lambda _: stream.launch(dimensions, np.zeros(6, "int32")),
        "memoryview": export(memoryview),
        "asarray": export(np.asarray),
        "ndarray": export(lambda memory: np.ndarray(1, "uint8", memory)),
        "copying export": export(lambda memory: np.from_dlpack(memory, copy=True)),
    }


def test_blocking_calls_release_the_gil_and_are_interruptible(
    stream: accel.Stream, module: accel.Module
) -> None:
    for name, call in make_blocking_calls(stream, module).items():
        blocker = defer_commands(stream)
        ctrl_c = threading.Timer(0.01, os.kill, (os.getpid(), signal.SIGINT))
        with pytest.raises(KeyboardInterrupt):
            ctrl_c.start()
            call(blocker)
            ctrl_c.join()
            pytest.fail(f"{name} did not block")
        signaler = threading.Timer(0.01, blocker.signal, (1,))
        signaler.start()
        call(blocker)
        assert blocker.value == 1, name
        signaler.join()
        stream.synchronize()


def test_interrupt_of_an_export_is_raised_once(stream: accel.Stream) -> None:
    pinned = stream.device.allocate_host(1)
    blocker = defer_commands(stream)
    stream.fill(pinned, 7)
    with expect_interrupt():
        memoryview(pinned)
    blocker.signal(1)
    assert np.asarray(pinned) == 7


def test_device_synchronize_is_interruptible_behind_a_closed_stream(
    device: accel.Device,
) -> None:
    pinned = device.allocate_host(1)
    stream = device.create_stream()
    blocker = defer_commands(stream)
    stream.fill(pinned, 7)
    stream.close()
    for _ in range(2):
        with expect_interrupt():
            device.synchronize()
    blocker.signal(1)
    device.synchronize()
    assert ctypes.string_at(pinned.address, 1) == b"\7"


def test_interrupted_launch_keeps_its_array(
    stream: accel.Stream, module: accel.Module
) -> None:
    if stream.device.info.backend != "cpu":
        pytest.skip("a GPU works on a copy")
    array = np.zeros(6, "int32")
    weak_reference = weakref.ref(array)
    blocker = defer_commands(stream)
    ctrl_c = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
    kernel = module.get_kernel("dimensions")
    with pytest.raises(KeyboardInterrupt):
        ctrl_c.start()
        stream.launch(kernel, array)
    del array
    gc.collect()
    assert weak_reference() is not None
    blocker.signal(1)
    stream.synchronize()
    assert weak_reference() is None


def test_exit_is_clean_with_live_callbacks_threads_and_exports() -> None:
    output = run_python("""
        import atexit, threading, time
        # This runs after any handler of accel's.
        atexit.register(lambda: (late.call(lambda: print("late")), late.synchronize()))
        import accel

        device = accel.open_device()
        late, busy, blocked = (device.create_stream() for _ in range(3))
        unsignaled = accel.create_timeline()

        def again():
            time.sleep(0.001)
            busy.fill(device.register_host(bytearray(1 << 16)), 1)
            busy.call(again)

        def poll():
            while True:
                unsignaled.wait(1, 0.0001)

        busy.call(again)
        blocked.wait(unsignaled, 1)
        blocked.call(print)
        for target in poll, blocked.synchronize:
            threading.Thread(target=target, daemon=True).start()
        exports = memoryview(device.allocate_host(8)), late.allocate(8).__dlpack__()
        time.sleep(0.05)
    """)
    assert output == "late\n"


def test_mappings_change_during_finalization() -> None:
    output = run_python("""
        import os
        import accel

        class Cache:
            memory = accel.open_device().create_growable_buffer(8)

            def __del__(self, write=os.write):
                for size in 8, 0, 4:
                    self.memory.resize(size)
                    write(1, b"%d" % self.memory.nbytes)

        cache = Cache()
    """)
    assert output == "804"


def test_clearing_atexit_is_not_an_exit() -> None:
    output = run_python("""
        import atexit, threading, time
        import accel

        stream = accel.open_device().create_stream()
        for _ in range(2):
            atexit._clear()
            stream.call(lambda: print("called"))
            waiter = threading.Thread(target=stream.synchronize, daemon=True)
            waiter.start()
            waiter.join(10)
            assert not waiter.is_alive()

        # The real exit still waits for a callback that is running.
        started = threading.Event()
        stream.call(lambda: (started.set(), time.sleep(0.1), print("finished")))
        started.wait()
    """)
    assert output == "called\ncalled\nfinished\n"


def test_forked_child_works_only_before_the_first_call() -> None:
    output = run_python("""
        import os, sys, threading, warnings
        import accel
        warnings.simplefilter("ignore", DeprecationWarning)

        def in_child(body):
            sys.stdout.flush()
            if (child := os.fork()) == 0:
                try:
                    body()
                    print("ran")
                except accel.Error as error:
                    print(error.code.name)
                sys.exit()
            assert os.waitpid(child, 0)[1] == 0

        in_child(lambda: accel.open_device().create_stream().synchronize())
        stream = accel.open_device().create_stream()
        buffer = stream.allocate(8)
        started, finish = threading.Event(), threading.Event()
        stream.call(lambda: (started.set(), finish.wait()))
        started.wait()
        in_child(stream.synchronize)
        finish.set()
    """)
    assert output == "ran\nFAILED_PRECONDITION\n"


def test_close_keeps_memory_valid_for_a_concurrent_call(stream: accel.Stream) -> None:
    pinned, out = (stream.device.allocate_host(4) for _ in range(2))
    stream.copy(pinned, b"abcd")
    # The download makes the call wait before it submits anything.
    descs = [
        accel.CopyDesc(out, pinned, width=4),
        accel.CopyDesc(bytearray(4), stream.allocate(4), width=4),
    ]
    blocker = defer_commands(stream)
    with blocked_in_thread(lambda: stream.copy_batch(descs), lambda: blocker.signal(1)):
        pinned.close()
        assert pinned.closed
    assert bytes(out) == b"abcd"
    stream.device.synchronize()
    assert accel.query_pointer(pinned.address).kind == accel.MemoryKind.ORDINARY


def test_close_does_not_disturb_a_concurrent_wait(device: accel.Device) -> None:
    stream = device.create_stream()
    blocker = defer_commands(stream)
    with blocked_in_thread(stream.synchronize, lambda: blocker.signal(1)):
        stream.close()
    timeline = accel.create_timeline()
    with open(timeline.export(), "rb", buffering=0) as file:
        alias = accel.open_semaphore(file)
    with blocked_in_thread(lambda: alias.wait(1), lambda: timeline.signal(1)):
        alias.close()
    assert stream.closed and alias.closed


def count_instances(cls: type) -> int:
    gc.collect()
    return sum(type(each) is cls for each in gc.get_objects())


def test_collected_graph_still_runs_its_function(stream: accel.Stream) -> None:
    results: list[str] = []

    class Owner:
        def __init__(self) -> None:
            self.name = "intact"
            self.commands = stream.device.create_command_list()
            self.commands.enqueue_native(self.report, capture=False)
            self.graph = self.commands.compile()

        def report(self, _: object) -> None:
            results.append(self.name)

    blocker = defer_commands(stream)
    stream.submit(Owner().graph)
    assert count_instances(Owner) == 1
    blocker.signal(1)
    stream.synchronize()
    assert results == ["intact"]
    assert wait_until(lambda: count_instances(Owner) == 0)


@pytest.mark.parametrize("command", ["submit", "wait", "signal"])
def test_collector_does_not_finalize_what_a_queued_function_uses(
    stream: accel.Stream, command: str
) -> None:
    called = threading.Event()

    class Owner:
        def __init__(self) -> None:
            self.file = io.BytesIO()
            self.timeline = accel.wrap_timeline(
                query=self.query, wait=lambda *_: None, signal=self.write
            )
            self.commands = stream.device.create_command_list()
            self.commands.enqueue_native(self.write, capture=False)

        def query(self) -> int:
            return self.file.tell()

        def write(self, _: object) -> None:
            self.file.write(b"!")
            called.set()

    owner = Owner()
    weak_reference = weakref.ref(owner)
    blocker = defer_commands(stream)
    if command == "submit":
        stream.submit(owner.commands.compile())
    else:
        getattr(stream, command)(owner.timeline, 1)
    del owner
    # Another thread releases temporary references to the functions. Once an
    # unused owner has been collected, those of the first are gone too.
    Owner()
    assert wait_until(lambda: count_instances(Owner) <= 1)
    retained_owner = weak_reference()
    blocker.signal(1)
    assert retained_owner is not None
    if command == "wait":
        retained_owner.write(None)
    stream.synchronize()
    assert called.wait(TIMEOUT_SECONDS)
    if command == "signal":
        retained_owner.timeline.close()
    del retained_owner
    assert wait_until(lambda: count_instances(Owner) == 0)


@pytest.mark.parametrize("kind", ["list", "graph", "timeline"])
@pytest.mark.parametrize("is_closed", [False, True])
def test_cycle_through_a_function_is_freed(
    device: accel.Device, kind: str, is_closed: bool
) -> None:
    class Owner:
        resource: Any

        def method(self, *_: object) -> int:
            return 0

    owner = Owner()
    if kind == "timeline":
        owner.resource = accel.wrap_timeline(query=owner.method, wait=owner.method)
    else:
        owner.resource = device.create_command_list()
        owner.resource.enqueue_native(owner.method, capture=False)
        if kind == "graph":
            owner.resource = owner.resource.compile()
    weak_reference = weakref.ref(owner)
    if not is_closed:
        del owner
        # The collector clears weak references even to what it cannot free.
        assert wait_until(lambda: count_instances(Owner) == 0)
        return
    with owner.resource as resource:
        del owner
    assert wait_until(lambda: weak_reference() is None)
    assert repr(resource).endswith(", closed>")
    use = {"list": "compile", "graph": "to_dot", "timeline": "export"}[kind]
    with pytest.raises(ValueError, match=" is closed"):
        getattr(resource, use)()


@pytest.mark.parametrize(
    "share",
    [
        "stream.native()",
        "stream.enqueue_native(id); stream.synchronize()",
    ],
)
def test_shared_stream_releases_the_gil(share: str) -> None:
    output = run_python(f"""
        import sys, threading, time
        import accel

        device = accel.open_device()
        stream, buffer = device.create_stream(), device.allocate(1)
        {share}
        sys.setswitchinterval(1000)
        go, ran = threading.Event(), threading.Event()
        threading.Thread(target=lambda: (go.wait(), ran.set())).start()
        go.set()
        deadline = time.monotonic() + 10
        while not ran.is_set() and time.monotonic() < deadline:
            stream.fill(buffer, 0)
        print(ran.is_set())
    """)
    assert output == "True\n"
