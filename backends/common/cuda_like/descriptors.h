// Converts accel's descriptors to native structs. CUDA and HIP give the fields
// the same names, in different orders.

#ifndef BACKENDS_COMMON_CUDA_LIKE_DESCRIPTORS_H_
#define BACKENDS_COMMON_CUDA_LIKE_DESCRIPTORS_H_

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdint>
#include <limits>

#include "accel/plugin.h"

namespace accel::cuda_like {

// The vendors' handles for the two implicit streams. Null also denotes the
// default stream.
inline constexpr uintptr_t kDefaultStream = 1;
inline constexpr uintptr_t kPerThreadStream = 2;

// Returns the vendor's handle for `stream`. The default stream, which accel
// represents as kDefaultStream, becomes null: several HIP 6 calls accept
// nothing else for it.
template <typename Api>
Api::Stream ToStream(accel_native_stream stream) {
  return std::bit_cast<uintptr_t>(stream) == kDefaultStream
             ? nullptr
             : std::bit_cast<typename Api::Stream>(stream);
}

// Returns the allocation properties for physical memory on `device`.
template <typename Api>
Api::AllocationProperties MakeAllocationProperties(int device,
                                                   bool shareable = false) {
  typename Api::AllocationProperties properties = {};
  properties.type = Api::kAllocationPinned;
  properties.location = {.type = Api::kLocationDevice, .id = device};
  if (shareable) properties.requestedHandleTypes = Api::kHandleFd;
  return properties;
}

// Converts `desc`, whose location must be a device.
template <typename Api>
Api::AccessDesc ToAccessDesc(const accel_mem_access_desc& desc) {
  return {.location = {.type = Api::kLocationDevice,
                       .id = static_cast<int>(desc.location.index)},
          .flags = desc.flags == ACCEL_ACCESS_READ_WRITE ? Api::kAccessReadWrite
                   : desc.flags == ACCEL_ACCESS_READ     ? Api::kAccessRead
                                                         : Api::kAccessNone};
}

template <typename Api>
auto ToAccessProperty(accel_access_property property) {
  return property == ACCEL_ACCESS_PROPERTY_PERSISTING  ? Api::kPersisting
         : property == ACCEL_ACCESS_PROPERTY_STREAMING ? Api::kStreaming
                                                       : Api::kNormal;
}

// Converts `window`. Size 0 gives an all-zero attribute, which clears the
// stream's window.
template <typename Api>
Api::StreamAttribute ToStreamAttribute(
    const accel_access_policy_window& window) {
  typename Api::StreamAttribute attribute = {};
  if (window.size == 0) return attribute;
  attribute.accessPolicyWindow = {};
  attribute.accessPolicyWindow.base_ptr = const_cast<void*>(window.base);
  attribute.accessPolicyWindow.num_bytes = window.size;
  attribute.accessPolicyWindow.hitRatio = window.hit_ratio;
  attribute.accessPolicyWindow.hitProp = ToAccessProperty<Api>(window.hit);
  attribute.accessPolicyWindow.missProp = ToAccessProperty<Api>(window.miss);
  return attribute;
}

template <typename Api>
Api::SemaphoreDesc ToSemaphoreDesc(accel_semaphore_kind kind, int fd) {
  typename Api::SemaphoreDesc desc = {};
  desc.type = kind == ACCEL_SEMAPHORE_TIMELINE ? Api::kTimelineFd
              : kind == ACCEL_SEMAPHORE_BINARY ? Api::kOpaqueFd
                                               : Api::kKeyedMutex;
  desc.handle.fd = fd;
  return desc;
}

// Converts `timeout_ns`, rounding up so that a wait never ends early. Only
// ACCEL_FOREVER gives the largest value, which means no timeout.
inline uint32_t ToTimeoutMs(int64_t timeout_ns) {
  constexpr uint32_t kInfinite = std::numeric_limits<uint32_t>::max();
  if (timeout_ns == ACCEL_FOREVER) return kInfinite;
  const auto timeout = std::chrono::ceil<std::chrono::milliseconds>(
      std::chrono::nanoseconds(timeout_ns));
  return std::clamp<int64_t>(timeout.count(), 0, kInfinite - 1);
}

// Converts `op` to the vendor's wait or signal parameters.
template <typename Params>
Params ToSemaphoreParams(const accel_native_semaphore_op& op) {
  Params native = {};
  if (op.kind == ACCEL_SEMAPHORE_TIMELINE) {
    native.params.fence.value = op.value;
  } else if (op.kind == ACCEL_SEMAPHORE_KEYED_MUTEX) {
    native.params.keyedMutex.key = op.key;
    if constexpr (requires { native.params.keyedMutex.timeoutMs; }) {
      native.params.keyedMutex.timeoutMs = ToTimeoutMs(op.timeout_ns);
    }
  }
  return native;
}

}  // namespace accel::cuda_like

#endif  // BACKENDS_COMMON_CUDA_LIKE_DESCRIPTORS_H_
