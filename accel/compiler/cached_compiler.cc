#include "accel/compiler/cached_compiler.h"

#include <sys/stat.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "accel/compiler/dialect.h"
#include "accel/compiler/disk_cache.h"
#include "accel/compiler/includes.h"
#include "accel/support/environment.h"
#include "accel/support/status.h"

namespace accel::compiler {
namespace {

// Empty if there is to be no cache.
std::string CacheDirectory() {
  const std::string setting = GetEnvironmentVariable("ACCEL_CACHE_DIR");
  const std::optional<bool> is_on = ParseSwitch(setting);
  if (is_on == false) return "";
  if (!setting.empty() && !is_on.has_value()) return setting + "/kernels";
  // The XDG specification says to ignore a relative path.
  if (const std::string root = GetEnvironmentVariable("XDG_CACHE_HOME");
      root.starts_with('/')) {
    return root + "/accel/kernels";
  }
  const std::string home = GetEnvironmentVariable("HOME");
  return home.empty() ? "" : home + "/.cache/accel/kernels";
}

// Returns a string that changes with the file's content, without reading it.
std::string GetFileIdentity(const std::string& path) {
  struct stat info = {};
  stat(path.c_str(), &info);
  return absl::StrCat(path, ":", info.st_size, ":", info.st_mtim.tv_sec, ".",
                      info.st_mtim.tv_nsec);
}

size_t HashDialect() {
  size_t hash = 0;
  for (const Header& header : DialectHeaders()) {
    hash = XXH3_64bits_withSeed(header.content.data(), header.content.size(),
                                hash);
  }
  return hash;
}

std::string Key(const Source& source, std::string_view expanded,
                const Target& target, std::span<const Tool> tools) {
  std::string key;
  const auto add = [&](std::string_view part) {
    absl::StrAppend(&key, part.size(), ":", part);
  };
  add(GetFileIdentity(GetOwnPath()));
  // That file may have been replaced since this process loaded it.
  static const size_t dialect_hash = HashDialect();
  absl::StrAppend(&key, dialect_hash);
  if (target.family == Family::kNvidia) {
    const CudaTools cuda = FindCudaTools().value_or(CudaTools());
    add(GetFileIdentity(cuda.ptxas));
    add(GetFileIdentity(cuda.libdevice));
  }
  for (const Tool& tool : tools) {
    add(GetFileIdentity(tool.path));
    add(GetFileIdentity(tool.passes));
    add(GetFileIdentity(tool.device_libraries + "/ocml.bc"));
    for (const std::string& flag : tool.host_header_flags) add(flag);
  }
  add(target.Name());
  add(expanded);
  for (const accel_constant& constant : source.constants) {
    absl::StrAppend(&key, "#", constant.id, "=", constant.value, ";");
  }
  for (const std::string& flag : source.flags) add(flag);
  return key;
}

// Returns the headers that the compiler has read and that `expansion`, and so
// the key, lacks. These are usually the system's.
std::vector<std::string> ListOtherHeaders(const Expansion& expansion,
                                          const Compiled& compiled) {
  const auto resolve = [](const std::string& path) {
    std::error_code ignored;
    return std::filesystem::weakly_canonical(path, ignored);
  };
  std::set<std::filesystem::path> expanded;
  for (const std::string& path : expansion.headers) {
    expanded.insert(resolve(path));
  }
  std::vector<std::string> others = compiled.headers;
  std::erase_if(others, [&](const std::string& header) {
    return expanded.contains(resolve(header));
  });
  return others;
}

// Returns the identity of each file in `paths`, which are separated by zeros.
std::string GetFileIdentities(std::string_view paths) {
  std::string identities;
  for (const std::string_view path :
       absl::StrSplit(paths, '\0', absl::SkipEmpty())) {
    identities += GetFileIdentity(std::string(path));
  }
  return identities;
}

// An entry is the size of each part, and then the parts. The cache verifies its
// checksum.
enum Part : uint8_t { kHeaders, kIdentities, kLog, kMetadata, kImage, kCount };
using Parts = std::array<std::string_view, kCount>;
using PartSizes = std::array<size_t, kCount>;

std::string EncodeEntry(const Parts& parts) {
  PartSizes sizes;
  std::ranges::transform(parts, sizes.begin(), &std::string_view::size);
  return absl::StrCat(
      std::string_view(reinterpret_cast<const char*>(&sizes), sizeof(sizes)),
      absl::StrJoin(parts, ""));
}

Parts DecodeEntry(std::string_view entry) {
  PartSizes sizes;
  std::memcpy(&sizes, entry.data(), sizeof(sizes));
  entry.remove_prefix(sizeof(sizes));
  Parts parts;
  for (size_t i = 0; i < kCount; ++i) {
    parts[i] = entry.substr(0, sizes[i]);
    entry.remove_prefix(sizes[i]);
  }
  return parts;
}

}  // namespace

absl::StatusOr<Compiled> CompileCached(const Source& source,
                                       const Target& target) {
  ACCEL_ASSIGN_OR_RETURN(const std::vector<Tool> tools, FindTools(target));
  ACCEL_ASSIGN_OR_RETURN(
      const uint64_t megabytes,
      GetEnvironmentNumber("ACCEL_CACHE_MEGABYTES", 512, 0, uint64_t{1} << 30));
  if (source.text.size() > kMaxSourceSize) {
    return Compile(source, target, tools);
  }
  const Expansion expansion = ExpandIncludes(source);
  if (!expansion.is_complete) return Compile(source, target, tools);
  ACCEL_RETURN_IF_ERROR(CheckConstantsExist(expansion.text, source.constants));

  const DiskCache cache(CacheDirectory(), megabytes << 20);
  const std::string key = Key(source, expansion.text, target, tools);
  if (const std::optional<std::string> entry = cache.Find(key)) {
    const Parts parts = DecodeEntry(*entry);
    if (GetFileIdentities(parts[kHeaders]) == parts[kIdentities]) {
      return Compiled{std::string(parts[kImage]), std::string(parts[kLog]),
                      std::string(parts[kMetadata])};
    }
  }
  const auto start_time = std::filesystem::file_time_type::clock::now();
  ACCEL_ASSIGN_OR_RETURN(Compiled compiled, Compile(source, target, tools));
  const std::vector<std::string> others = ListOtherHeaders(expansion, compiled);
  const std::string paths = absl::StrJoin(others, std::string(1, '\0'));
  const std::string identities = GetFileIdentities(paths);
  // A header may have changed while the compiler ran. File times can be a clock
  // tick behind.
  const auto is_old = [&](const std::string& path) {
    std::error_code ignored;
    return std::filesystem::last_write_time(path, ignored) <
           start_time - std::chrono::milliseconds(20);
  };
  if (std::ranges::all_of(others, is_old) &&
      ExpandIncludes(source).text == expansion.text) {
    cache.Store(key, EncodeEntry({paths, identities, compiled.log,
                                  compiled.metadata, compiled.image}));
  }
  return compiled;
}

}  // namespace accel::compiler
