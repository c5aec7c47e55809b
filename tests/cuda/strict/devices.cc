// Versions, errors, devices and contexts.

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "accel/support/environment.h"
#include "tests/cuda/strict/driver.h"
#include "tests/fake_gpu/driver/vendor.h"

namespace accel::fake_gpu {
namespace {

constexpr size_t kMaxDevices = 64;

// By device.
std::array<std::atomic<int>, kMaxDevices> primary_retain_counts;
std::array<std::atomic<size_t>, kMaxDevices> persisting_sizes;

// Returns null unless `handle` is a live context.
Context* FindContext(CUcontext handle) {
  for (int device = 0; IsValidDevice(device); ++device) {
    Context* const primary = &GetPrimaryContext(device);
    if (static_cast<void*>(primary) == handle) {
      return primary_retain_counts[device] > 0 ? primary : nullptr;
    }
  }
  return Handles<Context>::Find(handle).get();
}

int GetAttribute(CUdevice_attribute attribute, int device) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
      return GetComputeCapability(device) / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
      return GetComputeCapability(device) % 10;
    case CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH:
      return GetComputeCapability(device) >= 90 ? 1 : 0;
    case CU_DEVICE_ATTRIBUTE_INTEGRATED:
      return GetGpus()[device].is_apu ? 1 : 0;
    case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID:
      return GetGpus()[device].physical_index + 1;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
      return kComputeUnits;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE:
      return 32;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X:
      return INT32_MAX;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z:
      return UINT16_MAX;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
      return kMaxBlockThreads;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z:
      return 64;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
      return kSharedMemorySize;
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE:
      return 50 << 20;
    case CU_DEVICE_ATTRIBUTE_MAX_ACCESS_POLICY_WINDOW_SIZE:
      return kMaxWindowSize;
    case CU_DEVICE_ATTRIBUTE_MAX_PERSISTING_L2_CACHE_SIZE:
      return kMaxPersistingSize;
    case CU_DEVICE_ATTRIBUTE_MAX_PITCH:
      return kMaxPitch;

    case CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID:
    case CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID:
      return 0;
    case CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM:
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS:
    case CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH:
    case CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY:
    case CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_TIMELINE_SEMAPHORE_INTEROP_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
      return 1;
    default:
      ReportViolation(
          absl::StrCat("the fake driver knows attribute ", attribute));
  }
}

}  // namespace

const char* const kVisibleDevicesVariable = "CUDA_VISIBLE_DEVICES";

DriverProbe& GetDriverProbe() {
  static DriverProbe probe;
  return probe;
}

Context* GetInitialContext() { return nullptr; }

void OnKernelFault(Context& context) { context.sticky_error = kIllegalAddress; }

int GetDriverVersion() {
  static const int version = CheckOk(
      GetEnvironmentNumber("FAKE_GPU_CUDA_VERSION", 13000, 1000, 99999));
  return version;
}

int GetComputeCapability(int device) {
  int capability = 0;
  Require(absl::SimpleAtoi(absl::StripPrefix(GetGpus()[device].target, "sm_"),
                           &capability),
          "FAKE_GPU_TARGETS lists architectures such as sm_90");
  return capability;
}

// NOLINTBEGIN(*-identifier-naming,*-internal-linkage,*-parameter-name)
extern "C" {

DriverProbe* cuFakeProbe() { return &GetDriverProbe(); }

CUresult cuDriverGetVersion(int* version) {
  *version = GetDriverVersion();
  return kSuccess;
}

CUresult cuGetErrorName(CUresult error, const char** name) {
#define ERROR_NAME(code) \
  case code:             \
    *name = #code;       \
    return kSuccess
  switch (error) {
    ERROR_NAME(CUDA_ERROR_INVALID_VALUE);
    ERROR_NAME(CUDA_ERROR_OUT_OF_MEMORY);
    ERROR_NAME(CUDA_ERROR_INVALID_CONTEXT);
    ERROR_NAME(CUDA_ERROR_INVALID_HANDLE);
    ERROR_NAME(CUDA_ERROR_NO_BINARY_FOR_GPU);
    ERROR_NAME(CUDA_ERROR_NOT_FOUND);
    ERROR_NAME(CUDA_ERROR_ILLEGAL_ADDRESS);
    default:
      *name = nullptr;
      return kInvalidValue;
  }
#undef ERROR_NAME
}

//===--- Devices ----------------------------------------------------------===//

CUresult cuInit(unsigned flags) {
  return GetGpus().empty() ? kNoDevice : Validate(flags == 0);
}

CUresult cuDeviceGetCount(int* count) {
  *count = GetGpus().size();
  return kSuccess;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
  return IsValidDevice(ordinal) ? kSuccess : kInvalidDevice;
}

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  absl::SNPrintF(name, size, "Fake GPU %d",
                 GetGpus().at(device).physical_index);
  return kSuccess;
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  *uuid = {{static_cast<char>(GetGpus().at(device).physical_index + 1)}};
  return kSuccess;
}

