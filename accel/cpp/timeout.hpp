// Part of accel/accel.hpp: timeouts.

#ifndef ACCEL_CPP_TIMEOUT_HPP_
#define ACCEL_CPP_TIMEOUT_HPP_

#include <chrono>

#include "accel/types.h"

namespace accel {

// A timeout that never expires.
inline constexpr std::chrono::nanoseconds kForever(ACCEL_FOREVER);

// A timeout in nanoseconds, to which any duration converts without overflow.
class Timeout : public std::chrono::nanoseconds {
 public:
  // Constructs a timeout of 0.
  constexpr Timeout() : std::chrono::nanoseconds(0) {}

  // Converts `timeout`. A duration too long to represent, such as
  // `seconds::max()`, becomes kForever, and a negative one becomes 0.
  template <typename Rep, typename Period>
  // NOLINTNEXTLINE(google-explicit-constructor)
  constexpr Timeout(std::chrono::duration<Rep, Period> timeout)
      : std::chrono::nanoseconds(SaturateDuration(timeout)) {}

 private:
  // A long double represents every 64-bit integer exactly.
  // NOLINTNEXTLINE(google-runtime-float)
  using WideDuration = std::chrono::duration<long double, std::nano>;

  static constexpr rep SaturateDuration(WideDuration timeout) {
    if (timeout.count() >= ACCEL_FOREVER) return ACCEL_FOREVER;
    return timeout.count() > 0 ? static_cast<rep>(timeout.count()) : 0;
  }
};

}  // namespace accel

#endif  // ACCEL_CPP_TIMEOUT_HPP_
