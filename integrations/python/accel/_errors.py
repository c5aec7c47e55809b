"""accel's exceptions. The common ones also derive from the matching built-in."""

from accel._accel import Code


class Error(Exception):
    """A call that accel rejected, or work that failed."""

    def __init__(self, message: str, code: Code = Code.UNKNOWN) -> None:
        super().__init__(message)
        self.code = code


class InvalidArgumentError(Error, ValueError):
    """`Code.INVALID_ARGUMENT` or `Code.OUT_OF_RANGE`."""


class NotFoundError(Error, LookupError):
    """`Code.NOT_FOUND`."""


class OutOfMemoryError(Error, MemoryError):
    """`Code.RESOURCE_EXHAUSTED`."""


class DeadlineExceededError(Error, TimeoutError):
    """`Code.DEADLINE_EXCEEDED`."""


class UnimplementedError(Error, NotImplementedError):
    """`Code.UNIMPLEMENTED`: the device lacks a capability."""


_TYPES: dict[Code, type[Error]] = {
    Code.INVALID_ARGUMENT: InvalidArgumentError,
    Code.OUT_OF_RANGE: InvalidArgumentError,
    Code.NOT_FOUND: NotFoundError,
    Code.RESOURCE_EXHAUSTED: OutOfMemoryError,
    Code.DEADLINE_EXCEEDED: DeadlineExceededError,
    Code.UNIMPLEMENTED: UnimplementedError,
}


def make_error(code: Code, message: str) -> Error:
    return _TYPES.get(code, Error)(message, code)
