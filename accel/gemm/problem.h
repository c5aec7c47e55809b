// Validates a descriptor, and reduces it to the form that the kernels and the
// vendors' libraries take.

#ifndef ACCEL_GEMM_PROBLEM_H_
#define ACCEL_GEMM_PROBLEM_H_

#include <cstddef>
#include <cstdint>

#include "accel/gemm.hpp"

namespace accel::gemm {

// The fields are those of GemmInput, with a leading dimension that is not 0.
struct Operand {
  MemorySpan span() const { return {data, size}; }

  // The name in the caller's descriptor.
  const char* name = "";
  void* data = nullptr;
  // In bytes, from the first element to the end of the last.
  size_t size = 0;
  ElementType type = {};
  bool transposed = false;
  int64_t leading_dimension = 0;
  int64_t batch_stride = 0;
};

// A valid GemmDesc whose `c` is not transposed. No size or distance exceeds
// 2^60. If there is nothing to compute, every size is 0.
struct Problem {
  bool is_empty() const { return batch_count == 0; }

  int64_t m = 0;
  int64_t n = 0;
  // 0 if `a` and `b` must not be read.
  int64_t k = 0;
  int64_t batch_count = 0;
  Operand a = {};
  Operand b = {};
  Operand c = {};
  // The bits of a float or, for int8 inputs, of an int32_t.
  uint32_t alpha = 0;
  uint32_t beta = 0;
};

// The memory of a problem, as a recorded command declares it.
class Footprint {
 public:
  explicit Footprint(const Problem& problem)
      : reads_{problem.a.span(), problem.b.span()}, write_(problem.c.span()) {}

  // The result points into this object.
  accel_footprint get() const { return {reads_, 2, &write_, 1}; }

 private:
  const MemorySpan reads_[2];
  const MemorySpan write_;
};

// Returns the name of the valid `type`, such as "float16".
const char* GetTypeName(ElementType type);

// Throws unless the types, scalars and layouts of `desc` are valid.
Problem MakeProblem(const GemmDesc& desc);

// Throws if an element of `desc.c` is also an element of an input or of another
// matrix of `desc.c`. MakeProblem() must have accepted `desc`. The time can
// grow with the operands' sizes, so check those against their allocations
// first.
void CheckNoOverlap(const GemmDesc& desc);

}  // namespace accel::gemm

#endif  // ACCEL_GEMM_PROBLEM_H_
