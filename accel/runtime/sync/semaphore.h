#ifndef ACCEL_RUNTIME_SYNC_SEMAPHORE_H_
#define ACCEL_RUNTIME_SYNC_SEMAPHORE_H_

#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/accel.h"
#include "accel/runtime/address/names.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/queue/stream.h"
#include "accel/runtime/sync/remote_counter.h"
#include "accel/runtime/sync/shared_page.h"
#include "accel/runtime/sync/timeline.h"

namespace accel::core {

// What an accel_semaphore refers to. accel/accel.h has the contracts.
class Semaphore {
 public:
  virtual ~Semaphore() = default;

  virtual absl::StatusOr<uint64_t> GetValue() = 0;
  virtual absl::Status Signal(uint64_t value) = 0;
  virtual absl::StatusOr<bool> Wait(uint64_t value, int64_t timeout_ns) = 0;

  virtual absl::Status EnqueueSignal(StreamLock& stream, uint64_t value) = 0;
  virtual absl::Status EnqueueWait(StreamLock& stream,
                                   const accel_wait_desc& desc) = 0;

  virtual absl::StatusOr<int> Export() = 0;

  virtual ObjectName& name() = 0;

  // Null unless the host can wait for it together with others.
  virtual std::shared_ptr<Timeline> timeline() const { return nullptr; }
};

// Returns a timeline at `value`, which mirrors `remote` unless that is null.
std::shared_ptr<Semaphore> CreateTimelineSemaphore(
    uint64_t value, std::shared_ptr<RemoteCounter> remote = nullptr);

std::shared_ptr<Semaphore> CreateKeyedMutex(uint64_t key);
std::shared_ptr<Semaphore> OpenKeyedMutex(std::unique_ptr<SharedPage> page);

absl::StatusOr<std::shared_ptr<Semaphore>> ImportSemaphore(
    const std::shared_ptr<Device>& device, accel_semaphore_kind kind, int fd);

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_SYNC_SEMAPHORE_H_
