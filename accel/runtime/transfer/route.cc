#include "accel/runtime/transfer/route.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/address/names.h"
#include "accel/runtime/address/strided_region.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/memory/buffer.h"
#include "accel/runtime/memory/operand.h"
#include "accel/runtime/queue/command.h"
#include "accel/runtime/queue/deferred_queue.h"
#include "accel/runtime/queue/host_task.h"
#include "accel/runtime/queue/stream.h"
#include "accel/runtime/transfer/context.h"
#include "accel/runtime/transfer/cross_device_copy.h"
#include "accel/runtime/transfer/parallel_copy.h"
#include "accel/runtime/transfer/staged_copy.h"
#include "accel/runtime/transfer/transfer.h"
#include "accel/support/status.h"
#include "accel/support/thread_pool.h"

namespace accel::core {
namespace {

ThreadPool& GetCopyThreadPool() {
  static auto* const pool = new ThreadPool("accel-copy", /*max_threads=*/8);
  return *pool;
}

enum class CopyPath { kSubmit, kDownload, kViaHost };

CopyPath GetCopyPath(const Transfer& transfer) {
  const Operand& dst = transfer.dst;
  const Operand& src = transfer.src;
  if (transfer.is_direct() || (dst.is_direct() && src.is_pageable())) {
    return CopyPath::kSubmit;
  }
  return dst.is_pageable() && src.is_direct() && !src.is_on_host()
             ? CopyPath::kDownload
             : CopyPath::kViaHost;
}

size_t GetSnapshotBytes(std::span<const Transfer> transfers) {
  size_t bytes = 0;
  for (const Transfer& transfer : transfers) {
    if (transfer.src.is_pageable()) bytes += transfer.src.region.volume();
  }
  return bytes;
}

// Returns the host memory that deferring `transfers` takes, without any
// snapshot. The first transfer falls under the limit on commands instead.
size_t GetRecordBytes(std::span<const Transfer> transfers) {
  size_t bytes = (transfers.size() - 1) * sizeof(Transfer);
  for (const Transfer& transfer : transfers) {
    bytes += (transfer.dst.mapping_boundaries.size() +
              transfer.src.mapping_boundaries.size()) *
             sizeof(uintptr_t);
  }
  return bytes;
}

// Transfers that outlive their call.
class OwnedTransfers {
 public:
  // When pageable sources are read.
  enum class SourceReadTime { kNow, kWhenRun };

  explicit OwnedTransfers(std::span<Transfer> transfers,
                          SourceReadTime read_time = SourceReadTime::kNow)
      : snapshot_bytes_(read_time == SourceReadTime::kNow
                            ? GetSnapshotBytes(transfers)
                            : 0),
        transfers_(std::move_iterator(transfers.begin()),
                   std::move_iterator(transfers.end())) {
    if (snapshot_bytes_ == 0) return;
    snapshot_ = std::make_unique_for_overwrite<std::byte[]>(snapshot_bytes_);
    uintptr_t next = ToAddress(snapshot_.get());
    for (Transfer& copy : transfers_) {
      if (!copy.src.is_pageable()) continue;
      const StridedRegion packed =
          StridedRegion::MakePacked(next, copy.src.region.whole());
      CopyInParallel(packed, copy.src.region, ChooseStoreMode(snapshot_bytes_));
      copy.src.region = packed;
      next += packed.volume();
    }
  }

  std::span<const Transfer> transfers() const { return transfers_; }
  Command::Traits traits() const {
    return {.host_bytes = snapshot_bytes_ + GetRecordBytes(transfers_)};
  }
  bool MayUse(Interval bytes) const {
    return std::ranges::any_of(
        transfers_, [&](const Transfer& each) { return each.MayUse(bytes); });
  }
  std::string Describe() const {
    const Transfer& first = transfers_.front();
    if (transfers_.size() > 1) {
      return absl::StrCat("a batch of ", transfers_.size(),
                          first.is_fill() ? " fills" : " copies");
    }
    const std::string name =
        FormatNameSuffix(FindName(ToPointer(first.dst.region.base)));
    return absl::StrCat(first.is_fill() ? "a fill of " : "a copy of ",
                        first.dst.region.volume(), " bytes",
                        name.empty() ? "" : " into", name);
  }

