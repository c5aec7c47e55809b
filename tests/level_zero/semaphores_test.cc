// Imported semaphores on the fake driver.

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <iterator>
#include <thread>

#include "accel/accel.hpp"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/level_zero/support.h"

namespace accel::level_zero {
namespace {

using ::testing::Each;

// The exporting API's side of a semaphore.
class ExportedSemaphore {
 public:
  ExportedSemaphore() { Set(0); }
  ~ExportedSemaphore() { close(fd_); }

  int fd() const { return fd_; }
  void Set(uint64_t value) const { EXPECT_EQ(pwrite(fd_, &value, 8, 0), 8); }
  uint64_t Get() const {
    uint64_t value = 0;
    EXPECT_EQ(pread(fd_, &value, 8, 0), 8);
    return value;
  }

 private:
  const int fd_ = memfd_create("semaphore", MFD_CLOEXEC);
};

auto CountOpenDescriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"),
                       {});
}

using ImportTest = DeviceTest;

TEST_F(ImportTest, ImportSemaphoreRejectsUnsupportedKindsBeforeDriver) {
  const ExportedSemaphore exported;
  const int before = GetProbe().GetCallCount("");
  for (SemaphoreKind kind : {SemaphoreKind::kBinary, SemaphoreKind::kTimeline,
                             SemaphoreKind::kKeyedMutex}) {
    if (IsDriverAtLeast("25.22") && kind != SemaphoreKind::kKeyedMutex) {
      continue;
    }
    EXPECT_THAT([&] { device_.ImportSemaphore(kind, exported.fd()); },
                FailsWith(Code::kUnimplemented, "imports_"));
  }
  EXPECT_EQ(GetProbe().GetCallCount(""), before);
  EXPECT_NE(fcntl(exported.fd(), F_GETFD), -1);
  const Buffer buffer = AllocateZeroed(64);
  EXPECT_THAT(Download<uint8_t>(buffer.data(), 64), Each(0));
}

class ImportedTest : public DeviceTest {
 protected:
  void SetUp() override {
    ASSERT_EQ(device_.info().imports_timelines, IsDriverAtLeast("25.22"));
    if (!IsDriverAtLeast("25.22")) GTEST_SKIP() << "this driver imports none";
  }

  // Returns whether the stream is still busy after enough time for a wait to
  // complete prematurely.
  bool StaysBusy() const {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    return !stream_.IsIdle();
  }

  const ExportedSemaphore exported_;
};

TEST_F(ImportedTest, WaitBlocksUntilItsOwnValue) {
  const Semaphore timeline =
      device_.ImportSemaphore(SemaphoreKind::kTimeline, exported_.fd());
  for (uint64_t value : {uint64_t{5}, uint64_t{1} << 40}) {
    stream_.Wait({.semaphore = timeline, .value = value});
    stream_.Signal(timeline, value + 1);
    exported_.Set(value - 1);
    EXPECT_TRUE(StaysBusy());
    exported_.Set(value);
    stream_.Synchronize();
    EXPECT_EQ(exported_.Get(), value + 1);
  }
}

TEST_F(ImportedTest, WaitConsumesABinarySemaphore) {
  const Semaphore binary =
      device_.ImportSemaphore(SemaphoreKind::kBinary, exported_.fd());
  stream_.Wait({.semaphore = binary});
  EXPECT_TRUE(StaysBusy());
  exported_.Set(1);
  stream_.Synchronize();
  EXPECT_EQ(exported_.Get(), 0);
}

TEST_F(ImportedTest, PendingWaitDoesNotBlockOtherStreams) {
  const Semaphore timeline =
      device_.ImportSemaphore(SemaphoreKind::kTimeline, exported_.fd());
  const Stream waiter = device_.CreateStream();
  waiter.Wait({.semaphore = timeline, .value = 1});
  const Buffer buffer = AllocateZeroed(64);
  EXPECT_THAT(Download<uint8_t>(buffer.data(), 64), Each(0));
  exported_.Set(1);
  waiter.Synchronize();
}

TEST_F(ImportedTest, WaitTimesOut) {
  const Semaphore timeline =
      device_.ImportSemaphore(SemaphoreKind::kTimeline, exported_.fd());
  stream_.Wait({.semaphore = timeline,
                .value = 1,
                .timeout = std::chrono::milliseconds(5)});
  EXPECT_THAT([&] { stream_.Synchronize(); },
              FailsWith(Code::kDeadlineExceeded, ""));
  exported_.Set(1);
}

TEST_F(ImportedTest, FailedImportLeaksNoDescriptor) {
  const int not_a_semaphore = memfd_create("empty", MFD_CLOEXEC);
  device_.Synchronize();
  const auto before = CountOpenDescriptors();
  for (int i = 0; i < 10; ++i) {
    EXPECT_THAT(
        [&] {
          device_.ImportSemaphore(SemaphoreKind::kBinary, not_a_semaphore);
        },
        testing::ThrowsMessage<Error>(
            testing::HasSubstr("UNSUPPORTED_FEATURE")));
  }
  EXPECT_LE(CountOpenDescriptors(), before);
  EXPECT_EQ(close(not_a_semaphore), 0);
}

TEST_F(ImportedTest, ImportLeaksNoDescriptor) {
  device_.Synchronize();
  const auto before = CountOpenDescriptors();
  for (int i = 0; i < 10; ++i) {
    device_.ImportSemaphore(SemaphoreKind::kTimeline, exported_.fd());
  }
  device_.Synchronize();
  EXPECT_LE(CountOpenDescriptors(), before);
}

}  // namespace
}  // namespace accel::level_zero
