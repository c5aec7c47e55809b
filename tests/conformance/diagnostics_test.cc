// Tests object names in error messages, and ExplainWaits().

#include <chrono>
#include <string>
#include <string_view>

#include "accel/accel.hpp"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/conformance/fixture.h"

namespace accel::conformance {
namespace {

using std::string_view_literals::operator""sv;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

template <typename Object>
Object WithName(Object object, std::string_view name) {
  object.SetName(name);
  return object;
}

using NameTest = DeviceTest;

TEST_F(NameTest, ErrorNamesTheStreamAndTheBuffer) {
  stream_.SetName("upload");
  for (const Buffer& image : {WithName(device().Allocate(768), "image"),
                              WithName(stream_.Allocate(768), "image")}) {
    EXPECT_ERROR(stream_.Memset({.dst = image.data() + 8, .width = 761}),
                 Code::kOutOfRange, "Memset (stream \"upload\"): ");
    EXPECT_ERROR(stream_.Memset({.dst = image.data() + 8, .width = 761}),
                 Code::kOutOfRange, "of a 768-byte buffer \"image\" (width");
  }
}

TEST_F(NameTest, ErrorNamesBothObjectsOfACall) {
  const Semaphore ready = WithName(CreateTimeline(5), "ready");
  EXPECT_ERROR(ready.Signal(1), Code::kInvalidArgument,
               "Signal (semaphore \"ready\"): value 1");
  stream_.SetName("main");
  EXPECT_ERROR(stream_.Signal(ready, 1), Code::kInvalidArgument,
               "Signal (stream \"main\", semaphore \"ready\"): value 1");
  stream_.SetName("");
  ready.SetName("");
  EXPECT_ERROR(stream_.Signal(ready, 1), Code::kInvalidArgument,
               "Signal: value 1");
}

TEST_F(NameTest, AsynchronousErrorNamesADestroyedSemaphore) {
  stream_.Wait(
      {.semaphore = WithName(CreateTimeline(0), "frames"), .value = 3});
  EXPECT_ERROR(stream_.Synchronize(), Code::kAborted, "timeline \"frames\"");
  const Semaphore lock = WithName(CreateKeyedMutex(0), "surface");
  stream_.Wait(
      {.semaphore = lock, .key = 1, .timeout = std::chrono::milliseconds(1)});
  EXPECT_ERROR(stream_.Synchronize(), Code::kDeadlineExceeded,
               "key 1 of keyed mutex \"surface\"");
}

TEST_F(NameTest, NameIsRemovedWithItsObject) {
  const void* const address = WithName(stream_.Allocate(512), "old").data();
  const Buffer reused = stream_.Allocate(512);
  ASSERT_EQ(reused.data(), address);
  EXPECT_ERROR(stream_.Memset({.dst = reused.data(), .width = 513}),
               Code::kOutOfRange, "512-byte buffer (width");
  WithName(CreateTimeline(0), "old");
  EXPECT_ERROR(CreateTimeline(1).Signal(0), Code::kInvalidArgument, "Signal: ");
}

TEST_F(NameTest, NameIsQuotedAndEscaped) {
  const Semaphore timeline = WithName(CreateTimeline(1), "%s\"\n\\\0é"sv);
  EXPECT_ERROR(timeline.Signal(0), Code::kInvalidArgument,
               R"((semaphore "%s\"\n\\\x00é"): )");
}

TEST_F(NameTest, SetNameRejectsInvalidArguments) {
  stream_.SetName(std::string(1024, 'x'));
  EXPECT_ERROR(stream_.SetName(std::string(1025, 'x')), Code::kInvalidArgument,
               "1025 bytes, more than the limit of 1024");
  EXPECT_ERROR(Stream().SetName("x"), Code::kInvalidArgument, "null");
  int other = 0;
  accel_buffer pooled = stream_.Allocate(16).handle();
  accel_event event = device().CreateEvent().handle();
  for (void* handle : {static_cast<void*>(&other), static_cast<void*>(pooled),
                       static_cast<void*>(event)}) {
    EXPECT_EQ(accel_set_name(handle, "x", 1), Code::kInvalidArgument);
  }
  EXPECT_EQ(accel_set_name(stream_.handle(), nullptr, 1),
            Code::kInvalidArgument);
}

using ExplainTest = DeviceTest;

TEST_F(ExplainTest, ReportsTheWaitAndTheDeferredCommands) {
  stream_.SetName("compute");
  const Semaphore ready = WithName(CreateTimeline(2), "ready");
  const Buffer word = WithName(device().Allocate(4), "word");
  const Kernel store = GetKernel("store");
  EXPECT_THAT(ExplainWaits(), Not(HasSubstr("compute")));

  stream_.Wait({.semaphore = ready, .value = 5});
  stream_.Memset({.dst = word.data(), .width = 4});
  for (int i = 0; i < 3; ++i) stream_.Launch(store, {}, word.data(), 7U);
  stream_.Signal(WithName(CreateTimeline(0), "done"), 1);
  EXPECT_THAT(
      ExplainWaits(),
      ContainsRegex("stream [0-9]+ \"compute\" of " + device().info().id() +
                    " is blocked by a wait for value 5 of timeline \"ready\" "
                    "at 2, for [^\n]+\n"
                    "  no stream has been given its signal\n"
                    "  queued behind it:\n"
                    "    a fill of 4 bytes into \"word\"\n"
                    "    a launch of store, 3 times\n"
                    "    a signal of value 1 to timeline \"done\"\n"));

  ready.Signal(5);
  EXPECT_EQ(DownloadAs(word.data(), 1)[0], 7);
  EXPECT_THAT(ExplainWaits(), Not(HasSubstr("compute")));
}

TEST_F(ExplainTest, ReportsSignalSourcesAndCycles) {
  stream_.SetName("left");
  const Stream right = WithName(device().CreateStream(), "right");
  const Stream behind = WithName(device().CreateStream(), "behind");
  const Semaphore a = CreateTimeline(0);
  const Semaphore b = CreateTimeline(0);
  const Event event = WithName(device().CreateEvent(), "end");
  stream_.Wait({.semaphore = a, .value = 1});
  stream_.Signal(b, 4);
  right.Wait({.semaphore = b, .value = 3});
  right.Signal(a, 2);
  right.Record(event);
  behind.WaitEvent(event);

  const std::string text = ExplainWaits();
  const auto make_signal_regex = [](const std::string& from,
                                    const std::string& to) {
    return "\"" + from +
           "\"[^\n]*\n  its signal is queued on stream [0-9]+ \"" + to +
           "\" of " + device().info().id();
  };
  EXPECT_THAT(
      text, ContainsRegex(make_signal_regex("left", "right") + ", in a cycle"));
  EXPECT_THAT(
      text, ContainsRegex(make_signal_regex("right", "left") + ", in a cycle"));
  EXPECT_THAT(text, ContainsRegex(make_signal_regex("behind", "right") + "\n"));
  EXPECT_THAT(text, HasSubstr("is blocked by a wait for event \"end\""));
  a.Signal(1);
  behind.Synchronize();
}

TEST_F(ExplainTest, ReportsNoCycleForSignalsThatFollowTheWait) {
  const Stream other = device().CreateStream();
  const Semaphore timeline = CreateTimeline(0);
  stream_.Wait({.semaphore = timeline, .value = 1});
  stream_.Signal(timeline, 2);
  other.Wait({.semaphore = timeline, .value = 2});
  other.Signal(timeline, 3);
  const std::string text = ExplainWaits();
  EXPECT_THAT(text, HasSubstr("no stream has been given its signal"));
  EXPECT_THAT(text, HasSubstr("its signal is queued on"));
  EXPECT_THAT(text, Not(HasSubstr("cycle")));
  timeline.Signal(1);
  other.Synchronize();
}

TEST_F(ExplainTest, ReportsNoCycleThatAnotherStreamWillBreak) {
  const Stream right = device().CreateStream();
  const Stream outside = device().CreateStream();
  const Semaphore a = CreateTimeline(0);
  const Semaphore b = CreateTimeline(0);
  stream_.Wait({.semaphore = a, .value = 1});
  stream_.Signal(b, 1);
  right.Wait({.semaphore = b, .value = 1});
  right.Signal(a, 1);
  const Semaphore unblock = BlockStream(outside);
  outside.Signal(a, 1);
  EXPECT_THAT(ExplainWaits(), Not(HasSubstr("cycle")));
  unblock.Signal(1);
  right.Synchronize();
}

TEST_F(ExplainTest, TruncatesALongQueue) {
  const Buffer bytes = device().Allocate(100);
  const Semaphore unblock = BlockStream(stream_);
  for (size_t i = 1; i <= 100; ++i) {
    stream_.Memset({.dst = bytes.data(), .width = i});
  }
  EXPECT_THAT(ExplainWaits(),
              HasSubstr("    a fill of 10 bytes\n    and 90 more\n"));
  unblock.Signal(1);
}

TEST_F(ExplainTest, ReportsAFailedStream) {
  stream_.SetName("lost");
  stream_.Wait({.semaphore = CreateTimeline(0), .value = 1});
  EXPECT_ERROR(stream_.Flush(kTestTimeout), Code::kAborted);
  EXPECT_THAT(ExplainWaits(),
              HasSubstr("\"lost\" of " + device().info().id() +
                        " drops its commands until it is synchronized: a "
                        "timeline was destroyed"));
  EXPECT_ERROR(stream_.Synchronize(), Code::kAborted);
}

}  // namespace
}  // namespace accel::conformance
