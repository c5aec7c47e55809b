#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdlib>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>

#include "accel/accel.hpp"
#include "gtest/gtest.h"
#include "tests/conformance/errors.h"
#include "tests/core/subprocess.h"

namespace accel {
namespace {

// Runs `body` in a forked child. Returns true if it returns true.
bool RunInForkedChild(const std::function<bool()>& body) {
  const pid_t child = fork();
  if (child == 0) _exit(body() ? 0 : 1);
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

TEST(ProcessTest, ForkedChildGetsErrorsAndCanExit) {
  RunInNewProcess([] {
    const Device device = OpenDevice("cpu");
    Stream stream = device.CreateStream();
    const Buffer buffer = device.Allocate(16);
    stream.Memset({.dst = buffer.data(), .width = 16});

    EXPECT_TRUE(RunInForkedChild([&] {
      const auto is_rejected = [](auto call) {
        return conformance::Throws(call, Code::kFailedPrecondition, "fork");
      };
      const bool are_rejected = is_rejected([&] { stream.Synchronize(); }) &&
                                is_rejected([] { OpenDevice("cpu"); });
      stream = {};
      return are_rejected;
    }));
    stream.Synchronize();
  });
}

// Calls each function that returns a thread-local string.
void UseThreadLocalStrings() {
  const Device device = OpenDevice("cpu");
  const Stream stream = device.CreateStream();
  const Semaphore unsignalled = CreateTimeline(0);
  stream.Wait({.semaphore = unsignalled, .value = 1});
  const std::string message(100, '!');
  const char* caught = nullptr;
  internal::Catch([&] { throw std::runtime_error(message); }, &caught);
  if (caught != message || !ExplainWaits().starts_with("stream ") ||
      !device.CreateCommandList().Compile().ToDot().starts_with("digraph")) {
    _exit(1);
  }
}

TEST(ProcessTest, ThreadLocalStringsWorkDuringExit) {
  RunInNewProcess([] {
    UseThreadLocalStrings();
    std::atexit(UseThreadLocalStrings);
  });
}

struct LiveObjects {
  Device device = OpenDevice("cpu");
  Stream stream = device.CreateStream();
  Buffer buffer = device.AllocateHost(1 << 20);
  Semaphore timeline = CreateTimeline(0);
};

TEST(ProcessTest, ExitWithRunningAndDeferredWorkIsClean) {
  RunInNewProcess([] {
    setenv("ACCEL_CPU_DELAY_US", "100000", /*replace=*/1);
    static const LiveObjects* const live = new LiveObjects;
    for (int i = 0; i < 1000; ++i) {
      live->stream.Memset({.dst = live->buffer.data(), .width = 1 << 20});
    }
    live->stream.Wait({.semaphore = live->timeline,
                       .value = 1,
                       .timeout = std::chrono::hours(1)});
    live->stream.Memset({.dst = live->buffer.data(), .width = 1});
    live->device.Allocate(16);
    EXPECT_FALSE(live->stream.IsIdle());
  });
}

// Starts threads that repeat many kinds of calls, and so take every lock.
void StartCallingThreads() {
  static std::atomic<int> round_count = 0;
  const auto call = [] {
    while (true) {
      const LiveObjects live;
      const Buffer scratch = live.stream.Allocate(1 << 10);
      live.stream.Wait({.semaphore = live.timeline, .value = 1});
      live.stream.Copy(scratch.data(), live.buffer.data(), scratch.size());
      live.stream.Call([] { ++round_count; });
      live.timeline.Signal(1);
      live.device.Synchronize();
    }
  };
  for (int i = 0; i < 3; ++i) std::thread(call).detach();
  while (round_count < 10) std::this_thread::yield();
}

TEST(ProcessTest, ExitIsCleanWhileOtherThreadsAreCalling) {
  for (int i = 0; i < 2; ++i) RunInNewProcess(StartCallingThreads);
}

TEST(ProcessTest, ExitDoesNotWaitForCallbacks) {
  RunInNewProcess([] {
    static const LiveObjects* const live = new LiveObjects;
    live->stream.Call([] {
      live->timeline.Signal(1);
      live->timeline.Wait(2);
    });
    live->stream.Call([] { _exit(1); });
    live->timeline.Wait(1);
  });
}

TEST(ProcessTest, CallbackMayExit) {
  RunInNewProcess([] {
    static const LiveObjects* const live = new LiveObjects;
    live->stream.Call([] { std::exit(0); });
    live->stream.Synchronize();
    _exit(1);
  });
}

TEST(ProcessTest, ForkedChildDoesNotBlockOnInheritedLocks) {
  RunInNewProcess([] {
    StartCallingThreads();
    for (int i = 0; i < 20; ++i) {
      std::optional<LiveObjects> live(std::in_place);
      Buffer scratch = live->stream.Allocate(1);
      EXPECT_TRUE(RunInForkedChild([&] {
        const bool is_rejected = conformance::Throws(
            [&] { live->stream.Allocate(1); }, Code::kFailedPrecondition);
        scratch = {};
        live.reset();
        return is_rejected;
      }));
    }
  });
}

TEST(ProcessTest, ForkBeforeTheFirstCallWorks) {
  RunInNewProcess([] {
    if (fork() != 0) {
      int status = -1;
      wait(&status);
      EXPECT_EQ(status, 0);
    }
    const LiveObjects live;
    live.stream.Memset({.dst = live.buffer.data(), .width = 1, .value = 7});
    live.stream.Synchronize();
    EXPECT_EQ(*live.buffer.data(), std::byte{7});
  });
}

bool FillOnCpu() {
  const LiveObjects live;
  live.stream.Memset({.dst = live.buffer.data(), .width = 1, .value = 7});
  live.stream.Synchronize();
  return *live.buffer.data() == std::byte{7};
}

TEST(ForkTest, ChildOpensCpuAfterListDevices) {
  RunInNewProcess([] {
    ASSERT_FALSE(ListDevices().empty());
    EXPECT_TRUE(RunInForkedChild(FillOnCpu));
  });
}

// Expects that a child sees the first and last of the `size` bytes at `data` as
// they were at the fork, and that its writes do not reach the parent.
void ExpectPrivateAfterFork(std::byte* data, size_t size) {
  data[0] = data[size - 1] = std::byte{1};
  int parent_has_written[2];
  ASSERT_EQ(pipe(parent_has_written), 0);
  if (fork() == 0) {
    char byte = 0;
    const bool is_unchanged = read(parent_has_written[0], &byte, 1) == 1 &&
                              data[0] == std::byte{1} &&
                              data[size - 1] == std::byte{1};
    data[0] = std::byte{3};
    _exit(is_unchanged ? 0 : 1);
  }
  data[0] = data[size - 1] = std::byte{2};
  ASSERT_EQ(write(parent_has_written[1], "", 1), 1);
  int status = -1;
  wait(&status);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(data[0], std::byte{2});
}

TEST(ForkTest, CpuMemoryIsPrivateAsWithMalloc) {
  for (const char* kernel_fills : {"0", "1"}) {
    RunInNewProcess([&] {
      setenv("ACCEL_CPU_KERNEL_FILLS", kernel_fills, /*replace=*/1);
      constexpr size_t kSize = 1 << 20;
      const LiveObjects live;
      const Buffer pooled = live.stream.Allocate(kSize);
      GrowableBuffer growable = live.device.CreateGrowableBuffer(2 * kSize);
      growable.Resize(kSize);
      live.stream.Synchronize();
      ExpectPrivateAfterFork(live.buffer.data(), kSize);
      ExpectPrivateAfterFork(pooled.data(), kSize);
      ExpectPrivateAfterFork(growable.data(), kSize);
    });
  }
}

TEST(ForkTest, ChildDuringListDevicesWorksOrGetsAnError) {
  RunInNewProcess([] {
    // An installed HIP runtime leaks when the thread that started it ends.
    setenv("ACCEL_BACKENDS", "cpu,cuda", /*overwrite=*/1);
    std::atomic<bool> is_listed = false;
    const std::jthread lister([&] { is_listed = !ListDevices().empty(); });
    while (!is_listed) {
      ASSERT_TRUE(RunInForkedChild([] {
        const accel_device_info* const* infos = nullptr;
        size_t count = 0;
        const Code code = accel_list_devices(&infos, &count);
        return code == Code::kOk || code == Code::kFailedPrecondition;
      }));
    }
  });
}

// Closes descriptors 0, 1 and 2 for its lifetime.
class ScopedClosedStandardStreams {
 public:
  ScopedClosedStandardStreams() {
    for (int fd = 0; fd <= STDERR_FILENO; ++fd) saved_[fd] = dup(fd);
    for (int fd = 0; fd <= STDERR_FILENO; ++fd) close(fd);
  }
  ScopedClosedStandardStreams(const ScopedClosedStandardStreams&) = delete;
  ScopedClosedStandardStreams& operator=(const ScopedClosedStandardStreams&) =
      delete;
  ~ScopedClosedStandardStreams() {
    for (int fd = 0; fd <= STDERR_FILENO; ++fd) dup2(saved_[fd], fd);
  }

 private:
  std::array<int, STDERR_FILENO + 1> saved_;
};

void ExpectStandardStreamsAreClosed() {
  for (int fd = 0; fd <= STDERR_FILENO; ++fd) {
    char byte = 0;
    EXPECT_TRUE(write(fd, &byte, 1) == -1 && errno == EBADF) << fd;
    EXPECT_TRUE(read(fd, &byte, 1) == -1 && errno == EBADF) << fd;
  }
}

TEST(ClosedStreamsTest, FirstCallDoesNotReuseStandardDescriptors) {
  RunInNewProcess([] {
    setenv("ACCEL_TRACE", (testing::TempDir() + "closed.json").c_str(),
           /*replace=*/1);
    const ScopedClosedStandardStreams closed;
    EXPECT_GT(CreateTimeline(0).Export(), STDERR_FILENO);
    ExpectStandardStreamsAreClosed();
  });
}

TEST(ClosedStreamsTest, LaterCallsDoNotReuseStandardDescriptors) {
  RunInNewProcess([] {
    const LiveObjects live;
    const size_t size = live.device.info().granularity;
    const auto run_with_closed_streams = [](auto create_object) {
      const ScopedClosedStandardStreams closed;
      [[maybe_unused]] const auto object = create_object();
      ExpectStandardStreamsAreClosed();
    };
    run_with_closed_streams([&] { return live.timeline.Export(); });
    run_with_closed_streams(
        [&] { return live.device.CreatePhysicalMemory(size); });
    const PhysicalMemory memory =
        live.device.CreatePhysicalMemory(size, {.shareable = true});
    run_with_closed_streams([&] { return memory.Export(); });
  });
}

TEST(ProcessTest, StaticDestructorMayJoinABlockedThread) {
  RunInNewProcess([] {
    static std::jthread joined_at_exit;
    static const LiveObjects* const live = new LiveObjects;
    live->stream.Wait({.semaphore = live->timeline,
                       .value = 1,
                       .timeout = std::chrono::milliseconds(150)});
    joined_at_exit = std::jthread([] {
      if (!conformance::Throws([] { live->stream.Synchronize(); },
                               Code::kDeadlineExceeded)) {
        _exit(1);
      }
    });
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
  });
}

TEST(ProcessTest, ForkedChildIsRejectedAfterCreatingOnlyASemaphore) {
  RunInNewProcess([] {
    const Semaphore mutex = CreateKeyedMutex(0);
    EXPECT_TRUE(RunInForkedChild([&] {
      return conformance::Throws([&] { mutex.Wait(0); },
                                 Code::kFailedPrecondition);
    }));
  });
}

TEST(ProcessTest, StaticDestructorMayCallAccel) {
  RunInNewProcess([] {
    // Constructed before accel starts, and so destroyed after its exit handler.
    static struct CallsInDestructor {
      ~CallsInDestructor() {  // NOLINT(bugprone-exception-escape): that fails
                              // the test too.
        const Stream& stream = live->stream;
        stream.Wait({.semaphore = live->timeline,
                     .value = 1,
                     .timeout = std::chrono::milliseconds(1)});
        if (!conformance::Throws([&] { live->device.Synchronize(); },
                                 Code::kDeadlineExceeded)) {
          _exit(1);
        }
      }
      std::optional<LiveObjects> live;
    } instance;
    instance.live.emplace();
  });
}

}  // namespace
}  // namespace accel
