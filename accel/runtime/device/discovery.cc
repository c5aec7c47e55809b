#include "accel/runtime/device/discovery.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "accel/runtime/device/backend.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/device/local_rank.h"
#include "accel/support/environment.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPluginPrefix = "libaccel_";
// As NormalizeName() spells it.
constexpr std::string_view kLocalRank = "local_rank";

std::string NormalizeName(std::string_view name) {
  return absl::StrReplaceAll(absl::AsciiStrToLower(TrimUserInput(name)),
                             {{"-", "_"}});
}

// Computed at load time: the loader may know libaccel.so by a relative path,
// and the program may change directory later. Empty if the file has been
// deleted.
const fs::path* const kOwnPluginDirectory = [] {
  Dl_info library = {};
  dladdr(reinterpret_cast<void*>(&GetBackends), &library);
  std::error_code ignored;
  const fs::path file = fs::canonical(library.dli_fname, ignored);
  return new fs::path(file.empty() ? file : file.parent_path() / "accel");
}();

// Returns the plugins in the directory `search_path`. Any other path is
// returned as it is, so that a mistyped one appears as a backend that does not
// load.
std::vector<fs::path> ListPlugins(const fs::path& search_path) {
  std::error_code error;
  const fs::path path = fs::absolute(search_path, error);
  fs::directory_iterator entries(path, error);
  if (error) return {path};
  std::vector<fs::path> files;
  for (const fs::path& file : entries) {
    if (file.filename().string().starts_with(kPluginPrefix) &&
        file.extension() == ".so") {
      files.push_back(file);
    }
  }
  std::ranges::sort(files);
  return files;
}

std::deque<Backend> DiscoverBackends() {
  std::vector<std::string> search_paths =
      GetEnvironmentList("ACCEL_PLUGIN_PATH", ':');
  if (!kOwnPluginDirectory->empty()) {
    search_paths.push_back(*kOwnPluginDirectory);
  }
  std::vector<std::string> selected = GetEnvironmentList("ACCEL_BACKENDS", ',');
  for (std::string& name : selected) name = NormalizeName(name);

  using Found = std::pair<std::string, std::vector<std::string>>;
  std::vector<Found> found;
  for (const std::string& search_path : search_paths) {
    for (const fs::path& file : ListPlugins(search_path)) {
      const fs::path stem =
          (file.has_stem() ? file : file.parent_path()).stem();
      const std::string name =
          NormalizeName(absl::StripPrefix(stem.string(), kPluginPrefix));
      if (!selected.empty() && std::ranges::count(selected, name) == 0) {
        continue;
      }
      auto same = std::ranges::find(found, name, &Found::first);
      if (same == found.end()) same = found.insert(same, {name, {}});
      same->second.push_back(file);
    }
  }

  for (const std::string& name : selected) {
    if (std::ranges::count(found, name, &Found::first) == 0) {
      found.push_back({name, {}});
    }
  }

  std::deque<Backend> backends;
  for (auto& [name, files] : found) {
    backends.emplace_back(backends.size(), std::move(name), std::move(files));
  }
  return backends;
}

// Describes where plugins were looked for, and which were found.
std::string DescribeSearch() {
  std::vector<std::string> names;
  for (const Backend& backend : GetBackends()) {
    if (backend.has_plugin()) names.push_back(backend.name());
  }
  const std::string selected = GetEnvironmentVariable("ACCEL_BACKENDS");
  return absl::StrCat(
      "ACCEL_PLUGIN_PATH and ",
      kOwnPluginDirectory->empty() ? "libaccel's directory, which is gone,"
                                   : kOwnPluginDirectory->string(),
      " provide ", names.empty() ? "none" : absl::StrJoin(names, ", "),
      selected.empty() ? "" : absl::StrCat(" under ACCEL_BACKENDS=", selected));
}

using Devices = std::vector<const DeviceRecord*>;

void AddDevices(Backend& backend, Devices& devices) {
  for (const DeviceRecord& device : backend.devices()) {
    devices.push_back(&device);
  }
}

// Starts every backend, and returns the devices to choose from when no backend
// is named. Fails if a misspelt ACCEL_BACKENDS could change the choice.
absl::StatusOr<Devices> GetCandidateDevices() {
  Devices devices;
  for (Backend& backend : GetBackends()) AddDevices(backend, devices);
  const auto unknown =
      std::ranges::find(GetBackends(), false, &Backend::has_plugin);
  if (unknown != GetBackends().end() && !devices.empty()) {
    return MakeError(ACCEL_NOT_FOUND,
                     "ACCEL_BACKENDS: no backend is named \"%s\"; %s",
                     absl::CHexEscape(unknown->name()), DescribeSearch());
  }
  return devices;
}

accel_device_kind GetKind(const DeviceRecord* device) {
  return device->info.properties.kind;
}

