#ifndef ACCEL_SUPPORT_CLOCK_H_
#define ACCEL_SUPPORT_CLOCK_H_

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace accel::core {

using Clock = std::chrono::steady_clock;

// Returns the current time plus `timeout_ns`, without overflow. A negative
// timeout counts as 0.
inline Clock::time_point DeadlineAfter(int64_t timeout_ns) {
  const Clock::time_point now = Clock::now();
  return now + std::clamp(Clock::duration(timeout_ns), Clock::duration::zero(),
                          Clock::time_point::max() - now);
}

}  // namespace accel::core

#endif  // ACCEL_SUPPORT_CLOCK_H_
