"""The extension module. accel/accel.h has each call's full contract."""

import collections.abc
import datetime
import enum
import os
import types
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol, Self, SupportsIndex, final

from _typeshed import FileDescriptorLike

from accel._records import (
    AccessPolicyWindow,
    Array,
    BackendInfo,
    CopyDesc,
    DeviceInfo,
    GraphInfo,
    KernelInfo,
    Location,
    MemAccessDesc,
    MemoryUsage,
    MemsetDesc,
    NativeHandles,
    Occupancy,
    PointerInfo,
    PoolStats,
)

__version__: str

class _CudaStream(Protocol):
    def __cuda_stream__(self) -> tuple[int, int]: ...

type _NativeStream = int | _CudaStream
type _Dim3 = SupportsIndex | tuple[SupportsIndex, ...] | list[int]
type _Timeout = float | datetime.timedelta | None
type _Index = SupportsIndex | slice | types.EllipsisType | None
type _Points = Iterable[tuple[Semaphore, int]]

class Access(enum.IntEnum):
    NONE = 0
    READ = 1
    READ_WRITE = 3

class AccessProperty(enum.IntEnum):
    NORMAL = 0
    STREAMING = 1
    PERSISTING = 2

class Code(enum.IntEnum):
    OK = 0
    CANCELLED = 1
    UNKNOWN = 2
    INVALID_ARGUMENT = 3
    DEADLINE_EXCEEDED = 4
    NOT_FOUND = 5
    ALREADY_EXISTS = 6
    PERMISSION_DENIED = 7
    RESOURCE_EXHAUSTED = 8
    FAILED_PRECONDITION = 9
    ABORTED = 10
    OUT_OF_RANGE = 11
    UNIMPLEMENTED = 12
    INTERNAL = 13
    UNAVAILABLE = 14
    DATA_LOSS = 15
    UNAUTHENTICATED = 16

class DeviceKind(enum.IntEnum):
    CPU = 0
    INTEGRATED_GPU = 1
    DISCRETE_GPU = 2

class LocationType(enum.IntEnum):
    NONE = 0
    DEVICE = 1
    HOST = 2

class MemoryKind(enum.IntEnum):
    ORDINARY = 0
    PINNED = 1
    DEVICE = 2
    MANAGED = 3

class ModuleFormat(enum.IntEnum):
    AUTO = 0
    SOURCE = 1
    BUNDLE = 2
    NATIVE = 3
    SPIRV = 4

class ValueKind(enum.IntEnum):
    UNKNOWN = 0
    BOOL = 1
    SIGNED = 2
    UNSIGNED = 3
    FLOAT = 4
    HALF = 5
    BFLOAT16 = 6
    POINTER = 7
    STRUCT = 8

class PauseMode(enum.IntEnum):
    KEEP = 0
    KEEP_AND_REUSE = 1
    DISCARD = 2

class SemaphoreKind(enum.IntEnum):
    TIMELINE = 0
    BINARY = 1
    KEYED_MUTEX = 2

def list_backends() -> list[BackendInfo]: ...
def list_devices() -> list[DeviceInfo]: ...
def open_device(name: str | None = None) -> Device:
    """Opens "cpu", "cuda:1", "local-rank", etc. None uses ACCEL_DEVICE, or the best."""

def borrow_device(name: str, context: int) -> Device:
    """Opens a device in the vendor's `context`, which must outlive it."""

@final
class Device:
    def set_name(self, name: str) -> None:
        """Sets the name that errors and traces show. "" removes it."""

    @property
    def info(self) -> DeviceInfo: ...
    @property
    def location(self) -> Location: ...
    def native(self) -> NativeHandles: ...
    def synchronize(self) -> None:
        """Waits for all streams and pending frees. A failed stream stays failed."""

    def create_stream(self, *, priority: int = 0) -> Stream: ...
    def borrow_stream(self, stream: _NativeStream) -> Stream:
        """Wraps another library's stream. 0 is the vendor's default stream."""

    def create_event(self, *, timed: bool = True) -> Event: ...
    def import_semaphore(
        self, kind: SemaphoreKind, fd: FileDescriptorLike
    ) -> Semaphore: ...
    def create_command_list(self) -> CommandList: ...
    def create_gemm(self, *, builtin_only: bool = False) -> Gemm:
        """Is slow, so create one for each device and keep it."""

    def load_module(
        self,
        image: str | collections.abc.Buffer | os.PathLike[str],
        *,
        format: ModuleFormat = ModuleFormat.AUTO,
        build_flags: str = "",
        constants: Mapping[int, int | collections.abc.Buffer] | None = None,
    ) -> Module:
        """Loads `image`: source text, the bytes of any image, or a `Path` to either."""

    def allocate(self, size: int) -> Buffer: ...
    def allocate_host(self, size: int) -> Buffer:
        """Allocates pinned memory, which the host and the device can both use."""

    def allocate_managed(self, size: int) -> Buffer:
        """Allocates memory that migrates between the host and the device."""

    def register_host(self, array: Array, size: int | None = None) -> Buffer:
        """Pins a host array, and keeps it alive until no work can use it."""

    def borrow(self, array: Array, size: int | None = None) -> Buffer:
        """Wraps device or pinned memory likewise. Does not wait for its stream."""

    def create_growable_buffer(self, capacity: int) -> GrowableBuffer: ...
    def reserve(
        self, size: int, *, address: int = 0, alignment: int = 0
    ) -> AddressRange: ...
    def create_physical_memory(
        self, size: int, *, shareable: bool = False
    ) -> PhysicalMemory: ...
    def import_physical_memory(
        self, fd: FileDescriptorLike, size: int, access: Access = Access.READ_WRITE
    ) -> PhysicalMemory: ...
    def get_memory_usage(self) -> MemoryUsage: ...
    def get_pool_stats(self) -> PoolStats:
        """Returns the statistics of the pool that `Stream.allocate` uses."""

    def reset_pool_peak(self) -> None: ...
    def trim_pool(self, keep: int = 0) -> None: ...
    def set_pool_release_threshold(self, keep: int) -> None: ...

