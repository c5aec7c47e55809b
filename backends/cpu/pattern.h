#ifndef BACKENDS_CPU_PATTERN_H_
#define BACKENDS_CPU_PATTERN_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "accel/types.h"

namespace accel::cpu {

// The element of a fill, ready to be written many times.
class Pattern {
 public:
  explicit Pattern(const accel_memset_desc& desc);

  // Fills `size` bytes at `dst`. Both are multiples of the element size.
  void Write(std::byte* dst, size_t size) const {
    if (size > 2 * kPeriod) {
      WriteLong(dst, size);
    } else if (size >= 16) {
      WriteEnds<16>(dst, size);
    } else if (size >= 8) {
      WriteEnds<8>(dst, size);
    } else if (size >= 4) {
      WriteEnds<4>(dst, size);
    } else if (size >= 2) {
      WriteEnds<2>(dst, size);
    } else {
      *dst = bytes_[0];
    }
  }

 private:
  // Every element size divides this, so a store of `bytes_` may start at any
  // element, and stores may overlap.
  static constexpr size_t kPeriod = 16;

  template <size_t kBytes>
  void WriteEnds(std::byte* dst, size_t size) const {
    std::memcpy(dst, bytes_.data(), kBytes);
    std::memcpy(dst + size - kBytes, bytes_.data(), kBytes);
  }
  void WriteLong(std::byte* dst, size_t size) const;

  std::array<std::byte, kPeriod> bytes_;
  bool is_single_byte_;
  // Whether the fill is too large for the cache, and so bypasses it.
  bool is_non_temporal_;
};

}  // namespace accel::cpu

#endif  // BACKENDS_CPU_PATTERN_H_
