// CUB's prefix scans.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_CUB_SCAN_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_CUB_SCAN_H_

#include "cub_basics.h"

namespace __accel::collectives {

template <typename T, int kWidth = ACCEL_WARP_SIZE, int = 0>
class WarpScan : public WithoutStorage {
  using Scope = WarpScope<kWidth>;

 public:
  using WithoutStorage::WithoutStorage;

  __ACCEL_INLINE T Broadcast(T value, unsigned lane) {
    return ReadLane(Scope::GetLanes(), value, lane, Scope::kShuffleWidth);
  }

  template <typename Operation>
  __ACCEL_INLINE void InclusiveScan(T input, T& output, Operation operation) {
#pragma unroll
    for (int delta = 1; delta < kWidth; delta *= 2) {
      const T lower = ShiftUp(input, delta);
      if (Scope::GetRank() >= delta) input = operation(lower, input);
    }
    output = input;
  }
  template <typename Operation>
  __ACCEL_INLINE void InclusiveScan(T input, T& output, Operation operation,
                                    T& total) {
    InclusiveScan(input, output, operation);
    total = Broadcast(output, kWidth - 1);
  }

  // Without `initial`, the first lane's exclusive result is unspecified.
  template <typename Operation>
  __ACCEL_INLINE void Scan(T input, T& inclusive, T& exclusive,
                           Operation operation) {
    InclusiveScan(input, inclusive, operation);
    exclusive = ShiftUp(inclusive, 1);
  }
  template <typename Operation>
  __ACCEL_INLINE void Scan(T input, T& inclusive, T& exclusive, T initial,
                           Operation operation) {
    InclusiveScan(input, inclusive, operation);
    inclusive = operation(initial, inclusive);
    const T lower = ShiftUp(inclusive, 1);
    exclusive = Scope::GetRank() == 0 ? initial : lower;
  }

  template <typename Operation>
  __ACCEL_INLINE void ExclusiveScan(T input, T& output, Operation operation) {
    Scan(input, input, output, operation);
  }
  template <typename Operation>
  __ACCEL_INLINE void ExclusiveScan(T input, T& output, Operation operation,
                                    T& total) {
    Scan(input, input, output, operation);
    total = Broadcast(input, kWidth - 1);
  }
  template <typename Operation,
            typename = decltype((*static_cast<Operation*>(nullptr))(T(), T()))>
  __ACCEL_INLINE void ExclusiveScan(T input, T& output, T initial,
                                    Operation operation) {
    Scan(input, input, output, initial, operation);
  }
  template <typename Operation>
  __ACCEL_INLINE void ExclusiveScan(T input, T& output, T initial,
                                    Operation operation, T& total) {
    ExclusiveScan(input, output, operation, total);
    output = Scope::GetRank() == 0 ? initial : T(operation(initial, output));
  }

  template <typename... Total>
  __ACCEL_INLINE void InclusiveSum(T input, T& output, Total&... total) {
    InclusiveScan(input, output, plus<>(), total...);
  }
  template <typename... Total>
  __ACCEL_INLINE void ExclusiveSum(T input, T& output, Total&... total) {
    ExclusiveScan(input, output, T(), plus<>(), total...);
  }

