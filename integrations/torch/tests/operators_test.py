"""The device's own operators, against the CPU's."""

import contextlib
import itertools
from collections.abc import Callable, Iterator

import pytest
import torch
from torch import nn
from torch.testing import assert_close

pytestmark = pytest.mark.usefixtures("registered")

View = Callable[[torch.Tensor], torch.Tensor]

# One for each element size, and bool, whose values are special.
DTYPES = [
    torch.bool,
    torch.uint8,
    torch.bfloat16,
    torch.float32,
    torch.int64,
    torch.complex128,
]
# Each is a 4 by 6 part of a 12 by 12 tensor.
VIEWS: list[View] = [
    lambda x: x.view(-1)[1:25].view(4, 6),
    lambda x: x.view(-1)[3:27].view(6, 4).t(),
    lambda x: x[2:6, 1:7],
    lambda x: x[::3, ::2].conj(),
]


@pytest.fixture(autouse=True)
def seed() -> None:
    torch.manual_seed(0)


@contextlib.contextmanager
def expect_no_fallback() -> Iterator[None]:
    with torch.autograd.profiler.profile() as profile:
        yield
    assert "aten::_to_cpu" not in {event.name for event in profile.function_events}


def make_random_tensor(dtype: torch.dtype) -> torch.Tensor:
    values = torch.randn(12, 12, dtype=torch.complex128).mul(40)
    return (values if dtype.is_complex else values.real.abs().floor()).to(dtype)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_fill(dtype: torch.dtype) -> None:
    value = 3 - 5j if dtype.is_complex else 3
    for view in VIEWS:
        expected = make_random_tensor(dtype)
        actual = expected.to("accel")
        with expect_no_fallback():
            view(actual).fill_(value)
        view(expected).fill_(value)
        assert actual.cpu().equal(expected)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("route", ["cpu accel", "accel cpu", "accel accel"])
def test_copy(dtype: torch.dtype, route: str) -> None:
    source_device, target_device = route.split()
    for read, write, source_dtype in itertools.product(
        VIEWS, VIEWS, [dtype, torch.int16]
    ):
        source, expected = make_random_tensor(source_dtype), make_random_tensor(dtype)
        actual = expected.to(target_device, copy=True)
        write(actual).copy_(read(source.to(source_device)), non_blocking=True)
        write(expected).copy_(read(source))
        assert actual.cpu().equal(expected)


def test_copy_broadcasts_and_rejects_overlaps() -> None:
    x = torch.empty(3, 4, device="accel").copy_(torch.arange(4.0))
    assert x.cpu().equal(torch.arange(4.0).expand(3, 4))
    with pytest.raises(RuntimeError, match="single memory location"):
        x[1:].copy_(x[:2])
    with pytest.raises(RuntimeError, match="must match"):
        x.copy_(torch.ones(5))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch has no GPU")
def test_copy_with_a_device_of_pytorch() -> None:
    x = make_random_tensor(torch.float32)
    assert x.cuda().t().to("accel")[::2].cuda().cpu().equal(x.t()[::2])


def test_resize_and_set() -> None:
    x = torch.arange(4.0, device="accel").resize_(100, 100)
    assert x[0, :4].tolist() == [0, 1, 2, 3]
    y = x.new_empty(0).set_(x.untyped_storage(), 2, (200, 100))
    assert y[0, :2].tolist() == [2, 3]
    assert y.new_empty(0).set_(y).is_set_to(y)
    assert y.set_().untyped_storage().nbytes() == 0
    with pytest.raises(RuntimeError, match="storage on cpu"):
        x.set_(torch.ones(1).untyped_storage())


