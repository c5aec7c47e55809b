#include "accel/runtime/transfer/batch.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/plugin.h"
#include "accel/runtime/address/extent_cache.h"
#include "accel/runtime/address/generation.h"
#include "accel/runtime/address/hazards.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/address/strided_region.h"
#include "accel/runtime/memory/aliases.h"
#include "accel/runtime/memory/operand.h"
#include "accel/runtime/queue/stream.h"
#include "accel/runtime/transfer/batch_entry.h"
#include "accel/runtime/transfer/context.h"
#include "accel/runtime/transfer/kernel_params.h"
#include "accel/runtime/transfer/plan.h"
#include "accel/runtime/transfer/staged_copy.h"
#include "accel/runtime/transfer/staging.h"
#include "accel/runtime/transfer/transfer.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

// A launch costs as much as several of a driver's smallest commands.
constexpr size_t kMinMergedFills = 5;
constexpr size_t kMinMergedCopies = 2;
constexpr size_t kMaxNativeSmallCopies = 6;

// Bounds the time that AssignDependencyLevels() takes for an entry.
constexpr Step kEntriesPerAnalysis = 2048;

// Searching more would cost as much as querying the driver.
constexpr size_t kMaxForeignExtents = 16;

// The most items that one thread block handles for an entry of a table.
constexpr size_t kTileItems = 2048;
constexpr size_t kMaxTableEntries = StagingRing::kMaxSize / sizeof(BatchEntry);

bool IsFill(const BatchEntry& entry) { return entry.src == nullptr; }

// Returns whether to merge `count` entries of the same kind as `entry`.
bool IsWorthMerging(size_t count, const BatchEntry& entry) {
  return count >= (IsFill(entry) ? kMinMergedFills : kMinMergedCopies);
}

bool IsOneTile(const BatchEntry& entry) {
  return CountItemsPerRow(entry) * entry.height <= kTileItems;
}

// Splitting at a multiple of 16 bytes keeps each tile aligned as the entry is.
void AppendTiles(const BatchEntry& entry, std::vector<BatchEntry>& tiles) {
  constexpr unsigned kTileBytes = kTileItems * 16;
  const auto rows = static_cast<unsigned>(
      std::max<size_t>(kTileItems / CountItemsPerRow(entry), 1));
  for (unsigned y = 0; y < entry.height; y += rows) {
    for (unsigned x = 0; x < entry.row_bytes; x += kTileBytes) {
      BatchEntry& tile = tiles.emplace_back(entry);
      tile.dst += size_t{y} * entry.dst_pitch + x;
      if (!IsFill(entry)) tile.src += size_t{y} * entry.src_pitch + x;
      tile.row_bytes = std::min(entry.row_bytes - x, kTileBytes);
      tile.height = std::min(entry.height - y, rows);
    }
  }
}

absl::Status SubmitTables(TransferContext& context,
                          std::span<const BatchEntry> tiles, NodeSink sink) {
  while (!tiles.empty()) {
    const auto table = tiles.first(std::min(tiles.size(), kMaxTableEntries));
    const absl::StatusOr<void*> pinned =
        context.state().ring.Allocate(context.stream(), table.size_bytes());
    // Kernel arguments take more launches, but no pinned memory.
    if (!pinned.ok()) return context.kernels().PlanInlineEntries(tiles, sink);
    std::memcpy(*pinned, table.data(), table.size_bytes());
    ACCEL_RETURN_IF_ERROR(context.kernels().PlanTable(
        {static_cast<const BatchEntry*>(*pinned), table.size()}, sink));
    tiles = tiles.subspan(table.size());
  }
  return absl::OkStatus();
}

// Submits independent `entries` as launches.
absl::Status SubmitMerged(TransferContext& context,
                          std::span<const BatchEntry> entries) {
  const auto sink = [&](const accel_graph_node& node) {
    return SubmitPlanned(context, node);
  };
  // A captured launch runs again long after a table would have been reused.
  if (entries.size() <= kMaxInlineEntries ||
      context.stream().native().IsCapturing()) {
    return context.kernels().PlanInlineEntries(entries, sink);
  }
  if (std::ranges::all_of(entries, IsOneTile)) {
    return SubmitTables(context, entries, sink);
  }
  std::vector<BatchEntry> tiles;
  tiles.reserve(kMaxTableEntries);
  for (const BatchEntry& entry : entries) {
    AppendTiles(entry, tiles);
    if (tiles.size() >= kMaxTableEntries * 3 / 4) {
      ACCEL_RETURN_IF_ERROR(SubmitTables(context, tiles, sink));
      tiles.clear();
    }
  }
  return SubmitTables(context, tiles, sink);
}

// Submits independent `entries`, which are all fills or all copies.
absl::Status SubmitNativeBatch(TransferContext& context,
                               std::span<const BatchEntry* const> entries) {
  if (entries.empty()) return absl::OkStatus();
  const auto submit = [&](auto function, auto describe) {
    std::vector<decltype(describe(BatchEntry()))> descs;
    descs.reserve(entries.size());
    for (const BatchEntry* entry : entries) descs.push_back(describe(*entry));
    return context.RecordIfOk(
        context.stream().Submit(function, descs.data(), descs.size()));
  };
  if (IsFill(*entries.front())) {
    return submit(&accel_plugin::fill_batch, [](const BatchEntry& entry) {
      return MakeNativeFill(GetRegion(entry, entry.dst, entry.dst_pitch),
                            GetPattern(entry));
    });
  }
  return submit(&accel_plugin::copy_batch, [](const BatchEntry& entry) {
    return MakeNativeCopy(GetRegion(entry, entry.dst, entry.dst_pitch),
                          GetRegion(entry, entry.src, entry.src_pitch));
  });
}

