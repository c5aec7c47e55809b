// Copies between arrays of one shape and element size, with any strides.

#ifndef INTEGRATIONS_PYTHON_NATIVE_STRIDED_COPY_H_
#define INTEGRATIONS_PYTHON_NATIVE_STRIDED_COPY_H_

#include <cstddef>
#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "integrations/python/native/binding.h"
#include "integrations/python/native/layout.h"
#include "integrations/python/native/objects.h"
#include "integrations/python/native/operands.h"

#pragma GCC visibility push(hidden)
namespace accel::python {

using Copies = absl::InlinedVector<CopyDesc, 1>;

// A copy as one pitched batch entry inside nested loops. The arrays are not
// empty.
class StridedCopy {
 public:
  // With more entries than this, rearranging the elements on the host is
  // faster.
  static constexpr size_t kMaxEntryCount = size_t{1} << 16;

  // One dimension of both arrays, with its strides in bytes.
  struct Dimension {
    int64_t size;
    int64_t dst;
    int64_t src;
  };
  using Dimensions = absl::InlinedVector<Dimension, 4>;

  StridedCopy(const Layout& dst, const Layout& src);

  size_t entry_count() const { return plan_.entry_count; }
  Copies GetEntries() const;
  // Copies on this thread. Both arrays are on the host and do not overlap.
  void RunOnHost() const;

 private:
  struct Plan {
    CopyDesc first_entry;
    Dimensions loops;
    size_t entry_count = 1;
  };

  // Leaves the first `loop_count` of `dimensions_` out of the pitched entry.
  Plan MakePlan(size_t loop_count) const;

  // The first contiguous run of bytes, and the dimensions around it in
  // ascending order of their stride in dst.
  CopyDesc first_row_;
  Dimensions dimensions_;
  Plan plan_;
};

// Enqueues `entries` as one command, without the GIL.
void EnqueueCopies(const StreamObject& stream, const Copies& entries);

// Enqueues the equivalent of NumPy's `dst[...] = src`, even if they overlap. If
// `dst` is pageable, the caller has waited for the stream.
void EnqueueArrayCopy(const StreamObject& stream, const Operand& dst,
                      const Operand& src);

}  // namespace accel::python
#pragma GCC visibility pop

#endif  // INTEGRATIONS_PYTHON_NATIVE_STRIDED_COPY_H_
