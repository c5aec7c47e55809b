// Tests real exhaustion of host memory, under a limit on the address space.

#include <sys/resource.h>

#include <cstddef>
#include <cstdlib>
#include <utility>
#include <vector>

#include "accel/accel.hpp"
#include "gtest/gtest.h"

namespace accel {
namespace {

// Allocates all memory that malloc has left and forbids new mappings, for its
// lifetime.
class ScopedMemoryExhaustion {
 public:
  ScopedMemoryExhaustion() {
    getrlimit(RLIMIT_AS, &limit_);
    const rlimit none = {0, limit_.rlim_max};
    setrlimit(RLIMIT_AS, &none);
    for (size_t size = 1 << 20; size >= sizeof(void*);
         size -= size > 1024 ? size / 2 : sizeof(void*)) {
      while (void* block = std::malloc(size)) {
        *static_cast<void**>(block) = std::exchange(blocks_, block);
      }
    }
  }
  ScopedMemoryExhaustion(const ScopedMemoryExhaustion&) = delete;
  ScopedMemoryExhaustion& operator=(const ScopedMemoryExhaustion&) = delete;
  ~ScopedMemoryExhaustion() {
    setrlimit(RLIMIT_AS, &limit_);
    while (blocks_ != nullptr) {
      std::free(std::exchange(blocks_, *static_cast<void**>(blocks_)));
    }
  }

 private:
  rlimit limit_ = {};
  // A linked list: each block starts with the address of the next.
  void* blocks_ = nullptr;
};

// Repeats `call` until it fails, up to far more times than the runtime's memory
// reserve covers.
accel_code RepeatUntilFailure(auto call) {
  accel_code code = ACCEL_OK;
  for (int i = 0; i < 500'000 && code == ACCEL_OK; ++i) code = call();
  return code;
}

TEST(ExhaustionTest, CallsFailAndDestroyStillWorks) {
  const Device device = OpenDevice("cpu");
  const Stream stream = device.CreateStream();
  const Buffer result = device.AllocateHost(1);
  const MemsetDesc fill = {.dst = result.data(), .width = 1, .value = 1};
  const CommandList list = device.CreateCommandList();
  for (int i = 0; i < 50'000; ++i) list.Memset(fill);
  const size_t free = device.GetMemoryUsage().free;
  std::vector<Buffer> buffers(20'000);
  for (Buffer& buffer : buffers) buffer = device.Allocate(1);
  const Semaphore unblock = CreateTimeline(0);
  stream.Wait({.semaphore = unblock, .value = 1});

  // A failed assertion allocates, so the codes are checked afterwards.
  std::vector<accel_code> codes;
  codes.reserve(4);
  {
    const ScopedMemoryExhaustion exhaustion;
    accel_graph graph = nullptr;
    accel_semaphore timeline = nullptr;
    codes = {
        accel_command_list_compile(list.handle(), &graph),
        RepeatUntilFailure(
            [&] { return accel_stream_memset(stream.handle(), &fill); }),
        RepeatUntilFailure([&] { return accel_timeline_create(0, &timeline); }),
        RepeatUntilFailure([&] {
          return accel_command_list_memset(list.handle(), &fill, nullptr);
        })};
    buffers.clear();
    accel_semaphore_signal(unblock.handle(), 1);
    accel_device_synchronize(device.handle());
  }
  EXPECT_EQ(codes, std::vector(4, ACCEL_RESOURCE_EXHAUSTED));
  EXPECT_EQ(device.GetMemoryUsage().free, free);

  *result.data() = std::byte{0};
  stream.Submit(list.Compile());
  stream.Synchronize();
  EXPECT_EQ(*result.data(), std::byte{1});
}

}  // namespace
}  // namespace accel
