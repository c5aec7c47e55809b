#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "accel/accel.h"
#include "accel/plugin.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/api/entry.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/module/kernel.h"
#include "accel/runtime/module/launch.h"
#include "accel/runtime/module/occupancy.h"
#include "accel/runtime/module/shared_module.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

// A kernel keeps its module alive.
absl::StatusOr<std::shared_ptr<const Kernel>> ShareKernel(
    const std::shared_ptr<SharedModule>& module, const char* name) {
  ACCEL_RETURN_IF_ERROR(CheckNotNull(name, "name"));
  ACCEL_ASSIGN_OR_RETURN(const Kernel* kernel,
                         module->module().GetKernel(name));
  return std::shared_ptr<const Kernel>(module, kernel);
}

absl::StatusOr<void*> GetNativeKernel(const Kernel& kernel) {
  const Device& device = *kernel.device;
  if (!device.Has(&accel_plugin::get_native_kernel)) {
    return MakeError(ACCEL_UNIMPLEMENTED,
                     "the plugin of %s has no native kernel handles",
                     device.id());
  }
  return device.Get<void*>(&accel_plugin::get_native_kernel, kernel.native);
}

}  // namespace

extern "C" {

accel_code accel_module_load(accel_device device, const accel_module_desc* desc,
                             accel_module* module) {
  return EnterWith("LoadModule", devices, device, [&](const auto& self) {
    ACCEL_RETURN_IF_ERROR(CheckNotNull(desc, "desc"));
    return modules.Insert(module,
                          [&] { return SharedModule::Load(self, *desc); });
  });
}

accel_code accel_module_destroy(accel_module module) {
  return Destroy(modules, module);
}

accel_code accel_module_get_build_log(accel_module module, const char** log) {
  return EnterWith("GetBuildLog", modules, module, [&](const auto& self) {
    return Output(log, [&] { return self->module().build_log().c_str(); });
  });
}

accel_code accel_module_list_kernels(accel_module module,
                                     const char* const** names, size_t* count) {
  return EnterWith("ListKernels", modules, module, [&](const auto& self) {
    return Output(count, [&]() -> absl::StatusOr<size_t> {
      ACCEL_RETURN_IF_ERROR(CheckNotNull(static_cast<void*>(names), "names"));
      ACCEL_ASSIGN_OR_RETURN(const auto list, self->module().ListKernels());
      *names = list.data();
      return list.size();
    });
  });
}

accel_code accel_module_get_kernel(accel_module module, const char* name,
                                   accel_kernel* kernel) {
  return EnterWith("GetKernel", modules, module, [&](const auto& self) {
    return kernels.Emplace(kernel, [&](KernelDevice& slot) {
      auto found = ShareKernel(self, name);
      if (found.ok()) slot.device = (*found)->device;
      return found;
    });
  });
}

accel_code accel_module_get_global(accel_module module, const char* name,
                                   void** data, size_t* size) {
  return EnterWith("GetGlobal", modules, module, [&](const auto& self) {
    ACCEL_RETURN_IF_ERROR(CheckNotNull(name, "name"));
    ACCEL_RETURN_IF_ERROR(CheckNotNull(data, "data"));
    return Output(size, [&]() -> absl::StatusOr<size_t> {
      ACCEL_ASSIGN_OR_RETURN(const Interval bytes, self->GetGlobal(name));
      *data = ToPointer(bytes.begin);
      return bytes.size();
    });
  });
}

accel_code accel_kernel_destroy(accel_kernel kernel) {
  return Destroy(kernels, kernel);
}

accel_code accel_kernel_get_info(accel_kernel kernel,
                                 const accel_kernel_info** info) {
  return EnterWith("GetInfo", kernels, kernel, [&](const auto& self) {
    return Output(info, [&] { return &self->info; });
  });
}

accel_code accel_kernel_get_occupancy(accel_kernel kernel,
                                      const accel_launch_config* config,
                                      const accel_launch_attributes* attributes,
                                      accel_occupancy* occupancy) {
  return EnterWith("GetOccupancy", kernels, kernel, [&](const auto& self) {
    ACCEL_RETURN_IF_ERROR(CheckNotNull(config, "config"));
    return Output(occupancy,
                  [&] { return GetOccupancy(*self, *config, attributes); });
  });
}

accel_code accel_kernel_suggest_block_threads(accel_kernel kernel,
                                              size_t shared_memory,
                                              size_t shared_memory_per_thread,
                                              uint32_t* block_threads) {
  return EnterWith("SuggestBlockThreads", kernels, kernel,
                   [&](const auto& self) {
                     return Output(block_threads, [&] {
                       return FindBestBlockThreads(*self, shared_memory,
                                                   shared_memory_per_thread);
                     });
                   });
}

accel_code accel_kernel_get_native(accel_kernel kernel, void** handle) {
  return EnterWith("GetNative", kernels, kernel, [&](const auto& self) {
    return Output(handle, [&] { return GetNativeKernel(*self); });
  });
}

}  // extern "C"
}  // namespace accel::core
