// Starts the CUDA driver and describes its devices.

#include "backends/common/backend.h"

#include <array>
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
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "accel/support/status.h"
#include "backends/common/cuda_like/discovery.h"
#include "backends/common/vendor_library.h"
#include "backends/cuda/api.h"
#include "backends/cuda/device.h"
#include "backends/cuda/launch_config.h"

namespace accel::cuda {
namespace {

using backend::DeviceDescription;
using backend::DiscoveryResult;
using cuda_like::Call;

constexpr int kMinDriverVersion = 12000;
constexpr char kUpgradeRemedy[] = "Install NVIDIA driver 525 or later.";

// Querying the range needs a context, which discovery must not create. The
// driver clamps an unsupported priority.
constexpr int32_t kMaxStreamPriority = 5;

std::string FormatVersion(int version) {
  return absl::StrCat(version / 1000, ".", version % 1000 / 10);
}

// Reads a device's attributes, and keeps the first error.
class AttributeReader {
 public:
  AttributeReader(const Api& api, CUdevice device)
      : api_(api), device_(device) {}

  uint32_t operator()(CUdevice_attribute attribute) {
    int value = 0;
    status_.Update(
        Call(api_, api_.device_attribute, &value, attribute, device_));
    return value;
  }

  const absl::Status& status() const { return status_; }

 private:
  const Api& api_;
  CUdevice device_;
  absl::Status status_;
};

accel_device_properties ReadProperties(AttributeReader& get) {
  return {
      .kind = get(CU_DEVICE_ATTRIBUTE_INTEGRATED) != 0
                  ? ACCEL_DEVICE_INTEGRATED_GPU
                  : ACCEL_DEVICE_DISCRETE_GPU,
      .compute_units = get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
      .warp_size = get(CU_DEVICE_ATTRIBUTE_WARP_SIZE),
      .max_grid = {get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X),
                   get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
                   get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)},
      .max_block = {get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X),
                    get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
                    get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)},
      .max_block_threads = get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
      .max_grid_threads = std::numeric_limits<uint64_t>::max(),
      .max_shared_memory =
          get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
      .max_stream_priority =
          get(CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED) != 0
              ? kMaxStreamPriority
              : 0,
      .l2_cache_size = get(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
      .max_window_size = get(CU_DEVICE_ATTRIBUTE_MAX_ACCESS_POLICY_WINDOW_SIZE),
      .max_persisting_size =
          get(CU_DEVICE_ATTRIBUTE_MAX_PERSISTING_L2_CACHE_SIZE),
      .imports_binary_semaphores = true,
      .imports_timelines =
          get(CU_DEVICE_ATTRIBUTE_TIMELINE_SEMAPHORE_INTEROP_SUPPORTED) != 0,
      .imports_keyed_mutexes = false,  // They come from Direct3D 11.
      .registers_host_memory =
          get(CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED) != 0 &&
          get(CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM) != 0,
      .native_streams = true,
      .max_cluster_blocks =
          get(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) != 0 ? kMaxClusterBlocks : 0,
      .cooperative_launch = get(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH) != 0,
      // Without concurrent access, any running kernel locks out the host.
      .managed_memory = get(CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY) != 0 &&
                        get(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS) != 0,
  };
}

accel_device_traits ReadTraits(AttributeReader& get) {
  return {
      .max_fill_element_1d = 4,
      .max_fill_element_2d = 4,
      .fills_pinned_memory = true,
      .narrow_fill_bytes = 2048,
      .narrow_fill_rows = 2048,
      .max_pitch = get(CU_DEVICE_ATTRIBUTE_MAX_PITCH),
      .commands_span_mappings = true,
      .launch_windows = true,
      .graph_fills = true,
      .small_graph_fill_bytes = size_t{128} << 10,
      .small_graph_copy_bytes = size_t{128} << 10,
      .slow_pitched_copies = true,
      .slow_misaligned_copy_bytes = size_t{4} << 20,
      // The driver inlines an upload of this size in the command.
      .max_ordinary_upload = size_t{32} << 10,
      // cuMemSetAccess changes only the locations that it is given.
      .grants_access_in_use = true,
  };
}

DiscoveryResult ExplainNoDevice(std::string version,
                                const absl::Status& status) {
  const std::array variables = {"CUDA_VISIBLE_DEVICES"};
  const std::string filters = backend::DescribeVariables(variables);
  const std::string reason(status.ok() ? "the driver shows no device"
                                       : status.message());
  // cuInit returns this in a child that was forked after any call to cuInit.
  if (absl::StrContains(reason, "CUDA_ERROR_NOT_INITIALIZED")) {
    return {.driver_version = std::move(version),
            .reason = reason,
            .remedy =
                "CUDA does not survive fork. Fork before any library starts "
                "it, or start a new program."};
  }
  if (filters.empty()) {
    return {.driver_version = std::move(version),
            .reason = reason,
            .remedy =
                "Check that nvidia-smi lists the GPU. Reboot after a driver "
                "upgrade; give a container the GPU with --gpus."};
  }
  return {.driver_version = std::move(version),
          .reason = absl::StrCat(reason, ", with ", filters),
          .remedy =
              "Unset CUDA_VISIBLE_DEVICES, or set it to devices that "
              "nvidia-smi lists."};
}

