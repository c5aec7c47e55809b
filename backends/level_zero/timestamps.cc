#include "backends/level_zero/timestamps.h"

#include <cmath>
#include <cstdint>

namespace accel::level_zero {

int64_t GetElapsedNanoseconds(DeviceClock clock, uint64_t start, uint64_t end,
                              int64_t estimate_ns, bool in_order) {
  const double tick_ns = 1e9 / static_cast<double>(clock.ticks_per_second);
  const uint32_t unused_bits = clock.bits - 1 < 64 ? 64 - clock.bits : 0;
  const double period_ns =
      std::ldexp(tick_ns, 64 - static_cast<int>(unused_bits));
  const int64_t ticks =
      static_cast<int64_t>((end - start) << unused_bits) >> unused_bits;

  double elapsed = static_cast<double>(ticks) * tick_ns;
  elapsed +=
      period_ns *
      std::round((static_cast<double>(estimate_ns) - elapsed) / period_ns);
  if (in_order && elapsed < 0 && unused_bits > 0) elapsed += period_ns;
  return std::llround(elapsed);
}

}  // namespace accel::level_zero
