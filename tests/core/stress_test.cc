// Random programs of waits, signals, timeouts and destruction on several
// backends and host threads, against a model that runs them one step at a time.
//
// A program is a list of steps. Each waits only for an earlier step, so none
// deadlocks, but each actor has its own thread and so waits come before their
// signals as often as after. STRESS_STEPS sets the length of the run.

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <random>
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

constexpr size_t kActorCount = 6;
constexpr size_t kStepsInProgram = 300;
// The device of each actor; the rest are host threads. `null` runs no commands.
constexpr std::array kDevices = {"cpu:0", "cpu:0", "cpu:1", "null"};
constexpr size_t kNullActor = 3;

struct Step {
  size_t actor;
  // The value that it signals on its actor's timeline.
  uint64_t value = 0;
  // The index of the step that it waits for, or its own index if none.
  size_t dependency;
  bool has_timeout;
  // Whether it first enqueues a wait that times out.
  bool times_out = false;
  // Whether it also acquires the keyed mutex, or uses and frees a buffer.
  bool takes_mutex;
  bool frees_buffer;
  // Whether the model expects it to run.
  bool should_run = true;
};

std::vector<Step> MakeProgram(std::mt19937& random) {
  const auto one_in = [&](uint32_t n) { return random() % n == 0; };
  std::vector<Step> steps;
  std::array<uint64_t, kActorCount> values = {};
  std::array<bool, kActorCount> has_failed = {};
  for (size_t i = 0; i < kStepsInProgram; ++i) {
    Step step = {.actor = random() % kActorCount,
                 .dependency = i,
                 .has_timeout = one_in(3),
                 .takes_mutex = one_in(8),
                 .frees_buffer = one_in(8)};
    const bool is_host = step.actor >= kDevices.size();
    step.value = values[step.actor] += 1 + random() % 3;
    if (i > 0 && !one_in(4)) {
      step.dependency = i - 1 - random() % std::min<size_t>(i, 12);
    }
    step.times_out = !is_host && i > kStepsInProgram / 2 && one_in(150);
    step.should_run =
        !has_failed[step.actor] && !step.times_out &&
        (step.dependency == i || steps[step.dependency].should_run);
    // A host thread continues after an error; a stream drops its later steps.
    if (is_host) step.should_run = true;
    has_failed[step.actor] = !step.should_run;
    steps.push_back(step);
  }
  return steps;
}

class ProgramRunner {
 public:
  ProgramRunner(const std::vector<Device>& devices, std::vector<Step> steps)
      : devices_(devices),
        steps_(std::move(steps)),
        flags_(devices[0].AllocateHost(2 * steps_.size())) {
    std::fill_n(flags_.data(), flags_.size(), std::byte{0});
    for (Semaphore& timeline : timelines_) timeline = CreateTimeline(0);
  }

  // Returns the number of API calls made.
  size_t RunAndCheck() {
    {
      std::array<std::jthread, kActorCount> threads;
      for (size_t actor = 0; actor < kActorCount; ++actor) {
        threads[actor] = std::jthread(&ProgramRunner::RunActor, this, actor);
      }
    }
    size_t expected_acquire_count = 0;
    for (size_t i = 0; i < steps_.size(); ++i) {
      ExpectOutcome(i);
      if (!SetsFlag(i)) continue;
      const Step& step = steps_[i];
      EXPECT_EQ(flag(i), std::byte{step.should_run}) << "step " << i;
      EXPECT_EQ(copied_flag(i), std::byte{step.should_run && CopiesFlag(i)})
          << "step " << i;
    }
    for (const Step& step : steps_) {
      expected_acquire_count += step.should_run && step.takes_mutex;
    }
    EXPECT_TRUE(mutex_.Wait(0, kTestTimeout));
    EXPECT_EQ(acquire_count_, expected_acquire_count);
    return call_count_;
  }

 private:
  // Step `i` sets its flag, and copies the flag of the step that it waited for.
  std::byte& flag(size_t i) const { return flags_.data()[2 * i]; }
  std::byte& copied_flag(size_t i) const { return flags_.data()[2 * i + 1]; }
  bool SetsFlag(size_t i) const { return steps_[i].actor != kNullActor; }
  bool CopiesFlag(size_t i) const {
    const size_t dependency = steps_[i].dependency;
    return dependency != i && SetsFlag(dependency) &&
           steps_[dependency].should_run;
  }

