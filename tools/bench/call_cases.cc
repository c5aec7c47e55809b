// Benchmarks of the calls other than fills, copies, launches and graphs, from
// one thread and from several that each have their own objects.

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <future>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "accel/accel.hpp"
#include "tools/bench/baseline.h"
#include "tools/bench/cases.h"
#include "tools/bench/shapes.h"
#include "tools/bench/timing.h"

namespace accel::bench {
namespace {

// The accel objects of one thread.
struct ThreadObjects {
  ThreadObjects(const Device& opened, size_t bytes)
      : device(opened), size(bytes) {
    stream.Memset({.dst = buffer.data(), .width = 1});
    stream.Record(event);
    stream.Synchronize();
  }

  const Device& device;
  const size_t size;
  const Stream stream = device.CreateStream();
  const Event event = device.CreateEvent({.timed = false});
  const Event timed_event = device.CreateEvent();
  const Buffer buffer = device.Allocate(kKiB);
  AddressRange range;
};

// Performs `call`, and returns whether its result is correct.
bool RunCall(Call call, ThreadObjects& objects) {
  const Device& device = objects.device;
  switch (call) {
    case Call::kCreateStream:
      return static_cast<bool>(device.CreateStream());
    case Call::kCreateEvent:
      return static_cast<bool>(device.CreateEvent());
    case Call::kRecordEvent:
      objects.stream.Record(objects.timed_event);
      return true;
    case Call::kWaitEvent:
      objects.stream.WaitEvent(objects.event);
      return true;
    case Call::kQueryEvent:
      return objects.event.IsComplete();
    case Call::kQueryStream:
      return objects.stream.IsIdle();
    case Call::kSynchronize:
      objects.stream.Synchronize();
      return true;
    case Call::kCallback: {
      bool was_called = false;
      objects.stream.Call([&] { was_called = true; });
      objects.stream.Synchronize();
      return was_called;
    }
    case Call::kMemoryUsage:
      return device.GetMemoryUsage().total != 0;
    case Call::kQueryPointer:
      return QueryPointer(objects.buffer.data() + 1).base ==
             objects.buffer.data();
    case Call::kAllocate:
      return device.Allocate(objects.size).data() != nullptr;
    case Call::kAllocateHost:
      return device.AllocateHost(objects.size).data() != nullptr;
    case Call::kAllocateFromPool:
      return objects.stream.Allocate(objects.size).data() != nullptr;
    case Call::kCommit:
      if (!objects.range) objects.range = device.Reserve(objects.size);
      objects.range.Commit(0, objects.size);
      objects.range.Unmap(0, objects.size);
      return true;
  }
  return false;
}

// Runs each job on its own thread, repeated to take a few milliseconds.
class ThreadGroup {
 public:
  ThreadGroup(std::vector<Job> jobs, Job attach)
      : jobs_(std::move(jobs)), attach_(std::move(attach)) {
    using Clock = std::chrono::steady_clock;
    if (!jobs_.front()) return;
    for (Run(); repeat_count_ < 1 << 20; repeat_count_ *= 4) {
      const Clock::time_point start = Clock::now();
      Run();
      if (Clock::now() - start > std::chrono::milliseconds(2)) break;
    }
  }

  bool has_jobs() const { return static_cast<bool>(jobs_.front()); }
  int repeat_count() const { return repeat_count_; }

  void Run() const {
    const auto work = [this](const Job& job) {
      attach_();
      for (int i = 0; i < repeat_count_; ++i) job();
    };
    std::vector<std::future<void>> others;
    for (size_t i = 1; i < jobs_.size(); ++i) {
      others.push_back(
          std::async(std::launch::async, work, std::cref(jobs_[i])));
    }
    work(jobs_.front());
    for (std::future<void>& other : others) other.get();
  }

 private:
  const std::vector<Job> jobs_;
  const Job attach_;
  int repeat_count_ = 1;
};

CaseResult TimeCall(const BenchmarkContext& context, Call call, size_t size,
                    size_t thread_count) {
  if (!FitsOnDevice(context, 4 * thread_count * size)) return SkipTooLarge();
  if (call == Call::kCommit && !context.device.info().virtual_memory) {
    return {.skip_reason = "no virtual memory"};
  }
  std::atomic<bool> is_correct = true;
  std::vector<Job> accel_jobs;
  std::vector<Job> baseline_jobs;
  for (size_t i = 0; i < thread_count; ++i) {
    accel_jobs.emplace_back(
        [&, objects = std::make_shared<ThreadObjects>(context.device, size)] {
          if (!RunCall(call, *objects)) is_correct = false;
        });
    baseline_jobs.push_back(context.baseline->MakeCall(call, size));
  }
  const ThreadGroup accel_threads(std::move(accel_jobs), [] {});
  const ThreadGroup baseline_threads(std::move(baseline_jobs),
                                     [&] { context.baseline->AttachThread(); });

  // Includes the time that accel takes to destroy objects in the background.
  const PreparedJob accel_job = {[] {},
                                 [&] {
                                   accel_threads.Run();
                                   context.device.Synchronize();
                                 }};
  const PreparedJob baseline_job = {[] {}, [&] { baseline_threads.Run(); }};
  Times times =
      CompareTimes(context, accel_job,
                   baseline_threads.has_jobs() ? baseline_job : PreparedJob());
  times.accel_us /= accel_threads.repeat_count();
  if (times.baseline_us.has_value()) {
    *times.baseline_us /= baseline_threads.repeat_count();
  }
  return {times, is_correct};
}

struct CallCase {
  const char* name;
  Call call;
  size_t size = 0;
};

constexpr std::array kCalls = {
    CallCase{"create and destroy a stream", Call::kCreateStream},
    CallCase{"create and destroy an event", Call::kCreateEvent},
    CallCase{"record a timed event", Call::kRecordEvent},
    CallCase{"wait for a complete event", Call::kWaitEvent},
    CallCase{"query a complete event", Call::kQueryEvent},
    CallCase{"query an idle stream", Call::kQueryStream},
    CallCase{"synchronize an idle stream", Call::kSynchronize},
    CallCase{"host callback and wait", Call::kCallback},
    CallCase{"memory usage", Call::kMemoryUsage},
    CallCase{"query a pointer", Call::kQueryPointer},
    CallCase{"allocate and free 4 KiB", Call::kAllocate, 4 * kKiB},
    CallCase{"allocate and free 256 MiB", Call::kAllocate, 256 * kMiB},
    CallCase{"pin and free 4 KiB", Call::kAllocateHost, 4 * kKiB},
    CallCase{"pin and free 64 MiB", Call::kAllocateHost, 64 * kMiB},
    CallCase{"pool, 4 KiB", Call::kAllocateFromPool, 4 * kKiB},
    CallCase{"pool, 256 MiB", Call::kAllocateFromPool, 256 * kMiB},
    CallCase{"commit and unmap 2 MiB", Call::kCommit, 2 * kMiB},
    CallCase{"commit and unmap 256 MiB", Call::kCommit, 256 * kMiB},
};

}  // namespace

void AddCallCases(std::vector<Case>& cases) {
  for (const size_t thread_count : {1, 8}) {
    for (const CallCase& call_case : kCalls) {
      cases.push_back({thread_count == 1 ? "call" : "call x8", call_case.name,
                       [=](const BenchmarkContext& context) {
                         return TimeCall(context, call_case.call,
                                         call_case.size, thread_count);
                       }});
    }
  }
}

}  // namespace accel::bench
