// Stacks for the threads of a block.

#ifndef BACKENDS_CPU_KERNELS_FIBER_STACKS_H_
#define BACKENDS_CPU_KERNELS_FIBER_STACKS_H_

#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"

namespace accel::cpu {

// Reserves only address space: a stack takes memory as it grows.
class FiberStacks {
 public:
  static constexpr size_t kStackSize = size_t{256} << 10;

  FiberStacks() = default;
  FiberStacks(const FiberStacks&) = delete;
  FiberStacks& operator=(const FiberStacks&) = delete;
  ~FiberStacks() { Release(); }

  // Reserves at least `count` stacks. None may be in use.
  absl::Status Reserve(uint32_t count);

  // Returns the top of the unused stack at `index`. The first call for an index
  // puts a guard page below the stack, up to a limit for the whole process.
  void* GetStackTop(uint32_t index);

 private:
  void Release();

  std::byte* base_ = nullptr;
  uint32_t count_ = 0;
  // GetStackTop() has set up the stacks below this index.
  uint32_t initialized_count_ = 0;
  uint32_t guard_count_ = 0;
};

}  // namespace accel::cpu

#endif  // BACKENDS_CPU_KERNELS_FIBER_STACKS_H_
