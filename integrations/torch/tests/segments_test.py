"""The pool's library without a GPU, called as PyTorch's allocator calls it."""

import ctypes
import os
from collections.abc import Iterator

import pytest
import torch
from support import get_resident_bytes

import accel
from accel.torch import MemPool
from accel.torch._segments import Segments

MIB = 1 << 20
_ARGUMENTS = (ctypes.c_size_t, ctypes.c_int, ctypes.c_void_p)


class Pool(Segments):
    def __init__(self, backend: str = "cpu") -> None:
        super().__init__(backend)
        allocate, free = self.allocator
        self._allocate = ctypes.CFUNCTYPE(ctypes.c_void_p, *_ARGUMENTS)(allocate)
        self._free = ctypes.CFUNCTYPE(None, ctypes.c_void_p, *_ARGUMENTS)(free)
        self.live: dict[int, tuple[int, int]] = {}

    def allocate(self, size: int, device: int = 0) -> int:
        """Returns 0 on failure."""
        address: int = self._allocate(size, device, None) or 0
        if address:
            self.live[address] = (size, device)
        return address

    def free(self, address: int, stream: int | None = None) -> None:
        self._free(address, *self.live.pop(address), stream)

    def free_all(self) -> None:
        for address in list(self.live):
            self.free(address)


@pytest.fixture
def pool() -> Iterator[Pool]:
    pool = Pool()
    yield pool
    pool.free_all()
    assert pool.get_usage() == (0, 0)


@pytest.fixture
def other_pool() -> Iterator[Pool]:
    pool = Pool()
    yield pool
    pool.free_all()


def view_as_tensor(address: int, size: int) -> torch.Tensor:
    memory = (ctypes.c_char * size).from_address(address)
    return torch.frombuffer(memory, dtype=torch.uint8)


def get_free_memory(device: str = "cpu") -> int:
    free = accel.open_device(device).get_memory_usage().free
    assert free is not None
    return free


@pytest.mark.parametrize("reuse_backup", [False, True])
def test_resume_preserves_contents_and_addresses(
    pool: Pool, reuse_backup: bool
) -> None:
    sizes = [(2 * MIB, 0), (20 * MIB, 0), (2 * MIB, 1), (100, 0)]
    tensors = [view_as_tensor(pool.allocate(*size), size[0]) for size in sizes]
    total, _ = pool.get_usage()
    assert pool.get_usage(1) == (2 * MIB, 0)
    for _ in range(2):
        expected = [tensor.random_().clone() for tensor in tensors]
        before = get_free_memory()
        for _ in range(2):
            pool.pause(keep=True, reuse_backup=reuse_backup)
            assert pool.get_usage() == (0, total)
        assert get_free_memory() - before >= total - 2 * MIB
        for _ in range(2):
            pool.resume()
            assert pool.get_usage() == (total, 0)
        assert all(map(torch.equal, tensors, expected))


def test_discarding_returns_the_pages_to_the_system(pool: Pool) -> None:
    tensor = view_as_tensor(pool.allocate(64 * MIB), 64 * MIB).fill_(1)
    before = get_resident_bytes()
    pool.pause(keep=False, reuse_backup=True)
    assert before - get_resident_bytes() >= 60 * MIB
    pool.resume()
    assert tensor.fill_(2)[-1] == 2


def test_pools_pause_independently(pool: Pool, other_pool: Pool) -> None:
    pool.allocate(2 * MIB)
    tensor = view_as_tensor(other_pool.allocate(4 * MIB), 4 * MIB).fill_(5)
    pool.pause(keep=False, reuse_backup=True)
    assert (pool.get_usage(), other_pool.get_usage()) == ((0, 2 * MIB), (4 * MIB, 0))
    assert tensor.eq(5).all()


def test_segments_are_allocated_and_freed_while_paused(pool: Pool) -> None:
    kept, dropped = pool.allocate(2 * MIB), pool.allocate(8 * MIB)
    view_as_tensor(kept, MIB).fill_(1)
    pool.pause(keep=True, reuse_backup=True)
    pool.free(dropped)
    new = view_as_tensor(pool.allocate(4 * MIB), MIB).fill_(2)
    assert pool.get_usage() == (4 * MIB, 2 * MIB)
    pool.resume()
    assert pool.get_usage() == (6 * MIB, 0)
    assert view_as_tensor(kept, MIB).eq(1).all() and new.eq(2).all()