def query_pointer(address: int) -> PointerInfo: ...

class Memory:
    """An allocation or a view of one, which other libraries import without a copy."""

    @property
    def address(self) -> int: ...
    @property
    def nbytes(self) -> int: ...
    @property
    def dtype(self) -> str:
        """The element type, such as "float32". "bytes" is untyped, and matches any."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def strides(self) -> tuple[int, ...]:
        """The stride of each dimension, in bytes."""

    @property
    def kind(self) -> MemoryKind: ...
    @property
    def device(self) -> Device: ...
    @property
    def T(self) -> View:
        """The same elements, with the dimensions in reverse order."""

    def view(
        self,
        dtype: object,
        shape: int | Sequence[int] | None = None,
        *,
        strides: Sequence[int] | None = None,
        offset: int = 0,
    ) -> View:
        """Returns a view, as in NumPy. `dtype` is a name, or NumPy's or PyTorch's."""

    def __getitem__(self, key: _Index | tuple[_Index, ...], /) -> View: ...
    def __buffer__(self, flags: int, /) -> memoryview: ...
    def __release_buffer__(self, buffer: memoryview, /) -> None: ...
    def __array__(self, dtype: object = None, copy: bool | None = None) -> Any: ...
    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...
    @property
    def __cuda_array_interface__(self) -> dict[str, Any]: ...

@final
class View(Memory):
    @property
    def allocation(self) -> Allocation: ...

class Allocation(Memory):
    def set_name(self, name: str) -> None: ...
    @property
    def closed(self) -> bool: ...
    def close(self) -> None:
        """Frees the memory once queued work and exported arrays are done with it."""

    def __enter__(self) -> Self: ...
    def __exit__(self, *args: object) -> None: ...

@final
class Buffer(Allocation): ...

@final
class GrowableBuffer(Allocation):
    """A buffer that can be resized without moving. Its initial size is 0."""

    @property
    def capacity(self) -> int: ...
    @property
    def committed(self) -> int: ...
    def resize(self, size: int) -> None: ...
    def pause(self, mode: PauseMode = PauseMode.KEEP) -> None:
        """Releases the physical memory to the driver until `resume`."""

    def resume(self) -> None: ...

@final
class AddressRange(Allocation):
    """Reserved addresses. Offsets and sizes are multiples of the granularity."""

    def commit(self, offset: int, size: int) -> None: ...
    def map(self, offset: int, memory: PhysicalMemory) -> None: ...
    def unmap(self, offset: int, size: int) -> None: ...
    def set_access(
        self, offset: int, size: int, descs: Iterable[MemAccessDesc]
    ) -> None: ...
    def get_access(self, offset: int, location: Location) -> Access: ...
    def pause(self, mode: PauseMode = PauseMode.KEEP) -> None:
        """Releases the physical memory to the driver until `resume`."""

    def resume(self) -> None: ...

@final
class PhysicalMemory:
    """Memory without an address. A mapping keeps it alive."""

    def set_name(self, name: str) -> None: ...
    @property
    def nbytes(self) -> int: ...
    def export(self) -> int:
        """Returns a file descriptor for any process, which the caller closes."""

    @property
    def closed(self) -> bool: ...
    def close(self) -> None: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, *args: object) -> None: ...

@final
class Module:
    def set_name(self, name: str) -> None: ...
    @property
    def build_log(self) -> str: ...
    def list_kernels(self) -> list[str]: ...
    def get_kernel(self, name: str, signature: str | None = None) -> Kernel:
        """Returns a kernel. `signature` overrides the types that its image records."""

    def get_global(self, name: str) -> Buffer:
        """Returns the memory of a `__device__` or `__constant__` variable.

        The result keeps the module loaded.
        """

@final
class Kernel:
    def set_name(self, name: str) -> None: ...
    @property
    def name(self) -> str: ...
    @property
    def signature(self) -> str | None:
        """The parameter list for checking arguments. None checks only their sizes."""

    @property
    def info(self) -> KernelInfo: ...
    def get_occupancy(
        self, *, block: _Dim3, shared_memory: int = 0, cluster: _Dim3 = 1
    ) -> Occupancy:
        """Returns how many blocks of such a launch can run concurrently."""

    def suggest_block_threads(
        self, *, shared_memory: int = 0, shared_memory_per_thread: int = 0
    ) -> int:
        """Returns the block size at which the most threads run concurrently."""

    def native(self) -> int:
        """Returns the vendor's handle, which is valid while the module is loaded."""

