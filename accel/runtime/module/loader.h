// Loads a module of any format into a device's driver.

#ifndef ACCEL_RUNTIME_MODULE_LOADER_H_
#define ACCEL_RUNTIME_MODULE_LOADER_H_

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "accel/image/metadata.h"
#include "accel/plugin.h"
#include "accel/runtime/device/device.h"

namespace accel::core {

inline constexpr size_t kMaxImageSize = size_t{2} << 30;

struct LoadedImage {
  struct Free {
    void operator()(char* bytes) const { std::free(bytes); }
  };

  std::string_view bytes() const { return {padded.get(), size}; }

  // The caller unloads it.
  accel_native_module native = nullptr;
  // Some drivers keep reading it.
  std::unique_ptr<char, Free> padded;
  size_t size = 0;
  std::string build_log = {};
  ModuleMetadata metadata = {};
};

absl::StatusOr<LoadedImage> LoadImage(Device& device,
                                      const accel_module_desc& desc);

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_MODULE_LOADER_H_
