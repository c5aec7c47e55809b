"""Times calls from Python on the host, beside C++ and whichever libraries exist.

Needs the installed package, NumPy and g++. ACCEL_DEVICE names the device.
"""

import ctypes
import importlib
import pathlib
import statistics
import subprocess
import tempfile
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np

import accel

SOURCE = """
extern "C" __global__ void saxpy(float* y, const float* x, float a, int n) {
  if (threadIdx.x < n) y[threadIdx.x] += a * x[threadIdx.x];
}"""
# Few enough calls in a sample that the driver's queue does not fill.
CALLS_PER_SAMPLE = 200
SAMPLE_COUNT = 101

SETUP = """
stream = device.create_stream()
saxpy = device.load_module(SOURCE).get_kernel("saxpy")
y, x = (device.allocate(128).view("float32") for _ in range(2))
host, other_host = np.ones((2, 32), "float32")
column = device.allocate(4096).view("float32", (32, 32))[:, 0]
event = device.create_event(timed=False)
"""
CASES = {
    "launch": "stream.launch(saxpy, y, x, 2.0, 32, block=32)",
    "launch, synchronize": (
        "stream.launch(saxpy, y, x, 2.0, 32, block=32); stream.synchronize()"
    ),
    "launch, NumPy arrays": "stream.launch(saxpy, host, other_host, 0, 32, block=32)",
    "allocate": "stream.allocate(4096)",
    "allocate, view": "stream.allocate(4096).view('float32')",
    "fill": "stream.fill(y, 1)",
    "fill, strided": "stream.fill(column, 1)",
    "copy": "stream.copy(y, x)",
    "copy from NumPy": "stream.copy(y, host)",
    "copy to NumPy": "stream.copy(host, y)",
    "record": "stream.record(event)",
    "callback": "stream.call(int); stream.synchronize()",
}

CUDA_SETUP = """
ty, tx = torch.zeros(2, 32, device="cuda")
on_torch = device.borrow_stream(0)
cy, cx = cupy.zeros((2, 32), "float32")
cupy_saxpy = cupy.RawKernel(SOURCE, "saxpy")
a, n = np.float32(2), np.int32(32)
gpu = core.Device(device.info.index)
gpu.set_current()
core_stream = gpu.create_stream()
options = core.ProgramOptions(arch=device.info.architecture)
core_saxpy = core.Program(SOURCE, "c++", options).compile("cubin").get_kernel("saxpy")
config = core.LaunchConfig(grid=1, block=32)
by, bx = (gpu.allocate(128, stream=core_stream) for _ in range(2))
"""
CUDA_CASES = {
    "cuda.core: launch": "core.launch(core_stream, config, core_saxpy, by, bx, a, n)",
    "CuPy: launch": "cupy_saxpy((1,), (32,), (cy, cx, a, n))",
    "CuPy: launch, synchronize": (
        "cupy_saxpy((1,), (32,), (cy, cx, a, n)); cupy.cuda.Stream.null.synchronize()"
    ),
    "CuPy: empty": "cupy.empty(1024, 'float32')",
    "CuPy: fill": "cy.fill(1)",
    "CuPy: copy": "cupy.copyto(cy, cx)",
    "CuPy: copy from NumPy": "cy.set(host)",
    "CuPy: copy to NumPy": "cy.get(out=host)",
    "CuPy: from_dlpack": "cupy.from_dlpack(ty)",
    "PyTorch: add_": "ty.add_(tx, alpha=2)",
    "PyTorch: fill_": "ty.fill_(1)",
    "launch, PyTorch arrays": "stream.launch(saxpy, ty, tx, 2.0, 32, block=32)",
    "the same, on their stream": "on_torch.launch(saxpy, ty, tx, 2.0, 32, block=32)",
    "launch, CuPy arrays": "stream.launch(saxpy, cy, cx, 2.0, 32, block=32)",
    "the same, on CuPy's stream": "on_torch.launch(saxpy, cy, cx, 2.0, 32, block=32)",
    "fill, PyTorch array": "stream.fill(ty, 1)",
    "fill, on its stream": "on_torch.fill(ty, 1)",
    "copy, PyTorch arrays": "stream.copy(ty, tx)",
    "to PyTorch": "torch.from_dlpack(y)",
    "to CuPy": "cupy.from_dlpack(y)",
}

# Returns the seconds that a number of calls take.
type Case = Callable[[int], float]


def compile_baseline() -> Case:
    package = pathlib.Path(accel.__file__).parent
    source = pathlib.Path(__file__).with_name("launch_loop.cc")
    with tempfile.NamedTemporaryFile() as output:
        flags = ["-std=c++20", "-O2", "-shared", "-fPIC", "-laccel"]
        paths = [f"-I{package}/include", f"-L{package}/lib", f"-o{output.name}"]
        subprocess.run(["g++", str(source), *paths, *flags], check=True)
        function = ctypes.CDLL(output.name).accel_time_launches
    function.restype = ctypes.c_double
    return lambda count: function(SOURCE.encode(), count)


def main() -> None:
    device = accel.open_device()
    names: dict[str, Any] = {"device": device, "np": np, "SOURCE": SOURCE}
    exec(SETUP, names)  # noqa: S102
    statements = CASES
    synchronize: Callable[[], object] = device.synchronize
    if device.info.backend == "cuda":
        for library in "torch", "cupy", "cuda.core":
            names[library.rpartition(".")[2]] = importlib.import_module(library)
        exec(CUDA_SETUP, names)  # noqa: S102
        statements = CASES | CUDA_CASES
        synchronize = names["torch"].cuda.synchronize
    cases: dict[str, Case] = {"C++: launch": compile_baseline()} | {
        name: timeit.Timer(statement, globals=names).timeit
        for name, statement in statements.items()
    }

    samples: dict[str, list[float]] = {name: [] for name in cases}
    for _ in range(SAMPLE_COUNT):
        for name, case in cases.items():
            case(CALLS_PER_SAMPLE // 10)
            synchronize()
            samples[name].append(case(CALLS_PER_SAMPLE) / CALLS_PER_SAMPLE)
            synchronize()
    print(f"{device.info.name}: median µs a call")
    for name, times in samples.items():
        print(f"{name:28}{statistics.median(times) * 1e6:8.2f}")


if __name__ == "__main__":
    main()
