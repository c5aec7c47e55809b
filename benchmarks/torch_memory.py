"""PyTorch's side of memory_benchmark.cc, under the PYTORCH_CUDA_ALLOC_CONF that is set.

grow            the growing cache, with torch.cat
MODEL [TRACE]   trains a model on batches of varying size, prints its peak memory,
                and writes its allocations to TRACE
"""

import argparse
import itertools
import os
import random
import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import nn

MIB = 1 << 20
STEPS = 40

Batch = tuple[torch.Tensor, torch.Tensor]
Workload = tuple[nn.Module, Callable[[random.Random], Batch]]


def print_result(name: str, result: str) -> None:
    config = os.environ.get("PYTORCH_CUDA_ALLOC_CONF") or "default"
    print(f"{name} [{config}]: {result}")


def grow() -> None:
    chunk = torch.ones(MIB, dtype=torch.uint8, device="cuda")
    buffers = [chunk[:0]] * 16
    torch.cat([chunk, chunk])
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(400):
        for i, buffer in enumerate(buffers):
            buffers[i] = torch.cat([buffer, chunk])
    torch.cuda.synchronize()
    seconds = time.perf_counter() - start
    ratio = torch.cuda.max_memory_reserved() / sum(b.numel() for b in buffers)
    print_result("grow", f"{seconds * 1e3:.0f} ms, reserved/used {ratio:.3f}")


def transformer() -> Workload:
    """6 layers of width 512; 4 to 48 sequences of 64 to 384 tokens."""
    vocabulary_size = 16384
    layer = nn.TransformerEncoderLayer(512, 8, 2048, batch_first=True)
    model = nn.Sequential(
        nn.Embedding(vocabulary_size, 512),
        nn.TransformerEncoder(layer, 6, enable_nested_tensor=False),
        nn.Linear(512, vocabulary_size),
        nn.Flatten(0, 1),
    )

    def make_batch(rng: random.Random) -> Batch:
        shape = (rng.randint(4, 48), rng.randint(64, 384))
        tokens = torch.randint(vocabulary_size, shape, device="cuda")
        return tokens, tokens.roll(-1, 1).flatten()

    return model, make_batch


def convnet() -> Workload:
    """Ten convolutions with batch norm; 8 to 64 images of 96 to 224 pixels a side."""
    model = nn.Sequential()
    widths = [3, 64, 64, 128, 128, 256, 256, 512, 512, 512, 512]
    for i, (in_channels, out_channels) in enumerate(itertools.pairwise(widths)):
        model.append(
            nn.Conv2d(in_channels, out_channels, 3, stride=2 - i % 2, padding=1)
        )
        model.extend([nn.BatchNorm2d(out_channels), nn.ReLU()])
    model.extend([nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 100)])

    def make_batch(rng: random.Random) -> Batch:
        count, side = rng.randint(8, 64), 32 * rng.randint(3, 7)
        images = torch.randn(count, 3, side, side, device="cuda")
        return images, torch.randint(100, (count,), device="cuda")

    return model, make_batch


def write_trace(path: Path) -> None:
    events = torch.cuda.memory._snapshot()["device_traces"][0]
    path.write_text(
        "".join(
            f"{event['addr']} {event['size'] if event['action'] == 'alloc' else 0}\n"
            for event in events
            if event["action"] in ("alloc", "free_completed")
        )
    )


def train(workload: Callable[[], Workload], trace: Path | None) -> None:
    if trace:
        torch.cuda.memory._record_memory_history(context=None)
    model, make_batch = workload()
    optimizer = torch.optim.AdamW(model.cuda().parameters())
    rng = random.Random(1)
    for _ in range(STEPS):
        inputs, targets = make_batch(rng)
        nn.functional.cross_entropy(model(inputs), targets).backward()
        optimizer.step()
        optimizer.zero_grad()
    torch.cuda.synchronize()
    print_result(
        workload.__name__,
        f"peak used {torch.cuda.max_memory_allocated() / MIB:.0f} MiB, "
        f"reserved {torch.cuda.max_memory_reserved() / MIB:.0f} MiB",
    )
    if trace:
        write_trace(trace)


def main() -> None:
    models = {model.__name__: model for model in (transformer, convnet)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=["grow", *models])
    parser.add_argument("trace", nargs="?", type=Path)
    arguments = parser.parse_args()
    if arguments.workload == "grow":
        grow()
    else:
        train(models[arguments.workload], arguments.trace)


if __name__ == "__main__":
    main()
