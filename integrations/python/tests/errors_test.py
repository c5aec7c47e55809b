"""The message of an accel.Error starts with the Python function that was called."""

from collections.abc import Callable

import pytest

import accel

# An address in the first page, which no device can access.
INVALID_ADDRESS = 256


def get_error_prefix(call: Callable[[], object]) -> str:
    with pytest.raises(accel.Error) as caught:
        call()
    return str(caught.value).partition(": ")[0]


def test_error_names_the_python_function(
    stream: accel.Stream, module: accel.Module
) -> None:
    device = stream.device
    invalid_fill = accel.MemsetDesc(INVALID_ADDRESS, width=1)
    kernel, out = module.get_kernel("dimensions"), stream.allocate(24)
    commands = device.create_command_list()
    index = commands.launch(kernel, out)
    graph = commands.compile()
    calls: dict[str, Callable[[], object]] = {
        "open_device": lambda: accel.open_device("abacus"),
        "allocate_host": lambda: device.allocate_host(1 << 60),
        "memset": lambda: stream.memset(invalid_fill),
        "launch": lambda: stream.launch(kernel, out, shared_memory=1 << 30),
        "update_launch": lambda: graph.update_launch(index, out, block=1 << 20),
        # These call C++ functions of other names.
        "memset_batch": lambda: stream.memset_batch([invalid_fill]),
        "update_fill": lambda: graph.update_fill(index, out, 0),
    }
    assert [get_error_prefix(call) for call in calls.values()] == list(calls)


def test_error_keeps_object_names(stream: accel.Stream) -> None:
    stream.set_name("upload")
    invalid_fill = accel.MemsetDesc(INVALID_ADDRESS, width=1)
    prefix = get_error_prefix(lambda: stream.memset(invalid_fill))
    assert prefix == 'memset (stream "upload")'


def test_error_of_the_extension_gets_a_prefix(
    stream: accel.Stream, module: accel.Module
) -> None:
    kernel = module.get_kernel("dimensions")
    with pytest.raises(accel.Error, match=r"^launch: block is \(0, 1, 1\); expected"):
        stream.launch(kernel, stream.allocate(24), block=0)
