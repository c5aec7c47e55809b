"""The module `torch.accel`: what PyTorch looks up for a device, as in `torch.cuda`."""

import torch

type _Device = torch.device | str | int | None

current_device = torch.accelerator.current_device_index
current_stream = torch.accelerator.current_stream
set_device = torch.accelerator.set_device_index
synchronize = torch.accelerator.synchronize
Event = torch.Event
Stream = torch.Stream


def _get_index(device: _Device) -> int:
    return int(torch.accelerator._get_device_index(device, optional=True))


def _lazy_init() -> None:
    """Unless this exists, `torch.accelerator.synchronize` silently does nothing."""


def device_count() -> int:
    return int(torch.ops.accel.device_count())


def is_available() -> bool:
    return device_count() > 0


def device(device: _Device) -> torch.accelerator.device_index:
    """Returns a context in which `device` is the current one."""
    return torch.accelerator.device_index(_get_index(device))


def device_id(device: _Device = None) -> str:
    """Returns accel's name for the device, such as "hip:0"."""
    return str(torch.ops.accel.device_id(torch.device("accel", _get_index(device))))


def stream_handle(stream: torch.Stream) -> int:
    """Returns the C interface's `accel_stream`, valid until the process ends."""
    return int(torch.ops.accel.stream_handle(stream))


# Random operators use the CPU's generator, which `torch.manual_seed` seeds anyway,
# also in a forked child.
def manual_seed_all(seed: int) -> None:
    pass


def _is_in_bad_fork() -> bool:
    return False


def get_rng_state(device: _Device = None) -> torch.Tensor:
    return torch.get_rng_state()


def set_rng_state(state: torch.Tensor, device: _Device = None) -> None:
    torch.set_rng_state(state)
