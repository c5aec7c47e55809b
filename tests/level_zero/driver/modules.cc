// Modules, kernels and launches. A module is built at its first launch.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "accel/image/spirv/spirv.h"
#include "tests/level_zero/driver/engine.h"
#include "tests/level_zero/driver/executor.h"
#include "tests/level_zero/driver/memory.h"
#include "tests/level_zero/driver/state.h"
#include "tests/level_zero/driver/variables.h"

namespace accel::level_zero::fake_driver {
namespace {

using Kind = SpirvParameter::Kind;

struct BuildLog : Object {
  std::string text;
};

// `use_count` counts its kernels.
struct Module : Object {
  std::shared_ptr<const Program> program;
  SpirvModule spirv;
  bool large_buffers = false;
  bool exports_variables = false;
  Device* device = nullptr;
  // Those that have been looked up.
  std::map<std::string, Allocation*> variables;
};

struct Kernel : Object {
  Module* module = nullptr;
  Dispatch next;
  uint32_t indirect_access = 0;
  // 0 if any size is allowed.
  uint32_t required_subgroup_size = 0;
  // The thread that has set an argument or the group size, and not launched
  // yet.
  std::thread::id updating_thread;
};

Kernel& GetKernelForUpdate(ze_kernel_handle_t handle) {
  Kernel& kernel = Get<Kernel>(handle);
  const std::thread::id self = std::this_thread::get_id();
  const std::thread::id previous = std::exchange(kernel.updating_thread, self);
  Require(previous == self || previous == std::thread::id(),
          "two threads prepare launches of one kernel at once");
  return kernel;
}

// Returns the SubgroupSize execution mode of the entry point `name`, or 0.
uint32_t FindRequiredSubgroupSize(const std::string& spirv,
                                  const std::string& name) {
  constexpr uint32_t kOpEntryPoint = 15;
  constexpr uint32_t kOpExecutionMode = 16;
  constexpr uint32_t kSubgroupSize = 35;
  std::vector<uint32_t> words(spirv.size() / 4);
  std::memcpy(words.data(), spirv.data(), spirv.size());
  uint32_t id = 0;
  for (size_t i = 5; i < words.size(); i += words[i] >> 16) {
    const uint32_t opcode = words[i] & 0xFFFF;
    if (opcode == kOpEntryPoint && name == &spirv[4 * (i + 3)]) {
      id = words[i + 2];
    } else if (opcode == kOpExecutionMode && words[i + 1] == id &&
               words[i + 2] == kSubgroupSize) {
      return words[i + 3];
    }
  }
  return 0;
}

// Whether each subgroup has consecutive threads, counted x first. An old driver
// takes the first order of dimensions that the hardware can generate.
bool HasConsecutiveSubgroups(const std::array<size_t, 3>& size,
                             size_t subgroup_size) {
  constexpr std::array<size_t, 3> kOrders[] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2},
                                               {2, 0, 1}, {1, 2, 0}, {2, 1, 0}};
  if (GetDriverProfile().release >= 2409) return true;
  for (const auto [first, second, third] : kOrders) {
    if (!std::has_single_bit(size[first]) ||
        !std::has_single_bit(size[second])) {
      continue;
    }
    const auto get_linear_id = [&](size_t thread) {
      std::array<size_t, 3> id;
      id[first] = thread % size[first];
      id[second] = thread / size[first] % size[second];
      id[third] = thread / size[first] / size[second];
      return id[0] + size[0] * (id[1] + size[1] * id[2]);
    };
    for (size_t i = 0; i < size[0] * size[1] * size[2]; ++i) {
      const size_t lane = i % subgroup_size;
      if (get_linear_id(i) != get_linear_id(i - lane) + lane) return false;
    }
    return true;
  }
  return true;
}

// Validates each allocation that a word of `argument` points to, and adds it to
// the objects that `command` uses.
void TrackArgumentMemory(const Kernel& kernel, const Argument& argument,
                         Command& command) {
  for (size_t offset = 0; offset + 8 <= argument.bytes.size(); offset += 8) {
    void* pointer = nullptr;
    std::memcpy(static_cast<void*>(&pointer), &argument.bytes[offset], 8);
    Allocation* allocation = FindAllocation(pointer);
    if (allocation == nullptr) continue;
    const uint32_t flag = allocation->device == nullptr ? 1 : 2;
    Require(
        argument.kind == Kind::kPointer || (kernel.indirect_access & flag) != 0,
        "a pointer inside a struct needs indirect access");
    Require(allocation->size <= UINT32_MAX || kernel.module->large_buffers,
            "a kernel's offsets wrap at 4 GiB without the build flag");
    Require(allocation->resident, "a kernel may reach memory not resident");
    command.used_objects.push_back(allocation);
  }
}

}  // namespace

