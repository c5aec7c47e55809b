// Tests semaphores shared with another process, API or file descriptor.

#include <fcntl.h>
#include <spawn.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "accel/accel.hpp"
#include "gtest/gtest.h"
#include "tests/conformance/errors.h"

namespace accel {
namespace {

using conformance::kTestTimeout;
using std::chrono::milliseconds;

class RemoteSemaphoreTest : public testing::Test {
 protected:
  ~RemoteSemaphoreTest() override {
    if (peer_ != 0) KillPeer();
  }

  // Starts semaphore_peer.cc on `semaphore`.
  void StartPeer(const Semaphore& semaphore, std::string script) {
    const int fd = semaphore.Export();
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fd, STDIN_FILENO);
    std::string program = "tests/core/semaphore_peer";
    const std::array<char*, 3> argv = {program.data(), script.data(), nullptr};
    ASSERT_EQ(
        posix_spawn(&peer_, argv[0], &actions, nullptr, argv.data(), environ),
        0);
    posix_spawn_file_actions_destroy(&actions);
    close(fd);
  }

  int WaitForPeerExit() {
    int status = -1;
    waitpid(std::exchange(peer_, 0), &status, 0);
    return status;
  }

  void KillPeer() {
    kill(peer_, SIGKILL);
    WaitForPeerExit();
  }

  // Returns once the peer has acquired `mutex`, which was released with `key`.
  static void WaitUntilAcquired(const Semaphore& mutex, uint64_t key) {
    while (mutex.Wait(key, milliseconds(0))) {
      mutex.Signal(key);
      std::this_thread::sleep_for(milliseconds(5));
    }
  }

