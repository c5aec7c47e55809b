// Finds out which commands access the same memory, where physical memory may be
// mapped at several addresses.

#ifndef ACCEL_RUNTIME_MEMORY_ALIASES_H_
#define ACCEL_RUNTIME_MEMORY_ALIASES_H_

#include "absl/functional/function_ref.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/address/strided_region.h"
#include "accel/runtime/memory/physical_memory.h"

namespace accel::core {

// If false, different addresses are different memory.
inline bool AnyMemoryIsAliased() { return PhysicalMemory::AnyIsAliased(); }

// Calls `visit` for the parts of `bytes`, which lie in one allocation, at
// canonical addresses: aliases share one, and memory without an alias keeps its
// own. May visit a part twice. `visit` runs with the address space locked.
void ForEachUnaliased(Interval bytes, absl::FunctionRef<void(Interval)> visit);

// How two regions at different addresses overlap.
enum class Aliasing {
  kNone,
  // They overlap if an imported block is the same memory as another block.
  kImportedBlock,
  // They overlap in two mappings of one block.
  kSameBlock,
};

// Returns how the sides of a copy overlap. A byte that has the same position in
// `dst` and `src` is copied onto itself, so it does not count.
Aliasing FindAliasing(const StridedRegion& dst, const StridedRegion& src);

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_MEMORY_ALIASES_H_
