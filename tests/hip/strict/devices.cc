// Versions, errors and devices.

#include <limits>
#include <utility>

#include "absl/strings/str_format.h"
#include "tests/hip/strict/runtime.h"

namespace accel::fake_gpu {
namespace {

hipError_t GetProperties(hipDeviceProp_tR0600* properties, int device) {
  if (!IsValidDevice(device)) return kInvalidDevice;
  constexpr int kIntMax = std::numeric_limits<int>::max();
  const Gpu& gpu = GetGpus()[device];
  hipDeviceProp_tR0600& out = *properties = {};
  absl::SNPrintF(out.name, sizeof(out.name), "Fake %d", gpu.physical_index);
  absl::SNPrintF(out.gcnArchName, sizeof(out.gcnArchName), "%s", gpu.target);
  out.uuid.bytes[0] = static_cast<char>(gpu.physical_index + 1);
  out.pciBusID = gpu.physical_index + 1;
  out.totalGlobalMem = gpu.memory;
  out.sharedMemPerBlock = kSharedMemorySize;
  out.warpSize = gpu.wave_size;
  out.memPitch = kIntMax;
  out.multiProcessorCount = kComputeUnits;
  out.maxThreadsPerBlock = kMaxBlockThreads;
  for (int i = 0; i < 3; ++i) {
    out.maxThreadsDim[i] = kMaxBlockThreads;
    out.maxGridSize[i] = i == 0 ? kIntMax : 1 << 16;
  }
  out.l2CacheSize = kL2CacheSize;
  out.persistingL2CacheMaxSize = kL2CacheSize;
  out.accessPolicyMaxWindowSize = IsFutureDevice() ? 64 << 20 : 0;
  out.timelineSemaphoreInteropSupported = IsFutureDevice() ? 1 : 0;
  return hipSuccess;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,misc-use-internal-linkage)
extern "C" {

hipError_t hipRuntimeGetVersion(int* version) {
  StartRuntime();
  const auto [major, minor] = GetRuntimeVersion();
  *version = major * 10'000'000 + minor * 100'000 + 43'484;
  return hipSuccess;
}

const char* hipGetErrorName(hipError_t error) {
  switch (error) {
    case hipErrorInvalidValue:
      return "hipErrorInvalidValue";
    case hipErrorOutOfMemory:
      return "hipErrorOutOfMemory";
    case hipErrorNotFound:
      return "hipErrorNotFound";
    default:
      return error == kIllegalAddress.code ? "hipErrorIllegalAddress"
                                           : "hipErrorUnknown";
  }
}

hipError_t hipGetLastError() {
  return static_cast<hipError_t>(std::exchange(last_error_code, 0));
}

hipError_t hipInit(unsigned) {
  StartRuntime();
  Require(GetRuntimeVersion() >= Version{6, 1},
          "HIP before 6.1 is not used: it ignores hipMemSetAccess");
  return GetGpus().empty() ? kNoDevice : kSuccess;
}

hipError_t hipGetDeviceCount(int* count) {
  *count = GetGpus().size();
  return hipSuccess;
}

EXPORT_SINCE(6, 0, hipGetDevicePropertiesR0600, GetProperties);

hipError_t hipGetDeviceProperties(void*, int) {
  ReportViolation(
      "hipGetDeviceProperties is not used: it fills in HIP 5's struct");
}

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute,
                                 int device) {
  if (!IsValidDevice(device)) return kInvalidDevice;
  if (attribute == hipDeviceAttributeCanUseHostPointerForRegisteredMem) {
    *value = GetGpus()[device].is_apu ? 1 : 0;
    return hipSuccess;
  }
  Require(attribute == hipDeviceAttributeVirtualMemoryManagementSupported ||
              attribute == hipDeviceAttributeCooperativeLaunch ||
              attribute == hipDeviceAttributeManagedMemory,
          "the fake knows each device attribute");
  *value = 1;
  return hipSuccess;
}

hipError_t hipDeviceCanAccessPeer(int* can_access, int device, int peer) {
  return CanAccessPeer(can_access, device, peer);
}

hipError_t hipDeviceEnablePeerAccess(int peer, unsigned flags) {
  BEGIN_CONTEXT_CALL();
  return EnablePeerAccess(peer, flags);
}

hipError_t hipDeviceGetStreamPriorityRange(int* least, int* greatest) {
  *least = 1;
  *greatest = -1;
  return hipSuccess;
}

hipError_t hipGetDevice(int* device) {
  BEGIN_CONTEXT_CALL();
  *device = GetCurrentDevice();
  return hipSuccess;
}

hipError_t hipSetDevice(int device) {
  BEGIN_CONTEXT_CALL();
  if (!IsValidDevice(device)) return kInvalidDevice;
  GetCurrentContext() = &GetPrimaryContext(device);
  return hipSuccess;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming,misc-use-internal-linkage)

}  // namespace accel::fake_gpu