 private:
  size_t snapshot_bytes_;
  absl::InlinedVector<Transfer, 1> transfers_;
  std::unique_ptr<std::byte[]> snapshot_;
};

class TransferCommand final : public Command {
 public:
  TransferCommand(StreamTransfers& state, OwnedTransfers&& owned)
      : Command(owned.traits()), state_(state), owned_(std::move(owned)) {}

  absl::StatusOr<Progress> Advance(StreamLock& stream) override {
    TransferContext context(stream, state_);
    return ToProgress(SubmitWithUploads(context, owned_.transfers()));
  }
  bool MayUse(Interval bytes) const override { return owned_.MayUse(bytes); }
  std::string Describe() const override { return owned_.Describe(); }

 private:
  StreamTransfers& state_;
  const OwnedTransfers owned_;
};

// Copies with memory that the stream's device cannot access.
class HostCopyTask final : public HostTask {
 public:
  HostCopyTask(CrossDeviceCopier& copier, OwnedTransfers owned)
      : HostTask(GetCopyThreadPool(), owned.traits()),
        copier_(copier),
        owned_(std::move(owned)) {}

  bool MayUse(Interval bytes) const override { return owned_.MayUse(bytes); }
  std::string Describe() const override {
    return owned_.Describe() + ", through the host";
  }

 private:
  absl::Status Run() override {
    return copier_.CopyViaHost(owned_.transfers());
  }

