"""DLPack and the CUDA array interface on a GPU, with accel on both sides."""

import contextlib
import ctypes
import os
import pathlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import pytest
from support import Dlpack, download, upload

import accel

pytestmark = pytest.mark.usefixtures("cuda")


def test_dlpack_copy_on_the_device_is_independent(stream: accel.Stream) -> None:
    source = np.arange(6, dtype="int32").reshape(2, 3)
    view = upload(stream, source)
    capsule = view.T.__dlpack__(copy=True)
    stream.fill(view, 0)

    class Exported(Dlpack):
        def __dlpack__(self, **_: Any) -> Any:
            return capsule

    result = np.zeros((3, 2), "int32")
    stream.copy(result, Exported(view))
    np.testing.assert_array_equal(result, source.T)


def test_graph_accepts_a_foreign_device_array(stream: accel.Stream) -> None:
    view = upload(stream, np.zeros(4, "int32"))
    array = Dlpack(view[::2])
    commands = stream.device.create_command_list()
    commands.fill(array, 7)
    graph = commands.compile()
    stream.submit(graph)
    assert download(stream, view).tolist() == [7, 0, 7, 0]
    array._array = view[1::2]
    with pytest.raises(ValueError, match="has been resized or reallocated"):
        stream.submit(graph)


def test_cuda_array_interface_outlives_close(device: accel.Device) -> None:
    with device.allocate(4) as buffer:
        address, _ = buffer.__cuda_array_interface__["data"]
    device.synchronize()
    assert accel.query_pointer(address).kind == accel.MemoryKind.DEVICE
    del buffer
    device.synchronize()
    assert accel.query_pointer(address).kind == accel.MemoryKind.ORDINARY


def test_cuda_array_interface_of_a_view_ends_with_it(device: accel.Device) -> None:
    with device.allocate(4) as buffer:
        view = buffer.view("float32")
        address, _ = view.__cuda_array_interface__["data"]
    device.synchronize()
    assert accel.query_pointer(address).kind == accel.MemoryKind.DEVICE
    del view
    device.synchronize()
    assert accel.query_pointer(address).kind == accel.MemoryKind.ORDINARY


@pytest.fixture
def kernel(device: accel.Device, request: pytest.FixtureRequest) -> accel.Kernel:
    """A kernel whose only parameter is a pointer. It is never run."""
    if (path := os.environ.get("EMBEDDED_BUNDLE")) is None:
        module: accel.Module = request.getfixturevalue("module")
    else:
        module = device.load_module(pathlib.Path(path))
    kernels = map(module.get_kernel, module.list_kernels())
    return next(each for each in kernels if each.info.parameter_sizes == (8,))


@contextlib.contextmanager
def capture_stream(stream: accel.Stream) -> Iterator[None]:
    """Captures the body into a CUDA graph, and expects the capture to stay valid."""
    driver = ctypes.CDLL(os.environ.get("ACCEL_CUDA_LIBRARY", "libcuda.so.1"))
    handles = stream.native()
    native, graph = ctypes.c_void_p(handles.stream), ctypes.c_void_p()
    assert driver.cuCtxSetCurrent(ctypes.c_void_p(handles.context)) == 0
    assert driver.cuStreamBeginCapture_v2(native, 0) == 0
    try:
        yield
    finally:
        assert driver.cuStreamEndCapture(native, ctypes.byref(graph)) == 0
        assert driver.cuGraphDestroy(graph) == 0


@pytest.mark.parametrize("command", ["copy", "launch"])
def test_command_with_a_temporary_is_rejected_during_capture(
    stream: accel.Stream, kernel: accel.Kernel, command: str
) -> None:
    view = upload(stream, np.zeros(12, "int32"))
    with (
        stream.device.borrow_stream(stream) as borrowed,
        capture_stream(stream),
        pytest.raises(accel.Error, match="needs a temporary buffer"),
    ):
        if command == "copy":
            borrowed.copy(view[1:], view[:-1])
        else:
            borrowed.launch(kernel, view[::2])
