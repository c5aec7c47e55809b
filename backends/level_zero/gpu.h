// The immutable attributes of one GPU.

#ifndef BACKENDS_LEVEL_ZERO_GPU_H_
#define BACKENDS_LEVEL_ZERO_GPU_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "backends/common/backend.h"
#include "backends/level_zero/driver.h"
#include "backends/level_zero/timestamps.h"
#include "backends/level_zero/ze_types.h"

namespace accel::level_zero {

// The page size depends on the size of a request: 64 KiB for small ones and
// this for the rest. Only multiples of the larger are valid at every size.
inline constexpr size_t kGranularity = size_t{2} << 20;

struct Gpu {
  Driver driver;
  ze_device_handle_t handle = nullptr;
  backend::DeviceDescription description;

  // Ordinals of queue groups. Only a discrete GPU gains from a copy engine.
  uint32_t compute_group = 0;
  std::optional<uint32_t> copy_group;
  // Larger allocations need relaxed limits.
  size_t max_plain_allocation = 0;
  // The number of sub-groups that a compute unit runs concurrently.
  uint32_t subgroups_per_compute_unit = 0;
  // It runs SPIR-V whose matrix instructions have 16 columns.
  bool has_xmx = false;
  DeviceClock clock;
};

// Returns the devices of `driver` that are GPUs.
absl::StatusOr<std::vector<ze_device_handle_t>> ListGpus(
    ze_driver_handle_t driver);

// Queries the attributes of `handle`. The caller sets
// `description.traits.driver`.
absl::StatusOr<Gpu> QueryGpu(const Driver& driver, ze_device_handle_t handle);

}  // namespace accel::level_zero

#endif  // BACKENDS_LEVEL_ZERO_GPU_H_
