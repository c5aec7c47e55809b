#include "tests/hip/hsa/agents.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tests/fake_gpu/machine.h"
#include "tests/fake_gpu/memory.h"
#include "tests/hip/hsa/handle.h"
#include "tests/hip/hsa/signals.h"

namespace accel::fake_gpu {
namespace {

constexpr uint64_t kNanosecondsPerSecond = 1'000'000'000;
// ROCr's constant is the number of the bit.
constexpr uint8_t kApuProperty = 1 << HSA_AMD_MEMORY_PROPERTY_AGENT_IS_APU;

enum PoolKind : uint8_t { kFine, kKernarg, kCoarse, kGroup, kPoolKindCount };

PoolKind GetPoolKind(hsa_amd_memory_pool_t pool) {
  return static_cast<PoolKind>(pool.handle % kPoolKindCount);
}

uint32_t GetPoolFlags(hsa_amd_memory_pool_t pool) {
  switch (GetPoolKind(pool)) {
    case kFine:
      return HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED;
    case kKernarg:
      return HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED |
             HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT;
    default:
      return HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED;
  }
}

hsa_status_t WriteString(void* out, const std::string& text) {
  std::memcpy(out, text.c_str(), text.size() + 1);
  return HSA_STATUS_SUCCESS;
}

[[noreturn]] void ReportUnknownAttribute(const char* query, int attribute) {
  ReportViolation(absl::StrFormat("the fake knows %s %#x", query, attribute));
}

hsa_status_t DescribeGpu(int device, int attribute, void* out) {
  const Gpu& gpu = GetGpus()[device];
  switch (attribute) {
    case HSA_AGENT_INFO_NAME:
      return WriteString(out, gpu.target.substr(0, gpu.target.find(':')));
    case HSA_AMD_AGENT_INFO_PRODUCT_NAME:
      return WriteString(out, absl::StrCat("Fake ", gpu.physical_index));
    case HSA_AMD_AGENT_INFO_UUID:
      return WriteString(out, absl::StrFormat("GPU-%016x", gpu.physical_index));
    case HSA_AMD_AGENT_INFO_BDFID:
      return WriteOutput<uint32_t>(out, (gpu.physical_index + 1) << 8);
    case HSA_AGENT_INFO_PROFILE:
      return WriteOutput<hsa_profile_t>(out, HSA_PROFILE_BASE);
    case HSA_AGENT_INFO_VERSION_MAJOR:
    case HSA_AGENT_INFO_VERSION_MINOR:
      return WriteOutput<uint16_t>(out, 1);
    case HSA_AGENT_INFO_WAVEFRONT_SIZE:
      return WriteOutput<uint32_t>(out, gpu.wave_size);
    case HSA_AGENT_INFO_WORKGROUP_MAX_SIZE:
      return WriteOutput<uint32_t>(out, kMaxBlockThreads);
    case HSA_AGENT_INFO_WORKGROUP_MAX_DIM:
      return WriteOutput<std::array<uint16_t, 3>>(
          out, {kMaxBlockThreads, kMaxBlockThreads, kMaxBlockThreads});
    case HSA_AGENT_INFO_CACHE_SIZE:
      return WriteOutput<std::array<uint32_t, 4>>(out,
                                                  {32 << 10, kL2CacheSize});
    case HSA_AGENT_INFO_QUEUE_MAX_SIZE:
      return WriteOutput<uint32_t>(out, 1 << 17);
    case HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT:
    case HSA_AMD_AGENT_INFO_COOPERATIVE_COMPUTE_UNIT_COUNT:
      return WriteOutput<uint32_t>(out, kComputeUnits);
    case HSA_AMD_AGENT_INFO_MEMORY_AVAIL:
      return WriteOutput<uint64_t>(out, Memory::Get().GetFreeBytes(device));
    case HSA_AMD_AGENT_INFO_TIMESTAMP_FREQUENCY:
      return WriteOutput<uint64_t>(out, kNanosecondsPerSecond);
    case HSA_AMD_AGENT_INFO_NUM_SDMA_ENG:
      return WriteOutput<uint32_t>(out, 2);
    case HSA_AMD_AGENT_INFO_NUM_SIMDS_PER_CU:
      return WriteOutput<uint32_t>(out, 4);

    // These need only be positive.
    case HSA_AMD_AGENT_INFO_CACHELINE_SIZE:
    case HSA_AMD_AGENT_INFO_MAX_CLOCK_FREQUENCY:
    case HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU:
    case HSA_AMD_AGENT_INFO_MEMORY_MAX_FREQUENCY:
    case HSA_AMD_AGENT_INFO_MEMORY_WIDTH:
      return WriteOutput<uint32_t>(out, 64);

    case HSA_AMD_AGENT_INFO_ASIC_REVISION:
    case HSA_AMD_AGENT_INFO_CHIP_ID:
    case HSA_AMD_AGENT_INFO_DOMAIN:
    case HSA_AMD_AGENT_INFO_DRIVER_NODE_ID:
    case HSA_AMD_AGENT_INFO_UCODE_VERSION:
      return WriteOutput<uint32_t>(out, 0);
    case HSA_AMD_AGENT_INFO_COOPERATIVE_QUEUES:
    case HSA_AMD_AGENT_INFO_SVM_DIRECT_HOST_ACCESS:
      return WriteOutput<bool>(out, false);
    case HSA_AMD_AGENT_INFO_HDP_FLUSH:
      return WriteOutput<hsa_amd_hdp_flush_t>(out, {});
    case HSA_AMD_AGENT_INFO_MEMORY_PROPERTIES:
      return WriteOutput<std::array<uint8_t, 8>>(
          out, {gpu.is_apu ? kApuProperty : uint8_t{0}});
    case HSA_AGENT_INFO_EXTENSIONS:
      return WriteOutput<std::array<uint8_t, 128>>(out, {});
    default:
      ReportUnknownAttribute("agent attribute", attribute);
  }
}

}  // namespace

const char* const kVisibleDevicesVariable = "ROCR_VISIBLE_DEVICES";

int GetDeviceIndex(hsa_amd_memory_pool_t pool) {
  return GetDeviceIndex(hsa_agent_t{pool.handle / kPoolKindCount});
}

extern "C" {

hsa_status_t hsa_init() { return HSA_STATUS_SUCCESS; }

hsa_status_t hsa_shut_down() { return HSA_STATUS_SUCCESS; }

// No kernel faults here.
hsa_status_t hsa_amd_register_system_event_handler(
    hsa_amd_system_event_callback_t, void*) {
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_system_get_info(hsa_system_info_t attribute, void* value) {
  switch (attribute) {
    case HSA_SYSTEM_INFO_TIMESTAMP:
      return WriteOutput<uint64_t>(value, GetTimestamp());
    case HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY:
      return WriteOutput<uint64_t>(value, kNanosecondsPerSecond);
    case HSA_AMD_SYSTEM_INFO_SVM_SUPPORTED:
    case HSA_AMD_SYSTEM_INFO_SVM_ACCESSIBLE_BY_DEFAULT:
      return WriteOutput<bool>(value, false);
    case HSA_AMD_SYSTEM_INFO_VIRTUAL_MEM_API_SUPPORTED:
      return WriteOutput<bool>(value, true);
    default:
      ReportUnknownAttribute("system attribute", attribute);
  }
}

hsa_status_t hsa_iterate_agents(hsa_status_t (*callback)(hsa_agent_t, void*),
                                void* data) {
  for (int device = kHost; device < std::ssize(GetGpus()); ++device) {
    const hsa_status_t status = callback(GetAgent(device), data);
    if (status != HSA_STATUS_SUCCESS) return status;
  }
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_agent_get_info(hsa_agent_t agent, hsa_agent_info_t attribute,
                                void* value) {
  const bool is_host = GetDeviceIndex(agent) == kHost;
  if (attribute == HSA_AGENT_INFO_DEVICE) {
    return WriteOutput<hsa_device_type_t>(
        value, is_host ? HSA_DEVICE_TYPE_CPU : HSA_DEVICE_TYPE_GPU);
  }
  if (is_host) ReportUnknownAttribute("host attribute", attribute);
  return DescribeGpu(GetDeviceIndex(agent), attribute, value);
}

hsa_status_t hsa_agent_iterate_isas(hsa_agent_t agent,
                                    hsa_status_t (*callback)(hsa_isa_t, void*),
                                    void* data) {
  return callback({ToHandle(&GetGpus()[GetDeviceIndex(agent)])}, data);
}

hsa_status_t hsa_isa_get_info_alt(hsa_isa_t isa, hsa_isa_info_t attribute,
                                  void* value) {
  const std::string name =
      absl::StrCat("amdgcn-amd-amdhsa--", FromHandle<const Gpu>(isa).target);
  if (attribute == HSA_ISA_INFO_NAME) return WriteString(value, name);
  if (attribute != HSA_ISA_INFO_NAME_LENGTH) {
    ReportUnknownAttribute("ISA attribute", attribute);
  }
  return WriteOutput<uint32_t>(value, name.size());
}

hsa_status_t hsa_amd_agent_iterate_memory_pools(
    hsa_agent_t agent, hsa_status_t (*callback)(hsa_amd_memory_pool_t, void*),
    void* data) {
  const PoolKind special = GetDeviceIndex(agent) == kHost ? kKernarg : kGroup;
  for (const PoolKind kind : {kFine, kCoarse, special}) {
    const hsa_status_t status =
        callback({agent.handle * kPoolKindCount + kind}, data);
    if (status != HSA_STATUS_SUCCESS) return status;
  }
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_pool_get_info(hsa_amd_memory_pool_t memory_pool,
                                          hsa_amd_memory_pool_info_t attribute,
                                          void* value) {
  const bool is_group = GetPoolKind(memory_pool) == kGroup;
  switch (attribute) {
    case HSA_AMD_MEMORY_POOL_INFO_SEGMENT:
      return WriteOutput<hsa_amd_segment_t>(
          value, is_group ? HSA_AMD_SEGMENT_GROUP : HSA_AMD_SEGMENT_GLOBAL);
    case HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS:
      return WriteOutput<uint32_t>(value, GetPoolFlags(memory_pool));
    case HSA_AMD_MEMORY_POOL_INFO_SIZE:
      return WriteOutput<size_t>(
          value, is_group ? kSharedMemorySize
                          : GetGpus().at(GetDeviceIndex(memory_pool)).memory);
    case HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_GRANULE:
      return WriteOutput<size_t>(value, kGranularity);
    default:
      ReportUnknownAttribute("pool attribute", attribute);
  }
}

// Every GPU reaches every pool over PCIe. The host reaches only its own.
hsa_status_t hsa_amd_agent_memory_pool_get_info(
    hsa_agent_t agent, hsa_amd_memory_pool_t memory_pool,
    hsa_amd_agent_memory_pool_info_t attribute, void* value) {
  const bool is_own = GetDeviceIndex(agent) == GetDeviceIndex(memory_pool);
  if (attribute == HSA_AMD_AGENT_MEMORY_POOL_INFO_NUM_LINK_HOPS) {
    return WriteOutput<uint32_t>(value, is_own ? 0 : 1);
  }
  if (attribute == HSA_AMD_AGENT_MEMORY_POOL_INFO_LINK_INFO) {
    hsa_amd_memory_pool_link_info_t link = {};
    link.atomic_support_64bit = true;
    link.link_type = HSA_AMD_LINK_INFO_TYPE_PCIE;
    link.numa_distance = 20;
    return WriteOutput<decltype(link)>(value, link);
  }
  return WriteOutput<hsa_amd_memory_pool_access_t>(
      value, is_own ? HSA_AMD_MEMORY_POOL_ACCESS_ALLOWED_BY_DEFAULT
             : GetDeviceIndex(agent) == kHost
                 ? HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED
                 : HSA_AMD_MEMORY_POOL_ACCESS_DISALLOWED_BY_DEFAULT);
}

}  // extern "C"

}  // namespace accel::fake_gpu
