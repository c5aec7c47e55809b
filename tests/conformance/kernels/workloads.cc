#include "tests/conformance/kernels/workloads.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

namespace accel::kernel_tests {
namespace {

constexpr uint32_t kBlockSize = 256;

uint32_t CountBlocks(int count, int size) { return (count + size - 1) / size; }

// Returns `count` random multiples of `step`, from `low` to `high` steps.
template <typename T>
std::vector<T> MakeRandom(int count, int64_t low, int64_t high,
                          double step = 1) {
  std::mt19937 random(count + high);
  std::vector<T> values(count);
  for (T& value : values) {
    const int64_t steps =
        low + static_cast<int64_t>(random()) % (high - low + 1);
    value = static_cast<T>(static_cast<double>(steps) * step);
  }
  return values;
}

// Compares every `stride`th value with `reference(index)`.
template <typename T>
std::string FindMismatch(const std::vector<T>& actual,
                         const std::function<double(int)>& reference,
                         double tolerance = 0, int stride = 1) {
  for (int i = 0; i < std::ssize(actual); i += stride) {
    const double expected = reference(i);
    if (std::abs(actual[i] - expected) <= tolerance * std::abs(expected)) {
      continue;
    }
    return "element " + std::to_string(i) + " is " + std::to_string(actual[i]) +
           "; expected " + std::to_string(expected);
  }
  return "";
}

// The inputs are small multiples of a power of two, so that sums are exact in
// any order.
Problem PrepareMatmul(const Queue& queue, int side) {
  const int m = (side + 1) / 2;
  const int n = m + 16;
  const int k = m + 32;
  const auto a = MakeRandom<float>(m * k, -8, 8, 0.25);
  const auto b = MakeRandom<float>(k * n, -9, 9, 0.5);
  const DeviceArray<float> a_in(queue, a);
  const DeviceArray<float> b_in(queue, b);
  const auto c = DeviceArray<float>::MakeZeros(queue, size_t{1} * m * n);
  const auto reference = [=](int i) {
    double sum = 0;
    for (int j = 0; j < k; ++j) sum += a[i / n * k + j] * b[j * n + i % n];
    return sum;
  };
  return {
      [=, &queue](const Kernel& kernel) {
        queue.stream.Launch(kernel,
                            {.grid = {CountBlocks(n, 16), CountBlocks(m, 16)},
                             .block = {16, 16}},
                            c.data(), a_in.data(), b_in.data(), m, n, k);
      },
      [=] { return FindMismatch(c.Read(), reference, 0, m > 256 ? 1009 : 1); }};
}

Problem PrepareTranspose(const Queue& queue, int rows) {
  const int columns = rows + 32;
  const auto values = MakeRandom<float>(rows * columns, 1, 1000000);
  const DeviceArray<float> in(queue, values);
  const auto out = DeviceArray<float>::MakeZeros(queue, values.size());
  return {[=, &queue](const Kernel& kernel) {
            queue.stream.Launch(
                kernel,
                {.grid = {CountBlocks(columns, 32), CountBlocks(rows, 32)},
                 .block = {32, 8}},
                out.data(), in.data(), rows, columns);
          },
          [=] {
            return FindMismatch(out.Read(), [&](int i) {
              return values[i % rows * columns + i / rows];
            });
          }};
}

Problem PrepareReduce(const Queue& queue, int side) {
  const int vectors = side * side;
  const auto values = MakeRandom<float>(4 * vectors, -3, 3);
  const DeviceArray<float> in(queue, values);
  const auto total = DeviceArray<float>::MakeZeros(queue, 1);
  return {[=, &queue](const Kernel& kernel) {
            queue.stream.Launch(kernel,
                                {.grid = {CountBlocks(vectors, 8 * kBlockSize)},
                                 .block = {kBlockSize}},
                                total.data(), in.data(), vectors);
          },
          [=] {
            return FindMismatch(total.Read(), [&](int) {
              return std::accumulate(values.begin(), values.end(), 0.0);
            });
          }};
}

// The shape of the kernels that run one thread block for each row.
struct RowShape {
  explicit RowShape(int side) : count(side / 4), columns(4 * side) {}