@pytest.mark.parametrize("reuse_backup", [False, True])
def test_resume_that_runs_out_of_memory_changes_nothing(
    pool: Pool, other_pool: Pool, reuse_backup: bool
) -> None:
    tensors = [
        view_as_tensor(pool.allocate(2 * MIB), 2 * MIB).fill_(i) for i in range(16)
    ]
    pool.pause(keep=True, reuse_backup=reuse_backup)
    while other_pool.allocate(16 * MIB):
        pass
    other_pool.free(
        next(iter(other_pool.live))
    )  # Enough for some segments, but not for all.
    before = get_free_memory()
    with pytest.raises(torch.OutOfMemoryError, match="bytes"):
        pool.resume()
    assert pool.get_usage() == (0, 32 * MIB)
    assert get_free_memory() == before
    other_pool.free_all()
    pool.resume()
    assert all(tensor.eq(i).all() for i, tensor in enumerate(tensors))


def test_pause_and_resume_cycles_do_not_leak(pool: Pool) -> None:
    def cycle(step: int) -> tuple[int, int]:
        transient = pool.allocate(2 * MIB)
        pool.pause(keep=True, reuse_backup=step % 2 == 0)
        pool.resume()
        pool.free(transient)
        return get_free_memory(), get_resident_bytes()

    tensor = view_as_tensor(pool.allocate(2 * MIB), 2 * MIB).fill_(9)
    (free, resident), *_, (last_free, last_resident) = map(cycle, range(100))
    assert last_free >= free
    assert last_resident - resident < 20 * MIB
    assert tensor.eq(9).all()


def test_failed_allocation_returns_null(
    pool: Pool, capfd: pytest.CaptureFixture[str]
) -> None:
    assert pool.allocate(2**64 - 1) == pool.allocate(get_free_memory() + 64 * MIB) == 0
    assert capfd.readouterr().err == ""
    assert pool.allocate(MIB, device=99) == 0
    assert "cpu:99" in capfd.readouterr().err


def test_deleted_pool_keeps_its_slot_while_it_has_segments() -> None:
    deleted_pool = Pool()
    address, allocator, free = (
        deleted_pool.allocate(MIB),
        deleted_pool.allocator,
        deleted_pool._free,
    )
    del deleted_pool
    pools = []
    with pytest.raises(RuntimeError, match="64 pools, the limit"):
        while True:
            pools.append(Pool())
    assert allocator not in {pool.allocator for pool in pools}
    free(address, MIB, 0, None)
    assert Pool().allocator == allocator


@pytest.mark.skipif("FAKE_GPU_TARGETS" not in os.environ, reason="no fake HIP driver")
def test_on_the_hip_runtime_during_a_capture() -> None:
    pool = Pool("hip")
    kept, dropped = pool.allocate(2 * MIB), pool.allocate(8 * MIB)
    hip = ctypes.CDLL(os.environ["ACCEL_HIP_LIBRARY"])
    stream, graph = ctypes.c_void_p(), ctypes.c_void_p()
    assert hip.hipStreamCreateWithFlags(ctypes.byref(stream), 1) == 0
    before = get_free_memory("hip")

    assert hip.hipStreamBeginCapture(stream, 0) == 0
    assert pool.allocate(2 * MIB)
    pool.free(dropped, stream.value)
    assert get_free_memory("hip") == before - 2 * MIB
    assert hip.hipStreamEndCapture(stream, ctypes.byref(graph)) == 0

    def copy(dst: object, src: object) -> None:
        assert hip.hipMemcpy(dst, src, ctypes.c_size_t(4), 4) == 0

    copy(ctypes.c_void_p(kept), b"kept")
    pool.pause(keep=True, reuse_backup=True)
    assert get_free_memory("hip") == before + 10 * MIB
    pool.resume()
    copy(text := ctypes.create_string_buffer(4), ctypes.c_void_p(kept))
    assert text.raw == b"kept"
    pool.free_all()


def test_mem_pool_requires_a_gpu() -> None:
    if torch.cuda.is_available():
        pytest.skip("PyTorch has a GPU")
    with pytest.raises(RuntimeError, match="CUDA or ROCm"):
        MemPool()
