// Tests memory under the default limit of 1024 file descriptors, on runtimes
// where each block of physical memory holds one. The GPU has 192 GiB.

#include <sys/resource.h>

#include <cstddef>
#include <filesystem>
#include <iterator>
#include <vector>

#include "accel/accel.hpp"
#include "tests/hip/testing.h"

namespace accel::fake_gpu {
namespace {

constexpr size_t kMiB = size_t{1} << 20;
constexpr size_t kGiB = size_t{1} << 30;

size_t CountOpenDescriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"),
                       {});
}

class DescriptorLimit : public HipTest {
 protected:
  void SetUp() override {
    rlimit limit = {};
    ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &limit), 0);
    ASSERT_EQ(limit.rlim_max, 1024);
    ASSERT_EQ(gpu.info().total_memory, 192 * kGiB);
  }
  void TearDown() override { gpu.Synchronize(); }
};

TEST_F(DescriptorLimit, PoolAllocateCanFillDevice) {
  std::vector<Buffer> buffers;
  size_t total_size = 0;
  const auto allocate_until = [&](size_t end, size_t size) {
    for (; total_size < end; total_size += size) {
      buffers.push_back(stream.Allocate(size));
    }
  };
  allocate_until(4 * kGiB, kMiB);
  allocate_until(186 * kGiB, 100 * kMiB);
  stream.Memset({.dst = buffers.back().data(), .width = 64, .value = 1});
  EXPECT_THAT(Download(buffers.back().data(), 64), testing::Each(1));
  EXPECT_THAT([&] { allocate_until(192 * kGiB, 100 * kMiB); },
              FailsWith(Code::kResourceExhausted));
  EXPECT_LT(gpu.GetMemoryUsage().free, 200 * kMiB);
}

TEST_F(DescriptorLimit, CreatePhysicalMemoryErrorNamesLimit) {
  std::vector<PhysicalMemory> blocks;
  const auto create_blocks = [&] {
    while (blocks.size() < 1024) {
      blocks.push_back(gpu.CreatePhysicalMemory(gpu.info().granularity));
    }
  };
  EXPECT_THAT(create_blocks, FailsWith(Code::kResourceExhausted,
                                       "file descriptors (ulimit -n is 1024)"));
}

// For HIP 7.14, where the plugin reports a granularity of 2 MiB.
using DescriptorLimitWithLargeGranules = DescriptorLimit;

TEST_F(DescriptorLimitWithLargeGranules,
       GrowableBufferResizeUsesFewDescriptors) {
  const size_t granularity = gpu.info().granularity;
  const size_t initial_count = CountOpenDescriptors();
  const GrowableBuffer cache = gpu.CreateGrowableBuffer(190 * kGiB);
  cache.Resize(kGiB);
  EXPECT_LE(CountOpenDescriptors() - initial_count, 70);
  cache.Resize(190 * kGiB);
  EXPECT_LE(CountOpenDescriptors() - initial_count, 160);

  // A size just above the end of a block commits the most.
  while (cache.size() > 0) {
    cache.Resize(cache.size() / 3);
    const size_t size = cache.size();
    cache.Resize(cache.committed() + 1);
    EXPECT_LE(cache.committed(),
              cache.size() + cache.size() / 16 + granularity);
    cache.Resize(size);
  }
}

}  // namespace
}  // namespace accel::fake_gpu
