// A semaphore of another API, imported from a file descriptor.

#ifndef BACKENDS_LEVEL_ZERO_EXTERNAL_SEMAPHORE_H_
#define BACKENDS_LEVEL_ZERO_EXTERNAL_SEMAPHORE_H_

#include <cstdint>
#include <list>
#include <memory>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/support/mutex.h"
#include "accel/support/unique_fd.h"
#include "accel/types.h"
#include "backends/level_zero/event_pool.h"
#include "backends/level_zero/gpu.h"
#include "backends/level_zero/loader.h"
#include "backends/level_zero/stream.h"

namespace accel::level_zero {

// Once a wait on an import has been satisfied, Intel's drivers from 25.22 to
// 26.31 let all later waits on it pass. So each wait has an import of its own.
class ExternalSemaphore {
 public:
  // Imports `fd`, and takes ownership of it even on failure.
  static absl::StatusOr<std::unique_ptr<ExternalSemaphore>> Create(
      const Gpu& gpu, EventPool& events, accel_semaphore_kind kind, int fd);
  // Requires that its waits and signals have completed.
  ~ExternalSemaphore();

  absl::Status Wait(Stream& stream, uint64_t value);
  absl::Status Signal(Stream& stream, uint64_t value);

 private:
  using Import = UniqueHandle<ze_external_semaphore_ext_handle_t>;
  struct PendingWait {
    Import import;
    Event* completion;
  };

  ExternalSemaphore(const Gpu& gpu, EventPool& events,
                    accel_semaphore_kind kind, int fd)
      : gpu_(gpu), events_(events), kind_(kind), file_(fd) {}

  absl::StatusOr<Import> CreateImport() const;

  const Gpu& gpu_;
  EventPool& events_;
  const accel_semaphore_kind kind_;
  const core::UniqueFd file_;
  Import signal_import_ = {nullptr, nullptr};
  core::Mutex mutex_;
  std::list<PendingWait> waits_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace accel::level_zero

#endif  // BACKENDS_LEVEL_ZERO_EXTERNAL_SEMAPHORE_H_
