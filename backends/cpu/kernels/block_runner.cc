#include "backends/cpu/kernels/block_runner.h"

#include <algorithm>
#include <bit>
#include <boost/context/detail/fcontext.hpp>
#include <cstring>
#include <memory>
#include <utility>

#include "accel/cpu_abi.h"
#include "accel/support/status.h"
#include "backends/cpu/kernels/faults.h"
#include "backends/cpu/kernels/fiber_stacks.h"
#include "backends/cpu/kernels/grid_barrier.h"
#include "backends/cpu/kernels/module.h"

namespace accel::cpu {
namespace {

using ::boost::context::detail::jump_fcontext;
using ::boost::context::detail::make_fcontext;
using ::boost::context::detail::transfer_t;

constexpr uint32_t kWarpSize = ACCEL_CPU_WARP_SIZE;
constexpr uint32_t kMaxThreads = KernelLimits::kMaxBlockThreads;

// Schedules the threads of a block, unless the compiler has split the kernel at
// its waits. Threads run sequentially on the caller's stack, so a kernel that
// never waits needs no fiber. A thread that waits keeps its current stack, and
// the later threads continue in a new fiber. Once all have started, each warp
// runs until its lanes have exited or reached the barrier.
class BlockRunner : private accel_cpu_block {
 public:
  BlockRunner() : accel_cpu_block() {
    // The two result types have one layout. This way Wait() can end in a jump,
    // and a thread resumes in its kernel with no mispredicted return.
    wait = reinterpret_cast<decltype(wait)>(reinterpret_cast<void (*)()>(Wait));
    dynamic_shared = shared_memory_;
  }

  absl::Status Run(const accel_cpu_kernel& kernel,
                   const accel_launch_config& config, const void* const* args,
                   uint64_t first, uint64_t end, GridBarrier* grid_barrier) {
    std::memcpy(grid, &config.grid, sizeof(grid));
    std::memcpy(size, &config.block, sizeof(size));
    thread_count_ = size[0] * size[1] * size[2];
    ACCEL_RETURN_IF_ERROR(stacks_.Reserve(std::bit_ceil(thread_count_)));
    kernel_ = &kernel;
    args_ = args;
    grid_barrier_ = grid_barrier;
    index[0] = first % grid[0];
    index[1] = first / grid[0] % grid[1];
    index[2] = first / grid[0] / grid[1];
    dynamic_shared_size_ = config.shared_memory;
    if (RunBlocks(end - first)) return absl::OkStatus();
    // The block's other threads are abandoned where they wait.
    ready_lanes_ = 0;
    std::ranges::fill(warps_, Warp{});
    return MakeFaultError(fault_, index);
  }

  // These implement accel_cpu_callbacks.
  [[noreturn]] static void Fail(const accel_cpu_fault* fault);
  static accel_cpu_range FindBounds(const void* pointer);

  // These implement accel_cpu_grid_callbacks.
  static int IsCooperative();
  static void SynchronizeGrid();

 private:
  // Lane masks. A lane in neither has exited, is running or is ready.
  struct Warp {
    uint32_t at_barrier;
    uint32_t at_exchange;
  };

  // Runs `count` blocks from `index`. Returns false if one has a fault.
  ABSL_ATTRIBUTE_NOINLINE bool RunBlocks(uint64_t count) {
    // Unlike the C library's, this longjmp can leave a fiber's stack.
    if (__builtin_setjmp(fault_handler_) != 0) return false;
    for (uint64_t block = 0; block < count; ++block) {
      RunBlock();
      for (int i = 0; i < 3 && ++index[i] == grid[i]; ++i) index[i] = 0;
    }
    return true;
  }

  void RunBlock() {
    fiber_count_ = 0;
    started_count_ = 0;
    is_starting_ = true;
    has_waiters_ = false;
    kernel_->run(this, args_, 0);
    if (!has_waiters_) return;
    if (void* const next = SelectNextContext(); next != nullptr) {
      SaveContext(jump_fcontext(next, static_cast<void*>(&caller_context_)));
    }
  }

  // Stores the suspended context at the address that it passed to the switch.
  static void SaveContext(transfer_t from) {
    *static_cast<void**>(from.data) = from.fctx;
  }

  static void FiberMain(transfer_t from);

  static transfer_t Wait(accel_cpu_block* block, uint32_t thread,
                         accel_cpu_group group, uint32_t value) {
    auto& self = static_cast<BlockRunner&>(*block);
    Warp& warp = self.warps_[thread / kWarpSize];
    const uint32_t lane = uint32_t{1} << thread % kWarpSize;
    if (group == ACCEL_CPU_BARRIER) {
      warp.at_barrier |= lane;
    } else {
      warp.at_exchange |= lane;
      self.groups_[thread] = group;
      self.exchange_values_[thread] = value;
    }
    // The next thread is in `ready_lanes_`, which never includes this one.
    if (self.ready_lanes_ == 0) return self.WaitAsLastLane(thread);
    return jump_fcontext(*self.PopReadyContext(),
                         static_cast<void*>(&self.contexts_[thread]));
  }

  ABSL_ATTRIBUTE_NOINLINE transfer_t WaitAsLastLane(uint32_t thread) {
    void** const slot = &contexts_[thread];
    if (is_starting_) {
      has_waiters_ = true;
      started_count_ = thread + 1;
      if (started_count_ < thread_count_) {
        return jump_fcontext(make_fcontext(stacks_.GetStackTop(fiber_count_++),
                                           FiberStacks::kStackSize, FiberMain),
                             static_cast<void*>(slot));
      }
    }
    ScheduleLanes();
    void** const next = PopReadyContext();
    if (next == slot) return {nullptr, static_cast<void*>(slot)};
    return jump_fcontext(*next, static_cast<void*>(slot));
  }

