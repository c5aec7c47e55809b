// The kernels of accel::Gemm. parameters.h describes their interface.

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "accel/gemm/kernels/parameters.h"
#include "accel/gemm/kernels/tile.h"

#if defined(ACCEL_TARGET_CPU)
#include "accel/gemm/kernels/cpu.h"
#else
#include "accel/gemm/kernels/gpu.h"
#endif

using namespace accel::gemm;

// In the order of accel_element_type.
#define FOR_EACH_TYPE(X)     \
  X(float32, float)          \
  X(float16, __half)         \
  X(bfloat16, __nv_bfloat16) \
  X(int8, int8_t)

#define DEFINE_KERNEL(name, Element, size)                                    \
  extern "C" __global__ void __launch_bounds__(kThreadCount)                  \
      name(const Element* a, const Element* b, void* c, KernelParameters p) { \
    Multiply<Element, TileSize::size>(a, b, c, p);                            \
  }
#define DEFINE_KERNELS(type, Element)                   \
  DEFINE_KERNEL(gemm_##type##_large, Element, kLarge)   \
  DEFINE_KERNEL(gemm_##type##_medium, Element, kMedium) \
  DEFINE_KERNEL(gemm_##type##_small, Element, kSmall)
FOR_EACH_TYPE(DEFINE_KERNELS)

#define LIST_SHAPES(type, Element)               \
  {GetKernelShape<Element, TileSize::kLarge>(),  \
   GetKernelShape<Element, TileSize::kMedium>(), \
   GetKernelShape<Element, TileSize::kSmall>()},
extern "C" __global__ void get_shapes(KernelShapes* shapes) {
  *shapes = {{FOR_EACH_TYPE(LIST_SHAPES)}};
}