  void ExpectOutcome(size_t i) const {
    const Step& step = steps_[i];
    const Semaphore& timeline = timelines_[step.actor];
    const auto wait = [&] {
      if (i % 2 == 0) return timeline.Wait(step.value, kTestTimeout);
      return WaitAll({{timeline, step.value}}, kTestTimeout);
    };
    if (step.should_run) {
      EXPECT_TRUE(wait()) << "step " << i;
    } else {
      EXPECT_ERROR(wait(), Code::kAborted) << "step " << i;
    }
  }

  void RunActor(size_t actor) {
    // The stream is destroyed with its work still queued or deferred.
    const Stream stream =
        actor < devices_.size() ? devices_[actor].CreateStream() : Stream();
    for (size_t i = 0; i < steps_.size(); ++i) {
      if (steps_[i].actor != actor) continue;
      stream ? Enqueue(stream, i) : RunOnHost(i);
    }
  }

  void RunOnHost(size_t i) {
    const Step& step = steps_[i];
    if (step.dependency != i) ExpectOutcome(step.dependency);
    if (CopiesFlag(i)) copied_flag(i) = flag(step.dependency);
    flag(i) = std::byte{1};
    if (step.takes_mutex) {
      ASSERT_TRUE(mutex_.Wait(0, kTestTimeout));
      ++acquire_count_;
      mutex_.Signal(0);
    }
    timelines_[step.actor].Signal(step.value);
    call_count_ += 1 + (step.dependency != i) + 2 * step.takes_mutex;
  }

  void Enqueue(const Stream& stream, size_t i) {
    const Step& step = steps_[i];
    if (step.times_out) {
      stream.Wait({.semaphore = CreateTimeline(0),
                   .value = 1,
                   .timeout = std::chrono::microseconds(100)});
    }
    if (step.dependency != i) {
      const Step& earlier = steps_[step.dependency];
      stream.Wait({.semaphore = timelines_[earlier.actor],
                   .value = earlier.value,
                   .timeout = step.has_timeout ? kTestTimeout : kForever});
    }
    if (SetsFlag(i)) {
      if (CopiesFlag(i)) {
        stream.Copy(&copied_flag(i), &flag(step.dependency), 1);
      }
      stream.Memset({.dst = &flag(i), .width = 1, .value = 1});
    }
    if (step.frees_buffer) {
      const Buffer scratch = devices_[step.actor].Allocate(4096);
      stream.Memset({.dst = scratch.data(), .width = scratch.size()});
    }
    if (step.takes_mutex) {
      stream.Wait({.semaphore = mutex_, .key = 0});
      stream.Call([this] { ++acquire_count_; });
      stream.Signal(mutex_, 0);
    }
    stream.Signal(timelines_[step.actor], step.value);
    call_count_ += 1 + (step.dependency != i) + SetsFlag(i) +
                   3 * step.frees_buffer + 3 * step.takes_mutex;
  }

  const std::vector<Device>& devices_;
  const std::vector<Step> steps_;
  const Buffer flags_;
  std::array<Semaphore, kActorCount> timelines_;
  const Semaphore mutex_ = CreateKeyedMutex(0);
  // Guarded only by `mutex_`.
  size_t acquire_count_ = 0;
  std::atomic<size_t> call_count_ = 0;
};

TEST(StressTest, RandomProgramsMatchTheModel) {
  const char* variable = std::getenv("STRESS_STEPS");
  const size_t steps = variable == nullptr ? 6000 : std::stoul(variable);
  std::vector<Device> devices;
  devices.reserve(kDevices.size());
  for (const char* name : kDevices) devices.push_back(OpenDevice(name));

  size_t call_count = 0;
  for (uint32_t seed = 0; seed < steps / kStepsInProgram; ++seed) {
    std::mt19937 random(seed);
    call_count += ProgramRunner(devices, MakeProgram(random)).RunAndCheck();
    ASSERT_FALSE(HasFailure()) << "seed " << seed;
  }
  std::cout << call_count << " operations\n";
}

}  // namespace
}  // namespace accel
