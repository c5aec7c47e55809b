// Definitions shared by kernels.cu and the code that launches it.

#ifndef ACCEL_GEMM_KERNELS_PARAMETERS_H_
#define ACCEL_GEMM_KERNELS_PARAMETERS_H_

#include <cstdint>

namespace accel::gemm {

// Distances are in elements.
struct OperandLayout {
  int64_t leading_dimension;
  int64_t batch_stride;
};

// The last argument of each kernel, after the addresses of A, B and C. C is
// row-major.
struct KernelParameters {
  int64_t m;
  int64_t n;
  int64_t k;
  OperandLayout a;
  OperandLayout b;
  OperandLayout c;
  // The bits of a float or an int32_t.
  uint32_t alpha;
  uint32_t beta;
  // Whether A is row-major, and whether B is column-major.
  uint16_t is_a_k_contiguous;
  uint16_t is_b_k_contiguous;
  // Whether C has the type of the sums, and not that of A and B.
  uint32_t is_c_wide;
};

// How to launch one kernel. Each target chooses its own.
struct KernelShape {
  // The size of the tiles of C. The grid has a block for each, along x.
  uint32_t row_count;
  uint32_t column_count;
  // The size of a block, or 0 if the target omits this kernel.
  uint32_t thread_count;
  uint32_t shared_memory;
};

// The module has a kernel "gemm_<type>_<size>" for each input type and tile
// size. One thread of the kernel "get_shapes" writes their shapes.
inline constexpr int kInputTypeCount = 4;
inline constexpr int kTileSizeCount = 3;
struct KernelShapes {
  KernelShape by_type[kInputTypeCount][kTileSizeCount];
};

}  // namespace accel::gemm

#endif  // ACCEL_GEMM_KERNELS_PARAMETERS_H_
