#include "accel/runtime/module/shared_module.h"

#include <memory>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/runtime/address/address_space.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/module/module.h"
#include "accel/runtime/queue/out_of_memory.h"
#include "accel/runtime/queue/reclaimer.h"
#include "accel/support/mutex.h"
#include "accel/support/status.h"
#include "accel/types.h"

namespace accel::core {
namespace {

// The memory of a module's variable. Deferred commands and other devices can
// use it after the module's launches have finished, so it too keeps the module
// loaded.
class Global final : public MemoryObject {
 public:
  Global(std::shared_ptr<Device> device, std::shared_ptr<Module> module,
         Interval bytes)
      : MemoryObject(std::move(device), ACCEL_MEMORY_DEVICE, Type::kBuffer,
                     ToPointer(bytes.begin), bytes.size(), bytes.size()),
        module_(std::move(module)) {}

  ~Global() { AddressSpace::Get().Erase(*this); }

 private:
  const std::shared_ptr<Module> module_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<SharedModule>> SharedModule::Load(
    const std::shared_ptr<Device>& device, const accel_module_desc& desc) {
  std::shared_ptr<Module> module;
  ACCEL_RETURN_IF_ERROR(AllocateOrReclaim(*device, [&]() -> absl::Status {
    ACCEL_ASSIGN_OR_RETURN(module, Module::Load(*device, desc));
    return absl::OkStatus();
  }));
  return std::shared_ptr<SharedModule>(new SharedModule(
      MakeReclaimed<Reference>(*device, device, std::move(module))));
}

SharedModule::SharedModule(std::shared_ptr<Reference> reference)
    : reference_(std::move(reference)) {}

SharedModule::~SharedModule() {
  for (const auto& [address, global] : globals_) {
    AddressSpace::Get().MarkFreed(*global);
  }
}

absl::StatusOr<Interval> SharedModule::GetGlobal(const std::string& name) {
  ACCEL_ASSIGN_OR_RETURN(const Interval bytes, module().FindVariable(name));
  const MutexLock lock(mutex_);
  if (bytes.size() == 0 || globals_.contains(bytes.begin)) return bytes;
  const auto& [device, module] = *reference_;
  const auto global = MakeReclaimed<Global>(*device, device, module, bytes);
  AddressSpace::Get().Insert(*global);
  globals_.emplace(bytes.begin, global);
  return bytes;
}

}  // namespace accel::core
