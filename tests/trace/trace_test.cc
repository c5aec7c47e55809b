// Each test traces a process of its own, on the device that ACCEL_DEVICE names.

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iterator>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "accel/accel.hpp"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/conformance/errors.h"
#include "tests/conformance/test_bundle.h"
#include "tests/core/subprocess.h"
#include "tests/trace/trace_reader.h"

namespace accel {
namespace {

using std::string_view_literals::operator""sv;
using testing::Contains;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::StartsWith;
using testing::UnorderedElementsAre;

struct TestObjects {
  TestObjects() {
    one.SetName("one");
    two.SetName("two");
    words.SetName("words");
  }

  Device device = OpenDevice();
  Stream one = device.CreateStream();
  Stream two = device.CreateStream();
  Buffer words = device.Allocate(1024);
  Kernel store = device.LoadModule({.image = conformance::GetTestBundle()})
                     .GetKernel("store");
};

std::string GetTracePath() {
  return testing::TempDir() +
         testing::UnitTest::GetInstance()->current_test_info()->name() +
         ".json";
}

void EnableTracing(const std::string& path = GetTracePath()) {
  setenv("ACCEL_TRACE", path.c_str(), /*replace=*/1);
}

Trace RecordTrace(const std::function<void(TestObjects&)>& body) {
  RunInNewProcess([&] {
    EnableTracing();
    TestObjects objects;
    body(objects);
    objects.device.Synchronize();
  });
  return Trace::Read(GetTracePath());
}

std::string ReadFile(const std::string& path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

void WaitForText(const std::string& path, std::string_view text) {
  conformance::WaitUntil([&] { return ReadFile(path).contains(text); });
}

TEST(TraceTest, RecordsCallsAndTheirCommands) {
  const Trace trace = RecordTrace([](TestObjects& objects) {
    std::byte* const words = objects.words.data();
    objects.one.Memset({.dst = words, .width = 512});
    objects.one.Copy(words + 512, words, 256);
    objects.one.Launch(objects.store, {.grid = {2}}, words, 7U);
    objects.one.Call([] {});
    for (int i = 0; i < 3; ++i) objects.one.Allocate(256);
    EXPECT_ERROR(objects.one.Memset({.dst = words, .width = 1025}),
                 Code::kOutOfRange);
  });
  EXPECT_THAT(
      trace.GetPathsOnTrack("\"one\""),
      ElementsAre("fill", "copy device to device", "store", "a host callback"));
  EXPECT_THAT(trace.FindSlice("fill").details.at("dst"),
              HasSubstr("\"words\""));
  EXPECT_EQ(trace.FindSlice("copy").details.at("bytes"), "256");
  EXPECT_EQ(trace.FindSlice("store").details.at("grid"), "2 x 1 x 1");
  EXPECT_EQ(trace.FindSlice("Launch").details.at("stream"), "one");

  std::vector<std::string> calls;
  std::vector<std::string> errors;
  for (const Slice& slice : trace.slices) {
    EXPECT_TRUE(slice.end.has_value()) << slice.title;
    calls.push_back(slice.title);
    if (slice.details.contains("error")) {
      errors.push_back(slice.details.at("error"));
    }
  }
  EXPECT_THAT(calls, Contains("Allocate").Times(4));
  EXPECT_THAT(errors, ElementsAre(HasSubstr("1024-byte buffer \"words\"")));
  std::vector<std::string> submissions;
  submissions.reserve(trace.flows.size());
  for (const auto& [title, from, to] : trace.flows) {
    submissions.push_back(trace.slices[from].title + " " +
                          trace.slices[to].title);
  }
  EXPECT_THAT(submissions, IsSupersetOf({"Memset fill", "Launch store"}));
}

TEST(TraceTest, SliceDurationMatchesDeviceTime) {
  const std::string elapsed_path = GetTracePath() + ".txt";
  const Trace trace = RecordTrace([&](TestObjects& objects) {
    const Buffer large = objects.device.Allocate(size_t{256} << 20);
    const Event start = objects.device.CreateEvent();
    const Event end = objects.device.CreateEvent();
    objects.one.Record(start);
    objects.one.Memset(
        {.dst = large.data(), .width = large.size(), .value = 1});
    objects.one.Record(end);
    std::ofstream(elapsed_path) << end.ElapsedSince(start).count();
  });
  double nanoseconds = 0;
  std::ifstream(elapsed_path) >> nanoseconds;
  const Slice& fill = trace.FindSlice("fill");
  const double microseconds = fill.end.value_or(0) - fill.begin;
  // No device fills 256 MiB in 20 us, and the events enclose the slice.
  EXPECT_GT(microseconds, 20);
  EXPECT_LT(microseconds, nanoseconds / 1000 * 1.05 + 1000);
  EXPECT_GT(fill.begin, trace.FindSlice("Memset").begin);
  EXPECT_LT(fill.end, trace.FindSlice("ElapsedSince").end);
}

TEST(TraceTest, FlowLinksEachSignalToItsWaits) {
  const Trace trace = RecordTrace([](TestObjects& objects) {
    const Semaphore ready = CreateTimeline(0);
    ready.SetName("r");
    const Stream remote_stream = OpenDevice("cpu:1").CreateStream();
    remote_stream.Wait({.semaphore = ready, .value = 3});
    objects.one.Wait({.semaphore = ready, .value = 1});
    objects.one.Launch(objects.store, {}, objects.words.data(), 7U);
    objects.one.Signal(ready, 2);
    objects.one.Signal(ready, 4);
    ready.Signal(1);
    ready.Wait(4);
    remote_stream.Synchronize();
  });
  const std::string wait = " -> a wait for value ";
  const std::string signal_title = "a signal of value 4 to timeline \"r\"";
  EXPECT_THAT(trace.GetSignalFlows(),
              UnorderedElementsAre(StartsWith("Signal" + wait + "1"),
                                   StartsWith(signal_title + wait + "3"),
                                   signal_title + " -> Wait"));
  EXPECT_GT(trace.FindSlice("store").begin,
            trace.FindSlice("wait for value 1").end);
}

TEST(TraceTest, FlowLinksEventsAndKeyedMutexes) {
  const Trace trace = RecordTrace([](TestObjects& objects) {
    const Semaphore lock = CreateKeyedMutex(0);
    const Event event = objects.device.CreateEvent();
    objects.two.Wait({.semaphore = lock, .key = 1});
    objects.one.Wait({.semaphore = lock, .key = 0});
    objects.one.Launch(objects.store, {}, objects.words.data(), 7U);
    objects.one.Signal(lock, 1);
    objects.two.Record(event);
    objects.one.WaitEvent(event);
  });
  EXPECT_THAT(
      trace.GetSignalFlows(),
      ElementsAre(
          StartsWith(
              "a release of a keyed mutex with key 1 -> a wait for key 1"),
          "a recording of an event -> a wait for an event"));
}

TEST(TraceTest, RecordsTheCommandsInsideAGraph) {
  const Trace trace = RecordTrace([](TestObjects& objects) {
    const CommandList list = objects.device.CreateCommandList();
    list.Launch(objects.store, {}, objects.words.data(), 7U);
    list.Memset({.dst = objects.words.data(), .width = 64});
    list.Launch(objects.store, {}, objects.words.data(), 8U);
    const Graph step = list.Compile();
    step.SetName("step");
    objects.one.Submit(step);
  });
  EXPECT_THAT(trace.GetPathsOnTrack("\"one\""),
              ElementsAre("graph \"step\"", "graph \"step\" > command 0: store",
                          "graph \"step\" > command 0: store > store",
                          HasSubstr("command 1: fill of 64 bytes"),
                          HasSubstr("command 1: fill of 64 bytes"),
                          "graph \"step\" > command 2: store",
                          "graph \"step\" > command 2: store > store"));
}

TEST(TraceTest, FailureEndsTheSliceThatCausedIt) {
  const Trace trace = RecordTrace([](TestObjects& objects) {
    const Semaphore unsignalled = CreateTimeline(0);
    objects.one.Wait({.semaphore = unsignalled,
                      .value = 1,
                      .timeout = std::chrono::milliseconds(1)});
    objects.one.Memset({.dst = objects.words.data(), .width = 4});
    EXPECT_ERROR(objects.one.Synchronize(), Code::kDeadlineExceeded);
  });
  EXPECT_THAT(trace.GetPathsOnTrack("\"one\""),
              ElementsAre(StartsWith("a wait")));
  EXPECT_THAT(trace.FindSlice("a wait").details.at("error"),
              HasSubstr("timed out"));
}

TEST(TraceTest, NamesAreEscaped) {
  const Trace trace = RecordTrace([](TestObjects& objects) {
    objects.one.SetName("\"}],\n\\ \0 \xFF é"sv);
    objects.one.Synchronize();
  });
  EXPECT_EQ(trace.FindSlice("Synchronize").details.at("stream"),
            "\"}],\n\\ \0 \uFFFD é"sv);
}

TEST(TraceTest, ConcurrentThreadsLoseNoEvents) {
  constexpr int kThreadCount = 4;
  constexpr int kFillCount = 100;
  const Trace trace = RecordTrace([](TestObjects& objects) {
    std::vector<std::jthread> threads;
    threads.reserve(kThreadCount);
    for (int i = 0; i < kThreadCount; ++i) {
      threads.emplace_back([&objects, i] {
        const Stream stream = objects.device.CreateStream();
        for (int j = 0; j < kFillCount; ++j) {
          stream.Memset({.dst = objects.words.data() + i, .width = 1});
        }
        stream.Synchronize();
      });
    }
  });
  EXPECT_THAT(trace.GetPathsOnTrack("stream"),
              Contains("fill").Times(kThreadCount * kFillCount));
}

TEST(TraceTest, KilledProcessLeavesItsTraceAndWaitReport) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const std::string log = GetTracePath() + ".log";
  const auto hang = [&] {
    EnableTracing();
    setenv("ACCEL_EXPLAIN_AFTER", " 1\r\n", /*replace=*/1);
    ASSERT_NE(freopen(log.c_str(), "w", stderr), nullptr);
    ASSERT_EQ(setvbuf(stderr, nullptr, _IONBF, 0), 0);
    const TestObjects objects;
    const Semaphore unsignalled = CreateTimeline(0);
    objects.one.Wait({.semaphore = unsignalled, .value = 9});
    std::thread([&] {
      WaitForText(log, "for the stream\n");
      WaitForText(GetTracePath(), "Synchronize");
      WaitForText(GetTracePath(), "a wait");
      raise(SIGKILL);
    }).detach();
    objects.one.Synchronize();
  };
  EXPECT_EXIT(hang(), testing::KilledBySignal(SIGKILL), "");
  const Trace trace = Trace::Read(GetTracePath());
  EXPECT_FALSE(trace.FindSlice("Synchronize").end.has_value());
  EXPECT_FALSE(trace.FindSlice("a wait for value 9").end.has_value());
  EXPECT_THAT(ReadFile(log),
              HasSubstr("is blocked by a wait for value 9 of a timeline at 0"));
}

TEST(TraceTest, ForkedChildDoesNotWriteTheFile) {
  const Trace trace = RecordTrace([](TestObjects& objects) {
    objects.one.Memset({.dst = objects.words.data(), .width = 4});
    const pid_t child = fork();
    if (child == 0) {
      _exit(accel_stream_synchronize(objects.one.handle()) == Code::kOk ? 1
                                                                        : 0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  });
  EXPECT_THAT(trace.GetPathsOnTrack(""), Contains("Synchronize").Times(1));
}

TEST(TraceTest, LockedFileIsNotOverwritten) {
  RunInNewProcess([] {
    const std::string stem = testing::TempDir() + "taken ";
    const std::string process = std::to_string(getpid());
    const std::string locked_path = stem + process + ".json";
    std::ofstream(locked_path) << "theirs";
    ASSERT_EQ(flock(open(locked_path.c_str(), O_RDONLY), LOCK_EX), 0);
    EnableTracing(" " + stem + "%p.json\r\n");
    CreateTimeline(0);
    const std::string fallback_path = stem + process + "." + process + ".json";
    WaitForText(fallback_path, "CreateTimeline");
    EXPECT_TRUE(std::filesystem::exists(fallback_path));
    EXPECT_EQ(std::filesystem::file_size(locked_path), 6);
  });
}

TEST(TraceTest, FileSizeLimitLeavesAValidTrace) {
  const Trace trace = RecordTrace([](TestObjects& objects) {
    WaitForText(GetTracePath(), "OpenDevice");
    const rlimit limit = {16 << 10, 16 << 10};
    ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &limit), 0);
    for (int i = 0; i < 1000; ++i) objects.one.IsIdle();
  });
  EXPECT_THAT(trace.GetPathsOnTrack(""), Contains("OpenDevice"));
  EXPECT_LE(std::filesystem::file_size(GetTracePath()), 16 << 10);
}

TEST(TraceTest, DeferredGraphStaysOneCommand) {
  RecordTrace([](TestObjects& objects) {
    const CommandList list = objects.device.CreateCommandList();
    for (int i = 0; i < 5; ++i) {
      list.Launch(objects.store, {}, objects.words.data(), 7U);
    }
    const Semaphore unblock = CreateTimeline(0);
    objects.one.Wait({.semaphore = unblock, .value = 1});
    objects.one.Submit(list.Compile());
    EXPECT_THAT(ExplainWaits(), EndsWith("it:\n    commands of a graph\n"));
    unblock.Signal(1);
  });
}

// Makes calls with ACCEL_TRACE=`value` in the working directory `directory`,
// and exits.
[[noreturn]] void RunTracedCalls(const std::filesystem::path& directory,
                                 const std::string& value) {
  std::filesystem::current_path(directory);
  EnableTracing(value);
  CreateTimeline(0).Signal(1);
  std::exit(0);
}

class TraceVariableTest : public testing::Test {
 protected:
  TraceVariableTest() {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    std::filesystem::create_directory(directory_);
  }

