// libcu++ as names for the C++ library, whose constexpr functions also work in
// device code.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_LIBCUDACXX_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_LIBCUDACXX_H_

#include <algorithm>
#include <array>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#if __cplusplus >= 202002L
#include <bit>
#include <span>
#endif

#include "functional.h"
#include "ordered_atomics.h"

#define CCCL_VERSION 3000000
#define CCCL_MAJOR_VERSION 3
#define CCCL_MINOR_VERSION 0

namespace cuda {

namespace std = ::std;
using __accel::maximum, __accel::minimum;

enum thread_scope {
  thread_scope_thread = __NV_THREAD_SCOPE_THREAD,
  thread_scope_block = __NV_THREAD_SCOPE_BLOCK,
  thread_scope_device = __NV_THREAD_SCOPE_DEVICE,
  thread_scope_system = __NV_THREAD_SCOPE_SYSTEM,
};

template <typename T, typename U>
constexpr auto ceil_div(T dividend, U divisor) {
  return dividend / divisor + (dividend % divisor != 0);
}

}  // namespace cuda

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_LIBCUDACXX_H_
