"""Plain values. accel/types.h describes their fields."""

from dataclasses import dataclass
from typing import NamedTuple

from accel._accel import (
    Access,
    AccessProperty,
    DeviceKind,
    LocationType,
    MemoryKind,
    ValueKind,
)

# accel's memory, or anything with DLPack, the buffer protocol or the CUDA array
# interface. Where a size is given too, it may be an address.
type Array = object


class MemsetDesc(NamedTuple):
    """Fills `depth` slices of `height` rows of `width` elements."""

    dst: Array
    element_size: int = 1
    width: int = 0
    height: int = 1
    pitch: int = 0
    value: int = 0
    value_high: int = 0
    depth: int = 1
    slice_pitch: int = 0


class CopyDesc(NamedTuple):
    """Copies `depth` slices of `height` rows of `width` bytes."""

    dst: Array
    src: Array
    width: int = 0
    height: int = 1
    dst_pitch: int = 0
    src_pitch: int = 0
    depth: int = 1
    dst_slice_pitch: int = 0
    src_slice_pitch: int = 0


@dataclass(frozen=True, order=True)
class Location:
    """A device or the host."""

    type: LocationType
    backend: int = 0
    index: int = 0


HOST = Location(LocationType.HOST)


class MemAccessDesc(NamedTuple):
    """The access that one location has to mapped memory."""

    location: Location
    flags: Access


class AccessPolicyWindow(NamedTuple):
    """A hint for the L2 cache. Without a size, it covers the array `base`."""

    base: Array
    size: int | None = None
    hit_ratio: float = 1.0
    hit: AccessProperty = AccessProperty.PERSISTING
    miss: AccessProperty = AccessProperty.STREAMING


@dataclass(frozen=True)
class DeviceInfo:
    backend: str
    index: int
    name: str
    architecture: str
    pci_address: str
    kind: DeviceKind
    uuid: bytes
    compute_units: int
    warp_size: int
    total_memory: int
    max_allocation_size: int
    max_grid: tuple[int, int, int]
    max_block: tuple[int, int, int]
    max_block_threads: int
    max_grid_threads: int
    max_shared_memory: int
    max_stream_priority: int
    granularity: int
    virtual_memory: bool
    aliased_mappings: bool
    peer_mappings: bool
    host_mappings: bool
    enforces_access: bool
    l2_cache_size: int
    max_window_size: int
    max_persisting_size: int
    imports_binary_semaphores: bool
    imports_timelines: bool
    imports_keyed_mutexes: bool
    shares_memory: bool
    registers_host_memory: bool
    native_streams: bool
    max_cluster_blocks: int
    cooperative_launch: bool
    overlaps_dependent_launches: bool
    managed_memory: bool

    @property
    def id(self) -> str:
        """The name for `open_device`, such as "hip:0"."""
        return f"{self.backend}:{self.index}"


@dataclass(frozen=True)
class BackendInfo:
    name: str
    plugin_path: str
    driver_version: str
    device_count: int
    reason: str
    remedy: str


@dataclass(frozen=True)
class NativeHandles:
    """The vendor's own objects. A handle that the backend lacks is 0."""

    index: int
    driver: int
    device: int
    context: int
    stream: int


@dataclass(frozen=True)
class PointerInfo:
    kind: MemoryKind
    location: Location
    base: int
    size: int


@dataclass(frozen=True)
class MemoryUsage:
    total: int
    # None if the driver does not report it.
    free: int | None


@dataclass(frozen=True)
class PoolStats:
    used: int
    reserved: int
    peak_reserved: int
    buffers: int


@dataclass(frozen=True)
class ParameterInfo:
    name: str
    type_name: str
    kind: ValueKind
    size: int
    element_kind: ValueKind
    element_size: int
    is_const: bool
    may_read: bool
    may_write: bool
    may_escape: bool
    pointer_offsets: tuple[int, ...]


@dataclass(frozen=True)
class KernelInfo:
    max_block_threads: int
    suggested_block_threads: int
    static_shared_memory: int
    max_dynamic_shared_memory: int
    # None if the image does not record them.
    parameter_sizes: tuple[int, ...] | None
    # The value of `warpSize` in this kernel.
    warp_size: int
    # Per thread; 0 if the driver does not report them.
    register_count: int
    spill_memory: int
    # None if their types are unknown.
    parameters: tuple[ParameterInfo, ...] | None
    max_cluster_blocks: int
    requires_cooperative_launch: bool


@dataclass(frozen=True)
class Occupancy:
    blocks_per_compute_unit: int
    blocks_per_device: int
    max_cooperative_blocks: int


@dataclass(frozen=True)
class GraphInfo:
    commands: int
    nodes: int
    edges: int
    segments: int
    captured_calls: int
    plans: int
