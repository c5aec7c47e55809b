"""Times PyTorch on the narrow fills and the batches of `accel bench`."""

import statistics
import time
from collections.abc import Callable
from functools import partial

import torch

# Element type, width in elements, height, pitch in bytes.
SHAPES = [
    (torch.uint8, 64, 1 << 20, 256),
    (torch.int16, 128, 1 << 20, 512),
    (torch.int32, 16, 1 << 20, 512),
    (torch.int32, 1, 1 << 22, 64),
    (torch.uint8, 3, 1 << 22, 4),
]
ENTRY_COUNT = 1000
ENTRY_BYTES = 4096
CALLS_PER_SAMPLE = 100
SAMPLES = 15


def measure_median_us(call: Callable[[], object]) -> float:
    """Times calls back to back until the last has finished, as `accel bench` does."""
    samples = []
    for _ in range(SAMPLES):
        start = time.perf_counter()
        for _ in range(CALLS_PER_SAMPLE):
            call()
        torch.cuda.synchronize()
        samples.append((time.perf_counter() - start) * 1e6 / CALLS_PER_SAMPLE)
    return statistics.median(samples)


def time_fills() -> None:
    """Prints the median of `fill_` on a strided view of each shape."""
    for dtype, width, height, pitch in SHAPES:
        size = dtype.itemsize
        rows = torch.zeros(height, pitch // size, dtype=dtype, device="cuda")
        median = measure_median_us(partial(rows[:, :width].fill_, 1))
        print(f"{size} B x {width} x {height}, pitch {pitch}: {median:.1f} us")


def time_batches() -> None:
    """Prints the median of each `_foreach` call, with a tensor for each entry."""
    targets, sources = (
        [torch.ones(ENTRY_BYTES // 4, device="cuda") for _ in range(ENTRY_COUNT)]
        for _ in range(2)
    )
    calls = {
        "_foreach_zero_": partial(torch._foreach_zero_, targets),
        "_foreach_copy_": partial(torch._foreach_copy_, targets, sources),
    }
    for name, call in calls.items():
        print(
            f"{name}, {ENTRY_COUNT} x {ENTRY_BYTES} B: {measure_median_us(call):.1f} us"
        )


if __name__ == "__main__":
    time_fills()
    time_batches()
