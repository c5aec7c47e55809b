#include "backends/level_zero/driver.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "accel/support/status.h"
#include "backends/level_zero/loader.h"

namespace accel::level_zero {
namespace {

// The `driverVersion` of each Intel release that introduces a behavior which
// cannot be queried.
constexpr uint32_t EncodeIntelBuild(uint32_t build) {
  return 0x01030000 + build;
}
constexpr uint32_t kIntel2326 = EncodeIntelBuild(26690);
constexpr uint32_t kIntel2409 = EncodeIntelBuild(28717);
constexpr uint32_t kIntel2522 = EncodeIntelBuild(33944);
constexpr uint32_t kIntel2601 = EncodeIntelBuild(36711);
constexpr uint32_t kIntel2605 = EncodeIntelBuild(37020);
constexpr uint32_t kIntel2609 = EncodeIntelBuild(37435);
constexpr uint32_t kIntel2618 = EncodeIntelBuild(38308);
constexpr uint32_t kIntel2640 = EncodeIntelBuild(40196);

}  // namespace

absl::StatusOr<std::vector<ze_driver_handle_t>> StartDrivers() {
  if (ze.zeInitDrivers != nullptr) {
    auto drivers = Enumerate<ze_driver_handle_t>([](uint32_t* count,
                                                    auto* handles) {
      ze_init_driver_type_desc_t desc = {.flags = ZE_INIT_DRIVER_TYPE_FLAG_GPU};
      return ACCEL_ZE(zeInitDrivers, count, handles, &desc);
    });
    // A driver older than this entry point does not show up here.
    if (drivers.ok() && !drivers->empty()) return drivers;
  }
  // Only the first zeInit of a process takes effect, so request every device
  // type.
  ACCEL_RETURN_IF_ERROR(ACCEL_ZE(zeInit, 0));
  return Enumerate<ze_driver_handle_t>([](uint32_t* count, auto* handles) {
    return ACCEL_ZE(zeDriverGet, count, handles);
  });
}

absl::StatusOr<Driver> QueryDriver(ze_driver_handle_t handle) {
  Driver driver;
  driver.handle = handle;
  ACCEL_RETURN_IF_ERROR(ACCEL_ZE(zeDriverGetApiVersion, handle, &driver.api));
  ze_driver_properties_t properties;
  ACCEL_RETURN_IF_ERROR(ACCEL_ZE(zeDriverGetProperties, handle, &properties));
  const uint32_t version = properties.driverVersion;
  driver.version = absl::StrFormat("%d.%d.%d (Level Zero %s)", version >> 24,
                                   version >> 16 & 0xFF, version & 0xFFFF,
                                   FormatApiVersion(driver.api));

  const auto list_extensions = [&](uint32_t* count, auto* items) {
    return ACCEL_ZE(zeDriverGetExtensionProperties, handle, count, items);
  };
  ACCEL_ASSIGN_OR_RETURN(
      const auto extensions,
      Enumerate<ze_driver_extension_properties_t>(list_extensions));
  const auto has_extension = [&](std::string_view name) {
    return std::ranges::any_of(
        extensions, [&](const auto& entry) { return name == entry.name; });
  };

  ACCEL_RETURN_IF_ERROR(
      ACCEL_ZE(zeDeviceGet, handle, &driver.device_count, nullptr));

  // The flag is specified in Level Zero 1.7, but Intel's drivers that report
  // 1.6 implement it. Older ones silently ignore it, so it cannot be probed.
  driver.in_order_lists = driver.api >= ZE_API_VERSION_1_6;
  driver.reports_device_status = version >= kIntel2326;
  driver.small_copies_block = driver.in_order_lists && version < kIntel2640;
  // That release is the first with IGC 1.0.16161 or later.
  driver.numbers_threads_x_first = version >= kIntel2409;
  driver.compiles_matrix_instructions = version >= kIntel2601;
  // Another device could wait for such an event only over a peer link.
  driver.counter_based_events = driver.api >= ZE_API_VERSION_1_15 &&
                                ze.zeEventCounterBasedCreate != nullptr &&
                                driver.device_count == 1;
  driver.appends_lists =
      version >= kIntel2522 &&
      ze.zeCommandListImmediateAppendCommandListsExp != nullptr;
  driver.reuses_fill_patterns =
      version >= kIntel2601 && ze.zeCommandListHostSynchronize != nullptr;
  driver.relaxed_allocation_limits =
      has_extension("ZE_experimental_relaxed_allocation_limits");
  driver.reports_free_memory =
      has_extension("ZE_extension_device_usablemem_size_properties");
  driver.cache_reservation = has_extension("ZE_extension_cache_reservation") &&
                             ze.zeDeviceReserveCacheExt != nullptr &&
                             ze.zeDeviceSetCacheAdviceExt != nullptr;
  driver.shares_physical_memory =
      version >= kIntel2618 && ze.zePhysicalMemGetProperties != nullptr;
  // The mapping applies only to the driver's first device, but pinned memory
  // must be accessible to all.
  driver.maps_host_memory =
      has_extension("ZE_extension_external_memmap_sysmem") &&
      driver.device_count == 1;
  // Earlier drivers list the extension, but have it on Windows only.
  driver.external_semaphores =
      has_extension("ZE_extension_external_semaphores") &&
      version >= kIntel2522 &&
      ze.zeDeviceImportExternalSemaphoreExt != nullptr &&
      ze.zeDeviceReleaseExternalSemaphoreExt != nullptr &&
      ze.zeCommandListAppendWaitExternalSemaphoreExt != nullptr &&
      ze.zeCommandListAppendSignalExternalSemaphoreExt != nullptr;
  if (version < kIntel2609) {
    driver.closes_imported_fd = version < kIntel2605
                                    ? ClosesImportedFd::kNever
                                    : ClosesImportedFd::kOnSuccess;
  }
  return driver;
}

std::string FormatApiVersion(ze_api_version_t api) {
  return absl::StrFormat("%d.%d", api >> 16, api & 0xFFFF);
}

}  // namespace accel::level_zero
