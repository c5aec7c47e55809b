#include "accel/runtime/transfer/staged_copy.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/plugin.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/address/strided_region.h"
#include "accel/runtime/device/fence.h"
#include "accel/runtime/memory/operand.h"
#include "accel/runtime/transfer/batch.h"
#include "accel/runtime/transfer/context.h"
#include "accel/runtime/transfer/parallel_copy.h"
#include "accel/runtime/transfer/plan.h"
#include "accel/runtime/transfer/staging.h"
#include "accel/runtime/transfer/staging_layout.h"
#include "accel/runtime/transfer/transfer.h"
#include "accel/support/catch_exceptions.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

// A smaller chunk would not amortize the driver's calls.
constexpr size_t kMinChunkSize = size_t{512} << 10;

// A device accesses bytes in a core's private cache at under half the speed of
// the link. So uploads bypass the cache, and a download cycles through enough
// blocks for each to be evicted before it is reused.
constexpr size_t kMinUncachedUpload = size_t{256} << 10;
constexpr size_t kMaxChunksInFlight = 10;

StoreMode ChooseUploadStoreMode(size_t size) {
  return size < kMinUncachedUpload ? StoreMode::kCached
                                   : StoreMode::kNonTemporal;
}

// Prefers several chunks, so that the host and the device overlap.
size_t ChooseChunkSize(size_t volume) {
  return std::clamp(std::bit_floor(volume / 4), kMinChunkSize,
                    StagingPool::kMaxBlockSize);
}

Transfer MakeFlatCopy(Operand dst, Operand src) {
  Flatten(dst.region, src.region);
  return {std::move(dst), std::move(src)};
}

absl::Status WaitForSubmittedWork(TransferContext& context) {
  return context.device().CallAndWait(&accel_plugin::synchronize_stream,
                                      context.stream().native().handle());
}

// Records a fence behind commands that use a staging block. `submitted` is
// their status. After a failure the block is no longer in use.
absl::StatusOr<Fence> RecordFenceAfter(TransferContext& context,
                                       const absl::Status& submitted) {
  absl::StatusOr<Fence> fence =
      submitted.ok() ? context.stream().native().RecordFence() : submitted;
  if (!fence.ok()) WaitForSubmittedWork(context).IgnoreError();
  return fence;
}

// Submits commands that read the given staging memory, after writing it.
using SubmitFromStaging = absl::FunctionRef<absl::Status(uintptr_t address)>;

// Calls `submit` with the transaction's reserved memory, and waits until that
// is idle again. Returns `error` if fewer than `size` bytes are reserved.
absl::Status SubmitFromReserve(TransferContext& context, size_t size,
                               SubmitFromStaging submit,
                               const absl::Status& error) {
  void* const reserve = context.GetReservedStaging(size);
  if (reserve == nullptr) return error;
  absl::Status status =
      CatchExceptions([&] { return submit(ToAddress(reserve)); });
  status.Update(WaitForSubmittedWork(context));
  return status;
}

// Calls `submit` with `block`, and recycles that behind a fence of its own.
absl::Status SubmitFromBlock(TransferContext& context, StagingPool::Block block,
                             SubmitFromStaging submit) {
  const absl::Status submitted =
      CatchExceptions([&] { return submit(ToAddress(block.get())); });
  ACCEL_ASSIGN_OR_RETURN(Fence fence, RecordFenceAfter(context, submitted));
  context.staging().RecycleAfter(context.stream().id(), std::move(block),
                                 std::move(fence));
  return absl::OkStatus();
}

// Calls `submit` with a block of `size` bytes from the device's pool.
absl::Status SubmitFromPool(TransferContext& context, size_t size,
                            SubmitFromStaging submit) {
  absl::StatusOr<StagingPool::Block> block =
      context.staging().Acquire(context.stream().id(), size);
  return block.ok() ? SubmitFromBlock(context, *std::move(block), submit)
                    : SubmitFromReserve(context, size, submit, block.status());
}

// Calls `submit` with `size` bytes of the stream's ring.
absl::Status SubmitFromRing(TransferContext& context, size_t size,
                            SubmitFromStaging submit) {
  const absl::StatusOr<void*> pinned =
      context.state().ring.Allocate(context.stream(), size);
  return pinned.ok()
             ? submit(ToAddress(*pinned))
             : SubmitFromReserve(context, size, submit, pinned.status());
}