  const Device device_ = OpenDevice("cpu");
  const Stream stream_ = device_.CreateStream();
  pid_t peer_ = 0;
};

TEST_F(RemoteSemaphoreTest, TimelineWorksAcrossProcesses) {
  const Semaphore timeline = CreateTimeline(1);
  // This wait precedes the export.
  stream_.Wait({.semaphore = timeline, .value = 2});
  stream_.Signal(timeline, 3);
  StartPeer(timeline, "wait 1 signal 2 wait 3 signal 4 wait 5 signal 6");
  ASSERT_TRUE(timeline.Wait(4, kTestTimeout));
  EXPECT_ERROR(timeline.Signal(3), Code::kInvalidArgument);
  timeline.Signal(5);
  EXPECT_EQ(WaitForPeerExit(), 0);
  EXPECT_EQ(timeline.value(), 6);
}

TEST_F(RemoteSemaphoreTest, FailurePropagatesAcrossProcesses) {
  const Semaphore timeline = CreateTimeline(0);
  StartPeer(timeline, "signal 1 fail 0 signal 2");
  EXPECT_ERROR(timeline.Wait(2, kTestTimeout), Code::kAborted,
               "another process");
  EXPECT_TRUE(timeline.Wait(1));
}

TEST_F(RemoteSemaphoreTest, KeyedMutexWorksAcrossProcesses) {
  const Semaphore mutex = CreateKeyedMutex(0);
  ASSERT_TRUE(mutex.Wait(0));
  StartPeer(mutex, "acquire 1 signal 2 acquire 3 signal 4");
  mutex.Signal(1);
  stream_.Wait({.semaphore = mutex, .key = 2});
  stream_.Signal(mutex, 3);
  // A process that exits after its release does not abandon the mutex.
  EXPECT_EQ(WaitForPeerExit(), 0);
  EXPECT_TRUE(mutex.Wait(4, milliseconds(0)));
}

TEST_F(RemoteSemaphoreTest, KillingTheOwnerAbandonsTheKeyedMutex) {
  const Semaphore mutex = CreateKeyedMutex(0);
  stream_.Wait({.semaphore = mutex, .key = 1});
  // The peer's forked child outlives it, and must not count as the owner.
  StartPeer(mutex, "fork 0 acquire 0 sleep 0");
  WaitUntilAcquired(mutex, 0);
  EXPECT_FALSE(mutex.Wait(1, milliseconds(1)));
  KillPeer();
  EXPECT_ERROR(stream_.Synchronize(), Code::kAborted, "abandoned");
  EXPECT_ERROR(mutex.Wait(1, milliseconds(0)), Code::kAborted);
}

TEST_F(RemoteSemaphoreTest, KillingAPeerWithAQueuedSignalFailsTheTimeline) {
  const Semaphore timeline = CreateTimeline(0);
  stream_.Wait({.semaphore = timeline, .value = 3});
  StartPeer(timeline, "wait 2 signal 3 host_signal 1 sleep 0");
  ASSERT_TRUE(timeline.Wait(1, kTestTimeout));
  EXPECT_FALSE(timeline.Wait(3, milliseconds(30)));
  KillPeer();
  EXPECT_ERROR(stream_.Synchronize(), Code::kAborted, "process exited");
  EXPECT_ERROR(timeline.Wait(3, kTestTimeout), Code::kAborted);
  EXPECT_TRUE(timeline.Wait(1));
}

TEST_F(RemoteSemaphoreTest,
       PeerThatExitsWithAQueuedReleaseAbandonsTheKeyedMutex) {
  const Semaphore mutex = CreateKeyedMutex(0);
  StartPeer(mutex, "acquire 1 signal 2 exit 0");
  EXPECT_EQ(WaitForPeerExit(), 0);
  EXPECT_ERROR(mutex.Wait(2, kTestTimeout), Code::kAborted, "release queued");
}

TEST_F(RemoteSemaphoreTest,
       ClosingAHandleAfterItsSignalDoesNotFailTheTimeline) {
  const Semaphore timeline = CreateTimeline(0);
  const int fd = timeline.Export();
  // More handles than may have a signal queued at the same time.
  constexpr uint64_t kHandleCount = 300;
  for (uint64_t value = 1; value <= kHandleCount; ++value) {
    stream_.Signal(OpenSemaphore(fd), value);
    stream_.Synchronize();
  }
  close(fd);
  EXPECT_FALSE(timeline.Wait(kHandleCount + 1, milliseconds(30)));
  EXPECT_EQ(timeline.value(), kHandleCount);
}

TEST_F(RemoteSemaphoreTest, OpenSemaphoreRejectsOtherFilesAndLeavesThemOpen) {
  const int sealed = memfd_create("other", MFD_ALLOW_SEALING);
  ASSERT_EQ(ftruncate(sealed, 4096), 0);
  fcntl(sealed, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL);
  for (const int fd : {sealed, memfd_create("empty", 0), eventfd(0, 0),
                       open("/dev/null", O_RDONLY)}) {
    EXPECT_ERROR(OpenSemaphore(fd), Code::kInvalidArgument, "not a semaphore");
    EXPECT_EQ(close(fd), 0);
  }
  EXPECT_ERROR(OpenSemaphore(-1), Code::kInvalidArgument, "not open");
  EXPECT_ERROR(TimelineFromFd(-1), Code::kInvalidArgument, "not open");
}

TEST_F(RemoteSemaphoreTest, TimelineFromFdWaitsUntilReadable) {
  const int fd = eventfd(0, 0);
  const Semaphore readable = TimelineFromFd(fd);
  EXPECT_ERROR(readable.Signal(1), Code::kFailedPrecondition);
  EXPECT_ERROR(readable.Export(), Code::kFailedPrecondition);
  stream_.Wait({.semaphore = TimelineFromFd(fd), .value = 1});
  EXPECT_FALSE(readable.Wait(1, milliseconds(2)));
  EXPECT_FALSE(stream_.IsIdle());

  eventfd_write(fd, 7);
  stream_.Synchronize();
  EXPECT_EQ(readable.value(), 1);
  eventfd_t count = 0;
  eventfd_read(fd, &count);
  EXPECT_EQ(count, 7);
  close(fd);
}

TEST_F(RemoteSemaphoreTest, TimelineFromFdAbortsOnHangup) {
  std::array<int, 2> pipe_fds = {};
  ASSERT_EQ(pipe(pipe_fds.data()), 0);
  stream_.Wait({.semaphore = TimelineFromFd(pipe_fds[0]), .value = 1});
  close(pipe_fds[0]);
  close(pipe_fds[1]);
  EXPECT_ERROR(stream_.Synchronize(), Code::kAborted, "hung up");
}

// The timeline of another API.
struct ExternalTimeline {
  void Set(uint64_t next) {
    const std::lock_guard lock(mutex);
    value = next;
    changed.notify_all();
  }

