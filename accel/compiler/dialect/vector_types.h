// CUDA's vector types, with its sizes and alignments.

#ifndef ACCEL_COMPILER_DIALECT_VECTOR_TYPES_H_
#define ACCEL_COMPILER_DIALECT_VECTOR_TYPES_H_

#define __ACCEL_QUADRUPLE(name, T, alignment)                \
  struct alignas(alignment) name {                           \
    T x, y, z, w;                                            \
  };                                                         \
  __ACCEL_HOST_DEVICE name make_##name(T x, T y, T z, T w) { \
    return {x, y, z, w};                                     \
  }

#define __ACCEL_VECTORS(name, T)                                          \
  struct name##1 { T x; };                                                \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                      \
  struct name##3 { T x, y, z; };                                          \
  __ACCEL_HOST_DEVICE name##1 make_##name##1(T x) { return {x}; }         \
  __ACCEL_HOST_DEVICE name##2 make_##name##2(T x, T y) { return {x, y}; } \
  __ACCEL_HOST_DEVICE name##3 make_##name##3(T x, T y, T z) {             \
    return {x, y, z};                                                     \
  }                                                                       \
  __ACCEL_QUADRUPLE(name##4, T, sizeof(T) < 4 ? 4 * sizeof(T) : 16)

// Four elements of 8 bytes also come with the alignment in their name.
#define __ACCEL_WIDE_VECTORS(name, T)   \
  __ACCEL_VECTORS(name, T)              \
  __ACCEL_QUADRUPLE(name##4_16a, T, 16) \
  __ACCEL_QUADRUPLE(name##4_32a, T, 32)

__ACCEL_VECTORS(char, signed char)
__ACCEL_VECTORS(uchar, unsigned char)
__ACCEL_VECTORS(short, short)
__ACCEL_VECTORS(ushort, unsigned short)
__ACCEL_VECTORS(int, int)
__ACCEL_VECTORS(uint, unsigned int)
__ACCEL_WIDE_VECTORS(long, long)
__ACCEL_WIDE_VECTORS(ulong, unsigned long)
__ACCEL_WIDE_VECTORS(longlong, long long)
__ACCEL_WIDE_VECTORS(ulonglong, unsigned long long)
__ACCEL_VECTORS(float, float)
__ACCEL_WIDE_VECTORS(double, double)
#undef __ACCEL_WIDE_VECTORS
#undef __ACCEL_VECTORS
#undef __ACCEL_QUADRUPLE

struct dim3 {
  unsigned x, y, z;

  __ACCEL_HOST_DEVICE constexpr dim3(unsigned x = 1, unsigned y = 1,
                                     unsigned z = 1)
      : x(x), y(y), z(z) {}
  __ACCEL_HOST_DEVICE constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  __ACCEL_HOST_DEVICE constexpr operator uint3() const { return {x, y, z}; }
};

#endif  // ACCEL_COMPILER_DIALECT_VECTOR_TYPES_H_
