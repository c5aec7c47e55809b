// Inputs, launches and host references for the kernels of workloads.cu.

#ifndef TESTS_CONFORMANCE_KERNELS_WORKLOADS_H_
#define TESTS_CONFORMANCE_KERNELS_WORKLOADS_H_

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "accel/accel.hpp"
#include "tests/conformance/kernels/device_array.h"

namespace accel::kernel_tests {

struct Problem {
  std::function<void(const Kernel&)> launch;
  // Returns the first difference from the reference after one launch, or "".
  std::function<std::string()> check;
};

struct Workload {
  const char* kernel;
  // Creates inputs and outputs whose size grows with the square of `side`.
  Problem (*prepare)(const Queue& queue, int side);
};

std::span<const Workload> GetWorkloads();

// Returns the value of the IEEE half with the representation `bits`.
double HalfToDouble(uint16_t bits);

}  // namespace accel::kernel_tests

#endif  // TESTS_CONFORMANCE_KERNELS_WORKLOADS_H_
