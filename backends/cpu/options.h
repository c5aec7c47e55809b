#ifndef BACKENDS_CPU_OPTIONS_H_
#define BACKENDS_CPU_OPTIONS_H_

#include <chrono>
#include <cstddef>
#include <cstdint>

#include "absl/status/statusor.h"
#include "backends/cpu/host.h"

namespace accel::cpu {

// The ACCEL_CPU_* variables, which docs/backends/cpu.md describes.
struct Options {
  uint32_t device_count = 1;
  // The capacities of each device, in bytes.
  size_t device_memory = 0;
  size_t pinned_memory = 0;
  uint32_t thread_count = 1;
  std::chrono::microseconds max_delay = {};
  bool kernel_fills = false;
};

absl::StatusOr<Options> ReadOptions(const Host& host);

}  // namespace accel::cpu

#endif  // BACKENDS_CPU_OPTIONS_H_
