// CUB's sorts of a tile of items. All are one stable merge sort.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_CUB_SORT_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_CUB_SORT_H_

#include "cub_exchange.h"

namespace __accel {

template <typename Key, typename Value, int kItemCount>
union SortStorage {
  collectives::Uninitialized<Key[kItemCount]> keys;
  collectives::Uninitialized<Value[kItemCount]> values;
};

// The input has the blocked arrangement.
template <typename Key, typename Value, typename Scope, int kCount>
class TileSort
    : public WithStorage<SortStorage<Key, Value, Scope::kSize * kCount>> {
 public:
  using TileSort::WithStorage::WithStorage;

 protected:
  static constexpr int kItemCount = Scope::kSize * kCount;

  // Sorts the first `valid_count` keys, and reorders `values` in the same way.
  template <Arrangement kOutput, typename Less, typename... Values>
  __ACCEL_INLINE void SortTile(Key (&keys)[kCount], Less less, int valid_count,
                               Values&... values) {
    // Each key stays in its thread, while merges update its index in the tile.
    int indices[kCount];
    for (int i = 0; i < kCount; ++i) indices[i] = Scope::GetRank() * kCount + i;
    auto& tile = this->storage_.keys.Alias();
    for (int run = 1; run < kItemCount; run *= 2) {
      for (int i = 0; i < kCount; ++i) tile[indices[i]] = keys[i];
      Scope::Synchronize();
      for (int i = 0; i < kCount; ++i) {
        if (indices[i] < valid_count)
          indices[i] =
              GetMergedIndex(keys[i], indices[i], run, valid_count, less);
      }
      Scope::Synchronize();
    }
    Permute<kOutput>(keys, indices, tile);
    (Permute<kOutput>(values, indices, this->storage_.values.Alias()), ...);
  }

 private:
  // Returns the index of `key` once its sorted run of `run` keys has been
  // merged with the neighboring one. Equal keys of the left run come first.
  template <typename Less>
  __ACCEL_INLINE int GetMergedIndex(const Key& key, int index, int run,
                                    int valid_count, Less less) {
    const auto& tile = this->storage_.keys.Alias();
    const bool is_left = (index & run) == 0;
    const int other_start = (index ^ run) & -run;
    int low = other_start;
    for (int high = min(other_start + run, valid_count); low < high;) {
      const int middle = (low + high) / 2;
      if (is_left ? less(tile[middle], key) : !less(key, tile[middle])) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return (index & ~run) + low - other_start;
  }

  template <Arrangement kOutput, typename T>
  static __ACCEL_INLINE void Permute(T (&items)[kCount],
                                     const int (&indices)[kCount],
                                     T (&tile)[kItemCount]) {
    for (int i = 0; i < kCount; ++i) tile[indices[i]] = items[i];
    Scope::Synchronize();
    for (int i = 0; i < kCount; ++i) {
      items[i] = tile[GetTileIndex<kOutput, Scope::kSize, kCount>(
          Scope::GetRank(), i)];
    }
    Scope::Synchronize();
  }
};

template <typename Key, typename Value, typename Scope, int kCount>
struct MergeSort : TileSort<Key, Value, Scope, kCount> {
  using MergeSort::TileSort::TileSort;

  // Keys from `valid_count` on keep their indices, so no padding key is used.
  template <typename Less>
  __ACCEL_INLINE void Sort(Key (&keys)[kCount], Less less,
                           int valid_count = Scope::kSize * kCount, Key = {}) {
    this->template SortTile<Arrangement::kBlocked>(
        keys, less, min(valid_count, Scope::kSize * kCount));
  }
  template <typename Less>
  __ACCEL_INLINE void Sort(Key (&keys)[kCount], Value (&values)[kCount],
                           Less less, int valid_count = Scope::kSize * kCount,
                           Key = {}) {
    this->template SortTile<Arrangement::kBlocked>(
        keys, less, min(valid_count, Scope::kSize * kCount), values);
  }
  template <typename... Arguments>
  __ACCEL_INLINE void StableSort(Arguments&&... arguments) {
    Sort(arguments...);
  }
};

// Compares the bits from `begin` to `end` of two numbers, after mapping the
// numbers to unsigned integers of the same order.
template <typename Key, bool kIsDescending>
struct RadixOrder {
  __ACCEL_INLINE bool operator()(Key a, Key b) const {
    return kIsDescending ? GetDigits(b) < GetDigits(a)
                         : GetDigits(a) < GetDigits(b);
  }

  __ACCEL_INLINE Bits<Key> GetDigits(Key key) const {
    constexpr int kWidth = 8 * sizeof(Key);
    constexpr Bits<Key> kSign = Bits<Key>{1} << (kWidth - 1);
    Bits<Key> bits = BitCast<Bits<Key>>(key);
    if (static_cast<float>(static_cast<Key>(0.5f)) == 0.5f) {
      // Negative zero equals zero.
      bits = bits > kSign ? ~bits : bits | kSign;
    } else if (static_cast<Key>(-1) < static_cast<Key>(0)) {
      bits ^= kSign;
    }
    if (begin >= end) return 0;
    return static_cast<Bits<Key>>(bits << (kWidth - end)) >>
           (kWidth - end + begin);
  }

  int begin, end;
};

}  // namespace __accel

namespace __accel::collectives {

template <typename Key, int kX, int kCount, typename Value = NullType,
          int kY = 1, int kZ = 1>
using BlockMergeSort = MergeSort<Key, Value, BlockScope<kX, kY, kZ>, kCount>;
template <typename Key, int kCount, int kWidth = ACCEL_WARP_SIZE,
          typename Value = NullType>
using WarpMergeSort = MergeSort<Key, Value, WarpScope<kWidth>, kCount>;

// The parameters after `Value` that have no name tune CUB's implementation.
template <typename Key, int kX, int kCount, typename Value = NullType, int = 4,
          bool = true, int = 0, int = 0, int kY = 1, int kZ = 1>
struct BlockRadixSort : TileSort<Key, Value, BlockScope<kX, kY, kZ>, kCount> {
  using BlockRadixSort::TileSort::TileSort;

#define __ACCEL_SORT(name, is_descending, output)                              \
  __ACCEL_INLINE void name(Key(&keys)[kCount], int begin_bit = 0,              \
                           int end_bit = 8 * sizeof(Key)) {                    \
    this->template SortTile<Arrangement::output>(                              \
        keys, RadixOrder<Key, is_descending>{begin_bit, end_bit},              \
        this->kItemCount);                                                     \
  }                                                                            \
  __ACCEL_INLINE void name(Key(&keys)[kCount], Value(&values)[kCount],         \
                           int begin_bit = 0, int end_bit = 8 * sizeof(Key)) { \
    this->template SortTile<Arrangement::output>(                              \
        keys, RadixOrder<Key, is_descending>{begin_bit, end_bit},              \
        this->kItemCount, values);                                             \
  }
  __ACCEL_SORT(Sort, false, kBlocked)
  __ACCEL_SORT(SortDescending, true, kBlocked)
  __ACCEL_SORT(SortBlockedToStriped, false, kStriped)
  __ACCEL_SORT(SortDescendingBlockedToStriped, true, kStriped)
#undef __ACCEL_SORT
};

}  // namespace __accel::collectives

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_CUB_SORT_H_
