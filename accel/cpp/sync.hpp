// Part of accel/accel.hpp: events and semaphores.

#ifndef ACCEL_CPP_SYNC_HPP_
#define ACCEL_CPP_SYNC_HPP_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <ostream>
#include <tuple>
#include <utility>
#include <vector>

#include "accel/accel.h"
#include "accel/cpp/descriptors.hpp"
#include "accel/cpp/error.hpp"
#include "accel/cpp/timeout.hpp"
#include "accel/cpp/value.hpp"

namespace accel {

// A point in a stream that can be waited for or timed. It refers to its latest
// Stream::Record(), and is complete if there was none. If a failed stream drops
// the recording, querying or waiting throws that stream's error.
class Event : public internal::Unique<accel_event, accel_event_destroy> {
 public:
  using Unique::Unique;

  // Returns whether the event is complete, without blocking.
  bool IsComplete() const {
    return internal::GetOutput<bool>(__func__, accel_event_query, handle());
  }

  // Blocks until the event is complete.
  void Synchronize() const {
    internal::Check(accel_event_synchronize(handle()), __func__);
  }

  // Blocks until the event is complete. Returns false if `timeout` elapses
  // first.
  bool Wait(Timeout timeout) const {
    return internal::GetOutput<bool>(__func__, accel_event_wait, handle(),
                                     timeout.count());
  }

  // Returns the vendor's event, which is valid until this event is recorded
  // again or destroyed, and may be null if it is complete. Blocks if the
  // recording is deferred. Requires `native_streams`.
  void* native() const {
    return internal::GetOutput<void*>(__func__, accel_event_get_native,
                                      handle());
  }

