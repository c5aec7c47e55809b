// CUB's loads, stores and rearrangements of a tile of items. Each thread holds
// `kCount` of them.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_CUB_EXCHANGE_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_CUB_EXCHANGE_H_

#include "cub_basics.h"

namespace __accel {

enum class Arrangement {
  // A thread's items are consecutive.
  kBlocked,
  // Consecutive items belong to consecutive threads.
  kStriped,
  // Striped within each warp.
  kWarpStriped,
};

// Returns the index in the tile of the item `item` of the thread `rank`.
template <Arrangement kArrangement, int kThreadCount, int kCount>
__ACCEL_INLINE int GetTileIndex(int rank, int item) {
  if (kArrangement == Arrangement::kBlocked) return rank * kCount + item;
  if (kArrangement == Arrangement::kStriped) return item * kThreadCount + rank;
  constexpr int kWidth =
      kThreadCount < ACCEL_WARP_SIZE ? kThreadCount : ACCEL_WARP_SIZE;
  return rank / kWidth * kWidth * kCount + item * kWidth + rank % kWidth;
}

template <typename Scope, int kCount, Arrangement kArrangement>
struct TileTransfer : WithoutStorage {
  using WithoutStorage::WithoutStorage;

  template <typename Iterator, typename T>
  __ACCEL_INLINE void Load(Iterator tile, T (&items)[kCount],
                           int valid_count = Scope::kSize * kCount) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      if (GetIndex(i) < valid_count) items[i] = tile[GetIndex(i)];
    }
  }
  template <typename Iterator, typename T, typename Default>
  __ACCEL_INLINE void Load(Iterator tile, T (&items)[kCount], int valid_count,
                           Default default_value) {
    for (T& item : items) item = default_value;
    Load(tile, items, valid_count);
  }
  template <typename Iterator, typename T>
  __ACCEL_INLINE void Store(Iterator tile, T (&items)[kCount],
                            int valid_count = Scope::kSize * kCount) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      if (GetIndex(i) < valid_count) tile[GetIndex(i)] = items[i];
    }
  }

 private:
  static __ACCEL_INLINE int GetIndex(int item) {
    return GetTileIndex<kArrangement, Scope::kSize, kCount>(Scope::GetRank(),
                                                            item);
  }
};

template <typename T, typename Scope, int kCount>
class TileExchange : public WithStorage<T[Scope::kSize * kCount]> {
 public:
  using TileExchange::WithStorage::WithStorage;

#define __ACCEL_REARRANGE(name, from, to)                                      \
  template <typename Output>                                                   \
  __ACCEL_INLINE void name(const T(&input)[kCount], Output(&output)[kCount]) { \
    for (int i = 0; i < kCount; ++i)                                           \
      this->storage_[GetIndex<Arrangement::from>(i)] = input[i];               \
    Gather<Arrangement::to>(output);                                           \
  }                                                                            \
  __ACCEL_INLINE void name(T(&items)[kCount]) { name(items, items); }
  __ACCEL_REARRANGE(BlockedToStriped, kBlocked, kStriped)
  __ACCEL_REARRANGE(StripedToBlocked, kStriped, kBlocked)
  __ACCEL_REARRANGE(BlockedToWarpStriped, kBlocked, kWarpStriped)
  __ACCEL_REARRANGE(WarpStripedToBlocked, kWarpStriped, kBlocked)
#undef __ACCEL_REARRANGE

#define __ACCEL_SCATTER(name, to)                                            \
  template <typename Output, typename Index>                                 \
  __ACCEL_INLINE void name(const T(&input)[kCount], Output(&output)[kCount], \
                           Index(&indices)[kCount]) {                        \
    for (int i = 0; i < kCount; ++i) this->storage_[indices[i]] = input[i];  \
    Gather<Arrangement::to>(output);                                         \
  }                                                                          \
  template <typename Index>                                                  \
  __ACCEL_INLINE void name(T(&items)[kCount], Index(&indices)[kCount]) {     \
    name(items, items, indices);                                             \
  }
  __ACCEL_SCATTER(ScatterToBlocked, kBlocked)
  __ACCEL_SCATTER(ScatterToStriped, kStriped)
#undef __ACCEL_SCATTER

