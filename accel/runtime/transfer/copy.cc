#include "accel/runtime/transfer/copy.h"

#include <algorithm>
#include <cstddef>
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
#include "accel/runtime/memory/aliases.h"
#include "accel/runtime/memory/operand.h"
#include "accel/runtime/queue/stream.h"
#include "accel/runtime/transfer/batch.h"
#include "accel/runtime/transfer/batch_entry.h"
#include "accel/runtime/transfer/context.h"
#include "accel/runtime/transfer/defaults.h"
#include "accel/runtime/transfer/plan.h"
#include "accel/runtime/transfer/route.h"
#include "accel/runtime/transfer/staged_copy.h"
#include "accel/runtime/transfer/transfer.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

bool IsFlat(const accel_copy_desc& desc) {
  return desc.height == 1 && desc.depth == 1;
}

// Validates the geometry of `desc`. `to` and `from` stay empty if the copy is.
template <bool kIsFlat>
ABSL_ATTRIBUTE_ALWAYS_INLINE inline absl::Status MakeRegions(
    const accel_copy_desc& desc, StridedRegion& to, StridedRegion& from) {
  const size_t height = kIsFlat ? 1 : desc.height;
  const size_t depth = kIsFlat ? 1 : desc.depth;
  if (ABSL_PREDICT_FALSE(desc.width == 0 || height == 0)) {
    return absl::OkStatus();
  }
  if (ABSL_PREDICT_FALSE(depth == 0)) return MakeAmbiguousDepthError();
  to = {ToAddress(desc.dst), desc.width, height,
        desc.dst_pitch,      depth,      desc.dst_slice_pitch};
  from = {ToAddress(desc.src), desc.width, height,
          desc.src_pitch,      depth,      desc.src_slice_pitch};
  ACCEL_RETURN_IF_ERROR(to.Normalize("dst_"));
  return from.Normalize("src_");
}

// By value, so that the caller's regions can stay in registers.
ABSL_ATTRIBUTE_ALWAYS_INLINE inline bool HaveOverlap(StridedRegion a,
                                                     StridedRegion b) {
  return ABSL_PREDICT_FALSE(a.span().Overlaps(b.span())) &&
         HaveCommonBytes(StridedRegion(a), StridedRegion(b));
}

absl::StatusOr<Operand> ResolveOperand(Device& device, const char* name,
                                       const StridedRegion& region,
                                       accel_access access,
                                       ExtentCache& cache) {
  absl::StatusOr<Operand> operand = Resolve(device, region, access, cache);
  if (!operand.ok()) return Annotate(operand.status(), name);
  return operand;
}

ABSL_ATTRIBUTE_NOINLINE absl::Status CheckAndRoute(
    TransferContext& context, const accel_copy_desc& desc) {
  return context.RunTransactionOrReclaim([&]() -> absl::Status {
    ACCEL_ASSIGN_OR_RETURN(
        Transfer copy,
        CheckCopy(context.device(), desc, context.stream().extents()));
    return RouteTransfers(context, {&copy, copy.is_empty() ? 0U : 1U});
  });
}

// By value, so that the caller's regions can stay in registers.
ABSL_ATTRIBUTE_NOINLINE bool HaveAliasing(StridedRegion to,
                                          StridedRegion from) {
  return FindAliasing(to, from) != Aliasing::kNone;
}

// Only `src` missed the extent cache, so this is most likely an upload.
ABSL_ATTRIBUTE_NOINLINE absl::Status CopyFromUnknown(
    TransferContext& context, const accel_copy_desc& desc, StridedRegion to,
    accel_memory_kind kind, StridedRegion from) {
  ACCEL_ASSIGN_OR_RETURN(
      Operand src,
      ResolveOperand(context.device(), "src", from, ACCEL_ACCESS_READ,
                     context.stream().extents()));
  if (src.other_device != nullptr ||
      (src.is_mapped && HaveAliasing(to, from))) {
    return CheckAndRoute(context, desc);
  }
  Flatten(to, src.region);
  absl::Status status = context.RunTransaction([&] {
    return src.is_pageable()
               ? SubmitUpload(context, {to, kind}, src.region)
               : SubmitDirect(context, {{to, kind}, std::move(src)});
  });
  // Reclaiming memory releases the lock, so the checks have to be repeated.
  return absl::IsResourceExhausted(status) &&
                 context.stream().submits_directly()
             ? CheckAndRoute(context, desc)
             : status;
}

ABSL_ATTRIBUTE_NOINLINE absl::Status PlanAndSubmit(
    TransferContext& context, StridedRegion to, accel_memory_kind to_kind,
    StridedRegion from, accel_memory_kind from_kind) {
  Flatten(to, from);
  return context.RunTransaction([&] {
    return SubmitDirect(context, {{to, to_kind}, {from, from_kind}});
  });
}

