// Matrix products, beside direct calls of the vendor's BLAS library.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "accel/gemm.hpp"
#include "accel/gemm/problem.h"
#include "accel/gemm/vendor_blas.h"
#include "tools/bench/cases.h"
#include "tools/bench/timing.h"

namespace accel::bench {
namespace {

struct GemmShape {
  const char* category;
  size_t m, n, k;
  // As the weights of a linear layer are.
  bool is_b_transposed = false;
  size_t batch_count = 1;
};

// Larger products take seconds on a CPU.
constexpr size_t kMaxCpuProductCount = size_t{1} << 31;

std::vector<GemmShape> GetShapes(uint32_t seed) {
  std::vector<GemmShape> shapes = {{"square", 512, 512, 512},
                                   {"square", 1024, 1024, 1024},
                                   {"square", 4096, 4096, 4096},
                                   {"tall", 16384, 256, 256},
                                   {"tall", 16384, 1024, 1024, true},
                                   {"small-batch", 1, 4096, 4096, true},
                                   {"small-batch", 16, 4096, 4096, true},
                                   {"small-batch", 64, 4096, 4096},
                                   {"batch", 128, 128, 64, true, 64}};
  std::mt19937 random(seed);
  for (const size_t limit : {600, 2000}) {
    const auto choose_size = [&] { return (limit + random() % limit) | 1; };
    shapes.push_back({"odd", choose_size(), choose_size(), choose_size()});
  }
  return shapes;
}

// An input whose elements are -1, 0 or 1, so that every sum is exact. A GPU is
// faster on constant data.
struct Input {
  Input(const BenchmarkContext& context, ElementType type, size_t count)
      : values(count),
        buffer(context.device.Allocate(count * GetElementSize(type))) {
    std::minstd_rand random(count);
    for (int8_t& value : values) value = static_cast<int>(random() % 3) - 1;
    if (type == ElementType::kFloat32) {
      Upload<float>(context.stream);
    } else {
      Upload<_Float16>(context.stream);
    }
  }

  template <typename T>
  void Upload(const Stream& stream) const {
    const std::vector<T> elements(values.begin(), values.end());
    stream.Copy(buffer.data(), elements.data(), buffer.size());
  }

  std::vector<int8_t> values;
  Buffer buffer;
};

// Compares some elements of the last matrix of `desc.c`, which has type T.
template <typename T>
bool IsCorrect(const Stream& stream, const GemmDesc& desc, const Input& a,
               const Input& b) {
  const size_t batch = desc.batch_count - 1;
  std::vector<T> results(desc.m * desc.n);
  stream.Copy(results.data(),
              static_cast<T*>(desc.c.data) + batch * results.size(),
              results.size() * sizeof(T));
  for (size_t i = 0; i < results.size(); i += 1009) {
    const size_t row = i / desc.n;
    const size_t column = i % desc.n;
    int sum = 0;
    for (size_t k = 0; k < desc.k; ++k) {
      sum += a.values[batch * desc.a.batch_stride + row * desc.k + k] *
             b.values[batch * desc.b.batch_stride +
                      (desc.b.transposed ? column * desc.k + k
                                         : k * desc.n + column)];
    }
    if (results[i] != static_cast<T>(sum)) return false;
  }
  return true;
}

CaseResult TimeGemm(const BenchmarkContext& context, const GemmShape& shape,
                    ElementType type, bool builtin_only) {
  const auto [category, m, n, k, is_b_transposed, batch_count] = shape;
  if (!FitsOnDevice(context, batch_count * (m * k + k * n + m * n) * 4) ||
      (context.device.info().kind == DeviceKind::kCpu &&
       batch_count * m * n * k > kMaxCpuProductCount)) {
    return SkipTooLarge();
  }
  const std::shared_ptr<gemm::VendorBlas> vendor =
      gemm::OpenVendorBlas(context.device);
  if (!builtin_only && vendor == nullptr) {
    return {.skip_reason = "no BLAS library is installed"};
  }

  const Input a(context, type, batch_count * m * k);
  const Input b(context, type, batch_count * k * n);
  const size_t c_size = batch_count * m * n * GetElementSize(type);
  const Buffer c = context.device.Allocate(c_size);
  const GemmDesc desc = {
      .m = m,
      .n = n,
      .k = k,
      .batch_count = batch_count,
      .a = {.data = a.buffer.data(), .type = type, .batch_stride = m * k},
      .b = {b.buffer.data(), type, is_b_transposed, 0, k * n},
      .c = {.data = c.data(), .type = type, .batch_stride = m * n}};
  const gemm::Problem problem = gemm::MakeProblem(desc);
  Job baseline;
  if (vendor != nullptr && vendor->Supports(problem)) {
    context.baseline->AttachThread();
    baseline = [&, native = context.stream.native()] {
      vendor->Multiply(problem, native, /*workspace=*/nullptr);
    };
  } else if (!builtin_only) {
    return {.skip_reason = "the BLAS library lacks the type"};
  }

  const Gemm multiplier(context.device, {.builtin_only = builtin_only});
  const Job job = [&] { multiplier.Enqueue(context.stream, desc); };
  const Times times = CompareTimesOnOneStream(context, job, baseline);
  context.stream.Memset({.dst = c.data(), .width = c_size, .value = 0xFF});
  job();
  return {times, type == ElementType::kFloat32
                     ? IsCorrect<float>(context.stream, desc, a, b)
                     : IsCorrect<_Float16>(context.stream, desc, a, b)};
}

}  // namespace

void AddGemmCases(uint32_t seed, std::vector<Case>& cases) {
  for (const bool builtin_only : {false, true}) {
    for (const auto type : {ElementType::kFloat16, ElementType::kFloat32}) {
      const std::string group =
          absl::StrFormat("%s f%d", builtin_only ? "own gemm" : "gemm",
                          8 * GetElementSize(type));
      for (const GemmShape& shape : GetShapes(seed)) {
        cases.push_back(
            {group,
             absl::StrFormat("%s %d x %d x %d x %d%s", shape.category,
                             shape.batch_count, shape.m, shape.n, shape.k,
                             shape.is_b_transposed ? ", b transposed" : ""),
             [=](const BenchmarkContext& context) {
               return TimeGemm(context, shape, type, builtin_only);
             }});
      }
    }
  }
}

}  // namespace accel::bench