 private:
  template <Arrangement kArrangement>
  static __ACCEL_INLINE int GetIndex(int item) {
    return GetTileIndex<kArrangement, Scope::kSize, kCount>(Scope::GetRank(),
                                                            item);
  }

  template <Arrangement kArrangement, typename Output>
  __ACCEL_INLINE void Gather(Output (&output)[kCount]) {
    Scope::Synchronize();
    for (int i = 0; i < kCount; ++i)
      output[i] = this->storage_[GetIndex<kArrangement>(i)];
  }
};

}  // namespace __accel

namespace __accel::collectives {

// All but the striped algorithms give the blocked arrangement.
#define __ACCEL_TRANSFER(Load, LOAD)                                      \
  enum Block##Load##Algorithm{BLOCK_##LOAD##_DIRECT,                      \
                              BLOCK_##LOAD##_STRIPED,                     \
                              BLOCK_##LOAD##_VECTORIZE,                   \
                              BLOCK_##LOAD##_TRANSPOSE,                   \
                              BLOCK_##LOAD##_WARP_TRANSPOSE,              \
                              BLOCK_##LOAD##_WARP_TRANSPOSE_TIMESLICED};  \
  enum Warp##Load##Algorithm{WARP_##LOAD##_DIRECT, WARP_##LOAD##_STRIPED, \
                             WARP_##LOAD##_VECTORIZE,                     \
                             WARP_##LOAD##_TRANSPOSE};                    \
  template <typename T, int kX, int kCount,                               \
            Block##Load##Algorithm kAlgorithm = BLOCK_##LOAD##_DIRECT,    \
            int kY = 1, int kZ = 1>                                       \
  using Block##Load = TileTransfer<BlockScope<kX, kY, kZ>, kCount,        \
                                   kAlgorithm == BLOCK_##LOAD##_STRIPED   \
                                       ? Arrangement::kStriped            \
                                       : Arrangement::kBlocked>;          \
  template <typename T, int kCount,                                       \
            Warp##Load##Algorithm kAlgorithm = WARP_##LOAD##_DIRECT,      \
            int kWidth = ACCEL_WARP_SIZE>                                 \
  using Warp##Load = TileTransfer<WarpScope<kWidth>, kCount,              \
                                  kAlgorithm == WARP_##LOAD##_STRIPED     \
                                      ? Arrangement::kStriped             \
                                      : Arrangement::kBlocked>
__ACCEL_TRANSFER(Load, LOAD);
__ACCEL_TRANSFER(Store, STORE);
#undef __ACCEL_TRANSFER

template <typename T, int kX, int kCount, bool kIsTimeSliced = false,
          int kY = 1, int kZ = 1>
using BlockExchange = TileExchange<T, BlockScope<kX, kY, kZ>, kCount>;
template <typename T, int kCount, int kWidth = ACCEL_WARP_SIZE>
using WarpExchange = TileExchange<T, WarpScope<kWidth>, kCount>;

template <int kThreadCount, typename Iterator, typename T, int kCount>
__ACCEL_INLINE void LoadDirectStriped(int rank, Iterator tile,
                                      T (&items)[kCount],
                                      int valid_count = kThreadCount * kCount) {
  for (int i = 0; i < kCount; ++i) {
    if (i * kThreadCount + rank < valid_count)
      items[i] = tile[i * kThreadCount + rank];
  }
}
template <int kThreadCount, typename Iterator, typename T, int kCount>
__ACCEL_INLINE void StoreDirectStriped(int rank, Iterator tile,
                                       T (&items)[kCount],
                                       int valid_count = kThreadCount *
                                                         kCount) {
  for (int i = 0; i < kCount; ++i) {
    if (i * kThreadCount + rank < valid_count)
      tile[i * kThreadCount + rank] = items[i];
  }
}

}  // namespace __accel::collectives

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_CUB_EXCHANGE_H_