  // Returns the context to run after a thread exits, or null after the last.
  void* SelectNextContext() {
    if (ready_lanes_ == 0) ScheduleLanes();
    return ready_lanes_ == 0 ? nullptr : *PopReadyContext();
  }

  void** PopReadyContext() {
    const int lane = std::countr_zero(ready_lanes_);
    ready_lanes_ &= ready_lanes_ - 1;
    return &contexts_[warp_index_ * kWarpSize + lane];
  }

  // Sets `ready_lanes_` to lanes of one warp, unless every thread has exited.
  void ScheduleLanes() {
    const uint32_t warp_count = (thread_count_ + kWarpSize - 1) / kWarpSize;
    if (is_starting_) {
      is_starting_ = false;
      is_barrier_complete_ = false;
      warp_index_ = 0;
    }
    // The warps after `warp_index_` have yet to pass the barrier, if it is
    // complete.
    for (uint32_t step = 0; step < 2 * warp_count; ++step) {
      if (warps_[warp_index_].at_exchange != 0) return ScheduleExchange();
      if (++warp_index_ == warp_count) {
        warp_index_ = 0;
        is_barrier_complete_ = true;
      }
      if (is_barrier_complete_) {
        ready_lanes_ = std::exchange(warps_[warp_index_].at_barrier, 0);
        if (ready_lanes_ != 0) return;
      }
    }
  }

  // Makes one group of the current warp's lanes at an exchange ready.
  void ScheduleExchange() {
    Warp& warp = warps_[warp_index_];
    ready_lanes_ = accel_cpu_choose_lanes(
        &groups_[size_t{warp_index_} * kWarpSize], warp.at_exchange);
    warp.at_exchange &= ~ready_lanes_;
    lanes = ready_lanes_;
    std::memcpy(values, &exchange_values_[size_t{warp_index_} * kWarpSize],
                sizeof(values));
  }

  const accel_cpu_kernel* kernel_ = nullptr;
  const void* const* args_ = nullptr;
  GridBarrier* grid_barrier_ = nullptr;
  uint32_t thread_count_ = 0;
  size_t dynamic_shared_size_ = 0;

  void* fault_handler_[5] = {};
  accel_cpu_fault fault_ = {};

  // True until a thread is resumed. Those below `started_count_` have started.
  bool is_starting_ = false;
  uint32_t started_count_ = 0;
  bool has_waiters_ = false;
  uint32_t fiber_count_ = 0;

  // The lanes of `warp_index_` that run before any others are scheduled.
  uint32_t warp_index_ = 0;
  uint32_t ready_lanes_ = 0;
  bool is_barrier_complete_ = false;

  void* caller_context_ = nullptr;
  void* exited_context_ = nullptr;
  FiberStacks stacks_;
  Warp warps_[kMaxThreads / kWarpSize] = {};
  void* contexts_[kMaxThreads] = {};
  accel_cpu_group groups_[kMaxThreads] = {};
  uint32_t exchange_values_[kMaxThreads] = {};
  alignas(256) std::byte shared_memory_[KernelLimits::kMaxSharedMemory];
};

thread_local std::unique_ptr<BlockRunner> runner;

void BlockRunner::FiberMain(transfer_t from) {
  SaveContext(from);
  BlockRunner& self = *runner;
  self.kernel_->run(&self, self.args_, self.started_count_);
  void* const next = self.SelectNextContext();
  jump_fcontext(next != nullptr ? next : self.caller_context_,
                static_cast<void*>(&self.exited_context_));
}

void BlockRunner::Fail(const accel_cpu_fault* fault) {
  runner->fault_ = *fault;
  __builtin_longjmp(runner->fault_handler_, 1);
}

accel_cpu_range BlockRunner::FindBounds(const void* pointer) {
  const auto shared = reinterpret_cast<uintptr_t>(runner->shared_memory_);
  if (reinterpret_cast<uintptr_t>(pointer) - shared <=
      runner->dynamic_shared_size_) {
    return {shared, runner->dynamic_shared_size_};
  }
  return FindBufferBounds(pointer);
}

int BlockRunner::IsCooperative() { return runner->grid_barrier_ != nullptr; }

void BlockRunner::SynchronizeGrid() {
  if (runner->grid_barrier_->ArriveAndWait()) return;
  // The launch reports the earlier fault of another block instead.
  static constexpr accel_cpu_fault kCancellation = {
      ACCEL_CPU_FAULT_TRAP, {}, "", 0, "", 0, 0, 0};
  Fail(&kCancellation);
}

}  // namespace

accel_cpu_callbacks GetImageCallbacks() {
  return {.fail = BlockRunner::Fail, .find_bounds = BlockRunner::FindBounds};
}

accel_cpu_grid_callbacks GetGridCallbacks() {
  return {.is_cooperative = BlockRunner::IsCooperative,
          .synchronize = BlockRunner::SynchronizeGrid};
}

absl::Status RunBlocksOnThisThread(const accel_cpu_kernel& kernel,
                                   const accel_launch_config& config,
                                   const void* const* args,
                                   uint64_t first_block, uint64_t end_block,
                                   GridBarrier* grid_barrier) {
  if (runner == nullptr) runner = std::make_unique<BlockRunner>();
  return runner->Run(kernel, config, args, first_block, end_block,
                     grid_barrier);
}

}  // namespace accel::cpu
