#include "accel/gemm/problem.h"

#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <utility>

#include "accel/gemm.hpp"
#include "accel/gemm/errors.h"
#include "accel/gemm/region.h"

namespace accel::gemm {
namespace {

// More than any allocation has. Sums of a few such sizes fit in an int64_t.
constexpr size_t kMaxSize = size_t{1} << 60;

constexpr const char* kTypeNames[] = {"float32", "float16", "bfloat16", "int8",
                                      "int32"};

void CheckTypes(const GemmDesc& desc) {
  for (const auto& [name, type] :
       {std::pair("a", desc.a.type), std::pair("b", desc.b.type),
        std::pair("c", desc.c.type)}) {
    if (static_cast<size_t>(type) >= std::size(kTypeNames)) {
      ThrowError(Code::kInvalidArgument,
                 "%s.type is %d; expected an accel_element_type", name,
                 static_cast<int>(type));
    }
  }
  const ElementType input = desc.a.type;
  if (input == ElementType::kInt32) {
    ThrowError(Code::kInvalidArgument,
               "a.type is int32; expected float32, float16, bfloat16 or int8");
  }
  if (desc.b.type != input) {
    ThrowError(Code::kInvalidArgument, "b.type is %s; expected a.type, %s",
               GetTypeName(desc.b.type), GetTypeName(input));
  }
  const ElementType sum =
      input == ElementType::kInt8 ? ElementType::kInt32 : ElementType::kFloat32;
  const bool may_narrow = GetElementSize(input) == 2;
  if (desc.c.type != sum && !(may_narrow && desc.c.type == input)) {
    ThrowError(Code::kInvalidArgument,
               "c.type is %s; expected %s%s%s for %s inputs",
               GetTypeName(desc.c.type), may_narrow ? GetTypeName(input) : "",
               may_narrow ? " or " : "", GetTypeName(sum), GetTypeName(input));
  }
}

// Returns the bits of `value` in the type of the sums of `input`.
uint32_t EncodeScalar(const char* name, double value, ElementType input) {
  if (input == ElementType::kInt8) {
    if (!(value >= INT32_MIN && value <= INT32_MAX) ||
        value != std::trunc(value)) {
      ThrowError(Code::kInvalidArgument,
                 "%s is %.10g; expected an int32 for int8 inputs", name, value);
    }
    return static_cast<int32_t>(value);
  }
  if (std::isfinite(value) &&
      std::abs(value) > std::numeric_limits<float>::max()) {
    ThrowError(Code::kInvalidArgument, "%s is %g; expected a float32", name,
               value);
  }
  const auto rounded = static_cast<float>(value);
  return rounded == 0 ? 0 : std::bit_cast<uint32_t>(rounded);
}

// Returns whether `output`, a part of `c`, overlaps `other`, a part of the
// operand `name`. Throws if the test exceeds its limit.
bool HaveOverlap(const Region& output, const Region& other, const char* name) {
  const Overlap overlap = output.FindOverlap(other);
  if (overlap == Overlap::kUnknown) {
    ThrowError(Code::kInvalidArgument,
               "c is interleaved with %s at different strides, and the overlap "
               "test exceeds its limit of %d comparisons",
               name, Region::kMaxComparisonCount);
  }
  return overlap == Overlap::kYes;
}

// An operand of the descriptor, and its shape.
class Matrices {
 public:
  // `given` is a GemmInput or a GemmOutput.
  Matrices(const char* name, const auto& given, size_t row_count,
           size_t column_count, size_t batch_count)
      : operand_{
            .name = name, .type = given.type, .transposed = given.transposed},
        line_count_(given.transposed ? column_count : row_count),
        line_length_(given.transposed ? row_count : column_count),
        batch_count_(batch_count) {
    SetLayout(const_cast<void*>(static_cast<const void*>(given.data)),
              given.leading_dimension, given.batch_stride);
  }

  const Operand& operand() const { return operand_; }

  // Throws if this, the output, has an element in common with `input`.
  void CheckDisjointFrom(const Matrices& input) const {
    if (operand_.size != 0 && input.operand_.size != 0 &&
        HaveOverlap(GetRegion(0, batch_count_),
                    input.GetRegion(0, batch_count_), input.operand_.name)) {
      ThrowError(Code::kInvalidArgument, "c (%p) overlaps %s (%p)",
                 operand_.data, input.operand_.name, input.operand_.data);
    }
  }

  // Throws if two matrices of this, the output, have an element in common.
  void CheckBatchIsDisjoint() const {
    // If two overlap, so do the first and the one as far from it.
    if (operand_.size != 0 && batch_count_ > 1 &&
        HaveOverlap(GetRegion(0, 1), GetRegion(1, batch_count_ - 1),
                    "itself")) {
      ThrowError(Code::kInvalidArgument,
                 "c.batch_stride is %d, at which matrices of %d elements with "
                 "a leading dimension of %d overlap",
                 operand_.batch_stride, line_count_ * line_length_,
                 operand_.leading_dimension);
    }
  }

