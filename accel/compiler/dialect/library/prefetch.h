// <accel/prefetch.h>.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_PREFETCH_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_PREFETCH_H_

#ifdef ACCEL_TARGET_SPIRV
namespace __accel {
typedef const __attribute__((address_space(1))) unsigned char GlobalByte;
__device__ void PrefetchBytes(GlobalByte* address, size_t size)
    __ACCEL_OPENCL("_Z20__spirv_ocl_prefetchPU3AS1Khm");
}  // namespace __accel
#endif

namespace accel {

// Hints that the global memory at `address` will soon be read. It neither waits
// nor changes a result. AMD GPUs have no such instruction for a lane's address.
__ACCEL_INLINE void prefetch([[maybe_unused]] const void* address) {
#if defined(ACCEL_TARGET_NVIDIA)
  asm volatile("prefetch.global.L2 [%0];"
               :
               : "l"(__cvta_generic_to_global(address)));
#elif defined(ACCEL_TARGET_SPIRV)
  __accel::PrefetchBytes((__accel::GlobalByte*)address, 1);
#elif defined(ACCEL_TARGET_CPU)
  __builtin_prefetch(address);
#endif
}

}  // namespace accel

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_PREFETCH_H_