  void ExpectCallsSucceed(const std::string& value,
                          const testing::Matcher<const std::string&>& errors) {
    EXPECT_EXIT(RunTracedCalls(directory_, value), testing::ExitedWithCode(0),
                errors)
        << value;
  }

  const std::filesystem::path directory_ = GetTracePath() + ".d";
};

TEST_F(TraceVariableTest, OffAndDevNullCreateNoFile) {
  for (const char* value : {"0", "off", "False", "NO", "/dev/null"}) {
    ExpectCallsSucceed(value, testing::IsEmpty());
  }
  EXPECT_TRUE(std::filesystem::is_empty(directory_));
}

TEST_F(TraceVariableTest, OnWritesTheDefaultFile) {
  ExpectCallsSucceed("1", HasSubstr("tracing to accel-trace.json"));
  EXPECT_THAT(Trace::Read(directory_ / "accel-trace.json").GetPathsOnTrack(""),
              Contains("Signal"));
}

TEST_F(TraceVariableTest, UnwritableFileIsReportedAndFailsNoCall) {
  mkfifo((directory_ / "unread").c_str(), /*mode=*/0600);
  for (const std::string path : {"/dev/full", "absent/trace.json", "unread"}) {
    ExpectCallsSucceed(path, HasSubstr("ACCEL_TRACE: cannot write " + path));
  }
}

TEST(TraceTest, PipeReceivesTheWholeTrace) {
  RunInNewProcess([] {
    // The reader is this process, and the traced one is its child.
    int pipe_fds[2];
    ASSERT_EQ(pipe(pipe_fds), 0);
    if (fork() == 0) {
      RunTracedCalls(".", "/dev/fd/" + std::to_string(pipe_fds[1]));
    }
    close(pipe_fds[1]);
    EXPECT_THAT(Trace::Read("/dev/fd/" + std::to_string(pipe_fds[0]))
                    .GetPathsOnTrack(""),
                Contains("Signal"));
  });
}

TEST(TraceTest, ClosedPipeDoesNotTerminateTheProcess) {
  RunInNewProcess([] {
    int pipe_fds[2];
    ASSERT_EQ(pipe(pipe_fds), 0);
    EnableTracing("/dev/fd/" + std::to_string(pipe_fds[1]));
    const Semaphore timeline = CreateTimeline(0);
    close(pipe_fds[0]);
    timeline.Signal(1);
  });
}

TEST(TraceTest, InvalidExplainAfterIsAnError) {
  RunInNewProcess([] {
    setenv("ACCEL_EXPLAIN_AFTER", "soon", /*replace=*/1);
    EXPECT_ERROR(OpenDevice().CreateStream(), Code::kInvalidArgument,
                 "ACCEL_EXPLAIN_AFTER is \"soon\"");
  });
}

}  // namespace
}  // namespace accel