  std::mutex mutex;
  std::condition_variable changed;
  uint64_t value = 0;
};

TEST_F(RemoteSemaphoreTest, WrapTimelineForwardsToAnotherApi) {
  const auto counter = std::make_shared<ExternalTimeline>();
  TimelineFunctions functions = {
      .query =
          [counter] {
            const std::lock_guard lock(counter->mutex);
            if (counter->value == 99) throw Error(Code::kUnavailable, "lost");
            return counter->value;
          },
      .wait =
          [counter](uint64_t value, std::chrono::nanoseconds timeout) {
            std::unique_lock lock(counter->mutex);
            counter->changed.wait_for(lock, timeout,
                                      [&] { return counter->value >= value; });
          }};
  EXPECT_ERROR(WrapTimeline({}), Code::kInvalidArgument);
  EXPECT_ERROR(WrapTimeline(functions).Signal(1), Code::kFailedPrecondition);
  functions.signal = [counter](uint64_t value) { counter->Set(value); };
  const Semaphore timeline = WrapTimeline(functions);

  const Buffer buffer = device_.Allocate(1 << 20);
  stream_.Wait({.semaphore = timeline, .value = 1});
  stream_.Memset({.dst = buffer.data(), .width = buffer.size()});
  stream_.Signal(timeline, 2);
  counter->Set(1);
  // These calls bypass accel, so its own threads must forward the signal.
  functions.wait(2, kTestTimeout);
  EXPECT_EQ(functions.query(), 2);

  stream_.Wait({.semaphore = timeline, .value = 100});
  counter->Set(99);
  EXPECT_ERROR(stream_.Synchronize(), Code::kUnavailable, "query");
}

TEST_F(RemoteSemaphoreTest, WaitAnyAndWaitAllAcceptMixedTimelines) {
  const int fd = eventfd(0, 0);
  const Semaphore a = CreateTimeline(0);
  const Semaphore b = CreateTimeline(0);
  const std::vector<TimelinePoint> points = {
      {a, 1}, {b, 1}, {TimelineFromFd(fd), 1}};
  EXPECT_EQ(WaitAny(points, milliseconds(1)), std::nullopt);
  EXPECT_TRUE(WaitAll({}));
  EXPECT_ERROR(WaitAny({}), Code::kInvalidArgument);

  stream_.Call([&] { b.Signal(1); });
  EXPECT_EQ(WaitAny(points), 1);
  stream_.Signal(a, 1);
  EXPECT_FALSE(WaitAll(points, milliseconds(1)));
  stream_.Call([&] { eventfd_write(fd, 1); });
  EXPECT_TRUE(WaitAll(points));
  stream_.Synchronize();
  close(fd);

  // The first point is never reached, and must not hide the second's failure.
  stream_.Wait({.semaphore = a, .value = 9, .timeout = milliseconds(1)});
  stream_.Signal(b, 2);
  EXPECT_ERROR(WaitAll({{a, 5}, {b, 2}}), Code::kAborted);
  EXPECT_EQ(WaitAny({{b, 2}, {a, 1}}), 1);
}

}  // namespace
}  // namespace accel