ze_result_t zeModuleCreate(ze_context_handle_t, ze_device_handle_t device,
                           const ze_module_desc_t* desc,
                           ze_module_handle_t* created,
                           ze_module_build_log_handle_t* log) {
  RequireType(*desc, 0x1b);
  std::string& text = Create<BuildLog>(log).text;
  if (desc->pNext != nullptr) return ZE_RESULT_ERROR_INVALID_ARGUMENT;
  std::string_view image(reinterpret_cast<const char*>(desc->pInputModule),
                         desc->inputSize);
  const std::string flags = desc->pBuildFlags ? desc->pBuildFlags : "";
  if (desc->format != 0) {
    // A native image here is an ELF header and then SPIR-V.
    const size_t start = image.find("\x03\x02\x23\x07");
    if (start == image.npos) return ZE_RESULT_ERROR_INVALID_NATIVE_BINARY;
    image.remove_prefix(start);
  }

  Program program = {std::string(image), {}};
  auto spirv = ParseSpirv(program.spirv);
  Require(spirv.ok(), "malformed SPIR-V makes the compiler end the process");
  GetState().last_build_flags = flags;
  if (flags.contains("-no-such-option")) {
    text = "unknown option -no-such-option";
    return ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
  }
  const ze_module_constants_t* constants = desc->pConstants;
  for (uint32_t i = 0; constants && i < constants->numConstants; ++i) {
    const auto declared = spirv->constants.find(constants->pConstantIds[i]);
    if (declared == spirv->constants.end()) {
      return ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
    }
    program.constants[declared->first].assign(
        static_cast<const char*>(constants->pConstantValues[i]),
        declared->second);
  }

  AddAddressKernels(*spirv, program);

  Module& module = Create<Module>(created);
  module.device = &GetDevice(device);
  module.exports_variables =
      desc->format != 0 || flags.contains("-ze-take-global-address");
  module.program = std::make_shared<Program>(std::move(program));
  module.spirv = *std::move(spirv);
  // The author of a native image is responsible for its offsets.
  module.large_buffers =
      desc->format != 0 ||
      flags.contains("-ze-opt-greater-than-4GB-buffer-required");
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeModuleDestroy(ze_module_handle_t module) {
  for (const auto& [name, allocation] : Get<Module>(module).variables) {
    RemoveAllocation(*allocation);
  }
  return Destroy(module);
}

ze_result_t zeModuleGetGlobalPointer(ze_module_handle_t handle,
                                     const char* name, size_t* size,
                                     void** data) {
  Module& module = Get<Module>(handle);
  const auto variable = module.spirv.variables.find(name);
  if (!module.exports_variables || variable == module.spirv.variables.end()) {
    return ZE_RESULT_ERROR_INVALID_ARGUMENT;
  }
  Allocation*& allocation = module.variables[name];
  if (allocation == nullptr) {
    allocation = &AddAllocation(FindVariableAddress(module.program, name),
                                variable->second.size, module.device);
    allocation->resident = true;
  }
  *size = allocation->size;
  *data = allocation->base;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeModuleBuildLogGetString(ze_module_build_log_handle_t log,
                                      size_t* size, char* out) {
  const std::string& text = Get<BuildLog>(log).text;
  *size = text.size() + 1;
  if (out != nullptr) std::memcpy(out, text.c_str(), *size);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeModuleBuildLogDestroy(ze_module_build_log_handle_t log) {
  return Destroy(log);
}

ze_result_t zeKernelCreate(ze_module_handle_t handle,
                           const ze_kernel_desc_t* desc,
                           ze_kernel_handle_t* created) {
  RequireType(*desc, 0x1d);
  Module& module = Get<Module>(handle);
  const auto found = module.spirv.kernels.find(desc->pKernelName);
  if (found == module.spirv.kernels.end()) {
    return ZE_RESULT_ERROR_INVALID_KERNEL_NAME;
  }
  ++module.use_count;
  Kernel& kernel = Create<Kernel>(created);
  kernel.module = &module;
  kernel.next.program = module.program;
  kernel.next.kernel = found->first;
  kernel.required_subgroup_size =
      FindRequiredSubgroupSize(module.program->spirv, found->first);
  for (const SpirvParameter& parameter : found->second) {
    kernel.next.arguments.push_back({.kind = parameter.kind});
  }
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeKernelDestroy(ze_kernel_handle_t kernel) {
  --Get<Kernel>(kernel).module->use_count;
  return Destroy(kernel);
}

ze_result_t zeKernelGetProperties(ze_kernel_handle_t kernel,
                                  ze_kernel_properties_t* properties) {
  RequireType(*properties, 0x1e);
  properties->numKernelArgs = Get<Kernel>(kernel).next.arguments.size();
  properties->requiredSubgroupSize = Get<Kernel>(kernel).required_subgroup_size;
  properties->maxSubgroupSize = 16;
  properties->maxNumSubgroups = kMaxGroupSize / 16;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeKernelSetIndirectAccess(ze_kernel_handle_t kernel,
                                      uint32_t flags) {
  Get<Kernel>(kernel).indirect_access = flags;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeKernelSetGroupSize(ze_kernel_handle_t kernel, uint32_t x,
                                 uint32_t y, uint32_t z) {
  const uint64_t threads = uint64_t{x} * y * z;
  if (threads == 0) return ZE_RESULT_ERROR_INVALID_ARGUMENT;
  if (threads > kMaxGroupSize) {
    return ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION;
  }
  GetKernelForUpdate(kernel).next.group_size = {x, y, z};
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeKernelSetArgumentValue(ze_kernel_handle_t handle, uint32_t index,
                                     size_t size, const void* value) {
  Kernel& kernel = GetKernelForUpdate(handle);
  const auto& parameters = kernel.module->spirv.kernels.at(kernel.next.kernel);
  Require(index < parameters.size(), "an argument has no parameter");
  Argument& argument = kernel.next.arguments[index];
  argument.size = size;
  if (argument.kind == Kind::kSharedMemory) {
    Require(value == nullptr && size <= kMaxSharedMemory,
            "shared memory is an argument with a size and no value");
  } else {
    Require(size == parameters[index].size,
            "an argument of the wrong size is accepted and misread");
    argument.bytes.assign(static_cast<const char*>(value), size);
  }
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListAppendLaunchKernel(ze_command_list_handle_t list,
                                            ze_kernel_handle_t handle,
                                            const ze_group_count_t* groups,
                                            ze_event_handle_t signal,
                                            uint32_t count,
                                            ze_event_handle_t* waits) {
  Require(Get<CommandList>(list).group == kComputeGroup,
          "a copy engine runs no kernels");
  Kernel& kernel = GetKernelForUpdate(handle);
  kernel.updating_thread = {};
  Dispatch dispatch = kernel.next;
  dispatch.global_size = {dispatch.group_size[0] * groups->groupCountX,
                          dispatch.group_size[1] * groups->groupCountY,
                          dispatch.group_size[2] * groups->groupCountZ};
  for (size_t threads : dispatch.global_size) {
    Require(threads > 0 && threads <= UINT32_MAX,
            "a launch has 1 to 2^32 - 1 threads in each dimension");
  }
  Require(kernel.required_subgroup_size == 0 ||
              HasConsecutiveSubgroups(dispatch.group_size,
                                      kernel.required_subgroup_size),
          "the threads of a subgroup are not numbered x first");
  Command command = {.used_objects = {&kernel}};
  for (const Argument& argument : dispatch.arguments) {
    Require(argument.size > 0, "a kernel is launched with an argument unset");
    TrackArgumentMemory(kernel, argument, command);
  }
  command.run = [dispatch = std::move(dispatch)] { Execute(dispatch); };
  return Append(list, std::move(command), signal, {waits, count});
}

ze_result_t zeKernelSuggestMaxCooperativeGroupCount(ze_kernel_handle_t handle,
                                                    uint32_t* count) {
  Kernel& kernel = GetKernelForUpdate(handle);
  kernel.updating_thread = {};
  Require(kernel.next.group_size[0] != 0,
          "the group size is set before this query: else the driver aborts");
  for (const Argument& argument : kernel.next.arguments) {
    Require(argument.kind != Kind::kSharedMemory || argument.size > 0,
            "shared memory is set before this query, which counts it");
  }
  *count = kMaxCooperativeGroups;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListAppendLaunchCooperativeKernel(
    ze_command_list_handle_t list, ze_kernel_handle_t kernel,
    const ze_group_count_t* groups, ze_event_handle_t signal, uint32_t count,
    ze_event_handle_t* waits) {
  Require(!Get<CommandList>(list).recording.has_value(),
          "a regular list has no cooperative launch: it cannot mix the kinds");
  Require(uint64_t{groups->groupCountX} * groups->groupCountY *
                  groups->groupCountZ <=
              kMaxCooperativeGroups,
          "every group of a cooperative launch is resident: else it hangs");
  return zeCommandListAppendLaunchKernel(list, kernel, groups, signal, count,
                                         waits);
}

}  // namespace accel::level_zero::fake_driver
