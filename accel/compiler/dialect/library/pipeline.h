// Asynchronous copies from global to shared memory: <cuda_pipeline.h>, and what
// the other interfaces build on it. Where the target has no such instruction, a
// copy is complete when its call returns, and there is nothing to wait for.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_PIPELINE_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_PIPELINE_H_

namespace __accel {

// Copies one Unit, of which the last `zero_count` bytes become zeros.
template <typename Unit>
__ACCEL_INLINE void CopyUnit(void* to, const void* from, size_t zero_count) {
  if (zero_count == 0) {
    *static_cast<Unit*>(to) = *static_cast<const Unit*>(from);
    return;
  }
  *static_cast<Unit*>(to) = Unit();
  for (size_t i = 0; i + zero_count < sizeof(Unit); ++i) {
    static_cast<char*>(to)[i] = static_cast<const char*>(from)[i];
  }
}

#if defined(ACCEL_TARGET_NVIDIA) && __CUDA_ARCH__ >= 800

// The same, but it only starts the copy. Only 16 bytes can bypass the L1 cache.
template <typename Unit>
__ACCEL_INLINE void StartUnitCopy(void* to, const void* from,
                                  size_t zero_count) {
#define __ACCEL_COPY(cache)                                                \
  asm volatile("cp.async." cache ".shared.global [%0], [%1], %2, %3;"      \
               :                                                           \
               : "r"(static_cast<unsigned>(__cvta_generic_to_shared(to))), \
                 "l"(__cvta_generic_to_global(from)), "n"(sizeof(Unit)),   \
                 "r"(static_cast<unsigned>(sizeof(Unit) - zero_count))     \
               : "memory")
  if constexpr (sizeof(Unit) == 16) {
    __ACCEL_COPY("cg");
  } else {
    __ACCEL_COPY("ca");
  }
#undef __ACCEL_COPY
}

__ACCEL_INLINE bool CanCopyAsynchronously(void* to, const void* from) {
  return __isShared(to) && __isGlobal(from);
}

__ACCEL_INLINE void CommitCopies() {
  asm volatile("cp.async.commit_group;" ::: "memory");
}

// The instruction takes a constant. Above the largest, this waits for more.
template <int kCount = 8>
__ACCEL_INLINE void WaitForCopies(size_t pending_count) {
  if constexpr (kCount > 0) {
    if (pending_count < kCount) return WaitForCopies<kCount - 1>(pending_count);
  }
  asm volatile("cp.async.wait_group %0;" : : "n"(kCount) : "memory");
}

#else

template <typename Unit>
__ACCEL_INLINE void StartUnitCopy(void* to, const void* from,
                                  size_t zero_count) {
  CopyUnit<Unit>(to, from, zero_count);
}
__ACCEL_INLINE bool CanCopyAsynchronously(void*, const void*) { return false; }
__ACCEL_INLINE void CommitCopies() {}
__ACCEL_INLINE void WaitForCopies(size_t) {}

#endif

// Starts the part of a copy of `size` bytes that belongs to the thread `rank`
// of `thread_count`. The addresses may be in any memory. They and `size` are
// multiples of kAlignment.
template <size_t kAlignment>
__ACCEL_INLINE void StartCopy(void* to, const void* from, size_t size,
                              unsigned rank = 0, unsigned thread_count = 1) {
  const auto copy = [=](auto unit) {
    using Unit = decltype(unit);
    for (size_t i = rank; i < size / sizeof(Unit); i += thread_count) {
      Unit* const destination = static_cast<Unit*>(to) + i;
      const Unit* const source = static_cast<const Unit*>(from) + i;
      if constexpr (sizeof(Unit) >= 4) {
        if (CanCopyAsynchronously(to, from)) {
          StartUnitCopy<Unit>(destination, source, 0);
          continue;
        }
      }
      *destination = *source;
    }
  };
  const size_t bits =
      reinterpret_cast<size_t>(to) | reinterpret_cast<size_t>(from) | size;
  if (kAlignment >= 16 || bits % 16 == 0) {
    copy(int4());
  } else if (kAlignment >= 4 || bits % 4 == 0) {
    copy(int());
  } else {
    copy(char());
  }
}

}  // namespace __accel

// Starts to copy `size` bytes, of which the last `zero_count` are zeros and are
// not read. Both addresses are aligned to `size`, which is 4, 8 or 16.
__ACCEL_INLINE void __pipeline_memcpy_async(void* to, const void* from,
                                            size_t size,
                                            size_t zero_count = 0) {
  if (size == 16) {
    __accel::StartUnitCopy<int4>(to, from, zero_count);
  } else if (size == 8) {
    __accel::StartUnitCopy<int2>(to, from, zero_count);
  } else {
    __accel::StartUnitCopy<int>(to, from, zero_count);
  }
}

// Makes a batch of the thread's copies since the last call.
__ACCEL_INLINE void __pipeline_commit() { __accel::CommitCopies(); }

// Waits for all but the thread's last `pending_count` batches.
__ACCEL_INLINE void __pipeline_wait_prior(size_t pending_count) {
  __accel::WaitForCopies(pending_count);
}

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_PIPELINE_H_
