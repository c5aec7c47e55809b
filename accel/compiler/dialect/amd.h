// AMD GPUs through Clang. Math comes from ROCm's device libraries.

#ifndef ACCEL_COMPILER_DIALECT_AMD_H_
#define ACCEL_COMPILER_DIALECT_AMD_H_

#include "clang_gpu.h"

#define __shared__ __attribute__((shared))
#define __launch_bounds__(threads, ...) \
  __attribute__((amdgpu_flat_work_group_size(1, threads)))

#include "amd_warp.h"

// A version 5 code object's hidden arguments start with the grid, in blocks.
#define __ACCEL_GRID(i)   \
  ((const __attribute__(( \
      address_space(4))) unsigned*)__builtin_amdgcn_implicitarg_ptr())[i]

__ACCEL_INDEX(threadIdx, __builtin_amdgcn_workitem_id_x(),
              __builtin_amdgcn_workitem_id_y(),
              __builtin_amdgcn_workitem_id_z());
__ACCEL_INDEX(blockIdx, __builtin_amdgcn_workgroup_id_x(),
              __builtin_amdgcn_workgroup_id_y(),
              __builtin_amdgcn_workgroup_id_z());
__ACCEL_INDEX(blockDim, __builtin_amdgcn_workgroup_size_x(),
              __builtin_amdgcn_workgroup_size_y(),
              __builtin_amdgcn_workgroup_size_z());
__ACCEL_INDEX(gridDim, __ACCEL_GRID(0), __ACCEL_GRID(1), __ACCEL_GRID(2));

#ifdef __ACCEL_PASSES
#include "assertion_failure.h"
#endif

__ACCEL_INLINE void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
__ACCEL_INLINE void __threadfence_block() {
  __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup");
}
__ACCEL_INLINE void __threadfence() {
  __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent");
}
__ACCEL_INLINE void __threadfence_system() {
  __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "");
}

#endif  // ACCEL_COMPILER_DIALECT_AMD_H_
