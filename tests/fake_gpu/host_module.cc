#include "tests/fake_gpu/host_module.h"

#include <link.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/match.h"
#include "accel/image/bundle.h"
#include "tests/fake_gpu/machine.h"
#include "tests/fake_gpu/memory.h"

namespace accel::fake_gpu {
namespace {

// Returns the read-only segments of the program and of accel's libraries.
std::vector<std::string_view> GetReadOnlySegments() {
  std::vector<std::string_view> segments;
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t, void* out) {
        const std::string_view path = object->dlpi_name;
        if (!path.empty() && !absl::StrContains(path, "libaccel.so") &&
            !absl::StrContains(path, "libaccel_gemm.so")) {
          return 0;
        }
        for (int i = 0; i < object->dlpi_phnum; ++i) {
          const Elf64_Phdr& segment = object->dlpi_phdr[i];
          if (segment.p_type != PT_LOAD || segment.p_flags != PF_R) continue;
          static_cast<decltype(&segments)>(out)->emplace_back(
              std::bit_cast<const char*>(object->dlpi_addr + segment.p_vaddr),
              segment.p_filesz);
        }
        return 0;
      },
      &segments);
  return segments;
}

// Avoids memmem, because AddressSanitizer would report reads of the padding
// between constants.
__attribute__((no_sanitize("address"))) bool IsBundleStart(const char* bytes) {
  for (const char* magic = "__CLANG_OFFLOAD_BUNDLE__"; *magic != '\0';) {
    if (*bytes++ != *magic++) return false;
  }
  return *bytes != '\0';  // The count of entries, not the end of a literal.
}

std::string_view FindHostImage(std::string_view gpu_image) {
  const auto contains_gpu_image = [&](const BundleEntry& entry) {
    return entry.image.starts_with(gpu_image);
  };
  const auto rank = [](const BundleEntry& entry) {
    return GetHostDevice().RankTarget(entry.target);
  };
  for (std::string_view remaining : GetReadOnlySegments()) {
    for (; remaining.size() > gpu_image.size(); remaining.remove_prefix(1)) {
      if (!IsBundleStart(remaining.data())) continue;
      const auto entries = ReadBundle(remaining);
      if (entries.ok() && std::ranges::any_of(*entries, contains_gpu_image)) {
        return std::ranges::max(*entries, {}, rank).image;
      }
    }
  }
  ReportViolation("a fake driver runs only the images of embedded bundles");
}

}  // namespace

HostModule::~HostModule() {
  for (const auto& [name, bytes] : variables_) {
    Memory::Get().Unregister(bytes.data());
  }
  if (native_ != nullptr) GetHostDevice().UnloadModule(native_);
}

void HostModule::Load() {
  constexpr size_t kAlignment = 256;
  constexpr size_t kPadding = 4096;
  const std::string_view image = FindHostImage(gpu_image_);
  size_t buffer_size = kAlignment + image.size() + kPadding;
  host_image_.resize(buffer_size);
  void* start = host_image_.data();
  std::align(kAlignment, image.size(), start, buffer_size);
  std::ranges::copy(image, static_cast<char*>(start));
  native_ = CheckOk(GetHostDevice().LoadModule({.format = ACCEL_MODULE_NATIVE,
                                                .image = start,
                                                .image_size = image.size(),
                                                .build_flags = ""}));
}

const HostKernel* HostModule::FindKernel(const std::string& name) {
  const std::lock_guard lock(mutex_);
  if (native_ == nullptr) Load();
  if (const auto found = kernels_.find(name); found != kernels_.end()) {
    return &found->second;
  }
  accel_kernel_info info = {};
  const auto kernel = GetHostDevice().GetKernel(native_, name.c_str(), info);
  if (absl::IsNotFound(kernel.status())) return nullptr;
  return &(kernels_[name] = {CheckOk(kernel), info});
}

std::span<std::byte> HostModule::FindVariable(const std::string& name,
                                              int device) {
  const std::lock_guard lock(mutex_);
  if (native_ == nullptr) Load();
  const auto bytes = GetHostDevice().GetGlobal(native_, name.c_str());
  if (absl::IsNotFound(bytes.status())) return {};
  if (variables_.emplace(name, CheckOk(bytes)).second) {
    Memory::Get().Register(bytes->data(), bytes->size(), device,
                           ACCEL_MEMORY_DEVICE);
  }
  return *bytes;
}

void HostKernel::Launch(accel_native_stream stream,
                        const accel_launch_config& config,
                        const void* const* arguments, bool cooperative) const {
  const accel_launch_args args = {info.parameter_count, arguments,
                                  info.parameter_sizes};
  CheckOk(cooperative ? GetHostDevice().LaunchWithAttributes(
                            stream, native, config, args, {.cooperative = true})
                      : GetHostDevice().Launch(stream, native, config, args));
}

int HostKernel::CountResidentBlocks(size_t block_threads,
                                    size_t shared_memory) const {
  const size_t bytes = info.static_shared_memory + shared_memory;
  return std::min({kResidentBlocks, kResidentThreads / block_threads,
                   kSharedMemorySize / std::max<size_t>(bytes, 1)});
}

bool HostKernel::IsResident(const accel_launch_config& config) const {
  const auto [grid, block, shared_memory] = config;
  return size_t{grid.x} * grid.y * grid.z <=
         kComputeUnits *
             CountResidentBlocks(block.x * block.y * block.z, shared_memory);
}

}  // namespace accel::fake_gpu
