#ifndef ACCEL_RUNTIME_DEVICE_DEVICE_H_
#define ACCEL_RUNTIME_DEVICE_DEVICE_H_

#include <atomic>
#include <cstddef>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/plugin.h"
#include "accel/runtime/device/backend.h"
#include "accel/runtime/device/device_set.h"
#include "accel/runtime/device/native_stream_cache.h"
#include "accel/support/standard_descriptors.h"
#include "accel/support/thread_pool.h"

namespace accel::core {

// An open device. Every object created from it holds a reference, and it closes
// on its cleanup thread after the last one is dropped. A subclass adds the
// state of the higher layers, which is thus destroyed just before it closes.
class Device : public std::enable_shared_from_this<Device> {
 public:
  // Constructs the subclass for a device that the plugin has just opened.
  using Factory = std::unique_ptr<Device> (*)(const DeviceRecord& record,
                                              accel_native_device native);

  // Returns the device of `record`, and opens it if it is not open.
  static absl::StatusOr<std::shared_ptr<Device>> Open(
      const DeviceRecord& record, Factory factory);
  // Opens the device of `record` in the user's `context`. The result has its
  // own DriverId, unless the device is already open in that context.
  static absl::StatusOr<std::shared_ptr<Device>> Borrow(
      const DeviceRecord& record, void* context, Factory factory);
  static std::vector<std::shared_ptr<Device>> GetOpenDevices();
  // Returns the number of devices that are open or closing.
  static size_t count() { return count_.load(std::memory_order_relaxed); }
  // Returns the devices that this process has opened at any time.
  static DeviceSet ever_opened() { return ever_opened_.Load(); }

  Device(const DeviceRecord& record, accel_native_device native);

  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device();

  const DeviceRecord& record() const { return record_; }
  const std::string& id() const { return record_.id; }
  accel_location location() const { return record_.location; }
  const accel_device_properties& properties() const { return properties_; }
  const accel_device_traits& traits() const { return traits_; }
  DriverId driver() const { return record_.driver(); }
  Factory factory() const { return factory_; }
  DeviceSet AsSet() const { return DeviceSet::FromOrdinal(record_.ordinal); }
  NativeStreamCache& stream_cache() { return stream_cache_; }
  // Runs the driver calls that destroy the device's objects, which may block.
  ThreadPool& cleanup_thread() const {
    return GetCleanupThread(record_.ordinal);
  }

  // Calls `entry` of the plugin's table, such as &accel_plugin::fill, for this
  // device. Converts an accel_code result to a status.
  template <typename Entry, typename... Args>
  auto Call(Entry accel_plugin::* entry, Args... args) const {
    if constexpr (kMayOpenDescriptors<Entry>) ReserveStandardDescriptors();
    if constexpr (std::is_same_v<decltype((table_.*entry)(native_, args...)),
                                 accel_code>) {
      return record_.backend->ToStatus((table_.*entry)(native_, args...));
    } else {
      return (table_.*entry)(native_, args...);
    }
  }

  // Like Call(), for an entry whose last parameter receives a T.
  template <typename T, typename Entry, typename... Args>
  absl::StatusOr<T> Get(Entry accel_plugin::* entry, Args... args) const {
    T result = {};
    if (absl::Status status = Call(entry, args..., &result); !status.ok()) {
      return status;
    }
    return result;
  }

  // Calls `entry`, which waits for the work of `object`. The work has ended
  // even if this fails: a failed call is retried, and a second failure means a
  // lost device.
  template <typename Entry, typename Object>
  absl::Status CallAndWait(Entry accel_plugin::* entry, Object object) const {
    absl::Status status = Call(entry, object);
    if (!status.ok()) Call(entry, object).IgnoreError();
    return status;
  }

  // Returns whether the plugin has the optional `entry`.
  template <typename Entry>
  bool Has(Entry accel_plugin::* entry) const {
    return table_.*entry != nullptr;
  }
  accel_native_device native() const { return native_; }

  // Returns the vendor's handles of the device and of `stream`, which may be
  // null.
  absl::StatusOr<accel_native_handles> GetNativeHandles(
      accel_native_stream stream) const;

  // Returns the error for a call that needs `capability`, which this device
  // lacks.
  absl::Status MakeUnsupportedError(const char* capability) const;

  // Returns cached memory and streams to the driver.
  virtual void Trim();

 private:
  template <typename T, typename... Candidates>
  static constexpr bool kIsOneOf = (std::is_same_v<T, Candidates> || ...);

  // Whether `Entry` is the type of an entry that creates a resource, for which
  // a driver may open a file. Commands and events are too frequent to check.
  template <typename Entry>
  static constexpr bool kMayOpenDescriptors = kIsOneOf<
      Entry, decltype(accel_plugin::allocate),
      decltype(accel_plugin::create_stream),
      decltype(accel_plugin::load_module), decltype(accel_plugin::reserve),
      decltype(accel_plugin::create_physical), decltype(accel_plugin::map),
      decltype(accel_plugin::set_access),
      decltype(accel_plugin::import_semaphore),
      decltype(accel_plugin::export_physical),
      decltype(accel_plugin::import_physical),
      decltype(accel_plugin::register_host),
      decltype(accel_plugin::enable_peer), decltype(accel_plugin::create_graph),
      decltype(accel_plugin::create_graph_with_attributes)>;

  static inline std::atomic<size_t> count_ = 0;
  static inline AtomicDeviceSet ever_opened_;

  const DeviceRecord& record_;
  const accel_native_device native_;
  // Copies, which save every command a dependent load.
  const accel_plugin table_;
  const accel_device_properties properties_;
  const accel_device_traits traits_;

  Factory factory_ = nullptr;
  NativeStreamCache stream_cache_{*this};
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_DEVICE_DEVICE_H_
