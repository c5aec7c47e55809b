// What the features keep for each device and for each stream. The C functions
// pass each feature its own part.

#ifndef ACCEL_RUNTIME_API_STATE_H_
#define ACCEL_RUNTIME_API_STATE_H_

#include <memory>

#include "accel/accel.h"
#include "accel/plugin.h"
#include "accel/runtime/access_policy/access_policy.h"
#include "accel/runtime/access_policy/cache_claim.h"
#include "accel/runtime/api/entry.h"
#include "accel/runtime/device/backend.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/graph/capture.h"
#include "accel/runtime/pool/pool.h"
#include "accel/runtime/queue/stream.h"
#include "accel/runtime/transfer/context.h"

namespace accel::core {

struct DeviceState final : Device {
  // A Device::Factory.
  static std::unique_ptr<Device> Create(const DeviceRecord& record,
                                        accel_native_device native) {
    return std::make_unique<DeviceState>(record, native);
  }

  using Device::Device;

  void Trim() override {
    pool.Trim();
    transfers.staging.Trim();
    Device::Trim();
  }

  CaptureStreams capture_streams{*this};
  CacheBudget cache_budget{*this};
  DeviceTransfers transfers{*this};
  Pool pool{*this};
};

// Every device is a DeviceState.
inline DeviceState& GetState(Device& device) {
  return static_cast<DeviceState&>(device);
}

// The Stream keeps its device open, so these members can refer to that state.
struct StreamState final : Stream {
  using Stream::Stream;
  ~StreamState() override {
    if (auto* slot = streams.FindSlot(destroyed_handle)) streams.Recycle(*slot);
  }

  StreamTransfers transfers{device(), [](Device& owner) -> DeviceTransfers& {
                              return GetState(owner).transfers;
                            }};
  StreamWindows windows{GetState(device()).cache_budget};
  StreamArenas arenas;
  // Null until the user destroys the stream.
  accel_stream destroyed_handle = nullptr;
};

// `stream` has a handle.
inline StreamState& GetState(Stream& stream) {
  return static_cast<StreamState&>(stream);
}

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_API_STATE_H_