 private:
  static __ACCEL_INLINE T ShiftUp(T value, int delta) {
    return ReadLowerLane(Scope::GetLanes(), value, delta, Scope::kShuffleWidth);
  }
};

// Every algorithm scans each warp and then combines the warps' totals.
enum BlockScanAlgorithm {
  BLOCK_SCAN_RAKING,
  BLOCK_SCAN_RAKING_MEMOIZE,
  BLOCK_SCAN_WARP_SCANS,
};

// Each scan takes one item or an array of items for each thread. After the
// operation it takes nothing, a `T` for the block's total, or a callback that
// the first warp calls with that total and that returns the block's prefix.
template <typename T, int kX, BlockScanAlgorithm = BLOCK_SCAN_RAKING,
          int kY = 1, int kZ = 1, int = 0>
class BlockScan
    : public WithStorage<T[(kX * kY * kZ - 1) / ACCEL_WARP_SIZE + 2]> {
  using Scope = BlockScope<kX, kY, kZ>;
  // The storage holds each warp's total, and then the block's prefix.
  static constexpr int kWarpCount = (Scope::kSize - 1) / ACCEL_WARP_SIZE + 1;

  template <typename Operation>
  using IfOperation = decltype((*static_cast<Operation*>(nullptr))(
      *static_cast<T*>(nullptr), *static_cast<T*>(nullptr)));

  // The combination of all earlier items; empty for the block's first item.
  struct Prefix {
    template <typename Operation>
    __ACCEL_INLINE void Append(T item, Operation operation) {
      value = is_empty ? item : T(operation(value, item));
      is_empty = false;
    }

    T value;
    bool is_empty;
  };

 public:
  using BlockScan::WithStorage::WithStorage;

  template <int kCount, typename Operation, typename... Tail,
            typename = IfOperation<Operation>>
  __ACCEL_INLINE void InclusiveScan(T (&input)[kCount], T (&output)[kCount],
                                    Operation operation, Tail&... tail) {
    Prefix prefix = ScanThreads(input, operation, tail...);
    for (int i = 0; i < kCount; ++i) {
      prefix.Append(input[i], operation);
      output[i] = prefix.value;
    }
  }
  template <int kCount, typename Operation, typename... Tail,
            typename = IfOperation<Operation>>
  __ACCEL_INLINE void ExclusiveScan(T (&input)[kCount], T (&output)[kCount],
                                    Operation operation, Tail&... tail) {
    WriteExclusive(ScanThreads(input, operation, tail...), input, output,
                   operation);
  }
  template <int kCount, typename Operation, typename... Total,
            typename = IfOperation<Operation>>
  __ACCEL_INLINE void ExclusiveScan(T (&input)[kCount], T (&output)[kCount],
                                    T initial, Operation operation,
                                    Total&... total) {
    WriteExclusive(
        Prepend(initial, ScanThreads(input, operation, total...), operation),
        input, output, operation);
  }

  template <int kCount, typename... Tail>
  __ACCEL_INLINE void InclusiveSum(T (&input)[kCount], T (&output)[kCount],
                                   Tail&... tail) {
    InclusiveScan(input, output, plus<>(), tail...);
  }
  template <int kCount, typename... Tail>
  __ACCEL_INLINE void ExclusiveSum(T (&input)[kCount], T (&output)[kCount],
                                   Tail&... tail) {
    Prefix prefix = ScanThreads(input, plus<>(), tail...);
    if (prefix.is_empty) prefix = {T(), false};
    WriteExclusive(prefix, input, output, plus<>());
  }

#define __ACCEL_ONE_ITEM(name)                                   \
  template <typename... Rest>                                    \
  __ACCEL_INLINE void name(T input, T& output, Rest&&... rest) { \
    T items[] = {input};                                         \
    name(items, items, rest...);                                 \
    output = items[0];                                           \
  }
  __ACCEL_ONE_ITEM(InclusiveScan)
  __ACCEL_ONE_ITEM(ExclusiveScan)
  __ACCEL_ONE_ITEM(InclusiveSum)
  __ACCEL_ONE_ITEM(ExclusiveSum)
#undef __ACCEL_ONE_ITEM

 private:
  template <typename Operation>
  static __ACCEL_INLINE Prefix Prepend(T initial, Prefix prefix,
                                       Operation operation) {
    return {prefix.is_empty ? initial : T(operation(initial, prefix.value)),
            false};
  }

  template <int kCount, typename Operation>
  static __ACCEL_INLINE void WriteExclusive(Prefix prefix, T (&input)[kCount],
                                            T (&output)[kCount],
                                            Operation operation) {
    for (int i = 0; i < kCount; ++i) {
      const T item = input[i];
      output[i] = prefix.value;
      prefix.Append(item, operation);
    }
  }

  // Returns the prefix of the calling thread's first item.
  template <int kCount, typename Operation>
  __ACCEL_INLINE Prefix ScanThreads(T (&items)[kCount], Operation operation,
                                    T& total) {
    const int rank = Scope::GetRank();
    const int warp = rank / ACCEL_WARP_SIZE;
    const int lane = rank % ACCEL_WARP_SIZE;
    T inclusive = items[0];
    for (int i = 1; i < kCount; ++i) inclusive = operation(inclusive, items[i]);
    T exclusive = inclusive;
    WarpScan<T>().Scan(inclusive, inclusive, exclusive, operation);
    if (lane == ACCEL_WARP_SIZE - 1 || rank == Scope::kSize - 1)
      this->storage_[warp] = inclusive;
    __syncthreads();

    T sum = this->storage_[0];
    Prefix prefix = {sum, warp == 0};
#pragma unroll
    for (int i = 1; i < kWarpCount; ++i) {
      if (i == warp) prefix.value = sum;
      sum = operation(sum, this->storage_[i]);
    }
    total = sum;
    if (lane > 0) prefix.Append(exclusive, operation);
    return prefix;
  }
  template <int kCount, typename Operation>
  __ACCEL_INLINE Prefix ScanThreads(T (&items)[kCount], Operation operation) {
    T total = items[0];
    return ScanThreads(items, operation, total);
  }
  template <int kCount, typename Operation, typename Callback>
  __ACCEL_INLINE Prefix ScanThreads(T (&items)[kCount], Operation operation,
                                    Callback& get_block_prefix) {
    T total = items[0];
    const Prefix prefix = ScanThreads(items, operation, total);
    if (Scope::GetRank() < ACCEL_WARP_SIZE) {
      const T block_prefix = get_block_prefix(total);
      if (Scope::GetRank() == 0) this->storage_[kWarpCount] = block_prefix;
    }
    __syncthreads();
    return Prepend(this->storage_[kWarpCount], prefix, operation);
  }
};

}  // namespace __accel::collectives

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_CUB_SCAN_H_
