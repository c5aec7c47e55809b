#ifndef ACCEL_RUNTIME_TRANSFER_CONTEXT_H_
#define ACCEL_RUNTIME_TRANSFER_CONTEXT_H_

#include <cstddef>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/queue/stream.h"
#include "accel/runtime/transfer/cross_device_copy.h"
#include "accel/runtime/transfer/kernel_plan.h"
#include "accel/runtime/transfer/staging.h"

namespace accel::core {

// The transfer state of a device.
struct DeviceTransfers {
  explicit DeviceTransfers(Device& device) : staging(device), kernels(device) {}

  StagingPool staging;
  TransferKernels kernels;
};

// The transfer state of a stream. It lives until the stream's work has
// finished.
struct StreamTransfers {
  StreamTransfers(Device& device, DeviceTransfersGetter get_device_transfers)
      : shared(get_device_transfers(device)),
        copier(device, get_device_transfers) {}

  DeviceTransfers& shared;
  StagingRing ring{shared.staging};
  CrossDeviceCopier copier;
};

// What one call needs to submit fills and copies to a locked stream.
class TransferContext {
 public:
  TransferContext(StreamLock& stream, StreamTransfers& state)
      : stream_(stream), state_(state) {}
  TransferContext(const TransferContext&) = delete;
  TransferContext& operator=(const TransferContext&) = delete;

  StreamLock& stream() const { return stream_; }
  Device& device() const { return stream_.device(); }
  StreamTransfers& state() const { return state_; }
  StagingPool& staging() const { return state_.shared.staging; }
  TransferKernels& kernels() const { return state_.shared.kernels; }

  // Calls `submit`, which may take several native commands. If it returns an
  // error, either it has changed nothing or the stream has failed, so a retry
  // never applies a command twice. A nested transaction joins the enclosing
  // one.
  absl::Status RunTransaction(absl::FunctionRef<absl::Status()> submit);
  // Like RunTransaction(). If memory runs out before any effect, releases the
  // lock to reclaim memory and calls `check_and_submit` once more.
  absl::Status RunTransactionOrReclaim(
      absl::FunctionRef<absl::Status()> check_and_submit);

  // The remaining methods do nothing outside a transaction, as in a deferred
  // command, where any error fails the stream.

  // Records that a command was submitted or that user memory was written.
  void RecordEffect() {
    if (transaction_ != nullptr) transaction_->has_effect = true;
  }
  // Calls RecordEffect() if `submitted` is OK. Returns `submitted`.
  absl::Status RecordIfOk(absl::Status submitted) {
    if (submitted.ok()) RecordEffect();
    return submitted;
  }

  // Reserves `size` bytes of staging memory until the transaction ends, so that
  // it can complete even if no more is available. Only the first call counts.
  absl::Status ReserveStaging(size_t size);
  // Returns the memory from ReserveStaging(), or null if it has fewer than
  // `size` bytes. The caller waits for the commands that use it.
  void* GetReservedStaging(size_t size) const;

 private:
  struct Transaction {
    bool has_effect = false;
    StagingPool::Block reserved_block;
    size_t reserved_size = 0;
  };

  StreamLock& stream_;
  StreamTransfers& state_;
  Transaction* transaction_ = nullptr;
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_TRANSFER_CONTEXT_H_