  // Blocks until `start` and this event are complete, and returns the device
  // time between them. Throws kInvalidArgument if either is not timed or their
  // devices differ, and kFailedPrecondition if either was never recorded.
  std::chrono::nanoseconds ElapsedSince(const Event& start) const {
    return std::chrono::nanoseconds(internal::GetOutput<int64_t>(
        __func__, accel_event_elapsed, start.handle(), handle()));
  }
};

// A timeline, a keyed mutex, or an imported semaphore.
//
// If a signal is dropped, or the holder of a keyed mutex fails, the semaphore
// fails permanently and unsatisfied waits throw kAborted. Only streams can use
// an imported semaphore: these methods throw kUnimplemented for it.
class Semaphore
    : public internal::Shared<accel_semaphore, accel_semaphore_destroy> {
 public:
  using Shared::Shared;

  // Returns the timeline's current value. Throws kAborted if it has failed, and
  // kInvalidArgument for a keyed mutex.
  uint64_t value() const {
    return internal::GetOutput<uint64_t>(__func__, accel_semaphore_get_value,
                                         handle());
  }

  // Sets a timeline to `value`, or releases a keyed mutex with `value` as the
  // key.
  //
  // Throws kInvalidArgument if `value` is less than the timeline's value, and
  // kFailedPrecondition if the keyed mutex is not acquired, or the timeline
  // wraps a file descriptor or functions without `signal`.
  void Signal(uint64_t value) const {
    internal::Check(accel_semaphore_signal(handle(), value), __func__);
  }

  // Blocks until a timeline reaches `value`, or a keyed mutex is acquired with
  // `value` as the key. Returns false if `timeout` elapses first.
  bool Wait(uint64_t value, Timeout timeout = kForever) const {
    return internal::GetOutput<bool>(__func__, accel_semaphore_wait, handle(),
                                     value, timeout.count());
  }

  // Returns a new file descriptor for OpenSemaphore() in any process. Throws
  // kFailedPrecondition if the timeline wraps functions or a file descriptor.
  int Export() const {
    return internal::GetOutput<int>(__func__, accel_semaphore_export, handle());
  }

  // Prints the handle of `self` to `out`.
  friend std::ostream& operator<<(std::ostream& out, const Semaphore& self) {
    return out << "Semaphore(" << self.handle() << ')';
  }
};

// Creates a timeline: a 64-bit counter that starts at `value`, never decreases,
// and belongs to no device.
inline Semaphore CreateTimeline(uint64_t value = 0) {
  return Semaphore(internal::GetOutput<accel_semaphore>(
      __func__, accel_timeline_create, value));
}

// Creates a keyed mutex that is initially released with `key`. It can only be
// acquired with the key that it was last released with.
inline Semaphore CreateKeyedMutex(uint64_t key = 0) {
  return Semaphore(internal::GetOutput<accel_semaphore>(
      __func__, accel_keyed_mutex_create, key));
}

// Opens the semaphore that was exported as `fd`. Throws kInvalidArgument unless
// `fd` is from Semaphore::Export().
inline Semaphore OpenSemaphore(int fd) {
  return Semaphore(
      internal::GetOutput<accel_semaphore>(__func__, accel_semaphore_open, fd));
}

// Creates a timeline that advances from 0 to 1 once `fd` is readable. No data
// is read. Throws kInvalidArgument if `fd` is not open.
inline Semaphore TimelineFromFd(int fd) {
  return Semaphore(internal::GetOutput<accel_semaphore>(
      __func__, accel_timeline_from_fd, fd));
}

// Functions that access another API's counter. They may be called concurrently
// from any thread, and must not call accel. An exception fails the timeline.
struct TimelineFunctions {
  // Returns the counter's current value.
  std::function<uint64_t()> query = {};
  // Blocks until the counter reaches `value` or `timeout` has elapsed.
  std::function<void(uint64_t value, std::chrono::nanoseconds timeout)> wait =
      {};
  // Sets the counter to `value`. Optional if accel only waits.
  std::function<void(uint64_t value)> signal = {};
};

// Creates a timeline that is implemented by `functions`, which it owns. Throws
// kInvalidArgument if `query` or `wait` is empty.
inline Semaphore WrapTimeline(TimelineFunctions functions) {
  using Self = const TimelineFunctions*;
  auto owned = std::make_unique<TimelineFunctions>(std::move(functions));
  accel_timeline_callbacks callbacks = {.user_data = owned.get()};
  callbacks.release = [](void* self) { delete static_cast<Self>(self); };
  if (owned->query) {
    callbacks.query = [](void* self, uint64_t* value) {
      return internal::Catch(
          [=] { *value = static_cast<Self>(self)->query(); });
    };
  }
  if (owned->wait) {
    callbacks.wait = [](void* self, uint64_t value, int64_t timeout) {
      return internal::Catch([=] {
        static_cast<Self>(self)->wait(value, std::chrono::nanoseconds(timeout));
      });
    };
  }
  if (owned->signal) {
    callbacks.signal = [](void* self, uint64_t value) {
      return internal::Catch([=] { static_cast<Self>(self)->signal(value); });
    };
  }
  const auto handle = internal::GetOutput<accel_semaphore>(
      __func__, accel_timeline_wrap, &callbacks);
  std::ignore = owned.release();
  return Semaphore(handle);
}

// A point that is reached once `timeline` is at least `value`.
struct TimelinePoint {
  Semaphore timeline = {};
  uint64_t value = 0;
};

namespace internal {

// Calls `function`, accel_timelines_wait_all or accel_timelines_wait_any.
template <typename Result>
Result WaitForPoints(const char* caller, auto function,
                     Span<TimelinePoint> points, Timeout timeout) {
  std::vector<accel_timeline_point> converted;
  converted.reserve(points.size());
  for (const TimelinePoint& point : points) {
    converted.push_back({point.timeline.handle(), point.value});
  }
  return GetOutput<Result>(caller, function, converted.data(), converted.size(),
                           timeout.count());
}

}  // namespace internal

// Blocks until all `points` are reached. Returns false if `timeout` elapses
// first. Throws kInvalidArgument for a keyed mutex or an imported semaphore,
// and a timeline's error as soon as that timeline fails.
inline bool WaitAll(Span<TimelinePoint> points, Timeout timeout = kForever) {
  return internal::WaitForPoints<bool>(__func__, accel_timelines_wait_all,
                                       points, timeout);
}

// Blocks until one of `points` is reached, and returns its index, or nullopt if
// `timeout` elapses first. Throws as WaitAll() does, and kInvalidArgument if
// `points` is empty.
inline std::optional<size_t> WaitAny(Span<TimelinePoint> points,
                                     Timeout timeout = kForever) {
  const auto index = internal::WaitForPoints<size_t>(
      __func__, accel_timelines_wait_any, points, timeout);
  return index == points.size() ? std::nullopt : std::optional(index);
}

// The parameters of Stream::Wait().
struct WaitDesc {
  Semaphore semaphore = {};
  // For a timeline: the value to wait for.
  uint64_t value = 0;
  // For a keyed mutex: the key to acquire it with.
  uint64_t key = 0;
  // Measured from when the stream's earlier work finishes.
  Timeout timeout = kForever;
};

}  // namespace accel

template <>
struct std::hash<accel::Semaphore> {
  size_t operator()(const accel::Semaphore& semaphore) const {
    return std::hash<accel_semaphore>()(semaphore.handle());
  }
};

ACCEL_DEFINE_VALUE(namespace accel, WaitDesc, ACCEL_FIELD(semaphore),
                   ACCEL_FIELD(value), ACCEL_FIELD(key), ACCEL_FIELD(timeout));

#endif  // ACCEL_CPP_SYNC_HPP_
