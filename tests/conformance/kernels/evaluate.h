// Kernel code: the math functions, in either precision.

#ifndef TESTS_CONFORMANCE_KERNELS_EVALUATE_H_
#define TESTS_CONFORMANCE_KERNELS_EVALUATE_H_

#include <cmath>

#include "math_functions.h"

// Each thread reads three `operands`, and writes one of `results` for each
// expression. All threads' results for an expression are adjacent.
template <typename T>
__device__ void Evaluate(T* results, const T* operands) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned count = gridDim.x * blockDim.x;
  const T x = operands[3 * index];
  const T y = operands[3 * index + 1];
  const T z = operands[3 * index + 2];
  unsigned row = 0;
#define STORE(expression) results[count * row++ + index] = (expression);
#define STORE_ACCURATE(max_ulps, expression) STORE(expression)
#define STORE_APPROXIMATE(expression, reference) STORE(expression)
  ACCEL_TEST_MATH_FUNCTIONS(STORE_ACCURATE)
  ACCEL_TEST_APPROXIMATE_FUNCTIONS(STORE_APPROXIMATE)
}

#endif  // TESTS_CONFORMANCE_KERNELS_EVALUATE_H_
