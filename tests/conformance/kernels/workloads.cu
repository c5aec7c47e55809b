// Nine typical CUDA kernels. nvcc builds this file unchanged.

#include <cuda_fp16.h>

#include <cfloat>
#include <cstdint>

constexpr unsigned kFullMask = 0xFFFFFFFF;
constexpr int kWarpSize = 32;
constexpr int kBlockSize = 256;
constexpr int kTileSize = 16;

struct Sum {
  static constexpr int kIdentity = 0;
  template <typename T>
  __device__ T operator()(T a, T b) const {
    return a + b;
  }
};

struct Max {
  static constexpr float kIdentity = -FLT_MAX;
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

template <typename T, typename Operation>
__device__ T WarpReduce(T value, Operation operation) {
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    value = operation(value, __shfl_xor_sync(kFullMask, value, distance));
  }
  return value;
}

// Reduces `value` over the block, and returns the result to every thread.
template <typename T, typename Operation>
__device__ T BlockReduce(T value, Operation operation) {
  __shared__ T warp_results[kBlockSize / kWarpSize];
  value = WarpReduce(value, operation);
  __syncthreads();
  if (threadIdx.x % kWarpSize == 0) {
    warp_results[threadIdx.x / kWarpSize] = value;
  }
  __syncthreads();
  T result = Operation::kIdentity;
  for (const T part : warp_results) result = operation(result, part);
  return result;
}

// c (m by n) = a (m by k) times b (k by n). Blocks of kTileSize by kTileSize.
extern "C" __global__ void matmul(float* __restrict__ c,
                                  const float* __restrict__ a,
                                  const float* __restrict__ b, int m, int n,
                                  int k) {
  __shared__ float a_tile[kTileSize][kTileSize];
  __shared__ float b_tile[kTileSize][kTileSize];
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  const int column = blockIdx.x * kTileSize + x;
  const int row = blockIdx.y * kTileSize + y;
  float sum = 0;
  for (int start = 0; start < k; start += kTileSize) {
    a_tile[y][x] = row < m && start + x < k ? a[row * k + start + x] : 0;
    b_tile[y][x] =
        column < n && start + y < k ? b[(start + y) * n + column] : 0;
    __syncthreads();
#pragma unroll
    for (int i = 0; i < kTileSize; ++i) sum += a_tile[y][i] * b_tile[i][x];
    __syncthreads();
  }
  if (row < m && column < n) c[row * n + column] = sum;
}

// Blocks of 32 by 8 threads move tiles of 32 by 32.
extern "C" __global__ void transpose(float* out, const float* in, int rows,
                                     int columns) {
  __shared__ float tile[32][33];
  const int left = blockIdx.x * 32;
  const int top = blockIdx.y * 32;
  const int x = threadIdx.x;
  for (int y = threadIdx.y; y < 32; y += 8) {
    if (left + x < columns && top + y < rows) {
      tile[y][x] = in[(top + y) * columns + left + x];
    }
  }
  __syncthreads();
  for (int y = threadIdx.y; y < 32; y += 8) {
    if (top + x < rows && left + y < columns) {
      out[(left + y) * rows + top + x] = tile[x][y];
    }
  }
}

// Adds `count` vectors to `*total`.
extern "C" __global__ void __launch_bounds__(kBlockSize)
    reduce(float* total, const float4* in, int count) {
  float sum = 0;
  for (int i = blockIdx.x * kBlockSize + threadIdx.x; i < count;
       i += gridDim.x * kBlockSize) {
    const float4 v = in[i];
    sum += (v.x + v.y) + (v.z + v.w);
  }
  sum = BlockReduce(sum, Sum());
  if (threadIdx.x == 0) atomicAdd(total, sum);
}

// Computes the inclusive prefix sums of each row, with one block per row.
extern "C" __global__ void __launch_bounds__(kBlockSize)
    scan(int* out, const int* in, int columns) {
  __shared__ int warp_results[kBlockSize / kWarpSize];
  const int lane = threadIdx.x % kWarpSize;
  const int warp = threadIdx.x / kWarpSize;
  const size_t row = size_t{blockIdx.x} * columns;
  int carry = 0;
  for (int start = 0; start < columns; start += kBlockSize) {
    const int i = start + threadIdx.x;
    int value = i < columns ? in[row + i] : 0;
    for (int distance = 1; distance < kWarpSize; distance *= 2) {
      const int below = __shfl_up_sync(kFullMask, value, distance);
      if (lane >= distance) value += below;
    }
    if (lane == kWarpSize - 1) warp_results[warp] = value;
    __syncthreads();
    value += carry;
    for (int other = 0; other < kBlockSize / kWarpSize; ++other) {
      if (other < warp) value += warp_results[other];
      carry += warp_results[other];
    }
    if (i < columns) out[row + i] = value;
    __syncthreads();
  }
}

