"""PyTorch's tensors as operands of accel's commands, and accel's memory as tensors."""

import sys
from collections.abc import Callable, Iterator

import pytest
import torch
from support import download, run_python

import accel


@pytest.fixture
def stream() -> Iterator[accel.Stream]:
    with accel.open_device().create_stream() as stream:
        yield stream


@pytest.fixture(params=["cpu", "cuda"])
def tensor_device(request: pytest.FixtureRequest, stream: accel.Stream) -> str:
    """The PyTorch device of the tensors."""
    if request.param == "cuda" and stream.device.info.backend != "cuda":
        pytest.skip("needs a CUDA device")
    return str(request.param)


@pytest.fixture(scope="module")
def double_kernel() -> accel.Kernel:
    source = """extern "C" __global__ void twice(float* y, const float* x) {
      y[threadIdx.x] = 2 * x[threadIdx.x];
    }"""
    return accel.open_device().load_module(source).get_kernel("twice")


def wrap_tensor(device: accel.Device, tensor: torch.Tensor) -> accel.Buffer:
    return device.register_host(tensor) if tensor.is_cpu else device.borrow(tensor)


def test_tensors_are_filled_launched_on_and_exported(
    stream: accel.Stream, double_kernel: accel.Kernel, tensor_device: str
) -> None:
    y, x = torch.zeros(2, 2, 3, device=tensor_device)
    stream.fill(x[:, ::2], 1)
    stream.launch(double_kernel, y.T, x.T, block=6)
    assert y.tolist() == [[2, 0, 2]] * 2

    halves = stream.device.allocate_host(4).view(torch.bfloat16)
    stream.fill(halves, 0.3)
    assert torch.from_dlpack(halves).equal(torch.full((2,), 0.3).bfloat16())


@pytest.mark.parametrize("is_wrapped", [False, True])
@pytest.mark.parametrize("command", ["fill", "copy", "batch", "launch", "graph"])
def test_write_to_a_saved_tensor_fails_the_backward_pass(
    stream: accel.Stream,
    double_kernel: accel.Kernel,
    tensor_device: str,
    command: str,
    is_wrapped: bool,
) -> None:
    weight = torch.ones(4, device=tensor_device, requires_grad=True)
    written, read = (
        torch.ones(4, device=tensor_device),
        torch.ones(4, device=tensor_device),
    )
    dst, src = (
        wrap_tensor(stream.device, tensor) if is_wrapped else tensor
        for tensor in (written, read)
    )
    commands = stream.device.create_command_list()
    commands.copy(dst, src)
    graph = commands.compile()
    saves_written, saves_read = ((weight * each).sum() for each in (written, read))
    calls: dict[str, Callable[[], object]] = {
        "fill": lambda: stream.fill(dst, 0),
        "copy": lambda: stream.copy(dst, src),
        "batch": lambda: stream.copy_batch([accel.CopyDesc(dst, src, 4)] * 2),
        "launch": lambda: stream.launch(double_kernel, dst, src, block=4),
        "graph": lambda: stream.submit(graph),
    }
    calls[command]()
    stream.synchronize()
    saves_read.backward()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        saves_written.backward()


def test_version_increment_runs_no_python_function(stream: accel.Stream) -> None:
    first, second, source = (torch.ones(4) for _ in range(3))
    descs = [accel.CopyDesc(each, source, 4) for each in (first, second)]
    stream.copy_batch(descs)
    called: list[str] = []
    sys.setprofile(lambda frame, *_: called.append(frame.f_code.co_name))
    try:
        stream.copy_batch(descs)
    finally:
        sys.setprofile(None)
    assert "increment_version" not in called
    assert (first._version, second._version, source._version) == (2, 2, 0)


def test_version_increment_falls_back_to_the_public_function() -> None:
    output = run_python("""
        import accel, torch

        del torch._C._increment_version
        torch.autograd.graph.increment_version = print
        accel.open_device().create_stream().fill(torch.zeros(1), 3)
    """)
    assert output == "tensor([3.])\n"


