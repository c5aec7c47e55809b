#ifndef BACKENDS_CUDA_HUGE_PAGES_H_
#define BACKENDS_CUDA_HUGE_PAGES_H_

#include <cstddef>
#include <set>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "accel/support/mutex.h"

namespace accel::cuda {

// Allocates large host buffers from huge pages, which are fast to pin.
// Thread-safe.
class HugePages {
 public:
  // Returns `size` bytes of prefaulted memory. Returns null if `size` is too
  // small to benefit, or exceeds the system's free memory.
  void* TryAllocate(size_t size);

  // If TryAllocate() returned `data`, calls `before_unmap`, frees `data` and
  // returns true.
  bool TryFree(void* data, size_t size, absl::FunctionRef<void()> before_unmap);

 private:
  core::Mutex mutex_;
  std::set<void*> allocations_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace accel::cuda

#endif  // BACKENDS_CUDA_HUGE_PAGES_H_
