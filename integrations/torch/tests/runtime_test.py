"""The device's streams, events and memory, and its life in a process."""

import ctypes
import io
import pathlib
import re
import threading
from collections.abc import Callable
from typing import Any

import pytest
import torch
from support import run_python

import accel.torch

pytestmark = pytest.mark.usefixtures("registered")

BlockStream = Callable[[torch.Stream], threading.Event]
MIB = 1 << 20


def test_is_the_accelerator() -> None:
    accel.torch.register_device()
    assert torch.accelerator.current_accelerator() == torch.device("accel")
    assert torch.accelerator.is_available()
    assert torch.accel.device_id().endswith(":0")
    assert torch.ones(2).accel().device == torch.device("accel:0")


def test_documented_sample_runs(capsys: pytest.CaptureFixture[str]) -> None:
    page = (pathlib.Path(__file__).parents[3] / "docs/pytorch.md").read_text()
    blocks = re.findall(r"```python.*?\n(.*?)```", page, re.DOTALL)
    (sample,) = (block for block in blocks if "register_device" in block)
    names: dict[str, Any] = {}
    exec(sample, names)  # noqa: S102
    total, device = capsys.readouterr().out.split()
    x = names["x"].cpu()
    assert float(total) == pytest.approx((x @ x).sum().item(), abs=0.1)
    assert device == torch.accel.device_id()


def test_error_names_a_missing_device() -> None:
    with pytest.raises(RuntimeError, match=r"no accel:99; the \w+ backend has \d"):
        torch.empty(1, device="accel:99")
    assert torch.accel.current_device() == 0


def test_each_thread_has_its_own_current_stream() -> None:
    seen = []
    thread = threading.Thread(target=lambda: seen.append(torch.accel.current_stream()))
    default = torch.accel.current_stream()
    with torch.Stream(priority=-1) as side:
        assert torch.accel.current_stream() == side != default
        thread.start()
        thread.join()
    assert seen == [default]


def test_stream_waits_for_another() -> None:
    producer, consumer = torch.Stream(), torch.Stream()
    x = torch.zeros(1024, device="accel")
    torch.accel.synchronize()
    for step in range(1, 21):
        with producer:
            for _ in range(10):
                x.add_(1)
        consumer.wait_stream(producer)
        with consumer:
            assert x.cpu().eq(10 * step).all()


def test_blocked_stream_does_not_block_another(block_stream: BlockStream) -> None:
    x = torch.zeros(8, device="accel")
    torch.accel.synchronize()
    with torch.Stream() as producer:
        blocker = block_stream(producer)
        x.fill_(1)
    assert x.cpu().eq(0).all()
    assert not producer.query()
    blocker.set()
    producer.synchronize()
    assert producer.query()
    assert x.cpu().eq(1).all()


def test_synchronize_waits_for_every_stream(block_stream: BlockStream) -> None:
    stream = torch.Stream()
    threading.Timer(0.05, block_stream(stream).set).start()
    torch.accelerator.synchronize()
    assert stream.query()


def test_synchronize_clears_the_failure_of_a_stream() -> None:
    size_t = ctypes.c_size_t
    callback_type = ctypes.CFUNCTYPE(ctypes.c_int, size_t, ctypes.c_int, size_t)
    fail = callback_type(lambda *_: accel.Code.ABORTED)
    enqueue = ctypes.CDLL("libaccel.so.0").accel_stream_callback
    with torch.Stream() as stream:
        assert enqueue(size_t(torch.accel.stream_handle(stream)), fail, None) == 0
        with pytest.raises(RuntimeError, match="callback"):
            torch.accel.synchronize()
        torch.accel.synchronize()
        assert torch.ones(1, device="accel").item() == 1


def test_events(block_stream: BlockStream) -> None:
    start, end = torch.Event(enable_timing=True), torch.Event(enable_timing=True)
    for _ in range(2):
        start.record()
        blocker = block_stream(torch.accel.current_stream())
        torch.zeros(MIB, device="accel")
        end.record()
        assert not end.query()
        blocker.set()
        end.synchronize()
        assert start.elapsed_time(end) > 0


def test_record_stream_delays_reuse(block_stream: BlockStream) -> None:
    x = torch.ones(1024, device="accel")
    side = torch.Stream()
    side.wait_stream(torch.accel.current_stream())
    with side:
        blocker = block_stream(side)
        doubled = x + x
    x.record_stream(side)
    del x
    others = [torch.zeros(1024, device="accel") for _ in range(8)]
    assert others[-1].cpu().eq(0).all()
    blocker.set()
    side.synchronize()
    assert doubled.cpu().eq(2).all()


@pytest.mark.parametrize("is_blocked", [False, True])
def test_pageable_source_is_reusable_after_an_upload(
    block_stream: BlockStream, is_blocked: bool
) -> None:
    blocker = (
        block_stream(torch.accel.current_stream()) if is_blocked else threading.Event()
    )
    source = torch.empty(4096)
    uploads = [source.fill_(i).to("accel", non_blocking=True) for i in range(50)]
    blocker.set()
    for i, upload in enumerate(uploads):
        assert upload.cpu().eq(i).all()