def test_rejected_write_keeps_the_version(
    stream: accel.Stream, tensor_device: str
) -> None:
    tensor = torch.ones(4, device=tensor_device)
    with pytest.raises(TypeError, match="does not convert"):
        stream.copy(tensor, torch.ones(4, dtype=torch.int32))
    assert tensor._version == 0


def test_inference_tensor_is_writable(stream: accel.Stream, tensor_device: str) -> None:
    with torch.inference_mode():
        tensor = torch.zeros(2, device=tensor_device)
    stream.fill(tensor, 3)
    assert tensor.tolist() == [3, 3]


def test_negated_and_conjugated_views_are_read_with_their_sign(
    stream: accel.Stream, tensor_device: str
) -> None:
    conjugate = torch.tensor([1 + 2j, 3 + 4j], device=tensor_device).conj()
    negated = torch._neg_view(torch.tensor([1.0, 2.0], device=tensor_device))
    for source in conjugate, conjugate.imag, conjugate[:1].imag, negated:
        result = torch.zeros(source.shape, dtype=source.dtype)
        stream.copy(result, source)
        assert result.tolist() == source.tolist()
        with pytest.raises(ValueError, match=r"dst has is_(neg|conj)\(\) set"):
            stream.fill(source, 1)
        with pytest.raises(ValueError, match=r"has is_(neg|conj)\(\) set"):
            wrap_tensor(stream.device, source)


def test_buffer_outlives_its_tensors_conversion(
    stream: accel.Stream, tensor_device: str
) -> None:
    model = torch.nn.Linear(256, 256, device=tensor_device)
    expected = model.weight.detach().cpu().numpy().tobytes()
    with wrap_tensor(stream.device, model.weight) as buffer:
        model.half()
        assert download(stream, buffer).tobytes() == expected


def test_buffer_is_rejected_once_its_storage_is_reallocated(
    stream: accel.Stream, tensor_device: str
) -> None:
    tensor = torch.ones(1024, device=tensor_device)
    with wrap_tensor(stream.device, tensor) as buffer:
        if tensor_device == "cpu":
            with pytest.raises(RuntimeError, match="not resizable"):
                tensor.resize_(1 << 20)
            tensor.share_memory_()
        else:
            tensor.resize_(1 << 20)
        for call in (
            lambda: stream.fill(buffer, 0),
            buffer.__dlpack__,
            lambda: buffer.__dlpack__(copy=True),
            buffer.__array__,
        ):
            with pytest.raises(ValueError, match="which PyTorch has reallocated"):
                call()
    stream.device.synchronize()


def test_rejected_registration_leaves_storage_resizable(stream: accel.Stream) -> None:
    tensor = torch.ones(1024)
    with (
        stream.device.register_host(tensor.data_ptr(), tensor.nbytes),
        pytest.raises(accel.Error),
    ):
        stream.device.register_host(tensor)
    stream.device.synchronize()
    assert tensor.untyped_storage().resizable()


def test_only_an_accepted_recording_disables_resizing(stream: accel.Stream) -> None:
    recorded, updated = torch.ones(4), torch.ones(4)
    commands = stream.device.create_command_list()
    with pytest.raises(ValueError, match="has 8 bytes"):
        commands.copy(stream.allocate(8), recorded)
    assert recorded.untyped_storage().resizable()
    buffer = stream.allocate(16)
    command = commands.copy(buffer, recorded)
    commands.compile().update_copy(command, buffer, updated)
    assert not recorded.untyped_storage().resizable()
    assert not updated.untyped_storage().resizable()


def test_tensor_without_storage_is_rejected(
    stream: accel.Stream, tensor_device: str
) -> None:
    tensor = torch.ones(4, device=tensor_device)
    views = tensor, tensor[2:]
    tensor.untyped_storage().resize_(0)
    for view in views:
        with pytest.raises(ValueError, match="and no storage"):
            stream.fill(view, 0)


def test_frombuffer_keeps_the_memory_valid() -> None:
    device = accel.open_device("cpu")
    with device.create_growable_buffer(4) as growable:
        growable.resize(4)
        tensor = torch.frombuffer(growable, dtype=torch.uint8)
        with pytest.raises(BufferError, match="another library's array"):
            growable.pause()
    device.synchronize()
    assert tensor.fill_(1).sum() == 4
