// Events.

#ifndef TESTS_FAKE_GPU_DRIVER_EVENT_H_
#define TESTS_FAKE_GPU_DRIVER_EVENT_H_

#include <memory>
#include <optional>

#include "tests/fake_gpu/driver/context.h"
#include "tests/fake_gpu/driver/result.h"
#include "tests/fake_gpu/driver/stream.h"

namespace accel::fake_gpu {

// Belongs to the context that was current when it was created.
class Event {
 public:
  explicit Event(bool timed) : timed_(timed) {}

  // Whether the latest Record() was part of a capture.
  bool is_captured() const { return is_captured_; }
  // The stream of the latest Record(), or null if it has been destroyed.
  std::shared_ptr<Stream> FindStream() const;

  Result Record(Stream& stream);
  Result Query() const;
  Result Synchronize() const;
  // Makes later work on `stream` wait for the latest Record().
  Result EnqueueWait(Stream& stream) const;
  Result GetTimeSince(const Event& start, float* milliseconds) const;

 private:
  // Fails, and invalidates the capture, if the event was recorded in one.
  Result CheckNotCaptured() const;

  const Context* const context_ = GetCurrentContext();
  const bool timed_;
  std::weak_ptr<Stream> stream_;
  bool is_captured_ = false;
  std::optional<Marker> marker_;
};

}  // namespace accel::fake_gpu

#endif  // TESTS_FAKE_GPU_DRIVER_EVENT_H_
