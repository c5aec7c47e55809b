// A barrier for all threads of a cooperative launch.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_GRID_BARRIER_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_GRID_BARRIER_H_

#include "lanes.h"

// The passes record which kernels can reach a call of this function, and the
// runtime rejects their other launches.
extern "C" __ACCEL_INLINE void __accel_require_cooperative_launch() {}

#ifdef ACCEL_TARGET_AMD
extern "C" __device__ __attribute__((const)) int __ockl_grid_is_valid();
#endif

namespace __accel {

// Each target defines IsCooperativeLaunch(). A GPU also defines
// GetGridCounter() and LoadGridCounter(), for a word that only this launch
// uses, and whose low 31 bits are 0 between barriers.
#if defined(ACCEL_TARGET_CPU)

__ACCEL_INLINE bool IsCooperativeLaunch() {
  const auto is_cooperative = accel_cpu_module_grid_callbacks.is_cooperative;
  return is_cooperative != nullptr && is_cooperative() != 0;
}

#elif defined(ACCEL_TARGET_NVIDIA)

// The driver passes a cooperative launch the address of two words, a size and
// the counter, in two registers. They are 0 in other launches.
__ACCEL_INLINE unsigned* GetGridWorkspace() {
  unsigned high, low;
  asm("mov.u32 %0, %%envreg1;" : "=r"(high));
  asm("mov.u32 %0, %%envreg2;" : "=r"(low));
  return reinterpret_cast<unsigned*>(uintptr_t{high} << 32 | low);
}

__ACCEL_INLINE bool IsCooperativeLaunch() {
  return GetGridWorkspace() != nullptr;
}
__ACCEL_INLINE unsigned* GetGridCounter() { return GetGridWorkspace() + 1; }
__ACCEL_INLINE unsigned LoadGridCounter() {
  return *static_cast<volatile unsigned*>(GetGridCounter());
}

#else

__ACCEL_INLINE bool IsCooperativeLaunch() {
#ifdef ACCEL_TARGET_AMD
  return __ockl_grid_is_valid() != 0;
#else
  // SPIR-V cannot query this, so the call makes it true.
  __accel_require_cooperative_launch();
  return true;
#endif
}

// HIP, and the Level Zero plugin, run a device's cooperative launches one at a
// time. ROCm's own counter is in a struct whose layout depends on the release.
__ACCEL_INLINE unsigned* GetGridCounter() {
  static __device__ unsigned counter;
  return &counter;
}
__ACCEL_INLINE unsigned LoadGridCounter() {
  return __atomic_load_n(GetGridCounter(), __ATOMIC_RELAXED);
}

#endif

// Waits until one thread of each block has called this.
__ACCEL_INLINE void WaitForBlocks() {
#ifdef ACCEL_TARGET_CPU
  accel_cpu_module_grid_callbacks.synchronize();
#else
  // The increments add up to kPhaseBit, so the last arrival flips that bit.
  constexpr unsigned kPhaseBit = 1U << 31;
  const unsigned block_count = gridDim.x * gridDim.y * gridDim.z;
  const bool is_first_block = (blockIdx.x | blockIdx.y | blockIdx.z) == 0;
  const unsigned increment = is_first_block ? kPhaseBit - (block_count - 1) : 1;
  __threadfence();
  const unsigned phase = atomicAdd(GetGridCounter(), increment) & kPhaseBit;
  while ((LoadGridCounter() & kPhaseBit) == phase) {
  }
  __threadfence();
#endif
}

// Waits for all threads of the grid, and makes their earlier writes visible.
__ACCEL_INLINE void SynchronizeGrid() {
  __accel_require_cooperative_launch();
  // The runtime cannot reject the launch if the module has no metadata.
  if (!IsCooperativeLaunch()) __trap();
  __syncthreads();
  if (GetThreadRank() == 0) WaitForBlocks();
  __syncthreads();
}

}  // namespace __accel

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_GRID_BARRIER_H_