@final
class Stream:
    """Runs commands in order. Leaving its `with` synchronizes and closes it."""

    def set_name(self, name: str) -> None: ...
    @property
    def device(self) -> Device: ...
    @property
    def closed(self) -> bool: ...
    def close(self) -> None:
        """Closes the stream. Queued work still runs."""

    def __enter__(self) -> Self: ...
    def __exit__(self, *args: object) -> None: ...
    def allocate(self, size: int) -> Buffer:
        """Allocates `size` bytes from the device's pool, in stream order."""

    def declare_use(self, memory: Memory) -> None:
        """Declares a use of `memory` by work that refers to it only by address."""

    def fill(self, dst: Array, value: object) -> None:
        """Sets each element to a number, or to bytes. `dst` may be strided."""

    def memset(self, desc: MemsetDesc) -> None: ...
    def memset_batch(self, descs: Iterable[MemsetDesc]) -> None: ...
    def copy(
        self, dst: Array | CopyDesc, src: Array | None = None, size: int | None = None
    ) -> None:
        """Copies an array to one of its shape and dtype, `size` bytes or a CopyDesc."""

    def copy_batch(self, descs: Iterable[CopyDesc]) -> None: ...
    def launch(
        self,
        kernel: Kernel,
        /,
        *args: object,
        grid: _Dim3 = 1,
        block: _Dim3 = 1,
        shared_memory: int = 0,
        window: AccessPolicyWindow | None = None,
        cluster: _Dim3 = 1,
        cooperative: bool = False,
        dependent: bool = False,
    ) -> AccessPolicyWindow | None:
        """Launches `kernel`. With a `window`, returns the window that was applied."""

    def submit(self, graph: Graph) -> None: ...
    def set_access_policy(
        self, window: AccessPolicyWindow | None
    ) -> AccessPolicyWindow:
        """Returns the window that was applied, whose size is 0 if there is none."""

    def wait(
        self,
        semaphore: Semaphore,
        value: int = 0,
        *,
        key: int = 0,
        timeout: _Timeout = None,
    ) -> None:
        """Defers later commands, without blocking. A timeout fails the stream."""

    def signal(self, semaphore: Semaphore, value: int) -> None: ...
    def record(self, event: Event | None = None) -> Event: ...
    def wait_event(self, event: Event) -> None: ...
    def call(self, function: Callable[[], object]) -> None:
        """Calls `function` in stream order, on another thread. An exception fails
        the stream."""

    def is_idle(self) -> bool: ...
    def synchronize(self) -> None:
        """Waits for all commands. Raises, and clears, the stream's failure."""

    def flush(self, timeout: _Timeout = None) -> bool:
        """Waits until no command is deferred. Returns False on timeout."""

    def native(self) -> NativeHandles: ...
    def __cuda_stream__(self) -> tuple[int, int]: ...
    def enqueue_native(self, function: Callable[[NativeHandles], object]) -> None:
        """Calls `function`, which may submit to the vendor's stream, not this one."""

    def follow_native(self, other: _NativeStream) -> None:
        """Orders later commands after the work that `other` has now."""

    def precede_native(self, other: _NativeStream) -> None:
        """Orders the later work of `other` after the commands so far."""

    def is_capturing(self) -> bool: ...

