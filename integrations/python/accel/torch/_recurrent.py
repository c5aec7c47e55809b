"""LSTM and GRU for the device "accel".

PyTorch decomposes them into fused cells that have no CPU code to fall back to, so
the whole layer runs on the CPU. Autograd differentiates through the copies.
"""

import functools
from typing import Any

import torch
from torch.utils import _pytree

_OPERATORS = (
    torch.ops.aten.gru.data,
    torch.ops.aten.gru.input,
    torch.ops.aten.gru_cell.default,
    torch.ops.aten.lstm.data,
    torch.ops.aten.lstm.input,
    torch.ops.aten.lstm_cell.default,
)
# The registrations last as long as this object.
_LIBRARY = torch.library.Library("aten", "IMPL")


def register_operators() -> None:
    for operator in _OPERATORS:
        for key in "PrivateUse1", "AutogradPrivateUse1":
            _LIBRARY.impl(operator, functools.partial(_run_on_cpu, operator), key)


def _run_on_cpu(operator: Any, *args: Any) -> Any:
    def move_tensors(values: Any, device: torch.device | str) -> Any:
        return _pytree.tree_map_only(torch.Tensor, lambda x: x.to(device), values)

    return move_tensors(operator(*move_tensors(args, "cpu")), args[0].device)
