// Kernels whose machine code instructions_test.cc examines.

#include <cuda_fp16.h>

// A block of 32 weights of 4 bits, and one of 32 inputs of 8 bits.
struct WeightBlock {
  half scale;
  half offset;
  int nibbles[4];
};
struct InputBlock {
  float scale;
  int bytes[8];
};

// Each warp multiplies one row of a quantized matrix with `inputs`.
extern "C" __global__ void quantized_matrix_vector(float* output,
                                                   const WeightBlock* weights,
                                                   const InputBlock* inputs,
                                                   int block_count) {
  float sum = 0;
#pragma unroll 1
  for (int i = threadIdx.x; i < block_count; i += 32) {
    const WeightBlock& weight = weights[blockIdx.x * block_count + i];
    int dot = 0;
    for (int j = 0; j < 4; ++j) {
      dot = __dp4a(weight.nibbles[j] & 0x0F0F0F0F, inputs[i].bytes[j], dot);
      dot = __dp4a(weight.nibbles[j] >> 4 & 0x0F0F0F0F, inputs[i].bytes[j + 4],
                   dot);
    }
    sum += __half2float(weight.scale) * inputs[i].scale * dot;
  }
  for (int distance = 16; distance > 0; distance /= 2) {
    sum += __shfl_xor_sync(0xFFFFFFFF, sum, distance);
  }
  if (threadIdx.x == 0) output[blockIdx.x] = sum;
}

// A 1 x 4 convolution of two channels.
extern "C" __global__ void half_convolution(half2* output, const half2* input,
                                            const half2* taps, half2 bias) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  half2 sum = bias;
  for (int i = 0; i < 4; ++i) sum = __hfma2(input[index + i], taps[i], sum);
  output[index] = sum;
}

extern "C" __global__ void vector_axpy(float4* y, const float4* x, float a) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  const float4 u = x[index];
  const float4 v = y[index];
  y[index] =
      make_float4(a * u.x + v.x, a * u.y + v.y, a * u.z + v.z, a * u.w + v.w);
}

extern "C" __global__ void weighted_histogram(float* totals,
                                              const float* values,
                                              float bins_per_unit) {
  __shared__ float bins[256];
  bins[threadIdx.x] = 0;
  __syncthreads();
  const float value = values[blockIdx.x * blockDim.x + threadIdx.x];
  atomicAdd(&bins[static_cast<int>(value * bins_per_unit)], value);
  __syncthreads();
  totals[blockIdx.x * blockDim.x + threadIdx.x] = bins[threadIdx.x];
}

extern "C" __global__ void scatter_add(float* totals, const int* indices,
                                       const float* values) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  atomicAdd(&totals[indices[index]], values[index]);
}

extern "C" __global__ void rotary_embedding(float2* pairs, float frequency) {
  const float angle = blockIdx.x * __expf(threadIdx.x * frequency);
  float2& pair = pairs[blockIdx.x * blockDim.x + threadIdx.x];
  const float sine = __sinf(angle);
  const float cosine = __cosf(angle);
  pair = make_float2(pair.x * cosine - pair.y * sine,
                     pair.x * sine + pair.y * cosine);
}
