#include "accel/runtime/device/backend.h"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <initializer_list>
#include <mutex>
#include <string>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "accel/image/elf.h"
#include "accel/plugin.h"
#include "accel/runtime/device/device_set.h"
#include "accel/runtime/device/plugin_table.h"
#include "accel/support/process.h"
#include "accel/support/standard_descriptors.h"
#include "accel/support/status.h"
#include "accel/support/thread_pool.h"
#include "accel/support/unique_fd.h"

namespace accel::core {
namespace {

// dlopen kills the process with SIGBUS on a truncated library.
absl::Status CheckLibraryFile(const std::string& file) {
  ACCEL_ASSIGN_OR_RETURN(
      const UniqueFd fd,
      UniqueFd::From(open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK),
                     "cannot open it"));
  struct stat status = {};
  if (fstat(fd.get(), &status) != 0 || !S_ISREG(status.st_mode) ||
      status.st_size == 0) {
    return absl::InvalidArgumentError("it is empty or not a file");
  }
  const size_t size = status.st_size;
  void* bytes = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fd.get(), 0);
  if (bytes == MAP_FAILED) return absl::ErrnoToStatus(errno, "cannot read it");
  const absl::Cleanup unmap = [=] { munmap(bytes, size); };
  return CheckElf({static_cast<const char*>(bytes), size}, EM_X86_64);
}

void ReplaceNulls(std::initializer_list<const char**> strings) {
  for (const char** string : strings) {
    if (*string == nullptr) *string = "";
  }
}

}  // namespace

size_t AllocateDeviceOrdinal() {
  static_assert(DeviceSet::kOrdinalCount <= kCleanupThreadCount);
  static std::atomic<size_t> count = 0;
  return 1 + count++ % (DeviceSet::kOrdinalCount - 1);
}

const accel_backend_info& Backend::info() {
  std::call_once(started_, &Backend::Start, this);
  return info_;
}

const std::deque<DeviceRecord>& Backend::devices() {
  info();
  return devices_;
}

bool Backend::WasStartedBeforeFork() const {
  return starting_process_ != getpid();
}

void Backend::Start() {
  ReserveStandardDescriptors();
  starting_process_ = getpid();
  std::vector<std::string> failures;
  const auto loaded = std::ranges::find_if(files_, [&](const auto& file) {
    const absl::Status status = Load(file);
    if (!status.ok()) {
      failures.push_back(absl::StrCat(file, ": ", status.message()));
    }
    return status.ok();
  });

  if (!has_plugin()) {
    info_ = {
        .reason = "ACCEL_BACKENDS names it, and there is no such plugin",
        .remedy = "Correct the name, or add the plugin to ACCEL_PLUGIN_PATH."};
  } else if (loaded == files_.end()) {
    failure_ =
        absl::StrCat("plugin does not load: ", absl::StrJoin(failures, "; "));
    info_ = {.reason = failure_.c_str(),
             .remedy =
                 "Install a build of the plugin for this version of accel, or "
                 "take it out of ACCEL_PLUGIN_PATH."};
  } else if (const absl::Status status = FindDevices(); !status.ok()) {
    devices_.clear();
    failure_ = absl::StrCat("plugin does not start: ", status.message());
    info_ = {.reason = failure_.c_str(),
             .remedy = "Report this to the plugin's maintainers."};
  }
  info_.name = name_.c_str();
  if (has_plugin()) {
    info_.plugin_path = (loaded == files_.end() ? files_[0] : *loaded).c_str();
  }
  ReplaceNulls({&info_.plugin_path, &info_.driver_version, &info_.reason,
                &info_.remedy});
  RegisterExitHandler();
}

absl::Status Backend::Load(const std::string& file) {
  ACCEL_RETURN_IF_ERROR(CheckLibraryFile(file));
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return absl::UnavailableError(dlerror());
  auto* get_plugin = reinterpret_cast<decltype(accel_get_plugin)*>(
      dlsym(library, "accel_get_plugin"));
  const accel_plugin* table = get_plugin == nullptr ? nullptr : get_plugin();
  if (table == nullptr) {
    return absl::NotFoundError("it has no table behind accel_get_plugin");
  }
  ACCEL_ASSIGN_OR_RETURN(table_, ReadTable(*table));
  return absl::OkStatus();
}

absl::Status Backend::FindDevices() {
  ACCEL_RETURN_IF_ERROR(ToStatus(table_.start(&info_)));
  for (uint32_t index = 0; index < info_.device_count; ++index) {
    const accel_device_info* info = nullptr;
    const accel_device_traits* traits = nullptr;
    ACCEL_RETURN_IF_ERROR(
        ToStatus(table_.describe_device(index, &info, &traits)));
    DeviceRecord& device = devices_.emplace_back(DeviceRecord{
        .backend = this,
        .id = absl::StrCat(name_, ":", index),
        .location = {ACCEL_LOCATION_DEVICE, ordinal_, index},
        .info = {},
        .traits = {},
    });
    ACCEL_ASSIGN_OR_RETURN(device.info, ReadDeviceInfo(table_, info));
    ACCEL_ASSIGN_OR_RETURN(device.traits, ReadDeviceTraits(table_, traits));
    device.info.backend = name_.c_str();
    device.info.index = index;
    ReplaceNulls({&device.info.name, &device.info.architecture,
                  &device.info.pci_address});
  }
  return absl::OkStatus();
}

absl::Status Backend::MakePluginError(accel_code code) const {
  const char* message = table_.last_error();
  return {static_cast<absl::StatusCode>(code),
          message == nullptr ? "" : message};
}

}  // namespace accel::core
