// libcu++'s pipeline of one thread.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_LIBCUDACXX_PIPELINE_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_LIBCUDACXX_PIPELINE_H_

#include "group_algorithms.h"
#include "libcudacxx.h"
#include "pipeline.h"

namespace cuda {

template <size_t kAlignment>
struct aligned_size_t {
  static constexpr size_t align = kAlignment;

  constexpr explicit aligned_size_t(size_t size) : value(size) {}
  constexpr operator size_t() const { return value; }

  size_t value;
};

template <thread_scope kScope>
struct pipeline {
  static_assert(kScope == thread_scope_thread,
                "only a pipeline of thread_scope_thread is supported");

  __ACCEL_INLINE void producer_acquire() {}
  __ACCEL_INLINE void producer_commit() {
    __pipeline_commit();
    ++__stage_count;
  }
  // Waits for the oldest stage.
  __ACCEL_INLINE void consumer_wait() {
    if (__stage_count > 0) __pipeline_wait_prior(--__stage_count);
  }
  __ACCEL_INLINE void consumer_release() {}

  // The stages that are committed and have not been waited for.
  int __stage_count = 0;
};

__ACCEL_INLINE pipeline<thread_scope_thread> make_pipeline() { return {}; }

// Waits for all but the last kPendingCount stages.
template <unsigned char kPendingCount>
__ACCEL_INLINE void pipeline_consumer_wait_prior(
    pipeline<thread_scope_thread>& stages) {
  __pipeline_wait_prior(kPendingCount);
  if (stages.__stage_count > kPendingCount) {
    stages.__stage_count = kPendingCount;
  }
}

template <size_t kAlignment>
__ACCEL_INLINE void memcpy_async(void* to, const void* from,
                                 aligned_size_t<kAlignment> size,
                                 pipeline<thread_scope_thread>&) {
  __accel::StartCopy<kAlignment>(to, from, size);
}
__ACCEL_INLINE void memcpy_async(void* to, const void* from, size_t size,
                                 pipeline<thread_scope_thread>&) {
  __accel::StartCopy<1>(to, from, size);
}
template <typename Group>
__ACCEL_INLINE void memcpy_async(const Group& group, void* to, const void* from,
                                 size_t size, pipeline<thread_scope_thread>&) {
  __accel::StartCopy<1>(to, from, size, group.thread_rank(), group.size());
}

}  // namespace cuda

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_LIBCUDACXX_PIPELINE_H_
