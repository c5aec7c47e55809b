#ifndef ACCEL_RUNTIME_ADDRESS_INTERVAL_H_
#define ACCEL_RUNTIME_ADDRESS_INTERVAL_H_

#include <cstddef>
#include <cstdint>

namespace accel::core {

inline uintptr_t ToAddress(const void* pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

inline void* ToPointer(uintptr_t address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

// Larger than any address space, yet safe from overflow when rounded up.
inline constexpr size_t kMaxSize = size_t{1} << 57;

// Rounds `value` up to a multiple of `unit`. The caller rules out overflow.
inline size_t RoundUp(size_t value, size_t unit) {
  return (value + unit - 1) / unit * unit;
}

// The addresses from `begin` up to, but not including, `end`.
struct Interval {
  size_t size() const { return end - begin; }
  bool Contains(Interval other) const {
    return begin <= other.begin && other.end <= end;
  }
  bool Overlaps(Interval other) const {
    return begin < other.end && other.begin < end;
  }

  uintptr_t begin = 0;
  uintptr_t end = 0;
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_ADDRESS_INTERVAL_H_
