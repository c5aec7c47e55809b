// The handle types of accel.h, for tests that treat all functions generically.

#ifndef TESTS_FAULT_INJECTION_HANDLES_H_
#define TESTS_FAULT_INJECTION_HANDLES_H_

#include "accel/accel.h"

namespace accel::fault_injection {

inline accel_code Destroy(accel_device h) { return accel_device_destroy(h); }
inline accel_code Destroy(accel_stream h) { return accel_stream_destroy(h); }
inline accel_code Destroy(accel_event h) { return accel_event_destroy(h); }
inline accel_code Destroy(accel_buffer h) { return accel_buffer_destroy(h); }
inline accel_code Destroy(accel_range h) { return accel_range_destroy(h); }
inline accel_code Destroy(accel_module h) { return accel_module_destroy(h); }
inline accel_code Destroy(accel_kernel h) { return accel_kernel_destroy(h); }
inline accel_code Destroy(accel_graph h) { return accel_graph_destroy(h); }
inline accel_code Destroy(accel_semaphore h) {
  return accel_semaphore_destroy(h);
}
inline accel_code Destroy(accel_growable h) {
  return accel_growable_destroy(h);
}
inline accel_code Destroy(accel_physical_memory h) {
  return accel_physical_memory_destroy(h);
}
inline accel_code Destroy(accel_command_list h) {
  return accel_command_list_destroy(h);
}

template <typename T>
concept Handle = requires(T handle) { Destroy(handle); };

}  // namespace accel::fault_injection

#endif  // TESTS_FAULT_INJECTION_HANDLES_H_
