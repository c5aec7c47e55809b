// The function objects that the device libraries share. With the default `T`,
// they take operands of any type.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_FUNCTIONAL_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_FUNCTIONAL_H_

namespace __accel {

#define __ACCEL_FUNCTION_OBJECT(name, result)                                  \
  template <typename T = void>                                                 \
  struct name {                                                                \
    __ACCEL_HOST_DEVICE constexpr T operator()(const T& a, const T& b) const { \
      return result;                                                           \
    }                                                                          \
  };                                                                           \
  template <>                                                                  \
  struct name<void> {                                                          \
    template <typename A, typename B>                                          \
    __ACCEL_HOST_DEVICE constexpr auto operator()(const A& a,                  \
                                                  const B& b) const {          \
      return result;                                                           \
    }                                                                          \
  }
__ACCEL_FUNCTION_OBJECT(plus, a + b);
__ACCEL_FUNCTION_OBJECT(minus, a - b);
__ACCEL_FUNCTION_OBJECT(minimum, b < a ? b : a);
__ACCEL_FUNCTION_OBJECT(maximum, a < b ? b : a);
__ACCEL_FUNCTION_OBJECT(bit_and, a& b);
__ACCEL_FUNCTION_OBJECT(bit_or, a | b);
__ACCEL_FUNCTION_OBJECT(bit_xor, a ^ b);
#undef __ACCEL_FUNCTION_OBJECT

}  // namespace __accel

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_FUNCTIONAL_H_
