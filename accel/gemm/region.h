// The bytes of a batch of matrices, and a test for their overlap.

#ifndef ACCEL_GEMM_REGION_H_
#define ACCEL_GEMM_REGION_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace accel::gemm {

// `count` copies of something, `stride` bytes apart.
struct Repetition {
  // Returns the distance from the first copy to the last.
  size_t GetReach() const { return (count - 1) * stride; }

  size_t count = 1;
  size_t stride = 0;
};

enum class Overlap { kNo, kYes, kUnknown };

// `width` bytes at `begin`, repeated in two dimensions. It is not empty, spans
// at most 2^60 bytes, and ends within the address space.
class Region {
 public:
  static constexpr size_t kMaxComparisonCount = size_t{1} << 24;

  Region(uintptr_t begin, size_t width, Repetition first, Repetition second)
      : begin_(begin), width_(width), inner_(first), outer_(second) {
    for (Repetition* repetition : {&inner_, &outer_}) {
      if (repetition->GetReach() == 0) *repetition = {};
    }
    if (inner_.stride > outer_.stride) std::swap(inner_, outer_);
  }

  uintptr_t end() const {
    return begin_ + outer_.GetReach() + inner_.GetReach() + width_;
  }

  // Returns whether a byte is in both, or kUnknown if that takes more than
  // kMaxComparisonCount comparisons. It takes more than a few only if the two
  // are interleaved and their strides differ.
  Overlap FindOverlap(Region other) const {
    if (!SpansOverlap(*this, other)) return Overlap::kNo;
    // Relative addresses cannot wrap when Compare() extends a region.
    Region self = *this;
    const uintptr_t origin = std::min(begin_, other.begin_);
    self.begin_ -= origin;
    other.begin_ -= origin;
    size_t comparison_count = 0;
    return Compare(self, other, comparison_count);
  }

 private:
  static bool SpansOverlap(const Region& a, const Region& b) {
    return a.begin_ < b.end() && b.begin_ < a.end();
  }

  static Overlap Compare(Region a, Region b, size_t& comparison_count) {
    if (++comparison_count > kMaxComparisonCount) return Overlap::kUnknown;
    if (!SpansOverlap(a, b)) return Overlap::kNo;
    if (a.outer_.stride < b.outer_.stride) std::swap(a, b);
    const size_t stride = a.outer_.stride;
    if (stride == 0) return Overlap::kYes;

    // With equal strides only the difference of two copies' indices matters, so
    // the last copy of `b` is compared with a longer `a`.
    while (b.outer_.stride == stride) {
      a.outer_.count += b.outer_.count - 1;
      b = Region(b.begin_ + b.outer_.GetReach(), b.width_, b.inner_, {});
    }

    // Tests each copy in the outer dimension that lies within `b`.
    Region part(a.begin_, a.width_, a.inner_, {});
    const size_t first =
        part.end() > b.begin_ ? 0 : (b.begin_ - part.end()) / stride + 1;
    const size_t last =
        std::min(a.outer_.count - 1, (b.end() - 1 - a.begin_) / stride);
    for (size_t i = first; i <= last; ++i) {
      part.begin_ = a.begin_ + i * stride;
      const Overlap overlap = Compare(part, b, comparison_count);
      if (overlap != Overlap::kNo) return overlap;
    }
    return Overlap::kNo;
  }

  uintptr_t begin_;
  size_t width_;
  // `outer_` has the larger stride. A stride is 0 only with a count of 1.
  Repetition inner_;
  Repetition outer_;
};

}  // namespace accel::gemm

#endif  // ACCEL_GEMM_REGION_H_
