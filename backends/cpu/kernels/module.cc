#include "backends/cpu/kernels/module.h"

#include <dlfcn.h>

#include <algorithm>
#include <span>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "accel/image/cpp_name.h"
#include "accel/image/elf.h"
#include "accel/support/status.h"
#include "backends/cpu/kernels/block_runner.h"
#include "backends/cpu/kernels/direct_loader.h"
#include "backends/cpu/kernels/system_loader.h"

namespace accel::cpu {
namespace {

constexpr char kModuleSymbol[] = "accel_cpu_module";

absl::StatusOr<std::shared_ptr<std::byte>> LoadImage(std::string_view image,
                                                     const Elf& elf) {
  // Images name no library, so that they load under any version of glibc.
  if (dlopen("libm.so.6", RTLD_NOW | RTLD_GLOBAL) == nullptr) {
    return absl::InternalError(dlerror());
  }
  if (std::shared_ptr<std::byte> base = LoadDirectly(image, elf)) return base;
  // The compiler calls this library for __int128, _Float16 and integer powers.
  dlopen("libgcc_s.so.1", RTLD_NOW | RTLD_GLOBAL);
  return LoadWithDlopen(image);
}

// Returns the address of the exported symbol `name` in `elf`, which is loaded
// at `base`, or null.
template <typename T>
T* FindExport(const Elf& elf, std::byte* base, std::string_view name) {
  const std::span<const ElfSymbol> symbols = GetDynamicSymbols(elf);
  const auto symbol = std::ranges::find(symbols, name, &ElfSymbol::name);
  return symbol != symbols.end() && symbol->header.st_shndx != SHN_UNDEF
             ? reinterpret_cast<T*>(base + symbol->header.st_value)
             : nullptr;
}

// Returns the prefix of the mangled names of the static variables in
// `function`.
std::string GetLocalNamePrefix(std::string_view function) {
  return function.starts_with("_Z")
             ? absl::StrCat("_ZZ", function.substr(2), "E")
             : absl::StrCat("_ZZ", function.size(), function, "E");
}

// Returns the total size of the shared variables whose names start with
// `prefix`.
size_t GetSharedMemorySize(const Elf& elf, std::string_view prefix) {
  // The prelude's own thread-local variables.
  constexpr std::string_view kBuiltIn[] = {"__accel", "threadIdx", "blockIdx",
                                           "blockDim", "gridDim"};
  size_t size = 0;
  for (const ElfSymbol& symbol : elf.symbols) {
    if (ELF64_ST_TYPE(symbol.header.st_info) == STT_TLS &&
        symbol.name.starts_with(prefix) &&
        std::ranges::none_of(kBuiltIn, [&](std::string_view name) {
          return symbol.name.contains(name);
        })) {
      size += symbol.header.st_size;
    }
  }
  return size;
}

// Returns the static shared memory of each of `entry_count` kernels, for an
// image that does not state it. `entry_indices` is keyed by the kernels'
// symbols. Variables that are declared outside every kernel count for each.
std::vector<size_t> EstimateSharedMemorySizes(
    const Elf& elf, const std::map<std::string_view, size_t>& entry_indices,
    size_t entry_count) {
  std::vector<size_t> sizes(entry_count);
  size_t common_size = GetSharedMemorySize(elf, "");
  for (const auto& [name, i] : entry_indices) {
    sizes[i] = GetSharedMemorySize(elf, GetLocalNamePrefix(name));
    common_size -= sizes[i];
  }
  for (size_t& size : sizes) size += common_size;
  return sizes;
}

// Returns the writable variables of `elf`, which is loaded at `base`.
std::map<std::string, std::span<std::byte>> FindVariables(const Elf& elf,
                                                          std::byte* base) {
  std::map<std::string, std::span<std::byte>> variables;
  for (const auto& [symbol, name] : elf.symbols) {
    if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT ||
        symbol.st_shndx >= elf.sections.size()) {
      continue;
    }
    const std::string_view section = elf.sections[symbol.st_shndx].name;
    if (section == ".data" || section == ".bss") {
      variables.emplace(name,
                        std::span(base + symbol.st_value, symbol.st_size));
    }
  }
  return variables;
}

}  // namespace

uint32_t RankTarget(std::string_view target) {
  if (!absl::ConsumePrefix(&target, "x86_64-unknown-linux-gnu--")) return 0;
  if (target.empty() || target == "x86-64") return 1;
  if (target == "x86-64-v2" && __builtin_cpu_supports("x86-64-v2")) return 2;
  if (target == "x86-64-v3" && __builtin_cpu_supports("x86-64-v3")) return 3;
  if (target == "x86-64-v4" && __builtin_cpu_supports("x86-64-v4")) return 4;
  return 0;
}

