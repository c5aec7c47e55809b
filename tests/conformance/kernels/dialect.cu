// One small kernel for each part of the dialect.

#include <cuda_bf16.h>
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

#include <cstdint>

#include "evaluate.h"

ACCEL_REQUIRE_WARP_SIZE(32);

extern "C" __global__ void integer_atomics(int* s, unsigned* u,
                                           unsigned long long* wide) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  atomicAdd(&s[0], i);
  atomicSub(&s[1], 2);
  atomicMin(&s[2], 5 - i);
  atomicMax(&s[3], i - 5);
  atomicAdd(&s[4], atomicExch(&s[5], 7));
  atomicAdd(&s[6], atomicCAS(&s[7], 0, 9) == 0);
  atomicOr(&u[0], 1u << i % 20);
  atomicAnd(&u[1], ~(1u << i % 20));
  atomicXor(&u[2], i < 3 ? 6 : 0);
  atomicInc(&u[3], 99);
  atomicDec(&u[4], 99);
  atomicMax(&u[5], 0x80000000 + i);
  atomicAdd(&wide[0], 1ULL << 33);
  atomicMax(&wide[1], (1ULL << 40) + i);
}

extern "C" __global__ void float_atomics(float* total) {
  __shared__ float block_sum;
  if (threadIdx.x == 0) block_sum = 0;
  __syncthreads();
  atomicAdd(&block_sum, 0.5f);
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(total, block_sum);
}

// The block that finishes last adds up what the others have published.
extern "C" __global__ void fenced_sum(volatile int* partial_sums,
                                      unsigned* finished, int* total) {
  partial_sums[blockIdx.x] = blockIdx.x + 1;
  __threadfence();
  if (atomicAdd(finished, 1) != gridDim.x - 1) return;
  __threadfence();
  for (unsigned i = 0; i < gridDim.x; ++i) *total += partial_sums[i];
}

extern "C" __global__ void counting_barriers(int* out) {
  const int thirds = __syncthreads_count(threadIdx.x % 3 == 0);
  const int all = __syncthreads_and(threadIdx.x != 40);
  const int any = __syncthreads_or(threadIdx.x == 40);
  out[threadIdx.x] = 100 * thirds + 10 * (all != 0) + (any != 0);
}

extern "C" __global__ void float_math(float* results, const float* operands) {
  Evaluate(results, operands);
}

extern "C" __global__ void integer_intrinsics(uint64_t* out, unsigned a,
                                              unsigned b) {
  const uint64_t wide = uint64_t{a} << 32 | b;
  *out++ = __popc(a);
  *out++ = __clz(b);
  *out++ = __ffs(a);
  *out++ = __brev(b);
  *out++ = __umulhi(a, b);
  *out++ = __umul64hi(wide, wide);
  *out++ = __byte_perm(a, b, 0x7410);
  *out++ = __funnelshift_l(a, b, 8);
  *out++ = __dp4a(static_cast<int>(a), static_cast<int>(b), 100000);
  *out++ = __dp4a(a, b, 1u);
}

extern "C" __global__ void vectors(float4* out, float4 a, uchar4 b) {
  static_assert(alignof(float4) == 16 && alignof(uchar4) == 4 &&
                sizeof(int3) == 12 && alignof(double2) == 16);
  *out = 2.0f * a + make_float4(b.x, b.y, b.z, b.w);
  *out -= 1.0f;
}

// Writes nine results for each thread.
extern "C" __global__ void warps(int64_t* out) {
  const int i = threadIdx.x;
  out += 9 * i;
  out[0] = warpSize;
  out[1] = __shfl_sync(~0u, i, 5);
  out[2] = __shfl_up_sync(~0u, i, 2);
  out[3] = __shfl_down_sync(~0u, i, 3, 8);
  out[4] = __shfl_xor_sync(~0u, (1LL << 40) + i, 1);
  out[5] = __ballot_sync(~0u, i % 3 == 0);
  out[6] = __any_sync(~0u, i == 40);
  out[7] = __all_sync(~0u, i != 40);
  out[8] = __shfl_xor(static_cast<float>(i), 4);
}

extern __shared__ __align__(16) char workspace[];

template <typename T>
__device__ T* GetWorkspace() {
  return reinterpret_cast<T*>(workspace);
}

// Reverses a block's values through static and dynamic shared memory at once.
extern "C" __global__ void shared_memory(int64_t* data) {
  __shared__ int64_t fixed[128];
  extern __shared__ int64_t workspace_alias[];
  fixed[threadIdx.x] = data[threadIdx.x];
  GetWorkspace<int64_t>()[threadIdx.x] = 1000 * data[threadIdx.x];
  __syncthreads();
  const int other = blockDim.x - 1 - threadIdx.x;
  data[threadIdx.x] = fixed[other] + workspace_alias[other];
}

extern "C" __global__ void narrow(uint16_t* as_half, uint16_t* as_bfloat,
                                  const float* in) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  as_half[i] = __half_as_ushort(__float2half(in[i]));
  as_bfloat[i] = __bfloat16_as_ushort(__float2bfloat16(in[i]));
}

extern "C" __global__ void widen(float* from_half, float* from_bfloat) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  from_half[i] = __half2float(__ushort_as_half(i));
  from_bfloat[i] = __bfloat162float(__ushort_as_bfloat16(i));
}

extern "C" __global__ void half_arithmetic(half* out, const half* a,
                                           const half* b, const half* c) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[3 * i] = a[i] - b[i];
  out[3 * i + 1] = (half2(a[i], c[i]) * half2(b[i], c[i])).x;
  out[3 * i + 2] = __hfma(a[i], b[i], c[i]);
}

__constant__ int primes[4] = {2, 3, 5, 7};

extern "C" __global__ void constant_memory(int* out) {
  out[threadIdx.x] = primes[threadIdx.x];
}

// Reads the lane index with vendor-specific code, selected by the target macro.
extern "C" __global__ void native_lane(unsigned* out) {
#if defined(ACCEL_TARGET_NVIDIA)
  asm("mov.u32 %0, %%laneid;" : "=r"(out[threadIdx.x]));
#elif defined(ACCEL_TARGET_AMD)
  out[threadIdx.x] = __builtin_amdgcn_mbcnt_lo(~0u, 0);
#else
  out[threadIdx.x] = threadIdx.x;
#endif
}
