// Finds Level Zero drivers, and determines their features and defects.

#ifndef BACKENDS_LEVEL_ZERO_DRIVER_H_
#define BACKENDS_LEVEL_ZERO_DRIVER_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "backends/level_zero/ze_types.h"

namespace accel::level_zero {

// The API version of Intel's first driver of 2022.
inline constexpr ze_api_version_t kMinApiVersion = ZE_API_VERSION_1_2;

// When a driver closes the file descriptor of a semaphore that it imports.
enum class ClosesImportedFd : uint8_t { kNever, kOnSuccess, kAlways };

struct Driver {
  ze_driver_handle_t handle = nullptr;
  ze_api_version_t api = {};
  // Such as "1.3.24595 (Level Zero 1.3)".
  std::string version;

  uint32_t device_count = 0;
  bool in_order_lists = false;
  // zeDeviceGetStatus is implemented.
  bool reports_device_status = false;
  // A small copy between host and device waits for its list on the calling
  // thread, unless that list has run a barrier.
  bool small_copies_block = false;
  // The threads of a block are numbered x first, whatever its shape.
  bool numbers_threads_x_first = false;
  // Its compiler takes SPV_INTEL_subgroup_matrix_multiply_accumulate in
  // subgroups of 32. It ends the process on an extension that it lacks.
  bool compiles_matrix_instructions = false;
  bool counter_based_events = false;
  // An immediate list can run a regular one.
  bool appends_lists = false;
  // The buffer behind a fill pattern of several bytes is reused. Other drivers
  // keep one for each such fill until the list is destroyed.
  bool reuses_fill_patterns = false;
  bool relaxed_allocation_limits = false;
  bool reports_free_memory = false;
  bool cache_reservation = false;
  bool shares_physical_memory = false;
  bool maps_host_memory = false;
  bool external_semaphores = false;
  ClosesImportedFd closes_imported_fd = ClosesImportedFd::kAlways;
};

// Initializes the drivers that may have a GPU, without hiding other device
// types from the rest of the process.
absl::StatusOr<std::vector<ze_driver_handle_t>> StartDrivers();

absl::StatusOr<Driver> QueryDriver(ze_driver_handle_t handle);

// Formats `api` as in "1.3".
std::string FormatApiVersion(ze_api_version_t api);

}  // namespace accel::level_zero

#endif  // BACKENDS_LEVEL_ZERO_DRIVER_H_