class Backend final : public backend::Backend {
 public:
  DiscoveryResult Start() override {
    const std::array<std::string, 1> names = {"libcuda.so.1"};
    auto library = backend::VendorLibrary::Open("ACCEL_CUDA_LIBRARY", names);
    if (!library.ok()) {
      return {.reason = std::string(library.status().message()),
              .remedy =
                  "For an NVIDIA GPU, install its driver or set "
                  "ACCEL_CUDA_LIBRARY to the path of libcuda.so.1."};
    }
    const Api& api = api_.emplace(*std::move(library));

    // Check the version first, because an old driver explains missing symbols.
    int version = 0;
    if (api.driver_version &&
        api.driver_version(&version) == CUDA_ERROR_STUB_LIBRARY) {
      return {
          .reason = absl::StrCat(api.library.name(),
                                 " is the CUDA toolkit's stub, not a driver "
                                 "(CUDA_ERROR_STUB_LIBRARY)"),
          .remedy =
              "Take the toolkit's stubs directory out of LD_LIBRARY_PATH, and "
              "install NVIDIA's driver."};
    }
    std::string name = version == 0 ? "" : FormatVersion(version);
    if (version != 0 && version < kMinDriverVersion) {
      return {.driver_version = name,
              .reason = absl::StrCat("driver too old: it supports CUDA ", name,
                                     ", and accel needs ",
                                     FormatVersion(kMinDriverVersion)),
              .remedy = kUpgradeRemedy};
    }
    if (const absl::Status status = api.library.CheckRequired(); !status.ok()) {
      return {.driver_version = name,
              .reason = std::string(status.message()),
              .remedy = kUpgradeRemedy};
    }

    auto devices =
        cuda_like::ListDevices(api, [&](int index, int device_count) {
          return DescribeDevice(api, index, device_count);
        });
    if (!devices.ok() || devices->empty()) {
      return ExplainNoDevice(std::move(name), devices.status());
    }
    return {.driver_version = std::move(name), .devices = *std::move(devices)};
  }

  absl::StatusOr<std::unique_ptr<backend::Device>> OpenDevice(
      uint32_t index) override {
    return cuda::OpenDevice(*api_, attributes_[index]);
  }

  absl::StatusOr<std::unique_ptr<backend::Device>> BorrowContext(
      uint32_t index, void* context) override {
    return cuda::BorrowContext(*api_, attributes_[index],
                               static_cast<CUcontext>(context));
  }

 private:
  absl::StatusOr<DeviceDescription> DescribeDevice(const Api& api, int index,
                                                   int device_count) {
    CUdevice device = 0;
    std::array<char, 256> name = {};
    CUuuid uuid = {};
    ACCEL_RETURN_IF_ERROR(Call(api, api.get_device, &device, index));
    ACCEL_RETURN_IF_ERROR(
        Call(api, api.device_name, name.data(), name.size() - 1, device));
    ACCEL_RETURN_IF_ERROR(Call(api, api.device_uuid, &uuid, device));

    AttributeReader get(api, device);
    const uint32_t capability =
        10 * get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
        get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    DeviceDescription description = {
        .name = name.data(),
        .architecture = absl::StrCat("sm_", capability),
        .pci_address =
            cuda_like::FormatPciAddress(get(CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID),
                                        get(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID),
                                        get(CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID)),
        .properties = ReadProperties(get),
        .traits = ReadTraits(get)};

    if (api.copy_batch) {
      description.traits.min_copy_batch_bytes = size_t{256} << 10;
    }

    accel_device_properties& properties = description.properties;
    std::memcpy(properties.uuid, uuid.bytes, sizeof(properties.uuid));
    ACCEL_RETURN_IF_ERROR(
        Call(api, api.device_memory, &properties.total_memory, device));
    properties.max_allocation_size = properties.total_memory;
    properties.overlaps_dependent_launches =
        capability >= kLaunchControlCapability;
    if (get(CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) != 0) {
      ACCEL_RETURN_IF_ERROR(cuda_like::DescribeVirtualMemory(
          api, index, device_count, properties));
      properties.shares_memory =
          get(CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED) !=
          0;
    }
    ACCEL_RETURN_IF_ERROR(get.status());

    attributes_.push_back({.index = index,
                           .handle = device,
                           .capability = capability,
                           .properties = properties});
    return description;
  }

  std::optional<Api> api_;
  std::vector<DeviceAttributes> attributes_;
};

}  // namespace
}  // namespace accel::cuda

std::unique_ptr<accel::backend::Backend> accel::backend::CreateBackend() {
  return std::make_unique<cuda::Backend>();
}
