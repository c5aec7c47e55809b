// Definitions shared by kernels.cu and the code that launches it.

#ifndef INTEGRATIONS_TORCH_DEVICE_KERNELS_H_
#define INTEGRATIONS_TORCH_DEVICE_KERNELS_H_

#include <cstdint>

namespace accel::pytorch {

// A block of any kernel is one row of threads.
inline constexpr int kBlockThreads = 256;

// Where an elementwise kernel finds the elements of its operands.
struct Layout {
  static constexpr int kMaxRank = 8;
  static constexpr int kMaxOperands = 3;

  int64_t count;
  int64_t rank;
  // From the innermost dimension outwards. Strides are in bytes.
  int64_t sizes[kMaxRank];
  int64_t strides[kMaxOperands][kMaxRank];
};

enum class BinaryOp : int32_t { kAdd, kMultiply, kDivide };

}  // namespace accel::pytorch

#endif  // INTEGRATIONS_TORCH_DEVICE_KERNELS_H_
