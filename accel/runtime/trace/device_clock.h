#ifndef ACCEL_RUNTIME_TRACE_DEVICE_CLOCK_H_
#define ACCEL_RUNTIME_TRACE_DEVICE_CLOCK_H_

#include <span>

#include "accel/runtime/trace/trace_event.h"

namespace accel::core::trace {

// Sets the time of each of `events` to the host time at which its fence ended.
// The fences have ended and share a device. No result is later than the true
// time, so a flow from a device to the host always points forwards.
void ConvertToHostTime(std::span<TraceEvent* const> events);

}  // namespace accel::core::trace

#endif  // ACCEL_RUNTIME_TRACE_DEVICE_CLOCK_H_
