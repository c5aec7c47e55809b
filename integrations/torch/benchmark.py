"""Times `accel.torch` beside `torch.cuda`, on a GPU that nothing else is using."""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial

import torch

import accel.torch

MIB, GIB = 1 << 20, 1 << 30


def measure_medians(*actions: Callable[[], object], round_count: int) -> list[float]:
    """Runs the actions in turn, and returns their seconds after a first round."""
    samples: list[list[float]] = [[] for _ in actions]
    for _ in range(round_count + 1):
        for action, seconds in zip(actions, samples, strict=True):
            start = time.perf_counter()
            action()
            seconds.append(time.perf_counter() - start)
    return [statistics.median(seconds[1:]) for seconds in samples]


def make_pinned_copies(device: str, size: int) -> tuple[Callable[[], object], ...]:
    """A blocking download and upload, with the device's own pinned memory."""
    memory = torch.randint(256, (size,), dtype=torch.uint8, device="cuda")
    if device == "cuda":
        host = torch.empty(size, dtype=torch.uint8, pin_memory=True).copy_(memory)
    else:
        host = memory.cpu().pin_memory()
        memory = host.to(device)
    return partial(host.copy_, memory), partial(memory.copy_, host)


def time_pool(total: int, tensor_size: int) -> None:
    pool = accel.torch.MemPool()
    with pool.use():
        tensors = [
            torch.empty(tensor_size, dtype=torch.uint8, device="cuda").random_()
            for _ in range(total // tensor_size)
        ]
    size = pool.resident_bytes
    checksums = [tensor.view(torch.int64).sum().item() for tensor in tensors]
    print(f"{len(tensors)} tensors of {tensor_size // MIB} MiB")

    free, start = torch.cuda.mem_get_info()[0], time.perf_counter()
    pool.pause()
    first = time.perf_counter() - start
    returned = (torch.cuda.mem_get_info()[0] - free) / size
    print(f"  first pause  {first * 1e3:7.1f} ms, {returned:.2%} returned")
    pool.resume()

    times = measure_medians(
        pool.pause, pool.resume, *make_pinned_copies("cuda", GIB), round_count=5
    )
    assert checksums == [tensor.view(torch.int64).sum().item() for tensor in tensors]
    for name, seconds, copy in zip(["pause", "resume"], times, times[2:], strict=False):
        print(
            f"  {name:12} {seconds * 1e3:7.1f} ms, {size / seconds / 1e9:.1f} GB/s: "
            f"{size / seconds / (GIB / copy):.1%} of a pinned copy's "
            f"{GIB / copy / 1e9:.1f}"
        )
    pause, resume = measure_medians(
        partial(pool.pause, keep=False), pool.resume, round_count=3
    )
    print(f"  discarding   {pause * 1e3:7.1f} ms, and {resume * 1e3:.1f} ms to resume")


def time_device() -> None:
    accel.torch.register_device()
    for size in (16 * MIB, 256 * MIB):
        copies = make_pinned_copies("accel", size) + make_pinned_copies("cuda", size)
        rates = [
            size / seconds / 1e9 for seconds in measure_medians(*copies, round_count=21)
        ]
        for name, accel_rate, cuda_rate in zip(
            ["down", "up"], rates, rates[2:], strict=False
        ):
            print(
                f"pinned {name}load of {size // MIB} MiB: {accel_rate:.1f} GB/s, "
                f"{accel_rate / cuda_rate:.1%} of torch.cuda's {cuda_rate:.1f}"
            )

    def allocate(device: torch.device) -> Callable[[], object]:
        return partial(torch.empty, 1024, device=device)

    def record(device: torch.device) -> Callable[[], object]:
        return partial(torch.Event(device).record, torch.Stream(device))

    def repeat(call: Callable[[], object]) -> None:
        for _ in range(1000):
            call()

    for make in (allocate, record):
        calls = [make(torch.device(name, 0)) for name in ("accel", "cuda")]
        accel_time, cuda_time = measure_medians(
            *(partial(repeat, call) for call in calls), round_count=21
        )
        print(
            f"{make.__name__}: {accel_time * 1e3:.2f} us; "
            f"torch.cuda {cuda_time * 1e3:.2f} us"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["pool", "device"])
    if parser.parse_args().part == "device":
        time_device()
    else:
        for tensor_size in (1024 * MIB, 128 * MIB, 20 * MIB):
            time_pool(4 * GIB, tensor_size)


if __name__ == "__main__":
    main()
