#ifndef BACKENDS_CPU_DEVICE_H_
#define BACKENDS_CPU_DEVICE_H_

#include <chrono>
#include <cstdint>
#include <memory>

#include "accel/plugin.h"
#include "accel/support/parallel_executor.h"
#include "accel/support/thread_pool.h"
#include "backends/common/backend.h"
#include "backends/cpu/cooperative_executor.h"
#include "backends/cpu/memory.h"

namespace accel::cpu {

// The dependencies of an open device. The referenced objects outlive it.
struct DeviceResources {
  Heap& device_memory;
  Heap& pinned_memory;
  core::ThreadPool& stream_threads;
  core::ParallelExecutor& executor;
  CooperativeExecutor& cooperative_executor;
  uint32_t thread_count;
  accel_device_traits traits;
  std::chrono::microseconds max_delay;
  // Whether the device copies directly to and from its peers.
  bool has_peer_access;
};

std::unique_ptr<backend::Device> CreateDevice(const DeviceResources& resources);

}  // namespace accel::cpu

#endif  // BACKENDS_CPU_DEVICE_H_
