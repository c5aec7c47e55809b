// Gives a forked child its own copy of each shared file mapping.
//
// Physical memory is mapped with MAP_SHARED, which aliases need. A child would
// then see its parent's later writes, and could corrupt the parent's buffers.
// So fork() copies the pages that have data, and the child gets the copies at
// the same addresses. posix_spawn(), vfork() and system() copy nothing.
//
// If the mappings have more than 64 MiB of data, fork() copies nothing and the
// child gets MAP_PRIVATE mappings of the files. Its writes stay private, but it
// sees its parent's later writes to the pages that it has not written.

#ifndef BACKENDS_CPU_FORK_SNAPSHOT_H_
#define BACKENDS_CPU_FORK_SNAPSHOT_H_

#include <cstddef>

#include "backends/cpu/extent_allocator.h"

namespace accel::cpu {

// Records that `extent` is mapped at `address`. Its descriptor must stay open
// while it is recorded. Thread-safe.
void RegisterSharedMapping(void* address, FileExtent extent);

// Unregisters the mappings that start in the `size` bytes at `address`.
// Thread-safe.
void UnregisterSharedMappings(void* address, size_t size);

}  // namespace accel::cpu

#endif  // BACKENDS_CPU_FORK_SNAPSHOT_H_
