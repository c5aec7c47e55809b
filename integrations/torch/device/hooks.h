// The hooks through which the rest of PyTorch queries the device.

#ifndef INTEGRATIONS_TORCH_DEVICE_HOOKS_H_
#define INTEGRATIONS_TORCH_DEVICE_HOOKS_H_

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>

#include <cstddef>

#include "accel/accel.hpp"
#include "allocators.h"
#include "guard.h"
#include "runtime.h"
#include "tensors.h"

namespace accel::pytorch {

class Hooks final : public at::PrivateUse1HooksInterface {
 public:
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return deviceCount() > 0; }
  c10::DeviceIndex deviceCount() const override {
    return DeviceGuardImpl().deviceCount();
  }
  bool hasPrimaryContext(c10::DeviceIndex index) const override {
    return Runtime::Get().IsOpen(index);
  }

  c10::Allocator* getPinnedMemoryAllocator() const override {
    return &PinnedAllocator::Get();
  }
  bool isPinnedPtr(const void* data) const override {
    // The query fails in a forked child, which cannot use pinned memory.
    PointerInfo info;
    return accel_query_pointer(data, &info) == Code::kOk &&
           info.kind == MemoryKind::kPinned;
  }
  c10::Device getDeviceFromPtr(void* data) const override {
    const PointerInfo info = QueryPointer(data);
    TORCH_CHECK(
        info.kind == MemoryKind::kDevice || info.kind == MemoryKind::kManaged,
        data, " is not device memory");
    return ResolveDevice(info.location.index);
  }
  void resizePrivateUse1Bytes(const c10::Storage& storage,
                              size_t size) const override {
    ResizeStorage(storage, size);
  }

  // Random operators fall back to the CPU, and so use its generators.
  const at::Generator& getDefaultGenerator(c10::DeviceIndex) const override {
    return at::detail::getDefaultCPUGenerator();
  }
  at::Generator getNewGenerator(c10::DeviceIndex) const override {
    return at::detail::createCPUGenerator();
  }
};

}  // namespace accel::pytorch

#endif  // INTEGRATIONS_TORCH_DEVICE_HOOKS_H_
