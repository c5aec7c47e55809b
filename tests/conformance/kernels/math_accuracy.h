#ifndef TESTS_CONFORMANCE_KERNELS_MATH_ACCURACY_H_
#define TESTS_CONFORMANCE_KERNELS_MATH_ACCURACY_H_

#include "accel/accel.hpp"
#include "tests/conformance/kernels/device_array.h"

namespace accel::kernel_tests {

// Launches `kernel`, which calls Evaluate<T>(), on special values and seeded
// random ones. Adds a test failure for each function that differs from the
// host's by more than its documented error. T is float or double.
template <typename T>
void ExpectAccurateMath(const Queue& queue, const Kernel& kernel);

}  // namespace accel::kernel_tests

#endif  // TESTS_CONFORMANCE_KERNELS_MATH_ACCURACY_H_
