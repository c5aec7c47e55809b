#include <chrono>
#include <cstddef>
#include <cstdint>
#include <thread>
#include <vector>

#include "accel/accel.hpp"
#include "gtest/gtest.h"
#include "tests/conformance/fixture.h"
#include "tests/conformance/test_bundle.h"

namespace accel::conformance {
namespace {

using std::chrono::milliseconds;

class TimelineTest : public DeviceTest {
 protected:
  void Append(const Stream& stream, uint32_t value) const {
    stream.Launch(append_, {}, log_.data(), value);
  }
  Words ReadLog() const {
    const Stream reader = device().CreateStream();
    Words words(log_.size() / 4);
    reader.Copy(words.data(), log_.data(), log_.size());
    return {words.begin() + 1, words.begin() + 1 + words[0]};
  }

  const Semaphore timeline_ = CreateTimeline(0);
  const Kernel append_ = GetKernel("append");
  const Buffer log_ = Upload(Bytes(1024, 0));
};

TEST_F(TimelineTest, WaitAndSignalWorkOnTheHost) {
  const Semaphore timeline = CreateTimeline(5);
  EXPECT_TRUE(timeline.Wait(5, milliseconds(0)));
  EXPECT_FALSE(timeline.Wait(6, milliseconds(1)));
  EXPECT_FALSE(timeline.Wait(6, milliseconds(-1)));
  EXPECT_ERROR(timeline.Signal(4), Code::kInvalidArgument, "below");
  EXPECT_ERROR(stream_.Signal(timeline, 4), Code::kInvalidArgument, "below");

  const std::jthread signaller([&] { timeline.Signal(UINT64_MAX); });
  EXPECT_TRUE(timeline.Wait(uint64_t{1} << 63));
  EXPECT_EQ(timeline.value(), UINT64_MAX);
}

TEST_F(TimelineTest, SignalFollowsEarlierWork) {
  for (uint32_t i = 1; i <= 20; ++i) {
    Append(stream_, i);
    stream_.Signal(timeline_, i);
    ASSERT_TRUE(timeline_.Wait(i, kTestTimeout));
    ASSERT_EQ(ReadLog().size(), i);
  }
  Append(stream_, 0);
  stream_.Signal(timeline_, 99);
  stream_.Synchronize();
  EXPECT_EQ(timeline_.value(), 99);
}

TEST_F(TimelineTest, WaitDefersWorkUntilItsValue) {
  stream_.Wait({.semaphore = timeline_, .value = 2});
  Append(stream_, 7);
  stream_.Signal(timeline_, 3);
  timeline_.Signal(1);
  EXPECT_FALSE(timeline_.Wait(3, milliseconds(20)));
  EXPECT_FALSE(stream_.IsIdle());
  EXPECT_EQ(ReadLog(), Words());

  timeline_.Signal(2);
  EXPECT_TRUE(timeline_.Wait(3, kTestTimeout));
  EXPECT_EQ(ReadLog(), Words({7}));
}

TEST_F(TimelineTest, WaitAndSignalAlternateBetweenStreams) {
  const Stream other = device().CreateStream();
  Words expected;
  for (uint32_t i = 0; i < 60; ++i) {
    const Stream& stream = i % 2 == 0 ? stream_ : other;
    // Waits with and without a timeout take different code paths.
    stream.Wait({.semaphore = timeline_,
                 .value = i,
                 .timeout = i % 3 == 0 ? kTestTimeout : kForever});
    Append(stream, i);
    stream.Signal(timeline_, i + 1);
    expected.push_back(i);
  }
  ASSERT_TRUE(timeline_.Wait(60, kTestTimeout));
  EXPECT_EQ(ReadLog(), expected);
}

TEST_F(TimelineTest, WaitsInReverseOrderDoNotDeadlock) {
  std::vector<Stream> streams;
  Words expected;
  for (uint32_t i = 1; i <= 16; ++i) {
    const Stream& stream = streams.emplace_back(device().CreateStream());
    stream.Wait({.semaphore = timeline_, .value = 17 - i});
    Append(stream, i);
    stream.Signal(timeline_, 18 - i);
    expected.push_back(17 - i);
  }
  timeline_.Signal(1);
  ASSERT_TRUE(timeline_.Wait(17, kTestTimeout));
  EXPECT_EQ(ReadLog(), expected);
}

TEST_F(TimelineTest, BlockedStreamDoesNotBlockOtherCalls) {
  stream_.Wait({.semaphore = timeline_, .value = 1});
  Append(stream_, 2);
  {
    const Module module = device().LoadModule({.image = GetTestBundle()});
    const Stream other = device().CreateStream();
    other.Launch(module.GetKernel("append"), {}, log_.data(), 1U);
    device().Allocate(1 << 20);
    device().AllocateHost(1 << 20);
    other.Synchronize();
  }
  timeline_.Signal(1);
  stream_.Synchronize();
  EXPECT_EQ(ReadLog(), Words({1, 2}));
}

TEST_F(TimelineTest, WaitOrdersStreamsOfDifferentDevices) {
  if (!other_device()) GTEST_SKIP() << "there is only one device";
  const Stream remote_stream = other_device().CreateStream();
  const Buffer flag = other_device().AllocateHost(1);
  *flag.data() = std::byte{0};
  stream_.Wait({.semaphore = timeline_, .value = 1});
  stream_.Signal(timeline_, 2);
  remote_stream.Memset({.dst = flag.data(), .width = 1, .value = 1});
  remote_stream.Signal(timeline_, 1);
  stream_.Synchronize();
  EXPECT_EQ(*flag.data(), std::byte{1});
  EXPECT_EQ(timeline_.value(), 2);
}

TEST_F(TimelineTest, TimeoutDropsWorkUntilSynchronize) {
  const Semaphore downstream = CreateTimeline(0);
  const Stream follower = device().CreateStream();
  follower.Wait({.semaphore = downstream, .value = 2});
  Append(follower, 9);

  Append(stream_, 1);
  stream_.Signal(downstream, 1);
  stream_.Wait(
      {.semaphore = timeline_, .value = 1, .timeout = milliseconds(5)});
  Append(stream_, 2);
  stream_.Signal(downstream, 2);

  EXPECT_ERROR(downstream.Wait(2, kTestTimeout), Code::kAborted, "timed out");
  EXPECT_TRUE(downstream.Wait(1));
  EXPECT_ERROR(follower.Synchronize(), Code::kAborted);

  timeline_.Signal(1);
  Append(stream_, 3);
  EXPECT_ERROR(stream_.IsIdle(), Code::kDeadlineExceeded);
  EXPECT_ERROR(stream_.Synchronize(), Code::kDeadlineExceeded,
               "a wait for value 1 of a timeline at 0 timed out after 5ms");
  Append(stream_, 4);
  stream_.Synchronize();
  EXPECT_EQ(ReadLog(), Words({1, 4}));
}

TEST_F(TimelineTest, TimeoutStartsAtTheHeadOfTheStream) {
  const Semaphore unblock = BlockStream(stream_);
  stream_.Wait(
      {.semaphore = timeline_, .value = 1, .timeout = milliseconds(1)});
  Append(stream_, 1);
  std::this_thread::sleep_for(milliseconds(30));
  timeline_.Signal(1);
  unblock.Signal(1);
  stream_.Synchronize();

  // An earlier signal of the same stream always precedes the timeout.
  Append(stream_, 2);
  stream_.Signal(timeline_, 2);
  stream_.Wait(
      {.semaphore = timeline_, .value = 2, .timeout = milliseconds(0)});
  stream_.Synchronize();
  EXPECT_EQ(ReadLog(), Words({1, 2}));
}

TEST_F(TimelineTest, MaximumTimeoutsNeverExpire) {
  stream_.Wait(
      {.semaphore = timeline_, .value = 1, .timeout = milliseconds::max()});
  stream_.Wait({.semaphore = timeline_,
                .value = 2,
                .timeout = std::chrono::hours::max()});
  const accel_wait_desc desc = {.semaphore = timeline_.handle(),
                                .value = 3,
                                .timeout_ns = static_cast<int64_t>(UINT64_MAX)};
  ASSERT_EQ(accel_stream_wait(stream_.handle(), &desc), Code::kOk);
  for (const uint64_t value : {1, 2, 3}) {
    EXPECT_FALSE(stream_.Flush(milliseconds(3)));
    timeline_.Signal(value);
  }
  stream_.Call([] { std::this_thread::sleep_for(milliseconds(5)); });
  stream_.Signal(timeline_, 4);
  bool is_reached = false;
  EXPECT_EQ(
      accel_semaphore_wait(timeline_.handle(), 4, desc.timeout_ns, &is_reached),
      Code::kOk);
  EXPECT_TRUE(is_reached);
  EXPECT_FALSE(timeline_.Wait(5, std::chrono::nanoseconds(-1)));
  stream_.Synchronize();
}

TEST_F(TimelineTest, UnsatisfiableWaitIsAborted) {
  BlockStream(stream_);
  Append(stream_, 1);
  EXPECT_ERROR(stream_.Synchronize(), Code::kAborted, "destroyed");
  EXPECT_EQ(ReadLog(), Words());
}

TEST_F(TimelineTest, DeferredWorkOutlivesItsStream) {
  {
    const Stream temporary = device().CreateStream();
    temporary.Wait({.semaphore = timeline_, .value = 1});
    Append(temporary, 5);
    temporary.Signal(timeline_, 2);
  }
  timeline_.Signal(1);
  ASSERT_TRUE(timeline_.Wait(2, kTestTimeout));
  EXPECT_EQ(ReadLog(), Words({5}));
}

TEST_F(TimelineTest, DeferredSignalRejectsADecreasingValue) {
  const Semaphore unblock = BlockStream(stream_);
  stream_.Signal(timeline_, 5);
  EXPECT_ERROR(stream_.Signal(timeline_, 3), Code::kInvalidArgument,
               "earlier signal of 5");
  unblock.Signal(1);
}

TEST_F(TimelineTest, InvalidWaitIsRejected) {
  EXPECT_ERROR(stream_.Wait({}), Code::kInvalidArgument, "semaphore is null");
  EXPECT_ERROR(stream_.Wait({.semaphore = timeline_, .key = 1}),
               Code::kInvalidArgument, "key");
  EXPECT_NO_THROW(stream_.Synchronize());
}

}  // namespace
}  // namespace accel::conformance
