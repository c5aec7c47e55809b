// The part of HIP's ABI that the plugin uses, as of HIP 6.0 and under AMD's
// names. //tests/hip:layout_test compares it with AMD's headers.

#ifndef BACKENDS_HIP_HIP_TYPES_H_
#define BACKENDS_HIP_HIP_TYPES_H_

#include <cstddef>

namespace accel::hip {

// NOLINTBEGIN(*-identifier-naming,*-avoid-c-arrays,*-runtime-int,*-enum-size)

using hipStream_t = struct ihipStream_t*;
using hipEvent_t = struct ihipEvent_t*;
using hipModule_t = struct ihipModule_t*;
using hipFunction_t = struct ihipModuleSymbol_t*;
using hipMemGenericAllocationHandle_t = struct ihipMemGenericAllocationHandle*;
using hipExternalSemaphore_t = void*;

enum hipError_t : int {
  hipSuccess = 0,
  hipErrorInvalidValue = 1,
  hipErrorOutOfMemory = 2,
  hipErrorNoDevice = 100,
  hipErrorNotFound = 500,
  hipErrorNotReady = 600,
  hipErrorPeerAccessAlreadyEnabled = 704,
  hipErrorNotSupported = 801,
  hipErrorStreamCaptureImplicit = 906,
};

// Macros in AMD's headers.
inline constexpr unsigned kHipHostMallocPortable = 1;
inline constexpr unsigned kHipHostMallocMapped = 2;
inline constexpr unsigned kHipHostRegisterPortable = 1;
inline constexpr unsigned kHipHostRegisterMapped = 2;
inline constexpr unsigned kHipMemAttachGlobal = 1;
inline constexpr unsigned kHipStreamNonBlocking = 1;
inline constexpr unsigned kHipEventDisableTiming = 2;

//===--- Devices ----------------------------------------------------------===//

enum hipDeviceAttribute_t : int {
  hipDeviceAttributeCanUseHostPointerForRegisteredMem = 4,
  hipDeviceAttributeCooperativeLaunch = 10,
  hipDeviceAttributeManagedMemory = 24,
  hipDeviceAttributeVirtualMemoryManagementSupported = 89,
};

struct hipUUID {
  char bytes[16];
};

struct hipDeviceProp_tR0600 {
  char name[256];
  hipUUID uuid;
  char unused0[16];
  size_t totalGlobalMem;
  size_t sharedMemPerBlock;
  char unused1[4];
  int warpSize;
  size_t memPitch;
  int maxThreadsPerBlock;
  int maxThreadsDim[3];
  int maxGridSize[3];
  char unused2[40];
  int multiProcessorCount;
  char unused3[4];
  int integrated;
  char unused4[184];
  int pciBusID;
  int pciDeviceID;
  int pciDomainID;
  char unused5[20];
  int l2CacheSize;
  int persistingL2CacheMaxSize;
  char unused6[92];
  int accessPolicyMaxWindowSize;
  char unused7[20];
  int timelineSemaphoreInteropSupported;
  char unused8[416];
  char gcnArchName[256];
  char unused9[56];
};

//===--- Memory -----------------------------------------------------------===//

enum hipMemoryType : int {
  hipMemoryTypeUnregistered = 0,
  hipMemoryTypeHost = 1,
  hipMemoryTypeDevice = 2,
  hipMemoryTypeManaged = 3,
};

struct hipPointerAttribute_t {
  hipMemoryType type;
  int device;
  void* devicePointer;
  void* hostPointer;
  int isManaged;
  unsigned allocationFlags;
};

enum hipMemcpyKind : int { hipMemcpyDefault = 4 };

enum hipMemLocationType : int { hipMemLocationTypeDevice = 1 };

struct hipMemLocation {
  hipMemLocationType type;
  int id;
};

enum hipMemAllocationType : int { hipMemAllocationTypePinned = 1 };
enum hipMemAllocationHandleType : int {
  hipMemHandleTypeNone = 0,
  hipMemHandleTypePosixFileDescriptor = 1,
};

struct hipMemAllocationProp {
  hipMemAllocationType type;
  hipMemAllocationHandleType requestedHandleTypes;  // Singular in HIP 6.
  hipMemLocation location;
  void* win32HandleMetaData;
  struct {
    unsigned char compressionType;
    unsigned char gpuDirectRDMACapable;
    unsigned short usage;
  } allocFlags;
};

enum hipMemAllocationGranularity_flags : int {
  hipMemAllocationGranularityMinimum = 0,
};

enum hipMemAccessFlags : int {
  hipMemAccessFlagsProtNone = 0,
  hipMemAccessFlagsProtRead = 1,
  hipMemAccessFlagsProtReadWrite = 3,
};

struct hipMemAccessDesc {
  hipMemLocation location;
  hipMemAccessFlags flags;
};

//===--- Stream capture ---------------------------------------------------===//

enum hipStreamCaptureMode : int {
  hipStreamCaptureModeGlobal = 0,
  hipStreamCaptureModeThreadLocal = 1,
  hipStreamCaptureModeRelaxed = 2,
};

enum hipStreamCaptureStatus : int {
  hipStreamCaptureStatusNone = 0,
  hipStreamCaptureStatusActive = 1,
};

//===--- Kernels and windows ----------------------------------------------===//

enum hipFunction_attribute : int {
  HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0,
  HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = 1,
};

enum hipAccessProperty : int {
  hipAccessPropertyNormal = 0,
  hipAccessPropertyStreaming = 1,
  hipAccessPropertyPersisting = 2,
};

struct hipAccessPolicyWindow {
  void* base_ptr;
  hipAccessProperty hitProp;
  float hitRatio;
  hipAccessProperty missProp;
  size_t num_bytes;
};

enum hipLaunchAttributeID : int { hipLaunchAttributeAccessPolicyWindow = 1 };

union hipLaunchAttributeValue {
  char pad[64];  // From HIP 7.
  hipAccessPolicyWindow accessPolicyWindow;
};

//===--- External semaphores ----------------------------------------------===//

enum hipExternalSemaphoreHandleType : int {
  hipExternalSemaphoreHandleTypeOpaqueFd = 1,
  hipExternalSemaphoreHandleTypeKeyedMutex = 7,
  hipExternalSemaphoreHandleTypeTimelineSemaphoreFd = 9,
};

struct hipExternalSemaphoreHandleDesc {
  hipExternalSemaphoreHandleType type;
  union {
    struct {
      void* handle;
      const void* name;
    } win32;
    int fd;
  } handle;
  unsigned flags;
  unsigned reserved[16];
};

struct hipExternalSemaphoreWaitParams {
  struct {
    struct {
      unsigned long long value;
    } fence;
    void* nvSciSync;
    struct {
      unsigned long long key;
      unsigned timeoutMs;
    } keyedMutex;
    unsigned reserved[10];
  } params;
  unsigned flags;
  unsigned reserved[16];
};

struct hipExternalSemaphoreSignalParams {
  struct {
    struct {
      unsigned long long value;
    } fence;
    void* nvSciSync;
    struct {
      unsigned long long key;
    } keyedMutex;
    unsigned reserved[12];
  } params;
  unsigned flags;
  unsigned reserved[16];
};

// NOLINTEND(*-identifier-naming,*-avoid-c-arrays,*-runtime-int,*-enum-size)

}  // namespace accel::hip

#endif  // BACKENDS_HIP_HIP_TYPES_H_