// Counts bytes modulo `bin_count`, with a word of shared memory for each bin.
extern "C" __global__ void histogram(unsigned* bins, const uint8_t* in,
                                     int count, int bin_count) {
  extern __shared__ unsigned block_bins[];
  for (int i = threadIdx.x; i < bin_count; i += blockDim.x) block_bins[i] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count;
       i += gridDim.x * blockDim.x) {
    atomicAdd(&block_bins[in[i] % bin_count], 1);
  }
  __syncthreads();
  for (int i = threadIdx.x; i < bin_count; i += blockDim.x) {
    atomicAdd(&bins[i], block_bins[i]);
  }
}

struct Plane {
  float* data;
  int width;
  int height;

  __device__ float& at(int x, int y) const { return data[y * width + x]; }
};

// Computes one step of heat diffusion on the interior of a plane.
extern "C" __global__ void stencil(Plane out, Plane in, float rate) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 1 || y < 1 || x >= in.width - 1 || y >= in.height - 1) return;
  const float neighbor_sum =
      in.at(x - 1, y) + in.at(x + 1, y) + in.at(x, y - 1) + in.at(x, y + 1);
  out.at(x, y) = in.at(x, y) + rate * (neighbor_sum - 4 * in.at(x, y));
}

// Launch it with one block per row.
extern "C" __global__ void __launch_bounds__(kBlockSize)
    softmax(float* out, const float* in, int columns) {
  in += size_t{blockIdx.x} * columns;
  out += size_t{blockIdx.x} * columns;
  float top = Max::kIdentity;
  for (int i = threadIdx.x; i < columns; i += kBlockSize) {
    top = fmaxf(top, in[i]);
  }
  top = BlockReduce(top, Max());
  float sum = 0;
  for (int i = threadIdx.x; i < columns; i += kBlockSize) {
    sum += expf(in[i] - top);
  }
  sum = BlockReduce(sum, Sum());
  for (int i = threadIdx.x; i < columns; i += kBlockSize) {
    out[i] = expf(in[i] - top) / sum;
  }
}

// Launch it with one block per row.
extern "C" __global__ void __launch_bounds__(kBlockSize)
    layer_norm(float* out, const float* in, const float* gain,
               const float* bias, int columns) {
  in += size_t{blockIdx.x} * columns;
  out += size_t{blockIdx.x} * columns;
  float sum = 0;
  for (int i = threadIdx.x; i < columns; i += kBlockSize) sum += in[i];
  const float mean = BlockReduce(sum, Sum()) / columns;
  float squares = 0;
  for (int i = threadIdx.x; i < columns; i += kBlockSize) {
    squares += (in[i] - mean) * (in[i] - mean);
  }
  const float scale = rsqrtf(BlockReduce(squares, Sum()) / columns + 1e-5f);
  for (int i = threadIdx.x; i < columns; i += kBlockSize) {
    out[i] = (in[i] - mean) * scale * gain[i] + bias[i];
  }
}

// y = W x. A word of `weights` holds eight of 4 bits, offset by 8, and each 32
// weights share a scale. A block of one warp for each row.
extern "C" __global__ void __launch_bounds__(kWarpSize)
    quantized_matvec(half* y, const uint32_t* weights, const half* scales,
                     const half2* x, int columns) {
  const size_t row = size_t{blockIdx.x} * (columns / 8);
  float sum = 0;
  for (int word = threadIdx.x; word < columns / 8; word += kWarpSize) {
    const uint32_t packed = weights[row + word];
    half2 dot = __float2half2_rn(0);
#pragma unroll
    for (int pair = 0; pair < 4; ++pair) {
      const int low = packed >> 8 * pair & 15;
      const int high = packed >> (8 * pair + 4) & 15;
      dot = __hfma2(__floats2half2_rn(low - 8, high - 8), x[4 * word + pair],
                    dot);
    }
    sum += (__low2float(dot) + __high2float(dot)) *
           __half2float(scales[(row + word) / 4]);
  }
  sum = WarpReduce(sum, Sum());
  if (threadIdx.x == 0) y[blockIdx.x] = __float2half(sum);
}
