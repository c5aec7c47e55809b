#include <chrono>
#include <cstddef>
#include <cstdint>
#include <thread>
#include <vector>

#include "accel/accel.hpp"
#include "gtest/gtest.h"
#include "tests/conformance/fixture.h"

namespace accel::conformance {
namespace {

using std::chrono::milliseconds;

using StreamTest = DeviceTest;

TEST_F(StreamTest, ListDevicesReportsTheDeviceAndItsLimits) {
  const DeviceInfo& info = device().info();
  int match_count = 0;
  for (const DeviceInfo& each : ListDevices()) {
    match_count += each.id() == info.id();
  }
  EXPECT_EQ(match_count, 1);
  EXPECT_FALSE(info.name.empty());
  EXPECT_FALSE(info.architecture.empty());
  EXPECT_GT(info.compute_units, 0);
  EXPECT_GE(info.max_block_threads, 256);
  EXPECT_GT(info.max_allocation_size, 0);
  EXPECT_LE(device().GetMemoryUsage().free, device().GetMemoryUsage().total);
  EXPECT_EQ(OpenDevice(info.id()).location(), device().location());
}

TEST_F(StreamTest, CreateStreamAcceptsAnyPriority) {
  const Buffer buffer = device().Allocate(1);
  for (const int32_t priority : {-5, 1, 1000}) {
    const Stream stream = device().CreateStream({.priority = priority});
    const auto value = static_cast<uint8_t>(priority);
    stream.Memset({.dst = buffer.data(), .width = 1, .value = value});
    stream.Synchronize();
    EXPECT_TRUE(stream.IsIdle());
    EXPECT_EQ(Download(buffer), Bytes({value}));
  }
}

TEST_F(StreamTest, DeviceSynchronizeWaitsForEveryStream) {
  const Buffer pinned = device().AllocateHost(2);
  const Stream other = device().CreateStream();
  stream_.Memset({.dst = pinned.data(), .width = 1, .value = 1});
  other.Memset({.dst = pinned.data() + 1, .width = 1, .value = 2});
  device().Synchronize();
  EXPECT_EQ(pinned.data()[0], std::byte{1});
  EXPECT_EQ(pinned.data()[1], std::byte{2});
}

TEST_F(StreamTest, StreamsAndDevicesAreThreadSafe) {
  constexpr uint32_t kThreadCount = 4;
  constexpr uint32_t kStepCount = 25;
  const Kernel append = GetKernel("append");
  const Buffer log =
      Upload(Bytes(size_t{4} * (kThreadCount * kStepCount + 1), 0));
  const auto work = [&](uint8_t id) {
    const Stream thread_stream = device().CreateStream();
    for (uint32_t step = 0; step < kStepCount; ++step) {
      const Buffer scratch = device().Allocate(4096);
      thread_stream.Memset({.dst = scratch.data(), .width = 4096, .value = id});
      stream_.Launch(append, {}, log.data(), uint32_t{id});
      uint8_t last = 0;
      thread_stream.Copy(&last, scratch.data() + 4095, 1);
      EXPECT_EQ(last, id);
      if (step % 8 == 0) stream_.Synchronize();
    }
  };
  {
    std::vector<std::jthread> threads;
    for (uint8_t id = 1; id <= kThreadCount; ++id) {
      threads.emplace_back(work, id);
    }
  }
  EXPECT_EQ(DownloadAs(log.data(), 1)[0], kThreadCount * kStepCount);
}

using EventTest = DeviceTest;

TEST_F(EventTest, ElapsedSinceMeasuresWork) {
  const Buffer buffer = device().Allocate(8 << 20);
  const Event start = device().CreateEvent();
  const Event end = device().CreateEvent();
  const auto before = std::chrono::steady_clock::now();
  stream_.Record(start);
  start.Synchronize();
  std::this_thread::sleep_for(milliseconds(20));
  stream_.Memset({.dst = buffer.data(), .width = buffer.size()});
  stream_.Record(end);
  const std::chrono::nanoseconds elapsed = end.ElapsedSince(start);
  // The bounds are loose, and only detect a wrong unit.
  EXPECT_GT(elapsed, milliseconds(10));
  EXPECT_LT(elapsed, 2 * (std::chrono::steady_clock::now() - before));
  EXPECT_TRUE(end.IsComplete());
}

TEST_F(EventTest, WaitEventIgnoresLaterRecordings) {
  const Buffer buffer = Upload({0, 0});
  const Stream producer = device().CreateStream();
  const Event event = device().CreateEvent({.timed = false});
  EXPECT_TRUE(event.IsComplete());

  const Semaphore first = BlockStream(producer);
  producer.Memset({.dst = buffer.data(), .width = 1, .value = 1});
  producer.Record(event);
  EXPECT_FALSE(event.IsComplete());
  stream_.WaitEvent(event);
  stream_.Copy(buffer.data() + 1, buffer.data(), 1);

  const Semaphore second = BlockStream(producer);
  producer.Record(event);
  first.Signal(1);
  EXPECT_EQ(Download(buffer), Bytes({1, 1}));
  EXPECT_FALSE(event.IsComplete());
  second.Signal(1);
  event.Synchronize();
}

TEST_F(EventTest, RecordMayBeRepeatedOnOneEvent) {
  const Buffer buffer = Upload(Bytes(201, 0));
  const Stream producer = device().CreateStream();
  const Event event = device().CreateEvent({.timed = false});
  Bytes expected(100);
  for (uint8_t i = 0; i < 100; ++i) {
    expected[i] = i + 1;
    producer.Memset(
        {.dst = buffer.data() + i, .width = 1, .value = expected[i]});
    producer.Record(event);
    stream_.WaitEvent(event);
    stream_.Copy(buffer.data() + 100 + i, buffer.data() + i, 1);
  }
  EXPECT_EQ(Download(buffer.data() + 100, 100), expected);
}

TEST_F(EventTest, UnrecordedUntimedAndDroppedEventsAreErrors) {
  const Event timed = device().CreateEvent();
  const Event untimed = device().CreateEvent({.timed = false});
  EXPECT_ERROR(timed.ElapsedSince(timed), Code::kFailedPrecondition, "never");
  stream_.Record(timed);
  stream_.Record(untimed);
  EXPECT_ERROR(timed.ElapsedSince(untimed), Code::kInvalidArgument,
               "not timed");

  stream_.Wait(
      {.semaphore = CreateTimeline(0), .value = 1, .timeout = milliseconds(1)});
  stream_.Record(timed);
  EXPECT_ERROR(timed.Synchronize(), Code::kDeadlineExceeded);
  EXPECT_ERROR(stream_.Synchronize(), Code::kDeadlineExceeded);
}

}  // namespace
}  // namespace accel::conformance
