#include "tests/fake_gpu/driver/event.h"

#include <memory>

#include "tests/fake_gpu/driver/capture.h"
#include "tests/fake_gpu/driver/handles.h"
#include "tests/fake_gpu/machine.h"

namespace accel::fake_gpu {

std::shared_ptr<Stream> Event::FindStream() const {
  std::shared_ptr<Stream> stream = stream_.lock();
  if (stream == nullptr || stream == context_->default_stream) return stream;
  return Handles<Stream>::Find(stream.get());
}

Result Event::Record(Stream& stream) {
  if (context_ != &stream.context()) return kInvalidHandle;
  stream_ = stream.weak_from_this();
  is_captured_ = GetCaptureStatus(stream) != CaptureStatus::kNone;
  marker_.emplace(stream, timed_);
  return kSuccess;
}

Result Event::Query() const {
  RETURN_IF_FAILED(CheckNotCaptured());
  return marker_->Query();
}

Result Event::Synchronize() const {
  RETURN_IF_FAILED(CheckNotCaptured());
  return marker_->Wait();
}

Result Event::EnqueueWait(Stream& stream) const {
  if (is_captured_) {
    Require(FindStream().get() == &stream,
            "no other stream waits for a captured event: it would join the "
            "capture");
    return kSuccess;
  }
  RETURN_IF_FAILED(CheckNotCaptured());
  if (InvalidateCapture(stream)) return kCaptureIsolation;
  CheckOk(GetHostDevice().WaitEvent(stream.native(), marker_->native()));
  return kSuccess;
}

Result Event::GetTimeSince(const Event& start, float* milliseconds) const {
  if (!timed_ || !start.timed_) return kInvalidHandle;
  RETURN_IF_FAILED(start.Query());
  RETURN_IF_FAILED(Query());
  *milliseconds = CheckOk(GetHostDevice().TimeEvents(start.marker_->native(),
                                                     marker_->native())) /
                  1e6;
  return kSuccess;
}

Result Event::CheckNotCaptured() const {
  Require(marker_.has_value(),
          "an event is recorded before it is used: the driver takes it as "
          "complete");
  if (!is_captured_) return kSuccess;
  if (const auto stream = FindStream()) InvalidateCapture(*stream);
  return kCapturedEvent;
}

}  // namespace accel::fake_gpu
