// Compares products of random shapes and layouts with a double-precision
// reference. GEMM_CASE_COUNT sets the number of cases for each type.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <ostream>
#include <random>
#include <vector>

#include "accel/gemm.hpp"
#include "gtest/gtest.h"
#include "tests/gemm/elements.h"
#include "tests/gemm/fixture.h"

namespace accel::conformance {
namespace {

using Random = std::mt19937;

size_t GetRandomBelow(Random& random, size_t limit) { return random() % limit; }

bool IsInteger(ElementType type) {
  return type == ElementType::kInt8 || type == ElementType::kInt32;
}

// Returns the largest relative error of rounding a float to `type`.
double GetRoundingError(ElementType type) {
  if (type == ElementType::kFloat16) return 0x1p-11;
  return type == ElementType::kBfloat16 ? 0x1p-8 : 0;
}

// A batch of matrices with a random layout, in host memory. The bits of all
// other elements are set, which is NaN.
struct HostMatrices {
  // With `alignment` 16, every matrix and line starts at a multiple of 16
  // elements.
  HostMatrices(Random& random, ElementType type, size_t row_count,
               size_t column_count, size_t batch_count, size_t alignment,
               bool may_broadcast)
      : type(type),
        row_count(row_count),
        column_count(column_count),
        batch_count(batch_count),
        transposed(GetRandomBelow(random, 2) == 0) {
    const auto pad = [&](size_t size) {
      return ((size + alignment - 1) / alignment + GetRandomBelow(random, 3)) *
             alignment;
    };
    const size_t line_count = transposed ? column_count : row_count;
    const size_t line_length = transposed ? row_count : column_count;
    const size_t arrangement = GetRandomBelow(random, 4);
    if (arrangement == 0) {  // The matrices are side by side.
      batch_stride = pad(line_length);
      leading_dimension = pad(batch_stride * batch_count);
    } else {
      leading_dimension = pad(line_length);
      batch_stride = arrangement == 1 && may_broadcast
                         ? 0
                         : pad(leading_dimension * line_count);
    }
    offset = GetRandomBelow(random, 16) * alignment;
    const size_t end =
        row_count * column_count == 0
            ? offset
            : GetIndex(batch_count - 1, row_count - 1, column_count - 1) + 1;
    bytes.assign((end + pad(0)) * GetElementSize(type), 0xFF);
  }

  size_t GetIndex(size_t batch, size_t row, size_t column) const {
    return offset + batch * batch_stride +
           (transposed ? column * leading_dimension + row
                       : row * leading_dimension + column);
  }

  // Calls visit(batch, row, column) for each element.
  void ForEachElement(const auto& visit) const {
    for (size_t batch = 0; batch < batch_count; ++batch) {
      for (size_t row = 0; row < row_count; ++row) {
        for (size_t i = 0; i < column_count; ++i) visit(batch, row, i);
      }
    }
  }

  void Randomize(Random& random) {
    const double scale = IsInteger(type) ? 0x1p-24 : 0x1p-31;
    ForEachElement([&](size_t batch, size_t row, size_t column) {
      WriteElement(type, bytes.data(), GetIndex(batch, row, column),
                   static_cast<int32_t>(random()) * scale);
    });
  }

  double Read(size_t batch, size_t row, size_t column) const {
    return ReadElement(type, bytes.data(), GetIndex(batch, row, column));
  }

  // `buffer` holds a copy of `bytes`.
  template <typename Operand>
  Operand Describe(const Buffer& buffer) const {
    return {buffer.data() + offset * GetElementSize(type), type, transposed,
            leading_dimension, batch_stride};
  }

  friend std::ostream& operator<<(std::ostream& out, const HostMatrices& m) {
    return out << '{' << m.batch_count << " x " << m.row_count << " x "
               << m.column_count << ' ' << m.type
               << (m.transposed ? ", transposed" : "") << ", leading dimension "
               << m.leading_dimension << ", batch stride " << m.batch_stride
               << ", offset " << m.offset << '}';
  }

