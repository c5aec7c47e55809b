#ifndef ACCEL_RUNTIME_DEVICE_BACKEND_H_
#define ACCEL_RUNTIME_DEVICE_BACKEND_H_

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/optimization.h"
#include "absl/status/status.h"
#include "accel/plugin.h"

namespace accel::core {

class Backend;

// Devices with equal ids share pinned memory and events.
enum class DriverId : uint64_t {};

// Returns the next ordinal from 1 to 63, wrapping around. Cleanup thread 0 is
// for objects that belong to no device.
size_t AllocateDeviceOrdinal();

// A device that a backend found. Lives until the process ends.
struct DeviceRecord {
  DriverId driver() const {
    return DriverId{uint64_t{location.backend} << 32 | traits.driver};
  }

  const Backend* backend = nullptr;
  // Such as "hip:0".
  std::string id;
  accel_location location;
  accel_device_info info;
  accel_device_traits traits;
  // The user's context, if the device is opened in one.
  void* context = nullptr;
  // Selects the device's bit in a DeviceSet, its reclaimer and its cleanup
  // thread. Beyond 63 records, several share one, and so wait for each other.
  size_t ordinal = AllocateDeviceOrdinal();
};

// One plugin, loaded and started on first use and never unloaded.
class Backend {
 public:
  // The first of `files` that loads provides the backend. With none, the
  // backend is one that ACCEL_BACKENDS names and no plugin provides.
  Backend(uint32_t ordinal, std::string name, std::vector<std::string> files)
      : ordinal_(ordinal), name_(std::move(name)), files_(std::move(files)) {}

  const std::string& name() const { return name_; }
  bool has_plugin() const { return !files_.empty(); }

  // These start the backend. One that cannot start has no devices, and its info
  // gives the reason.
  const accel_backend_info& info();
  const std::deque<DeviceRecord>& devices();

  const accel_plugin& table() const { return table_; }

  // Returns true if it was an ancestor of this process that started the
  // backend. Requires that the backend has started.
  bool WasStartedBeforeFork() const;

  // Converts the result of a call into the table. Call it on the same thread.
  absl::Status ToStatus(accel_code code) const {
    return ABSL_PREDICT_TRUE(code == ACCEL_OK) ? absl::OkStatus()
                                               : MakePluginError(code);
  }

 private:
  void Start();
  absl::Status Load(const std::string& file);
  absl::Status FindDevices();
  absl::Status MakePluginError(accel_code code) const;

  const uint32_t ordinal_;
  const std::string name_;
  const std::vector<std::string> files_;

  std::once_flag started_;
  pid_t starting_process_ = 0;
  accel_plugin table_ = {};
  accel_backend_info info_;
  std::string failure_;
  std::deque<DeviceRecord> devices_;
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_DEVICE_BACKEND_H_
