#ifndef ACCEL_RUNTIME_DEVICE_NATIVE_STREAM_CACHE_H_
#define ACCEL_RUNTIME_DEVICE_NATIVE_STREAM_CACHE_H_

#include <cstdint>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "accel/plugin.h"
#include "accel/support/mutex.h"

namespace accel::core {

class Device;

// A few idle native streams of a device, since drivers are slow to create and
// destroy them. Thread-safe.
class NativeStreamCache {
 public:
  explicit NativeStreamCache(const Device& device) : device_(device) {}

  // Returns a cached stream of `priority`, or else a new one.
  absl::StatusOr<accel_native_stream> Take(int32_t priority = 0);

  // Takes ownership of `stream`, which is idle and has default settings.
  // Returns false, and does not, if the cache is full.
  bool TryAdd(accel_native_stream stream, int32_t priority = 0);

  // Destroys the cached streams.
  void Clear();

 private:
  struct Entry {
    accel_native_stream stream;
    int32_t priority;
  };

  const Device& device_;
  Mutex mutex_;
  std::vector<Entry> entries_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_DEVICE_NATIVE_STREAM_CACHE_H_