def test_pinned_copies_do_not_block_and_outlive_their_tensors(
    block_stream: BlockStream,
) -> None:
    source, result = torch.arange(4096.0).pin_memory(), torch.zeros(4095).pin_memory()
    assert source[1:].is_pinned()
    assert not torch.empty(1).is_pinned()
    blocker = block_stream(torch.accel.current_stream())
    result.copy_(source[1:].to("accel", non_blocking=True), non_blocking=True)
    del source
    assert result.eq(0).all()
    blocker.set()
    torch.accel.synchronize()
    assert result.equal(torch.arange(1.0, 4096))


def test_copy_waits_if_the_tensor_does_not_own_its_pinned_memory() -> None:
    owner = torch.empty(4096).pin_memory()
    source = torch.from_numpy(owner.numpy())
    uploads = [source.fill_(i).to("accel", non_blocking=True) for i in range(20)]
    for i, upload in enumerate(uploads):
        assert upload.cpu().eq(i).all()


def test_freeing_and_resizing_do_not_wait_for_a_python_callback(
    block_stream: BlockStream,
) -> None:
    kept, dropped = torch.ones(256, device="accel"), torch.ones(MIB, device="accel")
    pinned = torch.ones(256).pin_memory()
    blocker = block_stream(torch.accel.current_stream())
    dropped[:256].copy_(pinned, non_blocking=True)
    del dropped, pinned
    kept.untyped_storage().resize_(MIB)
    assert not torch.accel.current_stream().query()
    blocker.set()
    assert kept.cpu().eq(1).all()


def test_running_out_of_memory_is_recoverable() -> None:
    torch.accel.synchronize()
    torch.accelerator.empty_cache()
    free, total = torch.accelerator.get_memory_info()
    assert 0 < free <= total

    def allocate_two_thirds() -> torch.Tensor:
        return torch.empty(free * 2 // 3, dtype=torch.uint8, device="accel")

    first = allocate_two_thirds()
    with pytest.raises(torch.OutOfMemoryError, match="bytes"):
        allocate_two_thirds()
    del first
    assert allocate_two_thirds()[-1:].fill_(7).item() == 7
    torch.accel.synchronize()
    torch.accelerator.empty_cache()
    assert torch.accelerator.memory_reserved() < free // 2


def test_statistics() -> None:
    torch.accelerator.reset_peak_memory_stats()
    before = torch.accelerator.memory_allocated()
    x = torch.empty(MIB, device="accel")
    assert torch.accelerator.memory_allocated() == before + 4 * MIB
    assert torch.accelerator.memory_reserved() >= before + 4 * MIB
    del x
    assert torch.accelerator.memory_allocated() == before
    assert torch.accelerator.max_memory_allocated() == before + 4 * MIB


def test_copy_between_devices_is_ordered_on_both() -> None:
    if torch.accel.device_count() < 2:
        pytest.skip("the backend has one device")
    for step in range(20):
        first = torch.full((32, 32), float(step), device="accel:0") + 1
        second = torch.zeros(32, 64, device="accel:1")
        second[:, ::2] = first
        first.zero_()
        assert (second * 2).sum().item() == 2 * 1024 * (step + 1)


def test_save_and_load() -> None:
    x = torch.arange(12.0, device="accel").view(3, 4).t()
    file = io.BytesIO()
    torch.save(x, file)
    file.seek(0)
    loaded = torch.load(file)
    assert (loaded.device, loaded.stride()) == (x.device, x.stride())
    assert loaded.cpu().equal(x.cpu())


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_data_loader_pins_batches_of_forked_workers() -> None:
    data = torch.arange(64.0).view(16, 4)
    loader = torch.utils.data.DataLoader(
        data, batch_size=4, num_workers=1, pin_memory=True
    )
    uploads = []
    for batch in loader:
        assert batch.is_pinned()
        uploads.append(batch.to("accel", non_blocking=True))
    assert torch.cat(uploads).cpu().equal(data)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_data_loader_worker_does_not_affect_the_parent() -> None:
    on_device, pinned = torch.ones(4, device="accel"), torch.ones(4).pin_memory()

    def collate(_: object) -> tuple[bool, str]:
        with pytest.raises(RuntimeError) as caught:
            on_device.zero_()
        return torch.ones(1).is_pinned(), str(caught.value)

    loader = torch.utils.data.DataLoader(
        [0], num_workers=1, collate_fn=collate, multiprocessing_context="fork"
    )
    ((is_pinned, message),) = loader
    assert not is_pinned and "fork" in message
    assert on_device.cpu().equal(pinned)


def test_start_fork_and_exit() -> None:
    program = """
        import os, sys
        import accel
        assert "torch" not in sys.modules
        import accel.torch, torch

        def in_child(body):
            if os.fork() == 0:
                try:
                    print(body(), flush=True)
                except RuntimeError as error:
                    print(error, flush=True)
                os._exit(0)
            assert os.wait()[1] == 0

        accel.torch.register_device()
        in_child(lambda: torch.ones(1, device="accel").item())

        tensors = [torch.ones(1024, device="accel") for _ in range(2)]
        in_child(lambda: tensors.pop().cpu())

        # Exit with live objects and work in flight.
        pinned, event = torch.ones(1024).pin_memory(), torch.Event()
        with torch.Stream():
            for _ in range(100):
                tensors[0].copy_(pinned, non_blocking=True).mul_(2)
            event.record()
    """
    output = run_python(program, may_warn=True)
    before_first_use, after_first_use = output.splitlines()[:2]
    assert before_first_use == "1.0"
    assert "fork" in after_first_use
