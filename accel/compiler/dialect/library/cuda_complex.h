// Complex numbers as pairs of floats or doubles.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_CUDA_COMPLEX_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_CUDA_COMPLEX_H_

using cuFloatComplex = float2;
using cuDoubleComplex = double2;
using cuComplex = cuFloatComplex;

// `f` is the suffix of the names for `T`, and `Complex` is its complex type.
#define __ACCEL_COMPLEX(Complex, T, f)                                      \
  __ACCEL_HOST_DEVICE Complex make_##Complex(T real, T imaginary) {         \
    return {real, imaginary};                                               \
  }                                                                         \
  __ACCEL_HOST_DEVICE T cuCreal##f(Complex a) { return a.x; }               \
  __ACCEL_HOST_DEVICE T cuCimag##f(Complex a) { return a.y; }               \
  __ACCEL_HOST_DEVICE T cuCsqabs##f(Complex a) {                            \
    return a.x * a.x + a.y * a.y;                                           \
  }                                                                         \
  __ACCEL_HOST_DEVICE T cuCabs##f(Complex a) { return hypot##f(a.x, a.y); } \
  __ACCEL_HOST_DEVICE Complex cuConj##f(Complex a) { return {a.x, -a.y}; }  \
  __ACCEL_HOST_DEVICE Complex cuCadd##f(Complex a, Complex b) {             \
    return {a.x + b.x, a.y + b.y};                                          \
  }                                                                         \
  __ACCEL_HOST_DEVICE Complex cuCsub##f(Complex a, Complex b) {             \
    return {a.x - b.x, a.y - b.y};                                          \
  }                                                                         \
  __ACCEL_HOST_DEVICE Complex cuCmul##f(Complex a, Complex b) {             \
    return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};                  \
  }                                                                         \
  __ACCEL_HOST_DEVICE Complex cuCfma##f(Complex a, Complex b, Complex c) {  \
    return {a.x * b.x + c.x - a.y * b.y, a.x * b.y + c.y + a.y * b.x};      \
  }                                                                         \
  /* Scaling both operands keeps the square of `b` from overflowing. */     \
  __ACCEL_HOST_DEVICE Complex cuCdiv##f(Complex a, Complex b) {             \
    const T scale = 1 / (fabs##f(b.x) + fabs##f(b.y));                      \
    const Complex divisor = {b.x * scale, b.y * scale};                     \
    const Complex product =                                                 \
        cuCmul##f({a.x * scale, a.y * scale}, cuConj##f(divisor));          \
    const T reciprocal = 1 / cuCsqabs##f(divisor);                          \
    return {product.x * reciprocal, product.y * reciprocal};                \
  }
__ACCEL_COMPLEX(cuFloatComplex, float, f)
__ACCEL_COMPLEX(cuDoubleComplex, double, )

__ACCEL_HOST_DEVICE cuComplex make_cuComplex(float real, float imaginary) {
  return {real, imaginary};
}
__ACCEL_HOST_DEVICE cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex a) {
  return {a.x, a.y};
}
__ACCEL_HOST_DEVICE cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex a) {
  return {static_cast<float>(a.x), static_cast<float>(a.y)};
}

#undef __ACCEL_COMPLEX

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_CUDA_COMPLEX_H_
