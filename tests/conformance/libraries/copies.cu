#include <accel/prefetch.h>
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cuda_pipeline.h>

namespace cg = cooperative_groups;

constexpr int kSize = 16 * kThreadCount;

__device__ char GetByte(int index) { return GetInput(index) | 1; }

// Returns the block's kSize bytes of `scratch`, none of which is 0.
__device__ const char* FillSource(char* scratch) {
  char* const source = scratch + blockIdx.x * 2048;
  for (int i = GetRank(); i < kSize; i += kThreadCount) source[i] = GetByte(i);
  __syncthreads();
  return source;
}

TEST(FillsTheEndOfACopyWithZeros) {
  __shared__ __align__(16) char bytes[kSize];
  const char* const source = FillSource(scratch);
  const int offset = 16 * GetRank();
  for (int size = 4; size <= 16; size *= 2) {
    const int zero_count = GetRank() % (size + 1);
    accel::prefetch(source + offset);
    __pipeline_memcpy_async(bytes + offset, source + offset, size, zero_count);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    for (int i = 0; i < size; ++i) {
      CHECK(bytes[offset + i] ==
            (i < size - zero_count ? GetByte(offset + i) : 0));
    }
  }
}

TEST(WaitsForTheOldestBatches) {
  __shared__ __align__(16) char bytes[kSize];
  const char* const source = FillSource(scratch);
  const int offset = 16 * GetRank();
  for (int i = offset; i < offset + 16; i += 4) {
    __pipeline_memcpy_async(bytes + i, source + i, 4);
    __pipeline_commit();
  }
  for (int batch = 0; batch < 4; ++batch) {
    __pipeline_wait_prior(3 - batch);
    CHECK(bytes[offset + 4 * batch] == GetByte(offset + 4 * batch));
  }
}

TEST(CopiesAtEveryAlignmentInBothDirections) {
  __shared__ __align__(16) char bytes[kSize];
  const cg::thread_block block = cg::this_thread_block();
  const char* const source = FillSource(scratch);
  char* const output = const_cast<char*>(source) + kSize;
  for (int offset = 1; offset <= 16; offset *= 4) {
    const int size = 512 + offset;
    cg::memcpy_async(block, bytes, source + offset, size);
    cg::wait(block);
    cg::memcpy_async(block, output, size, bytes, kSize);
    cg::wait(block);
    for (int i = GetRank(); i <= size; i += kThreadCount) {
      CHECK(output[i] == (i < size ? GetByte(offset + i) : 0));
    }
    block.sync();
  }
}
