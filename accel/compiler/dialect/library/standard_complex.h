// libcu++'s and Thrust's complex numbers, as names for the C++ library's.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_STANDARD_COMPLEX_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_STANDARD_COMPLEX_H_

#include <complex>

#include "libcudacxx.h"

namespace thrust {
using std::abs, std::arg, std::complex, std::conj, std::cos, std::exp, std::log,
    std::norm, std::polar, std::pow, std::sin, std::sqrt;
}

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_STANDARD_COMPLEX_H_