CUresult cuDeviceTotalMem(size_t* size, CUdevice device) {
  *size = GetGpus().at(device).memory;
  return kSuccess;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute,
                              CUdevice device) {
  if (!IsValidDevice(device)) return kInvalidDevice;
  *value = GetAttribute(attribute, device);
  return kSuccess;
}

CUresult cuDeviceCanAccessPeer(int* can_access, CUdevice device,
                               CUdevice peer) {
  return CanAccessPeer(can_access, device, peer);
}

//===--- Contexts ---------------------------------------------------------===//

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  BEGIN_CALL();
  if (!ConsumeCreationBudget()) return kOutOfMemory;
  *context = reinterpret_cast<CUcontext>(&GetPrimaryContext(device));
  ++primary_retain_counts[device];
  ++live_handle_count;
  return kSuccess;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  BEGIN_CALL();
  Require(primary_retain_counts[device]-- > 0,
          "a primary context is released once for each retain");
  --live_handle_count;
  return kSuccess;
}

CUresult cuCtxCreate(CUcontext* context, CUctxCreateParams*, unsigned,
                     CUdevice device) {
  BEGIN_CALL();
  RETURN_IF_FAILED(Handles<Context>::Create(context, device));
  return cuCtxSetCurrent(*context);
}

CUresult cuCtxDestroy(CUcontext context) {
  BEGIN_CALL();
  if (GetCurrentContext() == FindContext(context)) {
    GetCurrentContext() = nullptr;
  }
  return Handles<Context>::Destroy(context);
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  BEGIN_CALL();
  *context = reinterpret_cast<CUcontext>(GetCurrentContext());
  return kSuccess;
}

CUresult cuCtxSetCurrent(CUcontext handle) {
  BEGIN_CALL();
  Context* const context = FindContext(handle);
  if (context == nullptr && handle != nullptr) return kInvalidContext;
  GetCurrentContext() = context;
  return kSuccess;
}

CUresult cuCtxGetDevice(CUdevice* device) {
  BEGIN_CONTEXT_CALL();
  *device = GetCurrentDevice();
  return kSuccess;
}

CUresult cuCtxEnablePeerAccess(CUcontext handle, unsigned flags) {
  BEGIN_UNSAFE_CALL();
  const Context* const peer = FindContext(handle);
  if (peer == nullptr || peer == GetCurrentContext()) return kInvalidContext;
  return EnablePeerAccess(peer->device, flags);
}

CUresult cuCtxGetLimit(size_t* value, CUlimit limit) {
  BEGIN_CONTEXT_CALL();
  *value = persisting_sizes[GetCurrentDevice()];
  return Validate(limit == CU_LIMIT_PERSISTING_L2_CACHE_SIZE);
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
  BEGIN_UNSAFE_CALL();
  RETURN_IF_FAILED(Validate(limit == CU_LIMIT_PERSISTING_L2_CACHE_SIZE));
  persisting_sizes[GetCurrentDevice()] = std::min(value, kMaxPersistingSize);
  return kSuccess;
}

CUresult cuCtxResetPersistingL2Cache() {
  BEGIN_UNSAFE_CALL();
  return kSuccess;
}

}  // extern "C"
// NOLINTEND(*-identifier-naming,*-internal-linkage,*-parameter-name)

}  // namespace accel::fake_gpu
