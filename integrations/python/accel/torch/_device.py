"""Builds and loads the device "accel"."""

import contextlib
import os
import pathlib
import re
import shlex
import threading
from collections.abc import Iterator

import torch

from accel.torch import _device_module, _recurrent

_PACKAGE_DIRECTORY = pathlib.Path(__file__).parent
_registration_lock = threading.Lock()


def register_device() -> None:
    """Makes `torch.device("accel")` work, and `torch.accelerator` mean it.

    PyTorch's C++ interface changes with each version, so the first call for a
    version compiles the device, with a C++20 compiler and ninja. Call this before
    any backward pass.
    """
    with _registration_lock:
        if hasattr(torch, "accel"):
            return
        if torch.__version__ < "2.10":
            raise RuntimeError(
                f"the accel device needs PyTorch 2.10 or later, not {torch.__version__}"
            )
        if (name := torch._C._get_privateuse1_backend_name()) != "privateuseone":
            raise RuntimeError(f"PyTorch's one custom device is already '{name}'")
        _load_extension()
        bundle = bytearray((_PACKAGE_DIRECTORY / "kernels.accel").read_bytes())
        torch.ops.accel.set_kernel_bundle(torch.frombuffer(bundle, dtype=torch.uint8))
        _recurrent.register_operators()
        torch.utils.rename_privateuse1_backend("accel")
        torch._register_device_module("accel", _device_module)
        torch.utils.generate_methods_for_privateuse1_backend()


@contextlib.contextmanager
def _set_environment_variable(name: str, value: str) -> Iterator[None]:
    previous = os.environ.get(name)
    os.environ[name] = value
    try:
        yield
    finally:
        if previous is None:
            del os.environ[name]
        else:
            os.environ[name] = previous


def _load_extension() -> None:
    # Slow to import, and of no use to the pool. The import looks for a GPU, by
    # default by initializing CUDA, which a forked child could then not use.
    with _set_environment_variable("PYTORCH_NVML_BASED_CUDA_CHECK", "1"):
        from torch.utils import cpp_extension

    cpp_extension.load(
        # PyTorch's cache of extensions does not distinguish its versions.
        name="accel_device_" + re.sub(r"\W", "_", torch.__version__),
        sources=[str(_PACKAGE_DIRECTORY / "device" / "extension.cc")],
        extra_cflags=["-std=c++20", "-O1"],
        extra_include_paths=[str(_PACKAGE_DIRECTORY.parent / "include")],
        # Importing accel has loaded the libraries, so they need no search path.
        extra_ldflags=[
            shlex.quote(f"-L{_PACKAGE_DIRECTORY.parent / 'lib'}"),
            "-laccel_gemm",
            "-laccel",
        ],
        is_python_module=False,
    )
