// The host resources that are available to the process.

#ifndef BACKENDS_CPU_HOST_H_
#define BACKENDS_CPU_HOST_H_

#include <cstddef>
#include <string>

namespace accel::cpu {

struct Host {
  std::string processor_name = {};
  // The number of cores in the affinity mask.
  size_t core_count = 1;
  // The bytes of RAM, or a control group's limit if that is lower.
  size_t memory = 0;
  size_t l2_cache_size = 0;
};

// Describes the host. Reads /proc and /sys under the directory `root`.
Host InspectHost(const std::string& root = "");

}  // namespace accel::cpu

#endif  // BACKENDS_CPU_HOST_H_
