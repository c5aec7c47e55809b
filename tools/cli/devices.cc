#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "accel/accel.hpp"
#include "tools/cli/commands.h"
#include "tools/cli/json_output.h"

namespace accel::cli {
namespace {

const char* GetKindName(DeviceKind kind) {
  return kind == DeviceKind::kCpu             ? "cpu"
         : kind == DeviceKind::kIntegratedGpu ? "integrated_gpu"
                                              : "discrete_gpu";
}

Json ToJson(const Dim3& size) { return {size.x, size.y, size.z}; }

Json ToJson(const DeviceInfo& device) {
  const std::string_view uuid(reinterpret_cast<const char*>(device.uuid),
                              sizeof(device.uuid));
#define ACCEL_MEMBER(name) \
  {                        \
    #name, device.name     \
  }
  return {
      {"id", device.id()},
      ACCEL_MEMBER(backend),
      ACCEL_MEMBER(index),
      ACCEL_MEMBER(name),
      ACCEL_MEMBER(architecture),
      {"kind", GetKindName(device.kind)},
      {"uuid", absl::BytesToHexString(uuid)},
      ACCEL_MEMBER(pci_address),
      ACCEL_MEMBER(compute_units),
      ACCEL_MEMBER(warp_size),
      ACCEL_MEMBER(total_memory),
      ACCEL_MEMBER(max_allocation_size),
      {"max_grid", ToJson(device.max_grid)},
      {"max_block", ToJson(device.max_block)},
      ACCEL_MEMBER(max_block_threads),
      ACCEL_MEMBER(max_grid_threads),
      ACCEL_MEMBER(max_shared_memory),
      ACCEL_MEMBER(max_stream_priority),
      ACCEL_MEMBER(granularity),
      ACCEL_MEMBER(virtual_memory),
      ACCEL_MEMBER(aliased_mappings),
      ACCEL_MEMBER(peer_mappings),
      ACCEL_MEMBER(host_mappings),
      ACCEL_MEMBER(enforces_access),
      ACCEL_MEMBER(l2_cache_size),
      ACCEL_MEMBER(max_window_size),
      ACCEL_MEMBER(max_persisting_size),
      ACCEL_MEMBER(imports_binary_semaphores),
      ACCEL_MEMBER(imports_timelines),
      ACCEL_MEMBER(imports_keyed_mutexes),
      ACCEL_MEMBER(shares_memory),
      ACCEL_MEMBER(registers_host_memory),
      ACCEL_MEMBER(native_streams),
      ACCEL_MEMBER(max_cluster_blocks),
      ACCEL_MEMBER(cooperative_launch),
      ACCEL_MEMBER(overlaps_dependent_launches),
      ACCEL_MEMBER(managed_memory),
  };
#undef ACCEL_MEMBER
}

Json ToJson(const BackendInfo& backend) {
  return {
      {"name", backend.name},
      {"plugin_path", backend.plugin_path},
      {"driver_version", backend.driver_version},
      {"device_count", backend.device_count},
      {"reason", backend.reason},
      {"remedy", backend.remedy},
  };
}

template <typename Info>
Json ToJson(const std::vector<Info>& infos) {
  Json list = Json::array();
  for (const Info& info : infos) list.push_back(ToJson(info));
  return list;
}

}  // namespace

int RunDevices(const DevicesOptions& options) {
  const std::vector<DeviceInfo> devices = ListDevices();
  const std::vector<BackendInfo> backends = ListBackends();
  if (options.json) {
    PrintJson({{"devices", ToJson(devices)}, {"backends", ToJson(backends)}});
    return 0;
  }

  for (const DeviceInfo& device : devices) {
    absl::PrintF("%-14s %s (%s), %d compute units, %.1f GiB\n", device.id(),
                 device.name, device.architecture, device.compute_units,
                 static_cast<double>(device.total_memory) / (1 << 30));
  }
  for (const BackendInfo& backend : backends) {
    if (backend.device_count != 0) continue;
    absl::PrintF("%-14s no device: %s\n%-14s %s\n", backend.name,
                 backend.reason, "", backend.remedy);
  }
  // With no backend at all, this throws an error that lists the searched paths.
  if (backends.empty()) OpenDevice();
  return 0;
}

}  // namespace accel::cli
