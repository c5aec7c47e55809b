// nvcc's __nv_atomic_* functions. Each is a relaxed operation of atomics.h,
// between the fences that its memory order needs.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_ORDERED_ATOMICS_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_ORDERED_ATOMICS_H_

enum {
  __NV_ATOMIC_RELAXED,
  __NV_ATOMIC_CONSUME,
  __NV_ATOMIC_ACQUIRE,
  __NV_ATOMIC_RELEASE,
  __NV_ATOMIC_ACQ_REL,
  __NV_ATOMIC_SEQ_CST,
};
enum {
  __NV_THREAD_SCOPE_THREAD,
  __NV_THREAD_SCOPE_BLOCK,
  __NV_THREAD_SCOPE_CLUSTER,
  __NV_THREAD_SCOPE_DEVICE,
  __NV_THREAD_SCOPE_SYSTEM,
};

__ACCEL_INLINE void __nv_atomic_thread_fence(
    int order, int scope = __NV_THREAD_SCOPE_SYSTEM) {
  if (order == __NV_ATOMIC_RELAXED) return;
  if (scope == __NV_THREAD_SCOPE_SYSTEM) {
    __threadfence_system();
  } else if (scope > __NV_THREAD_SCOPE_BLOCK) {
    __threadfence();
  } else {
    __threadfence_block();
  }
}

namespace __accel {

// Fences when it is constructed if `order` releases, and when it is destroyed
// if `order` acquires.
class OrderGuard {
 public:
  __ACCEL_INLINE OrderGuard(int order, int scope)
      : order_(order), scope_(scope) {
    if (order >= __NV_ATOMIC_RELEASE) __nv_atomic_thread_fence(order, scope);
  }
  __ACCEL_INLINE ~OrderGuard() {
    if (order_ != __NV_ATOMIC_RELEASE) __nv_atomic_thread_fence(order_, scope_);
  }

 private:
  int order_;
  int scope_;
};

}  // namespace __accel

#define __ACCEL_ORDER int order, int scope = __NV_THREAD_SCOPE_SYSTEM

template <typename T>
__ACCEL_INLINE T __nv_atomic_load_n(const T* address, __ACCEL_ORDER) {
  const __accel::OrderGuard guard(order, scope);
  return __accel::BitCast<T>(__atomic_load_n(
      reinterpret_cast<const __accel::Bits<T>*>(address), __ATOMIC_RELAXED));
}

template <typename T>
__ACCEL_INLINE void __nv_atomic_store_n(T* address, __accel::Identity<T> value,
                                        __ACCEL_ORDER) {
  const __accel::OrderGuard guard(order, scope);
  __atomic_store_n(reinterpret_cast<__accel::Bits<T>*>(address),
                   __accel::BitCast<__accel::Bits<T>>(value), __ATOMIC_RELAXED);
}

// Calls `function` of atomics.h in the device's scope, or else the system's.
#define __ACCEL_IN_SCOPE(function, ...)                                \
  (scope == __NV_THREAD_SCOPE_SYSTEM                                   \
       ? __accel::function<__accel::AtomicScope::kSystem>(__VA_ARGS__) \
       : __accel::function<__accel::AtomicScope::kDevice>(__VA_ARGS__))

template <typename T>
__ACCEL_INLINE bool __nv_atomic_compare_exchange_n(
    T* address, T* expected, __accel::Identity<T> desired, bool /*is_weak*/,
    int order, int failure_order, int scope = __NV_THREAD_SCOPE_SYSTEM) {
  const __accel::OrderGuard guard(order, scope);
  const auto expected_bits = __accel::BitCast<__accel::Bits<T>>(*expected);
  *expected = __ACCEL_IN_SCOPE(CompareExchange, address, *expected, desired);
  const bool is_stored =
      __accel::BitCast<__accel::Bits<T>>(*expected) == expected_bits;
  if (!is_stored) __nv_atomic_thread_fence(failure_order, scope);
  return is_stored;
}

#define __ACCEL_UPDATE(name, function)                                        \
  template <typename T>                                                       \
  __ACCEL_INLINE T __nv_atomic_##name(T* address, __accel::Identity<T> value, \
                                      __ACCEL_ORDER) {                        \
    const __accel::OrderGuard guard(order, scope);                            \
    return __ACCEL_IN_SCOPE(function, address, value);                        \
  }
__ACCEL_UPDATE(exchange_n, Exchange)
__ACCEL_UPDATE(fetch_add, FetchAdd)
__ACCEL_UPDATE(fetch_sub, FetchSubtract)
__ACCEL_UPDATE(fetch_and, FetchAnd)
__ACCEL_UPDATE(fetch_or, FetchOr)
__ACCEL_UPDATE(fetch_xor, FetchXor)
__ACCEL_UPDATE(fetch_min, FetchMin)
__ACCEL_UPDATE(fetch_max, FetchMax)

#undef __ACCEL_UPDATE
#undef __ACCEL_IN_SCOPE
#undef __ACCEL_ORDER

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_ORDERED_ATOMICS_H_
