// Sums a pitched image. One source for AMD, Intel, NVIDIA and the CPU.

constexpr unsigned kBlockThreads = 64;

// One block for each row.
extern "C" __global__ void sum_image(const char* image, size_t pitch,
                                     unsigned width, unsigned* total) {
  __shared__ unsigned sums[kBlockThreads];
  const auto* row =
      reinterpret_cast<const unsigned*>(image + blockIdx.x * pitch);

  unsigned sum = 0;
  for (unsigned x = threadIdx.x; x < width; x += kBlockThreads) sum += row[x];
  sums[threadIdx.x] = sum;

  for (unsigned half = kBlockThreads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  if (threadIdx.x == 0) atomicAdd(total, sums[0]);
}
