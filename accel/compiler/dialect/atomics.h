// Atomic operations. As in CUDA they are relaxed, and device-wide unless their
// name ends in _block or _system.

#ifndef ACCEL_COMPILER_DIALECT_ATOMICS_H_
#define ACCEL_COMPILER_DIALECT_ATOMICS_H_

#if __has_builtin(__scoped_atomic_fetch_add)
#define __ACCEL_SCOPED(operation, ...) \
  __scoped_atomic_##operation(__VA_ARGS__, __ATOMIC_RELAXED, int(kScope))
#else
#define __ACCEL_SCOPED(operation, ...) \
  __atomic_##operation(__VA_ARGS__, __ATOMIC_RELAXED)
#endif

// Precedes a block whose atomics must also work on pinned host memory and on a
// peer's memory, for which AMD GPUs lack some instructions.
#if defined(ACCEL_TARGET_AMD) && __has_cpp_attribute(clang::atomic)
#define __ACCEL_ANY_MEMORY \
  [[clang::atomic(fine_grained_memory, remote_memory, ignore_denormal_mode)]]
#else
#define __ACCEL_ANY_MEMORY
#endif

namespace __accel {

// The values of Clang's __MEMORY_SCOPE_* macros.
enum class AtomicScope { kSystem = 0, kDevice = 1, kBlock = 2 };

template <typename T>
constexpr bool kIsAtomicInteger = kIsInteger<T> && sizeof(T) >= 4;
template <typename T>
constexpr bool kIsAtomicCounter = kIsSame<T, unsigned>;
template <typename T>
constexpr bool kIsAtomicNumber =
    kIsAtomicInteger<T> || kIsOneOf<T, float, double>;

// Which of the operations that not every target has are instructions.
template <typename T, AtomicScope kScope>
struct NativeAtomics {
#if defined(ACCEL_TARGET_NVIDIA)
  // LLVM gives only compare-and-swap the system's scope.
  static constexpr bool kAny = kScope != AtomicScope::kSystem;
  static constexpr bool kAdd = kAny;
  static constexpr bool kExtremes = kAny && kIsInteger<T>;
#elif defined(__clang__)
  static constexpr bool kAny = true;
  static constexpr bool kAdd = true;
  static constexpr bool kExtremes = kIsInteger<T>;
#else
  static constexpr bool kAny = true;
  static constexpr bool kAdd = kIsInteger<T>;
  static constexpr bool kExtremes = false;
#endif
};

// Stores `desired` if `*address` has the bits of `expected`. Returns the
// previous value.
template <AtomicScope kScope, typename T>
__ACCEL_INLINE T CompareExchange(T* address, T expected, T desired) {
  Bits<T> bits = BitCast<Bits<T>>(expected);
  __ACCEL_SCOPED(compare_exchange_n, reinterpret_cast<Bits<T>*>(address), &bits,
                 BitCast<Bits<T>>(desired), false, __ATOMIC_RELAXED);
  return BitCast<T>(bits);
}

// Replaces `*address` by `update` of it. Returns the previous value.
template <AtomicScope kScope, typename T, typename Update>
__ACCEL_INLINE T Modify(T* address, Update update) {
  Bits<T>* const word = reinterpret_cast<Bits<T>*>(address);
  Bits<T> seen = __ACCEL_SCOPED(load_n, word);
  Bits<T> expected;
  do {
    expected = seen;
    const T desired = update(BitCast<T>(expected));
    seen = CompareExchange<kScope>(word, expected, BitCast<Bits<T>>(desired));
  } while (seen != expected);
  return BitCast<T>(seen);
}

#ifdef ACCEL_TARGET_SPIRV
// OpenCL has no 16-bit atomics, so this updates the word around `*address`.
template <AtomicScope kScope>
__ACCEL_INLINE unsigned short CompareExchange(unsigned short* address,
                                              unsigned short expected,
                                              unsigned short desired) {
  const int index = reinterpret_cast<uintptr_t>(address) / 2 % 2;
  const int shift = 16 * index;
  const unsigned change = static_cast<unsigned>(expected ^ desired) << shift;
  return Modify<kScope>(
             reinterpret_cast<unsigned*>(address - index),
             [=](unsigned old) {
               return (old >> shift & 0xFFFF) == expected ? old ^ change : old;
             }) >>
         shift;
}
#endif

// Defines `name`, which replaces the `old` value by `result`: with the builtin
// `operation` if that is `native`, else in a compare-and-swap loop.
#define __ACCEL_OPERATION(name, native, operation, result)                     \
  template <AtomicScope kScope, typename T>                                    \
  __ACCEL_INLINE T name(T* address, T value) {                                 \
    if constexpr (!NativeAtomics<T, kScope>::native) {                         \
      return Modify<kScope>(                                                   \
          address, [=]([[maybe_unused]] T old) -> T { return result; });       \
    } else if constexpr (kScope == AtomicScope::kSystem || !kIsInteger<T>) {   \
      __ACCEL_ANY_MEMORY { return __ACCEL_SCOPED(operation, address, value); } \
    } else {                                                                   \
      return __ACCEL_SCOPED(operation, address, value);                        \
    }                                                                          \
  }
__ACCEL_OPERATION(FetchAdd, kAdd, fetch_add, old + value)
__ACCEL_OPERATION(FetchAnd, kAny, fetch_and, old& value)
__ACCEL_OPERATION(FetchOr, kAny, fetch_or, old | value)
__ACCEL_OPERATION(FetchXor, kAny, fetch_xor, old ^ value)
__ACCEL_OPERATION(ExchangeBits, kAny, exchange_n, value)
__ACCEL_OPERATION(FetchMin, kExtremes, fetch_min,
                  value < old || old != old ? value : old)
__ACCEL_OPERATION(FetchMax, kExtremes, fetch_max,
                  value > old || old != old ? value : old)
#undef __ACCEL_OPERATION

// Defines a counter's update, which is the instruction `operation` on NVIDIA
// and AMD GPUs.
#if defined(ACCEL_TARGET_NVIDIA)
#define __ACCEL_NATIVE_COUNT(operation) \
  __nvvm_atom_##operation##_gen_ui(address, value)
#elif defined(ACCEL_TARGET_AMD)
#define __ACCEL_NATIVE_COUNT(operation)                                     \
  __builtin_amdgcn_atomic_##operation##32(address, value, __ATOMIC_RELAXED, \
                                          "agent")