KERNEL_CASES: list[tuple[Callable[..., torch.Tensor], list[tuple[int, ...]]]] = [
    (lambda a, b: torch.add(a, b, alpha=3), [(5, 1, 70), (9, 70)]),
    (lambda a, b: a[::2].sub_(b.t()), [(8, 5), (5, 4)]),
    (lambda a: 2.5 * a / 4, [(1000,)]),
    (lambda a, b: a / b, [(), (0, 3)]),
    # More dimensions than one launch supports.
    (lambda a: a * a.permute(*reversed(range(10))), [(2,) * 10]),
    (lambda a: a.sum(), [(3, 1000)]),
    (lambda a: (a * a).sum(), [(200_000,)]),
    (lambda a: a.sum(), [()]),
    (lambda a: a.sum((0, -1), keepdim=True), [(7, 5, 41)]),
    (lambda a, b: a @ b, [(33, 50), (50, 17)]),
    (lambda a, b: a.t() @ b[:, ::2], [(20, 3), (20, 70)]),
    (lambda a, b: a @ b, [(4, 0), (0, 4)]),
    (lambda a, b: torch.mm(a, b, out=a.new_empty(6, 4).t()), [(4, 5), (5, 6)]),
    (lambda a, b: torch.bmm(a, b.mT), [(3, 7, 20), (3, 9, 20)]),
    (lambda a, b: torch.bmm(a.expand(4, -1, -1), b), [(1, 7, 5), (4, 5, 2)]),
    (lambda a, b: torch.bmm(a[:0, :, ::2], b[:0]), [(1, 3, 8), (1, 4, 2)]),
    (nn.functional.linear, [(5, 30), (8, 30), (8,)]),
    (lambda c, a, b: c.addmm_(a, b, beta=2, alpha=-3), [(4, 6), (4, 5), (5, 6)]),
    (lambda c, a: (c / 0).addmm(a, a, beta=0), [(4, 4), (4, 4)]),
]


@pytest.mark.parametrize(("function", "shapes"), KERNEL_CASES)
def test_kernels(
    function: Callable[..., torch.Tensor], shapes: list[tuple[int, ...]]
) -> None:
    inputs = [torch.randn(shape) for shape in shapes]
    uploaded = [x.to("accel") for x in inputs]
    with expect_no_fallback():
        actual = function(*uploaded)
    assert_close(actual.cpu(), function(*inputs), rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_product_of_16_bit_floats(dtype: torch.dtype) -> None:
    x = (torch.arange(35).view(5, 7) % 5).to(dtype)
    uploaded = x.to("accel")
    with expect_no_fallback():
        actual = uploaded @ uploaded.t()
    assert actual.cpu().equal(x @ x.t())


def test_other_dtypes_fall_back() -> None:
    def function(x: torch.Tensor) -> torch.Tensor:
        return (x @ (x * x + x - 1).t()).sum() / 2

    x = torch.arange(6).view(2, 3)
    with pytest.raises(AssertionError, match="_to_cpu"), expect_no_fallback():
        actual = function(x.to("accel"))
    assert actual.cpu().equal(function(x))


@pytest.mark.parametrize("layer_type", [nn.LSTM, nn.GRU, nn.LSTMCell, nn.GRUCell])
def test_recurrent_layer_matches_the_cpu(layer_type: type[nn.Module]) -> None:
    def run(device: str) -> list[torch.Tensor]:
        torch.manual_seed(0)
        layer = layer_type(3, 4).to(device)
        x = torch.randn(5, 3).to(device)
        output = layer(x)[0]
        output.sum().backward()
        with torch.inference_mode():
            inferred = layer(x)[0]
        assert output.device == inferred.device == x.device
        return [output, inferred, *(weight.grad for weight in layer.parameters())]

    assert_close(run("accel"), run("cpu"), check_device=False)


def train(device: str) -> tuple[list[float], dict[str, torch.Tensor]]:
    torch.manual_seed(0)
    images = torch.randn(32, 1, 6, 6)
    labels = images[:, 0, 2].sum(1).gt(0).long().to(device)
    model = nn.Sequential(
        nn.Conv2d(1, 4, 3, bias=False),
        nn.BatchNorm2d(4),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(64, 16),
        nn.Tanh(),
        nn.Linear(16, 2),
    ).to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.8)
    losses = []
    for _ in range(25):
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(images.to(device)), labels)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses, model.state_dict()


def test_training_loss_matches_the_cpu() -> None:
    losses, state = train("accel")
    expected_losses, expected_state = train("cpu")
    assert losses[-1] < losses[0] / 10
    assert_close(losses, expected_losses, rtol=1e-4, atol=1e-6)
    assert_close(state, expected_state, rtol=1e-4, atol=1e-5, check_device=False)
