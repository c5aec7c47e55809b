// Indices as properties, for Clang with -fdeclspec.

#ifndef ACCEL_COMPILER_DIALECT_INDICES_H_
#define ACCEL_COMPILER_DIALECT_INDICES_H_

// Declares an index such as threadIdx, whose members are read when used.
#define __ACCEL_INDEX(name, read_x, read_y, read_z)                   \
  struct __accel_##name {                                             \
    static __ACCEL_INLINE unsigned X() { return read_x; }             \
    static __ACCEL_INLINE unsigned Y() { return read_y; }             \
    static __ACCEL_INLINE unsigned Z() { return read_z; }             \
    __declspec(property(get = X)) unsigned x;                         \
    __declspec(property(get = Y)) unsigned y;                         \
    __declspec(property(get = Z)) unsigned z;                         \
    __ACCEL_INLINE operator uint3() const { return {X(), Y(), Z()}; } \
    __ACCEL_INLINE operator dim3() const { return {X(), Y(), Z()}; }  \
  };                                                                  \
  static constexpr __accel_##name name = {}

#endif  // ACCEL_COMPILER_DIALECT_INDICES_H_
