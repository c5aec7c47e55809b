#include "accel/runtime/graph/capture.h"

#include <memory>

#include "absl/status/statusor.h"
#include "accel/accel.h"
#include "accel/plugin.h"
#include "accel/runtime/device/device.h"
#include "accel/support/mutex.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

absl::StatusOr<std::shared_ptr<accel_native_capture_s>> CaptureCall(
    Device& device, accel_native_stream stream, const accel_native_call& call) {
  ACCEL_ASSIGN_OR_RETURN(const accel_native_handles handles,
                         device.GetNativeHandles(stream));
  accel_code code = ACCEL_OK;
  auto body = [&] {
    const char* ignored = "";
    code = call.function(call.user_data, ACCEL_OK, &handles, &ignored);
  };
  const auto run = [](void* self) { (*static_cast<decltype(body)*>(self))(); };
  ACCEL_ASSIGN_OR_RETURN(
      accel_native_capture native,
      device.Get<accel_native_capture>(&accel_plugin::capture_native, stream,
                                       +run, static_cast<void*>(&body)));
  const auto capture =
      AdoptNative(device, native, &accel_plugin::destroy_capture);
  return code == ACCEL_OK ? capture : nullptr;
}

}  // namespace

CaptureStreams::~CaptureStreams() {
  for (accel_native_stream stream : idle_) {
    device_.Call(&accel_plugin::destroy_stream, stream);
  }
}

std::shared_ptr<accel_native_capture_s> CaptureStreams::TryCapture(
    const accel_native_call& call) {
  if (!call.capture || !device_.properties().native_streams ||
      !device_.Has(&accel_plugin::capture_native)) {
    return nullptr;
  }
  const absl::StatusOr<accel_native_stream> stream = AcquireStream();
  if (!stream.ok()) return nullptr;
  auto capture = CaptureCall(device_, *stream, call).value_or(nullptr);
  ReleaseStream(*stream);
  return capture;
}

absl::StatusOr<accel_native_stream> CaptureStreams::AcquireStream() {
  const MutexLock lock(mutex_);
  if (idle_.empty()) {
    return device_.Get<accel_native_stream>(&accel_plugin::create_stream, 0);
  }
  accel_native_stream stream = idle_.back();
  idle_.pop_back();
  return stream;
}

void CaptureStreams::ReleaseStream(accel_native_stream stream) {
  // A failed capture can leave the stream in capture mode.
  if (device_.Has(&accel_plugin::is_capturing) &&
      device_.Get<bool>(&accel_plugin::is_capturing, stream).value_or(true)) {
    device_.Call(&accel_plugin::destroy_stream, stream);
    return;
  }
  const MutexLock lock(mutex_);
  idle_.push_back(stream);
}

}  // namespace accel::core
