// Kernels for module_test.cc.

#include <cstdint>

#ifdef USE_FIBERS
// A kernel that may wait in a recursive function cannot be split.
__device__ int recursion_depth = 0;
__device__ void SynchronizeRecursively(int depth) {
  if (depth == 0) return;
  SynchronizeRecursively(depth - 1);
  __syncthreads();
  SynchronizeRecursively(depth - 1);
}
__device__ void SelectMode() { SynchronizeRecursively(recursion_depth); }
#else
__device__ void SelectMode() {}
#endif

struct Affine {
  int64_t scale;
  char offset;
};

namespace geometry {
// Writes each thread's index in the grid, mapped by `affine`.
extern "C" __global__ void __launch_bounds__(512, 2)
    number(int64_t* out, char unused, Affine affine) {
  SelectMode();
  const uint64_t block =
      (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const uint64_t thread =
      (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const uint64_t i = block * blockDim.x * blockDim.y * blockDim.z + thread;
  out[i] = affine.scale * i + affine.offset;
}
}  // namespace geometry

// A block may be below `bound`, straddle it or be above it.
extern "C" __global__ void guarded(int* out, int bound) {
  SelectMode();
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < bound) {
    out[i] = i;
  } else {
    atomicSub(&out[i], 1);
  }
}

extern __shared__ int at_file_scope[];

// Rotates values left `rounds` times. Threads from `count` return early.
extern "C" __global__ void rotate(int* data, int count, int rounds) {
  SelectMode();
  __shared__ int fixed[1024];
  extern __shared__ int dynamic[];
  const int i = threadIdx.y * blockDim.x + threadIdx.x;
  if (i >= count) return;
  int value = data[blockIdx.x * count + i];
  for (int round = 0; round < rounds; ++round) {
    fixed[i] = value;
    __syncthreads();
    dynamic[i] = fixed[(i + 1) % count];
    __syncthreads();
    value = at_file_scope[i];
  }
  data[blockIdx.x * count + i] = value;
}

// The odd lanes exchange values while the even ones wait at the next shuffle.
extern "C" __global__ void diverge(unsigned* out) {
  SelectMode();
  unsigned value = threadIdx.x;
  if (threadIdx.x % 2 == 1) value = __shfl_xor_sync(0xAAAAAAAA, value, 2);
  out[threadIdx.x] = __shfl_xor_sync(0xFFFFFFFF, value, 1);
}

// Warp n votes n times, with its even and odd lanes in different branches.
extern "C" __global__ void vote_divergently(unsigned* out) {
  SelectMode();
  __shared__ unsigned arrived;
  if (threadIdx.x == 0) arrived = 0;
  __syncthreads();
  unsigned sum = 0;
  for (unsigned round = 0; round < threadIdx.x / 32; ++round) {
    if (threadIdx.x % 2 == 0) {
      sum += __popc(__ballot(true));
    } else {
      sum += 100 * __popc(__activemask());
    }
    __syncwarp();
  }
  atomicAdd(&arrived, 1);
  __syncthreads();
  out[threadIdx.x] = sum + arrived;
}

// Threads below `first` return before the counting barriers.
extern "C" __global__ void count_after_return(int* out, unsigned first) {
  SelectMode();
  const int before = __syncthreads_count(1);
  if (threadIdx.x < first) return;
  const int any = __syncthreads_or(0);
  const int all = __syncthreads_and(threadIdx.x >= first);
  const int odd = __syncthreads_count(threadIdx.x % 2);
  if (threadIdx.x != first) return;
  out[0] = before, out[1] = any, out[2] = all, out[3] = odd;
}

// A thread reads its neighbor's element of a local array that it filled before
// the barrier, through a pointer that also crosses the barrier.
extern "C" __global__ void index_local_array(int* data, int count) {
  SelectMode();
  __shared__ int indices[64];
  int squares[16];
  int cubes[16];
  for (int i = 0; i < count; ++i) {
    squares[i] = threadIdx.x + i * i;
    cubes[i] = threadIdx.x + i * i * i;
  }
  const int* const table = data[threadIdx.x] % 2 == 0 ? squares : cubes;
  indices[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = table[indices[(threadIdx.x + 1) % blockDim.x]];
}

struct Table {
  int values[8];
};

// Each thread modifies its own copy of `table`.
extern "C" __global__ void modify_parameter(int* out, Table table) {
  SelectMode();
  table.values[threadIdx.x % 8] += 100;
  __syncthreads();
  out[threadIdx.x] =
      table.values[threadIdx.x % 8] + table.values[(threadIdx.x + 1) % 8];
}

// Thread t adds the elements from `t` to `ends[t]`, with a stride of one block.
// Even warps start a step later, so they reach the inner loop out of step.
extern "C" __global__ void sum_strided(int* out, const int* in,
                                       const int* ends) {
  SelectMode();
  int sum = 0;
  for (int round = threadIdx.x / 32 % 2; round < 3; ++round) {
    for (int i = threadIdx.x; i < ends[threadIdx.x]; i += blockDim.x) {
      sum += in[i];
    }
  }
  out[threadIdx.x] = sum;
}

// All threads of the block add to few counters.
extern "C" __global__ void count_residues(int* out, const int* in, int count) {
  SelectMode();
  __shared__ int counters[3];
  if (threadIdx.x < 3) counters[threadIdx.x] = 0;
  __syncthreads();
  for (int i = threadIdx.x; i < count; i += blockDim.x) {
    atomicAdd(&counters[in[i] % 3], 1);
  }
  __syncthreads();
  if (threadIdx.x < 3) out[threadIdx.x] = counters[threadIdx.x];
}

__device__ __attribute__((noinline)) int GetThreadIndex() {
  extern __shared__ int offsets[];
  return offsets[0] + blockIdx.x * blockDim.x + threadIdx.x;
}
__device__ int AddRecursively(int n) {
  return n < 2 ? GetThreadIndex()
               : AddRecursively(n - 1) + AddRecursively(n - 2);
}
__device__ int (*volatile get_index)() = GetThreadIndex;

static __global__ void call_functions(int* out, int depth) {
  SelectMode();
  at_file_scope[0] = 1000;
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] =
      AddRecursively(depth) + get_index();
}

namespace {
__global__ void trap_in_thread(int* out, unsigned thread) {
  SelectMode();
  __syncthreads();
  if (threadIdx.x == thread) __builtin_trap();
  __syncthreads();
  out[threadIdx.x] = 1;
}
}  // namespace

__device__ int calls = 0;
extern "C" __global__ void count_calls(int* out) {
  SelectMode();
  *out = atomicAdd(&calls, 1) + expf(*out * 0.0f);
}

template <typename T>
__global__ void store(T* out) {
  SelectMode();
  *out = sizeof(T);
}
template __global__ void store<int>(int* out);
