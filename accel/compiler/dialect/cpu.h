// The CPU, through Clang or GCC. A block runs on one host thread, so shared
// memory is thread-local.

#ifndef ACCEL_COMPILER_DIALECT_CPU_H_
#define ACCEL_COMPILER_DIALECT_CPU_H_

#include "cpu_frame.h"

// Each has the qualifiers, the indices, __syncthreads() and __accel_cpu_wait().
#ifdef __ACCEL_PASSES
#include "cpu_clang.h"
#else
#include "cpu_host_compiler.h"
#endif

#define ACCEL_WARP_SIZE 32

namespace __accel {

__ACCEL_INLINE unsigned Lane() {
  return ((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) %
         ACCEL_WARP_SIZE;
}

// `group` is a lane mask or a source line; see warp.h.
template <accel_cpu_frame::WaitKind kKind>
__ACCEL_INLINE unsigned WaitInWarp(unsigned long long group, unsigned value = 0,
                                   unsigned lane = 0) {
  return __accel_cpu_wait(kKind, group,
                          (group & ACCEL_CPU_MASKED) != 0 ? group : 0, value,
                          lane % ACCEL_WARP_SIZE);
}

__ACCEL_INLINE unsigned Shuffle(unsigned long long group, unsigned value,
                                unsigned lane) {
  return WaitInWarp<accel_cpu_frame::kShuffle>(group, value, lane);
}
__ACCEL_INLINE unsigned long long Ballot(unsigned long long group,
                                         bool predicate) {
  return WaitInWarp<accel_cpu_frame::kVote>(group, predicate);
}
__ACCEL_INLINE void SyncWarp(unsigned long long group) {
  WaitInWarp<accel_cpu_frame::kWarpSync>(group);
}

}  // namespace __accel

__ACCEL_INLINE void __threadfence_block() {
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
}
__ACCEL_INLINE void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
__ACCEL_INLINE void __threadfence_system() { __threadfence(); }

#endif  // ACCEL_COMPILER_DIALECT_CPU_H_
