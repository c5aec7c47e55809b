#include "accel/runtime/transfer/memset.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "absl/base/attributes.h"
#include "absl/base/optimization.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/plugin.h"
#include "accel/runtime/address/extent_cache.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/address/strided_region.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/memory/operand.h"
#include "accel/runtime/queue/stream.h"
#include "accel/runtime/transfer/batch.h"
#include "accel/runtime/transfer/batch_entry.h"
#include "accel/runtime/transfer/context.h"
#include "accel/runtime/transfer/defaults.h"
#include "accel/runtime/transfer/pattern.h"
#include "accel/runtime/transfer/plan.h"
#include "accel/runtime/transfer/route.h"
#include "accel/runtime/transfer/staged_copy.h"
#include "accel/runtime/transfer/transfer.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

ABSL_ATTRIBUTE_ALWAYS_INLINE inline absl::Status CheckElement(
    const accel_memset_desc& desc) {
  const size_t size = desc.element_size;
  if (ABSL_PREDICT_FALSE(size - 1 >= 16 || (size & (size - 1)) != 0)) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "element_size is %d, not 1, 2, 4, 8 or 16", size);
  }
  if (ABSL_PREDICT_FALSE(size < 8 && desc.value >> (size * 8) != 0)) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "value %#x does not fit in a %d-byte element", desc.value,
                     size);
  }
  if (ABSL_PREDICT_FALSE(size < 16 && desc.value_high != 0)) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "value_high %#x does not fit in a %d-byte element",
                     desc.value_high, size);
  }
  return absl::OkStatus();
}

// Applies the defaults, and truncates a negative `value`, which C has
// sign-extended to 64 bits, if it fits in the element.
accel_memset_desc NormalizeFillDesc(accel_memset_desc desc) {
  desc = ApplyDefaults(desc);
  if (desc.element_size < 8) {
    const size_t bit_count = desc.element_size * 8;
    if (static_cast<int64_t>(desc.value) >> (bit_count - 1) == -1) {
      desc.value &= (uint64_t{1} << bit_count) - 1;
    }
  }
  return desc;
}

ABSL_ATTRIBUTE_COLD absl::Status MakeMisalignedError(StridedRegion region,
                                                     size_t size) {
  if (region.base % size != 0) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "dst %p is not aligned to a %d-byte element",
                     ToPointer(region.base), size);
  }
  const bool is_pitch = region.pitch % size != 0;
  return MakeError(ACCEL_INVALID_ARGUMENT,
                   "%s %d is not aligned to a %d-byte element",
                   is_pitch ? "pitch" : "slice_pitch",
                   is_pitch ? region.pitch : region.slice_pitch, size);
}

// Validates everything but the memory. `region` stays empty if the fill is.
template <int kRank>
ABSL_ATTRIBUTE_ALWAYS_INLINE inline absl::Status MakeRegion(
    const accel_memset_desc& desc, StridedRegion& region) {
  ACCEL_RETURN_IF_ERROR(CheckElement(desc));
  if (ABSL_PREDICT_FALSE(desc.width == 0 || desc.height == 0)) {
    return absl::OkStatus();
  }
  if (kRank == 3 && desc.depth == 0) return MakeAmbiguousDepthError();
  region = {ToAddress(desc.dst),         0,
            kRank < 2 ? 1 : desc.height, desc.pitch,
            kRank < 3 ? 1 : desc.depth,  desc.slice_pitch};
  if (ABSL_PREDICT_FALSE(__builtin_mul_overflow(desc.width, desc.element_size,
                                                &region.row_bytes))) {
    return MakeError(ACCEL_OUT_OF_RANGE,
                     "width %d times element_size %d overflows", desc.width,
                     desc.element_size);
  }
  ACCEL_RETURN_IF_ERROR(region.Normalize());
  if (ABSL_PREDICT_FALSE((region.base | region.pitch | region.slice_pitch) &
                         (desc.element_size - 1))) {
    return MakeMisalignedError(region, desc.element_size);
  }
  return absl::OkStatus();
}

Pattern GetPattern(const accel_memset_desc& desc) {
  return {desc.element_size, desc.value, desc.value_high};
}

ABSL_ATTRIBUTE_NOINLINE absl::Status CheckAndRoute(
    TransferContext& context, const accel_memset_desc& desc) {
  return context.RunTransactionOrReclaim([&]() -> absl::Status {
    ACCEL_ASSIGN_OR_RETURN(
        Transfer fill,
        CheckFill(context.device(), desc, context.stream().extents()));
    return RouteTransfers(context, {&fill, fill.is_empty() ? 0U : 1U});
  });
}

constexpr size_t kMaxUploadedFill = size_t{8} << 10;

// A few KiB reach the device sooner inside a copy than a kernel starts.
bool IsFasterAsUpload(const TransferContext& context, const Transfer& fill) {
  const accel_device_traits& traits = context.device().traits();
  return fill.dst.region.rows() == 1 && !fill.uses_host() &&
         fill.dst.region.row_bytes <=
             std::min(kMaxUploadedFill, traits.max_ordinary_upload) &&
         fill.pattern.Shorten().size > traits.max_fill_element_1d &&
         !context.stream().native().IsCapturing();
}

