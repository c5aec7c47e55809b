// Streams, events, windows and external semaphores.

#include "tests/cuda/strict/driver.h"
#include "tests/fake_gpu/driver/event.h"
#include "tests/fake_gpu/driver/semaphore.h"

namespace accel::fake_gpu {

Result CheckWindow(CUlaunchAttributeID id,
                   const CUlaunchAttributeValue& value) {
  const CUaccessPolicyWindow& window = value.accessPolicyWindow;
  return Validate(id == CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW &&
                  window.num_bytes <= kMaxWindowSize && window.hitRatio >= 0 &&
                  window.hitRatio <= 1 &&
                  window.missProp != CU_ACCESS_PROPERTY_PERSISTING);
}

// NOLINTBEGIN(*-identifier-naming,*-internal-linkage,*-parameter-name)
extern "C" {

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned flags, int) {
  BEGIN_CONTEXT_CALL();
  Require(flags == CU_STREAM_NON_BLOCKING,
          "a stream is non-blocking: else it waits for the default stream");
  return Handles<Stream>::Create(stream, *GetCurrentContext());
}

CUresult cuStreamDestroy(CUstream stream) {
  BEGIN_STREAM_CALL(stream);
  return Handles<Stream>::Destroy(stream);
}

CUresult cuStreamSynchronize(CUstream stream) {
  BEGIN_STREAM_CALL(stream);
  RETURN_IF_FAILED(CheckUnsafeCall());
  return GetStream(stream)->Synchronize();
}

CUresult cuStreamQuery(CUstream stream) {
  BEGIN_STREAM_CALL(stream);
  RETURN_IF_FAILED(CheckUnsafeCall());
  return GetStream(stream)->Query();
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  BEGIN_CONTEXT_CALL();
  *context = reinterpret_cast<CUcontext>(&GetStream(stream)->context());
  return kSuccess;
}

CUresult cuStreamSetAttribute(CUstream stream, CUstreamAttrID id,
                              const CUstreamAttrValue* value) {
  BEGIN_STREAM_CALL(stream);
  return CheckWindow(id, *value);
}

//===--- Events -----------------------------------------------------------===//

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  BEGIN_CONTEXT_CALL();
  return Handles<Event>::Create(event, (flags & CU_EVENT_DISABLE_TIMING) == 0);
}

CUresult cuEventDestroy(CUevent event) {
  BEGIN_CONTEXT_CALL();
  return Handles<Event>::Destroy(event);
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  BEGIN_STREAM_CALL(stream);
  return Handles<Event>::Get(event)->Record(*GetStream(stream));
}

CUresult cuEventQuery(CUevent event) {
  BEGIN_UNSAFE_CALL();
  return Handles<Event>::Get(event)->Query();
}

CUresult cuEventSynchronize(CUevent event) {
  BEGIN_UNSAFE_CALL();
  return Handles<Event>::Get(event)->Synchronize();
}

// The name from before CUDA 12.8, which cuda.h redirects.
#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  BEGIN_CONTEXT_CALL();
  return Handles<Event>::Get(end)->GetTimeSince(*Handles<Event>::Get(start),
                                                milliseconds);
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  BEGIN_STREAM_CALL(stream);
  RETURN_IF_FAILED(Validate(flags == 0));
  return Handles<Event>::Get(event)->EnqueueWait(*GetStream(stream));
}

//===--- External semaphores ----------------------------------------------===//

CUresult cuImportExternalSemaphore(
    CUexternalSemaphore* semaphore,
    const CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC* desc) {
  BEGIN_CONTEXT_CALL();
  RETURN_IF_FAILED(Validate(
      desc->type == CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD ||
      desc->type == CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD));
  return ImportSemaphore(semaphore, desc->handle.fd);
}

CUresult cuDestroyExternalSemaphore(CUexternalSemaphore semaphore) {
  BEGIN_CONTEXT_CALL();
  return Handles<Semaphore>::Destroy(semaphore);
}

CUresult cuWaitExternalSemaphoresAsync(
    const CUexternalSemaphore* semaphores,
    const CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS* params, unsigned count,
    CUstream stream) {
  BEGIN_STREAM_CALL(stream);
  return CheckSemaphoreOperation(semaphores, params, count, stream);
}

CUresult cuSignalExternalSemaphoresAsync(
    const CUexternalSemaphore* semaphores,
    const CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS* params, unsigned count,
    CUstream stream) {
  BEGIN_STREAM_CALL(stream);
  return CheckSemaphoreOperation(semaphores, params, count, stream);
}

}  // extern "C"
// NOLINTEND(*-identifier-naming,*-internal-linkage,*-parameter-name)

}  // namespace accel::fake_gpu
