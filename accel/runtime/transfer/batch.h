#ifndef ACCEL_RUNTIME_TRANSFER_BATCH_H_
#define ACCEL_RUNTIME_TRANSFER_BATCH_H_

#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "absl/base/attributes.h"
#include "absl/base/optimization.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "accel/runtime/address/extent_cache.h"
#include "accel/runtime/address/hazards.h"
#include "accel/runtime/address/strided_region.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/queue/stream.h"
#include "accel/runtime/transfer/batch_entry.h"
#include "accel/runtime/transfer/context.h"
#include "accel/runtime/transfer/kernel_params.h"
#include "accel/runtime/transfer/pattern.h"
#include "accel/runtime/transfer/route.h"
#include "accel/runtime/transfer/transfer.h"
#include "accel/support/status.h"

namespace accel::core {

// Validated fills, or copies, to be submitted in few launches with the result
// of running them in order. It keeps no memory alive.
class Batch {
 public:
  // Submits the entry that was added with `id` as a separate command.
  using SubmitSingle = absl::FunctionRef<absl::Status(size_t id)>;

  explicit Batch(size_t capacity)
      : entries_(std::make_unique_for_overwrite<BatchEntry[]>(capacity)),
        infos_(std::make_unique_for_overwrite<EntryInfo[]>(capacity)) {
    accesses_.reserve(2 * capacity);
  }

  // Returns the memory kind of `region` if the device of `stream` has direct
  // `access` to it, or else ACCEL_MEMORY_ORDINARY.
  ABSL_ATTRIBUTE_ALWAYS_INLINE accel_memory_kind FindDirect(
      StreamLock& stream, const StridedRegion& region, accel_access access) {
    const Extent* extent = stream.extents().Find(region.span(), access);
    return ABSL_PREDICT_TRUE(extent != nullptr)
               ? extent->kind
               : ResolveDirect(stream, region, access);
  }

  // Appends an entry. `dst` is not empty, and `src` is empty for a fill.
  ABSL_ATTRIBUTE_ALWAYS_INLINE void Add(size_t id, const StridedRegion& dst,
                                        const StridedRegion& src,
                                        const Pattern& widest,
                                        MergeMode merge_mode) {
    const auto index = static_cast<Step>(size_++);
    infos_[index] = {id, merge_mode};
    accesses_.emplace_back(dst.span(), /*is_write=*/true, index);
    if (src.row_bytes != 0) {
      accesses_.emplace_back(src.span(), /*is_write=*/false, index);
    }
    entries_[index] = ToBatchEntry(dst, src, widest);
    launchable_count_ += CanLaunch(merge_mode);
    unmergeable_count_ += merge_mode == MergeMode::kNone;
  }

  absl::Status Submit(TransferContext& context, SubmitSingle submit_single);

 private:
  struct EntryInfo {
    size_t id;
    MergeMode merge_mode;
  };

  accel_memory_kind ResolveDirect(StreamLock& stream, StridedRegion region,
                                  accel_access access);

  // Submits the entries at `indices`, which are independent.
  absl::Status SubmitLevel(TransferContext& context,
                           std::span<const size_t> indices,
                           SubmitSingle submit_single) const;
  absl::Status SubmitByLevel(TransferContext& context,
                             std::span<const Access> accesses,
                             SubmitSingle submit_single) const;

  // Valid only for entries that can be merged.
  const std::unique_ptr<BatchEntry[]> entries_;
  const std::unique_ptr<EntryInfo[]> infos_;
  // A pitched entry's accesses include its gaps.
  std::vector<Access> accesses_;
  size_t size_ = 0;
  size_t launchable_count_ = 0;
  size_t unmergeable_count_ = 0;
  // Allocations of other libraries that this batch uses. They may be freed at
  // any time after it, so the stream cannot cache them.
  std::vector<Extent> foreign_;
};

// Submits fills, or copies, that are not empty, and are direct or else uploads.
absl::Status SubmitTransfers(TransferContext& context,
                             std::span<const Transfer> transfers);

// Enqueues the fills or copies `descs`. The fast path adds each to a Batch with
// `try_add(desc, id, batch)`. If that returns false, all are validated with
// `check`, and an error names the first that is rejected. `enqueue` takes one
// that is not merged.
template <typename Desc>
absl::Status EnqueueBatch(
    TransferContext& context, std::span<const Desc> descs, auto try_add,
    absl::StatusOr<Transfer> (*check)(Device&, const Desc&, ExtentCache&),
    absl::Status (*enqueue)(TransferContext&, const Desc&)) {
  StreamLock& stream = context.stream();
  return context.RunTransactionOrReclaim([&]() -> absl::Status {
    if (stream.submits_directly()) {
      Batch batch(descs.size());
      size_t count = 0;
      while (count < descs.size() && try_add(descs[count], count, batch)) {
        ++count;
      }
      if (count == descs.size()) {
        return batch.Submit(
            context, [&](size_t i) { return enqueue(context, descs[i]); });
      }
    }
    std::vector<Transfer> transfers;
    transfers.reserve(descs.size());
    for (size_t i = 0; i < descs.size(); ++i) {
      absl::StatusOr<Transfer> transfer =
          check(stream.device(), descs[i], stream.extents());
      if (!transfer.ok()) {
        return Annotate(transfer.status(), absl::StrCat("entry ", i));
      }
      if (!transfer->is_empty()) transfers.push_back(*std::move(transfer));
    }
    return RouteTransfers(context, transfers);
  });
}

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_TRANSFER_BATCH_H_
