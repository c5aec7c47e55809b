// The functions of the C library that device code can call. The passes lower
// them, or report that the target lacks one.

#ifndef ACCEL_COMPILER_DIALECT_C_LIBRARY_H_
#define ACCEL_COMPILER_DIALECT_C_LIBRARY_H_

extern "C" {

__device__ int printf(const char* format, ...);
__device__ void* malloc(size_t size);
__device__ void free(void* pointer);

#ifdef ACCEL_TARGET_NVIDIA
__device__ void __assertfail(const char* condition, const char* file,
                             unsigned line, const char* function,
                             size_t character_size);
__ACCEL_INLINE void __assert_fail(const char* condition, const char* file,
                                  unsigned line, const char* function) {
  __assertfail(condition, file, line, function, sizeof(char));
}
#else
__device__ void __assert_fail(const char* condition, const char* file,
                              unsigned line, const char* function);
#endif

}  // extern "C"

#endif  // ACCEL_COMPILER_DIALECT_C_LIBRARY_H_
