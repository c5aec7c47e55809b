#ifndef ACCEL_RUNTIME_QUEUE_STREAM_CLOCK_H_
#define ACCEL_RUNTIME_QUEUE_STREAM_CLOCK_H_

#include <atomic>
#include <cstdint>

namespace accel::core {

// A logical clock that a stream shares, without a lock, with the allocator that
// orders frees on it.
struct StreamClock {
  // Raises `submitted_time` to `time`.
  void AdvanceSubmittedTime(uint64_t time) {
    uint64_t old = submitted_time;
    while (old < time && !submitted_time.compare_exchange_weak(old, time)) {
    }
  }

  // Counts the allocator's frees.
  std::atomic<uint64_t> now = 0;
  // The latest time whose work is known to finish without the program's help.
  std::atomic<uint64_t> submitted_time = 0;
  // Mirrors NativeQueue::in_native_call().
  std::atomic<bool> in_native_call = false;
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_QUEUE_STREAM_CLOCK_H_
