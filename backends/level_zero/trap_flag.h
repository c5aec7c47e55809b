#ifndef BACKENDS_LEVEL_ZERO_TRAP_FLAG_H_
#define BACKENDS_LEVEL_ZERO_TRAP_FLAG_H_

#include <atomic>
#include <cstdint>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/support/mutex.h"
#include "backends/level_zero/loader.h"

namespace accel::level_zero {

// The word of pinned memory that a device's kernels set when an assertion fails
// or they trap. Like a GPU's fault, it is never cleared. Thread-safe.
class TrapFlag {
 public:
  explicit TrapFlag(ze_context_handle_t context) : context_(context) {}
  TrapFlag(const TrapFlag&) = delete;
  TrapFlag& operator=(const TrapFlag&) = delete;
  ~TrapFlag();

  // Returns the argument for a kernel. The first call allocates the flag.
  absl::StatusOr<uint32_t*> GetAddress();

  // Returns kInternal if the flag is set. Call it only for work that has
  // completed: the device keeps running, and the runtime releases the memory of
  // work that has failed.
  absl::Status Check() const;

 private:
  const ze_context_handle_t context_;
  // Serializes the allocation.
  core::Mutex mutex_;
  std::atomic<uint32_t*> address_ = nullptr;
};

}  // namespace accel::level_zero

#endif  // BACKENDS_LEVEL_ZERO_TRAP_FLAG_H_
