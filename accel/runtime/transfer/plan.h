// Turns direct transfers into launches and native commands. Planning may load
// the transfer kernels.

#ifndef ACCEL_RUNTIME_TRANSFER_PLAN_H_
#define ACCEL_RUNTIME_TRANSFER_PLAN_H_

#include <bit>
#include <cstddef>

#include "absl/base/attributes.h"
#include "absl/base/optimization.h"
#include "absl/status/status.h"
#include "accel/plugin.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/address/strided_region.h"
#include "accel/runtime/transfer/context.h"
#include "accel/runtime/transfer/kernel_plan.h"
#include "accel/runtime/transfer/pattern.h"
#include "accel/runtime/transfer/transfer.h"

namespace accel::core {

enum class TransferMethod {
  // The driver's call or the runtime's kernel, whichever is faster on a stream.
  kFastest,
  // The kernel, unless it does not load or cannot access the memory. Up to 1
  // GiB
  // takes one launch.
  kKernel,
};

// Passes the commands for `transfer`, which is direct and not empty, to `sink`.
absl::Status PlanTransfer(TransferKernels& kernels, const Transfer& transfer,
                          TransferMethod method, NodeSink sink);

// Submits a launch, fill or copy of a plan.
absl::Status SubmitPlanned(TransferContext& context,
                           const accel_graph_node& node);

// Plans a direct transfer and submits it.
absl::Status SubmitDirect(TransferContext& context, const Transfer& transfer);

//===--- Inline helpers for the fast paths --------------------------------===//

// Returns the largest element with which the driver can fill `region` in one
// call.
ABSL_ATTRIBUTE_ALWAYS_INLINE inline size_t GetMaxNativeElement(
    const accel_device_traits& traits, const StridedRegion& region,
    accel_memory_kind kind) {
  if (ABSL_PREDICT_FALSE(kind != ACCEL_MEMORY_DEVICE &&
                         !traits.fills_pinned_memory)) {
    return 0;
  }
  if (region.height == 1) return traits.max_fill_element_1d;
  if (ABSL_PREDICT_FALSE(region.pitch > traits.max_pitch ||
                         region.height > traits.max_pitch)) {
    return 0;
  }
  if (region.depth == 1) return traits.max_fill_element_2d;
  return region.slice_pitch > traits.max_pitch ? 0 : traits.max_fill_element_3d;
}

ABSL_ATTRIBUTE_ALWAYS_INLINE inline bool IsNarrowFill(
    const accel_device_traits& traits, const StridedRegion& region) {
  return region.rows() > traits.narrow_fill_rows &&
         region.row_bytes < traits.narrow_fill_bytes;
}

// Returns whether the driver is slow at a copy of one row within the device.
inline bool IsMisalignedCopy(const accel_device_traits& traits,
                             const StridedRegion& dst,
                             const StridedRegion& src) {
  return dst.row_bytes >= traits.slow_misaligned_copy_bytes &&
         (dst.base ^ src.base) % 4 != 0;
}

ABSL_ATTRIBUTE_ALWAYS_INLINE inline accel_memset_desc MakeNativeFill(
    const StridedRegion& region, const Pattern& pattern) {
  return {.dst = ToPointer(region.base),
          .element_size = pattern.size,
          .width = region.row_bytes >> std::countr_zero(pattern.size),
          .height = region.height,
          .pitch = region.pitch,
          .value = pattern.low,
          .value_high = pattern.high,
          .depth = region.depth,
          .slice_pitch = region.slice_pitch};
}

// Returns the plugin's descriptor for a copy of one slice.
ABSL_ATTRIBUTE_ALWAYS_INLINE inline accel_copy_desc MakeNativeCopy(
    const StridedRegion& dst, const StridedRegion& src) {
  const size_t dst_pitch = dst.height == 1 ? dst.row_bytes : dst.pitch;
  const size_t src_pitch = dst.height == 1 ? dst.row_bytes : src.pitch;
  return {.dst = ToPointer(dst.base),
          .src = ToPointer(src.base),
          .width = dst.row_bytes,
          .height = dst.height,
          .dst_pitch = dst_pitch,
          .src_pitch = src_pitch,
          .dst_slice_pitch = dst_pitch * dst.height,
          .src_slice_pitch = src_pitch * dst.height};
}

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_TRANSFER_PLAN_H_
