#include "accel/runtime/module/launch_attributes.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <type_traits>

#include "absl/numeric/int128.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/module/kernel.h"
#include "accel/runtime/module/occupancy.h"
#include "accel/support/status.h"
#include "accel/types.h"

namespace accel::core {
namespace {

// Bounds the bytes that are read from a struct whose size is uninitialized.
constexpr size_t kMaxStructSize = 4096;

// Each byte from this offset on belongs to a field of a later version.
constexpr size_t kKnownSize = offsetof(accel_launch_attributes, reserved);
static_assert(std::has_unique_object_representations_v<accel_launch_attributes>,
              "a caller does not initialize padding");

absl::uint128 CountBlocks(accel_dim3 size) {
  return absl::uint128(size.x) * size.y * size.z;
}

absl::Status CheckStructSize(const accel_launch_attributes& attributes) {
  const size_t size = attributes.struct_size;
  if (size < sizeof(attributes) || size > kMaxStructSize) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "struct_size of attributes is %d; expected "
                     "sizeof(accel_launch_attributes), %d",
                     size, sizeof(attributes));
  }
  const std::span bytes(reinterpret_cast<const uint8_t*>(&attributes), size);
  for (size_t offset = kKnownSize; offset < size; ++offset) {
    if (bytes[offset] == 0) continue;
    return MakeError(ACCEL_UNIMPLEMENTED,
                     "attributes sets a field at offset %d, and this accel "
                     "knows only the first %d bytes",
                     offset, kKnownSize);
  }
  return absl::OkStatus();
}

absl::Status CheckClusterSize(const Kernel& kernel, accel_dim3 cluster) {
  const absl::uint128 block_count = CountBlocks(cluster);
  const uint32_t limit = kernel.info.max_cluster_blocks;
  if (block_count == 1 || block_count <= limit) return absl::OkStatus();
  if (kernel.device->properties().max_cluster_blocks == 0) {
    return kernel.device->MakeUnsupportedError("max_cluster_blocks");
  }
  if (limit == 0) {
    return MakeError(ACCEL_UNIMPLEMENTED,
                     "%s was compiled for a target without clusters",
                     kernel.name);
  }
  return MakeError(ACCEL_INVALID_ARGUMENT,
                   "cluster has %d blocks; %s takes at most %d", block_count,
                   kernel.name, limit);
}

absl::Status CheckWholeClusters(accel_dim3 grid, accel_dim3 cluster) {
  if (grid.x % cluster.x == 0 && grid.y % cluster.y == 0 &&
      grid.z % cluster.z == 0) {
    return absl::OkStatus();
  }
  return MakeError(
      ACCEL_INVALID_ARGUMENT,
      "grid {%d, %d, %d} is not a multiple of cluster {%d, %d, %d}", grid.x,
      grid.y, grid.z, cluster.x, cluster.y, cluster.z);
}

// A block that is not resident would never reach the others' barrier.
absl::Status CheckGridIsResident(const Kernel& kernel,
                                 const accel_launch_config& config,
                                 const accel_launch_attributes& attributes) {
  ACCEL_ASSIGN_OR_RETURN(const accel_occupancy occupancy,
                         QueryOccupancy(kernel, config, attributes));
  const absl::uint128 block_count = CountBlocks(config.grid);
  if (block_count <= occupancy.max_cooperative_blocks) return absl::OkStatus();
  return MakeError(ACCEL_INVALID_ARGUMENT,
                   "grid has %d blocks; a cooperative launch of %s takes at "
                   "most %d with this block and shared_memory",
                   block_count, kernel.name, occupancy.max_cooperative_blocks);
}

}  // namespace

absl::StatusOr<accel_launch_attributes> ReadLaunchAttributes(
    const Kernel& kernel, const accel_launch_attributes* attributes) {
  if (attributes == nullptr) return accel_launch_attributes();
  ACCEL_RETURN_IF_ERROR(CheckStructSize(*attributes));
  const auto [x, y, z] = attributes->cluster;
  const accel_dim3 cluster = {std::max(x, 1U), std::max(y, 1U),
                              std::max(z, 1U)};
  ACCEL_RETURN_IF_ERROR(CheckClusterSize(kernel, cluster));
  return accel_launch_attributes{.cluster = cluster,
                                 .cooperative = attributes->cooperative,
                                 .dependent = attributes->dependent};
}

absl::StatusOr<LaunchAttributes> CheckLaunchAttributes(
    const Kernel& kernel, const accel_launch_config& config,
    const accel_launch_attributes* attributes) {
  ACCEL_ASSIGN_OR_RETURN(accel_launch_attributes result,
                         ReadLaunchAttributes(kernel, attributes));
  const accel_device_properties& properties = kernel.device->properties();
  if (!result.cooperative) {
    ACCEL_RETURN_IF_ERROR(kernel.CheckAllowsPlainLaunch());
  } else if (!properties.cooperative_launch) {
    return kernel.device->MakeUnsupportedError("cooperative_launch");
  }
  if (CountBlocks(config.grid) == 0) return std::nullopt;
  ACCEL_RETURN_IF_ERROR(CheckWholeClusters(config.grid, result.cluster));
  // A kernel that never waits would overtake the previous launch.
  result.dependent = result.dependent && !result.cooperative &&
                     properties.overlaps_dependent_launches &&
                     kernel.may_wait_for_previous_launch;
  if (result.cooperative) {
    ACCEL_RETURN_IF_ERROR(CheckGridIsResident(kernel, config, result));
  } else if (!result.dependent && CountBlocks(result.cluster) == 1) {
    return std::nullopt;
  }
  return result;
}

}  // namespace accel::core
