#include "backends/level_zero/module.h"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "accel/image/elf.h"
#include "accel/image/spirv/spirv.h"
#include "accel/support/status.h"
#include "accel/types.h"
#include "backends/level_zero/gpu.h"
#include "backends/level_zero/kernel.h"
#include "backends/level_zero/loader.h"
#include "backends/level_zero/trap_flag.h"

namespace accel::level_zero {
namespace {

// Without it, a kernel's offsets into a buffer silently wrap at 4 GiB.
constexpr char kLargeBuffersFlag[] = "-ze-opt-greater-than-4GB-buffer-required";
// Without it, the driver cannot look up a variable.
constexpr char kExportVariablesFlag[] = "-ze-take-global-address";
// Without it, float division and square roots are approximate, unlike CUDA's.
constexpr char kRoundingFlag[] = "-cl-fp32-correctly-rounded-divide-sqrt";

constexpr uint16_t kElfMachineIntelGt = 205;
// The machine type that compilers before 2023 wrote.
constexpr uint16_t kElfMachineNone = 0;

template <typename Map>
std::string JoinKeys(const Map& map) {
  if (map.empty()) return "none";
  return absl::StrJoin(map, ", ", [](std::string* out, const auto& entry) {
    absl::StrAppend(out, entry.first);
  });
}

absl::Status CheckNative(std::string_view image) {
  if (CheckElf(image, kElfMachineNone).ok()) return absl::OkStatus();
  return CheckElf(image, kElfMachineIntelGt);
}

// Intel's compiler aborts the process on a malformed module.
absl::StatusOr<SpirvModule> CheckSpirv(
    std::string_view image, std::span<const accel_constant> constants) {
  if (image.size() > UINT32_MAX) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "the SPIR-V is %d bytes and the limit is %d", image.size(),
                     UINT32_MAX);
  }
  ACCEL_ASSIGN_OR_RETURN(SpirvModule spirv, ParseSpirv(image));
  for (const accel_constant& constant : constants) {
    if (!spirv.constants.contains(constant.id)) {
      return MakeError(ACCEL_INVALID_ARGUMENT,
                       "the module has no constant %d; it has %s", constant.id,
                       JoinKeys(spirv.constants));
    }
  }
  return spirv;
}

std::string ReadLog(ze_module_build_log_handle_t log) {
  size_t size = 0;
  if (log == nullptr ||
      ze.zeModuleBuildLogGetString(log, &size, nullptr) != ZE_RESULT_SUCCESS) {
    return "";
  }
  std::string text(size, '\0');
  ze.zeModuleBuildLogGetString(log, &size, text.data());
  text.resize(std::strlen(text.c_str()));
  return text;
}

absl::StatusOr<ze_module_handle_t> Build(const Gpu& gpu,
                                         ze_context_handle_t context,
                                         const accel_module_desc& desc,
                                         bool has_variables) {
  // The driver reads as many bytes of a value as the module declares, and each
  // of these has eight.
  std::vector<uint32_t> ids;
  std::vector<const void*> values;
  for (const auto& constant : std::span(desc.constants, desc.constant_count)) {
    ids.push_back(constant.id);
    values.push_back(&constant.value);
  }
  const ze_module_constants_t constants = {
      .numConstants = static_cast<uint32_t>(ids.size()),
      .pConstantIds = ids.data(),
      .pConstantValues = values.data()};

  std::string flags = absl::StrCat(kLargeBuffersFlag, " ", kRoundingFlag, " ",
                                   desc.build_flags);
  if (has_variables) absl::StrAppend(&flags, " ", kExportVariablesFlag);
  const ze_module_desc_t native = {
      .format = desc.format == ACCEL_MODULE_SPIRV ? ZE_MODULE_FORMAT_IL_SPIRV
                                                  : ZE_MODULE_FORMAT_NATIVE,
      .inputSize = desc.image_size,
      .pInputModule = static_cast<const uint8_t*>(desc.image),
      .pBuildFlags = flags.c_str(),
      .pConstants = ids.empty() ? nullptr : &constants};

  ze_module_handle_t module = nullptr;
  ze_module_build_log_handle_t log = nullptr;
  const absl::Status status =
      ACCEL_ZE(zeModuleCreate, context, gpu.handle, &native, &module, &log);
  // The driver returns a log on success too.
  const UniqueHandle<ze_module_build_log_handle_t> owned_log(
      log, ze.zeModuleBuildLogDestroy);
  if (status.ok()) return module;
  const std::string text = ReadLog(log);
  return absl::Status(
      status.code(),
      absl::StrCat(status.message(), text.empty() ? "" : "\n", text));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Module>> Module::Load(
    const Gpu& gpu, ze_context_handle_t context,
    const accel_module_desc& desc) {
  const std::string_view image(static_cast<const char*>(desc.image),
                               desc.image_size);
  std::optional<SpirvModule> spirv;
  if (desc.format == ACCEL_MODULE_SPIRV) {
    ACCEL_ASSIGN_OR_RETURN(
        spirv, CheckSpirv(image, {desc.constants, desc.constant_count}));
  } else {
    ACCEL_RETURN_IF_ERROR(CheckNative(image));
  }
  const bool has_variables = spirv.has_value() && !spirv->variables.empty();
  ACCEL_ASSIGN_OR_RETURN(ze_module_handle_t handle,
                         Build(gpu, context, desc, has_variables));
  return std::unique_ptr<Module>(new Module(handle, std::move(spirv)));
}

absl::StatusOr<Kernel*> Module::CreateKernel(const Gpu& gpu,
                                             TrapFlag& trap_flag,
                                             const char* name) {
  const std::vector<SpirvParameter>* parameters = nullptr;
  if (spirv_) {
    const auto found = spirv_->kernels.find(name);
    if (found == spirv_->kernels.end()) {
      return MakeError(ACCEL_NOT_FOUND,
                       "the module has no kernel %s; it has %s", name,
                       JoinKeys(spirv_->kernels));
    }
    parameters = &found->second;
  }
  ACCEL_ASSIGN_OR_RETURN(
      std::unique_ptr<Kernel> kernel,
      Kernel::Create(gpu, trap_flag, handle_.get(), name, parameters));
  return kernels_.emplace_back(std::move(kernel)).get();
}

absl::StatusOr<std::span<std::byte>> Module::GetGlobal(const char* name) const {
  size_t size = 0;
  void* data = nullptr;
  const absl::Status status =
      ACCEL_ZE(zeModuleGetGlobalPointer, handle_.get(), name, &size, &data);
  // Intel's driver reports an unknown name as an invalid argument.
  if (absl::IsInvalidArgument(status)) {
    return absl::NotFoundError(status.message());
  }
  ACCEL_RETURN_IF_ERROR(status);
  return std::span(static_cast<std::byte*>(data), size);
}

}  // namespace accel::level_zero
