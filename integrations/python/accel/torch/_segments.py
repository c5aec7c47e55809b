"""The C functions of integrations/torch/pool/exports.cc."""

import ctypes
import pathlib
import weakref

import torch

from accel import Code, PauseMode

LIBRARY = ctypes.CDLL(str(pathlib.Path(__file__).with_name("libaccel_torch_pool.so")))
LIBRARY.accel_torch_last_error.restype = ctypes.c_char_p


def _check_code(code: int) -> None:
    if code != Code.OK:
        is_out_of_memory = code == Code.RESOURCE_EXHAUSTED
        error = torch.OutOfMemoryError if is_out_of_memory else RuntimeError
        raise error(LIBRARY.accel_torch_last_error().decode())


class Segments:
    """The memory of one pool, on any of accel's backends.

    Attributes:
        allocator: The addresses of the allocate and free functions for PyTorch.
    """

    def __init__(self, backend: str) -> None:
        slot = ctypes.c_int()
        allocator = (ctypes.c_size_t * 2)()
        _check_code(
            LIBRARY.accel_torch_pool_open(
                backend.encode(), ctypes.byref(slot), allocator
            )
        )
        self._slot = slot
        self.allocator = (allocator[0], allocator[1])
        weakref.finalize(self, LIBRARY.accel_torch_pool_close, slot)

    def pause(self, *, keep: bool, reuse_backup: bool) -> None:
        keep_mode = PauseMode.KEEP_AND_REUSE if reuse_backup else PauseMode.KEEP
        mode = keep_mode if keep else PauseMode.DISCARD
        _check_code(LIBRARY.accel_torch_pool_pause(self._slot, mode))

    def resume(self) -> None:
        _check_code(LIBRARY.accel_torch_pool_resume(self._slot))

    def get_usage(self, device: int = -1) -> tuple[int, int]:
        """Returns the resident and the paused bytes, by default of all devices."""
        usage = (ctypes.c_size_t * 2)()
        _check_code(LIBRARY.accel_torch_pool_get_usage(self._slot, device, usage))
        return usage[0], usage[1]