  CrossDeviceCopier& copier_;
  const OwnedTransfers owned_;
};

void EnablePeerAccessIfPossible(TransferContext& context, Transfer& transfer) {
  if (transfer.dst.other_device || transfer.src.other_device) {
    transfer.is_peer_copy =
        context.state().copier.TryEnablePeerAccess(transfer);
  }
}

// Keeps the operands of `transfers` in use until the call on `stream` returns.
void UseUntilReturn(StreamLock& stream, std::span<const Transfer> transfers) {
  for (const Transfer& transfer : transfers) {
    stream.UseUntilReturn(transfer.dst.region.span());
    stream.UseUntilReturn(transfer.src.region.span());
  }
}

// Some drivers cannot tell whether an imported block is the same memory as
// another block, but a copy through a scratch buffer is correct either way.
// Returns `copies`, with each that has `may_overlap` replaced by a copy to such
// a buffer and a copy from it. Releases the lock of `stream` while it
// allocates.
absl::StatusOr<std::vector<Transfer>> SplitOverlappingCopies(
    StreamLock& stream, std::span<const Transfer> copies) {
  if (stream.native().IsCapturing()) {
    return absl::FailedPreconditionError(
        "dst and src may overlap through an imported block, which needs a "
        "scratch buffer, but the stream is being captured");
  }
  UseUntilReturn(stream, copies);
  size_t scratch_size = 0;
  for (const Transfer& copy : copies) {
    if (!copy.may_overlap) continue;
    scratch_size = std::max(scratch_size, copy.dst.region.volume());
  }
  const absl::StatusOr<std::shared_ptr<Buffer>> buffer = stream.Unlocked([&] {
    const std::shared_ptr<Device> device = stream.device().shared_from_this();
    auto on_device =
        Buffer::Allocate(device, ACCEL_MEMORY_DEVICE, scratch_size);
    if (!absl::IsResourceExhausted(on_device.status())) return on_device;
    return Buffer::Allocate(device, ACCEL_MEMORY_PINNED, scratch_size);
  });
  if (!buffer.ok()) return Annotate(buffer.status(), "a scratch buffer");

  std::vector<Transfer> result;
  for (const Transfer& copy : copies) {
    if (!copy.may_overlap) {
      result.push_back(copy);
      continue;
    }
    const Operand scratch = {StridedRegion::MakePacked((*buffer)->bytes.begin,
                                                       copy.dst.region.whole()),
                             (*buffer)->kind, *buffer};
    result.push_back({scratch, copy.src});
    result.push_back({copy.dst, scratch});
  }
  return result;
}

// Waits for the stream, and copies on this thread.
absl::Status CopySynchronously(TransferContext& context,
                               std::span<const Transfer> copies) {
  UseUntilReturn(context.stream(), copies);
  ACCEL_RETURN_IF_ERROR(context.stream().WaitUntilSubmitted());
  const auto is_same_path = [](const Transfer& a, const Transfer& b) {
    return GetCopyPath(a) == GetCopyPath(b);
  };
  for (const auto run : copies | std::views::chunk_by(is_same_path)) {
    const CopyPath path = GetCopyPath(run.front());
    const auto copy_via_host = [&] {
      return context.state().copier.CopyViaHost(run);
    };
    ACCEL_RETURN_IF_ERROR(path == CopyPath::kSubmit
                              ? SubmitWithUploads(context, run)
                          : path == CopyPath::kDownload
                              ? Download(context, run)
                              : RunAfterEarlierWork(context, copy_via_host));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status RouteTransfers(TransferContext& context,
                            std::span<Transfer> transfers) {
  if (transfers.empty()) return absl::OkStatus();
  StreamLock& stream = context.stream();
  std::vector<Transfer> split;
  if (std::ranges::any_of(transfers, &Transfer::may_overlap)) {
    ACCEL_ASSIGN_OR_RETURN(split, SplitOverlappingCopies(stream, transfers));
    transfers = split;
  }
  const bool writes_pageable =
      std::ranges::any_of(transfers, &Operand::is_pageable, &Transfer::dst);
  if (writes_pageable) {
    // A batch with downloads is submitted in several parts.
    ACCEL_RETURN_IF_ERROR(CheckNotCapturing(context));
    ACCEL_RETURN_IF_ERROR(ReserveStagingFor(context, transfers));
  }
  bool is_direct = true;
  bool can_submit = true;

  for (Transfer& transfer : transfers) {
    EnablePeerAccessIfPossible(context, transfer);
    is_direct &= transfer.is_direct();
    can_submit &= GetCopyPath(transfer) == CopyPath::kSubmit;
  }
  if (writes_pageable) return CopySynchronously(context, transfers);
  if (!is_direct) ACCEL_RETURN_IF_ERROR(CheckNotCapturing(context));

  if (const size_t size =
          GetSnapshotBytes(transfers) + GetRecordBytes(transfers);
      size != 0) {
    // Too large to defer, so wait for deferred work that needs no signal.
    bool has_waited = false;
    while (!stream.deferred().empty() && !stream.IsBlockedOnProgram() &&
           !stream.CheckQueueCapacity(size).ok()) {
      if (!std::exchange(has_waited, true)) UseUntilReturn(stream, transfers);
      stream.WaitForProgress();
    }
    if (stream.deferred().DropIfFailed()) return absl::OkStatus();
    if (!stream.submits_directly()) {
      ACCEL_RETURN_IF_ERROR(stream.CheckQueueCapacity(size));
    } else if (!can_submit && size > kMaxDeferredBytes) {
      return CopySynchronously(context, transfers);
    }
  }

  if (!can_submit) {
    ACCEL_RETURN_IF_ERROR(GetCopyThreadPool().Start());
    return stream.Enqueue(std::make_unique<HostCopyTask>(
        context.state().copier, OwnedTransfers(transfers)));
  }
  if (stream.submits_directly()) return SubmitWithUploads(context, transfers);
  return stream.Enqueue(std::make_unique<TransferCommand>(
      context.state(), OwnedTransfers(transfers)));
}

absl::StatusOr<std::unique_ptr<Command>> MakeTransferCommand(
    TransferContext& context, Transfer transfer) {
  std::vector<Transfer> transfers = {std::move(transfer)};
  if (transfers[0].may_overlap) {
    ACCEL_ASSIGN_OR_RETURN(transfers,
                           SplitOverlappingCopies(context.stream(), transfers));
  }
  for (Transfer& part : transfers) EnablePeerAccessIfPossible(context, part);
  if (std::ranges::all_of(transfers, &Transfer::is_direct)) {
    return std::make_unique<TransferCommand>(context.state(),
                                             OwnedTransfers(transfers));
  }
  ACCEL_RETURN_IF_ERROR(CheckNotCapturing(context));
  ACCEL_RETURN_IF_ERROR(GetCopyThreadPool().Start());
  return std::make_unique<HostCopyTask>(
      context.state().copier,
      OwnedTransfers(transfers, OwnedTransfers::SourceReadTime::kWhenRun));
}

}  // namespace accel::core
