// What a failed assert() does on AMD GPUs and in SPIR-V.

#ifndef ACCEL_COMPILER_DIALECT_ASSERTION_FAILURE_H_
#define ACCEL_COMPILER_DIALECT_ASSERTION_FAILURE_H_

extern "C" __device__ int printf(const char* format, ...);

// Prints CUDA's message.
extern "C" __ACCEL_INLINE void __assert_fail(const char* condition,
                                             const char* file, unsigned line,
                                             const char* function) {
  printf(
      "%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` "
      "failed.\n",
      file, line, function, blockIdx.x, blockIdx.y, blockIdx.z, threadIdx.x,
      threadIdx.y, threadIdx.z, condition);
  __builtin_trap();
}

#endif  // ACCEL_COMPILER_DIALECT_ASSERTION_FAILURE_H_
