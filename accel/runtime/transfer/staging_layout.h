// Where the rows of a copy lie in staging memory. `device_side` is the side of
// the copy that is not staged.

#ifndef ACCEL_RUNTIME_TRANSFER_STAGING_LAYOUT_H_
#define ACCEL_RUNTIME_TRANSFER_STAGING_LAYOUT_H_

#include <cstddef>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "accel/runtime/address/strided_region.h"

namespace accel::core {

// A DMA engine may need a command for each row unless the pitches are multiples
// of this.
inline constexpr size_t kDmaPitchAlignment = 4;

// Returns the staged side, at `address`. It has no gaps where `device_side` has
// none, so that Flatten() merges those dimensions. Its other pitches are
// multiples of kDmaPitchAlignment.
StridedRegion MakeStagingRegion(const StridedRegion& device_side,
                                uintptr_t address);

// Returns the bytes of staging memory that `device_side` needs.
inline size_t GetStagingSize(const StridedRegion& device_side) {
  return device_side.rows() == 1
             ? device_side.row_bytes
             : MakeStagingRegion(device_side, 0).span().size();
}

// Covers `device_side` in order with chunks that each need at most `block_size`
// bytes of staging memory, a multiple of kDmaPitchAlignment.
absl::Status ForEachStagedChunk(
    const StridedRegion& device_side, size_t block_size,
    absl::FunctionRef<absl::Status(const Subregion&)> visit);

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_TRANSFER_STAGING_LAYOUT_H_
