"""Converts the arguments of `Device.load_module` for the C interface."""

import os
import pathlib
import shlex
from collections.abc import Buffer, Mapping
from typing import NamedTuple


class ModuleRequest(NamedTuple):
    image: bytes
    build_flags: str
    constants: list[tuple[int, int]]
    is_source: bool


def read_request(
    image: str | Buffer | os.PathLike[str],
    build_flags: str,
    constants: Mapping[int, int | Buffer] | None,
) -> ModuleRequest:
    if isinstance(image, os.PathLike):
        data = pathlib.Path(image).read_bytes()
    elif isinstance(image, str):
        data = image.encode()
    elif isinstance(image, Buffer):
        data = bytes(image)
    else:
        raise TypeError(
            f"image must be source, bytes or a path, not {type(image).__name__}"
        )
    is_source = b"\0" not in data and (b"__global__" in data or b"#include" in data)
    if is_source and isinstance(image, os.PathLike):
        build_flags = shlex.quote(f"--path={os.fspath(image)}") + " " + build_flags
    return ModuleRequest(
        data,
        build_flags,
        [
            (key, _get_constant_bits(key, value))
            for key, value in (constants or {}).items()
        ],
        is_source,
    )


def _get_constant_bits(key: int, value: int | Buffer) -> int:
    if isinstance(value, Buffer):
        return int.from_bytes(bytes(memoryview(value)), "little")
    if isinstance(value, int) and value >= 0:
        return value
    raise TypeError(
        f"constant {key} is {value!r}, whose bits depend on its type; "
        "pass a NumPy scalar, or bytes"
    )
