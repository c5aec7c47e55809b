// The cycle counter, and sleeping.

#ifndef ACCEL_COMPILER_DIALECT_TIMERS_H_
#define ACCEL_COMPILER_DIALECT_TIMERS_H_

#ifdef ACCEL_TARGET_SPIRV
__device__ unsigned long __spirv_ReadClockKHR(int scope);
#endif

inline namespace __accel_math {

__ACCEL_INLINE long long clock64() {
#if defined(ACCEL_TARGET_SPIRV)
  constexpr int kSubgroupScope = 3;
  return __spirv_ReadClockKHR(kSubgroupScope);
#elif defined(__clang__)
  return __builtin_readcyclecounter();
#else
  return __builtin_ia32_rdtsc();
#endif
}

__ACCEL_INLINE long clock() { return clock64(); }

}  // namespace __accel_math

// Sleeps for between 0 and twice `nanoseconds`.
__ACCEL_INLINE void __nanosleep([[maybe_unused]] unsigned nanoseconds) {
#if defined(ACCEL_TARGET_NVIDIA)
  asm volatile("nanosleep.u32 %0;" : : "r"(nanoseconds));
#elif defined(ACCEL_TARGET_AMD)
  // One unit is 64 cycles. NVIDIA's limit is a millisecond.
  const unsigned unit_count =
      (nanoseconds < 1000000 ? nanoseconds : 1000000) / 64;
  for (unsigned i = 0; i < unit_count; ++i) __builtin_amdgcn_s_sleep(1);
#endif
}

#endif  // ACCEL_COMPILER_DIALECT_TIMERS_H_
