// Converts a device's wrapping timestamps to elapsed time.

#ifndef BACKENDS_LEVEL_ZERO_TIMESTAMPS_H_
#define BACKENDS_LEVEL_ZERO_TIMESTAMPS_H_

#include <cstdint>

namespace accel::level_zero {

struct DeviceClock {
  uint64_t ticks_per_second = 1;
  // Often 32, with which the counter wraps every few minutes.
  uint32_t bits = 64;
};

// Returns the time from `start` to `end`, which is negative if `end` came
// first. The counter determines it only modulo its wrap period, so this picks
// the value nearest to `estimate_ns`. If `in_order` is true, `end` is known not
// to precede `start`.
int64_t GetElapsedNanoseconds(DeviceClock clock, uint64_t start, uint64_t end,
                              int64_t estimate_ns, bool in_order);

}  // namespace accel::level_zero

#endif  // BACKENDS_LEVEL_ZERO_TIMESTAMPS_H_