// Staging memory for a download, which its caller waits for.
struct DownloadBlock {
  // Null if `address` is the transaction's reserved memory.
  StagingPool::Block block;
  uintptr_t address;
};

absl::StatusOr<DownloadBlock> AcquireForDownload(TransferContext& context,
                                                 size_t size) {
  absl::StatusOr<StagingPool::Block> block =
      context.staging().Acquire(context.stream().id(), size);
  void* const data =
      block.ok() ? block->get() : context.GetReservedStaging(size);
  if (data == nullptr) return block.status();
  return DownloadBlock{std::move(block).value_or(nullptr), ToAddress(data)};
}

absl::Status PackAndSubmit(TransferContext& context, const Operand& dst,
                           const StridedRegion& src, uintptr_t address) {
  const StridedRegion staged = MakeStagingRegion(dst.region, address);
  CopyInParallel(staged, src, ChooseUploadStoreMode(src.volume()));
  return SubmitDirect(context,
                      MakeFlatCopy(dst, {staged, ACCEL_MEMORY_PINNED}));
}

absl::Status StageUpload(TransferContext& context, const Operand& dst,
                         const StridedRegion& src) {
  const size_t size = GetStagingSize(dst.region);
  if (size <= StagingRing::kMaxSize) {
    return SubmitFromRing(context, size, [&](uintptr_t address) {
      return PackAndSubmit(context, dst, src, address);
    });
  }
  const size_t block_size = ChooseChunkSize(size);
  if (size > block_size) {
    ACCEL_RETURN_IF_ERROR(context.ReserveStaging(block_size));
  }
  return ForEachStagedChunk(
      dst.region, block_size, [&](const Subregion& chunk) {
        const Operand part = dst.Slice(chunk);
        return SubmitFromPool(
            context, GetStagingSize(part.region), [&](uintptr_t address) {
              return PackAndSubmit(context, part, src.Slice(chunk), address);
            });
      });
}

// Uploads to memory that the host can write, and that no work is using.
absl::Status UploadOnHost(TransferContext& context, const StridedRegion& dst,
                          const StridedRegion& src) {
  CopyInParallel(dst, src, ChooseStoreMode(src.volume()));
  context.RecordEffect();
  return absl::OkStatus();
}

const StridedRegion& GetDeviceSide(const Transfer& copy) {
  return copy.dst.is_direct() ? copy.dst.region : copy.src.region;
}

// Returns the bytes that `copy` takes in a shared block, or 0 if it is
// separate.
size_t GetSharedSize(const Transfer& copy) {
  if (copy.is_direct()) return 0;
  const size_t size = GetStagingSize(GetDeviceSide(copy));
  return size > kMinChunkSize ? 0 : RoundUp(size, 16);
}

// The longest prefix of some copies that fits in one block.
struct Group {
  explicit Group(std::span<const Transfer> remaining) {
    size_t count = 0;
    for (const Transfer& copy : remaining) {
      if (bytes + GetSharedSize(copy) > StagingPool::kMaxBlockSize) break;
      bytes += GetSharedSize(copy);
      ++count;
    }
    copies = remaining.first(count);
  }

  // Submits the copies, with `side` of each small one moved to its slot in the
  // block at `address`. Calls `visit(copy, slot)` for each of those first.
  absl::Status SubmitStaged(TransferContext& context, uintptr_t address,
                            Operand Transfer::* side, auto visit) const {
    std::vector<Transfer> staged(copies.begin(), copies.end());
    for (Transfer& copy : staged) {
      const size_t size = GetSharedSize(copy);
      if (size == 0) continue;
      const StridedRegion slot =
          MakeStagingRegion(GetDeviceSide(copy), address);
      visit(copy, slot);
      copy.*side = {slot, ACCEL_MEMORY_PINNED};
      Flatten(copy.dst.region, copy.src.region);
      address += size;
    }
    return SubmitTransfers(context, staged);
  }

  std::span<const Transfer> copies;
  size_t bytes = 0;
};

