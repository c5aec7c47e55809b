#ifndef ACCEL_RUNTIME_QUEUE_CALLBACK_H_
#define ACCEL_RUNTIME_QUEUE_CALLBACK_H_

#include <memory>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/accel.h"
#include "accel/runtime/queue/host_task.h"
#include "accel/runtime/queue/stream.h"
#include "accel/support/thread_pool.h"

namespace accel::core {

// Returns the threads that run the user's code.
ThreadPool& GetCallbackThreadPool();

// Implements accel_stream_callback.
absl::Status EnqueueCallback(StreamLock& stream, accel_callback function,
                             void* user_data);

// An accel_native_function with its user_data bound.
using NativeFunction = absl::AnyInvocable<accel_code(
    accel_code, const accel_native_handles*, const char**)>;

// Returns a command that calls `function`, for the caller to enqueue.
absl::StatusOr<std::unique_ptr<HostTask>> MakeNativeCall(
    StreamLock& stream, NativeFunction function);

// Implements accel_stream_enqueue_native. May release the lock.
absl::Status EnqueueNative(StreamLock& stream, accel_native_function function,
                           void* user_data);

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_QUEUE_CALLBACK_H_
