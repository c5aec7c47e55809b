// Kernels whose matrix and copy instructions instructions_test.cc counts.

#include <accel/prefetch.h>
#include <cuda_pipeline.h>

#ifdef CUDA_SPELLING
#include <mma.h>
namespace wmma = nvcuda::wmma;
#else
#include <accel/wmma.h>
namespace wmma = accel::wmma;
#endif

// Adds the product of two tiles in shared memory to `c`.
template <int kK, typename Operand, typename Element, typename Sum>
__device__ void AddProduct(const Element* input, Sum* c) {
  __shared__ __align__(32) Element tiles[2][16 * kK];
  constexpr int kChunkLength = 16 / sizeof(Element);
  accel::prefetch(c);
  __pipeline_memcpy_async(tiles[0] + threadIdx.x * kChunkLength,
                          input + threadIdx.x * kChunkLength, 16);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
#if ACCEL_HAS_MATRIX_UNITS
  wmma::fragment<wmma::matrix_a, 16, 16, kK, Operand, wmma::row_major> left;
  wmma::fragment<wmma::matrix_b, 16, 16, kK, Operand, wmma::col_major> right;
  wmma::fragment<wmma::accumulator, 16, 16, kK, Sum> sum;
  wmma::load_matrix_sync(left, tiles[0], kK);
  wmma::load_matrix_sync(right, tiles[1], kK);
  wmma::load_matrix_sync(sum, c, 16, wmma::mem_row_major);
  wmma::mma_sync(sum, left, right, sum);
  wmma::store_matrix_sync(c, sum, 16, wmma::mem_row_major);
#endif
}

extern "C" __global__ void halves(const half* input, float* c) {
  AddProduct<16, half>(input, c);
}
extern "C" __global__ void bfloats(const nv_bfloat16* input, float* c) {
  AddProduct<16, nv_bfloat16>(input, c);
}
extern "C" __global__ void bytes(const signed char* input, int* c) {
  AddProduct<16, signed char>(input, c);
}
#if defined(ACCEL_TARGET_NVIDIA) || defined(__GFX9__)
extern "C" __global__ void tf32(const float* input, float* c) {
  AddProduct<8, wmma::precision::tf32>(input, c);
}
#endif
