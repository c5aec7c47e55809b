// Kernels for the tests of launches, streams and memory.

extern "C" __global__ void saxpy(float* y, const float* x, float a,
                                 unsigned n) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

extern "C" __global__ void store(unsigned* target, unsigned value) {
  *target = value;
}

// Appends `value` to `log`, whose first word is the entry count. Launch it with
// one thread.
extern "C" __global__ void append(unsigned* log, unsigned value) {
  log[++log[0]] = value;
}

// Writes the linear index of each thread of a 3D launch to `out`.
extern "C" __global__ void write_thread_index(unsigned* out) {
  const unsigned block =
      (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const unsigned thread =
      (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const unsigned i = block * blockDim.x * blockDim.y * blockDim.z + thread;
  out[i] = i;
}

// Reverses each block's 64 values.
extern "C" __global__ void reverse(unsigned* values) {
  __shared__ unsigned tile[64];
  unsigned* block_values = values + blockIdx.x * 64;
  tile[threadIdx.x] = block_values[threadIdx.x];
  __syncthreads();
  block_values[threadIdx.x] = tile[63 - threadIdx.x];
}

struct MixedFields {
  char small;
  unsigned long long large;
  unsigned long long* out;
};

extern "C" __global__ void add_mixed(unsigned char a, MixedFields mixed,
                                     unsigned short b) {
  *mixed.out = a + mixed.small + mixed.large + b;
}

// Hashes `src` and `key` into `dst`. The result depends on the order of
// launches and on the values that each one read.
extern "C" __global__ void hash_bytes(unsigned char* dst,
                                      const unsigned char* src, unsigned count,
                                      unsigned key) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) dst[i] = dst[i] * 31 + src[i] + key;
}
