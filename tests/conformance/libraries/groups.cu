#ifdef HIP_SPELLING
#include <hip/hip_cooperative_groups.h>
#else
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#endif
#include <cuda_pipeline.h>

namespace cg = cooperative_groups;

TEST(RanksBlockAndGrid) {
  const cg::thread_block block = cg::this_thread_block();
  const cg::grid_group grid = cg::this_grid();
  CHECK(block.size() == kThreadCount && block.thread_rank() == GetRank());
  CHECK(block.group_index().x == blockIdx.x && block.group_dim().y == kBlockY);
  CHECK(grid.size() == 2 * kThreadCount && grid.block_rank() == blockIdx.x);
  CHECK(grid.thread_rank() == blockIdx.x * kThreadCount + GetRank());
}

TEST(ShufflesAndVotesInTiles) {
  const auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  const int rank = GetRank(), first = rank / 8 * 8;
  CHECK(tile.meta_group_rank() == rank / 8 && tile.meta_group_size() == 10);
  CHECK(tile.shfl(rank, 3) == first + 3);
  CHECK(tile.shfl_up(rank, 2) == (rank % 8 < 2 ? rank : rank - 2));
  CHECK(tile.shfl_down(int3{0, 0, rank}, 1).z == min(rank + 1, first + 7));
  CHECK(tile.shfl_xor(1LL << 40 | rank, 5) == (1LL << 40 | (rank ^ 5)));
  CHECK(tile.ballot(rank % 4 == 1) == 0x22);
  CHECK(tile.any(rank == 17) == (first == 16));
  CHECK(tile.all(rank != 17) == (first != 16));
  CHECK(tile.match_any(rank % 2) == 0x55 << rank % 2);
  CHECK(cg::tiled_partition<2>(tile).meta_group_rank() == rank % 8 / 2);
}

TEST(ReducesAndScansTiles) {
  const auto tile = cg::tiled_partition<16>(cg::this_thread_block());
  const int rank = GetRank(), first = rank / 16 * 16, input = GetInput(rank);
  CHECK(cg::reduce(tile, input, cg::plus<int>()) ==
        SumInputs(first, first + 16));
  CHECK(cg::reduce(tile, rank, cg::less<int>()) == first);
  CHECK(cg::reduce(tile, rank, cg::greater<int>()) == first + 15);
  CHECK(cg::inclusive_scan(tile, input) == SumInputs(first, rank + 1));
  CHECK(cg::exclusive_scan(tile, input) == SumInputs(first, rank));
}

TEST(GroupsDivergentLanes) {
  const int rank = GetRank();
  const int first = rank / warpSize * warpSize;
  const int end = min(first + warpSize, kThreadCount);
  if (rank % 4 != 1) return;
  const cg::coalesced_group group = cg::coalesced_threads();
  CHECK(group.size() == (end - first) / 4);
  CHECK(group.thread_rank() == (rank - first) / 4);
  CHECK(group.shfl(rank, 2) == first + 9);
  CHECK(group.ballot(rank == first + 5) == 2);
  CHECK(cg::reduce(group, GetInput(rank), cg::plus<int>()) ==
        SumInputs(first + 1, end, 4));
}

TEST(PartitionsByLabel) {
  const auto tile = cg::tiled_partition<16>(cg::this_thread_block());
  const int rank = GetRank(), first = rank / 16 * 16;
  const auto quarter = cg::labeled_partition(tile, rank % 4);
  CHECK(quarter.meta_group_size() == 4 &&
        quarter.meta_group_rank() == rank % 4);
  CHECK(cg::inclusive_scan(quarter, GetInput(rank)) ==
        SumInputs(first + rank % 4, rank + 1, 4));
  CHECK(cg::binary_partition(tile, rank % 16 < 5).size() ==
        (rank % 16 < 5 ? 5 : 11));
}

__device__ int ReadLastOfGroup(cg::thread_group group, int* values) {
  values[GetRank()] = GetRank();
  group.sync();
  const int last = values[GetRank() - group.thread_rank() + group.size() - 1];
  cg::sync(group);
  return last;
}

TEST(SynchronizesGroupsOfAnyKind) {
  __shared__ int values[kThreadCount];
  const cg::thread_block block = cg::this_thread_block();
  CHECK(ReadLastOfGroup(block, values) == kThreadCount - 1);
  CHECK(ReadLastOfGroup(cg::tiled_partition(block, 4), values) ==
        (GetRank() | 3));
}

TEST(CopiesToSharedMemory) {
  __shared__ __align__(16) int values[2 * kThreadCount];
  const cg::thread_block block = cg::this_thread_block();
  const int rank = GetRank(), other = kThreadCount - 1 - rank;
  int* const source = reinterpret_cast<int*>(scratch) + blockIdx.x * 256;
  source[rank] = GetInput(rank);
  block.sync();
  cg::memcpy_async(block, values, source, sizeof(int) * kThreadCount);
  cg::wait(block);
  CHECK(values[other] == GetInput(other));
  block.sync();

  __pipeline_memcpy_async(&values[2 * rank], &source[rank & ~1], 8, 4);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  CHECK(values[2 * rank] == GetInput(rank & ~1) && values[2 * rank + 1] == 0);
}
