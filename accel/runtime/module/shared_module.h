// The module behind a user's handle.

#ifndef ACCEL_RUNTIME_MODULE_SHARED_MODULE_H_
#define ACCEL_RUNTIME_MODULE_SHARED_MODULE_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "accel/runtime/address/address_space.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/module/module.h"
#include "accel/support/mutex.h"
#include "accel/types.h"

namespace accel::core {

// Keeps its device open. Destroying it never blocks: the module is unloaded
// once the commands that use its kernels or variables have finished.
class SharedModule {
 public:
  static absl::StatusOr<std::shared_ptr<SharedModule>> Load(
      const std::shared_ptr<Device>& device, const accel_module_desc& desc);

  SharedModule(const SharedModule&) = delete;
  SharedModule& operator=(const SharedModule&) = delete;
  ~SharedModule();

  Module& module() const { return *reference_->module; }

  // Returns the addresses of the variable `name`, which commands accept as
  // device memory until this object is destroyed.
  absl::StatusOr<Interval> GetGlobal(const std::string& name);

 private:
  struct Reference {
    std::shared_ptr<Device> device;
    std::shared_ptr<Module> module;
  };

  explicit SharedModule(std::shared_ptr<Reference> reference);

  // The reclaimer destroys it.
  const std::shared_ptr<Reference> reference_;

  Mutex mutex_;
  // By first address.
  absl::flat_hash_map<uintptr_t, std::shared_ptr<MemoryObject>> globals_
      ABSL_GUARDED_BY(mutex_);
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_MODULE_SHARED_MODULE_H_
