#include "backends/cpu/pattern.h"

#include <emmintrin.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "accel/types.h"

namespace accel::cpu {
namespace {

constexpr size_t kCacheLineSize = 64;
constexpr size_t kMinNonTemporalFillSize = size_t{32} << 20;
// Shorter rows do not amortize the setup of the bulk methods.
constexpr size_t kMinBulkRowSize = 2048;

// Fills [begin, end), which is at least one vector long.
void Store(std::byte* begin, std::byte* end, __m128i vector) {
  std::byte* const last = end - sizeof(vector);
#pragma GCC unroll 4
  for (; begin < last; begin += sizeof(vector)) {
    std::memcpy(begin, &vector, sizeof(vector));
  }
  std::memcpy(last, &vector, sizeof(vector));
}

void StoreNonTemporal(std::byte* begin, std::byte* end, __m128i vector) {
  std::byte* line = begin + kCacheLineSize -
                    reinterpret_cast<uintptr_t>(begin) % kCacheLineSize;
  std::byte* const lines_end =
      end - reinterpret_cast<uintptr_t>(end) % kCacheLineSize;
  Store(begin, std::max(line, begin + sizeof(vector)), vector);
  for (; line < lines_end; line += kCacheLineSize) {
#pragma GCC unroll 4
    for (size_t i = 0; i < kCacheLineSize / sizeof(vector); ++i) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(line) + i, vector);
    }
  }
  if (lines_end < end) {
    Store(std::min(lines_end, end - sizeof(vector)), end, vector);
  }
  _mm_sfence();
}

}  // namespace

Pattern::Pattern(const accel_memset_desc& desc)
    : is_non_temporal_(desc.element_size * desc.width * desc.height *
                           desc.depth >=
                       kMinNonTemporalFillSize) {
  const size_t unused_bits = 64 - std::min<size_t>(desc.element_size, 8) * 8;
  uint64_t low = desc.value << unused_bits >> unused_bits;
  for (size_t size = desc.element_size; size < 8; size *= 2) {
    low |= low << (size * 8);
  }
  const uint64_t words[] = {low,
                            desc.element_size == 16 ? desc.value_high : low};
  std::memcpy(bytes_.data(), words, kPeriod);
  is_single_byte_ = words[1] == low && std::rotl(low, 8) == low;
}

void Pattern::WriteLong(std::byte* dst, size_t size) const {
  __m128i vector;
  std::memcpy(&vector, bytes_.data(), kPeriod);
  if (is_non_temporal_ && size >= kMinBulkRowSize) {
    StoreNonTemporal(dst, dst + size, vector);
  } else if (is_single_byte_) {
    std::memset(dst, static_cast<int>(bytes_[0]), size);
  } else {
    Store(dst, dst + size, vector);
  }
}

}  // namespace accel::cpu