@final
class CommandList:
    """Records the commands of a stream, and returns the index of each."""

    def set_name(self, name: str) -> None: ...
    def fill(self, dst: Array, value: object) -> int: ...
    def memset(self, desc: MemsetDesc) -> int: ...
    def copy(
        self,
        dst: Array | CopyDesc,
        src: Array | None = None,
        size: int | None = None,
    ) -> int: ...
    def launch(
        self,
        kernel: Kernel,
        /,
        *args: object,
        grid: _Dim3 = 1,
        block: _Dim3 = 1,
        shared_memory: int = 0,
        window: AccessPolicyWindow | None = None,
        reads: Iterable[Array] = (),
        writes: Iterable[Array] = (),
        cluster: _Dim3 = 1,
        cooperative: bool = False,
        dependent: bool = False,
    ) -> int:
        """Without `reads` or `writes`, the launch is ordered with every command."""

    def enqueue_native(
        self,
        function: Callable[[NativeHandles], object],
        *,
        reads: Iterable[Array] = (),
        writes: Iterable[Array] = (),
        capture: bool = True,
    ) -> int: ...
    def compile(self) -> Graph: ...
    @property
    def closed(self) -> bool: ...
    def close(self) -> None:
        """Releases its memory and functions. Its graphs keep their references."""

    def __enter__(self) -> Self: ...
    def __exit__(self, *args: object) -> None: ...

@final
class Gemm:
    """Computes c = alpha * a @ b + beta * c, for matrices or batches of them."""

    @property
    def vendor_library(self) -> str | None: ...
    def enqueue(
        self,
        stream: Stream,
        a: Array,
        b: Array,
        c: Array,
        *,
        alpha: float = 1.0,
        beta: float = 0.0,
    ) -> None: ...
    def record(
        self,
        commands: CommandList,
        a: Array,
        b: Array,
        c: Array,
        *,
        alpha: float = 1.0,
        beta: float = 0.0,
    ) -> int: ...

@final
class Graph:
    """Keeps its memory alive. An update replaces the whole command."""

    def set_name(self, name: str) -> None: ...
    def update_fill(self, command: int, dst: Array, value: object) -> None: ...
    def update_memset(self, command: int, desc: MemsetDesc) -> None: ...
    def update_copy(
        self,
        command: int,
        dst: Array | CopyDesc,
        src: Array | None = None,
        size: int | None = None,
    ) -> None: ...
    def update_launch(
        self,
        command: int,
        /,
        *args: object,
        grid: _Dim3 = 1,
        block: _Dim3 = 1,
        shared_memory: int = 0,
        window: AccessPolicyWindow | None = None,
        reads: Iterable[Array] = (),
        writes: Iterable[Array] = (),
        cluster: _Dim3 = 1,
        cooperative: bool = False,
        dependent: bool = False,
    ) -> None: ...
    def get_info(self) -> GraphInfo: ...
    def get_window(self, command: int) -> AccessPolicyWindow: ...
    def to_dot(self) -> str: ...
    @property
    def closed(self) -> bool: ...
    def close(self) -> None:
        """Releases its memory and functions. Submitted work still runs."""

    def __enter__(self) -> Self: ...
    def __exit__(self, *args: object) -> None: ...

@final
class Event:
    def set_name(self, name: str) -> None: ...
    def is_complete(self) -> bool: ...
    def wait(self, timeout: _Timeout = None) -> bool:
        """Blocks until the wait is satisfied. Returns False on timeout."""

    def elapsed_since(self, start: Event) -> float:
        """Waits for both events, and returns the seconds since `start`."""

    def native(self) -> int: ...

@final
class Semaphore:
    """A timeline, or a keyed mutex, which waiting acquires and signalling releases."""

    def set_name(self, name: str) -> None: ...
    @property
    def value(self) -> int: ...
    def signal(self, value: int) -> None: ...
    def wait(self, value: int, timeout: _Timeout = None) -> bool:
        """Blocks until the wait is satisfied. Returns False on timeout."""

    def export(self) -> int:
        """Returns a file descriptor for `open_semaphore`, which the caller closes."""

    @property
    def closed(self) -> bool: ...
    def close(self) -> None:
        """Releases a wrapped timeline's functions, after queued waits and signals."""

    def __enter__(self) -> Self: ...
    def __exit__(self, *args: object) -> None: ...

def create_timeline(value: int = 0) -> Semaphore: ...
def create_keyed_mutex(key: int = 0) -> Semaphore: ...
def open_semaphore(fd: FileDescriptorLike) -> Semaphore: ...
def timeline_from_fd(fd: FileDescriptorLike) -> Semaphore:
    """Returns a timeline that advances from 0 to 1 once `fd` is readable."""

def wrap_timeline(
    *,
    query: Callable[[], int],
    wait: Callable[[int, float], object],
    signal: Callable[[int], object] | None = None,
) -> Semaphore:
    """Wraps another API's counter. `wait` gets a value and a timeout. The
    functions must not call accel.
    """

def wait_all(points: _Points, timeout: _Timeout = None) -> bool: ...
def wait_any(points: _Points, timeout: _Timeout = None) -> int | None:
    """Returns the index of a point that was reached, or None on timeout."""

def explain_waits() -> str:
    """Describes each blocked or failed stream, its wait and its deferred commands."""
