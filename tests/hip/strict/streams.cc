// Streams, events, windows and external semaphores.

#include <memory>
#include <mutex>

#include "tests/fake_gpu/driver/event.h"
#include "tests/fake_gpu/driver/handles.h"
#include "tests/fake_gpu/driver/semaphore.h"
#include "tests/hip/strict/runtime.h"

namespace accel::fake_gpu {
namespace {

// HIP treats an event as captured if its stream is currently capturing.
Result CheckEventStream(const Event& event) {
  const auto stream = event.FindStream();
  Require(stream != nullptr,
          "an event's stream is alive: HIP reads and writes it unchecked");
  return InvalidateCapture(*stream) ? kCapturedEvent : kSuccess;
}

hipError_t SetStreamAttribute(hipStream_t stream, hipLaunchAttributeID id,
                              const hipLaunchAttributeValue* value) {
  RETURN_IF_FAILED(BeginCall("hipStreamSetAttribute"));
  GetStream(stream);
  return SetWindow(id, *value);
}

}  // namespace

Result SetWindow(hipLaunchAttributeID id,
                 const hipLaunchAttributeValue& value) {
  const hipAccessPolicyWindow& window = value.accessPolicyWindow;
  if (!IsFutureDevice() || id != hipLaunchAttributeAccessPolicyWindow ||
      window.hitRatio < 0 || window.hitRatio > 1 ||
      window.missProp == hipAccessPropertyPersisting ||
      (window.hitRatio == 0 && window.num_bytes != 0)) {
    return kInvalidValue;
  }
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  GetProbe().window = window;
  return kSuccess;
}

// NOLINTBEGIN(readability-identifier-naming,misc-use-internal-linkage)
extern "C" {

hipError_t hipStreamCreateWithPriority(hipStream_t* stream, unsigned flags,
                                       int priority) {
  BEGIN_CONTEXT_CALL();
  Require(flags == kHipStreamNonBlocking,
          "a stream is non-blocking: else the null stream, hipMemMap and "
          "hipMemUnmap wait for it");
  GetProbe().stream_priority = priority;
  return Handles<Stream>::Create(stream, *GetCurrentContext());
}

hipError_t hipStreamDestroy(hipStream_t stream) {
  BEGIN_CONTEXT_CALL();
  return Handles<Stream>::Destroy(stream);
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
  BEGIN_UNSAFE_CALL();
  return GetStream(stream)->Synchronize();
}

hipError_t hipStreamQuery(hipStream_t stream) {
  BEGIN_UNSAFE_CALL();
  return GetStream(stream)->Query();
}

hipError_t hipStreamGetDevice(hipStream_t stream, int* device) {
  BEGIN_CONTEXT_CALL();
  if (stream != nullptr && Handles<Stream>::Find(stream) == nullptr) {
    return kContextIsDestroyed;
  }
  *device = GetStream(stream)->context().device;
  return hipSuccess;
}

hipError_t hipStreamIsCapturing(hipStream_t stream,
                                hipStreamCaptureStatus* status) {
  BEGIN_CONTEXT_CALL();
  *status =
      static_cast<hipStreamCaptureStatus>(GetCaptureStatus(*GetStream(stream)));
  return hipSuccess;
}

hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode* mode) {
  BEGIN_CONTEXT_CALL();
  *mode = static_cast<hipStreamCaptureMode>(
      ExchangeCaptureMode(static_cast<CaptureMode>(*mode)));
  return hipSuccess;
}

EXPORT_SINCE(7, 1, hipStreamSetAttribute, SetStreamAttribute);

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags) {
  BEGIN_CONTEXT_CALL();
  return Handles<Event>::Create(event, (flags & kHipEventDisableTiming) == 0);
}

hipError_t hipEventDestroy(hipEvent_t event) {
  BEGIN_CONTEXT_CALL();
  return Handles<Event>::Destroy(event);
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  BEGIN_CONTEXT_CALL();
  return Handles<Event>::Get(event)->Record(*GetStream(stream));
}

hipError_t hipEventQuery(hipEvent_t event) {
  BEGIN_UNSAFE_CALL();
  RETURN_IF_FAILED(CheckEventStream(*Handles<Event>::Get(event)));
  return Handles<Event>::Get(event)->Query();
}

hipError_t hipEventSynchronize(hipEvent_t event) {
  BEGIN_UNSAFE_CALL();
  RETURN_IF_FAILED(CheckEventStream(*Handles<Event>::Get(event)));
  return Handles<Event>::Get(event)->Synchronize();
}

hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start,
                               hipEvent_t stop) {
  BEGIN_CONTEXT_CALL();
  return Handles<Event>::Get(stop)->GetTimeSince(*Handles<Event>::Get(start),
                                                 milliseconds);
}

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event,
                              unsigned flags) {
  BEGIN_CONTEXT_CALL();
  if (flags != 0) return kInvalidValue;
  const auto awaited = Handles<Event>::Get(event);
  const auto source = awaited->FindStream();
  Require(source != nullptr || GetRuntimeVersion() >= Version{6, 2},
          "an awaited event's stream is alive: HIP 6.1 reads it unchecked");
  if (source != nullptr && !awaited->is_captured() &&
      GetCaptureStatus(*source) == CaptureStatus::kActive) {
    return kCaptureIsolation;
  }
  return awaited->EnqueueWait(*GetStream(stream));
}

hipError_t hipImportExternalSemaphore(
    hipExternalSemaphore_t* semaphore,
    const hipExternalSemaphoreHandleDesc* desc) {
  BEGIN_CONTEXT_CALL();
  Require(IsFutureDevice(),
          "no semaphore is imported without support: HIP can abort");
  GetProbe().import = *desc;
  return ImportSemaphore(semaphore, desc->handle.fd);
}

hipError_t hipDestroyExternalSemaphore(hipExternalSemaphore_t semaphore) {
  BEGIN_CONTEXT_CALL();
  return Handles<Semaphore>::Destroy(semaphore);
}

hipError_t hipWaitExternalSemaphoresAsync(
    const hipExternalSemaphore_t* semaphores,
    const hipExternalSemaphoreWaitParams* params, unsigned count,
    hipStream_t stream) {
  BEGIN_CONTEXT_CALL();
  GetProbe().wait = *params;
  return CheckSemaphoreOperation(semaphores, params, count, stream);
}

hipError_t hipSignalExternalSemaphoresAsync(
    const hipExternalSemaphore_t* semaphores,
    const hipExternalSemaphoreSignalParams* params, unsigned count,
    hipStream_t stream) {
  BEGIN_CONTEXT_CALL();
  GetProbe().signal = *params;
  return CheckSemaphoreOperation(semaphores, params, count, stream);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming,misc-use-internal-linkage)

}  // namespace accel::fake_gpu
