// Finds the pointers among a launch's arguments.
//
// Kernels record only the sizes of their parameters, so any aligned 64-bit word
// of an argument may be a pointer. One that merely looks like a pointer into a
// live allocation counts as one, which errs on the side of safety.

#ifndef ACCEL_RUNTIME_MODULE_POINTER_ARGUMENTS_H_
#define ACCEL_RUNTIME_MODULE_POINTER_ARGUMENTS_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "absl/base/attributes.h"
#include "absl/base/optimization.h"
#include "absl/status/status.h"
#include "accel/runtime/address/address_space.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/pool/arena.h"
#include "accel/runtime/pool/arena_map.h"
#include "accel/runtime/queue/stream.h"
#include "accel/runtime/queue/stream_clock.h"
#include "accel/support/status.h"
#include "accel/types.h"

namespace accel::core {

// Calls `visit(word, argument_index)` for each word of `args` that may be a
// pointer, until that returns an error.
ABSL_ATTRIBUTE_ALWAYS_INLINE inline absl::Status ForEachArgumentWord(
    const accel_launch_args& args, auto visit) {
  for (size_t index = 0; index < args.count; ++index) {
    const auto* const bytes = static_cast<const std::byte*>(args.values[index]);
    const size_t size = args.sizes[index];
    // The size bounds the alignment, which is less in a packed struct.
    const size_t step = size % 8 == 0 ? 8 : size & -size;
    for (size_t offset = 0; offset + 8 <= size; offset += step) {
      uintptr_t word = 0;
      std::memcpy(&word, bytes + offset, sizeof(word));
      ACCEL_RETURN_IF_ERROR(visit(word, index));
    }
  }
  return absl::OkStatus();
}

// Returns whether `word` is a canonical address of at least `min_address`.
// Level Zero's addresses have the high bits set.
inline bool MayBeAddress(uintptr_t word, uintptr_t min_address) {
  return std::min(word, ~word) - min_address < kMaxSize;
}

// Records that `stream` uses the allocation at `address`, if there is one,
// which is a word of argument `index` of `args`. Fails if it is paused.
absl::Status TrackPointerArgument(StreamLock& stream, uintptr_t address,
                                  const accel_launch_args& args, size_t index);

// Keeps the memory of other streams and devices that `args` point into from
// being reused before the launch ends, and rejects a pointer into paused
// memory.
ABSL_ATTRIBUTE_ALWAYS_INLINE inline absl::Status TrackPointerArguments(
    StreamLock& stream, const accel_launch_args& args) {
  const StreamClock* const own_clock = stream.clock();
  const AddressBounds& other_devices =
      AddressSpace::GetOtherDevicesBounds(stream.device());
  return ForEachArgumentWord(args, [&](uintptr_t word, size_t index) {
    const Arena* const arena = ArenaMap::Find(word);

    const bool needs_lookup =
        arena != nullptr
            ? &arena->clock() != own_clock
            : AddressSpace::MayBePaused(word) || other_devices.Contains(word);
    return ABSL_PREDICT_FALSE(needs_lookup)
               ? TrackPointerArgument(stream, word, args, index)
               : absl::OkStatus();
  });
}

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_MODULE_POINTER_ARGUMENTS_H_
