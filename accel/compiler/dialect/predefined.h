// The macros that nvcc predefines. They are the same on every target, so that
// source takes the same branches everywhere; hip.h adds HIP's.

#ifndef ACCEL_COMPILER_DIALECT_PREDEFINED_H_
#define ACCEL_COMPILER_DIALECT_PREDEFINED_H_

#ifndef ACCEL_TARGET_NVIDIA
#undef __CUDA_ARCH__
#define __CUDA_ARCH__ __ACCEL_CUDA_ARCH
#undef __HIP__
#undef __HIPCC__
#undef __HIP_DEVICE_COMPILE__
#endif

#ifndef __CUDACC_RTC__
#define __CUDACC__ 1
#define __NVCC__ 1
#define __CUDACC_VER_MAJOR__ 13
#define __CUDACC_VER_MINOR__ 0
#define __CUDACC_VER_BUILD__ 0
#define __CUDACC_EXTENDED_LAMBDA__ 1
#define __CUDACC_RELAXED_CONSTEXPR__ 1
#undef __CUDA_ARCH_LIST__
#define __CUDA_ARCH_LIST__ __CUDA_ARCH__
#endif

#ifndef CUDART_VERSION
#define CUDART_VERSION 13000
#endif
#define CUDA_VERSION 13000

#endif  // ACCEL_COMPILER_DIALECT_PREDEFINED_H_
