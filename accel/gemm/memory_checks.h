// Checks a problem's operands against the allocations that contain them.

#ifndef ACCEL_GEMM_MEMORY_CHECKS_H_
#define ACCEL_GEMM_MEMORY_CHECKS_H_

#include "accel/accel.hpp"
#include "accel/gemm/problem.h"

namespace accel::gemm {

// Throws unless `device` can read the inputs of `problem` and write its output.
// Also tells the runtime that `stream` uses them, which it could not infer from
// a native call.
void CheckMemory(const Device& device, accel_stream stream,
                 const Problem& problem);

}  // namespace accel::gemm

#endif  // ACCEL_GEMM_MEMORY_CHECKS_H_
