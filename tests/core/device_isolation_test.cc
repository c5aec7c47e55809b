// A busy device delays only the memory that it can have used. The kernel runs
// until a test stops it, so a call that waits for it wrongly never returns.

#include <atomic>
#include <cstddef>

#include "accel/accel.hpp"
#include "gtest/gtest.h"
#include "tests/conformance/errors.h"
#include "tests/core/wait_for_flag_bundle.h"

namespace accel {
namespace {

using conformance::WaitUntil;

constexpr size_t kSize = size_t{2} << 20;

class DeviceIsolationTest : public testing::Test {
 protected:
  void SetUp() override {
    GetFlag() = 0;
    idle_.Synchronize();
    initial_free_size_ = idle_.GetMemoryUsage().free;
  }
  void TearDown() override { StopKernel(); }

  void StartKernel(void* target = nullptr) const {
    busy_stream_.Launch(kernel_, {}, flag_.data(), target);
  }
  void StopKernel() const {
    GetFlag() = 1;
    busy_stream_.Synchronize();
  }
  std::atomic_ref<int> GetFlag() const {
    return std::atomic_ref(*reinterpret_cast<int*>(flag_.data()));
  }

  // Returns the bytes that the test has allocated on the idle device, after its
  // pending frees.
  size_t GetUsedSize() const {
    idle_.Synchronize();
    return initial_free_size_ - idle_.GetMemoryUsage().free;
  }

  // Frees `buffer`, and expects its release to wait for the running kernel.
  void ExpectReleaseAfterKernel(Buffer& buffer) const {
    buffer = Buffer();
    EXPECT_EQ(GetUsedSize(), kSize);
    StopKernel();
    EXPECT_TRUE(WaitUntil([&] { return GetUsedSize() == 0; }));
  }

  const Device idle_ = OpenDevice("cpu:0");
  const Device busy_ = OpenDevice("cpu:1");
  const Stream busy_stream_ = busy_.CreateStream();
  const Kernel kernel_ = busy_.LoadModule({.image = GetWaitForFlagBundle()})
                             .GetKernel("wait_for_flag");
  const Buffer flag_ = busy_.AllocateHost(sizeof(int));
  size_t initial_free_size_ = 0;
};

TEST_F(DeviceIsolationTest, FreeDoesNotWaitForAnotherDevice) {
  Buffer buffer = idle_.Allocate(kSize);
  StartKernel();
  // A pending free on the busy device does not matter either.
  busy_.Allocate(kSize);
  buffer = Buffer();
  EXPECT_EQ(GetUsedSize(), 0);
}

TEST_F(DeviceIsolationTest, UnmapSetAccessAndPauseDoNotWaitForAnotherDevice) {
  const AddressRange range = idle_.Reserve(kSize);
  range.Commit(0, kSize);
  StartKernel();
  range.SetAccess(0, kSize, {{idle_.location(), Access::kRead}});
  range.Pause(PauseMode::kDiscard);
  range.Resume();
  range.Unmap(0, kSize);
  EXPECT_EQ(GetUsedSize(), 0);
}

TEST_F(DeviceIsolationTest, DeferredLaunchOnAnotherDeviceDoesNotBlockUnmap) {
  const AddressRange range = idle_.Reserve(kSize);
  range.Commit(0, kSize);
  const Semaphore gate = CreateTimeline();
  busy_stream_.Wait({gate, 1});
  StartKernel();
  EXPECT_NO_THROW(range.Unmap(0, kSize));
  gate.Signal(1);
}

TEST_F(DeviceIsolationTest, SynchronizeDoesNotWaitForASharedPinnedBuffer) {
  StartKernel();
  idle_.AllocateHost(kSize);
  idle_.Synchronize();
  EXPECT_FALSE(busy_stream_.IsIdle());
}

TEST_F(DeviceIsolationTest, FreeWaitsForALaunchArgumentOnAnotherDevice) {
  Buffer buffer = idle_.Allocate(kSize);
  StartKernel(buffer.data());
  ExpectReleaseAfterKernel(buffer);
}

TEST_F(DeviceIsolationTest, FreeWaitsForADeclaredUseOnAnotherDevice) {
  Buffer buffer = idle_.Allocate(kSize);
  busy_stream_.DeclareUse(buffer);
  StartKernel();
  ExpectReleaseAfterKernel(buffer);
}

TEST_F(DeviceIsolationTest, PoolDoesNotReuseALaunchArgumentOfAnotherDevice) {
  const Stream stream = idle_.CreateStream();
  Buffer buffer = stream.Allocate(kSize);
  StartKernel(buffer.data());
  buffer = Buffer();
  idle_.Synchronize();
  EXPECT_EQ(idle_.GetPoolStats().buffers, 1);
  StopKernel();
  EXPECT_TRUE(WaitUntil([&] { return idle_.GetPoolStats().buffers == 0; }));
}

TEST_F(DeviceIsolationTest, UnmapSeesDeferredWorkOfADeviceWithAccess) {
  const AddressRange range = idle_.Reserve(kSize);
  range.Commit(0, kSize);
  range.SetAccess(0, kSize, {{busy_.location(), Access::kReadWrite}});
  const Semaphore gate = CreateTimeline();
  busy_stream_.Wait({gate, 1});
  StartKernel();
  EXPECT_ERROR(range.Unmap(0, kSize), Code::kFailedPrecondition, "cpu:1");
  gate.Signal(1);
}

}  // namespace
}  // namespace accel
