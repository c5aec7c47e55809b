// Finds the HIP runtime, starts it and describes its devices.

#include "backends/common/backend.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "accel/support/environment.h"
#include "accel/support/status.h"
#include "backends/common/cuda_like/discovery.h"
#include "backends/common/vendor_library.h"
#include "backends/hip/api.h"
#include "backends/hip/device.h"
#include "backends/hip/fault_handler.h"
#include "backends/hip/version.h"

namespace accel::hip {
namespace {

using backend::DeviceDescription;
using backend::DiscoveryResult;
using cuda_like::Call;

// HIP 5 is listed only so that it can be reported as too old.
constexpr std::array kLibraryNames = {"libamdhip64.so.7", "libamdhip64.so.6",
                                      "libamdhip64.so", "libamdhip64.so.5"};

// AMD's recommended granularity. It limits the number of physical allocations
// on versions where each holds a file descriptor.
constexpr size_t kLargeGranularity = size_t{2} << 20;

std::vector<std::string> GetLibraryCandidates() {
  // Prefer a runtime that is already loaded: a second one would not recognize
  // its allocations.
  for (const char* name : kLibraryNames) {
    if (dlopen(name, RTLD_LAZY | RTLD_NOLOAD) != nullptr) return {name};
  }
  std::vector<std::string> candidates;
  if (const std::string root = GetEnvironmentVariable("ROCM_PATH");
      !root.empty()) {
    for (const char* name : kLibraryNames) {
      candidates.push_back(absl::StrCat(root, "/lib/", name));
    }
  }
  for (const char* name : kLibraryNames) {
    candidates.emplace_back(name);
    candidates.push_back(absl::StrCat("/opt/rocm/lib/", name));
  }
  return candidates;
}

std::string DescribeVersion(Version version) {
  const char* defect = FindKnownDefect(version);
  return defect == nullptr ? version.name()
                           : absl::StrCat(version.name(), " (", defect, ")");
}

DiscoveryResult ExplainNoDevice(const absl::Status& status) {
  const std::array variables = {"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES",
                                "CUDA_VISIBLE_DEVICES"};
  const std::string filters = backend::DescribeVariables(variables);
  const std::string reason(status.ok() ? "the runtime shows no device"
                                       : status.message());
  if (filters.empty()) {
    return {.reason = reason,
            .remedy =
                "Check that rocminfo lists the GPU. You need to be able to "
                "open /dev/kfd and /dev/dri/renderD*, usually as a member of "
                "the render group."};
  }
  return {.reason = absl::StrCat(reason, ", with ", filters),
          .remedy =
              "Set at most one of these. ROCR_VISIBLE_DEVICES filters first, "
              "and HIP_VISIBLE_DEVICES (or else CUDA_VISIBLE_DEVICES) counts "
              "from 0 in what is left."};
}

absl::StatusOr<bool> QueryFlag(const Api& api, hipDeviceAttribute_t attribute,
                               int device) {
  int value = 0;
  ACCEL_RETURN_IF_ERROR(
      Call(api, api.device_attribute, &value, attribute, device));
  return value != 0;
}

accel_dim3 ToDim3(const int* sizes) {
  return {static_cast<uint32_t>(sizes[0]), static_cast<uint32_t>(sizes[1]),
          static_cast<uint32_t>(sizes[2])};
}

accel_device_properties ToProperties(const Api& api,
                                     const hipDeviceProp_tR0600& native) {
  accel_device_properties properties;
  properties.kind = native.integrated != 0 ? ACCEL_DEVICE_INTEGRATED_GPU
                                           : ACCEL_DEVICE_DISCRETE_GPU;
  std::memcpy(properties.uuid, native.uuid.bytes, sizeof(properties.uuid));
  properties.compute_units = native.multiProcessorCount;
  properties.warp_size = native.warpSize;
  properties.total_memory = native.totalGlobalMem;
  properties.max_allocation_size = native.totalGlobalMem;
  properties.max_grid = ToDim3(native.maxGridSize);
  properties.max_block = ToDim3(native.maxThreadsDim);
  properties.max_block_threads = native.maxThreadsPerBlock;
  // A dispatch counts threads, not blocks, in 32 bits.
  properties.max_grid_threads = std::numeric_limits<uint32_t>::max();
  properties.max_shared_memory = native.sharedMemPerBlock;
  properties.l2_cache_size = native.l2CacheSize;

  // The persisting size repeats the cache's size even where there are no
  // windows.
  if (native.accessPolicyMaxWindowSize > 0 && api.set_stream_attribute) {
    properties.max_window_size = native.accessPolicyMaxWindowSize;
    properties.max_persisting_size = native.persistingL2CacheMaxSize;
  }
  // This is HIP's only attribute for semaphore import. If it is not set, an
  // import can abort.
  const bool imports = native.timelineSemaphoreInteropSupported != 0;
  properties.imports_binary_semaphores = imports;
  properties.imports_timelines = imports;
  properties.imports_keyed_mutexes = imports;
  properties.native_streams = true;
  return properties;
}

accel_device_traits ToTraits(const hipDeviceProp_tR0600& native,
                             Version version) {
  return {
      .max_fill_element_1d = 4,
      // hipMemsetD2D16 and D2D32 take the width in bytes, against their own
      // documentation, so a fix would silently change what they do.
      .max_fill_element_2d = 1,
      // On pinned memory HIP blocks, and writes only the first row.
      .fills_pinned_memory = false,
      .max_pitch = native.memPitch,
      // The runtime checks a command against the mapping where it starts.
      .commands_span_mappings = false,
      .launch_windows = true,
      .graph_fills = HasKnownMemsetParamsLayout(version),
      // A mapping may hold a file descriptor, leak, or take effect late.
      .prefers_allocations = true,
      // ROCr maps memory separately for each device, and skips a device whose
      // access is unchanged.
      .grants_access_in_use = !RevokesOtherDevicesAccess(version),
      // The runtime submits a DMA command for each row of such a copy.
      .slow_misaligned_host_pitches = true,
      // To HIP it is host memory, and a copy within host memory is synchronous.
      .blocks_on_managed_copies = true,
  };
}

class Backend final : public backend::Backend {
 public:
  DiscoveryResult Start() override {
    auto library = backend::VendorLibrary::Open("ACCEL_HIP_LIBRARY",
                                                GetLibraryCandidates());
    if (!library.ok()) {
      return {.reason = std::string(library.status().message()),
              .remedy =
                  "For an AMD GPU, install ROCm. Set ROCM_PATH if it is not in "
                  "/opt/rocm, or ACCEL_HIP_LIBRARY to the path of "
                  "libamdhip64.so."};
    }
    const Api& api = api_.emplace(*std::move(library));

    int encoded_version = 0;
    // Even this call starts the runtime.
    if (api.runtime_version) {
      StartWithFaultHandlers(api.library,
                             [&] { api.runtime_version(&encoded_version); });
    }
    version_ = Version::Decode(encoded_version);
    DiscoveryResult discovery = DiscoverDevices(api);
    if (encoded_version != 0) {
      discovery.driver_version = DescribeVersion(version_);
    }
    return discovery;
  }

