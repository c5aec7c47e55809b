// Streams, and markers of their progress.

#ifndef TESTS_FAKE_GPU_DRIVER_STREAM_H_
#define TESTS_FAKE_GPU_DRIVER_STREAM_H_

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>

#include "accel/plugin.h"
#include "tests/fake_gpu/driver/context.h"
#include "tests/fake_gpu/driver/result.h"

namespace accel::fake_gpu {

// The position in a stream at the time of construction. Copyable.
class Marker {
 public:
  Marker(const Stream& stream, bool timed);

  accel_native_event native() const { return native_.get(); }

  // Returns kNotReady, kSuccess or the sticky error of the stream's context.
  Result Query() const;
  // Blocks until Query() would not return kNotReady, and returns its result.
  Result Wait() const;

 private:
  const Context* context_;
  std::shared_ptr<accel_native_event_s> native_;
};

// Checks its operands, and submits work to the stream's `native()`. A graph may
// run it any number of times.
using Command = std::function<Result(Stream&)>;

class Stream : public std::enable_shared_from_this<Stream> {
 public:
  explicit Stream(Context& context);
  // Waits for the stream's work.
  ~Stream();

  Context& context() const { return context_; }
  // A stream of GetHostDevice().
  accel_native_stream native() const { return native_; }

  // Runs `command`, or adds it to the capture in progress.
  Result Submit(Command command);

  // Both invalidate a capture in progress.
  Result Query() const;
  Result Synchronize() const;

  // Keeps `object` alive until the work submitted so far has finished.
  void KeepAlive(std::shared_ptr<void> object);

 private:
  Context& context_;
  const accel_native_stream native_;

  std::mutex mutex_;
  std::deque<std::pair<Marker, std::shared_ptr<void>>> kept_alive_;
};

// A null `handle` is the default stream of the current context.
std::shared_ptr<Stream> GetStream(const void* handle);

// Waits for every stream of `device`, as freeing and unloading do.
Result SynchronizeDevice(int device);

}  // namespace accel::fake_gpu

#endif  // TESTS_FAKE_GPU_DRIVER_STREAM_H_
