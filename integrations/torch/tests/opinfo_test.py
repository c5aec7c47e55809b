"""PyTorch's own samples for its operators, on the device and on the CPU.

They are in float32, and forward only. Most of the arithmetic is the CPU fallback's,
so this mainly tests allocation, views, copies and fills.
"""

import itertools
import sys
import types
import unittest
from collections.abc import Iterator
from typing import Any

import pytest
import torch
from torch.utils._pytree import tree_leaves, tree_map

SAMPLE_COUNT = 12

# The operators that fail, and a pattern that the error matches.
EXPECTED_FAILURES = {
    # The device has no sparse tensors.
    "sparse.mm.reduce": "Sparse",
    "sparse.sampled_addmm": "Sparse",
    "to_sparse": "Sparse",
    # Its indices must stay on the CPU, and this test moves every tensor.
    "tensor_split": "to be on cpu",
    # These accept only CUDA and ROCm tensors.
    "jiterator_2inputs_2outputs": "(?i)cuda",
    "jiterator_4inputs_with_extra_args": "(?i)cuda",
    "jiterator_binary": "(?i)cuda",
    "jiterator_binary_return_by_ref": "(?i)cuda",
    "jiterator_unary": "(?i)cuda",
}


def load_operators() -> Any:
    # The samples' module imports this for a base class that is not used here.
    fake_module = types.ModuleType("expecttest")
    vars(fake_module)["TestCase"] = unittest.TestCase
    sys.modules.setdefault("expecttest", fake_module)
    from torch.testing._internal.common_methods_invocations import op_db

    return op_db


def move_to_device(value: Any, device: str) -> Any:
    """Copies a tensor with its whole storage, which some operators look at."""
    if isinstance(value, str | torch.device) and str(value) == "cpu":
        return device
    if not isinstance(value, torch.Tensor):
        return value
    if value.layout != torch.strided or value.is_conj() or value.is_neg():
        return value.to(device, copy=True)
    storage = torch.UntypedStorage(value.untyped_storage().nbytes(), device=device)
    storage.copy_(value.untyped_storage())
    return torch.empty(0, dtype=value.dtype, device=device).set_(
        storage, value.storage_offset(), value.shape, value.stride()
    )


def run_operator(operator: Any, sample: Any, device: str) -> list[Any]:
    args, kwargs = tree_map(
        lambda value: move_to_device(value, device),
        ((sample.input, *sample.args), sample.kwargs),
    )
    torch.default_generator.manual_seed(0)
    return list(tree_leaves(operator(*args, **kwargs)))


def get_samples(operator: Any) -> Iterator[Any]:
    # PyTorch's own seeding records a stack trace for each sample, which is slow.
    torch.default_generator.manual_seed(1)
    inputs = operator.sample_inputs("cpu", torch.float32, set_seed=False)
    return itertools.islice(inputs, SAMPLE_COUNT)


def compare_with_cpu(operator: Any) -> None:
    for sample in get_samples(operator):
        expected = run_operator(operator, sample, "cpu")
        actual = run_operator(operator, sample, "accel")
        for actual_value, expected_value in zip(actual, expected, strict=True):
            if not isinstance(expected_value, torch.Tensor):
                assert actual_value == pytest.approx(expected_value, nan_ok=True)
            elif "empty" in operator.name:
                assert (actual_value.shape, actual_value.dtype) == (
                    expected_value.shape,
                    expected_value.dtype,
                )
            else:
                torch.testing.assert_close(
                    actual_value.cpu(),
                    expected_value.cpu(),
                    rtol=1e-4,
                    atol=1e-4,
                    equal_nan=True,
                )


OPERATORS = {
    operator.full_name: operator
    for operator in load_operators()
    if torch.float32 in operator.supported_dtypes("cpu")
    and next(get_samples(operator), None) is not None
}


def test_enough_operators_are_compared() -> None:
    assert len(OPERATORS.keys() - EXPECTED_FAILURES.keys()) >= 655


@pytest.mark.usefixtures("registered")
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", OPERATORS)
def test_agrees_with_the_cpu(name: str) -> None:
    if name in EXPECTED_FAILURES:
        with pytest.raises(Exception, match=EXPECTED_FAILURES[name]):
            compare_with_cpu(OPERATORS[name])
    else:
        compare_with_cpu(OPERATORS[name])
