// OpenCL-kernel SPIR-V through Clang, whose back end turns calls of OpenCL's
// functions into instructions.

#ifndef ACCEL_COMPILER_DIALECT_SPIRV_H_
#define ACCEL_COMPILER_DIALECT_SPIRV_H_

#include "clang_gpu.h"

// For this target, Clang puts a calling convention in a kernel's type, which
// then matches no function pointer of host code. Naming an unsupported
// convention restores the default type, and the generated code is still a
// kernel's.
#pragma clang diagnostic ignored "-Wignored-attributes"
#undef __global__
#define __global__ __attribute__((global, stdcall))

#define __shared__ __attribute__((shared))
#define __launch_bounds__(...)
#define ACCEL_WARP_SIZE 32

// Named for the linker, to keep OpenCL's names away from the user's.
#define __ACCEL_OPENCL(mangled) __asm__(mangled)

namespace __accel {

__device__ __attribute__((const)) size_t LocalId(unsigned)
    __ACCEL_OPENCL("_Z12get_local_idj");
__device__ __attribute__((const)) size_t GroupId(unsigned)
    __ACCEL_OPENCL("_Z12get_group_idj");
__device__ __attribute__((const)) size_t LocalSize(unsigned)
    __ACCEL_OPENCL("_Z14get_local_sizej");
__device__ __attribute__((const)) size_t GroupCount(unsigned)
    __ACCEL_OPENCL("_Z14get_num_groupsj");
__device__ __attribute__((const)) unsigned Lane()
    __ACCEL_OPENCL("_Z22get_sub_group_local_idv");

// SPIR-V's scopes, and its semantics for shared and global memory together.
enum Scope { kSystem = 0, kDevice = 1, kBlock = 2, kWarp = 3 };
constexpr int kAcquireRelease = 0x308;
constexpr int kSequential = 0x310;

__device__ void ControlBarrier(int execution, int memory, int semantics)
    __ACCEL_OPENCL("_Z22__spirv_ControlBarrieriii");
__device__ void MemoryBarrier(int memory, int semantics)
    __ACCEL_OPENCL("_Z21__spirv_MemoryBarrierii");

typedef unsigned BallotBits __attribute__((ext_vector_type(4)));
__device__ unsigned SubgroupShuffle(unsigned value, unsigned lane)
    __ACCEL_OPENCL("_Z17sub_group_shufflejj");
__device__ BallotBits SubgroupBallot(int predicate)
    __ACCEL_OPENCL("_Z16sub_group_balloti");

// A warp is a subgroup, and the group is its active lanes.
__ACCEL_INLINE unsigned Shuffle(unsigned long long, unsigned value,
                                unsigned lane) {
  return SubgroupShuffle(value, lane);
}
__ACCEL_INLINE unsigned long long Ballot(unsigned long long, bool predicate) {
  return SubgroupBallot(predicate).x;
}
__ACCEL_INLINE void SyncWarp(unsigned long long) {
  ControlBarrier(kWarp, kWarp, kAcquireRelease);
}

}  // namespace __accel

#define __ACCEL_OPENCL_INDEX(name, read) \
  __ACCEL_INDEX(name, __accel::read(0), __accel::read(1), __accel::read(2))
__ACCEL_OPENCL_INDEX(threadIdx, LocalId);
__ACCEL_OPENCL_INDEX(blockIdx, GroupId);
__ACCEL_OPENCL_INDEX(blockDim, LocalSize);
__ACCEL_OPENCL_INDEX(gridDim, GroupCount);

#include "assertion_failure.h"

__ACCEL_INLINE void __syncthreads() {
  __accel::ControlBarrier(__accel::kBlock, __accel::kBlock,
                          __accel::kAcquireRelease);
}
__ACCEL_INLINE void __threadfence_block() {
  __accel::MemoryBarrier(__accel::kBlock, __accel::kSequential);
}
__ACCEL_INLINE void __threadfence() {
  __accel::MemoryBarrier(__accel::kDevice, __accel::kSequential);
}
__ACCEL_INLINE void __threadfence_system() {
  __accel::MemoryBarrier(__accel::kSystem, __accel::kSequential);
}

#endif  // ACCEL_COMPILER_DIALECT_SPIRV_H_
