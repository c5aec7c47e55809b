// Kernels for the Level Zero tests.

extern "C" __global__ void add(unsigned* data, unsigned amount) {
  data[blockIdx.x * blockDim.x + threadIdx.x] += amount;
}

extern "C" __global__ void count_blocks(unsigned long long* count) {
  if (threadIdx.x == 0) atomicAdd(count, 1ULL);
}

struct Store {
  char padding;
  unsigned* to;
  unsigned value;
};

extern "C" __global__ void store_through_struct(Store store) {
  *store.to = store.value;
}

extern "C" __global__ void reverse(unsigned* data) {
  extern __shared__ unsigned copy[];
  copy[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = copy[blockDim.x - 1 - threadIdx.x];
}

extern "C" __global__ void synchronize_warp() { __syncwarp(); }

extern "C" __global__ void trap_at(unsigned* data, unsigned index) {
  extern __shared__ unsigned copy[];
  if (threadIdx.x == index) __trap();
  copy[threadIdx.x] = threadIdx.x;
  __syncthreads();
  data[threadIdx.x] = copy[blockDim.x - 1 - threadIdx.x];
}
