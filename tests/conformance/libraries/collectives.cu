#ifdef HIP_SPELLING
#include <hipcub/hipcub.hpp>
namespace cub = hipcub;
#else
#include <cub/cub.cuh>
#endif

// A range of threads. Joining ranges is associative and not commutative.
struct Range {
  int begin, end;
};
struct Join {
  __device__ Range operator()(Range a, Range b) const {
    return {a.begin, a.end == b.begin ? b.end : -1};
  }
};

TEST(ReducesAndScansWarps) {
  using Reduce = cub::WarpReduce<int, 16>;
  using Scan = cub::WarpScan<int, 16>;
  __shared__ Reduce::TempStorage reduce[kThreadCount / 16];
  __shared__ Scan::TempStorage scan[kThreadCount / 16];
  const int rank = GetRank(), first = rank / 16 * 16, input = GetInput(rank);
  const int sum = Reduce(reduce[rank / 16]).Sum(input, 11);
  CHECK(rank != first || sum == SumInputs(first, first + 11));
  const int part =
      Reduce(reduce[rank / 16]).HeadSegmentedSum(input, rank % 8 == 3);
  CHECK(rank % 8 != 3 || part == SumInputs(rank, min(rank + 8, first + 16)));

  int prefix, total;
  Scan(scan[rank / 16]).ExclusiveSum(input, prefix, total);
  CHECK(prefix == SumInputs(first, rank) &&
        total == SumInputs(first, first + 16));
  Scan(scan[rank / 16]).InclusiveScan(-rank, prefix, cub::Max());
  CHECK(prefix == -first);
}

TEST(ReducesBlocks) {
  constexpr auto kAlgorithm = cub::BLOCK_REDUCE_WARP_REDUCTIONS;
  using Reduce = cub::BlockReduce<int, kBlockX, kAlgorithm, kBlockY>;
  __shared__ Reduce::TempStorage storage;
  const int rank = GetRank();
  int items[] = {GetInput(2 * rank), GetInput(2 * rank + 1)};
  const int sum = Reduce(storage).Sum(items);
  __syncthreads();
  const int partial_sum = Reduce(storage).Sum(GetInput(rank), 37);
  const Range range =
      cub::BlockReduce<Range, kBlockX, kAlgorithm, kBlockY>().Reduce(
          Range{rank, rank + 1}, Join());
  using Pair = cub::KeyValuePair<int, float>;
  const Pair largest =
      cub::BlockReduce<Pair, kBlockX, kAlgorithm, kBlockY>().Reduce(
          Pair(rank, rank % 35), cub::ArgMax());
  if (rank != 0) return;
  CHECK(sum == SumInputs(0, 2 * kThreadCount) &&
        partial_sum == SumInputs(0, 37));
  CHECK(range.begin == 0 && range.end == kThreadCount);
  CHECK(largest.key == 34 && largest.value == 34);
}

TEST(ScansBlocks) {
  using Scan = cub::BlockScan<int, kBlockX, cub::BLOCK_SCAN_RAKING, kBlockY>;
  __shared__ Scan::TempStorage storage;
  const int rank = GetRank();
  int prefix, total;
  Scan(storage).ExclusiveSum(GetInput(rank), prefix, total);
  CHECK(prefix == SumInputs(0, rank) && total == SumInputs(0, kThreadCount));
  __syncthreads();
  Scan(storage).ExclusiveScan(rank, prefix, 40, cub::Max());
  CHECK(prefix == max(40, rank - 1));

  auto get_block_prefix = [sum = 0](int block_total) mutable {
    return (sum += block_total) - block_total;
  };
  for (int tile = 0; tile < 2; ++tile) {
    const int index = 2 * (tile * kThreadCount + rank);
    int items[] = {GetInput(index), GetInput(index + 1)};
    __syncthreads();
    Scan(storage).InclusiveSum(items, items, get_block_prefix);
    CHECK(items[0] == SumInputs(0, index + 1) &&
          items[1] == SumInputs(0, index + 2));
  }

  Range range = {rank, rank + 1};
  cub::BlockScan<Range, kBlockX, cub::BLOCK_SCAN_WARP_SCANS, kBlockY>()
      .InclusiveScan(range, range, Join());
  CHECK(range.begin == 0 && range.end == rank + 1);
}

TEST(LoadsStoresAndExchanges) {
  const int rank = GetRank();
  int* const tile = reinterpret_cast<int*>(scratch) + blockIdx.x * 256;
  int items[] = {rank, rank + kThreadCount, rank + 2 * kThreadCount};
  cub::BlockStore<int, kBlockX, 3, cub::BLOCK_STORE_STRIPED, kBlockY>().Store(
      tile, items);
  __syncthreads();
  cub::BlockLoad<int, kBlockX, 3, cub::BLOCK_LOAD_TRANSPOSE, kBlockY>().Load(
      tile, items, 200, -1);
  cub::BlockExchange<int, kBlockX, 3, false, kBlockY>().BlockedToStriped(items,
                                                                         items);
  for (int i = 0; i < 3; ++i) {
    const int index = i * kThreadCount + rank;
    CHECK(items[i] == (index < 200 ? index : -1));
  }
  CHECK(cub::ThreadLoad<cub::LOAD_CG>(&tile[rank]) == rank);
}

// Returns where a stable sort by `get_key` puts the input `index` of `count`.
template <typename GetKey>
__device__ int GetSortedIndex(int index, int count, GetKey get_key) {
  int result = 0;
  for (int i = 0; i < count; ++i) {
    result += get_key(i) < get_key(index) ||
              (get_key(i) == get_key(index) && i < index);
  }
  return result;
}

template <typename Key>
using RadixSort = cub::BlockRadixSort<Key, kBlockX, 2, int, 4, true,
                                      cub::BLOCK_SCAN_WARP_SCANS, 1, kBlockY>;

TEST(SortsStably) {
  constexpr int kCount = 2 * kThreadCount;
  const int rank = GetRank();
  float floats[] = {GetInput(2 * rank) / 4.0f, GetInput(2 * rank + 1) / 4.0f};
  int indices[] = {2 * rank, 2 * rank + 1};
  RadixSort<float>().SortDescending(floats, indices);
  for (int i = 0; i < 2; ++i) {
    CHECK(floats[i] == GetInput(indices[i]) / 4.0f);
    CHECK(GetSortedIndex(indices[i], kCount,
                         [](int j) { return -GetInput(j); }) == 2 * rank + i);
  }

  int keys[] = {GetInput(2 * rank), GetInput(2 * rank + 1)};
  indices[0] = 2 * rank, indices[1] = 2 * rank + 1;
  RadixSort<int>().SortBlockedToStriped(keys, indices, 1, 4);
  for (int i = 0; i < 2; ++i) {
    CHECK(GetSortedIndex(indices[i], kCount, [](int j) {
            return GetInput(j) & 14;
          }) == i * kThreadCount + rank);
  }

  int key[] = {GetInput(rank)}, index[] = {rank};
  cub::BlockMergeSort<int, kBlockX, 1, int, kBlockY>().StableSort(
      key, index, [](int a, int b) { return a < b; }, 50, 1000);
  CHECK(rank >= 50 || GetSortedIndex(index[0], 50, [](int j) {
                        return GetInput(j);
                      }) == rank);
}
