// The first thread of each block adds 1.
extern "C" __global__ void count_blocks(unsigned long long* count) {
  if (threadIdx.x == 0) atomicAdd(count, 1ULL);
}

// Stores its launch and its arguments, which are of every size and need
// padding.
extern "C" __global__ void echo(char a, unsigned long long* out, short b, int c,
                                long long d) {
  const unsigned long long values[] = {
      gridDim.x,  gridDim.y, gridDim.z, blockDim.x, blockDim.y,
      blockDim.z, 0ULL + a,  0ULL + b,  0ULL + c,   0ULL + d};
  if (blockIdx.x + blockIdx.y + blockIdx.z == 0 &&
      threadIdx.x + threadIdx.y + threadIdx.z == 0) {
    for (int i = 0; i < 10; ++i) out[i] = values[i];
  }
}