template <bool kIsFlat>
ABSL_ATTRIBUTE_NOINLINE absl::Status CopyOfRank(TransferContext& context,
                                                const accel_copy_desc& desc) {
  StridedRegion to;
  StridedRegion from;
  ACCEL_RETURN_IF_ERROR(MakeRegions<kIsFlat>(desc, to, from));
  if (ABSL_PREDICT_FALSE(to.row_bytes == 0)) return absl::OkStatus();
  ExtentCache& cache = context.stream().extents();
  const Extent* dst = cache.Find(to.span(), ACCEL_ACCESS_READ_WRITE);
  if (ABSL_PREDICT_FALSE(dst == nullptr ||
                         !context.stream().submits_directly() ||
                         HaveOverlap(to, from))) {
    return CheckAndRoute(context, desc);
  }

  // Submitted under this lock, so nothing has to be kept alive.
  const Extent* src = cache.Find(from.span(), ACCEL_ACCESS_READ);
  if (src == nullptr) {
    return CopyFromUnknown(context, desc, to, dst->kind, from);
  }
  if (ABSL_PREDICT_FALSE(src->may_be_aliased && dst->may_be_aliased &&
                         AnyMemoryIsAliased() && HaveAliasing(to, from))) {
    return CheckAndRoute(context, desc);
  }
  if (!kIsFlat || ABSL_PREDICT_FALSE(
                      IsMisalignedCopy(context.device().traits(), to, from))) {
    return PlanAndSubmit(context, to, dst->kind, from, src->kind);
  }
  const accel_copy_desc native = MakeNativeCopy(to, from);
  return context.stream().Submit(&accel_plugin::copy, &native, dst->kind,
                                 src->kind);
}

ABSL_ATTRIBUTE_NOINLINE bool AreAliases(ExtentCache& cache,
                                        const StridedRegion& to,
                                        const StridedRegion& from) {
  const auto may_be_aliased = [&](const StridedRegion& region,
                                  accel_access access) {
    const Extent* extent = cache.Find(region.span(), access);
    return extent == nullptr || extent->may_be_aliased;
  };
  return may_be_aliased(to, ACCEL_ACCESS_READ_WRITE) &&
         may_be_aliased(from, ACCEL_ACCESS_READ) && HaveAliasing(to, from);
}

// Returns false if the copy needs CheckCopy(), which may reject it.
template <bool kIsFlat>
ABSL_ATTRIBUTE_ALWAYS_INLINE inline bool AddCopy(StreamLock& stream,
                                                 const accel_copy_desc& desc,
                                                 size_t id, bool any_is_aliased,
                                                 Batch& batch) {
  StridedRegion to;
  StridedRegion from;
  if (ABSL_PREDICT_FALSE(!MakeRegions<kIsFlat>(desc, to, from).ok())) {
    return false;
  }
  if (ABSL_PREDICT_FALSE(to.row_bytes == 0)) return true;
  const accel_memory_kind slowest_kind =
      std::min(batch.FindDirect(stream, to, ACCEL_ACCESS_READ_WRITE),
               batch.FindDirect(stream, from, ACCEL_ACCESS_READ));
  if (ABSL_PREDICT_FALSE(slowest_kind == ACCEL_MEMORY_ORDINARY)) return false;
  // A copy onto itself is omitted from the batch.
  if (ABSL_PREDICT_FALSE(HaveOverlap(to, from))) return to == from;
  if (ABSL_PREDICT_FALSE(any_is_aliased &&
                         AreAliases(stream.extents(), to, from))) {
    return false;
  }
  Flatten(to, from);
  batch.Add(id, to, from, {},
            GetMergeMode(stream.device().traits(), to, from,
                         slowest_kind != ACCEL_MEMORY_DEVICE));
  return true;
}

}  // namespace

absl::StatusOr<bool> CheckAliasing(const Operand& dst, const Operand& src) {
  const Aliasing aliasing = dst.is_mapped && src.is_mapped
                                ? FindAliasing(dst.region, src.region)
                                : Aliasing::kNone;
  if (aliasing != Aliasing::kSameBlock) {
    return aliasing == Aliasing::kImportedBlock;
  }
  return MakeError(ACCEL_INVALID_ARGUMENT,
                   "dst %p and src %p overlap, in two mappings of one block",
                   ToPointer(dst.region.base), ToPointer(src.region.base));
}

absl::StatusOr<Transfer> CheckCopy(Device& device, const accel_copy_desc& desc,
                                   ExtentCache& cache) {
  StridedRegion to;
  StridedRegion from;
  ACCEL_RETURN_IF_ERROR(MakeRegions<false>(ApplyDefaults(desc), to, from));
  if (to.row_bytes == 0) return Transfer();
  ACCEL_ASSIGN_OR_RETURN(
      Operand dst,
      ResolveOperand(device, "dst", to, ACCEL_ACCESS_READ_WRITE, cache));
  ACCEL_ASSIGN_OR_RETURN(Operand src, ResolveOperand(device, "src", from,
                                                     ACCEL_ACCESS_READ, cache));
  Flatten(dst.region, src.region);
  if (dst.region == src.region) return Transfer();
  if (HaveOverlap(to, from)) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "dst %p and src %p overlap (width %d, height %d)",
                     desc.dst, desc.src, desc.width, to.height);
  }
  ACCEL_ASSIGN_OR_RETURN(const bool may_overlap, CheckAliasing(dst, src));
  return Transfer{
      .dst = std::move(dst), .src = std::move(src), .may_overlap = may_overlap};
}

absl::Status Copy(TransferContext& context, const accel_copy_desc& desc) {
  return IsFlat(desc) ? CopyOfRank<true>(context, desc)
                      : CopyOfRank<false>(context, ApplyDefaults(desc));
}

absl::Status CopyBatch(TransferContext& context,
                       std::span<const accel_copy_desc> descs) {
  const auto try_add =
      [&stream = context.stream(), any_is_aliased = AnyMemoryIsAliased()](
          const accel_copy_desc& desc, size_t id, Batch& batch) {
        return IsFlat(desc)
                   ? AddCopy<true>(stream, desc, id, any_is_aliased, batch)
                   : AddCopy<false>(stream, ApplyDefaults(desc), id,
                                    any_is_aliased, batch);
      };
  return EnqueueBatch(context, descs, try_add, CheckCopy, Copy);
}

}  // namespace accel::core
