"""The pool inside PyTorch, which needs a GPU that nothing else is using."""

import gc
from collections.abc import Iterator

import pytest
import torch
from support import get_resident_bytes, run_python
from torch import nn

from accel.torch import MemPool

pytestmark = pytest.mark.skipif(
    not torch.cuda.is_available(), reason="PyTorch has no CUDA or ROCm device"
)

MIB = 1 << 20
# For `torch.cuda._sleep`: about a fifth of a second.
BUSY_CYCLES = 400_000_000


def get_free_memory() -> int:
    return int(torch.cuda.mem_get_info()[0])


def allocate(pool: MemPool, size: int) -> torch.Tensor:
    with pool.use():
        return torch.empty(size, dtype=torch.uint8, device="cuda")


@pytest.fixture(autouse=True)
def clean_device() -> Iterator[None]:
    yield
    gc.collect()
    torch.cuda.synchronize()
    torch.cuda.empty_cache()


class CapturedModel:
    """Weights, inputs and a graph's own tensors, all in one pool."""

    @torch.no_grad()  # type: ignore[untyped-decorator]
    def __init__(self, width: int) -> None:
        self.pool = MemPool()
        with self.pool.use(), torch.device("cuda"):
            layers = [(nn.Linear(width, width), nn.GELU()) for _ in range(8)]
            self.model = nn.Sequential(*sum(layers, ()))
            self.input = torch.randn(256, width)
        # cuBLAS keeps a workspace for each stream, which must not be in the pool.
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            self.model(self.input)
        before = self.pool.resident_bytes
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph, pool=self.pool.id, stream=stream):
            self.output = self.model(self.input)
        assert self.pool.resident_bytes > before, "nothing was allocated mid-capture"

    def replay(self) -> torch.Tensor:
        self.output.fill_(float("nan"))
        self.graph.replay()
        return self.output.cpu()


def test_graph_replays_after_a_pause() -> None:
    captured = CapturedModel(width=8192)
    expected, size = captured.replay(), captured.pool.resident_bytes
    torch.testing.assert_close(expected, captured.model(captured.input).cpu())
    before = get_free_memory()
    captured.pool.pause()
    returned = get_free_memory() - before
    print(f"{returned} of {size} bytes returned")
    assert returned >= 0.99 * size
    assert (captured.pool.resident_bytes, captured.pool.paused_bytes) == (0, size)

    # Another workload allocates all the memory and overwrites it.
    torch.empty(get_free_memory() - 64 * MIB, dtype=torch.uint8, device="cuda").fill_(
        255
    )
    captured.pool.resume()
    assert captured.replay().equal(expected)


def test_pause_and_resume_cycles_do_not_leak() -> None:
    def cycle() -> tuple[int, int]:
        captured.pool.pause()
        captured.pool.resume()
        assert captured.replay().equal(expected)
        return get_free_memory(), get_resident_bytes()

    captured = CapturedModel(width=2048)
    expected = captured.replay()
    (free, host), *_, (last_free, last_host) = (cycle() for _ in range(100))
    print(f"device {free - last_free:+} bytes, host {last_host - host:+} bytes")
    assert last_free >= free
    assert last_host - host < 32 * MIB


def test_pause_waits_for_every_stream() -> None:
    pool = MemPool()
    x = allocate(pool, 64 * MIB).zero_()
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(BUSY_CYCLES)
        x.fill_(7)
    pool.pause()
    pool.resume()
    assert x.eq(7).all()


def test_free_waits_for_its_stream_and_returns_the_memory() -> None:
    pool = MemPool()
    with torch.cuda.stream(torch.cuda.Stream()):
        x = allocate(pool, 1024 * MIB).zero_()
        torch.cuda._sleep(BUSY_CYCLES)
        x.fill_(7)
    before = get_free_memory()
    del x, pool
    torch.cuda.empty_cache()
    assert get_free_memory() - before >= 1024 * MIB
    torch.cuda.synchronize()


@pytest.mark.parametrize("on_captured_stream", [False, True])
def test_free_does_not_invalidate_a_capture(on_captured_stream: bool) -> None:
    pool, stream, graph = MemPool(), torch.cuda.Stream(), torch.cuda.CUDAGraph()
    with torch.cuda.stream(stream if on_captured_stream else None):
        freed_tensor = allocate(pool, 1024 * MIB)
    counter = torch.zeros(1, device="cuda").add_(0)
    del pool
    with torch.cuda.graph(graph, stream=stream):
        before = get_free_memory()
        del freed_tensor
        torch.cuda.empty_cache()
        counter.add_(1)
    graph.replay()
    assert counter.item() == 1
    MemPool().resume()  # Any call releases the frees that a capture deferred.
    assert get_free_memory() - before >= 1000 * MIB


def test_resume_that_runs_out_of_memory_can_be_retried() -> None:
    pool = MemPool()
    tensors = [allocate(pool, 128 * MIB).fill_(i) for i in range(8)]
    pool.pause()
    other_tensor = torch.empty(
        get_free_memory() - 512 * MIB, dtype=torch.uint8, device="cuda"
    )
    before = get_free_memory()
    with pytest.raises(torch.OutOfMemoryError):
        pool.resume()
    assert (pool.resident_bytes, get_free_memory()) == (0, before)
    del other_tensor
    pool.resume()
    assert all(tensor.eq(i).all() for i, tensor in enumerate(tensors))


def test_invalid_calls_are_rejected() -> None:
    pool = MemPool()
    with pytest.raises(torch.OutOfMemoryError):
        allocate(pool, torch.cuda.mem_get_info()[1])
    x = allocate(pool, MIB).zero_()
    with torch.cuda.graph(torch.cuda.CUDAGraph()):
        x.add_(1)
        with pytest.raises(RuntimeError, match="being captured"):
            pool.pause()
    pool.pause(keep=False)
    with pytest.raises(RuntimeError, match="paused"):
        allocate(pool, MIB)


def test_exit_with_live_pools() -> None:
    program = """
        import torch, accel.torch
        pools, tensors = [accel.torch.MemPool() for _ in range(3)], []
        for pool in pools:
            with pool.use():
                tensors.append(torch.ones(1 << 20, device="cuda"))
        pools[0].pause()
        del pool, pools[2]
    """
    run_python(program, may_warn=True)
