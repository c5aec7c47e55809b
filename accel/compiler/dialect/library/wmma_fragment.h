// Matrix fragments and their operations, which <mma.h>, <rocwmma/rocwmma.hpp>
// and <accel/wmma.h> share.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_WMMA_FRAGMENT_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_WMMA_FRAGMENT_H_

#include "wmma_lanes.h"
#include "wmma_types.h"

// Each branch defines MatrixUnit<kThreads, kM, kN, kK, Format>, which has:
//   kElementCount<Use>     the number of elements in each thread
//   Load(), Store(), Multiply()
//   kIsScalar              whether it is the fallback
// All formats of one shape divide an accumulator in the same way.
#if defined(ACCEL_TARGET_NVIDIA) && __CUDA_ARCH__ >= 800
#define ACCEL_HAS_MATRIX_UNITS 1
#include "wmma_nvptx.h"
#elif defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__) || \
    defined(__GFX11__) || defined(__gfx1200__) || defined(__gfx1201__)
#define ACCEL_HAS_MATRIX_UNITS 1
#include "wmma_amd.h"
#elif defined(__ACCEL_XMX)
#define ACCEL_HAS_MATRIX_UNITS 1
#include "wmma_intel.h"
#elif defined(ACCEL_TARGET_CPU)
#define ACCEL_HAS_MATRIX_UNITS 0
#include "wmma_cpu.h"
#else
#define ACCEL_HAS_MATRIX_UNITS 0
namespace __accel::wmma {
template <int kThreads, int kM, int kN, int kK, typename T>
using MatrixUnit = FallbackUnit<kThreads, kM, kN, kK, T>;
}
#endif

#if defined(__clang__)
#define __ACCEL_WARN_IF_SCALAR(...)                                      \
  __attribute__((diagnose_if(__VA_ARGS__::kIsScalar,                     \
                             "mma_sync uses scalar arithmetic for this " \
                             "shape and element type on this target",    \
                             "warning")))
#else
#define __ACCEL_WARN_IF_SCALAR(...)
#ifndef ACCEL_TARGET_CPU
#pragma message "mma_sync uses scalar arithmetic on this target"
#endif
#endif

namespace __accel::wmma {

// One thread's share of a matrix that kThreads threads hold together. Which of
// the matrix's elements are in `x` is unspecified.
template <int kThreads, typename Use, int kM, int kN, int kK, typename T,
          typename Layout>
struct Fragment {
  using Unit = MatrixUnit<kThreads, kM, kN, kK, Format<T>>;
  using element_type = T;
  using storage_element_type = Storage<T>;
  enum {
    num_elements = Unit::template kElementCount<Use>,
    num_storage_elements = num_elements,
  };

  static __ACCEL_HOST_DEVICE constexpr unsigned size() { return num_elements; }
  __ACCEL_INLINE Storage<T>& operator[](unsigned index) { return x[index]; }
  __ACCEL_INLINE const Storage<T>& operator[](unsigned index) const {
    return x[index];
  }

  alignas(kThreads == 1 ? 64 : 8) Storage<T> x[num_elements];
};

// The parameters of a Fragment, and the fragment that they describe.
#define __ACCEL_PARAMETERS                                        \
  int kThreads, typename Use, int kM, int kN, int kK, typename T, \
      typename Layout
#define __ACCEL_FRAGMENT Fragment<kThreads, Use, kM, kN, kK, T, Layout>

inline namespace api {

template <__ACCEL_PARAMETERS>
__ACCEL_INLINE void fill_fragment(__ACCEL_FRAGMENT& matrix,
                                  const Storage<T>& value) {
  for (auto& element : matrix.x) element = value;
}

// `stride` counts the elements from one row, or column, to the next.
template <__ACCEL_PARAMETERS>
__ACCEL_INLINE void load_matrix_sync(__ACCEL_FRAGMENT& matrix,
                                     const Storage<T>* from, unsigned stride) {
  static_assert(!kIsSame<Layout, void>,
                "a fragment whose type has no layout needs a layout argument");
  __ACCEL_FRAGMENT::Unit::template Load<Use, kIsSame<Layout, col_major>>(
      matrix.x, from, stride);
}

template <__ACCEL_PARAMETERS>
__ACCEL_INLINE void load_matrix_sync(__ACCEL_FRAGMENT& matrix,
                                     const Storage<T>* from, unsigned stride,
                                     layout_t layout) {
  static_assert(kIsSame<Use, accumulator>,
                "only an accumulator takes a layout argument");
  using Unit = typename __ACCEL_FRAGMENT::Unit;
  if (layout == mem_col_major) {
    Unit::template Load<Use, true>(matrix.x, from, stride);
  } else {
    Unit::template Load<Use, false>(matrix.x, from, stride);
  }
}

template <__ACCEL_PARAMETERS>
__ACCEL_INLINE void store_matrix_sync(Storage<T>* to,
                                      const __ACCEL_FRAGMENT& matrix,
                                      unsigned stride, layout_t layout) {
  static_assert(kIsSame<Use, accumulator>, "only an accumulator can be stored");
  using Unit = typename __ACCEL_FRAGMENT::Unit;
  if (layout == mem_col_major) {
    Unit::template Store<true>(to, matrix.x, stride);
  } else {
    Unit::template Store<false>(to, matrix.x, stride);
  }
}

template <__ACCEL_PARAMETERS>
__ACCEL_INLINE void store_matrix_sync(Storage<T>* to,
                                      const __ACCEL_FRAGMENT& matrix,
                                      unsigned stride) {
  static_assert(!kIsSame<Layout, void>,
                "a fragment whose type has no layout needs a layout argument");
  store_matrix_sync(to, matrix, stride,
                    kIsSame<Layout, col_major> ? mem_col_major : mem_row_major);
}

// Computes `d` = `a` * `b` + `c`.
template <int kThreads, int kM, int kN, int kK, typename T, typename Sum,
          typename LayoutA, typename LayoutB, typename LayoutC,
          typename LayoutD>
__ACCEL_INLINE void mma_sync(
    Fragment<kThreads, accumulator, kM, kN, kK, Sum, LayoutD>& d,
    const Fragment<kThreads, matrix_a, kM, kN, kK, T, LayoutA>& a,
    const Fragment<kThreads, matrix_b, kM, kN, kK, T, LayoutB>& b,
    const Fragment<kThreads, accumulator, kM, kN, kK, Sum, LayoutC>& c)
    __ACCEL_WARN_IF_SCALAR(
        Fragment<kThreads, matrix_a, kM, kN, kK, T, LayoutA>::Unit) {
  static_assert(
      kIsSame<Sum, Widened<T>> || (sizeof(Storage<T>) == 2 && kIsSame<Sum, T>),
      "the accumulator's element type does not fit the operands'");
  using Unit =
      typename Fragment<kThreads, matrix_a, kM, kN, kK, T, LayoutA>::Unit;
  constexpr int kLayouts =
      2 * kIsSame<LayoutA, col_major> + kIsSame<LayoutB, col_major>;
  Unit::template Multiply<kLayouts>(d.x, a.x, b.x, c.x);
}

}  // namespace api
}  // namespace __accel::wmma

#undef __ACCEL_FRAGMENT
#undef __ACCEL_PARAMETERS
#undef __ACCEL_WARN_IF_SCALAR

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_WMMA_FRAGMENT_H_
