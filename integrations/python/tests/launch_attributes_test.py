"""Launch attributes, occupancy and managed memory."""

import numpy as np
import pytest

import accel

SOURCE = """
#include <cooperative_groups.h>

// Replaces each block's value with that of the next block.
extern "C" __global__ void rotate(int* values) {
  const int next = values[(blockIdx.x + 1) % gridDim.x];
  cooperative_groups::this_grid().sync();
  values[blockIdx.x] = next;
}

extern "C" __global__ void increment(int* value) {
  cudaGridDependencySynchronize();
  ++*value;
}
"""


@pytest.fixture(scope="module")
def kernels(device: accel.Device) -> accel.Module:
    return device.load_module(SOURCE)


def test_cooperative_launch_on_managed_memory(
    device: accel.Device, stream: accel.Stream, kernels: accel.Module
) -> None:
    if not (device.info.cooperative_launch and device.info.managed_memory):
        pytest.skip("needs cooperative_launch and managed_memory")
    rotate = kernels.get_kernel("rotate")
    assert rotate.info.requires_cooperative_launch
    count = rotate.get_occupancy(block=1).max_cooperative_blocks
    buffer = device.allocate_managed(4 * count)
    assert accel.query_pointer(buffer.address).kind == accel.MemoryKind.MANAGED
    np.asarray(buffer).view(np.int32)[:] = np.arange(count)

    with pytest.raises(accel.Error, match="cooperative is false"):
        stream.launch(rotate, buffer, grid=count)
    with pytest.raises(accel.Error, match=f"takes at most {count}"):
        stream.launch(rotate, buffer, grid=count + 1, cooperative=True)
    stream.launch(rotate, buffer, grid=count, cooperative=True)
    commands = device.create_command_list()
    index = commands.launch(rotate, buffer, grid=0, cooperative=True)
    graph = commands.compile()
    graph.update_launch(index, buffer, grid=count, cooperative=True)
    stream.submit(graph)
    stream.submit(graph)
    values = np.asarray(buffer).view(np.int32)
    assert values.tolist() == np.roll(np.arange(count), -3).tolist()


def test_launch_checks_attributes(stream: accel.Stream, kernels: accel.Module) -> None:
    increment = kernels.get_kernel("increment")
    value = np.zeros(1, np.int32)
    stream.launch(increment, value, dependent=True, cluster=(1, 1))
    with pytest.raises(TypeError, match="dependent must be True or False, not 1"):
        stream.launch(increment, value, dependent=1)  # type: ignore[arg-type]
    with pytest.raises(accel.Error, match=r"cluster is \(0, 1, 1\)"):
        stream.launch(increment, value, cluster=0)
    with pytest.raises(accel.Error, match="cluster"):
        stream.launch(increment, value, grid=3, cluster=2)
    stream.synchronize()
    assert value[0] == 1


def test_kernel_queries(kernels: accel.Module) -> None:
    kernel = kernels.get_kernel("increment")
    limit = kernel.info.max_dynamic_shared_memory
    threads = kernel.suggest_block_threads(shared_memory_per_thread=limit // 100)
    assert 0 < threads <= 100
    assert kernel.get_occupancy(block=threads).blocks_per_compute_unit >= 1
    assert kernel.native() not in {0, kernels.get_kernel("rotate").native()}
