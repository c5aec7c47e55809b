#ifndef ACCEL_RUNTIME_MODULE_MODULE_H_
#define ACCEL_RUNTIME_MODULE_MODULE_H_

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/container/node_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/plugin.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/module/kernel.h"
#include "accel/runtime/module/loader.h"
#include "accel/runtime/module/name_index.h"
#include "accel/support/mutex.h"

namespace accel::core {

// An image that a driver has loaded. It does not keep its device open, so that
// the device's state can own one; see SharedModule.
class Module {
 public:
  static absl::StatusOr<std::unique_ptr<Module>> Load(
      Device& device, const accel_module_desc& desc);

  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();

  const std::string& build_log() const { return image_.build_log; }

  // Returns the kernels' symbols, which live as long as the module.
  absl::StatusOr<std::span<const char* const>> ListKernels();

  // Returns the kernel called `name`, as accel_module_get_kernel describes. It
  // lives as long as the module.
  absl::StatusOr<const Kernel*> GetKernel(const std::string& name);

  // Returns the addresses of the variable `name`: a symbol or a C++ name.
  absl::StatusOr<Interval> FindVariable(const std::string& name);

 private:
  Module(Device& device, LoadedImage image)
      : device_(device), image_(std::move(image)) {}

  absl::Status ReadSymbols() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<const Kernel*> FindBySymbol(const std::string& symbol)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  // Returns the symbol of the kernel that has the C++ name `name`.
  absl::StatusOr<std::string> FindKernelSymbol(const std::string& name)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<Interval> FindVariableBySymbol(const std::string& symbol)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Device& device_;
  const LoadedImage image_;

  Mutex mutex_;
  // By symbol, or by a name with a parameter list.
  absl::node_hash_map<std::string, Kernel> kernels_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::string> symbols_ ABSL_GUARDED_BY(mutex_);
  std::vector<const char*> symbol_pointers_ ABSL_GUARDED_BY(mutex_);
  // Each is built for the first name that is not a symbol.
  std::optional<NameIndex> kernel_index_ ABSL_GUARDED_BY(mutex_);
  std::optional<NameIndex> variable_index_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_MODULE_MODULE_H_