#else
#define __ACCEL_NATIVE_COUNT(operation) Modify<kScope>(address, update)
#endif
#define __ACCEL_COUNT(name, operation, result)                               \
  template <AtomicScope kScope>                                              \
  __ACCEL_INLINE unsigned name(unsigned* address, unsigned value) {          \
    const auto update = [=](unsigned old) { return result; };                \
    return kScope == AtomicScope::kSystem ? Modify<kScope>(address, update)  \
                                          : __ACCEL_NATIVE_COUNT(operation); \
  }
__ACCEL_COUNT(FetchIncrement, inc, old >= value ? 0 : old + 1)
__ACCEL_COUNT(FetchDecrement, dec, old == 0 || old > value ? value : old - 1)
#undef __ACCEL_COUNT
#undef __ACCEL_NATIVE_COUNT

// PCIe has an atomic addition, but no subtraction.
template <AtomicScope kScope, typename T>
__ACCEL_INLINE T FetchSubtract(T* address, T value) {
  if constexpr (kIsInteger<T>) {
    return FetchAdd<kScope, T>(address, -static_cast<Bits<T>>(value));
  } else {
    return FetchAdd<kScope>(address, -value);
  }
}

template <AtomicScope kScope, typename T>
__ACCEL_INLINE T Exchange(T* address, T value) {
  return BitCast<T>(ExchangeBits<kScope>(reinterpret_cast<Bits<T>*>(address),
                                         BitCast<Bits<T>>(value)));
}

}  // namespace __accel

// Each operation is a template for the types of CUDA and HIP together. Files
// often define the overloads that CUDA lacks, and those then take precedence.
#define __ACCEL_TEMPLATE(name, Operation, scope, condition)                 \
  template <typename T>                                                     \
  __ACCEL_INLINE __accel::EnableIf<__accel::condition, T> name(             \
      T* address, __accel::Identity<T> value) {                             \
    return __accel::Operation<__accel::AtomicScope::scope>(address, value); \
  }
