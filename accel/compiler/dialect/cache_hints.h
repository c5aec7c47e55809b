// Loads and stores with a cache operator, such as __ldg and __stcs.
//
// HIP lacks these, so files define their own. With a parameter pack, these lose
// to any such template.

#ifndef ACCEL_COMPILER_DIALECT_CACHE_HINTS_H_
#define ACCEL_COMPILER_DIALECT_CACHE_HINTS_H_

namespace __accel {

// The unit in which a T is accessed: an integer of the size of its alignment,
// or 16 bytes.
template <typename T, bool kIsVector = (alignof(T) > 8)>
struct AccessUnit {
  typedef typename Unsigned<alignof(T)>::Type Type;
};
template <typename T>
struct AccessUnit<T, true> {
  typedef unsigned Type __attribute__((vector_size(16)));
};

template <typename T>
struct AccessUnits {
  typedef typename AccessUnit<T>::Type Unit;
  static constexpr int kCount = sizeof(T) / sizeof(Unit);
  Unit units[kCount];
};

// Reads `*address` by calling `load` on the address of each unit.
template <typename T, typename Load>
__ACCEL_INLINE T LoadUnits(const T* address, Load load) {
  const auto* source = reinterpret_cast<const AccessUnits<T>*>(address);
  AccessUnits<T> value;
  for (int i = 0; i < value.kCount; ++i)
    value.units[i] = load(source->units + i);
  return BitCast<T>(value);
}

// Writes `*address` by calling `store` on the address and value of each unit.
template <typename T, typename Store>
__ACCEL_INLINE void StoreUnits(T* address, T value, Store store) {
  auto* destination = reinterpret_cast<AccessUnits<T>*>(address);
  const auto source = BitCast<AccessUnits<T>>(value);
  for (int i = 0; i < source.kCount; ++i) {
    store(destination->units + i, source.units[i]);
  }
}

}  // namespace __accel

#ifdef ACCEL_TARGET_NVIDIA

// Expands `access` for `instruction` with the PTX type and the registers of
// `unit`. `use` is the modifier of the registers' constraints.
#define __ACCEL_ACCESS_UNIT(access, instruction, use, unit)                   \
  if constexpr (sizeof(unit) == 16) {                                         \
    unsigned x = unit[0], y = unit[1], z = unit[2], w = unit[3];              \
    access(instruction ".v4.b32", "{%0, %1, %2, %3}", use "r"(x), use "r"(y), \
           use "r"(z), use "r"(w));                                           \
    unit = decltype(unit){x, y, z, w};                                        \
  } else if constexpr (sizeof(unit) == 8) {                                   \
    access(instruction ".b64", "%0", use "l"(unit));                          \
  } else if constexpr (sizeof(unit) == 4) {                                   \
    access(instruction ".b32", "%0", use "r"(unit));                          \
  } else {                                                                    \
    unsigned short wide = unit;                                               \
    if constexpr (sizeof(unit) == 2) {                                        \
      access(instruction ".b16", "%0", use "h"(wide));                        \
    } else {                                                                  \
      access(instruction ".b8", "%0", use "h"(wide));                         \
    }                                                                         \
    unit = wide;                                                              \
  }
#define __ACCEL_PTX_LOAD(instruction, registers, ...)      \
  asm volatile(instruction " " registers ", [%[pointer]];" \
               : __VA_ARGS__                               \
               : [pointer] "l"(pointer)                    \
               : "memory")
#define __ACCEL_PTX_STORE(instruction, registers, ...)     \
  asm volatile(instruction " [%[pointer]], " registers ";" \
               :                                           \
               : __VA_ARGS__, [pointer] "l"(pointer)       \
               : "memory")

#define __ACCEL_DEFINE_LOAD(name, access, instruction)           \
  template <typename T, typename... Empty>                       \
  __ACCEL_INLINE T name(const T* address, Empty...) {            \
    return __accel::LoadUnits(address, [](const auto* pointer) { \
      typename __accel::AccessUnit<T>::Type unit = {};           \
      __ACCEL_ACCESS_UNIT(access, instruction, "=", unit)        \
      return unit;                                               \
    });                                                          \
  }
#define __ACCEL_LOAD(hint, qualifier) \
  __ACCEL_DEFINE_LOAD(__ld##hint, __ACCEL_PTX_LOAD, "ld.global." #hint)
#define __ACCEL_STORE(hint, qualifier)                                     \
  template <typename T, typename... Empty>                                 \
  __ACCEL_INLINE void __st##hint(T* address, __accel::Identity<T> value,   \
                                 Empty...) {                               \
    __accel::StoreUnits(address, value, [](auto* pointer, auto unit) {     \
      __ACCEL_ACCESS_UNIT(__ACCEL_PTX_STORE, "st.global." #hint, "", unit) \
    });                                                                    \
  }

// Read-only data needs no order among the other accesses.
#define __ACCEL_PTX_READ_ONLY(instruction, registers, ...) \
  asm(instruction " " registers ", [%[pointer]];"          \
      : __VA_ARGS__                                        \
      : [pointer] "l"(pointer))
__ACCEL_DEFINE_LOAD(__ldg, __ACCEL_PTX_READ_ONLY, "ld.global.nc")
#undef __ACCEL_PTX_READ_ONLY

#else

// An operator that bypasses the first-level cache, and so lets blocks exchange
// data, makes the access volatile. The others are only hints.
#define __ACCEL_LOAD(hint, qualifier)                                     \
  template <typename T, typename... Empty>                                \
  __ACCEL_INLINE T __ld##hint(const T* address, Empty...) {               \
    return __accel::LoadUnits(                                            \
        address, [](const qualifier auto* pointer) { return *pointer; }); \
  }
#define __ACCEL_STORE(hint, qualifier)                                   \
  template <typename T, typename... Empty>                               \
  __ACCEL_INLINE void __st##hint(T* address, __accel::Identity<T> value, \
                                 Empty...) {                             \
    __accel::StoreUnits(                                                 \
        address, value,                                                  \
        [](qualifier auto* pointer, auto unit) { *pointer = unit; });    \
  }

template <typename T>
__ACCEL_INLINE T __ldg(const T* address) {
  return *address;
}

#endif

__ACCEL_LOAD(ca, )
__ACCEL_LOAD(cg, volatile)
__ACCEL_LOAD(cs, )
__ACCEL_LOAD(cv, volatile)
__ACCEL_LOAD(lu, )
__ACCEL_STORE(cg, )
__ACCEL_STORE(cs, )
__ACCEL_STORE(wb, )
__ACCEL_STORE(wt, volatile)

#undef __ACCEL_STORE
#undef __ACCEL_LOAD
#undef __ACCEL_DEFINE_LOAD
#undef __ACCEL_PTX_STORE
#undef __ACCEL_PTX_LOAD
#undef __ACCEL_ACCESS_UNIT

#endif  // ACCEL_COMPILER_DIALECT_CACHE_HINTS_H_
