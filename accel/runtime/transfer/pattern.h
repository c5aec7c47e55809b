#ifndef ACCEL_RUNTIME_TRANSFER_PATTERN_H_
#define ACCEL_RUNTIME_TRANSFER_PATTERN_H_

#include <bit>
#include <cstddef>
#include <cstdint>

namespace accel::core {

// One element of a fill. Bytes beyond `size` are 0.
struct Pattern {
  // Returns the shortest element that writes the same bytes. Zero, for example,
  // is a byte whatever its type, and every driver can fill bytes.
  Pattern Shorten() const {
    Pattern p = *this;
    if (p.size == 16 && p.low == p.high) p = {8, p.low, 0};
    while (p.size > 1 && p.size <= 8) {
      const size_t bits = p.size * 4;
      const uint64_t half = p.low >> bits;
      if ((half << bits | half) != p.low) break;
      p = {p.size / 2, half, 0};
    }
    return p;
  }

  // Returns the element repeated to 16 bytes.
  Pattern Widen() const {
    static constexpr uint64_t kRepeat[] = {
        0x0101010101010101, 0x0001000100010001, 0x0000000100000001, 1, 1};
    const uint64_t word = low * kRepeat[std::countr_zero(size)];
    return {16, word, size == 16 ? high : word};
  }

  size_t size = 1;
  uint64_t low = 0;
  uint64_t high = 0;
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_TRANSFER_PATTERN_H_
