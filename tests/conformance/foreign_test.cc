// Tests the memory, streams and contexts that accel shares with other processes
// and libraries.

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "accel/accel.hpp"
#include "gtest/gtest.h"
#include "tests/conformance/fixture.h"

namespace accel::conformance {
namespace {

class SharingTest : public DeviceTest {
 protected:
  void SetUp() override {
    if (!device().info().shares_memory) {
      EXPECT_ERROR(device().CreatePhysicalMemory(1 << 21, {.shareable = true}),
                   Code::kUnimplemented, "shares_memory");
      GTEST_SKIP() << "the device does not share memory";
    }
  }

  const size_t granule_ = device().info().granularity;
};

TEST_F(SharingTest, ShareableMemoryIsZeroInitialized) {
  for (const bool shareable : {false, true, true}) {
    const AddressRange range = ReserveAndMap(
        device().CreatePhysicalMemory(granule_, {.shareable = shareable}));
    if (shareable) {
      EXPECT_TRUE(
          AreBytesEqual(Download(range.data(), granule_), Bytes(granule_, 0)));
    }
    stream_.Memset({.dst = range.data(), .width = granule_, .value = 0xAB});
    range.Unmap(0, granule_);
  }
}

TEST_F(SharingTest, ImportInAnotherProcessReadsAndWrites) {
  // The child process runs this test too, with the variable set.
  const char* const kVariable = "ACCEL_TEST_SHARED_MEMORY_FD";
  AddressRange range;
  int fd = -1;
  if (std::getenv(kVariable) == nullptr) {
    const PhysicalMemory memory =
        device().CreatePhysicalMemory(2 * granule_, {.shareable = true});
    range = ReserveAndMap(memory);
    stream_.Memset({.dst = range.data() + granule_, .width = 4, .value = 6});
    stream_.Synchronize();
    fd = memory.Export();
    EXPECT_EQ(fcntl(fd, F_GETFD), FD_CLOEXEC);
    fcntl(fd, F_SETFD, 0);
    setenv(kVariable, std::to_string(fd).c_str(), 1);
  }
  const auto copy_to_start = [&] {
    const AddressRange imported = ReserveAndMap(device().ImportPhysicalMemory(
        std::stoi(std::getenv(kVariable)), 2 * granule_));
    stream_.Copy(imported.data(), imported.data() + granule_, 4);
    stream_.Synchronize();
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT((copy_to_start(), std::exit(0)), testing::ExitedWithCode(0), "");
  unsetenv(kVariable);
  close(fd);
  EXPECT_EQ(Download(range.data(), 5), Bytes({6, 6, 6, 6, 0}));
}

TEST_F(SharingTest, ReadOnlyImportStaysReadOnlyAndOutlivesTheExport) {
  if (!device().info().aliased_mappings) {
    GTEST_SKIP() << "the device has no aliased mappings";
  }
  AddressRange view;
  {
    const PhysicalMemory memory =
        device().CreatePhysicalMemory(granule_, {.shareable = true});
    const AddressRange range = ReserveAndMap(memory);
    stream_.Memset({.dst = range.data(), .width = 2, .value = 5});
    const int fd = memory.Export();
    view = ReserveAndMap(
        device().ImportPhysicalMemory(fd, granule_, Access::kRead));
    EXPECT_EQ(close(fd), 0);
    EXPECT_ERROR(range.Pause(), Code::kFailedPrecondition, "other processes");
  }
  device().Synchronize();
  EXPECT_ERROR(stream_.Memset({.dst = view.data(), .width = 1}),
               Code::kPermissionDenied);
  EXPECT_ERROR(
      view.SetAccess(0, granule_, {{device().location(), Access::kReadWrite}}),
      Code::kPermissionDenied, "read-only");
  EXPECT_EQ(Download(view.data(), 3), Bytes({5, 5, 0}));
}

TEST_F(SharingTest, ExportAndImportRejectInvalidArguments) {
  EXPECT_ERROR(device().CreatePhysicalMemory(granule_).Export(),
               Code::kFailedPrecondition, "shareable");
  EXPECT_ERROR(device().ImportPhysicalMemory(-1, granule_),
               Code::kInvalidArgument);
  const int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
  EXPECT_THROW(device().ImportPhysicalMemory(null_fd, granule_), Error);
  EXPECT_EQ(close(null_fd), 0);

  const int fd =
      device().CreatePhysicalMemory(2 * granule_, {.shareable = true}).Export();
  EXPECT_THROW(ReserveAndMap(device().ImportPhysicalMemory(fd, 3 * granule_)),
               Error);
  EXPECT_THROW(ReserveAndMap(device().ImportPhysicalMemory(fd, granule_)),
               Error);
  EXPECT_EQ(close(fd), 0);
}

class RegistrationTest : public DeviceTest {
 protected:
  void SetUp() override {
    if (!device().info().registers_host_memory) {
      EXPECT_ERROR(device().RegisterHost(host_.data(), 1), Code::kUnimplemented,
                   "registers_host_memory");
      GTEST_SKIP() << "the device cannot register host memory";
    }
  }
  void TearDown() override { device().Synchronize(); }

  Bytes host_ = Bytes(20000, 1);
};

TEST_F(RegistrationTest, RegisterHostPinsMemoryUntilDestroyed) {
  uint8_t* const middle = host_.data() + 100;
  for (const uint8_t value : {2, 3}) {
    {
      const Buffer buffer = device().RegisterHost(middle, 10000);
      EXPECT_EQ(QueryPointer(middle + 9999).kind, MemoryKind::kPinned);
      EXPECT_ERROR(device().RegisterHost(middle + 9999, 2),
                   Code::kAlreadyExists);
      EXPECT_ERROR(stream_.Memset({.dst = middle, .width = 10001}),
                   Code::kOutOfRange);
      stream_.Memset({.dst = middle, .width = 10000, .value = value});
      // Adjacent bytes on the same pages stay pageable.
      EXPECT_EQ(Download(middle + 10000, 9000), Bytes(9000, 1));
      EXPECT_EQ(Download(host_.data(), 100), Bytes(100, 1));
    }
    EXPECT_EQ(QueryPointer(middle).kind, MemoryKind::kOrdinary);
    EXPECT_EQ(Download(middle - 1, 2), Bytes({1, value}));
  }
}

TEST_F(RegistrationTest, RegistrationsOnOnePageAreIndependent) {
  uint8_t* const second = host_.data() + 9000;
  Buffer before = device().RegisterHost(host_.data(), 9000);
  const Buffer buffer = device().RegisterHost(second, 10000);
  const Buffer after = device().RegisterHost(second + 10000, 8);
  before = {};
  device().Synchronize();

  const Buffer rows = device().Allocate(9000);
  stream_.Memset({.dst = second, .width = 10000, .value = 2});
  stream_.Copy({.dst = rows.data(),
                .src = second,
                .width = 900,
                .height = 10,
                .src_pitch = 1000});
  stream_.Copy(after.data(), rows.data(), 8);
  EXPECT_TRUE(AreBytesEqual(Download(rows), Bytes(9000, 2)));
  EXPECT_EQ(std::ranges::count(host_, 2), 10008);
}

TEST_F(RegistrationTest, RegisterHostKeepsTheOwnerUntilWorkCompletes) {
  const Semaphore released = CreateTimeline();
  std::shared_ptr<void> owner(&host_, [=](void*) { released.Signal(1); });
  const Semaphore unblock = BlockStream(stream_);
  stream_.Memset(
      {.dst = device().RegisterHost(host_.data(), 8, std::move(owner)).data(),
       .width = 8,
       .value = 4});
  EXPECT_EQ(released.value(), 0);
  unblock.Signal(1);
  ASSERT_TRUE(released.Wait(1, kTestTimeout));
  EXPECT_EQ(host_[7], 4);
}

TEST_F(RegistrationTest, RegisterHostAndBorrowRejectInvalidMemory) {
  const Buffer pinned = device().AllocateHost(4096);
  EXPECT_ERROR(device().RegisterHost(pinned.data(), 16), Code::kAlreadyExists);
  EXPECT_ERROR(device().Borrow(pinned.data(), 16), Code::kAlreadyExists);
  EXPECT_ERROR(device().Borrow(host_.data(), 16), Code::kInvalidArgument);
  EXPECT_ERROR(device().RegisterHost(nullptr, 16), Code::kInvalidArgument);
  EXPECT_THROW(device().RegisterHost(host_.data(), SIZE_MAX), Error);
}

using NativeTest = DeviceTest;

class NativeStreamTest : public DeviceTest {
 protected:
  void SetUp() override {
    const Stream probe = device().CreateStream();
    if (probe.native().stream == nullptr) {
      GTEST_SKIP() << "the backend has no native streams";
    }
  }
};

TEST_F(NativeStreamTest, EnqueueNativeIsOrderedWithDeferredCommands) {
  for (const bool is_deferred : {false, true}) {
    const Buffer log = Upload(Bytes(16, 0));
    const Semaphore unblock =
        is_deferred ? BlockStream(stream_) : CreateTimeline();
    stream_.Launch(GetKernel("append"), {}, log.data(), 1U);
    // A borrowed stream on the same handle simulates a vendor library.
    stream_.EnqueueNative([&](const NativeHandles& handles) {
      EXPECT_EQ(handles.index, device().info().index);
      const Buffer workspace = stream_.Allocate(64);
      device()
          .BorrowStream(handles.stream)
          .Launch(GetKernel("append"), {}, log.data(), 2U);
    });
    stream_.Launch(GetKernel("append"), {}, log.data(), 3U);
    unblock.Signal(1);
    EXPECT_EQ(DownloadAs(log.data(), 4), Words({3, 1, 2, 3}));
    device().Synchronize();
  }
}

TEST_F(NativeTest, EnqueueNativeFailureDropsLaterCalls) {
  bool was_called = false;
  stream_.EnqueueNative([&](const NativeHandles&) {
    EXPECT_ERROR(stream_.Synchronize(), Code::kFailedPrecondition);
    EXPECT_ERROR(stream_.Call([] {}), Code::kFailedPrecondition, "own stream");
    throw std::runtime_error("no workspace");
  });
  stream_.EnqueueNative([&](const NativeHandles&) { was_called = true; });
  EXPECT_ERROR(stream_.Synchronize(), Code::kUnknown, "no workspace");
  EXPECT_FALSE(was_called);
}

TEST_F(NativeTest, EnqueueNativeInALoopDoesNotBlockFrees) {
  std::jthread caller([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      stream_.EnqueueNative([](const NativeHandles&) {});
      stream_.Synchronize();
    }
  });
  const Stream other = device().CreateStream();
  for (int i = 0; i < 20; ++i) {
    const Buffer buffer = device().Allocate(1 << 20);
    other.Memset({.dst = buffer.data(), .width = 64, .value = 1});
    uint8_t last = 0;
    other.Copy(&last, buffer.data() + 63, 1);
    EXPECT_EQ(last, 1);
  }
}

TEST_F(NativeStreamTest, BorrowStreamSharesTheQueueWithoutOwningIt) {
  const Buffer buffer = Upload({0, 0});
  {
    const Stream borrowed = device().BorrowStream(stream_.native().stream);
    EXPECT_FALSE(borrowed.IsCapturing());
    borrowed.Memset({.dst = buffer.data(), .width = 2, .value = 1});
    stream_.Memset({.dst = buffer.data(), .width = 1, .value = 2});
    borrowed.Synchronize();
    const auto deadline = std::chrono::steady_clock::now() + kTestTimeout;
    while (!stream_.IsIdle()) {
      ASSERT_LT(std::chrono::steady_clock::now(), deadline);
    }
  }
  device().Synchronize();
  EXPECT_EQ(Download(buffer), Bytes({2, 1}));
}

TEST_F(NativeStreamTest, FollowNativeAndPrecedeNativeOrderStreams) {
  constexpr size_t kSlowFillSize = size_t{16} << 20;
  const Buffer log = Upload(Bytes(16, 0));
  const Buffer scratch = device().Allocate(kSlowFillSize);
  const auto append_after_slow_fill = [&](const Stream& stream,
                                          uint32_t entry) {
    stream.Memset({.dst = scratch.data(), .width = kSlowFillSize});
    stream.Launch(GetKernel("append"), {}, log.data(), entry);
  };
  const Stream other = device().CreateStream();
  append_after_slow_fill(other, 1);
  stream_.FollowNative(other.native().stream);
  append_after_slow_fill(stream_, 2);
  stream_.PrecedeNative(other.native().stream);
  other.Launch(GetKernel("append"), {}, log.data(), 3U);
  other.Synchronize();
  EXPECT_EQ(DownloadAs(log.data(), 4), Words({3, 1, 2, 3}));
}

TEST_F(NativeTest, FlushAndEventWaitTimeOutOnABlockedStream) {
  constexpr std::chrono::milliseconds kShortTimeout(1);
  const Semaphore unblock = BlockStream(stream_);
  const Event event = device().CreateEvent();
  stream_.Record(event);
  EXPECT_FALSE(stream_.Flush(kShortTimeout));
  EXPECT_FALSE(event.Wait(kShortTimeout));
  const std::jthread signaller([&] { unblock.Signal(1); });
  EXPECT_TRUE(stream_.Flush());
  EXPECT_TRUE(event.Wait(kTestTimeout));

  stream_.Wait({.semaphore = unblock, .value = 2, .timeout = kShortTimeout});
  EXPECT_ERROR(stream_.Flush(), Code::kDeadlineExceeded);
  EXPECT_ERROR(stream_.Synchronize(), Code::kDeadlineExceeded);
}

TEST_F(NativeTest, BorrowDeviceWithTheOpenContextSharesMemory) {
  void* const context = device().native().context;
  if (context == nullptr) GTEST_SKIP() << "the backend has no contexts";
  const Stream stream =
      BorrowDevice(device().info().id(), context).CreateStream();
  const Buffer buffer = device().Allocate(1);
  stream.Memset({.dst = buffer.data(), .width = 1, .value = 3});
  stream.Synchronize();
  EXPECT_EQ(Download(buffer), Bytes({3}));
}

}  // namespace
}  // namespace accel::conformance
