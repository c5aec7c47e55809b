// A whole program: kernels beside host code that uses both runtime APIs.

#include <cublas_v2.h>
#include <cuda.h>
#include <hip/hip_runtime.h>
#include <thrust/device_vector.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/sort.h>

#include <algorithm>
#include <array>
#include <complex>
#include <cuda/atomic>
#include <cuda/pipeline>
#include <cuda/std/limits>
#include <stdexcept>
#include <vector>

struct Options {
  int offset;
};

__constant__ float weights[4];
__managed__ int launch_count;

template <typename T>
static __global__ void __launch_bounds__(128)
    Offset(T* values, const __grid_constant__ Options options) {
  values[threadIdx.x] += options.offset * weights[0];
}

void Run(std::vector<float> values) {
  float* memory = nullptr;
  if (cudaMalloc(&memory, sizeof(float) * values.size()) != cudaSuccess) {
    throw std::runtime_error(cudaGetErrorString(cudaGetLastError()));
  }
  cudaMemcpyToSymbol(weights, values.data(), sizeof(weights));
  hipStream_t stream;
  hipStreamCreate(&stream);
  Offset<<<1, min(128, static_cast<int>(values.size())), 0, stream>>>(
      memory, Options{++launch_count});
  hipLaunchKernelGGL(HIP_KERNEL_NAME(Offset<int>), dim3(1), dim3(1), 0, 0,
                     nullptr, Options{});
  void (*const kernel)(float*, Options) = Offset;
  kernel<<<1, 1>>>(memory, Options{});
  thrust::device_vector<float> copy = values;
  thrust::sort_by_key(copy.begin(), copy.end(),
                      thrust::make_zip_iterator(copy.begin(), copy.data()));
  thrust::sort(copy.begin(), copy.end(),
               [] __device__(float a, float b) { return a > b; });
}

__host__ __device__ __noinline__ int GetArchitecture() {
#if defined(__CUDACC__) && defined(__CUDA_ARCH__) && CUDART_VERSION >= 12000
  return __CUDA_ARCH__;
#else
  return 0;
#endif
}

TEST(SeesPredefinedMacros) {
  CHECK(GetArchitecture() >= 750);
  CHECK(__HIP_DEVICE_COMPILE__ && __CUDACC_VER_MAJOR__ >= 12);
}

TEST(UsesTheStandardLibrary) {
  const int rank = GetRank();
  std::array<int, 3> values = {rank, 40, 7};
  CHECK(*std::max_element(values.begin(), values.end()) == std::max(rank, 40));
  CHECK(std::sqrt(static_cast<float>(rank * rank)) == rank);
  CHECK(cuda::std::numeric_limits<short>::max() == 32767);
  CHECK((std::complex<float>(rank, 1) * std::complex<float>(0, 2)).imag() ==
        2 * rank);

  alignas(Options) char bytes[sizeof(Options)];
  Options copy;
  memcpy(&copy, new (bytes) Options{rank}, sizeof(copy));
  assert(copy.offset == rank);
  CHECK(copy.offset == rank);
}

TEST(UpdatesAtomicsInOrder) {
  __shared__ int sum;
  __shared__ cuda::atomic<float, cuda::thread_scope_block> largest;
  const cuda::atomic_ref<int, cuda::thread_scope_device> reference(sum);
  if (GetRank() == 0)
    reference = 0, largest.store(-1, cuda::memory_order_relaxed);
  __syncthreads();
  reference += GetInput(GetRank());
  largest.fetch_max(GetRank(), cuda::memory_order_acq_rel);
  __syncthreads();
  int expected = 1 << 20;
  CHECK(!reference.compare_exchange_strong(expected, 0));
  CHECK(expected == SumInputs(0, kThreadCount) && largest == kThreadCount - 1);
  CHECK(__nv_atomic_load_n(&sum, __NV_ATOMIC_ACQUIRE) == expected);
}

TEST(CopiesThroughAPipeline) {
  __shared__ int2 values[kThreadCount];
  int2* const source =
      reinterpret_cast<int2*>(scratch) + blockIdx.x * kThreadCount + GetRank();
  *source = {GetRank(), 5};
  auto pipeline = cuda::make_pipeline();
  pipeline.producer_acquire();
  cuda::memcpy_async(&values[GetRank()], source, cuda::aligned_size_t<8>(8),
                     pipeline);
  pipeline.producer_commit();
  cuda::pipeline_consumer_wait_prior<0>(pipeline);
  CHECK(values[GetRank()] == make_int2(GetRank(), 5));
}

TEST(AppliesHipOperatorsToVectors) {
  const int rank = GetRank();
  CHECK(-(make_double3(rank, 1, 2) * 2) == make_double3(-2 * rank, -2, -4));
  CHECK(((make_int2(rank, 3) << 1) | 1) % 4 == make_int2(rank % 2 * 2 + 1, 3));
  CHECK(make_long2(rank, 0) != make_long2(rank, 1));
  CHECK(__bitextract_u32(0xF0F | rank % 16 << 4, 4, 4) == rank % 16);
}

// Ports to HIP define these.
template <typename T>
__device__ T __ldcs(const T* address) {
  return *address + 1;
}
template <typename T>
__device__ void __stcs(T* address, T value) {
  *address = 2 * value;
}

TEST(PrefersTheFilesOwnFunctions) {
  int value;
  __stcs(&value, GetRank());
  CHECK(__ldcs(&value) == 2 * GetRank() + 1);
}

TEST(MixesNumbersAndEnumerations) {
  enum Size { kSize = 3 };
  CHECK(static_cast<float>(half(GetRank())) == GetRank() && +kSize * 2.0 == 6);
  CHECK(max(kSize, 2.5) == 3 && !__isnanf(GetRank()));
}
