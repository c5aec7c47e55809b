#include "accel/runtime/module/loader.h"

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <new>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "accel/compiler/cached_compiler.h"
#include "accel/image/bundle.h"
#include "accel/image/compressed_bundle.h"
#include "accel/image/elf.h"
#include "accel/image/format.h"
#include "accel/image/metadata.h"
#include "accel/plugin.h"
#include "accel/runtime/address/address_space.h"
#include "accel/runtime/device/device.h"
#include "accel/support/standard_descriptors.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

constexpr size_t kImageAlignment = 256;
constexpr size_t kImagePadding = 4096;

using Constants = std::span<const accel_constant>;

// Returns the memory object that contains `pointer`, for a checked kernel. It
// ignores a pool's division into buffers, which may have changed since the
// kernel was launched.
accel_memory_span FindBuffer(const void* pointer) {
  return AddressSpace::Get().Read(
      ToAddress(pointer), [](const MemoryObject* object) -> accel_memory_span {
        if (object == nullptr || object->type == MemoryObject::Type::kForeign) {
          return {};
        }
        return {reinterpret_cast<const void*>(object->bytes.begin),
                object->bytes.end - object->bytes.begin};
      });
}

// Sorted with the best rank first. Rank 0, which means unusable, is omitted.
template <typename T>
using Ranking = std::multimap<uint32_t, T, std::greater<>>;

template <typename T>
void AddToRanking(Device& device, const std::string& target, T value,
                  Ranking<T>& ranking) {
  const uint32_t rank = device.Call(&accel_plugin::rank_target, target.c_str());
  if (rank != 0) ranking.emplace(rank, std::move(value));
}

absl::Status CheckModuleDesc(const accel_module_desc& desc) {
  if (desc.format < ACCEL_MODULE_AUTO || desc.format > ACCEL_MODULE_SPIRV) {
    return MakeError(ACCEL_INVALID_ARGUMENT, "%d is not a module format",
                     static_cast<int>(desc.format));
  }
  if (desc.image == nullptr || desc.image_size == 0) {
    return absl::InvalidArgumentError("the image is empty");
  }
  if (desc.image_size > kMaxImageSize) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "image_size is %d, more than the limit of %d",
                     desc.image_size, kMaxImageSize);
  }
  if (desc.constants == nullptr && desc.constant_count != 0) {
    return absl::InvalidArgumentError("constants is null");
  }
  std::set<uint32_t> ids;
  for (const auto& constant : Constants(desc.constants, desc.constant_count)) {
    if (!ids.insert(constant.id).second) {
      return MakeError(ACCEL_INVALID_ARGUMENT, "constant %d is given twice",
                       constant.id);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<LoadedImage> LoadIntoDriver(
    Device& device, accel_module_format format, std::string_view image,
    std::string_view metadata, const char* flags, Constants constants) {
  // Some drivers would ignore them.
  if (format == ACCEL_MODULE_NATIVE && !constants.empty()) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "constant %d cannot be applied to a native image",
                     constants[0].id);
  }
  const size_t padded_size =
      (image.size() / kImageAlignment + 1) * kImageAlignment + kImagePadding;
  LoadedImage loaded;
  ACCEL_ASSIGN_OR_RETURN(loaded.metadata, ParseMetadata(metadata));
  loaded.padded.reset(
      static_cast<char*>(std::aligned_alloc(kImageAlignment, padded_size)));
  if (loaded.padded == nullptr) throw std::bad_alloc();
  loaded.size = image.size();
  std::memcpy(loaded.padded.get(), image.data(), image.size());
  std::memset(loaded.padded.get() + image.size(), 0,
              padded_size - image.size());

  const accel_module_desc desc = {format,           loaded.padded.get(),
                                  image.size(),     flags,
                                  constants.data(), constants.size()};
  if (device.Has(&accel_plugin::set_buffer_finder)) {
    device.Call(&accel_plugin::set_buffer_finder, FindBuffer);
  }
  ACCEL_RETURN_IF_ERROR(
      device.Call(&accel_plugin::load_module, &desc, &loaded.native));
  return loaded;
}

// Returns the targets for which to compile source, in the order in which to try
// them: the best one, and the best that the driver finishes compiling. A driver
// rejects the native code of a newer compiler.
absl::StatusOr<std::vector<compiler::Target>> ChooseTargets(Device& device) {
  const char* const architecture = device.record().info.architecture;
  std::vector<compiler::Target> candidates = compiler::DefaultTargets();
  candidates.push_back(compiler::GetXmxTarget());
  candidates.append_range(compiler::ListFallbackTargets());
  if (const auto exact = compiler::ParseTarget(architecture); exact.ok()) {
    candidates.insert(candidates.begin(), *exact);
  }
  Ranking<compiler::Target> ranking;
  for (const compiler::Target& target : candidates) {
    AddToRanking(device, target.Name(), target, ranking);
  }
  std::vector<compiler::Target> targets;
  for (const auto& [rank, target] : ranking) {
    if (targets.empty() || target.IsPtx()) targets.push_back(target);
    if (target.IsPtx()) break;
  }
  if (!targets.empty()) return targets;
  return MakeError(ACCEL_UNIMPLEMENTED,
                   "accel has no compiler for %s, which is \"%s\"", device.id(),
                   architecture);
}

