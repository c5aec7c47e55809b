#include "accel/runtime/transfer/kernel_plan.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "absl/status/status.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/address/strided_region.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/module/module.h"
#include "accel/runtime/transfer/batch_entry.h"
#include "accel/runtime/transfer/kernel_params.h"
#include "accel/runtime/transfer/pattern.h"
#include "accel/runtime/transfer/transfer.h"
#include "accel/runtime/transfer/transfer_bundle.h"
#include "accel/support/mutex.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

// Keeps a launch's item count below 2^31.
constexpr size_t kMaxLaunchBytes = size_t{1} << 30;

// From this many units per row, a fill is faster in 16-byte vectors with ragged
// ends.
constexpr size_t kRaggedFillFromUnits = 32;
// The same for a copy of bytes. It scales with the unit.
constexpr size_t kRaggedCopyFromUnits = 48;

// With this much of the span for each item, and no help from the cache, memory
// is the limit. It is fastest when each thread makes one store, since the
// stores then arrive nearly in order.
constexpr size_t kSparseItemBytes = 16;

// Every entry in a launch gets as many blocks as the largest, so some are idle.
constexpr size_t kMaxInlineBlocks = 8192;

// Fills and copies are each indexed by the logarithm of the unit, and then the
// ragged one.
constexpr std::array kKernelNames = {
    "accel_fill_1",         "accel_fill_2",     "accel_fill_4",
    "accel_fill_8",         "accel_fill_16",    "accel_fill_ragged",
    "accel_copy_1",         "accel_copy_2",     "accel_copy_4",
    "accel_copy_8",         "accel_copy_16",    "accel_copy_ragged",
    "accel_inline_entries", "accel_entry_table"};
constexpr size_t kFills = 0;
constexpr size_t kRagged = 5;
constexpr size_t kCopies = 6;
constexpr size_t kInlineEntries = 12;
constexpr size_t kEntryTable = 13;

static_assert(kKernelNames.size() == TransferKernels::kKernelCount);

Divisor MakeDivisor(size_t value) {
  const unsigned shift = std::bit_width(value - 1);
  const uint64_t excess = (uint64_t{1} << shift) - value;
  return {static_cast<unsigned>(value),
          static_cast<unsigned>((excess << 32) / value + 1), shift};
}

Rows ToRows(const StridedRegion& region) {
  return {static_cast<char*>(ToPointer(region.base)), region.pitch,
          region.slice_pitch};
}

// Returns the largest power of two, up to 16, to which both ends of all rows
// align.
size_t GetUnitSize(const StridedRegion& region) {
  return size_t{1} << std::countr_zero(
             region.base | region.row_bytes |
             (region.height > 1 ? region.pitch : 0) |
             (region.depth > 1 ? region.slice_pitch : 0) | 16);
}

Items MakeItems(const Device& device, const StridedRegion& region,
                size_t per_row) {
  const size_t count = per_row * region.rows();
  const bool is_bound_by_memory =
      region.span().size() > device.properties().l2_cache_size &&
      region.span().size() >= count * kSparseItemBytes;
  return {.count = static_cast<unsigned>(count),
          .per_thread = is_bound_by_memory ? 1 : kMaxItemsPerThread,
          .has_slices = region.depth > 1,
          .row_bytes = static_cast<unsigned>(region.row_bytes),
          .per_row = MakeDivisor(per_row),
          .rows_per_slice = MakeDivisor(region.height)};
}

accel_dim3 GetGrid(const Items& items) {
  return {(items.count - 1) / (kBlockThreads * items.per_thread) + 1};
}

}  // namespace

absl::Status TransferKernels::Load() {
  if (is_loaded_.load(std::memory_order_acquire)) return absl::OkStatus();
  const MutexLock lock(mutex_);
  return is_loaded_ ? absl::OkStatus()
                    : Annotate(LoadModule(), "accel's fill and copy kernels");
}

absl::Status TransferKernels::LoadModule() {
  const std::string_view bundle = TransferBundle();
  ACCEL_ASSIGN_OR_RETURN(module_,
                         Module::Load(device_, {.image = bundle.data(),
                                                .image_size = bundle.size()}));
  for (size_t i = 0; i < kKernelCount; ++i) {
    ACCEL_ASSIGN_OR_RETURN(const Kernel* kernel,
                           module_->GetKernel(kKernelNames[i]));
    kernels_[i] = kernel->native;
  }
  is_loaded_ = true;
  return absl::OkStatus();
}