// `failures` lists the devices that failed to open.
absl::Status MakeNoDeviceError(std::string_view failures) {
  std::string reasons;
  for (Backend& backend : GetBackends()) {
    if (!backend.devices().empty()) continue;
    absl::StrAppend(&reasons, "; ", backend.name(), ": ",
                    backend.info().reason);
  }
  return MakeError(ACCEL_NOT_FOUND, "there is no device; %s%s%s",
                   DescribeSearch(), reasons, failures);
}

// Assigns ranks round-robin to the devices of the best kind. That is also
// correct if the launcher shows each rank only its own device.
absl::StatusOr<const DeviceRecord*> FindForLocalRank(Devices devices) {
  ACCEL_ASSIGN_OR_RETURN(const uint64_t rank, GetLocalRank());
  if (devices.empty()) return MakeNoDeviceError("");
  const accel_device_kind best =
      GetKind(std::ranges::max(devices, {}, GetKind));
  std::erase_if(devices, [&](auto* device) { return GetKind(device) != best; });
  return devices[rank % devices.size()];
}

// Starts only the backend `name`, and returns its devices, at least one.
absl::StatusOr<Devices> GetBackendDevices(const std::string& name) {
  const auto backend = std::ranges::find(GetBackends(), name, &Backend::name);
  if (backend == GetBackends().end()) {
    return MakeError(ACCEL_NOT_FOUND, "no backend is named \"%s\"; %s",
                     absl::CHexEscape(name), DescribeSearch());
  }
  if (backend->devices().empty()) {
    return MakeError(ACCEL_NOT_FOUND, "%s has no device: %s. %s", name,
                     backend->info().reason, backend->info().remedy);
  }
  Devices devices;
  AddDevices(*backend, devices);
  return devices;
}

absl::StatusOr<const DeviceRecord*> FindNamed(std::string_view text) {
  if (NormalizeName(text) == kLocalRank) {
    ACCEL_ASSIGN_OR_RETURN(Devices devices, GetCandidateDevices());
    return FindForLocalRank(std::move(devices));
  }
  const size_t colon = text.find(':');
  const std::string name = NormalizeName(text.substr(0, colon));
  const std::string_view choice =
      colon == std::string_view::npos ? "0" : text.substr(colon + 1);
  const bool is_by_rank = NormalizeName(choice) == kLocalRank;
  uint32_t index = 0;
  if (!is_by_rank && !absl::SimpleAtoi(choice, &index)) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "\"%s\" is not a device name like \"cpu\", \"cpu:1\" or "
                     "\"cpu:local-rank\"",
                     absl::CHexEscape(text));
  }
  ACCEL_ASSIGN_OR_RETURN(Devices devices, GetBackendDevices(name));
  if (is_by_rank) return FindForLocalRank(std::move(devices));
  if (index >= devices.size()) {
    return MakeError(ACCEL_NOT_FOUND, "there is no %s:%d; the last is %s", name,
                     index, devices.back()->id);
  }
  return devices[index];
}

absl::StatusOr<std::shared_ptr<Device>> OpenNamed(std::string_view text,
                                                  Device::Factory factory) {
  ACCEL_ASSIGN_OR_RETURN(const DeviceRecord* record, FindNamed(text));
  return Device::Open(*record, factory);
}

absl::StatusOr<std::shared_ptr<Device>> OpenBest(Device::Factory factory) {
  ACCEL_ASSIGN_OR_RETURN(Devices devices, GetCandidateDevices());
  std::ranges::stable_sort(devices, std::greater(), GetKind);
  std::string failures;
  for (const DeviceRecord* device : devices) {
    auto opened = Device::Open(*device, factory);
    // After a fork, the next device would be the CPU instead of a GPU.
    if (opened.ok() || device->backend->WasStartedBeforeFork()) return opened;
    absl::StrAppend(&failures, "; ", opened.status().message());
  }
  return MakeNoDeviceError(failures);
}

}  // namespace

std::deque<Backend>& GetBackends() {
  static auto* const backends = new std::deque<Backend>(DiscoverBackends());
  return *backends;
}

const DeviceRecord* FindDevice(accel_location location) {
  if (location.type != ACCEL_LOCATION_DEVICE ||
      location.backend >= GetBackends().size()) {
    return nullptr;
  }
  const auto& devices = GetBackends()[location.backend].devices();
  return location.index < devices.size() ? &devices[location.index] : nullptr;
}

absl::StatusOr<std::shared_ptr<Device>> OpenDevice(std::string_view name,
                                                   Device::Factory factory) {
  name = TrimUserInput(name);
  if (!name.empty()) return OpenNamed(name, factory);
  const std::string setting = GetEnvironmentVariable("ACCEL_DEVICE");
  if (setting.empty()) return OpenBest(factory);
  auto device = OpenNamed(setting, factory);
  if (!device.ok()) return Annotate(device.status(), "ACCEL_DEVICE");
  return device;
}

absl::StatusOr<std::shared_ptr<Device>> BorrowDevice(std::string_view name,
                                                     void* context,
                                                     Device::Factory factory) {
  ACCEL_ASSIGN_OR_RETURN(const DeviceRecord* record,
                         FindNamed(TrimUserInput(name)));
  return Device::Borrow(*record, context, factory);
}

}  // namespace accel::core
