// The kernel for GPUs. A block copies slices of a tile's two panels to shared
// memory, several stages ahead of the slices that it multiplies.

#ifndef ACCEL_GEMM_KERNELS_GPU_H_
#define ACCEL_GEMM_KERNELS_GPU_H_

#include <cuda_pipeline.h>

#include "accel/gemm/kernels/gpu_accumulator.h"
#include "accel/gemm/kernels/gpu_loader.h"
#include "accel/gemm/kernels/gpu_tiling.h"
#include "accel/gemm/kernels/parameters.h"
#include "accel/gemm/kernels/tile.h"

namespace accel::gemm {

// Adds the product of the panels of `tile`, whose length is `k`, to `sums`.
template <typename Tiling, typename Element>
__device__ __forceinline__ void MultiplyPanels(const Tile<Element>& tile,
                                               int64_t k, Element* slices,
                                               Accumulator<Tiling>& sums) {
  constexpr int kLookahead = Tiling::kStageCount - 1;
  constexpr int kLookaheadDepth = kLookahead * Tiling::kDepth;
  PanelLoader<Tiling> a_loader(tile.a);
  PanelLoader<Tiling> b_loader(tile.b);
  int stage = 0;
#pragma unroll 1
  for (int64_t loaded = 0; loaded - kLookaheadDepth < k;
       loaded += Tiling::kDepth) {
    // After this the oldest stage is complete, and `stage` is no longer read.
    __pipeline_wait_prior(kLookahead - 1);
    __syncthreads();
    if (loaded < k) {
      const int depth = min(k - loaded, int64_t{Tiling::kDepth});
      a_loader.LoadNext(slices + 2 * stage * Tiling::kSliceLength, depth);
      b_loader.LoadNext(slices + (2 * stage + 1) * Tiling::kSliceLength, depth);
    }
    __pipeline_commit();
    stage = stage == kLookahead ? 0 : stage + 1;
    if (loaded < kLookaheadDepth) continue;

    const Element* const a = slices + 2 * stage * Tiling::kSliceLength;
    const Element* const b = a + Tiling::kSliceLength;
    if (tile.a.is_k_contiguous && tile.b.is_k_contiguous) {
      sums.template AddProduct<true, true>(a, b);
    } else if (tile.a.is_k_contiguous) {
      sums.template AddProduct<true, false>(a, b);
    } else if (tile.b.is_k_contiguous) {
      sums.template AddProduct<false, true>(a, b);
    } else {
      sums.template AddProduct<false, false>(a, b);
    }
  }
}

// Writes the results of `tile` to `c`, its first element. Neighboring threads
// write neighboring vectors, or single elements where a vector does not fit.
template <typename Tiling, typename Element, typename Output>
__device__ __forceinline__ void StoreTile(const KernelParameters& p,
                                          const Tile<Element>& tile,
                                          const Sum<Element>* sums, Output* c) {
  constexpr int kLength = 4;
  const bool has_vectors = (reinterpret_cast<uintptr_t>(c) / sizeof(Output) |
                            p.c.leading_dimension | tile.b.width) %
                               kLength ==
                           0;
#pragma unroll 1
  for (uint32_t i = threadIdx.x * (has_vectors ? kLength : 1);
       i < tile.a.width * Tiling::kSide;
       i += kThreadCount * (has_vectors ? kLength : 1)) {
    const int row = i / Tiling::kSide;
    const int column = i % Tiling::kSide;
    if (column >= tile.b.width) continue;
    const Sum<Element>* const from = sums + row * Tiling::kSumPitch + column;
    Output* const to = c + row * p.c.leading_dimension + column;
    if (has_vectors) {
      StoreResults<Element, kLength>(p, from, to);
    } else {
      StoreResults<Element, 1>(p, from, to);
    }
  }
}

template <typename Element, TileSize kSize>
constexpr KernelShape GetKernelShape() {
  using Shape = Tiling<Element, kSize>;
  return {Shape::kSide, Shape::kSide, Shape::kSide == 0 ? 0 : kThreadCount,
          Shape::kSharedBytes};
}

template <typename Element, TileSize kSize>
__device__ __forceinline__ void Multiply(const Element* a, const Element* b,
                                         void* c, const KernelParameters& p) {
  using Shape = Tiling<Element, kSize>;
  if constexpr (Shape::kSide != 0) {
    extern __shared__ __align__(32) char shared[];
    const Tile<Element> tile = GetTile<Shape::kSide, Shape::kSide>(a, b, p);
    Accumulator<Shape> accumulator;
    MultiplyPanels(tile, p.k, reinterpret_cast<Element*>(shared), accumulator);
    __syncthreads();
    auto* const sums = reinterpret_cast<Sum<Element>*>(shared);
    accumulator.Store(sums);
    __syncthreads();
    VisitOutput<Element>(p, c, [&](auto* output) {
      StoreTile<Shape>(p, tile, sums, output + tile.c_offset);
    });
  }
}

}  // namespace accel::gemm

#endif  // ACCEL_GEMM_KERNELS_GPU_H_
