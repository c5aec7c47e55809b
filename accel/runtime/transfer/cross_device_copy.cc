#include "accel/runtime/transfer/cross_device_copy.h"

#include <algorithm>
#include <memory>
#include <span>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/plugin.h"
#include "accel/runtime/address/strided_region.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/memory/address_range.h"
#include "accel/runtime/memory/operand.h"
#include "accel/runtime/queue/native_queue.h"
#include "accel/runtime/queue/stream.h"
#include "accel/runtime/transfer/context.h"
#include "accel/runtime/transfer/parallel_copy.h"
#include "accel/runtime/transfer/plan.h"
#include "accel/runtime/transfer/staged_copy.h"
#include "accel/runtime/transfer/transfer.h"
#include "accel/support/mutex.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

// Returns `operand` as its owner sees it.
Operand AsLocal(Operand operand) {
  operand.other_device = nullptr;
  return operand;
}

}  // namespace

struct CrossDeviceCopier::PrivateStream final : Stream {
  PrivateStream(NativeQueue native, DeviceTransfersGetter get_device_transfers)
      : Stream(std::move(native)), transfers(device(), get_device_transfers) {}

  StreamTransfers transfers;
};

// One thread's exclusive use of a private stream.
class CrossDeviceCopier::Lease {
 public:
  Lease(CrossDeviceCopier& copier, Device& device)
      : copier_(copier), stream_(copier.AcquireStream(device)) {}
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() {
    if (stream_.ok()) (*stream_)->Close();
  }

  // Returns `submit(context)`, which runs with the stream locked.
  absl::Status Run(auto submit) {
    ACCEL_RETURN_IF_ERROR(stream_.status());
    StreamLock locked(**stream_);
    TransferContext context(locked, (*stream_)->transfers);
    return submit(context);
  }

  // Waits for the stream, and caches it for later copies unless that or
  // `status` is an error.
  absl::Status Finish(absl::Status status) {
    status.Update(
        Run([](auto& context) { return context.stream().Synchronize(); }));
    if (!status.ok()) return status;
    const MutexLock lock(copier_.mutex_);
    copier_.idle_streams_.push_back(*stream_);
    stream_ = absl::CancelledError();
    return status;
  }

 private:
  CrossDeviceCopier& copier_;
  absl::StatusOr<std::shared_ptr<PrivateStream>> stream_;
};

absl::StatusOr<std::shared_ptr<CrossDeviceCopier::PrivateStream>>
CrossDeviceCopier::AcquireStream(Device& device) {
  MutexLock lock(mutex_);
  const auto found =
      std::ranges::find(idle_streams_, &device,
                        [](const auto& stream) { return &stream->device(); });
  if (found == idle_streams_.end()) {
    lock.unlock();
    return Stream::Create<PrivateStream>(
        NativeQueue::Create(device.shared_from_this()), get_device_transfers_);
  }
  std::shared_ptr<PrivateStream> stream = std::move(*found);
  idle_streams_.erase(found);
  return stream;
}

CrossDeviceCopier::~CrossDeviceCopier() {
  for (auto& stream : idle_streams_) stream->Close();
}

bool CrossDeviceCopier::TryEnablePeerAccess(const Transfer& copy) {
  return !copy.dst.is_pageable() && !copy.src.is_pageable() &&
         TryAccess(copy.dst) && TryAccess(copy.src);
}

bool CrossDeviceCopier::TryAccess(const Operand& operand) {
  if (operand.is_direct()) return true;
  const std::shared_ptr<Device>& owner = operand.other_device;
  // Peer access need not cover another library's memory.
  if (operand.foreign_allocation.size() != 0 ||
      owner->driver() != device_.driver() ||
      !device_.Has(&accel_plugin::enable_peer)) {
    return false;
  }
  if (!operand.is_mapped) return TryEnablePeer(owner);
  return owner->properties().peer_mappings &&
         owner->traits().grants_access_in_use && TryEnablePeer(owner) &&
         AddressRange::TryGrantPeerAccess(operand.region.span(),
                                          device_.location());
}

bool CrossDeviceCopier::TryEnablePeer(const std::shared_ptr<Device>& owner) {
  for (const auto& [peer, is_enabled] : peers_) {
    if (peer == owner) return is_enabled;
  }
  // The path through the host still works, and reports a device that has
  // failed.
  const bool is_enabled =
      device_.Get<bool>(&accel_plugin::enable_peer, owner->native())
          .value_or(false);
  peers_.emplace_back(owner, is_enabled);
  return is_enabled;
}

Device& CrossDeviceCopier::GetOwner(const Operand& operand) const {
  return operand.other_device != nullptr ? *operand.other_device : device_;
}

absl::Status CrossDeviceCopier::CopyViaHost(
    std::span<const Transfer> transfers) {
  for (const Transfer& transfer : transfers) {
    ACCEL_RETURN_IF_ERROR(RunTransfer(transfer));
  }
  return absl::OkStatus();
}

absl::Status CrossDeviceCopier::RunTransfer(const Transfer& transfer) {
  const Operand& dst = transfer.dst;
  const Operand& src = transfer.src;
  const bool is_upload = !transfer.is_fill() && src.is_on_host();
  const bool is_download = !transfer.is_fill() && dst.is_on_host();
  if (is_upload && is_download) {
    CopyInParallel(dst.region, src.region,
                   ChooseStoreMode(dst.region.volume()));
    return absl::OkStatus();
  }
  Device& owner = GetOwner(is_download ? src : dst);
  if (!transfer.is_fill() && !is_upload && &owner != &GetOwner(src)) {
    return CopyBetweenDevices(transfer);
  }
  const Transfer local = {AsLocal(dst), AsLocal(src), transfer.pattern};
  Lease lease(*this, owner);
  return lease.Finish(lease.Run([&](TransferContext& context) {
    if (is_upload) return SubmitUpload(context, local.dst, src.region);
    return is_download ? Download(context, {&local, 1})
                       : SubmitDirect(context, local);
  }));
}

// One device reads, the host repacks and the other writes, all at once.
absl::Status CrossDeviceCopier::CopyBetweenDevices(const Transfer& copy) {
  Lease reader(*this, GetOwner(copy.src));
  Lease writer(*this, GetOwner(copy.dst));
  const Operand dst = AsLocal(copy.dst);
  const auto write = [&](const Subregion& chunk, const StridedRegion& packed) {
    return writer.Run([&](TransferContext& context) {
      return SubmitUpload(context, dst.Slice(chunk), packed);
    });
  };
  return writer.Finish(reader.Finish(reader.Run([&](TransferContext& context) {
    return DownloadChunks(context, AsLocal(copy.src), write);
  })));
}

}  // namespace accel::core