accel_kernel_info Kernel::GetInfo() const {
  constexpr uint32_t kThreads = KernelLimits::kMaxBlockThreads;
  constexpr size_t kShared = KernelLimits::kMaxSharedMemory;
  const uint32_t bound = entry_.max_block_threads;
  return {
      .max_block_threads = bound == 0 ? kThreads : std::min(bound, kThreads),
      .static_shared_memory = static_shared_memory_,
      .max_dynamic_shared_memory =
          kShared - std::min(static_shared_memory_, kShared),
      .parameters_are_known = true,
      .parameter_count = entry_.parameter_count,
      .parameter_sizes = entry_.parameter_sizes,
  };
}

absl::Status Kernel::RunBlocks(const accel_launch_config& config,
                               const void* const* args, uint64_t first_block,
                               uint64_t end_block,
                               GridBarrier* grid_barrier) const {
  absl::Status status = RunBlocksOnThisThread(entry_, config, args, first_block,
                                              end_block, grid_barrier);
  if (status.ok()) return status;
  return Annotate(status, "kernel " + GetSourceName(symbol_));
}

absl::StatusOr<std::unique_ptr<Module>> Module::Load(
    const accel_module_desc& desc) {
  if (desc.format == ACCEL_MODULE_SPIRV) {
    return absl::UnimplementedError(
        "the cpu backend does not run SPIR-V; load a bundle or source");
  }
  const std::string_view image(static_cast<const char*>(desc.image),
                               desc.image_size);
  ACCEL_ASSIGN_OR_RETURN(const Elf elf, ParseElf(image, EM_X86_64));
  // Checked first, since opening any other library would run its code.
  const std::span<const ElfSymbol> symbols = GetDynamicSymbols(elf);
  const auto exports =
      std::ranges::find(symbols, kModuleSymbol, &ElfSymbol::name);
  if (exports == symbols.end() || exports->header.st_shndx == SHN_UNDEF) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "invalid image: the library has no symbol %s, so `accel "
                     "compile` did not produce it",
                     +kModuleSymbol);
  }

  ACCEL_ASSIGN_OR_RETURN(const std::shared_ptr<std::byte> base,
                         LoadImage(image, elf));
  std::unique_ptr<Module> module(new Module(base));
  module->variables_ = FindVariables(elf, base.get());
  const auto* table = reinterpret_cast<const accel_cpu_exports*>(
      base.get() + exports->header.st_value);
  if (table->version != ACCEL_CPU_ABI_VERSION) {
    return MakeError(ACCEL_UNIMPLEMENTED,
                     "the CPU image has interface version %d and this accel "
                     "runs %d; update accel or compile the kernels again",
                     table->version, ACCEL_CPU_ABI_VERSION);
  }

  std::map<const void*, std::string_view> function_names;
  for (const auto& [symbol, name] : symbols) {
    if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC &&
        symbol.st_shndx != SHN_UNDEF) {
      function_names.emplace(base.get() + symbol.st_value, name);
    }
  }

  const auto* const shared_sizes = FindExport<const uint64_t>(
      elf, base.get(), "accel_cpu_module_shared_sizes");
  const std::span entries(table->kernels_begin, table->kernels_end);
  std::map<std::string_view, size_t> entry_indices;
  for (size_t i = 0; i < entries.size(); ++i) {
    if (entries[i] == nullptr) continue;
    const auto name = function_names.find(entries[i]->function);
    if (name != function_names.end()) entry_indices.emplace(name->second, i);
  }
  const std::vector<size_t> estimates =
      shared_sizes != nullptr
          ? std::vector<size_t>()
          : EstimateSharedMemorySizes(elf, entry_indices, entries.size());
  for (const auto& [name, i] : entry_indices) {
    module->kernels_.try_emplace(
        std::string(name), std::string(name), *entries[i],
        shared_sizes != nullptr ? shared_sizes[i] : estimates[i]);
  }
  if (auto* callbacks = FindExport<accel_cpu_callbacks>(
          elf, base.get(), "accel_cpu_module_callbacks")) {
    *callbacks = GetImageCallbacks();
  }
  if (auto* callbacks = FindExport<accel_cpu_grid_callbacks>(
          elf, base.get(), "accel_cpu_module_grid_callbacks")) {
    *callbacks = GetGridCallbacks();
  }
  return module;
}

absl::StatusOr<const Kernel*> Module::GetKernel(const char* name,
                                                accel_kernel_info& info) const {
  const auto found = kernels_.find(name);
  if (found == kernels_.end()) {
    return MakeError(ACCEL_NOT_FOUND, "the module has no kernel \"%s\"", name);
  }
  info = found->second.GetInfo();
  return &found->second;
}

absl::StatusOr<std::span<std::byte>> Module::GetGlobal(const char* name) const {
  const auto found = variables_.find(name);
  if (found != variables_.end()) return found->second;
  return MakeError(ACCEL_NOT_FOUND, "the module has no variable \"%s\"", name);
}

}  // namespace accel::cpu
