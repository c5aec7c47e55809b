#ifndef ACCEL_RUNTIME_MEMORY_SIDE_STREAM_H_
#define ACCEL_RUNTIME_MEMORY_SIDE_STREAM_H_

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "accel/plugin.h"
#include "accel/runtime/device/device.h"
#include "accel/support/status.h"

namespace accel::core {

// Calls `submit` with a temporary native stream, and waits for its work. For
// memory that the user's commands cannot name.
inline absl::Status RunOnSideStream(
    Device& device,
    absl::FunctionRef<absl::Status(accel_native_stream)> submit) {
  ACCEL_ASSIGN_OR_RETURN(
      accel_native_stream stream,
      device.Get<accel_native_stream>(&accel_plugin::create_stream, 0));
  absl::Status status = submit(stream);
  status.Update(device.CallAndWait(&accel_plugin::synchronize_stream, stream));
  device.Call(&accel_plugin::destroy_stream, stream);
  return status;
}

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_MEMORY_SIDE_STREAM_H_