absl::Status TransferKernels::PlanLaunch(size_t kernel, accel_dim3 grid,
                                         const auto& params,
                                         NodeSink sink) const {
  const void* const value = static_cast<const void*>(&params);
  // NOLINTNEXTLINE(bugprone-sizeof-expression): one kernel takes a pointer.
  const size_t size = sizeof(params);
  return sink({.kind = ACCEL_NODE_LAUNCH,
               .kernel = kernels_[kernel],
               .config = {.grid = grid, .block = {kBlockThreads}},
               .args = {1, &value, &size}});
}

absl::Status TransferKernels::PlanFillLaunch(const StridedRegion& region,
                                             const Pattern& widest,
                                             NodeSink sink) const {
  const size_t unit = GetUnitSize(region);
  size_t kernel = std::countr_zero(unit);
  size_t per_row = region.row_bytes >> kernel;
  if (unit < 16 && per_row >= kRaggedFillFromUnits) {
    const size_t worst_skip = 16 - unit;
    per_row = (worst_skip + region.row_bytes + 15) / 16;
    kernel = kRagged;
  }
  FillParams params = {ToRows(region), {}, MakeItems(device_, region, per_row)};
  std::memcpy(&params.pattern[0], &widest.low, sizeof(widest.low));
  std::memcpy(&params.pattern[2], &widest.high, sizeof(widest.high));
  return PlanLaunch(kFills + kernel, GetGrid(params.items), params, sink);
}

absl::Status TransferKernels::PlanCopyLaunch(const StridedRegion& dst,
                                             const StridedRegion& src,
                                             NodeSink sink) const {
  const size_t unit = std::min(GetUnitSize(dst), GetUnitSize(src));
  size_t kernel = std::countr_zero(unit);
  size_t per_row = dst.row_bytes >> kernel;
  if (unit < 16 && per_row >= kRaggedCopyFromUnits * unit) {
    // At worst, one vector is copied as 16 bytes.
    per_row = dst.row_bytes / 16 + dst.row_bytes % 16 + 15;
    kernel = kRagged;
  }
  CopyParams params = {ToRows(dst), ToRows(src),
                       MakeItems(device_, dst, per_row)};
  if (unit >= 8 || kernel == kRagged) params.items.per_thread = 1;
  return PlanLaunch(kCopies + kernel, GetGrid(params.items), params, sink);
}

absl::Status TransferKernels::PlanFill(const StridedRegion& region,
                                       Pattern pattern, NodeSink sink) const {
  const Pattern widest = pattern.Widen();
  if (region.volume() <= kMaxLaunchBytes) {
    return PlanFillLaunch(region, widest, sink);
  }
  return ForEachSubregion(
      region.whole(), kMaxLaunchBytes, [&](const Subregion& chunk) {
        return PlanFillLaunch(region.Slice(chunk), widest, sink);
      });
}

absl::Status TransferKernels::PlanCopy(const StridedRegion& dst,
                                       const StridedRegion& src,
                                       NodeSink sink) const {
  if (dst.volume() <= kMaxLaunchBytes) {
    return PlanCopyLaunch(dst, src, sink);
  }
  return ForEachSubregion(
      dst.whole(), kMaxLaunchBytes, [&](const Subregion& chunk) {
        return PlanCopyLaunch(dst.Slice(chunk), src.Slice(chunk), sink);
      });
}

absl::Status TransferKernels::PlanInlineEntries(
    std::span<const BatchEntry> entries, NodeSink sink) const {
  while (!entries.empty()) {
    const size_t count = std::min<size_t>(entries.size(), kMaxInlineEntries);
    InlineEntries params = {};
    size_t max_item_count = 0;
    for (size_t i = 0; i < count; ++i) {
      params.entries[i] = entries[i];
      max_item_count = std::max(
          max_item_count, CountItemsPerRow(entries[i]) * entries[i].height);
    }
    const size_t blocks = std::min((max_item_count - 1) / kBlockThreads + 1,
                                   kMaxInlineBlocks / count);
    ACCEL_RETURN_IF_ERROR(PlanLaunch(
        kInlineEntries,
        {static_cast<uint32_t>(blocks), static_cast<uint32_t>(count)}, params,
        sink));
    entries = entries.subspan(count);
  }
  return absl::OkStatus();
}

absl::Status TransferKernels::PlanTable(std::span<const BatchEntry> table,
                                        NodeSink sink) const {
  return PlanLaunch(kEntryTable, {1, static_cast<uint32_t>(table.size())},
                    table.data(), sink);
}

}  // namespace accel::core