  int size() const { return count * columns; }
  LaunchConfig config() const {
    return {.grid = {static_cast<uint32_t>(count)}, .block = {kBlockSize}};
  }

  int count;
  int columns;
};

Problem PrepareScan(const Queue& queue, int side) {
  const RowShape rows(side);
  const auto values = MakeRandom<int>(rows.size(), -100, 100);
  const DeviceArray<int> in(queue, values);
  const auto out = DeviceArray<int>::MakeZeros(queue, values.size());
  return {[=, &queue](const Kernel& kernel) {
            queue.stream.Launch(kernel, rows.config(), out.data(), in.data(),
                                rows.columns);
          },
          [=] {
            int sum = 0;
            return FindMismatch(out.Read(), [&](int i) {
              return sum = values[i] + (i % rows.columns == 0 ? 0 : sum);
            });
          }};
}

Problem PrepareHistogram(const Queue& queue, int side) {
  constexpr int kBinCount = 200;
  const int count = 4 * side * side;
  const auto bytes = MakeRandom<uint8_t>(count, 0, 255);
  const DeviceArray<uint8_t> in(queue, bytes);
  const auto bins = DeviceArray<unsigned>::MakeZeros(queue, kBinCount);
  return {[=, &queue](const Kernel& kernel) {
            queue.stream.Launch(kernel,
                                {.grid = {CountBlocks(count, 32 * kBlockSize)},
                                 .block = {kBlockSize},
                                 .shared_memory = kBinCount * sizeof(unsigned)},
                                bins.data(), in.data(), count, kBinCount);
          },
          [=] {
            std::vector<int> expected(kBinCount);
            for (const uint8_t byte : bytes) ++expected[byte % kBinCount];
            return FindMismatch(bins.Read(),
                                [&](int i) { return expected[i]; });
          }};
}

Problem PrepareStencil(const Queue& queue, int height) {
  struct Plane {
    float* data;
    int width;
    int height;
  };
  const int width = height + 32;
  const auto heat = MakeRandom<float>(width * height, 0, 1 << 20);
  const DeviceArray<float> in(queue, heat);
  const auto out = DeviceArray<float>::MakeZeros(queue, heat.size());
  const auto reference = [=](int i) {
    const int x = i % width;
    const int y = i / width;
    if (x == 0 || y == 0 || x == width - 1 || y == height - 1) return 0.0F;
    return heat[i] / 2 +
           (heat[i - 1] + heat[i + 1] + heat[i - width] + heat[i + width]) / 8;
  };
  return {[=, &queue](const Kernel& kernel) {
            queue.stream.Launch(
                kernel,
                {.grid = {CountBlocks(width, 64), CountBlocks(height, 4)},
                 .block = {64, 4}},
                Plane{out.data(), width, height},
                Plane{in.data(), width, height}, 0.125F);
          },
          [=] { return FindMismatch(out.Read(), reference); }};
}

// Returns the sum of `term` over the `columns` values at `row`.
double SumRow(const float* row, int columns,
              const std::function<double(double)>& term) {
  return std::transform_reduce(row, row + columns, 0.0, std::plus(), term);
}

Problem PrepareSoftmax(const Queue& queue, int side) {
  const RowShape rows(side);
  // A row would overflow unless its maximum is subtracted.
  const auto values = MakeRandom<float>(rows.size(), 9000, 10000, 0.01);
  const DeviceArray<float> in(queue, values);
  const auto out = DeviceArray<float>::MakeZeros(queue, values.size());
  return {[=, &queue](const Kernel& kernel) {
            queue.stream.Launch(kernel, rows.config(), out.data(), in.data(),
                                rows.columns);
          },
          [=] {
            const auto exp = [](double x) { return std::exp(x); };
            double sum = 0;
            const auto reference = [&](int i) {
              if (i % rows.columns == 0) {
                sum = SumRow(&values[i], rows.columns, exp);
              }
              return exp(values[i]) / sum;
            };
            return FindMismatch(out.Read(), reference, 1e-5);
          }};
}

Problem PrepareLayerNorm(const Queue& queue, int side) {
  const RowShape rows(side);
  const auto values = MakeRandom<float>(rows.size(), -100, 300, 0.01);
  const auto gain = MakeRandom<float>(rows.columns, 50, 150, 0.01);
  const auto bias = MakeRandom<float>(rows.columns, 500, 600, 0.01);
  const DeviceArray<float> in(queue, values);
  const DeviceArray<float> gain_in(queue, gain);
  const DeviceArray<float> bias_in(queue, bias);
  const auto out = DeviceArray<float>::MakeZeros(queue, values.size());
  return {[=, &queue](const Kernel& kernel) {
            queue.stream.Launch(kernel, rows.config(), out.data(), in.data(),
                                gain_in.data(), bias_in.data(), rows.columns);
          },
          [=] {
            double mean = 0;
            double variance = 0;
            const auto reference = [&](int i) {
              const int n = rows.columns;
              if (i % n == 0) {
                mean = SumRow(&values[i], n, [](double x) { return x; }) / n;
                variance =
                    SumRow(&values[i], n, [](double x) { return x * x; }) / n -
                    mean * mean;
              }
              return (values[i] - mean) / std::sqrt(variance + 1e-5) *
                         gain[i % n] +
                     bias[i % n];
            };
            return FindMismatch(out.Read(), reference, 1e-5);
          }};
}

// Converts `values`, which normal halves must represent exactly.
std::vector<uint16_t> ToHalves(const std::vector<float>& values) {
  std::vector<uint16_t> halves;
  for (const float value : values) {
    const auto bits = std::bit_cast<uint32_t>(value);
    halves.push_back((bits >> 16 & 0x8000) |
                     (value == 0 ? 0 : ((bits >> 13) - (112 << 10)) & 0x7FFF));
  }
  return halves;
}

Problem PrepareQuantizedMatvec(const Queue& queue, int rows) {
  const int columns = 32 * (rows / 8);
  const auto weights = MakeRandom<uint32_t>(rows * columns / 8, 0, UINT32_MAX);
  const auto scales = MakeRandom<float>(rows * columns / 32, 1, 4, 0.25);
  const auto x = MakeRandom<float>(columns, -4, 4, 0.25);
  const DeviceArray<uint32_t> weights_in(queue, weights);
  const DeviceArray<uint16_t> scales_in(queue, ToHalves(scales));
  const DeviceArray<uint16_t> x_in(queue, ToHalves(x));
  const auto y = DeviceArray<uint16_t>::MakeZeros(queue, rows);
  const auto reference = [=](int row) {
    double sum = 0;
    for (int i = row * columns; i < (row + 1) * columns; ++i) {
      const int weight = static_cast<int>(weights[i / 8] >> i % 8 * 4 & 15) - 8;
      sum += static_cast<double>(weight) * scales[i / 32] * x[i % columns];
    }
    return sum;
  };
  return {[=, &queue](const Kernel& kernel) {
            queue.stream.Launch(
                kernel, {.grid = {static_cast<uint32_t>(rows)}, .block = {32}},
                y.data(), weights_in.data(), scales_in.data(), x_in.data(),
                columns);
          },
          [=] {
            std::vector<double> actual;
            for (const uint16_t bits : y.Read()) {
              actual.push_back(HalfToDouble(bits));
            }
            // Only the last rounding, to a half, is inexact.
            return FindMismatch(actual, reference, 0x1p-11);
          }};
}

}  // namespace

double HalfToDouble(uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  double value = std::ldexp(fraction + (exponent == 0 ? 0 : 1024),
                            std::max(exponent, 1) - 25);
  if (exponent == 31) value = fraction == 0 ? INFINITY : NAN;
  return (bits & 0x8000) != 0 ? -value : value;
}

std::span<const Workload> GetWorkloads() {
  static constexpr Workload kWorkloads[] = {
      {"matmul", PrepareMatmul},
      {"transpose", PrepareTranspose},
      {"reduce", PrepareReduce},
      {"scan", PrepareScan},
      {"histogram", PrepareHistogram},
      {"stencil", PrepareStencil},
      {"softmax", PrepareSoftmax},
      {"layer_norm", PrepareLayerNorm},
      {"quantized_matvec", PrepareQuantizedMatvec}};
  return kWorkloads;
}

}  // namespace accel::kernel_tests