#define __ACCEL_SCOPES(name, Operation, condition)             \
  __ACCEL_TEMPLATE(name, Operation, kDevice, condition)        \
  __ACCEL_TEMPLATE(name##_block, Operation, kBlock, condition) \
  __ACCEL_TEMPLATE(name##_system, Operation, kSystem, condition)
__ACCEL_SCOPES(atomicAdd, FetchAdd, kIsAtomicNumber<T>)
__ACCEL_SCOPES(atomicSub, FetchSubtract, kIsAtomicNumber<T>)
__ACCEL_SCOPES(atomicExch, Exchange, kIsAtomicNumber<T>)
__ACCEL_SCOPES(atomicMin, FetchMin, kIsAtomicNumber<T>)
__ACCEL_SCOPES(atomicMax, FetchMax, kIsAtomicNumber<T>)
__ACCEL_SCOPES(atomicAnd, FetchAnd, kIsAtomicInteger<T>)
__ACCEL_SCOPES(atomicOr, FetchOr, kIsAtomicInteger<T>)
__ACCEL_SCOPES(atomicXor, FetchXor, kIsAtomicInteger<T>)
__ACCEL_SCOPES(atomicInc, FetchIncrement, kIsAtomicCounter<T>)
__ACCEL_SCOPES(atomicDec, FetchDecrement, kIsAtomicCounter<T>)

// HIP's names. The unsafe forms may lose updates in HIP, but not here.
__ACCEL_TEMPLATE(atomicAddNoRet, FetchAdd, kDevice, kIsAtomicNumber<T>)
__ACCEL_TEMPLATE(safeAtomicAdd, FetchAdd, kDevice, kIsAtomicNumber<T>)
__ACCEL_TEMPLATE(safeAtomicMax, FetchMax, kDevice, kIsAtomicNumber<T>)
__ACCEL_TEMPLATE(safeAtomicMin, FetchMin, kDevice, kIsAtomicNumber<T>)
__ACCEL_TEMPLATE(unsafeAtomicAdd, FetchAdd, kDevice, kIsAtomicNumber<T>)
__ACCEL_TEMPLATE(unsafeAtomicMax, FetchMax, kDevice, kIsAtomicNumber<T>)
__ACCEL_TEMPLATE(unsafeAtomicMin, FetchMin, kDevice, kIsAtomicNumber<T>)
#undef __ACCEL_SCOPES
#undef __ACCEL_TEMPLATE

#define __ACCEL_COMPARE_EXCHANGE(name, scope)                                \
  template <typename T>                                                      \
  __ACCEL_INLINE __accel::EnableIf<                                          \
      __accel::kIsAtomicNumber<T> || __accel::kIsSame<T, unsigned short>, T> \
  name(T* address, __accel::Identity<T> expected,                            \
       __accel::Identity<T> desired) {                                       \
    return __accel::CompareExchange<__accel::AtomicScope::scope>(            \
        address, expected, desired);                                         \
  }
__ACCEL_COMPARE_EXCHANGE(atomicCAS, kDevice)
__ACCEL_COMPARE_EXCHANGE(atomicCAS_block, kBlock)
__ACCEL_COMPARE_EXCHANGE(atomicCAS_system, kSystem)
#undef __ACCEL_COMPARE_EXCHANGE

// CUDA's own overloads are more specialized than a template of the user's,
// which often calls them.
#define __ACCEL_OVERLOAD(name, Operation, Value)                         \
  template <__accel::AtomicScope kScope = __accel::AtomicScope::kDevice> \
  __ACCEL_INLINE Value name(Value* address, Value value) {               \
    return __accel::Operation<kScope>(address, value);                   \
  }
#define __ACCEL_INTEGER_OVERLOADS(Value)                                 \
  __ACCEL_OVERLOAD(atomicAdd, FetchAdd, Value)                           \
  __ACCEL_OVERLOAD(atomicExch, Exchange, Value)                          \
  __ACCEL_OVERLOAD(atomicMin, FetchMin, Value)                           \
  __ACCEL_OVERLOAD(atomicMax, FetchMax, Value)                           \
  __ACCEL_OVERLOAD(atomicAnd, FetchAnd, Value)                           \
  __ACCEL_OVERLOAD(atomicOr, FetchOr, Value)                             \
  __ACCEL_OVERLOAD(atomicXor, FetchXor, Value)                           \
  template <__accel::AtomicScope kScope = __accel::AtomicScope::kDevice> \
  __ACCEL_INLINE Value atomicCAS(Value* address, Value expected,         \
                                 Value desired) {                        \
    return __accel::CompareExchange<kScope>(address, expected, desired); \
  }
__ACCEL_INTEGER_OVERLOADS(int)
__ACCEL_INTEGER_OVERLOADS(unsigned)
__ACCEL_INTEGER_OVERLOADS(unsigned long long)
__ACCEL_OVERLOAD(atomicAdd, FetchAdd, float)
__ACCEL_OVERLOAD(atomicAdd, FetchAdd, double)
__ACCEL_OVERLOAD(atomicExch, Exchange, float)
__ACCEL_OVERLOAD(atomicSub, FetchSubtract, int)
__ACCEL_OVERLOAD(atomicSub, FetchSubtract, unsigned)
#undef __ACCEL_INTEGER_OVERLOADS
#undef __ACCEL_OVERLOAD

// Each element is updated atomically, but not the vector as a whole.
template <typename Dependent = float>
__ACCEL_INLINE float2 atomicAdd(float2* address, float2 value) {
  return {atomicAdd<Dependent>(&address->x, value.x),
          atomicAdd<Dependent>(&address->y, value.y)};
}
template <typename Dependent = float>
__ACCEL_INLINE float4 atomicAdd(float4* address, float4 value) {
  return {atomicAdd<Dependent>(&address->x, value.x),
          atomicAdd<Dependent>(&address->y, value.y),
          atomicAdd<Dependent>(&address->z, value.z),
          atomicAdd<Dependent>(&address->w, value.w)};
}

#undef __ACCEL_ANY_MEMORY
#undef __ACCEL_SCOPED

#endif  // ACCEL_COMPILER_DIALECT_ATOMICS_H_
