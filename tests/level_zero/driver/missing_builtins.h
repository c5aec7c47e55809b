#ifndef TESTS_LEVEL_ZERO_DRIVER_MISSING_BUILTINS_H_
#define TESTS_LEVEL_ZERO_DRIVER_MISSING_BUILTINS_H_

namespace accel::level_zero::fake_driver {

// OpenCL C that defines, under their mangled names, the built-in functions that
// Intel's GPUs have and PoCL lacks: those on half, and the dot products.
inline constexpr char kMissingBuiltins[] = R"(
typedef _Float16 Half;

#define UNARY(length, name) \
  Half _Z##length##name##Dh(Half a) { return name((float)a); }
#define BINARY(length, name) \
  Half _Z##length##name##DhDh(Half a, Half b) { return name((float)a, (float)b); }
UNARY(4, ceil)
UNARY(4, fabs)
UNARY(5, floor)
UNARY(4, rint)
UNARY(5, round)
UNARY(4, sqrt)
UNARY(5, trunc)
BINARY(8, copysign)
BINARY(4, fmax)
BINARY(4, fmin)

// Rounding the sum to an odd float keeps the second rounding from changing it.
Half _Z3fmaDhDhDh(Half a, Half b, Half c) {
  const double sum = (double)((float)a * (float)b) + (float)c;
  const float nearest = sum;
  const uint truncated = as_uint(nearest) - (fabs(nearest) > fabs(sum));
  return as_float(truncated | (nearest < sum || nearest > sum));
}

int Sum(int4 v) { return v.x + v.y + v.z + v.w; }
int _Z20__spirv_SDotKHR_Rintiii(int a, int b, int format) {
  return Sum(convert_int4(as_char4(a)) * convert_int4(as_char4(b)));
}
int _Z21__spirv_UDotKHR_Ruintiii(int a, int b, int format) {
  return Sum(convert_int4(as_uchar4(a)) * convert_int4(as_uchar4(b)));
}
)";

}  // namespace accel::level_zero::fake_driver

#endif  // TESTS_LEVEL_ZERO_DRIVER_MISSING_BUILTINS_H_
