"""Parameter types, names and variables from a module's metadata."""

import ctypes
import gc
import pathlib
from typing import Any

import numpy as np
import pytest
from support import download

import accel

SOURCE = """
#include <cuda_fp16.h>
typedef float real_t;
#define REAL float
struct Meters { float value; };
struct Pair { float first, second; };

extern "C" __global__ void store_typedef(real_t* out, real_t value) { *out = value; }
extern "C" __global__ void store_macro(REAL* out, REAL value) { *out = value; }
extern "C" __global__ void store_meters(float* out, Meters m) { *out = m.value; }
extern "C" __global__ void store_pair(float* out, Pair pair) { *out = pair.second; }
template <class T> __global__ void store(float* out, T value) { *out = value; }
template __global__ void store<float>(float*, float);
template __global__ void store<half>(float*, half);

__constant__ int weights[3] = {1, 2, 3};
static __device__ int total;
extern "C" __global__ void add_weight(int index) { total += weights[index]; }
"""
STORED_BUNDLES = pathlib.Path("accel/image/testdata")


@pytest.fixture(scope="module")
def module(device: accel.Device) -> accel.Module:
    return device.load_module(SOURCE)


@pytest.mark.parametrize("value", [2, 2.0, np.int8(2), ctypes.c_double(2)])
@pytest.mark.parametrize(
    "name", ["store_typedef", "store_macro", "store<float>", "store<half>"]
)
def test_launch_converts_a_number_to_the_recorded_type(
    stream: accel.Stream, module: accel.Module, name: str, value: Any
) -> None:
    out = np.zeros(1, "float32")
    stream.launch(module.get_kernel(name), out, value)
    assert out[0] == 2


def test_launch_accepts_a_number_only_for_a_struct_of_one_member(
    stream: accel.Stream, module: accel.Module
) -> None:
    out = np.zeros(1, "float32")
    stream.launch(module.get_kernel("store_meters"), out, 3)
    assert out[0] == 3
    with pytest.raises(TypeError, match="takes a struct of 8 bytes there"):
        stream.launch(module.get_kernel("store_pair"), out, 3)
    with pytest.raises(TypeError, match="argument 1 is memory"):
        stream.launch(module.get_kernel("store_pair"), out, out)


def test_launch_checks_the_dtype_behind_a_typedef(
    stream: accel.Stream, module: accel.Module
) -> None:
    out = np.zeros(1, "int32")
    with pytest.raises(TypeError, match="of int32, and store_typedef takes float32"):
        stream.launch(module.get_kernel("store_typedef"), out, 1)
    stream.launch(module.get_kernel("store_typedef", "void*, real_t"), out, 1)
    assert out.view("float32")[0] == 1


def test_info_describes_the_parameters(module: accel.Module) -> None:
    kernel = module.get_kernel("store_typedef")
    assert kernel.signature == "real_t* out, real_t value"
    assert kernel.info.parameters is not None
    out, value = kernel.info.parameters
    assert (out.kind, out.element_kind) == (accel.ValueKind.POINTER, value.kind)
    assert (out.may_read, out.may_write) == (False, True)
    assert (value.name, value.kind, value.size) == ("value", accel.ValueKind.FLOAT, 4)
    with pytest.raises(ValueError, match="and the kernel has `real_t value`"):
        module.get_kernel("store_typedef", "float*, int")


def test_signature_declares_the_types_of_a_version_1_bundle(
    stream: accel.Stream,
) -> None:
    module = stream.device.load_module(STORED_BUNDLES / "version_1.accel")
    undeclared = module.get_kernel("store_seven")
    assert undeclared.signature is None and undeclared.info.parameters is None
    out = np.zeros(1, "float32")
    stream.launch(undeclared, out, block=2)
    assert out.view("int32")[0] == 7
    with pytest.raises(TypeError, match="takes int32"):
        stream.launch(module.get_kernel("store_seven", "int* out"), out)


def test_version_2_bundle_has_its_own_types(stream: accel.Stream) -> None:
    module = stream.device.load_module(STORED_BUNDLES / "version_2.accel")
    kernel = module.get_kernel("store_seven")
    assert kernel.signature == "int* out"
    out = np.zeros(1, "int32")
    stream.launch(kernel, out, block=2)
    assert out[0] == 7


def test_get_global_returns_the_memory_of_a_variable(stream: accel.Stream) -> None:
    module = stream.device.load_module(SOURCE)
    weights = module.get_global("weights").view("int32")
    total = module.get_global("total").view("int32")
    assert download(stream, weights).tolist() == [1, 2, 3]
    stream.fill(weights[1:], 20)
    stream.copy(total, np.array([100], "int32"))
    stream.launch(module.get_kernel("add_weight"), 2)
    with pytest.raises(accel.NotFoundError, match='nearest names are "weights"'):
        module.get_global("weight")

    del module
    gc.collect()
    stream.device.synchronize()
    assert download(stream, total).tolist() == [120]
