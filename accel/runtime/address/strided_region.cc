#include "accel/runtime/address/strided_region.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "accel/runtime/address/interval.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

// Sets `result` to count * stride + tail. False if that wraps.
bool MultiplyAdd(size_t count, size_t stride, size_t tail, size_t& result) {
  return !__builtin_mul_overflow(count, stride, &result) &&
         !__builtin_add_overflow(result, tail, &result);
}

// The first row, counted through all slices, that ends beyond `address`;
// rows() if there is none.
size_t FindFirstRowEndingAfter(const StridedRegion& region, uintptr_t address) {
  if (address < region.base + region.row_bytes) return 0;
  const size_t offset = address - region.base - region.row_bytes;
  const size_t z = std::min(offset / region.slice_pitch, region.depth - 1);
  const size_t y = (offset - z * region.slice_pitch) / region.pitch;
  return z * region.height + std::min(y + 1, region.height);
}

Interval GetRow(const StridedRegion& region, size_t row) {
  const uintptr_t begin =
      region.GetRowAddress(row % region.height, row / region.height);
  return {begin, begin + region.row_bytes};
}

}  // namespace

absl::Status StridedRegion::NormalizePitched(std::string_view prefix) {
  const auto wraps = [&] {
    return MakeError(ACCEL_OUT_OF_RANGE,
                     "%d slices of %d rows of %d bytes at %p, with %spitch %d "
                     "and %sslice_pitch %d, reach past the end of memory",
                     depth, height, row_bytes, ToPointer(base), prefix, pitch,
                     prefix, slice_pitch);
  };
  if (pitch == 0 || (height == 1 && (depth == 1 || slice_pitch != 0))) {
    pitch = row_bytes;
  }
  if (pitch < row_bytes) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "%spitch %d is less than a row's %d bytes", prefix, pitch,
                     row_bytes);
  }
  size_t slice_bytes = 0;
  size_t tight = 0;
  if (!MultiplyAdd(height - 1, pitch, row_bytes, slice_bytes) ||
      !MultiplyAdd(height, pitch, 0, tight)) {
    return wraps();
  }
  if (slice_pitch == 0 || depth == 1) slice_pitch = tight;
  if (slice_pitch < slice_bytes) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "%sslice_pitch %d is less than a slice's %d bytes", prefix,
                     slice_pitch, slice_bytes);
  }
  size_t size = 0;
  if (!MultiplyAdd(depth - 1, slice_pitch, slice_bytes, size) ||
      base + size < base) {
    return wraps();
  }
  return absl::OkStatus();
}

std::string StridedRegion::DescribeOverrun(uintptr_t limit,
                                           uintptr_t origin) const {
  const size_t row = FindFirstRowEndingAfter(*this, limit);
  return absl::StrCat(
      "row ", row % height,
      depth == 1 ? "" : absl::StrCat(" of slice ", row / height),
      " ends at byte ", GetRow(*this, row).end - origin);
}

bool HaveCommonBytes(const StridedRegion& a, const StridedRegion& b) {
  if (!a.span().Overlaps(b.span())) return false;
  // Side by side in one image, which is the usual case and needs no walk.
  if (a.pitch == b.pitch && a.slice_pitch % a.pitch == 0 &&
      b.slice_pitch % b.pitch == 0) {
    const bool a_first = a.base < b.base;
    const StridedRegion& left = a_first ? a : b;
    const StridedRegion& right = a_first ? b : a;
    const size_t column = (right.base - left.base) % a.pitch;
    if (column >= left.row_bytes && right.row_bytes <= a.pitch - column) {
      return false;
    }
  }
  for (size_t i = 0; i < a.rows();) {
    const Interval row = GetRow(a, i);
    const size_t j = FindFirstRowEndingAfter(b, row.begin);
    if (j == b.rows()) return false;
    const Interval other = GetRow(b, j);
    if (row.Overlaps(other)) return true;
    i = FindFirstRowEndingAfter(a, other.begin);
  }
  return false;
}

absl::Status ForEachSubregion(
    const Subregion& whole, size_t max_volume,
    absl::FunctionRef<absl::Status(const Subregion&)> visit) {
  const size_t bytes = std::min(whole.row_bytes, max_volume);
  const size_t rows = std::min(whole.height, max_volume / bytes);
  const size_t slices = std::min(whole.depth, max_volume / bytes / rows);
  for (size_t z = 0; z < whole.depth; z += slices) {
    for (size_t y = 0; y < whole.height; y += rows) {
      for (size_t x = 0; x < whole.row_bytes; x += bytes) {
        ACCEL_RETURN_IF_ERROR(
            visit({x, y, z, std::min(bytes, whole.row_bytes - x),
                   std::min(rows, whole.height - y),
                   std::min(slices, whole.depth - z)}));
      }
    }
  }
  return absl::OkStatus();
}

void CopyOnHost(const StridedRegion& dst, const StridedRegion& src) {
  for (size_t z = 0; z < dst.depth; ++z) {
    for (size_t y = 0; y < dst.height; ++y) {
      std::memcpy(ToPointer(dst.GetRowAddress(y, z)),
                  ToPointer(src.GetRowAddress(y, z)), dst.row_bytes);
    }
  }
}

}  // namespace accel::core
