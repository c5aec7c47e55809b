// Loads accel's own kernels, and chooses and launches one for a problem.

#ifndef ACCEL_GEMM_BUILTIN_KERNELS_H_
#define ACCEL_GEMM_BUILTIN_KERNELS_H_

#include <cstddef>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "accel/accel.hpp"
#include "accel/gemm/kernels/parameters.h"
#include "accel/gemm/problem.h"

namespace accel::gemm {

// Thread-safe.
class BuiltinKernels {
 public:
  // Blocks on `stream`, which belongs to `device`.
  BuiltinKernels(const Device& device, const Stream& stream);

  // Both launch nothing for an empty `problem`, but still check that `stream`
  // or `list` belongs to the device. Record() returns the last launch's index.
  void Enqueue(accel_stream stream, const Problem& problem) const;
  size_t Record(accel_command_list list, const Problem& problem) const;

 private:
  // Returns the index of the tile size that computes `problem` soonest.
  int ChooseTileSize(const Problem& problem) const;

  // Calls `launch` with the kernel and the arguments for `problem`, or for each
  // of its parts if it needs several grids.
  void ForEachLaunch(
      const Problem& problem,
      absl::FunctionRef<Code(accel_kernel, accel_launch_desc)> launch) const;

  const int64_t compute_unit_count_;
  KernelShapes shapes_;
  Kernel kernels_[kInputTypeCount][kTileSizeCount];
};

}  // namespace accel::gemm

#endif  // ACCEL_GEMM_BUILTIN_KERNELS_H_
