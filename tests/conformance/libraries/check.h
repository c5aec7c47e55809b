// Precedes each test source. A kernel that TEST declares runs in two blocks of
// 80 threads in BLOCK_Y rows, which is two warps and a half, with 4 KiB of
// zeros in `scratch`.

#define TEST(name) extern "C" __global__ void name(int* report, char* scratch)

// report[0] counts the checks, and report[1] is a line on which one failed.
#define CHECK(...)           \
  (atomicAdd(&report[0], 1), \
   (__VA_ARGS__) ? 0 : atomicExch(&report[1], __LINE__))

#ifndef BLOCK_Y
#define BLOCK_Y 4
#endif
constexpr int kThreadCount = 80, kBlockY = BLOCK_Y,
              kBlockX = kThreadCount / kBlockY;

__device__ inline int GetRank() { return threadIdx.y * kBlockX + threadIdx.x; }

// Returns an input from -50 to 50; some repeat.
__device__ inline int GetInput(int index) {
  return (index * index * 7 + index * 31) % 101 - 50;
}

__device__ inline int SumInputs(int begin, int end, int step = 1) {
  int sum = 0;
  for (int i = begin; i < end; i += step) sum += GetInput(i);
  return sum;
}