absl::StatusOr<LoadedImage> LoadSource(Device& device, compiler::Source source,
                                       const char* flags, Constants constants) {
  ReserveStandardDescriptors();  // Compilers and the cache open files.
  ACCEL_ASSIGN_OR_RETURN(const std::vector<compiler::Target> targets,
                         ChooseTargets(device));
  ACCEL_ASSIGN_OR_RETURN(const std::vector<std::string> split,
                         compiler::SplitFlags(flags));
  std::string driver_flags = compiler::AddFlags(split, source);
  const bool is_spirv = targets[0].family == compiler::Family::kSpirv;
  if (!is_spirv) {
    source.constants = std::exchange(constants, {});
    driver_flags.clear();
  }
  absl::Status rejection;
  for (const compiler::Target& target : targets) {
    const absl::StatusOr<compiler::Compiled> compiled =
        compiler::CompileCached(source, target);
    if (!compiled.ok()) return rejection.ok() ? compiled.status() : rejection;
    absl::StatusOr<LoadedImage> loaded = LoadIntoDriver(
        device, is_spirv ? ACCEL_MODULE_SPIRV : ACCEL_MODULE_NATIVE,
        compiled->image, compiled->metadata, driver_flags.c_str(), constants);
    if (loaded.ok()) {
      loaded->build_log = absl::StrCat(
          rejection.message(), rejection.ok() ? "" : "\n", compiled->log);
    }
    if (loaded.ok() || absl::IsResourceExhausted(loaded.status())) {
      return loaded;
    }
    rejection.Update(loaded.status());
  }
  return rejection;
}

// A driver may be too old for the best image and still take a portable one.
absl::StatusOr<LoadedImage> LoadFirstThatWorks(
    Device& device, const Ranking<BundleEntry>& ranking, const char* flags,
    Constants constants) {
  absl::Status first_error;
  std::string log;
  for (const auto& [rank, entry] : ranking) {
    absl::StatusOr<LoadedImage> loaded = LoadIntoDriver(
        device, IsSpirv(entry.image) ? ACCEL_MODULE_SPIRV : ACCEL_MODULE_NATIVE,
        entry.image, entry.metadata, flags, constants);
    if (loaded.ok()) loaded->build_log = std::move(log);
    if (loaded.ok() || absl::IsResourceExhausted(loaded.status())) {
      return loaded;
    }
    const absl::Status error = Annotate(loaded.status(), entry.target);
    first_error.Update(error);
    absl::StrAppend(&log, error.message(), "\n");
  }
  return first_error;
}

absl::StatusOr<LoadedImage> LoadBundle(Device& device, std::string_view bytes,
                                       const char* flags, Constants constants) {
  ACCEL_ASSIGN_OR_RETURN(const DecompressedBundle decompressed,
                         DecompressBundle(bytes));
  ACCEL_ASSIGN_OR_RETURN(const Bundle bundle, ParseBundle(decompressed.bytes));
  Ranking<BundleEntry> ranking;
  std::vector<std::string> targets;
  for (const BundleEntry& entry : bundle.entries) {
    AddToRanking(device, targets.emplace_back(entry.target), entry, ranking);
  }
  const bool has_image =
      !ranking.empty() &&
      (constants.empty() || IsSpirv(ranking.begin()->second.image));
  if (!has_image && !bundle.source.empty()) {
    ACCEL_ASSIGN_OR_RETURN(compiler::Source source,
                           compiler::UnpackSource(bundle.source));
    return LoadSource(device, std::move(source), flags, constants);
  }
  if (ranking.empty()) {
    return MakeError(ACCEL_NOT_FOUND,
                     "%s needs code for %s, and the bundle has only [%s]",
                     device.id(), device.record().info.architecture,
                     absl::StrJoin(targets, ", "));
  }
  return LoadFirstThatWorks(device, ranking, flags, constants);
}

}  // namespace

absl::StatusOr<LoadedImage> LoadImage(Device& device,
                                      const accel_module_desc& desc) {
  ACCEL_RETURN_IF_ERROR(CheckModuleDesc(desc));
  const std::string_view image(static_cast<const char*>(desc.image),
                               desc.image_size);
  const char* const flags = desc.build_flags == nullptr ? "" : desc.build_flags;
  const Constants constants(desc.constants, desc.constant_count);
  const accel_module_format format =
      desc.format == ACCEL_MODULE_AUTO ? DetectFormat(image) : desc.format;
  if (format == ACCEL_MODULE_SOURCE) {
    return LoadSource(device, {.text = image}, flags, constants);
  }
  // One vendor's compiler writes bundles as its native format.
  if (format == ACCEL_MODULE_BUNDLE ||
      (format == ACCEL_MODULE_NATIVE && IsBundle(image))) {
    return LoadBundle(device, image, flags, constants);
  }
  absl::StatusOr<LoadedImage> loaded =
      LoadIntoDriver(device, format, image, /*metadata=*/"", flags, constants);
  if (desc.format == ACCEL_MODULE_AUTO && format == ACCEL_MODULE_NATIVE &&
      absl::IsInvalidArgument(loaded.status()) && !IsElf(image) &&
      !IsPtx(image)) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "%s; an image is a file's bytes and not its name, and "
                     "source is UTF-8 text with __global__ or #include in it",
                     loaded.status().message());
  }
  return loaded;
}

}  // namespace accel::core
