#include "accel/runtime/module/module.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "accel/image/cpp_name.h"
#include "accel/image/kernel_names.h"
#include "accel/plugin.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/address/names.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/module/kernel.h"
#include "accel/runtime/module/loader.h"
#include "accel/runtime/trace/trace.h"
#include "accel/support/mutex.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

constexpr uint32_t kMaxWarpSize = 64;

// Enough warps to hide latency, in blocks small enough to pack a compute unit.
uint32_t SuggestBlockThreads(uint32_t max_threads, uint32_t warp_size) {
  const uint32_t threads = std::min<uint32_t>(256, max_threads);
  if (warp_size == 0 || threads < warp_size) return threads;
  return threads - threads % warp_size;
}

std::string QuoteName(const std::string& name) {
  return absl::StrCat("\"", absl::Utf8SafeCHexEscape(name), "\"");
}

}  // namespace

absl::StatusOr<std::unique_ptr<Module>> Module::Load(
    Device& device, const accel_module_desc& desc) {
  ACCEL_ASSIGN_OR_RETURN(LoadedImage image, LoadImage(device, desc));
  return std::unique_ptr<Module>(new Module(device, std::move(image)));
}

Module::~Module() {
  if (trace::IsOn()) {
    for (const auto& [symbol, kernel] : kernels_) {
      SetName(kernel.native, "");
    }
  }
  device_.Call(&accel_plugin::unload_module, image_.native);
}

absl::Status Module::ReadSymbols() {
  if (!symbols_.empty()) return absl::OkStatus();
  ACCEL_ASSIGN_OR_RETURN(symbols_, accel::ListKernels(image_.bytes()));
  for (const std::string& symbol : symbols_) {
    symbol_pointers_.push_back(symbol.c_str());
  }
  return absl::OkStatus();
}

absl::StatusOr<std::span<const char* const>> Module::ListKernels() {
  const MutexLock lock(mutex_);
  ACCEL_RETURN_IF_ERROR(ReadSymbols());
  return symbol_pointers_;
}

absl::StatusOr<const Kernel*> Module::FindBySymbol(const std::string& symbol) {
  if (const auto known = kernels_.find(symbol); known != kernels_.end()) {
    return &known->second;
  }
  accel_native_kernel native = nullptr;
  accel_kernel_info info;
  ACCEL_RETURN_IF_ERROR(
      Annotate(device_.Call(&accel_plugin::get_kernel, image_.native,
                            symbol.c_str(), &native, &info),
               QuoteName(symbol)));
  // A plugin that predates the field may have copied padding into it.
  if (!std::has_single_bit(info.warp_size) || info.warp_size > kMaxWarpSize) {
    info.warp_size = device_.properties().warp_size;
  }
  if (info.suggested_block_threads == 0) {
    info.suggested_block_threads = SuggestBlockThreads(
        info.max_block_threads, device_.properties().warp_size);
  }
  Kernel kernel(&device_, native, info, symbol);
  if (const auto entry = image_.metadata.kernels.find(symbol);
      entry != image_.metadata.kernels.end()) {
    kernel.info.requires_cooperative_launch = entry->second.synchronizes_grid;
    kernel.may_wait_for_previous_launch =
        entry->second.waits_for_previous_launch;
  }
  if (auto parameters = FindParameters(symbol, image_.metadata)) {
    kernel.SetParameters(*std::move(parameters));
  }
  if (trace::IsOn()) SetName(native, GetSourceName(symbol, image_.metadata));
  return &kernels_.emplace(symbol, std::move(kernel)).first->second;
}

absl::StatusOr<std::string> Module::FindKernelSymbol(const std::string& name) {
  // The kernels of some formats cannot be listed.
  if (!ReadSymbols().ok()) return name.substr(0, name.find('('));
  if (!kernel_index_.has_value()) {
    kernel_index_.emplace("kernel", symbols_, image_.metadata);
  }
  return kernel_index_->FindSymbol(name);
}

absl::StatusOr<const Kernel*> Module::GetKernel(const std::string& name) {
  const MutexLock lock(mutex_);
  if (auto kernel = FindBySymbol(name); !absl::IsNotFound(kernel.status())) {
    return kernel;
  }
  ACCEL_ASSIGN_OR_RETURN(const std::string symbol, FindKernelSymbol(name));
  ACCEL_ASSIGN_OR_RETURN(const Kernel* const kernel, FindBySymbol(symbol));
  auto declared = ParseCppName(name).parameters;
  if (!declared.has_value()) return kernel;
  ACCEL_ASSIGN_OR_RETURN(Kernel redeclared,
                         kernel->Redeclare(*std::move(declared)));
  return &kernels_.emplace(name, std::move(redeclared)).first->second;
}

absl::StatusOr<Interval> Module::FindVariableBySymbol(
    const std::string& symbol) {
  void* data = nullptr;
  size_t size = 0;
  ACCEL_RETURN_IF_ERROR(
      Annotate(device_.Call(&accel_plugin::get_global, image_.native,
                            symbol.c_str(), &data, &size),
               QuoteName(symbol)));
  return Interval{ToAddress(data), ToAddress(data) + size};
}

absl::StatusOr<Interval> Module::FindVariable(const std::string& name) {
  if (!device_.Has(&accel_plugin::get_global)) {
    return MakeError(ACCEL_UNIMPLEMENTED,
                     "the plugin of %s cannot look up a module's variables",
                     device_.id());
  }
  const MutexLock lock(mutex_);
  if (auto bytes = FindVariableBySymbol(name);
      !absl::IsNotFound(bytes.status())) {
    return bytes;
  }
  if (!variable_index_.has_value()) {
    std::vector<std::string> symbols(
        std::from_range, std::views::keys(image_.metadata.variables));
    if (symbols.empty()) symbols = ListVariables(image_.bytes());
    variable_index_.emplace("variable", symbols, image_.metadata);
  }
  ACCEL_ASSIGN_OR_RETURN(const std::string symbol,
                         variable_index_->FindSymbol(name));
  return FindVariableBySymbol(symbol);
}

}  // namespace accel::core
