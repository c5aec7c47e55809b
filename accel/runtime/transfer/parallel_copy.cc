#include "accel/runtime/transfer/parallel_copy.h"

#include <emmintrin.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "absl/status/status.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/address/strided_region.h"
#include "accel/support/parallel_executor.h"

namespace accel::core {
namespace {

// Includes the caller. This many saturate a PCIe 5 link.
constexpr size_t kMaxThreadCount = 8;
constexpr size_t kChunkSize = size_t{64} << 10;
constexpr size_t kMinParallelSize = 4 * kChunkSize;
constexpr size_t kMinNonTemporalRowSize = 1024;
constexpr size_t kCacheLineSize = 64;

void CopyNonTemporal(char* dst, const char* src, size_t size) {
  constexpr size_t kPrefetchDistance = 2048;
  size_t offset = std::min(-ToAddress(dst) % kCacheLineSize, size);
  std::memcpy(dst, src, offset);
  for (; size - offset >= kCacheLineSize; offset += kCacheLineSize) {
    __builtin_prefetch(ToPointer(ToAddress(src) + offset + kPrefetchDistance),
                       /*rw=*/0, /*locality=*/2);
#pragma GCC unroll 4
    for (size_t i = 0; i < kCacheLineSize; i += sizeof(__m128i)) {
      __m128i vector;
      std::memcpy(&vector, src + offset + i, sizeof(vector));
      _mm_stream_si128(reinterpret_cast<__m128i*>(dst + offset + i), vector);
    }
  }
  std::memcpy(dst + offset, src + offset, size - offset);
}

// Copies the bytes with indices in [begin, end), counted over all rows.
void CopyRange(const StridedRegion& dst, const StridedRegion& src, size_t begin,
               size_t end, bool is_non_temporal) {
  size_t x = begin % dst.row_bytes;
  size_t y = begin / dst.row_bytes % dst.height;
  size_t z = begin / dst.row_bytes / dst.height;
  for (size_t remaining = end - begin; remaining > 0; x = 0) {
    const size_t size = std::min(remaining, dst.row_bytes - x);
    auto* const to = static_cast<char*>(ToPointer(dst.GetRowAddress(y, z) + x));
    const auto* const from =
        static_cast<char*>(ToPointer(src.GetRowAddress(y, z) + x));
    if (is_non_temporal) {
      CopyNonTemporal(to, from, size);
    } else {
      std::memcpy(to, from, size);
    }
    remaining -= size;
    if (++y == dst.height) {
      y = 0;
      ++z;
    }
  }
  if (is_non_temporal) _mm_sfence();
}

size_t GetCopyThreadCount() {
  cpu_set_t cores;
  // This fails on a machine with more cores than the set has bits.
  if (sched_getaffinity(0, sizeof(cores), &cores) != 0) return kMaxThreadCount;
  return std::min<size_t>(CPU_COUNT(&cores), kMaxThreadCount);
}

ParallelExecutor& GetCopyExecutor() {
  // Waking a thread takes about as long as one staged chunk takes to copy. So
  // workers wake each other, and stay awake for the next chunk.
  static auto* const executor = new ParallelExecutor(
      "accel-staging", {.thread_count = GetCopyThreadCount(),
                        .max_chunks_per_thread = 1024,
                        .wakeup_fan_out = 1,
                        .poll_duration = std::chrono::microseconds(200)});
  return *executor;
}

}  // namespace

void CopyInParallel(const StridedRegion& dst, const StridedRegion& src,
                    StoreMode store_mode) {
  const size_t size = dst.volume();
  const bool is_non_temporal = store_mode == StoreMode::kNonTemporal &&
                               dst.row_bytes >= kMinNonTemporalRowSize;
  const auto copy_range = [&](uint64_t begin, uint64_t end) {
    CopyRange(dst, src, begin, end, is_non_temporal);
    return absl::OkStatus();
  };
  if (size >= kMinParallelSize) {
    GetCopyExecutor().ParallelFor(size, kChunkSize, copy_range).IgnoreError();
  } else if (is_non_temporal && size > 0) {
    CopyRange(dst, src, 0, size, is_non_temporal);
  } else {
    CopyOnHost(dst, src);
  }
}

}  // namespace accel::core
