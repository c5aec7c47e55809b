// The functions that inline PTX is lowered to on other targets than NVIDIA's.
// passes/inline_ptx.cc finds them by name, and removes those that are not used.
// PTX has warps of 32, each of which is half of a 64-wide one.

#ifndef ACCEL_COMPILER_DIALECT_PTX_PRIMITIVES_H_
#define ACCEL_COMPILER_DIALECT_PTX_PRIMITIVES_H_

extern "C" {

// `index` is a position in kSpecialRegisters of passes/ptx_instructions.cc.
__device__ unsigned __accel_ptx_read_register(unsigned index) {
  const uint3 tid = threadIdx, ntid = blockDim, ctaid = blockIdx,
              nctaid = gridDim;
  const unsigned values[] = {tid.x,
                             tid.y,
                             tid.z,
                             ntid.x,
                             ntid.y,
                             ntid.z,
                             ctaid.x,
                             ctaid.y,
                             ctaid.z,
                             nctaid.x,
                             nctaid.y,
                             nctaid.z,
                             ((tid.z * ntid.y + tid.y) * ntid.x + tid.x) / 32};
  return values[index];
}

__device__ unsigned __accel_ptx_get_lane() { return __accel::Lane() % 32; }

__device__ unsigned __accel_ptx_shuffle(unsigned mask, unsigned value,
                                        unsigned lane) {
  return __accel::Shuffle(__accel::MakeGroup(mask), value,
                          (__accel::Lane() & 32) | lane);
}

__device__ unsigned __accel_ptx_ballot(unsigned mask, unsigned predicate) {
  return __accel::Ballot(__accel::MakeGroup(mask), predicate) >>
             (__accel::Lane() & 32) &
         mask;
}

__device__ void __accel_ptx_sync_warp(unsigned mask) {
  __accel::SyncWarp(__accel::MakeGroup(mask));
}
__device__ void __accel_ptx_sync_block() { __syncthreads(); }
__device__ void __accel_ptx_fence_block() { __threadfence_block(); }
__device__ void __accel_ptx_fence_device() { __threadfence(); }
__device__ void __accel_ptx_fence_system() { __threadfence_system(); }

// Returns the generic address in shared memory whose low half is `low_half`.
// Static and dynamic shared memory may be far apart, so it takes the nearer.
__device__ size_t __accel_ptx_widen_shared_address(unsigned low_half) {
  __shared__ char __accel_static_anchor;
  extern __shared__ char __accel_dynamic_anchor[];
  const auto first = reinterpret_cast<size_t>(&__accel_static_anchor);
  const auto second = reinterpret_cast<size_t>(__accel_dynamic_anchor);
  const long from_first = static_cast<int>(low_half - first);
  const long from_second = static_cast<int>(low_half - second);
  return from_first * from_first < from_second * from_second
             ? first + from_first
             : second + from_second;
}

}  // extern "C"

__ACCEL_INLINE size_t __cvta_generic_to_shared(const void* pointer) {
  return reinterpret_cast<size_t>(pointer);
}
__ACCEL_INLINE size_t __cvta_generic_to_global(const void* pointer) {
  return reinterpret_cast<size_t>(pointer);
}

#endif  // ACCEL_COMPILER_DIALECT_PTX_PRIMITIVES_H_
