// The fields that a C initializer such as {.dst, .src, .width} leaves 0.

#ifndef ACCEL_RUNTIME_TRANSFER_DEFAULTS_H_
#define ACCEL_RUNTIME_TRANSFER_DEFAULTS_H_

#include "absl/status/status.h"
#include "accel/types.h"

namespace accel::core {

inline bool HasSlicePitch(const accel_memset_desc& desc) {
  return desc.slice_pitch != 0;
}
inline bool HasSlicePitch(const accel_copy_desc& desc) {
  return desc.dst_slice_pitch != 0 || desc.src_slice_pitch != 0;
}

// Returns `desc` with the defaults for the fields that were unambiguously
// omitted. If the `depth` of the result is 0, it may have been omitted or mean
// no slices.
template <typename Desc>
Desc ApplyDefaults(Desc desc) {
  if (desc.depth == 0 && HasSlicePitch(desc)) {
    desc.width = 0;
  } else if (desc.depth == 0 && desc.height == 0) {
    desc.height = desc.depth = 1;
  }
  if constexpr (requires { desc.element_size; }) {
    if (desc.element_size == 0) desc.element_size = 1;
  }
  return desc;
}

inline absl::Status MakeAmbiguousDepthError() {
  return absl::InvalidArgumentError(
      "depth is 0, as if an initializer had omitted it; set it to 1, or set "
      "width to 0 for an empty request");
}

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_TRANSFER_DEFAULTS_H_
