#include "backends/cpu/options.h"

#include <chrono>
#include <cstddef>
#include <cstdint>

#include "absl/status/statusor.h"
#include "accel/support/environment.h"
#include "accel/support/status.h"
#include "backends/cpu/host.h"

namespace accel::cpu {
namespace {

constexpr size_t kMiB = size_t{1} << 20;
constexpr uint64_t kMaxDevices = 64;
constexpr uint64_t kMaxMemoryMiB = uint64_t{1} << 26;  // Half of all addresses.
constexpr uint64_t kMaxThreads = 8192;
constexpr uint64_t kMaxDelayMicroseconds = 10'000'000;

}  // namespace

absl::StatusOr<Options> ReadOptions(const Host& host) {
  Options options;
  ACCEL_ASSIGN_OR_RETURN(
      options.device_count,
      GetEnvironmentNumber("ACCEL_CPU_DEVICES", 1, 1, kMaxDevices));
  // A quarter is left to the rest of the program and to the system.
  const size_t default_memory_mib =
      host.memory / 4 * 3 / options.device_count / kMiB;
  ACCEL_ASSIGN_OR_RETURN(
      const size_t memory_mib,
      GetEnvironmentNumber("ACCEL_CPU_MEMORY_MIB", default_memory_mib, 1,
                           kMaxMemoryMiB));
  options.device_memory = memory_mib * kMiB;
  options.pinned_memory = default_memory_mib * kMiB;
  ACCEL_ASSIGN_OR_RETURN(options.thread_count,
                         GetEnvironmentNumber("ACCEL_CPU_THREADS",
                                              host.core_count, 1, kMaxThreads));
  ACCEL_ASSIGN_OR_RETURN(
      const uint64_t delay,
      GetEnvironmentNumber("ACCEL_CPU_DELAY_US", 0, 0, kMaxDelayMicroseconds));
  options.max_delay = std::chrono::microseconds(delay);
  ACCEL_ASSIGN_OR_RETURN(
      options.kernel_fills,
      GetEnvironmentNumber("ACCEL_CPU_KERNEL_FILLS", 0, 0, 1));
  return options;
}

}  // namespace accel::cpu