absl::Status UploadGroup(TransferContext& context, const Group& group) {
  if (group.bytes == 0 || group.copies.size() == 1 ||
      context.device().traits().host_uses_memory) {
    return SubmitTransfers(context, group.copies);
  }
  absl::StatusOr<StagingPool::Block> block =
      context.staging().Acquire(context.stream().id(), group.bytes);
  if (!block.ok()) {
    // The group's large uploads may need the reserved memory, so the small ones
    // cannot share it.
    return context.GetReservedStaging(group.bytes) != nullptr
               ? SubmitTransfers(context, group.copies)
               : block.status();
  }
  const auto pack = [&](const Transfer& copy, const StridedRegion& slot) {
    CopyInParallel(slot, copy.src.region, ChooseUploadStoreMode(group.bytes));
  };
  return SubmitFromBlock(context, *std::move(block), [&](uintptr_t address) {
    return group.SubmitStaged(context, address, &Transfer::src, pack);
  });
}

// All of the group's copies are small.
absl::Status DownloadGroup(TransferContext& context, const Group& group) {
  std::vector<StridedRegion> slots;
  slots.reserve(group.copies.size());
  ACCEL_ASSIGN_OR_RETURN(const DownloadBlock block,
                         AcquireForDownload(context, group.bytes));
  const absl::Status submitted = CatchExceptions([&] {
    return group.SubmitStaged(context, block.address, &Transfer::dst,
                              [&](const Transfer&, const StridedRegion& slot) {
                                slots.push_back(slot);
                              });
  });
  ACCEL_ASSIGN_OR_RETURN(const Fence fence,
                         RecordFenceAfter(context, submitted));
  return context.stream().Unlocked([&]() -> absl::Status {
    ACCEL_RETURN_IF_ERROR(fence.Wait());
    for (size_t i = 0; i < slots.size(); ++i) {
      CopyInParallel(group.copies[i].dst.region, slots[i], StoreMode::kCached);
    }
    return absl::OkStatus();
  });
}

absl::Status DownloadSingle(TransferContext& context, const Transfer& copy) {
  const StridedRegion& dst = copy.dst.region;
  return DownloadChunks(
      context, copy.src,
      [&](const Subregion& chunk, const StridedRegion& packed) {
        CopyInParallel(dst.Slice(chunk), packed, ChooseStoreMode(dst.volume()));
        return absl::OkStatus();
      });
}

}  // namespace

absl::Status CheckNotCapturing(const TransferContext& context) {
  if (!context.stream().native().IsCapturing()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "the stream is being captured, so it can copy only device or pinned "
      "memory that its device can access");
}

absl::Status RunAfterEarlierWork(TransferContext& context,
                                 absl::FunctionRef<absl::Status()> function) {
  ACCEL_ASSIGN_OR_RETURN(const SharedFence earlier_work,
                         context.stream().native().Checkpoint());
  return context.stream().Unlocked([&]() -> absl::Status {
    if (earlier_work != nullptr) ACCEL_RETURN_IF_ERROR(earlier_work->Wait());
    context.RecordEffect();
    return function();
  });
}

absl::Status ReserveStagingFor(TransferContext& context,
                               std::span<const Transfer> transfers) {
  if (transfers.size() == 1 || context.device().traits().host_uses_memory) {
    return absl::OkStatus();
  }
  size_t size = 0;
  bool has_download = false;
  for (const Transfer& transfer : transfers) {
    if (transfer.is_direct()) continue;
    size += RoundUp(GetStagingSize(GetDeviceSide(transfer)), 16);
    has_download |= transfer.dst.is_pageable();
    if (size >= StagingPool::kMaxBlockSize) break;
  }
  // Small uploads share one block, which is acquired before the first command.
  if (!has_download && size <= kMinChunkSize) return absl::OkStatus();
  return context.ReserveStaging(std::min(size, StagingPool::kMaxBlockSize));
}

absl::Status SubmitUpload(TransferContext& context, const Operand& dst,
                          const StridedRegion& src) {
  ACCEL_RETURN_IF_ERROR(CheckNotCapturing(context));
  if (src.row_bytes <= context.device().traits().max_ordinary_upload &&
      src.rows() == 1 && !dst.is_on_host() && dst.mapping_boundaries.empty()) {
    const accel_copy_desc native = MakeNativeCopy(dst.region, src);
    return context.stream().Submit(&accel_plugin::copy, &native, dst.kind,
                                   ACCEL_MEMORY_ORDINARY);
  }
  const bool host_uses_memory = context.device().traits().host_uses_memory;
  if (host_uses_memory || dst.is_on_host()) {
    ACCEL_ASSIGN_OR_RETURN(const SharedFence earlier_work,
                           context.stream().native().Checkpoint());
    if (earlier_work == nullptr || earlier_work->IsComplete().value_or(false)) {
      return UploadOnHost(context, dst.region, src);
    }
  }
  absl::Status status = StageUpload(context, dst, src);
  if (!host_uses_memory || !absl::IsResourceExhausted(status)) return status;
  ACCEL_RETURN_IF_ERROR(WaitForSubmittedWork(context));
  return UploadOnHost(context, dst.region, src);
}

