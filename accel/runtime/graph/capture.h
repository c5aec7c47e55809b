#ifndef ACCEL_RUNTIME_GRAPH_CAPTURE_H_
#define ACCEL_RUNTIME_GRAPH_CAPTURE_H_

#include <memory>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "accel/accel.h"
#include "accel/plugin.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/queue/reclaimer.h"
#include "accel/support/mutex.h"

namespace accel::core {

// Records the native calls of a device's graphs on private streams. A library
// may return to the stream that it was last given, so those streams live as
// long as the device. Thread-safe.
class CaptureStreams {
 public:
  explicit CaptureStreams(Device& device) : device_(device) {}
  ~CaptureStreams();

  // Records what `call` submits. Returns null if the vendor or `call` does not
  // allow that. The caller holds no lock.
  std::shared_ptr<accel_native_capture_s> TryCapture(
      const accel_native_call& call);

 private:
  absl::StatusOr<accel_native_stream> AcquireStream();
  void ReleaseStream(accel_native_stream stream);

  Device& device_;
  Mutex mutex_;
  std::vector<accel_native_stream> idle_ ABSL_GUARDED_BY(mutex_);
};

// Owns the plugin's object `native`. Calls `destroy` once the last reference is
// gone and the work that may use it has finished.
template <typename T>
std::shared_ptr<T> AdoptNative(
    Device& device, T* native,
    void (*accel_plugin::*destroy)(accel_native_device, T*)) {
  const auto release = [device = device.shared_from_this(),
                        destroy](T* object) { device->Call(destroy, object); };
  return {MakeReclaimed<std::unique_ptr<T, decltype(release)>>(device, native,
                                                               release),
          native};
}

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_GRAPH_CAPTURE_H_
