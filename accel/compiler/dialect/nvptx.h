// NVIDIA GPUs through Clang. Math comes from libdevice.

#ifndef ACCEL_COMPILER_DIALECT_NVPTX_H_
#define ACCEL_COMPILER_DIALECT_NVPTX_H_

#include "clang_gpu.h"

#define __shared__ __attribute__((shared))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#define ACCEL_WARP_SIZE 32

#define __ACCEL_REGISTER_INDEX(name, reg)               \
  __ACCEL_INDEX(name, __nvvm_read_ptx_sreg_##reg##_x(), \
                __nvvm_read_ptx_sreg_##reg##_y(),       \
                __nvvm_read_ptx_sreg_##reg##_z())
__ACCEL_REGISTER_INDEX(threadIdx, tid);
__ACCEL_REGISTER_INDEX(blockIdx, ctaid);
__ACCEL_REGISTER_INDEX(blockDim, ntid);
__ACCEL_REGISTER_INDEX(gridDim, nctaid);

namespace __accel {

__ACCEL_INLINE unsigned Lane() { return __nvvm_read_ptx_sreg_laneid(); }

// Returns the lanes of a group of warp.h: its mask, or else the active ones.
__ACCEL_INLINE unsigned GetMembers(unsigned long long group) {
  return group >> 63 ? static_cast<unsigned>(group) : __nvvm_activemask();
}
__ACCEL_INLINE unsigned Shuffle(unsigned long long group, unsigned value,
                                unsigned lane) {
  return __nvvm_shfl_sync_idx_i32(GetMembers(group), value, lane, 31);
}
__ACCEL_INLINE unsigned long long Ballot(unsigned long long group,
                                         bool predicate) {
  return __nvvm_vote_ballot_sync(GetMembers(group), predicate);
}
__ACCEL_INLINE void SyncWarp(unsigned long long group) {
  __nvvm_bar_warp_sync(GetMembers(group));
}

}  // namespace __accel

// __syncthreads is a builtin.
__ACCEL_INLINE void __threadfence_block() { __nvvm_membar_cta(); }
__ACCEL_INLINE void __threadfence() { __nvvm_membar_gl(); }
__ACCEL_INLINE void __threadfence_system() { __nvvm_membar_sys(); }

__ACCEL_INLINE unsigned __isShared(const void* pointer) {
  return __nvvm_isspacep_shared(pointer);
}
__ACCEL_INLINE unsigned __isGlobal(const void* pointer) {
  return __nvvm_isspacep_global(pointer);
}
__ACCEL_INLINE size_t __cvta_generic_to_shared(const void* pointer) {
  return (size_t)(const __attribute__((address_space(3))) void*)pointer;
}
__ACCEL_INLINE size_t __cvta_generic_to_global(const void* pointer) {
  return (size_t)(const __attribute__((address_space(1))) void*)pointer;
}

#endif  // ACCEL_COMPILER_DIALECT_NVPTX_H_
