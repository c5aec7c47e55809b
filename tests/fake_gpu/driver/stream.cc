#include "tests/fake_gpu/driver/stream.h"

#include <chrono>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include "tests/fake_gpu/driver/capture.h"
#include "tests/fake_gpu/driver/handles.h"
#include "tests/fake_gpu/driver/kernel_fault.h"
#include "tests/fake_gpu/machine.h"

namespace accel::fake_gpu {

Marker::Marker(const Stream& stream, bool timed)
    : context_(&stream.context()),
      native_(CheckOk(GetHostDevice().RecordEvent(stream.native(), timed)),
              [](accel_native_event event) {
                GetHostDevice().ReleaseEvent(event);
              }) {}

Result Marker::Query() const {
  RETURN_IF_FAILED(context_->sticky_error);
  return CheckOk(GetHostDevice().QueryEvent(native())) ? kSuccess : kNotReady;
}

Result Marker::Wait() const {
  if (!AreKernelFaultsCaught()) {
    CheckOk(GetHostDevice().SynchronizeEvent(native()));
  }
  while (Query().code == kNotReady.code) {
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  return Query();
}

Stream::Stream(Context& context)
    : context_(context), native_(CheckOk(GetHostDevice().CreateStream(0))) {}

Stream::~Stream() {
  // After a fault, the host device's stream never completes.
  if (Marker(*this, /*timed=*/false).Wait().ok()) {
    GetHostDevice().DestroyStream(native_);
  }
}

Result Stream::Submit(Command command) {
  RETURN_IF_FAILED(context_.sticky_error);
  if (GetCaptureStatus(*this) == CaptureStatus::kNone) return command(*this);
  return CaptureCommand(*this, std::move(command));
}

Result Stream::Query() const {
  if (InvalidateCapture(*this)) return kCaptureUnsupported;
  return Marker(*this, /*timed=*/false).Query();
}

Result Stream::Synchronize() const {
  if (InvalidateCapture(*this)) return kCaptureUnsupported;
  return Marker(*this, /*timed=*/false).Wait();
}

void Stream::KeepAlive(std::shared_ptr<void> object) {
  const std::lock_guard lock(mutex_);
  while (!kept_alive_.empty() && kept_alive_.front().first.Query().ok()) {
    kept_alive_.pop_front();
  }
  kept_alive_.emplace_back(Marker(*this, /*timed=*/false), std::move(object));
}

std::shared_ptr<Stream> GetStream(const void* handle) {
  return handle == nullptr ? GetCurrentContext()->default_stream
                           : Handles<Stream>::Get(handle);
}

Result SynchronizeDevice(int device) {
  auto streams = Handles<Stream>::GetAll();
  streams.push_back(GetPrimaryContext(device).default_stream);
  for (const auto& stream : streams) {
    if (stream->context().device != device) continue;
    RETURN_IF_FAILED(Marker(*stream, /*timed=*/false).Wait());
  }
  return kSuccess;
}

}  // namespace accel::fake_gpu
