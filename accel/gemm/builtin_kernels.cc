#include "accel/gemm/builtin_kernels.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "accel/gemm.hpp"
#include "accel/gemm/bundle.h"
#include "accel/gemm/errors.h"
#include "accel/gemm/kernels/parameters.h"
#include "accel/gemm/problem.h"

namespace accel::gemm {
namespace {

// Within every device's limit.
constexpr int64_t kMaxBlockCount = 1 << 20;

constexpr const char* kTileSizeNames[kTileSizeCount] = {"large", "medium",
                                                        "small"};

int64_t DivideRoundingUp(int64_t dividend, int64_t divisor) {
  return (dividend + divisor - 1) / divisor;
}

int64_t CountTiles(const Problem& problem, const KernelShape& shape) {
  return DivideRoundingUp(problem.m, shape.row_count) *
         DivideRoundingUp(problem.n, shape.column_count) * problem.batch_count;
}

// Advances `operand` to row `row` and column `column` of matrix `batch`.
void Advance(Operand& operand, int64_t batch, int64_t row, int64_t column) {
  if (operand.size == 0) return;
  if (operand.transposed) std::swap(row, column);
  operand.data = static_cast<std::byte*>(operand.data) +
                 (batch * operand.batch_stride +
                  row * operand.leading_dimension + column) *
                     GetElementSize(operand.type);
}

// Halves the longest of the batch, the rows and the columns of `problem`. The
// parts keep the whole operands' `size`.
std::array<Problem, 2> Split(const Problem& problem) {
  const int64_t longest = std::max({problem.batch_count, problem.m, problem.n});
  // A multiple of 16 keeps the second part as aligned as the first.
  const int64_t half = longest / 32 * 16;
  const int64_t batch = problem.batch_count == longest ? half : 0;
  const int64_t row = batch == 0 && problem.m == longest ? half : 0;
  const int64_t column = half - batch - row;
  Problem first = problem;
  (batch != 0 ? first.batch_count : row != 0 ? first.m : first.n) = half;
  Problem second = problem;
  second.batch_count -= batch;
  second.m -= row;
  second.n -= column;
  Advance(second.a, batch, row, 0);
  Advance(second.b, batch, 0, column);
  Advance(second.c, batch, row, column);
  return {first, second};
}

}  // namespace

BuiltinKernels::BuiltinKernels(const Device& device, const Stream& stream)
    : compute_unit_count_(std::max(device.info().compute_units, 1U)) {
  const Module module = device.LoadModule({.image = GetKernelBundle()});
  const Buffer shapes = device.Allocate(sizeof(shapes_));
  stream.Launch(module.GetKernel("get_shapes"), {}, shapes.data());
  stream.Copy(&shapes_, shapes.data(), sizeof(shapes_));
  for (int type = 0; type < kInputTypeCount; ++type) {
    for (int size = 0; size < kTileSizeCount; ++size) {
      if (shapes_.by_type[type][size].thread_count == 0) continue;
      kernels_[type][size] = module.GetKernel(
          absl::StrCat("gemm_", GetTypeName(static_cast<ElementType>(type)),
                       "_", kTileSizeNames[size]));
    }
  }
}

void BuiltinKernels::Enqueue(accel_stream stream,
                             const Problem& problem) const {
  ForEachLaunch(problem, [&](accel_kernel kernel, accel_launch_desc desc) {
    return accel_stream_launch_with_desc(stream, kernel, &desc, nullptr);
  });
}

size_t BuiltinKernels::Record(accel_command_list list,
                              const Problem& problem) const {
  const Footprint footprint(problem);
  const accel_launch_options options = {.footprint = footprint.get()};
  size_t command = 0;
  ForEachLaunch(problem, [&](accel_kernel kernel, accel_launch_desc desc) {
    desc.options = &options;
    return accel_command_list_launch_with_desc(list, kernel, &desc, &command);
  });
  return command;
}

int BuiltinKernels::ChooseTileSize(const Problem& problem) const {
  int best_size = 0;
  double best_cost = std::numeric_limits<double>::infinity();
  for (int size = 0; size < kTileSizeCount; ++size) {
    const KernelShape& shape =
        shapes_.by_type[static_cast<int>(problem.a.type)][size];
    if (shape.thread_count == 0) continue;
    // The rows and columns that the busiest compute unit has to load.
    const double cost =
        static_cast<double>(shape.row_count + shape.column_count) *
        DivideRoundingUp(CountTiles(problem, shape), compute_unit_count_);
    if (cost < best_cost) {
      best_cost = cost;
      best_size = size;
    }
  }
  return best_size;
}

void BuiltinKernels::ForEachLaunch(
    const Problem& problem,
    absl::FunctionRef<Code(accel_kernel, accel_launch_desc)> launch) const {
  const int type = static_cast<int>(problem.a.type);
  const int size = ChooseTileSize(problem);
  const KernelShape& shape = shapes_.by_type[type][size];
  const int64_t block_count = CountTiles(problem, shape);
  if (block_count > kMaxBlockCount) {
    for (const Problem& part : Split(problem)) ForEachLaunch(part, launch);
    return;
  }

  const auto get_layout = [](const Operand& operand) {
    return OperandLayout{operand.leading_dimension, operand.batch_stride};
  };
  const KernelParameters parameters = {
      .m = problem.m,
      .n = problem.n,
      .k = problem.k,
      .a = get_layout(problem.a),
      .b = get_layout(problem.b),
      .c = get_layout(problem.c),
      .alpha = problem.alpha,
      .beta = problem.beta,
      .is_a_k_contiguous = !problem.a.transposed,
      .is_b_k_contiguous = problem.b.transposed,
      .is_c_wide = problem.c.type != problem.a.type};
  const void* const values[] = {&problem.a.data, &problem.b.data,
                                &problem.c.data, &parameters};
  constexpr size_t kSizes[] = {sizeof(void*), sizeof(void*), sizeof(void*),
                               sizeof(parameters)};

  CheckRuntimeCall(launch(kernels_[type][size].handle(),
                          {.config = {{static_cast<uint32_t>(block_count)},
                                      {shape.thread_count},
                                      shape.shared_memory},
                           .args = {std::size(values), values, kSizes}}));
}

}  // namespace accel::gemm
