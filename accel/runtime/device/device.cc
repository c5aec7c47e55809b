#include "accel/runtime/device/device.h"

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/container/node_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "accel/plugin.h"
#include "accel/runtime/device/backend.h"
#include "accel/support/mutex.h"
#include "accel/support/process.h"
#include "accel/support/standard_descriptors.h"
#include "accel/support/status.h"
#include "accel/support/thread_pool.h"

namespace accel::core {
namespace {

struct DeviceRegistry {
  struct Entry {
    // Held while the device opens, which is slow, without blocking other
    // devices.
    Mutex opening;
    bool was_opened ABSL_GUARDED_BY(opening) = false;
    // Written under both mutexes, and read under either.
    std::weak_ptr<Device> device;
  };

  Mutex mutex;
  absl::node_hash_map<const DeviceRecord*, Entry> entries
      ABSL_GUARDED_BY(mutex);
  absl::node_hash_map<std::pair<const DeviceRecord*, void*>, DeviceRecord>
      in_contexts ABSL_GUARDED_BY(mutex);
};

DeviceRegistry& GetRegistry() {
  static auto* const devices = new DeviceRegistry;
  return *devices;
}

}  // namespace

absl::StatusOr<std::shared_ptr<Device>> Device::Open(const DeviceRecord& record,
                                                     Factory factory) {
  DeviceRegistry& open = GetRegistry();
  MutexLock lock(open.mutex);
  DeviceRegistry::Entry& entry = open.entries[&record];
  lock.unlock();

  const MutexLock opening(entry.opening);
  if (std::shared_ptr<Device> device = entry.device.lock()) return device;
  const Backend& backend = *record.backend;
  if (backend.WasStartedBeforeFork() &&
      record.info.properties.kind != ACCEL_DEVICE_CPU) {
    return MakeError(ACCEL_FAILED_PRECONDITION,
                     "%s: this process was forked after the driver had "
                     "started, and drivers do not survive a fork; fork before "
                     "listing devices, or exec",
                     record.id);
  }
  ReserveStandardDescriptors();
  MarkForkUnsafe();
  ACCEL_RETURN_IF_ERROR(GetCleanupThread(record.ordinal).Start());
  accel_native_device native = nullptr;
  const accel_code code =
      record.context == nullptr
          ? backend.table().open_device(record.info.index, &native)
          : backend.table().borrow_context(record.info.index, record.context,
                                           &native);
  ACCEL_RETURN_IF_ERROR(Annotate(backend.ToStatus(code), record.id));
  if (!std::exchange(entry.was_opened, true)) RegisterExitHandler();

  std::shared_ptr<Device> device(
      factory(record, native).release(), [](Device* unused) {
        unused->cleanup_thread().Post([unused] { delete unused; });
      });
  device->factory_ = factory;
  lock.lock();
  entry.device = device;
  return device;
}

absl::StatusOr<std::shared_ptr<Device>> Device::Borrow(
    const DeviceRecord& record, void* context, Factory factory) {
  if (context == nullptr) {
    return absl::InvalidArgumentError("context is null");
  }
  if (record.backend->table().borrow_context == nullptr) {
    return MakeError(ACCEL_UNIMPLEMENTED, "%s has no contexts", record.id);
  }
  for (const std::shared_ptr<Device>& device : GetOpenDevices()) {
    if (&device->record() != &record) continue;
    const auto handles = device->GetNativeHandles(nullptr);
    if (handles.ok() && handles->context == context) return device;
  }

  DeviceRegistry& open = GetRegistry();
  MutexLock lock(open.mutex);
  const auto [entry, is_new] =
      open.in_contexts.try_emplace({&record, context}, record);
  DeviceRecord& borrowed = entry->second;
  if (is_new) {
    borrowed.context = context;
    borrowed.ordinal = AllocateDeviceOrdinal();
    borrowed.id = absl::StrFormat("%s in context %p", record.id, context);
    // Plugins number their drivers up from 0, so this collides with none.
    borrowed.traits.driver = -static_cast<uint32_t>(open.in_contexts.size());
  }
  lock.unlock();
  return Open(borrowed, factory);
}

std::vector<std::shared_ptr<Device>> Device::GetOpenDevices() {
  DeviceRegistry& open = GetRegistry();
  std::vector<std::shared_ptr<Device>> devices;
  const MutexLock lock(open.mutex);
  for (const auto& [record, entry] : open.entries) {
    if (auto device = entry.device.lock()) devices.push_back(std::move(device));
  }
  return devices;
}

Device::Device(const DeviceRecord& record, accel_native_device native)
    : record_(record),
      native_(native),
      table_(record.backend->table()),
      properties_(record.info.properties),
      traits_(record.traits) {
  ++count_;
  ever_opened_.Add(AsSet());
}

Device::~Device() {
  stream_cache_.Clear();
  Call(&accel_plugin::close_device);
  --count_;
}

absl::StatusOr<accel_native_handles> Device::GetNativeHandles(
    accel_native_stream stream) const {
  accel_native_handles handles;
  if (Has(&accel_plugin::get_native_handles)) {
    ACCEL_RETURN_IF_ERROR(
        Call(&accel_plugin::get_native_handles, stream, &handles));
  }
  handles.index = record_.info.index;
  return handles;
}

absl::Status Device::MakeUnsupportedError(const char* capability) const {
  return MakeError(ACCEL_UNIMPLEMENTED, "%s lacks the capability %s", id(),
                   capability);
}

void Device::Trim() { stream_cache_.Clear(); }

}  // namespace accel::core
