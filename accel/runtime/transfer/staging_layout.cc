#include "accel/runtime/transfer/staging_layout.h"

#include <cstddef>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/address/strided_region.h"

namespace accel::core {

StridedRegion MakeStagingRegion(const StridedRegion& device_side,
                                uintptr_t address) {
  StridedRegion region =
      StridedRegion::MakePacked(address, device_side.whole());
  if (region.height > 1 && device_side.pitch != region.row_bytes) {
    region.pitch = RoundUp(region.row_bytes, kDmaPitchAlignment);
  }
  region.slice_pitch = region.pitch * region.height;
  if (region.depth > 1 && device_side.slice_pitch != region.slice_pitch) {
    region.slice_pitch = RoundUp(region.slice_pitch, kDmaPitchAlignment);
  }
  return region;
}

absl::Status ForEachStagedChunk(
    const StridedRegion& device_side, size_t block_size,
    absl::FunctionRef<absl::Status(const Subregion&)> visit) {
  const size_t row_bytes = device_side.row_bytes;
  const size_t row_count = block_size / RoundUp(row_bytes, kDmaPitchAlignment);
  const bool has_padding =
      row_count != 0 && GetStagingSize(device_side) != device_side.volume();
  return ForEachSubregion(device_side.whole(),
                          has_padding ? row_count * row_bytes : block_size,
                          visit);
}

}  // namespace accel::core
