// The CPU through Clang's CUDA front end and the passes, which lower the
// primitives declared here and call the runtime functions defined here. See
// passes/cpu_primitives.h.

#ifndef ACCEL_COMPILER_DIALECT_CPU_CLANG_H_
#define ACCEL_COMPILER_DIALECT_CPU_CLANG_H_

#include "clang_gpu.h"

#pragma clang force_cuda_host_device begin
#include "cpu_abi.h"
#pragma clang force_cuda_host_device end

#define __shared__ __attribute__((shared))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#define __ACCEL_THREAD_LOCAL __shared__

#define __ACCEL_CPU_INDEX(name)                                           \
  extern "C" __device__ unsigned __accel_cpu_##name##_x(),                \
      __accel_cpu_##name##_y(), __accel_cpu_##name##_z();                 \
  __ACCEL_INDEX(name, __accel_cpu_##name##_x(), __accel_cpu_##name##_y(), \
                __accel_cpu_##name##_z())
__ACCEL_CPU_INDEX(gridDim);
__ACCEL_CPU_INDEX(blockDim);
__ACCEL_CPU_INDEX(blockIdx);
__ACCEL_CPU_INDEX(threadIdx);
#undef __ACCEL_CPU_INDEX

extern "C" {

// Performs a wait of an accel_cpu_frame::WaitKind, which is a constant. A
// warp-level wait is for the lanes in `mask` or, if that is 0, for those that
// reach a wait with the same `order`, lowest first. A shuffle returns the
// `value` of `lane`.
__device__ unsigned __accel_cpu_wait(unsigned kind, unsigned order,
                                     unsigned mask, unsigned value,
                                     unsigned lane);

// The passes define these.
extern __device__ accel_cpu_callbacks accel_cpu_module_callbacks;
extern __device__ accel_cpu_grid_callbacks accel_cpu_module_grid_callbacks;

}  // extern "C"

namespace __accel::fibers {
// These hide the primitives, which the passes lower to them.
static __shared__ uint3 gridDim, blockDim, blockIdx, threadIdx;
}  // namespace __accel::fibers

#include "cpu_faults.h"
#include "cpu_fibers.h"
#include "cpu_phases.h"

#define __ACCEL_RUNTIME extern "C" __device__ __attribute__((used))

namespace __accel::fibers {

__ACCEL_RUNTIME void __accel_cpu_run_fibers(accel_cpu_block* next,
                                            unsigned first_thread,
                                            void (*run_thread)(const void*),
                                            const void* arguments) {
  RunThreads(next, first_thread, [=] { run_thread(arguments); });
}

__ACCEL_RUNTIME unsigned __accel_cpu_wait_in_fiber(unsigned kind,
                                                   unsigned order,
                                                   unsigned mask,
                                                   unsigned value,
                                                   unsigned lane) {
  return Wait(kind, order, mask, value, lane);
}

// Sets the indices that functions see when they are not inlined into a phase.
__ACCEL_RUNTIME void __accel_cpu_set_thread(accel_cpu_block* next, unsigned x,
                                            unsigned y, unsigned z) {
  SetBlock(next);
  threadIdx = {x, y, z};
}

// `index` counts the components of the four variables, in this order.
__ACCEL_RUNTIME unsigned __accel_cpu_load_index(unsigned index) {
  const uint3 variable = index < 3   ? gridDim
                         : index < 6 ? blockDim
                         : index < 9 ? blockIdx
                                     : threadIdx;
  return index % 3 == 0 ? variable.x : index % 3 == 1 ? variable.y : variable.z;
}

__ACCEL_RUNTIME const accel_cpu_block* __accel_cpu_load_block() {
  return block;
}

}  // namespace __accel::fibers

namespace __accel::phases {

// Runs a block of a kernel that never waits.
__ACCEL_RUNTIME void __accel_cpu_run_phase(PhaseFunction* run,
                                           const void* arguments,
                                           const accel_cpu_block* block) {
  for (unsigned z = 0; z < block->size[2]; ++z) {
    run(arguments, block, nullptr, 0, block->size[0], 0, block->size[1], z);
  }
}

__ACCEL_RUNTIME __attribute__((noinline)) void __accel_cpu_run_phases(
    const Phase* phases, const void* arguments, const accel_cpu_block* block,
    Frame* frame) {
  Scheduler(phases, arguments, *block, *frame).RunBlock();
}

__ACCEL_RUNTIME unsigned __accel_cpu_find_run_end_32(const uint32_t* column,
                                                     unsigned begin,
                                                     unsigned end) {
  return FindRunEnd(column, begin, end);
}

__ACCEL_RUNTIME unsigned __accel_cpu_find_run_end_64(const uint64_t* column,
                                                     unsigned begin,
                                                     unsigned end) {
  return FindRunEnd(column, begin, end);
}

}  // namespace __accel::phases

namespace __accel {

__ACCEL_RUNTIME __attribute__((cold, noinline, noreturn)) void __accel_cpu_fail(
    unsigned kind, const char* location, unsigned line, const char* subject,
    long offset, size_t size, size_t object_size) {
  Fail({kind, {}, location, line, subject, offset, size, object_size});
}

__ACCEL_RUNTIME __attribute__((const, noinline)) accel_cpu_range
__accel_cpu_find_bounds(const void* pointer) {
  const auto find_bounds = accel_cpu_module_callbacks.find_bounds;
  return find_bounds != nullptr ? find_bounds(pointer)
                                : accel_cpu_range{0, ~size_t{0}};
}

}  // namespace __accel

#undef __ACCEL_RUNTIME

#endif  // ACCEL_COMPILER_DIALECT_CPU_CLANG_H_
