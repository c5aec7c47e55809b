#include "backends/cpu/host.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace accel::cpu {
namespace {

std::string ReadProcessorName(const std::string& root) {
  std::ifstream file(root + "/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("model name")) {
      return std::string(
          absl::StripAsciiWhitespace(line.substr(line.find(':') + 1)));
    }
  }
  return "CPU";
}

size_t CountCores() {
  std::array<cpu_set_t, 8> mask;  // Linux supports 8192 cores.
  if (sched_getaffinity(getpid(), sizeof(mask), mask.data()) != 0) return 1;
  return CPU_COUNT_S(sizeof(mask), mask.data());
}

// Returns the lowest number in `file` of control group `group` and its
// ancestors.
size_t ReadLowestLimit(const std::string& mount, std::string_view group,
                       std::string_view file) {
  size_t lowest = SIZE_MAX;
  std::string directory = mount;
  for (const std::string_view part : absl::StrSplit(group, '/')) {
    absl::StrAppend(&directory, part, "/");
    if (size_t limit = 0;
        std::ifstream(absl::StrCat(directory, file)) >> limit) {
      lowest = std::min(lowest, limit);
    }
  }
  return lowest;
}

size_t GetUsableMemory(const std::string& root) {
  size_t memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  const std::string mount = root + "/sys/fs/cgroup";
  std::ifstream file(root + "/proc/self/cgroup");
  for (std::string line; std::getline(file, line);) {
    // "id:controllers:group"; version 2 names no controllers.
    const std::vector<std::string_view> fields =
        absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    if (fields[1].empty()) {
      memory =
          std::min(memory, ReadLowestLimit(mount, fields[2], "memory.max"));
    } else if (fields[1] == "memory") {
      memory = std::min(memory, ReadLowestLimit(mount + "/memory", fields[2],
                                                "memory.limit_in_bytes"));
    }
  }
  return memory;
}

}  // namespace

Host InspectHost(const std::string& root) {
  return {.processor_name = ReadProcessorName(root),
          .core_count = CountCores(),
          .memory = GetUsableMemory(root),
          .l2_cache_size = static_cast<size_t>(
              std::max(0L, sysconf(_SC_LEVEL2_CACHE_SIZE)))};
}

}  // namespace accel::cpu
