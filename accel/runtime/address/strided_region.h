// The geometry of a pitched fill or copy.

#ifndef ACCEL_RUNTIME_ADDRESS_STRIDED_REGION_H_
#define ACCEL_RUNTIME_ADDRESS_STRIDED_REGION_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/base/attributes.h"
#include "absl/base/optimization.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "accel/runtime/address/interval.h"

namespace accel::core {

// The origin and size of a part of a StridedRegion, in bytes, rows and slices.
struct Subregion {
  size_t volume() const { return row_bytes * height * depth; }

  size_t x = 0;
  size_t y = 0;
  size_t z = 0;
  size_t row_bytes = 0;
  size_t height = 1;
  size_t depth = 1;
};

// `depth` slices of `height` rows. Once Normalize() has passed, rows do not
// overlap, no pitch is 0 and no arithmetic on it wraps.
struct StridedRegion {
  // Returns a region of `size` at `base`, with no gaps.
  static StridedRegion MakePacked(uintptr_t base, const Subregion& size) {
    return {base,           size.row_bytes, size.height,
            size.row_bytes, size.depth,     size.row_bytes * size.height};
  }

  // Replaces pitches of 0 with tight ones, and validates a non-empty region.
  // Ignores a pitch that no address depends on. In errors, `prefix` precedes
  // the fields' names.
  ABSL_ATTRIBUTE_ALWAYS_INLINE absl::Status Normalize(
      std::string_view prefix = "") {
    if (ABSL_PREDICT_TRUE(height == 1 && depth == 1 &&
                          base + row_bytes > base)) {
      pitch = slice_pitch = row_bytes;
      return absl::OkStatus();
    }
    // These bounds rule out wrapping without a check at each step.
    const size_t step = pitch == 0 ? row_bytes : pitch;
    if (ABSL_PREDICT_TRUE(depth == 1 && height > 1 && row_bytes <= step &&
                          (height | step) >> 31 == 0 && base >> 63 == 0)) {
      pitch = step;
      slice_pitch = step * height;
      return absl::OkStatus();
    }
    // On a copy, so that the region can stay in registers on the paths above.
    StridedRegion copy = *this;
    absl::Status status = copy.NormalizePitched(prefix);
    *this = copy;
    return status;
  }

  Subregion whole() const { return {0, 0, 0, row_bytes, height, depth}; }
  size_t volume() const { return whole().volume(); }
  size_t rows() const { return height * depth; }
  uintptr_t GetRowAddress(size_t y, size_t z) const {
    return base + z * slice_pitch + y * pitch;
  }
  // Returns the addresses from the first byte to the last, gaps included.
  Interval span() const {
    return {base, GetRowAddress(height - 1, depth - 1) + row_bytes};
  }

  StridedRegion Slice(const Subregion& subregion) const {
    return {GetRowAddress(subregion.y, subregion.z) + subregion.x,
            subregion.row_bytes,
            subregion.height,
            pitch,
            subregion.depth,
            slice_pitch};
  }

  // Describes the first row that extends beyond `limit`, and its end as an
  // offset from `origin`.
  std::string DescribeOverrun(uintptr_t limit, uintptr_t origin) const;

  bool operator==(const StridedRegion&) const = default;

  uintptr_t base = 0;
  size_t row_bytes = 0;
  size_t height = 1;
  size_t pitch = 0;
  size_t depth = 1;
  size_t slice_pitch = 0;

 private:
  absl::Status NormalizePitched(std::string_view prefix);
};

// Rewrites regions of one size with as few dimensions as they all allow.
template <typename... Regions>
ABSL_ATTRIBUTE_ALWAYS_INLINE inline void Flatten(StridedRegion& first,
                                                 Regions&... rest) {
  const auto all = [&](auto test) {
    return test(first) && (test(rest) && ...);
  };
  const auto each = [&](auto change) { (change(first), ..., change(rest)); };
  const auto rows_touch = [](const StridedRegion& b) {
    return b.pitch == b.row_bytes;
  };
  const auto join_rows = [](StridedRegion& b) {
    b = {b.base, b.row_bytes * b.height, b.depth, b.slice_pitch, 1, 0};
  };

  if (ABSL_PREDICT_TRUE(first.depth == 1 &&
                        (first.height == 1 || !all(rows_touch)))) {
    return;
  }
  if (first.depth > 1 && all([](const StridedRegion& b) {
        return b.slice_pitch == b.pitch * b.height;
      })) {
    each([](StridedRegion& b) {
      b = {b.base, b.row_bytes, b.rows(), b.pitch, 1, 0};
    });
  }
  while (first.rows() > 1 && (first.height == 1 || all(rows_touch))) {
    each(join_rows);
  }
  each([](StridedRegion& b) {
    if (b.height == 1) b.pitch = b.row_bytes;
    if (b.depth == 1) b.slice_pitch = b.pitch * b.height;
  });
}

// Returns whether some byte is in a row of both `a` and `b`.
bool HaveCommonBytes(const StridedRegion& a, const StridedRegion& b);

// Calls `visit` in order for subregions of `whole` of at most `max_volume`
// bytes. Splits a row only if it is longer than that, and then at multiples of
// it.
absl::Status ForEachSubregion(
    const Subregion& whole, size_t max_volume,
    absl::FunctionRef<absl::Status(const Subregion&)> visit);

// Copies between regions of one size that the host can address.
void CopyOnHost(const StridedRegion& dst, const StridedRegion& src);

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_ADDRESS_STRIDED_REGION_H_
