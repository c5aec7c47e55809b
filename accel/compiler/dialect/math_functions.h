// Single- and double-precision math. This must precede <cmath> and <cstdlib>.

#ifndef ACCEL_COMPILER_DIALECT_MATH_FUNCTIONS_H_
#define ACCEL_COMPILER_DIALECT_MATH_FUNCTIONS_H_

#include "math_approximate.h"
#include "math_rounded.h"
#include "math_special.h"
#include "math_standard.h"

#endif  // ACCEL_COMPILER_DIALECT_MATH_FUNCTIONS_H_
