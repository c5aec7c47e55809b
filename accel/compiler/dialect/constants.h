// Specialization constants.

#ifndef ACCEL_COMPILER_DIALECT_CONSTANTS_H_
#define ACCEL_COMPILER_DIALECT_CONSTANTS_H_

// The value that the module was loaded with for `id`, else `fallback`, whose
// type it has.
#define ACCEL_CONSTANT(id, fallback) ::__accel::Constant<(id)>(fallback)

#ifdef ACCEL_TARGET_SPIRV

template <typename T>
__device__ T __spirv_SpecConstant(int id, T fallback);

namespace __accel {
template <unsigned kId, typename T>
__ACCEL_INLINE T Constant(T fallback) {
  return BitCast<T>(__spirv_SpecConstant(kId, BitCast<Bits<T>>(fallback)));
}
}  // namespace __accel

#else

namespace __accel {
// __ACCEL_CONSTANTS is a series of __ACCEL_SET(id, bits).
template <unsigned kId, typename T>
__ACCEL_INLINE T Constant(T fallback) {
#define __ACCEL_SET(id, bits) \
  if (kId == id) return BitCast<T>(static_cast<Bits<T>>(bits));
  __ACCEL_CONSTANTS
#undef __ACCEL_SET
  return fallback;
}
}  // namespace __accel

#endif

#endif  // ACCEL_COMPILER_DIALECT_CONSTANTS_H_
