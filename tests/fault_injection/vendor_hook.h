// Hooks through which a fake driver takes part in a fault-injection run. In any
// other program they do nothing.

#ifndef TESTS_FAULT_INJECTION_VENDOR_HOOK_H_
#define TESTS_FAULT_INJECTION_VENDOR_HOOK_H_

#include <cstddef>

extern "C" {
[[gnu::weak]] bool accel_injector_should_fail();
[[gnu::weak]] void accel_injector_set_object_counter(size_t (*count)());
}

namespace accel::fault_injection {

// Returns true if the current vendor call must fail. Call it at the start of
// each function that can report a failure.
inline bool ShouldFailVendorCall() {
  return accel_injector_should_fail != nullptr && accel_injector_should_fail();
}

// Registers `count`, which returns the driver's number of live objects.
inline void SetVendorObjectCounter(size_t (*count)()) {
  if (accel_injector_set_object_counter != nullptr) {
    accel_injector_set_object_counter(count);
  }
}

}  // namespace accel::fault_injection

#endif  // TESTS_FAULT_INJECTION_VENDOR_HOOK_H_
