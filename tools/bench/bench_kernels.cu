// As little work as a launch can do and still be checked.
extern "C" __global__ void store(unsigned* target, unsigned value) {
  *target = value;
}

// The branching step's kernels, on `count` floats a branch.
extern "C" __global__ void advance(float* values, float addend,
                                   unsigned count) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) values[i] = 2 * values[i] + addend;
}

extern "C" __global__ void join(float* sums, const float* branches,
                                unsigned count) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  float sum = sums[i];
  for (unsigned branch = 0; branch < 8; ++branch) {
    sum += branches[branch * count + i];
  }
  sums[i] = sum;
}

// Streams through `data` once, and through `table` repeatedly.
extern "C" __global__ void look_up(uint4* data, const uint4* table,
                                   unsigned entries) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  const uint4 a = data[i];
  const uint4 b = table[i % entries];
  data[i] = make_uint4(a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w);
}
