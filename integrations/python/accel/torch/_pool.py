"""A torch.cuda.MemPool that can release its memory temporarily."""

import contextlib
import ctypes
import functools
from collections.abc import Iterator
from typing import Self

import torch

from accel.torch._segments import Segments


@functools.cache
def _wrap_allocator(allocate: int, free: int) -> object:
    allocator = torch._C._cuda_customAllocator(allocate, free)
    # PyTorch uses it without owning it, even while the interpreter shuts down.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(allocator))
    return allocator


class MemPool(torch.cuda.MemPool):  # type: ignore[misc]
    """A pool whose tensors keep their addresses while their memory is released.

    CUDA graphs that were captured before a pause work again after it. Using a
    tensor while its pool is paused is an illegal memory access.
    """

    def __new__(cls) -> Self:
        if not torch.cuda.is_available():
            raise RuntimeError(
                f"MemPool needs a CUDA or ROCm device; PyTorch {torch.__version__} "
                "has none"
            )
        return super().__new__(cls)  # type: ignore[no-any-return]

    def __init__(self) -> None:
        self._segments = Segments("hip" if torch.version.hip else "cuda")
        super().__init__(_wrap_allocator(*self._segments.allocator))

    @contextlib.contextmanager
    def use(self, device: torch.device | int | None = None) -> Iterator[None]:
        """Like `torch.cuda.use_mem_pool`, but raises while the pool is paused.

        PyTorch would then allocate new tensors from unmapped memory.
        """
        if paused := self.paused_bytes:
            raise RuntimeError(f"{paused} bytes of the pool are paused; resume it")
        with torch.cuda.use_mem_pool(self, device):
            yield

    def pause(self, *, keep: bool = True, reuse_backup: bool = True) -> None:
        """Waits for the pool's devices, and returns its memory to the driver.

        Args:
            keep: Saves the contents in pinned host memory. Otherwise they are
                undefined after `resume`.
            reuse_backup: Keeps that host memory after `resume` for the next
                pause, since pinning it takes far longer than copying to it.
        """
        if torch.cuda.is_current_stream_capturing():
            raise RuntimeError("a pool cannot pause while a graph is being captured")
        for device in range(torch.cuda.device_count()):
            resident, _ = self._segments.get_usage(device)
            if resident:
                torch.cuda.synchronize(device)
        self._segments.pause(keep=keep, reuse_backup=reuse_backup)

    def resume(self) -> None:
        """Maps memory again at the same addresses, ready for use on any stream.

        Raises:
            torch.OutOfMemoryError: The pool is still paused; the call can be retried.
        """
        try:
            self._segments.resume()
        except torch.OutOfMemoryError:
            # PyTorch may be holding memory that no tensor uses.
            torch.cuda.empty_cache()
            self._segments.resume()

    @property
    def resident_bytes(self) -> int:
        """The device memory that the pool has now."""
        return self._segments.get_usage()[0]

    @property
    def paused_bytes(self) -> int:
        """The device memory that `resume` needs."""
        return self._segments.get_usage()[1]

    def __repr__(self) -> str:
        resident, paused = self._segments.get_usage()
        return f"MemPool(resident_bytes={resident}, paused_bytes={paused})"
