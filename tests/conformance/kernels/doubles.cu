// Double-precision kernels. They are a separate module, since a GPU without
// doubles rejects the whole module.

#include "evaluate.h"

extern "C" __global__ void double_math(double* results,
                                       const double* operands) {
  Evaluate(results, operands);
}

extern "C" __global__ void double_atomics(double* total) {
  atomicAdd(total, 0.25);
}