  absl::StatusOr<std::unique_ptr<backend::Device>> OpenDevice(
      uint32_t index) override {
    return hip::OpenDevice(*api_, attributes_, index);
  }

 private:
  DiscoveryResult DiscoverDevices(const Api& api) {
    const std::string upgrade_remedy =
        absl::StrCat("Install ROCm ", kMinVersion.name(), " or later.");
    // Check the version first, because an old runtime explains missing symbols.
    if (version_ != Version{} && version_ < kMinVersion) {
      return {.reason = absl::StrCat("runtime too old: ", api.library.name(),
                                     " is HIP ", version_.name(),
                                     ", and accel needs ", kMinVersion.name()),
              .remedy = upgrade_remedy};
    }
    if (const absl::Status status = api.library.CheckRequired(); !status.ok()) {
      return {.reason = std::string(status.message()),
              .remedy = upgrade_remedy};
    }
    auto devices =
        cuda_like::ListDevices(api, [&](int index, int device_count) {
          return DescribeDevice(api, index, device_count);
        });
    if (!devices.ok() || devices->empty()) {
      return ExplainNoDevice(devices.status());
    }
    return {.devices = *std::move(devices)};
  }

  absl::StatusOr<DeviceDescription> DescribeDevice(const Api& api, int index,
                                                   int device_count) {
    hipDeviceProp_tR0600 native = {};
    ACCEL_RETURN_IF_ERROR(Call(api, api.device_properties, &native, index));
    accel_device_properties properties = ToProperties(api, native);

    int least = 0;
    int greatest = 0;
    ACCEL_RETURN_IF_ERROR(Call(api, api.priority_range, &least, &greatest));
    properties.max_stream_priority = -greatest;

    ACCEL_ASSIGN_OR_RETURN(
        const bool virtual_memory,
        QueryFlag(api, hipDeviceAttributeVirtualMemoryManagementSupported,
                  index));
    if (virtual_memory && HasVirtualMemory(version_)) {
      ACCEL_RETURN_IF_ERROR(cuda_like::DescribeVirtualMemory(
          api, index, device_count, properties));
      properties.shares_memory = SharesMemory(version_);
      if (HoldsFdPerAllocation(version_)) {
        properties.granularity =
            std::max(properties.granularity, kLargeGranularity);
      }
    }

    ACCEL_ASSIGN_OR_RETURN(
        properties.registers_host_memory,
        QueryFlag(api, hipDeviceAttributeCanUseHostPointerForRegisteredMem,
                  index));
    ACCEL_ASSIGN_OR_RETURN(
        properties.cooperative_launch,
        QueryFlag(api, hipDeviceAttributeCooperativeLaunch, index));
    ACCEL_ASSIGN_OR_RETURN(
        properties.managed_memory,
        QueryFlag(api, hipDeviceAttributeManagedMemory, index));

    attributes_.push_back({.index = index,
                           .version = version_,
                           .architecture = native.gcnArchName,
                           .properties = properties});
    return DeviceDescription{
        // Systems without a table of marketing names give none.
        .name = native.name[0] == '\0' ? "AMD GPU" : native.name,
        .architecture = native.gcnArchName,
        .pci_address = cuda_like::FormatPciAddress(
            native.pciDomainID, native.pciBusID, native.pciDeviceID),
        .properties = properties,
        .traits = ToTraits(native, version_)};
  }

  std::optional<Api> api_;
  Version version_;
  std::vector<DeviceAttributes> attributes_;
};

}  // namespace
}  // namespace accel::hip

std::unique_ptr<accel::backend::Backend> accel::backend::CreateBackend() {
  return std::make_unique<hip::Backend>();
}