 private:
  void SetLayout(void* data, size_t leading_dimension, size_t batch_stride) {
    const char* const name = operand_.name;
    if (leading_dimension != 0 && leading_dimension < line_length_) {
      ThrowError(Code::kInvalidArgument,
                 "%s.leading_dimension is %d; expected 0 or at least %d, the "
                 "length of a %s",
                 name, leading_dimension, line_length_,
                 operand_.transposed ? "column" : "row");
    }
    if (line_count_ == 0 || line_length_ == 0 || batch_count_ == 0) return;
    if (leading_dimension == 0 ||
        (line_count_ == 1 && leading_dimension > kMaxSize)) {
      leading_dimension = line_length_;
    }
    if (batch_count_ == 1) batch_stride = 0;

    // Limiting each term keeps their sum from wrapping.
    const auto limit = [](__uint128_t count) -> size_t {
      return count > kMaxSize ? kMaxSize + 1 : count;
    };
    const size_t element_size = GetElementSize(operand_.type);
    const size_t size =
        element_size *
        (limit(__uint128_t{line_count_ - 1} * leading_dimension) +
         limit(__uint128_t{batch_count_ - 1} * batch_stride) +
         limit(line_length_));
    const auto address = reinterpret_cast<uintptr_t>(data);
    if (size > kMaxSize || size > UINTPTR_MAX - address) {
      ThrowError(Code::kOutOfRange,
                 "%s exceeds the address space (data %p, %d lines of %d "
                 "elements, leading_dimension %d, batch_count %d, batch_stride "
                 "%d)",
                 name, data, line_count_, line_length_, leading_dimension,
                 batch_count_, batch_stride);
    }
    if (data == nullptr) {
      ThrowError(Code::kInvalidArgument, "%s.data is null", name);
    }
    if (address % element_size != 0) {
      ThrowError(Code::kInvalidArgument,
                 "%s.data is %p; expected a multiple of %d for %s", name, data,
                 element_size, GetTypeName(operand_.type));
    }
    operand_.data = data;
    operand_.size = size;
    operand_.leading_dimension = leading_dimension;
    operand_.batch_stride = batch_stride;
  }

  // Returns the bytes of `count` matrices, from index `first`.
  Region GetRegion(size_t first, size_t count) const {
    const size_t element_size = GetElementSize(operand_.type);
    const size_t stride = operand_.batch_stride * element_size;
    return {reinterpret_cast<uintptr_t>(operand_.data) + first * stride,
            line_length_ * element_size,
            {line_count_, operand_.leading_dimension * element_size},
            {count, stride}};
  }

  Operand operand_;
  // A line is a contiguous row or column.
  const size_t line_count_;
  const size_t line_length_;
  const size_t batch_count_;
};

size_t GetBatchCount(const GemmDesc& desc) {
  return desc.m == 0 || desc.n == 0 ? 0 : desc.batch_count;
}

// Returns `a`, `b` and `c`. Throws if a layout is invalid.
std::array<Matrices, 3> MakeMatrices(const GemmDesc& desc) {
  const size_t batch_count = GetBatchCount(desc);
  return {Matrices("a", desc.a, desc.m, desc.k, batch_count),
          Matrices("b", desc.b, desc.k, desc.n, batch_count),
          Matrices("c", desc.c, desc.m, desc.n, batch_count)};
}

// Replaces C = A B with the equivalent C^T = B^T A^T.
void Transpose(Problem& problem) {
  std::swap(problem.m, problem.n);
  std::swap(problem.a, problem.b);
  for (Operand* operand : {&problem.a, &problem.b, &problem.c}) {
    operand->transposed = !operand->transposed;
  }
}

}  // namespace

const char* GetTypeName(ElementType type) {
  return kTypeNames[static_cast<size_t>(type)];
}

Problem MakeProblem(const GemmDesc& desc) {
  CheckTypes(desc);
  const uint32_t alpha = EncodeScalar("alpha", desc.alpha, desc.a.type);
  const uint32_t beta = EncodeScalar("beta", desc.beta, desc.a.type);
  const auto [a, b, c] = MakeMatrices(desc);
  const size_t batch_count = GetBatchCount(desc);
  if (batch_count == 0) return {};

  Problem problem = {.m = static_cast<int64_t>(desc.m),
                     .n = static_cast<int64_t>(desc.n),
                     .k = alpha == 0 ? 0 : static_cast<int64_t>(desc.k),
                     .batch_count = static_cast<int64_t>(batch_count),
                     .a = a.operand(),
                     .b = b.operand(),
                     .c = c.operand(),
                     // An empty sum is 0 even if `alpha` is infinite.
                     .alpha = desc.k == 0 ? 0 : alpha,
                     .beta = beta};
  if (problem.c.transposed) Transpose(problem);
  return problem;
}

void CheckNoOverlap(const GemmDesc& desc) {
  const auto [a, b, c] = MakeMatrices(desc);
  c.CheckBatchIsDisjoint();
  c.CheckDisjointFrom(a);
  c.CheckDisjointFrom(b);
}

}  // namespace accel::gemm
