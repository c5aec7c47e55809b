// A backend that forwards each call to the cpu plugin, unless a fault is
// injected. Its second device has native streams and no virtual memory.

#ifndef TESTS_CORE_FAULTY_PLUGIN_H_
#define TESTS_CORE_FAULTY_PLUGIN_H_

#include <dlfcn.h>

#include "accel/types.h"

namespace accel {

struct Faults {
  // The number of calls that succeed before one fails. None fails if negative.
  int countdown = -1;
  accel_code code = ACCEL_INTERNAL;
};

enum class Health {
  kWorking,
  // Work never reports completion.
  kStalled,
  // Calls block, as when the driver's queue is full.
  kQueueFull,
  // As after a kernel's fault: every call fails.
  kLost,
};

struct FaultyControls {
  // Returns the faults of the calling thread.
  Faults& (*faults)();
  // Sets the health of all devices.
  void (*set_health)(Health health);
  // Returns the number of live native objects.
  int (*count_objects)();
};

// Returns the controls of the plugin, which must have been loaded.
inline const FaultyControls& GetFaultyControls() {
  return *static_cast<const FaultyControls*>(
      dlsym(dlopen("libaccel_faulty.so", RTLD_NOW | RTLD_NOLOAD),
            "accel_faulty_controls"));
}

}  // namespace accel

#endif  // TESTS_CORE_FAULTY_PLUGIN_H_
