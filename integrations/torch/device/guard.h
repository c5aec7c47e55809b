// Devices, streams and events, as torch.accelerator, torch.Stream, torch.Event
// and autograd see them.

#ifndef INTEGRATIONS_TORCH_DEVICE_GUARD_H_
#define INTEGRATIONS_TORCH_DEVICE_GUARD_H_

#include <c10/core/impl/DeviceGuardImplInterface.h>

#include <chrono>

#include "accel/accel.hpp"
#include "allocators.h"
#include "runtime.h"

namespace accel::pytorch {

class DeviceGuardImpl final : public c10::impl::DeviceGuardImplInterface {
 public:
  c10::DeviceType type() const override { return kAccel; }

  // Autograd calls this even if no tensor is on this device. Using the device
  // reports the error.
  c10::DeviceIndex deviceCount() const noexcept override {
    try {
      return Runtime::Get().device_count();
    } catch (const Error&) {
      return 0;
    }
  }
  c10::Device getDevice() const override { return ResolveDevice(); }
  void setDevice(c10::Device device) const override {
    uncheckedSetDevice(ResolveDevice(device.index()));
  }
  void uncheckedSetDevice(c10::Device device) const noexcept override {
    current_device = device.index();
  }
  c10::Device exchangeDevice(c10::Device device) const override {
    const c10::Device previous = getDevice();
    setDevice(device);
    return previous;
  }
  void synchronizeDevice(c10::DeviceIndex index) const override {
    GetDeviceState(index).Synchronize();
  }

  c10::Stream getStream(c10::Device device) const override {
    return ToTorchStream(
        device, current_streams[ResolveDevice(device.index()).index()]);
  }
  c10::Stream getDefaultStream(c10::Device device) const override {
    return ToTorchStream(device, 0);
  }
  c10::Stream getStreamFromGlobalPool(c10::Device device,
                                      bool is_high_priority) const override {
    return ToTorchStream(
        device,
        GetDeviceState(device.index()).GetNextStreamId(is_high_priority));
  }
  c10::Stream getNewStream(c10::Device device, int priority) const override {
    return getStreamFromGlobalPool(device, /*is_high_priority=*/priority < 0);
  }
  c10::Stream exchangeStream(c10::Stream stream) const override {
    const c10::Stream previous = getStream(stream.device());
    current_streams[previous.device_index()] = stream.id();
    return previous;
  }
  bool queryStream(const c10::Stream& stream) const override {
    return ToAccelStream(stream).IsIdle();
  }
  void synchronizeStream(const c10::Stream& stream) const override {
    ToAccelStream(stream).Synchronize();
  }
  void recordDataPtrOnStream(const c10::DataPtr& data,
                             const c10::Stream& stream) const override {
    DeviceAllocator::Get().recordStream(data, stream);
  }

  void record(void** event, const c10::Stream& stream, c10::DeviceIndex,
              c10::EventFlag flag) const override {
    if (*event == nullptr) {
      const Device& device = GetDeviceState(stream.device_index()).device();
      const bool timed = flag == c10::EventFlag::BACKEND_DEFAULT;
      *event = new Event(device.CreateEvent({.timed = timed}));
    }
    ToAccelStream(stream).Record(AsEvent(*event));
  }
  void block(void* event, const c10::Stream& stream) const override {
    ToAccelStream(stream).WaitEvent(AsEvent(event));
  }
  bool queryEvent(void* event) const override {
    return AsEvent(event).IsComplete();
  }
  void synchronizeEvent(void* event) const override {
    AsEvent(event).Synchronize();
  }
  double elapsedTime(void* start, void* end, c10::DeviceIndex) const override {
    using Milliseconds = std::chrono::duration<double, std::milli>;
    return Milliseconds(AsEvent(end).ElapsedSince(AsEvent(start))).count();
  }
  void destroyEvent(void* event, c10::DeviceIndex) const noexcept override {
    delete static_cast<Event*>(event);
  }

 private:
  static c10::Stream ToTorchStream(c10::Device device, c10::StreamId id) {
    return c10::Stream(c10::Stream::UNSAFE, ResolveDevice(device.index()), id);
  }
  static const Event& AsEvent(void* event) {
    return *static_cast<const Event*>(event);
  }
};

}  // namespace accel::pytorch

#endif  // INTEGRATIONS_TORCH_DEVICE_GUARD_H_
