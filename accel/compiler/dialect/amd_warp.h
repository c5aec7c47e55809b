// The primitives of warp.h on AMD GPUs. A warp is a wavefront, or half of a
// 64-wide one if the kernels are written for 32.

#ifndef ACCEL_COMPILER_DIALECT_AMD_WARP_H_
#define ACCEL_COMPILER_DIALECT_AMD_WARP_H_

#ifdef __GFX9__
#define __ACCEL_WAVEFRONT 64
#else
#define __ACCEL_WAVEFRONT 32
#endif

#ifdef __ACCEL_WARPS_OF_32
#define ACCEL_WARP_SIZE 32
// The HIP plugin looks for this symbol; see backends/hip/warp_size.cc.
extern "C" __device__ __attribute__((used)) void __accel_warps_of_32() {}
#else
#define ACCEL_WARP_SIZE __ACCEL_WAVEFRONT
#endif

namespace __accel {

__ACCEL_INLINE unsigned WavefrontLane() {
  const unsigned low = __builtin_amdgcn_mbcnt_lo(~0u, 0);
  return __ACCEL_WAVEFRONT == 32 ? low : __builtin_amdgcn_mbcnt_hi(~0u, low);
}
__ACCEL_INLINE unsigned Lane() { return WavefrontLane() % ACCEL_WARP_SIZE; }
__ACCEL_INLINE unsigned WarpStart() { return WavefrontLane() - Lane(); }

// The lanes of a wavefront run in step, so the group is the active ones.
__ACCEL_INLINE unsigned Shuffle(unsigned long long, unsigned value,
                                unsigned lane) {
  return __builtin_amdgcn_ds_bpermute((WarpStart() + lane) * 4, value);
}

__ACCEL_INLINE unsigned long long Ballot(unsigned long long, bool predicate) {
#if __ACCEL_WAVEFRONT == 32
  return __builtin_amdgcn_ballot_w32(predicate);
#else
  return __builtin_amdgcn_ballot_w64(predicate) >> WarpStart();
#endif
}

__ACCEL_INLINE void SyncWarp(unsigned long long) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

}  // namespace __accel

#endif  // ACCEL_COMPILER_DIALECT_AMD_WARP_H_
