// The profilers' annotations: NVTX and ROCTx.

#ifndef ACCEL_COMPILER_DIALECT_API_ANNOTATIONS_H_
#define ACCEL_COMPILER_DIALECT_API_ANNOTATIONS_H_

#include "cuda_stream.h"

#define NVTX_VERSION 3
#define NVTX_EVENT_ATTRIB_STRUCT_SIZE sizeof(nvtxEventAttributes_t)

using nvtxRangeId_t = uint64_t;
enum nvtxColorType_t { NVTX_COLOR_UNKNOWN, NVTX_COLOR_ARGB };
enum nvtxMessageType_t { NVTX_MESSAGE_UNKNOWN, NVTX_MESSAGE_TYPE_ASCII };
struct nvtxEventAttributes_t {
  uint16_t version, size;
  uint32_t category;
  int32_t colorType;
  uint32_t color;
  int32_t messageType;
  union {
    const char* ascii;
  } message;
};

void nvtxMarkA(const char* message);
void nvtxMarkEx(const nvtxEventAttributes_t* attributes);
int nvtxRangePushA(const char* message);
int nvtxRangePushEx(const nvtxEventAttributes_t* attributes);
int nvtxRangePop();
nvtxRangeId_t nvtxRangeStartA(const char* message);
void nvtxRangeEnd(nvtxRangeId_t range);
void nvtxNameOsThreadA(uint32_t thread, const char* name);
void nvtxNameCudaDeviceA(int device, const char* name);
void nvtxNameCudaStreamA(cudaStream_t stream, const char* name);
void nvtxNameCudaEventA(cudaEvent_t event, const char* name);
#define nvtxMark nvtxMarkA
#define nvtxRangePush nvtxRangePushA
#define nvtxRangeStart nvtxRangeStartA

using roctx_range_id_t = uint64_t;
void roctxMarkA(const char* message);
int roctxRangePushA(const char* message);
int roctxRangePop();
roctx_range_id_t roctxRangeStartA(const char* message);
void roctxRangeStop(roctx_range_id_t range);
#define roctxMark roctxMarkA
#define roctxRangePush roctxRangePushA
#define roctxRangeStart roctxRangeStartA

#endif  // ACCEL_COMPILER_DIALECT_API_ANNOTATIONS_H_
