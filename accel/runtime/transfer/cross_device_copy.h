#ifndef ACCEL_RUNTIME_TRANSFER_CROSS_DEVICE_COPY_H_
#define ACCEL_RUNTIME_TRANSFER_CROSS_DEVICE_COPY_H_

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/memory/operand.h"
#include "accel/runtime/transfer/transfer.h"
#include "accel/support/mutex.h"

namespace accel::core {

struct DeviceTransfers;
using DeviceTransfersGetter = DeviceTransfers& (*)(Device&);

// Runs a stream's fills and copies of memory that its device cannot access. It
// keeps the devices that it has used open.
class CrossDeviceCopier {
 public:
  CrossDeviceCopier(Device& device, DeviceTransfersGetter get_device_transfers)
      : device_(device), get_device_transfers_(get_device_transfers) {}
  ~CrossDeviceCopier();

  // Enables peer access for `copy` if possible, and returns whether the driver
  // can then run it directly. The caller holds the stream's lock.
  bool TryEnablePeerAccess(const Transfer& copy);

  // Runs `transfers` in order, through the host and through private streams on
  // the devices that own the memory, and waits for them. The caller holds no
  // stream's lock.
  absl::Status CopyViaHost(std::span<const Transfer> transfers);

 private:
  struct PrivateStream;
  class Lease;

  bool TryAccess(const Operand& operand);
  bool TryEnablePeer(const std::shared_ptr<Device>& owner);
  Device& GetOwner(const Operand& operand) const;
  absl::StatusOr<std::shared_ptr<PrivateStream>> AcquireStream(Device& device);
  absl::Status RunTransfer(const Transfer& transfer);
  absl::Status CopyBetweenDevices(const Transfer& copy);

  Device& device_;
  const DeviceTransfersGetter get_device_transfers_;
  // Whether peer access to each device is enabled. Guarded by the stream's
  // lock.
  std::vector<std::pair<std::shared_ptr<Device>, bool>> peers_;

  Mutex mutex_;
  std::vector<std::shared_ptr<PrivateStream>> idle_streams_
      ABSL_GUARDED_BY(mutex_);
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_TRANSFER_CROSS_DEVICE_COPY_H_
