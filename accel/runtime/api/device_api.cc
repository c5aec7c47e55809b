#include <cstddef>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "accel/accel.h"
#include "accel/plugin.h"
#include "accel/runtime/api/entry.h"
#include "accel/runtime/api/state.h"
#include "accel/runtime/device/backend.h"
#include "accel/runtime/device/discovery.h"
#include "accel/runtime/pool/pool.h"
#include "accel/runtime/queue/device_synchronize.h"
#include "accel/runtime/queue/reclaimer.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

struct DiscoveryResult {
  std::vector<const accel_backend_info*> backends;
  std::vector<const accel_device_info*> devices;
};

const DiscoveryResult& GetDiscoveryResult() {
  static const DiscoveryResult* const result = [] {
    auto found = std::make_unique<DiscoveryResult>();
    for (Backend& backend : GetBackends()) {
      found->backends.push_back(&backend.info());
      for (const DeviceRecord& device : backend.devices()) {
        found->devices.push_back(&device.info);
      }
    }
    return found.release();
  }();
  return *result;
}

template <typename T>
absl::Status OutputList(std::vector<T> DiscoveryResult::* list, const T** items,
                        size_t* count) {
  ACCEL_RETURN_IF_ERROR(CheckNotNull(count, "count"));
  return Output(items, [&] {
    *count = (GetDiscoveryResult().*list).size();
    return (GetDiscoveryResult().*list).data();
  });
}

}  // namespace

extern "C" {

const char* accel_last_error() { return LastError(); }

accel_code accel_list_backends(const accel_backend_info* const** backends,
                               size_t* count) {
  return Enter("ListBackends", [&] {
    return OutputList(&DiscoveryResult::backends, backends, count);
  });
}

accel_code accel_list_devices(const accel_device_info* const** infos,
                              size_t* count) {
  return Enter("ListDevices", [&] {
    return OutputList(&DiscoveryResult::devices, infos, count);
  });
}

accel_code accel_device_open(const char* name, accel_device* device) {
  return Enter("OpenDevice", [&] {
    return devices.Insert(device, [&] {
      return OpenDevice(name == nullptr ? "" : name, DeviceState::Create);
    });
  });
}

accel_code accel_device_borrow(const char* name, void* context,
                               accel_device* device) {
  return Enter("BorrowDevice", [&] {
    ACCEL_RETURN_IF_ERROR(CheckNotNull(name, "name"));
    return devices.Insert(device, [&] {
      return BorrowDevice(name, context, DeviceState::Create);
    });
  });
}

accel_code accel_device_destroy(accel_device device) {
  return Destroy(devices, device);
}

accel_code accel_device_get_info(accel_device device,
                                 const accel_device_info** info) {
  return EnterWith("GetInfo", devices, device, [&](const auto& self) {
    return Output(info, [&] { return &self->record().info; });
  });
}

accel_code accel_device_get_location(accel_device device,
                                     accel_location* location) {
  return EnterWith("GetLocation", devices, device, [&](const auto& self) {
    return Output(location, [&] { return self->location(); });
  });
}

accel_code accel_device_get_memory_usage(accel_device device,
                                         accel_memory_usage* usage) {
  return EnterWith("GetMemoryUsage", devices, device, [&](const auto& self) {
    return Output(usage, [&] {
      return self->template Get<accel_memory_usage>(
          &accel_plugin::query_memory_usage);
    });
  });
}

accel_code accel_device_get_native(accel_device device,
                                   accel_native_handles* handles) {
  return EnterWith("GetNative", devices, device, [&](const auto& self) {
    return Output(handles, [&] { return self->GetNativeHandles(nullptr); });
  });
}

accel_code accel_device_synchronize(accel_device device) {
  return EnterWith("Synchronize", devices, device, [](const auto& self) {
    absl::Status status = SynchronizeDevice(*self);
    if (Pool& pool = GetState(*self).pool; pool.is_over_threshold()) {
      status.Update(pool.TrimToThreshold());
      Reclaimer::Get(*self).Flush();
    }
    return status;
  });
}

}  // extern "C"
}  // namespace accel::core