absl::Status UploadPattern(TransferContext& context, const Transfer& fill) {
  const Pattern widest = fill.pattern.Widen();
  std::array<std::array<uint64_t, 2>, kMaxUploadedFill / 16> row;
  std::fill_n(row.begin(), (fill.dst.region.row_bytes + 15) / 16,
              std::array{widest.low, widest.high});
  return SubmitUpload(context, fill.dst,
                      StridedRegion::MakePacked(ToAddress(row.data()),
                                                fill.dst.region.whole()));
}

ABSL_ATTRIBUTE_NOINLINE absl::Status PlanAndSubmit(TransferContext& context,
                                                   StridedRegion region,
                                                   accel_memory_kind kind,
                                                   Pattern pattern) {
  const Transfer fill = {.dst = {region, kind}, .pattern = pattern};
  return context.RunTransaction([&] {
    return IsFasterAsUpload(context, fill) ? UploadPattern(context, fill)
                                           : SubmitDirect(context, fill);
  });
}

// Compiled for each rank, so that a fill pays only for the dimensions it has.
template <int kRank>
ABSL_ATTRIBUTE_NOINLINE absl::Status MemsetOfRank(
    TransferContext& context, const accel_memset_desc& desc) {
  StridedRegion region;
  if (ABSL_PREDICT_FALSE(!MakeRegion<kRank>(desc, region).ok())) {
    return CheckAndRoute(context, desc);
  }
  if (ABSL_PREDICT_FALSE(region.row_bytes == 0)) return absl::OkStatus();
  const Extent* extent =
      context.stream().extents().Find(region.span(), ACCEL_ACCESS_READ_WRITE);
  if (ABSL_PREDICT_FALSE(extent == nullptr ||
                         !context.stream().submits_directly())) {
    return CheckAndRoute(context, desc);
  }

  // Submitted under this lock, so nothing has to be kept alive.
  const accel_device_traits& traits = context.device().traits();
  Flatten(region);
  if (ABSL_PREDICT_FALSE(
          desc.element_size >
              GetMaxNativeElement(traits, region, extent->kind) ||
          IsNarrowFill(traits, region))) {
    return PlanAndSubmit(context, region, extent->kind, GetPattern(desc));
  }
  const accel_memset_desc native = MakeNativeFill(region, GetPattern(desc));
  return context.stream().Submit(&accel_plugin::fill, &native);
}

// Returns false if the fill needs CheckFill(), which may reject it.
template <int kRank>
ABSL_ATTRIBUTE_ALWAYS_INLINE inline bool AddFill(StreamLock& stream,
                                                 const accel_memset_desc& desc,
                                                 size_t id, Batch& batch) {
  StridedRegion region;
  if (ABSL_PREDICT_FALSE(!MakeRegion<kRank>(desc, region).ok())) return false;
  if (ABSL_PREDICT_FALSE(region.row_bytes == 0)) return true;
  const accel_memory_kind kind =
      batch.FindDirect(stream, region, ACCEL_ACCESS_READ_WRITE);
  if (ABSL_PREDICT_FALSE(kind == ACCEL_MEMORY_ORDINARY)) return false;
  Flatten(region);
  batch.Add(id, region, {}, GetPattern(desc).Widen(),
            GetMergeMode(stream.device().traits(), region, {},
                         kind != ACCEL_MEMORY_DEVICE));
  return true;
}

}  // namespace

absl::StatusOr<Transfer> CheckFill(Device& device,
                                   const accel_memset_desc& user_desc,
                                   ExtentCache& cache) {
  const accel_memset_desc desc = NormalizeFillDesc(user_desc);
  StridedRegion region;
  ACCEL_RETURN_IF_ERROR(MakeRegion<3>(desc, region));
  if (region.row_bytes == 0) return Transfer();
  ACCEL_ASSIGN_OR_RETURN(Operand dst,
                         Resolve(device, region, ACCEL_ACCESS_READ_WRITE, cache,
                                 desc.element_size));
  if (dst.is_pageable()) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "dst %p is not device or pinned memory; pageable host "
                     "memory can be copied but not filled",
                     desc.dst);
  }
  Flatten(dst.region);
  return Transfer{.dst = std::move(dst), .pattern = GetPattern(desc)};
}

absl::Status Memset(TransferContext& context, const accel_memset_desc& desc) {
  if (ABSL_PREDICT_FALSE(desc.depth != 1)) {
    return MemsetOfRank<3>(context, NormalizeFillDesc(desc));
  }
  return desc.height == 1 ? MemsetOfRank<1>(context, desc)
                          : MemsetOfRank<2>(context, desc);
}

absl::Status MemsetBatch(TransferContext& context,
                         std::span<const accel_memset_desc> descs) {
  const auto try_add = [&stream = context.stream()](
                           const accel_memset_desc& desc, size_t id,
                           Batch& batch) {
    return desc.height == 1 && desc.depth == 1
               ? AddFill<1>(stream, desc, id, batch)
               : AddFill<3>(stream, NormalizeFillDesc(desc), id, batch);
  };
  return EnqueueBatch(context, descs, try_add, CheckFill, Memset);
}

}  // namespace accel::core
