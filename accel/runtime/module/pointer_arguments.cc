#include "accel/runtime/module/pointer_arguments.h"

#include <cstddef>
#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "accel/runtime/address/address_space.h"
#include "accel/runtime/address/extent_cache.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/memory/operand.h"
#include "accel/runtime/queue/stream.h"
#include "accel/support/status.h"

namespace accel::core {

absl::Status TrackPointerArgument(StreamLock& stream, uintptr_t address,
                                  const accel_launch_args& args, size_t index) {
  ExtentCache& cache = stream.extents();
  const Interval byte = {address, address + 1};
  if (cache.Find(byte, ACCEL_ACCESS_NONE) != nullptr) return absl::OkStatus();
  // This lookup is what records the use.
  const std::optional<Allocation> found = FindAllocation(address, cache);
  if (!found.has_value()) {
    // The next launch with this word then needs no lock on the address space.
    const Extent gap = AddressSpace::Get().FindGap(address);
    if (gap.bytes.size() != 0) cache.Insert(address, gap);
    return absl::OkStatus();
  }
  if (found->is_paused) {
    // A word of a struct may be stale padding, so it never causes an error.
    if (args.sizes[index] != sizeof(address)) return absl::OkStatus();
    return MakeError(ACCEL_FAILED_PRECONDITION,
                     "argument %d, %p, points into memory that is paused",
                     index, ToPointer(address));
  }
  // With no access, the entry serves no fill or copy.
  if (found->bytes.Contains(byte)) {
    cache.Insert(address,
                 {.bytes = found->bytes, .generation = found->generation});
  }
  return absl::OkStatus();
}

}  // namespace accel::core
