// Describes commands for the trace. Each overload takes the arguments of one
// entry of the plugin table. An entry without an overload is not traced.

#ifndef ACCEL_RUNTIME_TRACE_EVENT_INFO_H_
#define ACCEL_RUNTIME_TRACE_EVENT_INFO_H_

#include <cstddef>

#include "accel/plugin.h"
#include "accel/runtime/trace/trace_event.h"

namespace accel::core::trace {

TraceEventInfo GetEventInfo(const accel_memset_desc* fill);
TraceEventInfo GetEventInfo(const accel_copy_desc* copy,
                            accel_memory_kind dst_kind,
                            accel_memory_kind src_kind);
TraceEventInfo GetEventInfo(const accel_memset_desc* fills, size_t count);
TraceEventInfo GetEventInfo(const accel_copy_desc* copies, size_t count);
// The title is the name that SetName() has given to `kernel`.
TraceEventInfo GetEventInfo(
    accel_native_kernel kernel, const accel_launch_config* config,
    const accel_launch_args* args,
    const accel_launch_attributes* attributes = nullptr);
TraceEventInfo GetEventInfo(accel_native_graph graph);
TraceEventInfo GetEventInfo(const accel_native_semaphore_op* signal);

}  // namespace accel::core::trace

#endif  // ACCEL_RUNTIME_TRACE_EVENT_INFO_H_
