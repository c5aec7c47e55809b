#include "accel/runtime/transfer/plan.h"

#include <algorithm>
#include <cstddef>
#include <limits>

#include "absl/status/status.h"
#include "accel/plugin.h"
#include "accel/runtime/address/strided_region.h"
#include "accel/runtime/memory/operand.h"
#include "accel/runtime/queue/stream.h"
#include "accel/runtime/transfer/batch_entry.h"
#include "accel/runtime/transfer/context.h"
#include "accel/runtime/transfer/kernel_plan.h"
#include "accel/runtime/transfer/pattern.h"
#include "accel/runtime/transfer/staging_layout.h"
#include "accel/runtime/transfer/transfer.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

constexpr size_t kNoBoundary = std::numeric_limits<size_t>::max();

absl::Status PlanFill(TransferKernels& kernels, const Transfer& fill,
                      TransferMethod method, NodeSink sink) {
  const StridedRegion& region = fill.dst.region;
  const size_t max_element =
      fill.dst.mapping_boundaries.empty()
          ? GetMaxNativeElement(kernels.device().traits(), region,
                                fill.dst.kind)
          : 0;
  const Pattern pattern =
      fill.pattern.size > max_element ? fill.pattern.Shorten() : fill.pattern;
  const bool is_native = pattern.size <= max_element;
  if (!is_native || method == TransferMethod::kKernel ||
      IsNarrowFill(kernels.device().traits(), region)) {
    absl::Status prepared = kernels.Load();
    if (prepared.ok()) return kernels.PlanFill(region, pattern, sink);
    // A GPU that cannot load the kernels still gets what its driver supports.
    if (!is_native) return prepared;
  }
  return sink(
      {.kind = ACCEL_NODE_FILL, .fill = MakeNativeFill(region, pattern)});
}

// Returns the offset of the first mapping boundary in `region`, which is a part
// of `operand`.
size_t FindFirstBoundary(const Operand& operand, const StridedRegion& region) {
  const auto boundary =
      std::ranges::upper_bound(operand.mapping_boundaries, region.base);
  return boundary != operand.mapping_boundaries.end() &&
                 *boundary < region.span().end
             ? *boundary - region.base
             : kNoBoundary;
}

bool IsPastMaxPitch(const accel_device_traits& traits, const StridedRegion& dst,
                    const StridedRegion& src) {
  return dst.height > 1 &&
         std::max({dst.pitch, src.pitch, dst.height}) > traits.max_pitch;
}

// Splits a copy until the driver accepts each chunk: one slice, within its
// limits on pitch, and crossing no mapping boundary.
// NOLINTNEXTLINE(misc-no-recursion): it halves, so the depth is logarithmic.
absl::Status PlanNativeCopy(const accel_device_traits& traits,
                            const Transfer& copy, Subregion chunk,
                            NodeSink sink) {
  while (true) {
    const StridedRegion to = copy.dst.region.Slice(chunk);
    const StridedRegion from = copy.src.region.Slice(chunk);
    const size_t boundary = std::min(FindFirstBoundary(copy.dst, to),
                                     FindFirstBoundary(copy.src, from));
    Subregion first = chunk;
    if (chunk.depth > 1) {
      first.depth = 1;
      ++chunk.z;
      --chunk.depth;
    } else if (chunk.height > 1 &&
               (boundary != kNoBoundary || IsPastMaxPitch(traits, to, from))) {
      first.height /= 2;
      chunk.y += first.height;
      chunk.height -= first.height;
    } else if (boundary != kNoBoundary) {
      first.row_bytes = boundary;
      chunk.x += boundary;
      chunk.row_bytes -= boundary;
    } else {
      return sink({.kind = ACCEL_NODE_COPY,
                   .copy = MakeNativeCopy(to, from),
                   .dst_kind = copy.dst.kind,
                   .src_kind = copy.src.kind});
    }
    ACCEL_RETURN_IF_ERROR(PlanNativeCopy(traits, copy, first, sink));
  }
}

bool IsKernelFaster(const accel_device_traits& traits, const Transfer& copy) {
  if (traits.native_batches) return false;
  const StridedRegion& dst = copy.dst.region;
  const StridedRegion& src = copy.src.region;
  // The driver would be called for each row, or for each slice.
  const size_t limit = GetMaxMergedBytes(traits, copy.uses_host());
  if (IsPastMaxPitch(traits, dst, src) && dst.row_bytes <= limit) return true;
  if (dst.depth > 1 && dst.row_bytes * dst.height <= limit) return true;
  if (dst.rows() == 1) {
    return !copy.uses_host() && IsMisalignedCopy(traits, dst, src);
  }
  if (!copy.uses_host()) return traits.slow_pitched_copies;
  return traits.slow_pitched_host_copies ||
         (traits.slow_misaligned_host_pitches && dst.row_bytes <= limit &&
          (dst.pitch | src.pitch) % kDmaPitchAlignment != 0);
}

absl::Status PlanCopy(TransferKernels& kernels, const Transfer& copy,
                      TransferMethod method, NodeSink sink) {
  if (!copy.is_peer_copy &&
      (method == TransferMethod::kKernel || copy.dst.needs_copy_kernel ||
       copy.src.needs_copy_kernel ||
       IsKernelFaster(kernels.device().traits(), copy)) &&
      kernels.Load().ok()) {
    return kernels.PlanCopy(copy.dst.region, copy.src.region, sink);
  }
  return PlanNativeCopy(kernels.device().traits(), copy,
                        copy.dst.region.whole(), sink);
}

}  // namespace

absl::Status PlanTransfer(TransferKernels& kernels, const Transfer& transfer,
                          TransferMethod method, NodeSink sink) {
  return transfer.is_fill() ? PlanFill(kernels, transfer, method, sink)
                            : PlanCopy(kernels, transfer, method, sink);
}

absl::Status SubmitPlanned(TransferContext& context,
                           const accel_graph_node& node) {
  StreamLock& stream = context.stream();
  return context.RecordIfOk(node.kind == ACCEL_NODE_FILL
                                ? stream.Submit(&accel_plugin::fill, &node.fill)
                            : node.kind == ACCEL_NODE_COPY
                                ? stream.Submit(&accel_plugin::copy, &node.copy,
                                                node.dst_kind, node.src_kind)
                                : stream.Submit(&accel_plugin::launch,
                                                node.kernel, &node.config,
                                                &node.args));
}

absl::Status SubmitDirect(TransferContext& context, const Transfer& transfer) {
  return PlanTransfer(
      context.kernels(), transfer, TransferMethod::kFastest,
      [&](const auto& node) { return SubmitPlanned(context, node); });
}

}  // namespace accel::core