// Returns `accesses`, renumbered so that aliases have the same address.
std::vector<Access> ResolveAliases(std::span<const Access> accesses) {
  std::vector<Access> resolved;
  for (const Access& access : accesses) {
    ForEachUnaliased(access.bytes, [&](Interval part) {
      resolved.push_back({part, access.is_write, access.step});
    });
  }
  return resolved;
}

}  // namespace

accel_memory_kind Batch::ResolveDirect(StreamLock& stream, StridedRegion region,
                                       accel_access access) {
  for (const Extent& extent : foreign_) {
    if (extent.bytes.Contains(region.span())) return extent.kind;
  }
  const absl::StatusOr<Operand> operand =
      Resolve(stream.device(), region, access, stream.extents());
  if (!operand.ok() || !operand->is_direct()) return ACCEL_MEMORY_ORDINARY;
  if (operand->foreign_allocation.size() != 0) {
    if (foreign_.size() == kMaxForeignExtents) foreign_.pop_back();
    foreign_.insert(foreign_.begin(),
                    {operand->foreign_allocation, operand->kind, access,
                     GenerationSnapshot()});
  }
  return operand->kind;
}

absl::Status Batch::Submit(TransferContext& context,
                           SubmitSingle submit_single) {
  if (size_ == 0) return absl::OkStatus();
  if (!IsWorthMerging(size_ - unmergeable_count_, entries_[0]) ||
      (launchable_count_ != 0 && !context.kernels().Load().ok())) {
    for (size_t i = 0; i < size_; ++i) {
      ACCEL_RETURN_IF_ERROR(context.RecordIfOk(submit_single(infos_[i].id)));
    }
    return absl::OkStatus();
  }
  if (AnyMemoryIsAliased()) accesses_ = ResolveAliases(accesses_);
  if (!AreIndependent(accesses_)) {
    for (auto begin = accesses_.begin(); begin != accesses_.end();) {
      const auto end = std::ranges::lower_bound(
          accesses_, begin->step + kEntriesPerAnalysis, {}, &Access::step);
      ACCEL_RETURN_IF_ERROR(
          SubmitByLevel(context, {begin, end}, submit_single));
      begin = end;
    }
    return absl::OkStatus();
  }
  if (launchable_count_ == size_ && size_ > kMaxNativeSmallCopies) {
    return SubmitMerged(context, {entries_.get(), size_});
  }
  std::vector<size_t> all(size_);
  std::iota(all.begin(), all.end(), 0);
  return SubmitLevel(context, all, submit_single);
}

absl::Status Batch::SubmitLevel(TransferContext& context,
                                std::span<const size_t> indices,
                                SubmitSingle submit_single) const {
  const bool is_worth_merging = IsWorthMerging(
      std::ranges::count_if(
          indices, [&](size_t i) { return CanLaunch(infos_[i].merge_mode); }),
      entries_[indices.front()]);
  const bool can_batch_natively = !context.stream().native().IsCapturing();
  const bool is_small_level = indices.size() <= kMaxNativeSmallCopies;
  std::vector<BatchEntry> launched;
  std::vector<const BatchEntry*> native;
  for (const size_t i : indices) {
    const auto [id, merge_mode] = infos_[i];
    if (can_batch_natively &&
        (merge_mode == MergeMode::kNativeBatch ||
         (merge_mode == MergeMode::kEither && is_small_level))) {
      if (native.empty()) native.reserve(indices.size());
      native.push_back(&entries_[i]);
    } else if (CanLaunch(merge_mode) && is_worth_merging) {
      if (launched.empty()) launched.reserve(indices.size());
      launched.push_back(entries_[i]);
    } else {
      ACCEL_RETURN_IF_ERROR(context.RecordIfOk(submit_single(id)));
    }
  }
  ACCEL_RETURN_IF_ERROR(SubmitMerged(context, launched));
  return SubmitNativeBatch(context, native);
}

absl::Status Batch::SubmitByLevel(TransferContext& context,
                                  std::span<const Access> accesses,
                                  SubmitSingle submit_single) const {
  const std::vector<uint32_t> levels = AssignDependencyLevels(accesses);
  // A counting sort, after which `ends` has where each level ends in `order`.
  std::vector<size_t> ends(std::ranges::max(levels) + 1);
  for (const uint32_t level : levels) ++ends[level];
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), size_t{0});
  std::vector<size_t> order(levels.size());
  for (size_t i = 0; i < levels.size(); ++i) {
    order[ends[levels[i]]++] = accesses.front().step + i;
  }

  size_t start = 0;
  for (const size_t stop : ends) {
    ACCEL_RETURN_IF_ERROR(SubmitLevel(
        context, {order.data() + start, stop - start}, submit_single));
    start = stop;
  }
  return absl::OkStatus();
}

absl::Status SubmitTransfers(TransferContext& context,
                             std::span<const Transfer> transfers) {
  const auto submit_single = [&](size_t i) {
    const Transfer& transfer = transfers[i];
    return transfer.is_direct()
               ? SubmitDirect(context, transfer)
               : SubmitUpload(context, transfer.dst, transfer.src.region);
  };
  if (transfers.size() == 1) return submit_single(0);
  Batch batch(transfers.size());
  for (size_t i = 0; i < transfers.size(); ++i) {
    const Transfer& transfer = transfers[i];
    batch.Add(i, transfer.dst.region, transfer.src.region,
              transfer.pattern.Widen(),
              GetMergeMode(context.device().traits(), transfer));
  }
  return batch.Submit(context, submit_single);
}

}  // namespace accel::core