absl::Status SubmitWithUploads(TransferContext& context,
                               std::span<const Transfer> transfers) {
  ACCEL_RETURN_IF_ERROR(ReserveStagingFor(context, transfers));
  while (!transfers.empty()) {
    const Group group(transfers);
    ACCEL_RETURN_IF_ERROR(UploadGroup(context, group));
    transfers = transfers.subspan(group.copies.size());
  }
  return absl::OkStatus();
}

absl::Status DownloadChunks(
    TransferContext& context, const Operand& src,
    absl::FunctionRef<absl::Status(const Subregion&, const StridedRegion&)>
        consume) {
  if (context.device().traits().host_uses_memory) {
    return RunAfterEarlierWork(
        context, [&] { return consume(src.region.whole(), src.region); });
  }
  const size_t size = GetStagingSize(src.region);
  const size_t block_size = ChooseChunkSize(size);
  if (size > block_size) {
    ACCEL_RETURN_IF_ERROR(context.ReserveStaging(block_size));
  }
  struct Pending {
    StagingPool::Block block;
    Subregion chunk;
    StridedRegion staged;
    Fence fence;
  };
  absl::InlinedVector<Pending, kMaxChunksInFlight> pending;
  const auto finish_oldest = [&] {
    const Pending oldest = std::move(pending.front());
    pending.erase(pending.begin());
    return context.stream().Unlocked([&]() -> absl::Status {
      ACCEL_RETURN_IF_ERROR(oldest.fence.Wait());
      return consume(oldest.chunk, oldest.staged);
    });
  };
  const auto start = [&](const Subregion& chunk) -> absl::Status {
    const Operand part = src.Slice(chunk);
    const size_t part_size = GetStagingSize(part.region);
    absl::StatusOr<DownloadBlock> block =
        AcquireForDownload(context, part_size);
    while (!block.ok() && !pending.empty()) {
      ACCEL_RETURN_IF_ERROR(finish_oldest());
      block = AcquireForDownload(context, part_size);
    }
    ACCEL_RETURN_IF_ERROR(block.status());
    const StridedRegion staged = MakeStagingRegion(part.region, block->address);
    const absl::Status submitted = SubmitDirect(
        context, MakeFlatCopy({staged, ACCEL_MEMORY_PINNED}, part));
    ACCEL_ASSIGN_OR_RETURN(Fence fence, RecordFenceAfter(context, submitted));
    // The next chunk may need the reserved memory too.
    const size_t max_pending = block->block == nullptr ? 1 : kMaxChunksInFlight;
    pending.push_back(
        {std::move(block->block), chunk, staged, std::move(fence)});
    while (pending.size() >= max_pending) {
      ACCEL_RETURN_IF_ERROR(finish_oldest());
    }
    return absl::OkStatus();
  };
  absl::Status status = ForEachStagedChunk(src.region, block_size, start);
  while (!pending.empty()) status.Update(finish_oldest());
  return status;
}

absl::Status Download(TransferContext& context,
                      std::span<const Transfer> copies) {
  if (context.device().traits().host_uses_memory) {
    return RunAfterEarlierWork(context, [&] {
      for (const Transfer& copy : copies) {
        CopyInParallel(copy.dst.region, copy.src.region,
                       ChooseStoreMode(copy.dst.region.volume()));
      }
      return absl::OkStatus();
    });
  }
  while (!copies.empty()) {
    const auto large = std::ranges::find(copies, size_t{0}, GetSharedSize);
    std::span<const Transfer> small(copies.begin(), large);
    if (small.size() <= 1) {
      ACCEL_RETURN_IF_ERROR(DownloadSingle(context, copies.front()));
      copies = copies.subspan(1);
      continue;
    }
    copies = copies.subspan(small.size());
    while (!small.empty()) {
      const Group group(small);
      ACCEL_RETURN_IF_ERROR(DownloadGroup(context, group));
      small = small.subspan(group.copies.size());
    }
  }
  return absl::OkStatus();
}

}  // namespace accel::core
