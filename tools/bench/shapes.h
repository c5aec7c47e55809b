// Sizes and shapes that several groups of cases use.

#ifndef TOOLS_BENCH_SHAPES_H_
#define TOOLS_BENCH_SHAPES_H_

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <random>
#include <string>

#include "absl/strings/str_cat.h"

namespace accel::bench {

inline constexpr size_t kKiB = size_t{1} << 10;
inline constexpr size_t kMiB = size_t{1} << 20;

// Returns a log-uniformly distributed value from 1 to `max`.
inline size_t GetLogUniform(size_t max, std::mt19937& random) {
  const double fraction = static_cast<double>(random()) / std::mt19937::max();
  return static_cast<size_t>(std::pow(std::max<size_t>(max, 1), fraction));
}

// Returns the name of `shape`, whose rows are named `row` and start at
// `offset`.
std::string FormatShape(std::string row, const auto& shape, size_t offset) {
  if (shape.height > 1) absl::StrAppend(&row, " x ", shape.height);
  if (shape.depth > 1) absl::StrAppend(&row, " x ", shape.depth);
  if (shape.height > 1) absl::StrAppend(&row, ", pitch ", shape.pitch);
  if (offset > 0) absl::StrAppend(&row, ", +", offset);
  return row;
}

}  // namespace accel::bench

#endif  // TOOLS_BENCH_SHAPES_H_
