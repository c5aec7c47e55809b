// CUB's function objects, traits and thread-level utilities. cub.h and hipcub.h
// publish this namespace.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_CUB_BASICS_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_CUB_BASICS_H_

#include "functional.h"
#include "lanes.h"

namespace __accel::collectives {

struct NullType {};

template <int kValue>
struct Int2Type {
  enum { VALUE = kValue };
};
template <int kValue>
struct PowerOfTwo {
  enum { VALUE = (kValue & (kValue - 1)) == 0 };
};
// Rounds up.
template <int kValue>
struct Log2 {
  enum { VALUE = 1 + Log2<(kValue + 1) / 2>::VALUE };
};
template <>
struct Log2<1> {
  enum { VALUE = 0 };
};

// Storage for a `T` that a __shared__ variable can hold: it has no constructor.
template <typename T>
struct Uninitialized {
  __ACCEL_INLINE T& Alias() { return reinterpret_cast<T&>(words); }

  // The widest integer that divides T keeps accesses to it whole.
  alignas(T) typename Unsigned<alignof(T) < 8 ? alignof(T) : 8>::Type
      words[sizeof(T) / (alignof(T) < 8 ? alignof(T) : 8)];
};

template <typename KeyType, typename ValueType>
struct KeyValuePair {
  using Key = KeyType;
  using Value = ValueType;

  KeyValuePair() = default;
  __ACCEL_HOST_DEVICE KeyValuePair(const Key& key, const Value& value)
      : key(key), value(value) {}

  Key key;
  Value value;
};

struct Sum : plus<> {};
struct Difference : minus<> {};
struct Min : minimum<> {};
struct Max : maximum<> {};

#define __ACCEL_FUNCTION_OBJECT(name, result)                           \
  struct name {                                                         \
    template <typename T>                                               \
    __ACCEL_HOST_DEVICE auto operator()(const T& a, const T& b) const { \
      return result;                                                    \
    }                                                                   \
  }
__ACCEL_FUNCTION_OBJECT(Equality, a == b);
__ACCEL_FUNCTION_OBJECT(Inequality, a != b);
// Between equal values, these choose the smaller key.
__ACCEL_FUNCTION_OBJECT(
    ArgMin, b.value < a.value || (a.value == b.value && b.key < a.key) ? b : a);
__ACCEL_FUNCTION_OBJECT(
    ArgMax, b.value > a.value || (a.value == b.value && b.key < a.key) ? b : a);
#undef __ACCEL_FUNCTION_OBJECT

__ACCEL_INLINE unsigned LaneId() { return GetLaneIndex(); }
__ACCEL_INLINE void CTA_SYNC() { __syncthreads(); }

template <int kWidth, typename T>
__ACCEL_INLINE T ShuffleIndex(T value, int lane, LaneSet lanes) {
  return ReadLane(lanes, value, lane, kWidth);
}

// The modifiers are hints to the cache, apart from the volatile ones.
enum CacheLoadModifier {
  LOAD_DEFAULT,
  LOAD_CA,
  LOAD_CG,
  LOAD_CS,
  LOAD_CV,
  LOAD_LDG,
  LOAD_VOLATILE
};
enum CacheStoreModifier {
  STORE_DEFAULT,
  STORE_WB,
  STORE_CG,
  STORE_CS,
  STORE_WT,
  STORE_VOLATILE
};

template <CacheLoadModifier kModifier, typename T>
__ACCEL_INLINE T ThreadLoad(const T* address) {
  if constexpr (kModifier == LOAD_CG || kModifier == LOAD_CV ||
                kModifier == LOAD_VOLATILE) {
    Uninitialized<T> value;
    const auto& source =
        *reinterpret_cast<const volatile Uninitialized<T>*>(address);
    for (size_t i = 0; i < sizeof(T) / sizeof(value.words[0]); ++i)
      value.words[i] = source.words[i];
    return value.Alias();
  } else {
    return *address;
  }
}

template <CacheStoreModifier kModifier, typename T, typename Value>
__ACCEL_INLINE void ThreadStore(T* address, Value value) {
  if constexpr (kModifier == STORE_WT || kModifier == STORE_VOLATILE) {
    const auto source = BitCast<Uninitialized<T>>(static_cast<T>(value));
    auto& target = *reinterpret_cast<volatile Uninitialized<T>*>(address);
    for (size_t i = 0; i < sizeof(T) / sizeof(source.words[0]); ++i)
      target.words[i] = source.words[i];
  } else {
    *address = value;
  }
}

}  // namespace __accel::collectives

namespace __accel {

// The threads that execute a collective: a whole block, or a segment of a warp.
template <int kX, int kY = 1, int kZ = 1>
struct BlockScope {
  static constexpr int kSize = kX * kY * kZ;
  static __ACCEL_INLINE int GetRank() {
    return kY * kZ == 1 ? threadIdx.x : GetThreadRank();
  }
  static __ACCEL_INLINE void Synchronize() { __syncthreads(); }
};

template <int kWidth>
struct WarpScope {
  static_assert(kWidth > 0 && kWidth <= ACCEL_WARP_SIZE,
                "a logical warp must not be larger than the target's warp");
  static constexpr int kSize = kWidth;
  // A warp holds only one logical warp of any other size than a power of two.
  static constexpr int kShuffleWidth =
      ACCEL_WARP_SIZE % kWidth == 0 ? kWidth : ACCEL_WARP_SIZE;

  static __ACCEL_INLINE int GetRank() {
    return GetThreadRank() % kShuffleWidth;
  }
  static __ACCEL_INLINE LaneSet GetLanes() {
    return kShuffleWidth == kWidth ? GetSegment(kWidth) : GetFirstLanes(kWidth);
  }
  static __ACCEL_INLINE void Synchronize() { __syncwarp(GetLanes()); }
};

// The base of the collectives that use shared memory for a `Contents`.
template <typename Contents>
class WithStorage {
 public:
  struct TempStorage : collectives::Uninitialized<Contents> {};

  __ACCEL_INLINE WithStorage() : storage_(GetPrivateStorage().Alias()) {}
  __ACCEL_INLINE WithStorage(TempStorage& storage)
      : storage_(storage.Alias()) {}

 protected:
  Contents& storage_;

 private:
  static __ACCEL_INLINE TempStorage& GetPrivateStorage() {
    __shared__ TempStorage storage;
    return storage;
  }
};

// The base of the collectives that use no shared memory.
struct WithoutStorage {
  struct TempStorage {};

  WithoutStorage() = default;
  __ACCEL_INLINE WithoutStorage(TempStorage&) {}
};

}  // namespace __accel

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_CUB_BASICS_H_
