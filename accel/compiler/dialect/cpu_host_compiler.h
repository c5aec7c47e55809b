// The CPU through a C++ compiler alone. Threads are fibers. The driver defines
// `__global__` and `__launch_bounds__`, and registers the kernels.

#ifndef ACCEL_COMPILER_DIALECT_CPU_HOST_COMPILER_H_
#define ACCEL_COMPILER_DIALECT_CPU_HOST_COMPILER_H_

#define __device__
#define __host__
#define __constant__
#define __shared__ thread_local
#define __forceinline__ inline __attribute__((always_inline))
#define __align__(n) __attribute__((aligned(n)))
// With these, a compiler would move accesses across a barrier.
#define __restrict__
#define __restrict
#define __ACCEL_THREAD_LOCAL __thread

// Clang has these from version 18.
#if !__has_builtin(__builtin_exp10)
#define __builtin_exp10(x) __builtin_pow(10.0, x)
#define __builtin_exp10f(x) __builtin_powf(10.0f, x)
#endif

#include "basics.h"
#include "cpu_abi.h"
#include "vector_types.h"

static __thread uint3 threadIdx;
static __thread uint3 blockIdx;
static __thread dim3 blockDim;
static __thread dim3 gridDim;

extern "C" {
__attribute__((
    visibility("default"))) accel_cpu_callbacks accel_cpu_module_callbacks;
__attribute__((visibility(
    "default"))) accel_cpu_grid_callbacks accel_cpu_module_grid_callbacks;
}

#include "cpu_faults.h"
#include "cpu_fibers.h"

#define __accel_cpu_wait ::__accel::fibers::Wait
#define __builtin_trap() \
  ::__accel::Fail({ACCEL_CPU_FAULT_TRAP, {}, __FILE__, __LINE__})

// Replaces the C library's, which would end the process.
extern "C" __ACCEL_INLINE void __assert_fail(const char* expression,
                                             const char* file, unsigned line,
                                             const char*) {
  __accel::Fail({ACCEL_CPU_FAULT_ASSERTION, {}, file, line, expression});
}

__ACCEL_INLINE void __syncthreads() {
  __accel_cpu_wait(accel_cpu_frame::kBarrier, 0, 0, 0, 0);
}

namespace __accel {

// The caller's bytes need not be aligned.
template <typename T>
struct Argument {
  explicit Argument(const void* bytes) {
    __builtin_memcpy(static_cast<void*>(&value), bytes, sizeof(T));
  }
  union {
    T value;
  };
};

// Copied as bytes, a pointer would pass through an integer, after which the
// optimizer no longer knows what it cannot point to.
template <typename T>
struct Argument<T*> {
  struct __attribute__((packed)) Unaligned {
    T* value;
  };
  explicit Argument(const void* bytes)
      : value(static_cast<const Unaligned*>(bytes)->value) {}
  T* value;
};

// Returns the overload of a name that can be a kernel.
template <typename... Parameters>
constexpr auto SelectKernel(void (*function)(Parameters...)) {
  return function;
}

// kKernel is the entry of the kernel table for kFunction.
template <auto kFunction, unsigned kMaxThreads>
struct Entry;

template <typename... Parameters, void (*kFunction)(Parameters...),
          unsigned kMaxThreads>
struct Entry<kFunction, kMaxThreads> {
  struct Launch {
    __attribute__((always_inline, flatten)) Launch(
        accel_cpu_block* block, unsigned first_thread,
        const Argument<Parameters>... arguments) {
      fibers::RunThreads(block, first_thread,
                         [&] { kFunction(arguments.value...); });
    }
  };

  static void Run(accel_cpu_block* block, const void* const* arguments,
                  unsigned first_thread) {
    // Braces evaluate from left to right.
    Launch{block, first_thread, Argument<Parameters>(*arguments++)...};
  }

  static constexpr size_t kSizes[] = {sizeof(Parameters)..., 0};
  static inline const accel_cpu_kernel kKernel = {
      reinterpret_cast<const void*>(kFunction), Run, kMaxThreads,
      sizeof...(Parameters), kSizes};
};

}  // namespace __accel

#endif  // ACCEL_COMPILER_DIALECT_CPU_HOST_COMPILER_H_