  ElementType type;
  size_t row_count, column_count, batch_count;
  bool transposed;
  size_t leading_dimension, batch_stride, offset;
  Bytes bytes;
};

// Checks `result`, the bytes of `c` after the product `desc` of `a` and `b`.
void CheckResult(const GemmDesc& desc, const HostMatrices& a,
                 const HostMatrices& b, const HostMatrices& c, Bytes result) {
  // A large product is sampled, at a step that no tile size is a multiple of.
  constexpr size_t kMaxProducts = 1 << 19;
  const size_t product_count = desc.batch_count * desc.m * desc.n * desc.k;
  const size_t step = product_count / kMaxProducts / 6 * 6 + 1;
  const size_t element_size = GetElementSize(c.type);
  size_t element_count = 0;
  c.ForEachElement([&](size_t batch, size_t row, size_t column) {
    const size_t index = c.GetIndex(batch, row, column);
    const double actual = ReadElement(c.type, result.data(), index);
    std::memcpy(&result[index * element_size], &c.bytes[index * element_size],
                element_size);
    if (element_count++ % step != 0 && !std::isnan(actual)) return;
    if (testing::Test::HasFailure()) return;

    double expected =
        desc.beta == 0 ? 0 : desc.beta * c.Read(batch, row, column);
    double magnitude = std::abs(expected);
    for (size_t k = 0; k < desc.k && desc.alpha != 0; ++k) {
      const double term =
          desc.alpha * a.Read(batch, row, k) * b.Read(batch, k, column);
      expected += term;
      magnitude += std::abs(term);
    }
    // Matrix units may truncate their sums. The constant covers subnormals.
    const double tolerance =
        IsInteger(c.type) ? 0
                          : (desc.k + 3) * 0x1p-23 * magnitude + 0x1p-24 +
                                GetRoundingError(c.type) * std::abs(expected);
    EXPECT_NEAR(actual, expected, tolerance)
        << "in matrix " << batch << ", row " << row << ", column " << column;
  });
  EXPECT_TRUE(AreBytesEqual(result, c.bytes)) << "outside the matrices";
}

class GemmPropertyTest : public GemmFixture,
                         public testing::WithParamInterface<ElementType> {
 protected:
  void CheckRandomCases(const Gemm& gemm) const {
    const char* const variable = std::getenv("GEMM_CASE_COUNT");
    const size_t case_count =
        variable != nullptr ? std::strtoul(variable, nullptr, 10) : 48;
    for (size_t seed = 0; seed < case_count && !HasFailure(); ++seed) {
      SCOPED_TRACE(testing::Message() << "seed " << seed);
      Random random(seed * 8 + static_cast<size_t>(GetParam()));
      CheckProduct(gemm, random, /*is_large=*/seed % 12 == 11);
    }
  }

 private:
  // A large product has enough tiles of the largest size to fill the device.
  void CheckProduct(const Gemm& gemm, Random& random, bool is_large) const {
    const size_t alignment = GetRandomBelow(random, 2) == 0 ? 1 : 16;
    const size_t multiple = GetRandomBelow(random, 3) == 0 ? alignment : 1;
    const auto choose_size = [&](size_t limit) {
      const size_t limits[] = {4, limit / 4, limit, limit};
      const size_t size =
          is_large ? 256 - GetRandomBelow(random, 60)
                   : 1 + GetRandomBelow(random, limits[random() % 4]);
      return (size + multiple - 1) / multiple * multiple;
    };
    constexpr double kScalars[] = {1, 1, 1, -1, 3, -2, 0};
    const ElementType type = GetParam();
    const double scale = IsInteger(type) || random() % 2 == 0 ? 1 : 0.375;
    GemmDesc desc = {
        .m = choose_size(100),
        .n = choose_size(100),
        .k = random() % 24 == 0 ? 0 : choose_size(600),
        .batch_count = is_large ? (device().info().compute_units + 3) / 4
                                : 1 + random() % 2 * GetRandomBelow(random, 4),
        .alpha = scale * kScalars[random() % 7],
        .beta = random() % 2 == 0 ? 0 : scale * kScalars[random() % 7]};
    ElementType output_type = random() % 2 == 0 ? type : ElementType::kFloat32;
    if (IsInteger(type)) output_type = ElementType::kInt32;

    const size_t count = desc.batch_count;
    HostMatrices a(random, type, desc.m, desc.k, count, alignment, true);
    HostMatrices b(random, type, desc.k, desc.n, count, alignment, true);
    HostMatrices c(random, output_type, desc.m, desc.n, count, alignment,
                   false);
    // What must not be read remains NaN.
    if (desc.alpha != 0) a.Randomize(random);
    if (desc.alpha != 0) b.Randomize(random);
    if (desc.beta != 0) c.Randomize(random);
    SCOPED_TRACE(testing::Message()
                 << "a " << a << ", b " << b << ", c " << c << ", alpha "
                 << desc.alpha << ", beta " << desc.beta);

    const Buffer buffers[] = {Upload(a.bytes), Upload(b.bytes),
                              Upload(c.bytes)};
    desc.a = a.Describe<GemmInput>(buffers[0]);
    desc.b = b.Describe<GemmInput>(buffers[1]);
    desc.c = c.Describe<GemmOutput>(buffers[2]);
    if (GetRandomBelow(random, 4) == 0) {
      const CommandList list = device().CreateCommandList();
      gemm.Record(list, desc);
      stream_.Submit(list.Compile());
    } else {
      gemm.Enqueue(stream_, desc);
    }
    CheckResult(desc, a, b, c, Download(buffers[2]));
  }
};

TEST_P(GemmPropertyTest, BuiltinKernelsMatchReference) {
  CheckRandomCases(builtin_);
}

TEST_P(GemmPropertyTest, VendorLibraryMatchesReference) {
  if (gemm_.GetVendorLibrary().empty()) {
    GTEST_SKIP() << "no BLAS library is installed for the device";
  }
  CheckRandomCases(gemm_);
}

INSTANTIATE_TEST_SUITE_P(Types, GemmPropertyTest,
                         testing::Values(ElementType::kFloat32,
                                         ElementType::kFloat16,
                                         ElementType::kBfloat16,
                                         ElementType::kInt8),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace accel::conformance
