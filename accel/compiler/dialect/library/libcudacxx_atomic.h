// libcu++'s cuda::atomic and cuda::atomic_ref, in device code.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_LIBCUDACXX_ATOMIC_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_LIBCUDACXX_ATOMIC_H_

#include <atomic>

#include "libcudacxx.h"
#include "ordered_atomics.h"

namespace cuda {

using std::memory_order, std::memory_order_acq_rel, std::memory_order_acquire,
    std::memory_order_consume, std::memory_order_relaxed,
    std::memory_order_release, std::memory_order_seq_cst;

__ACCEL_INLINE void atomic_thread_fence(
    memory_order order, thread_scope scope = thread_scope_system) {
  __nv_atomic_thread_fence(static_cast<int>(order), scope);
}

}  // namespace cuda

namespace __accel {

// `Storage` is a `T` or a reference to one.
template <typename T, cuda::thread_scope kScope, typename Storage>
class Atomic {
 public:
  using value_type = T;

  Atomic() = default;
  constexpr Atomic(Storage value) : value_(value) {}

#define __ACCEL_ORDER std::memory_order order = std::memory_order_seq_cst
  __ACCEL_INLINE T load(__ACCEL_ORDER) const {
    return __nv_atomic_load_n(GetAddress(), static_cast<int>(order), kScope);
  }
  __ACCEL_INLINE bool compare_exchange_strong(
      T& expected, T desired, __ACCEL_ORDER,
      std::memory_order failure_order = std::memory_order_relaxed) const {
    return __nv_atomic_compare_exchange_n(
        GetAddress(), &expected, desired, false, static_cast<int>(order),
        static_cast<int>(failure_order), kScope);
  }
  template <typename... Orders>
  __ACCEL_INLINE bool compare_exchange_weak(T& expected, T desired,
                                            Orders... orders) const {
    return compare_exchange_strong(expected, desired, orders...);
  }

#define __ACCEL_UPDATE(name, function)                              \
  __ACCEL_INLINE auto name(T value, __ACCEL_ORDER) const {          \
    return __nv_atomic_##function(GetAddress(), value,              \
                                  static_cast<int>(order), kScope); \
  }
  __ACCEL_UPDATE(store, store_n)
  __ACCEL_UPDATE(exchange, exchange_n)
  __ACCEL_UPDATE(fetch_add, fetch_add)
  __ACCEL_UPDATE(fetch_sub, fetch_sub)
  __ACCEL_UPDATE(fetch_and, fetch_and)
  __ACCEL_UPDATE(fetch_or, fetch_or)
  __ACCEL_UPDATE(fetch_xor, fetch_xor)
  __ACCEL_UPDATE(fetch_min, fetch_min)
  __ACCEL_UPDATE(fetch_max, fetch_max)
#undef __ACCEL_UPDATE
#undef __ACCEL_ORDER

  __ACCEL_INLINE operator T() const { return load(); }
  __ACCEL_INLINE T operator=(T value) const { return store(value), value; }
  __ACCEL_INLINE T operator+=(T value) const {
    return fetch_add(value) + value;
  }
  __ACCEL_INLINE T operator-=(T value) const {
    return fetch_sub(value) - value;
  }
  __ACCEL_INLINE T operator++() const { return *this += 1; }
  __ACCEL_INLINE T operator--() const { return *this -= 1; }
  __ACCEL_INLINE T operator++(int) const { return fetch_add(1); }
  __ACCEL_INLINE T operator--(int) const { return fetch_sub(1); }

 private:
  static_assert(!std::is_pointer_v<T>, "atomic pointers are not supported");

  __ACCEL_INLINE T* GetAddress() const { return const_cast<T*>(&value_); }

  Storage value_;
};

}  // namespace __accel

namespace cuda {

template <typename T, thread_scope kScope = thread_scope_system>
struct atomic : __accel::Atomic<T, kScope, T> {
  using atomic::Atomic::Atomic;
  using atomic::Atomic::operator=;
  atomic() = default;
  atomic(const atomic&) = delete;
};

template <typename T, thread_scope kScope = thread_scope_system>
struct atomic_ref : __accel::Atomic<T, kScope, T&> {
  constexpr explicit atomic_ref(T& object) : atomic_ref::Atomic(object) {}
  using atomic_ref::Atomic::operator=;
};

}  // namespace cuda

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_LIBCUDACXX_ATOMIC_H_
