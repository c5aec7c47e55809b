// Which fills and copies the batch kernels accept, and in what form.

#ifndef ACCEL_RUNTIME_TRANSFER_BATCH_ENTRY_H_
#define ACCEL_RUNTIME_TRANSFER_BATCH_ENTRY_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "absl/base/attributes.h"
#include "accel/plugin.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/address/strided_region.h"
#include "accel/runtime/transfer/kernel_params.h"
#include "accel/runtime/transfer/pattern.h"
#include "accel/runtime/transfer/transfer.h"

namespace accel::core {

// Keeps an entry's sizes, and its count of items, within 32 bits.
inline constexpr size_t kMaxEntryBytes = size_t{1} << 30;

// Returns the size above which a separate command is as fast as a merged one.
inline size_t GetMaxMergedBytes(const accel_device_traits& traits,
                                bool uses_host) {
  // A copy engine drives the link to the host a little faster than a kernel.
  constexpr size_t kMaxHostBytes = size_t{3} << 19;
  return std::min(traits.max_batched_bytes,
                  uses_host ? kMaxHostBytes : kMaxEntryBytes);
}

// How a fill or copy can be merged with others in a batch.
enum class MergeMode { kNone, kLaunch, kNativeBatch, kEither };

inline bool CanLaunch(MergeMode merge_mode) {
  return merge_mode == MergeMode::kLaunch || merge_mode == MergeMode::kEither;
}

// `src` is empty for a fill.
ABSL_ATTRIBUTE_ALWAYS_INLINE inline MergeMode GetMergeMode(
    const accel_device_traits& traits, const StridedRegion& dst,
    const StridedRegion& src, bool uses_host) {
  if (dst.depth != 1 || std::max(dst.pitch, src.pitch) > kMaxEntryBytes) {
    return MergeMode::kNone;
  }
  if (uses_host && src.row_bytes != 0 && src.height == 1 &&
      traits.min_copy_batch_bytes != SIZE_MAX) {
    return src.row_bytes < traits.min_copy_batch_bytes
               ? MergeMode::kEither
               : MergeMode::kNativeBatch;
  }
  if (dst.row_bytes * dst.height > GetMaxMergedBytes(traits, uses_host)) {
    return MergeMode::kNone;
  }
  return traits.native_batches ? MergeMode::kNativeBatch : MergeMode::kLaunch;
}

inline MergeMode GetMergeMode(const accel_device_traits& traits,
                              const Transfer& transfer) {
  if (!transfer.is_direct() || transfer.is_peer_copy) {
    return MergeMode::kNone;
  }
  return GetMergeMode(traits, transfer.dst.region, transfer.src.region,
                      transfer.uses_host());
}

inline BatchEntry ToBatchEntry(const StridedRegion& dst,
                               const StridedRegion& src,
                               const Pattern& widest) {
  const bool has_rows = dst.height > 1;
  return {.dst = static_cast<char*>(ToPointer(dst.base)),
          .src = static_cast<const char*>(ToPointer(src.base)),
          .pattern = {static_cast<unsigned>(widest.low),
                      static_cast<unsigned>(widest.low >> 32),
                      static_cast<unsigned>(widest.high),
                      static_cast<unsigned>(widest.high >> 32)},
          .row_bytes = static_cast<unsigned>(dst.row_bytes),
          .height = static_cast<unsigned>(dst.height),
          .dst_pitch = has_rows ? static_cast<unsigned>(dst.pitch) : 0,
          .src_pitch = has_rows ? static_cast<unsigned>(src.pitch) : 0};
}

inline BatchEntry ToBatchEntry(const Transfer& transfer) {
  return ToBatchEntry(transfer.dst.region, transfer.src.region,
                      transfer.pattern.Widen());
}

// Returns the operand of `entry` that has `base` and `pitch`.
inline StridedRegion GetRegion(const BatchEntry& entry, const char* base,
                               unsigned pitch) {
  const size_t step = entry.height == 1 ? entry.row_bytes : pitch;
  return {ToAddress(base),    entry.row_bytes, entry.height, step, 1,
          step * entry.height};
}

inline Pattern GetPattern(const BatchEntry& entry) {
  const auto word = [&](size_t i) {
    return uint64_t{entry.pattern[i + 1]} << 32 | entry.pattern[i];
  };
  return Pattern{16, word(0), word(2)}.Shorten();
}

// Returns about how many stores the kernel makes for a row. Never 0.
inline size_t CountItemsPerRow(const BatchEntry& entry) {
  constexpr unsigned kMaxUnalignedBytes = 30;
  const bool is_aligned =
      (ToAddress(entry.dst) | entry.row_bytes | entry.dst_pitch) % 16 == 0;
  return entry.row_bytes / 16 +
         (is_aligned ? 0 : std::min(entry.row_bytes, kMaxUnalignedBytes));
}

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_TRANSFER_BATCH_ENTRY_H_
