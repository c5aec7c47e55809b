// The matrix units of AMD GPUs.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_WMMA_AMD_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_WMMA_AMD_H_

#include "wmma_amd_instructions.h"

namespace __accel::wmma {

// Returns `sums` plus the products of the `kCount` elements at `a` and `b`.
template <typename Mma, typename T, int kCount, typename Element, typename Sums>
__ACCEL_INLINE Sums RunInstructions(const Element* a, const Element* b,
                                    Sums sums) {
#pragma unroll
  for (int k = 0; k < kCount; k += Mma::kDepth) {
    sums = Mma::Run(GetOperand<T, Mma::kDepth>(a + k, kCount - k),
                    GetOperand<T, Mma::kDepth>(b + k, kCount - k), sums);
  }
  return sums;
}

// The parts of a square product that is computed by a whole wavefront.
template <int kSize, int kK, typename T>
struct WavefrontParts {
  static constexpr int kGroupCount = __ACCEL_WAVEFRONT / kSize;
#ifdef __GFX11__
  // Both groups supply the same elements.
  static constexpr int kDepth = kK;
#else
  static constexpr int kDepth = kK / kGroupCount;
#endif
  using Mma = Instruction<kSize, T, kDepth % 8 == 0>;
  using C = ColumnPart<__ACCEL_WAVEFRONT, kSize, kSize>;

  // A sum may take its terms in any order, so a lane's are consecutive.
  struct B : C {
    static constexpr int kRows = kDepth;
    static __ACCEL_INLINE int GetRow(int row) {
      return GetLaneIndex() / kSize * kDepth % kK + row;
    }
  };

  struct A {
    static constexpr int kRows = 1;
    static constexpr int kColumns = kDepth;
    // Returns the row of C that receives the lane's row of the instruction.
    static __ACCEL_INLINE int GetRow(int) {
      const unsigned row = GetLaneIndex() % kSize, run = row / Mma::kRun;
      return run % kGroupCount * C::kRows + run / kGroupCount * Mma::kRun +
             row % Mma::kRun;
    }
    static __ACCEL_INLINE int GetColumn(int column) {
      return B::GetRow(column);
    }
  };
};

template <int kSize, int kK, typename T,
          typename Parts = WavefrontParts<kSize, kK, T>>
struct WavefrontUnit : MappedUnit<__ACCEL_WAVEFRONT, typename Parts::A,
                                  typename Parts::B, typename Parts::C> {
  static constexpr bool kIsScalar = false;

  template <int kLayouts, typename Element, typename Sum>
  static __ACCEL_INLINE void Multiply(Sum* d, const Element* a,
                                      const Element* b, const Sum* c) {
    StoreSums(d, RunInstructions<typename Parts::Mma, T, Parts::kDepth>(
                     a, b, LoadSums<Parts::C::kRows>(c)));
  }
};

#if ACCEL_WARP_SIZE == __ACCEL_WAVEFRONT

template <int kThreads, int kM, int kN, int kK, typename T>
using MatrixUnit =
    Conditional<kM == kN && kK * kM % kThreads == 0 &&
                    Instruction<kM, T, false>::kDepth != 0,
                WavefrontUnit<kM, kK, T>,
                ScalarUnit<kThreads, ColumnPart<kThreads, kM, kN>, kK, T>>;

#else

// A warp is half of a wavefront, and the other half has other matrices. So this
// uses the instructions in which each quad of lanes computes a 4 x 4 product of
// its own: a lane supplies one of every four rows that its quad shares.
template <typename C, int kK>
struct QuadRows : WholeRows<C, kK> {
  static constexpr int kRows = C::kRows / 4;
  static __ACCEL_INLINE int GetRow(int row) {
    return C::GetRow(4 * row + GetLaneIndex() % 4);
  }
};

template <typename C, int kK, typename T>
class QuadUnit
    : public MappedUnit<32, QuadRows<C, kK>, WholeColumns<C, kK>, C> {
 public:
  static constexpr bool kIsScalar = false;

  template <int kLayouts, typename Element, typename Sum>
  static __ACCEL_INLINE void Multiply(Sum* d, const Element* a,
                                      const Element* b, const Sum* c) {
    // MFMA ignores the execution mask, and would overwrite the registers of a
    // warp that has taken another branch.
    const bool is_converged = IsWavefrontConverged();
#pragma unroll
    for (int i = 0; i < C::kRows / 4; ++i) {
      const auto sums = LoadSums<4>(c + 4 * i);
      StoreSums(d + 4 * i,
                __builtin_expect(is_converged, true)
                    ? RunInstructions<Instruction<4, T, false>, T, kK>(
                          a + i * kK, b, sums)
                    : MultiplyByShuffles(a + i * kK, b, sums));
    }
  }

 private:
  // Returns whether all the threads that the wavefront started with are active.
  // The outer vote makes the branch a scalar one, which masks no lanes.
  static __ACCEL_INLINE bool IsWavefrontConverged() {
    const unsigned remaining_count =
        blockDim.x * blockDim.y * blockDim.z - GetThreadRank() / 64 * 64;
    const unsigned active_count = __popcll(__builtin_amdgcn_ballot_w64(true));
    return __builtin_amdgcn_ballot_w64(active_count == 64 ||
                                       active_count == remaining_count) != 0;
  }

  template <typename Element, typename Sums>
  static __ACCEL_INLINE Sums MultiplyByShuffles(const Element* a,
                                                const Element* b, Sums sums) {
#pragma nounroll
    for (int i = 0; i < 4; ++i) {
      const auto row = ShuffleValue(Group(), GetOperand<T, kK>(a, kK),
                                    GetLaneIndex() / 4 * 4 + i);
      auto sum = sums[i];
#pragma unroll
      for (int k = 0; k < kK; ++k) {
        sum += Widen<T>(BitCast<Element>(row[k])) * Widen<T>(b[k]);
      }
      sums[i] = sum;
    }
    return sums;
  }
};

template <int kThreads, int kM, int kN, int kK, typename T>
using MatrixUnit =
    Conditional<kM * kN % (4 * kThreads) == 0 && kN % 4 == 0 &&
                    Instruction<4, T, false>::kDepth != 0,
                QuadUnit<ColumnPart<kThreads, kM, kN>, kK, T>,
                ScalarUnit<kThreads, ColumnPart<kThreads, kM, kN>, kK, T>>;

#endif

}  // namespace __accel::wmma

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_WMMA_AMD_H_
