#include "accel/runtime/module/occupancy.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <utility>

#include "absl/status/statusor.h"
#include "accel/plugin.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/module/kernel.h"
#include "accel/support/status.h"
#include "accel/types.h"

namespace accel::core {
namespace {

// Returns the size of the largest block whose dynamic shared memory fits.
absl::StatusOr<uint32_t> GetMaxBlockThreads(const Kernel& kernel,
                                            size_t shared_memory,
                                            size_t shared_memory_per_thread) {
  const size_t limit = kernel.info.max_dynamic_shared_memory;
  if (shared_memory > limit ||
      shared_memory_per_thread > limit - shared_memory) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "shared memory is %d bytes plus %d per thread; %s takes "
                     "at most %d",
                     shared_memory, shared_memory_per_thread, kernel.name,
                     limit);
  }
  const uint32_t max_threads = std::min(
      kernel.info.max_block_threads, kernel.device->properties().max_block.x);
  if (shared_memory_per_thread == 0) return max_threads;
  return std::min<size_t>(max_threads,
                          (limit - shared_memory) / shared_memory_per_thread);
}

}  // namespace

absl::StatusOr<accel_occupancy> QueryOccupancy(
    const Kernel& kernel, accel_launch_config config,
    const accel_launch_attributes& attributes) {
  const Device& device = *kernel.device;
  if (!device.Has(&accel_plugin::get_occupancy)) {
    return accel_occupancy{
        .blocks_per_compute_unit = 1,
        .blocks_per_device = device.properties().compute_units};
  }
  config.grid = attributes.cluster;
  ACCEL_ASSIGN_OR_RETURN(
      accel_occupancy occupancy,
      device.Get<accel_occupancy>(&accel_plugin::get_occupancy, kernel.native,
                                  &config, &attributes));
  if (!device.properties().cooperative_launch) {
    occupancy.max_cooperative_blocks = 0;
  }
  return occupancy;
}

absl::StatusOr<uint32_t> FindBestBlockThreads(const Kernel& kernel,
                                              size_t shared_memory,
                                              size_t shared_memory_per_thread) {
  ACCEL_ASSIGN_OR_RETURN(
      const uint32_t max_threads,
      GetMaxBlockThreads(kernel, shared_memory, shared_memory_per_thread));
  // A partial warp occupies a whole one, so it is chosen only if no other size
  // fits.
  const uint32_t warp_size = std::max(kernel.info.warp_size, 1U);
  uint32_t best_threads = max_threads;
  std::pair<uint64_t, int64_t> best_score = {0, INT64_MIN};
  for (uint32_t threads = warp_size; threads <= max_threads;
       threads += warp_size) {
    const accel_launch_config config = {
        .block = {threads},
        .shared_memory = shared_memory + threads * shared_memory_per_thread};
    ACCEL_ASSIGN_OR_RETURN(const accel_occupancy occupancy,
                           QueryOccupancy(kernel, config, {}));
    const std::pair<uint64_t, int64_t> score = {
        uint64_t{occupancy.blocks_per_compute_unit} * threads,
        -std::abs(int64_t{threads} - kernel.info.suggested_block_threads)};
    if (score > best_score) {
      best_score = score;
      best_threads = threads;
    }
  }
  return best_threads;
}

}  // namespace accel::core
