// The simulated machine, which these environment variables describe:
//
//   FAKE_GPU_TARGETS     target ids, as in "gfx90a:xnack-,gfx1100" or "sm_90"
//   FAKE_GPU_MEMORY_MIB  the memory of each GPU; 2048 by default
//   FAKE_GPU_APU         1 if the GPUs use host memory at its host addresses

#ifndef TESTS_FAKE_GPU_MACHINE_H_
#define TESTS_FAKE_GPU_MACHINE_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "backends/common/backend.h"

namespace accel::fake_gpu {

inline constexpr size_t kGranularity = 4096;
inline constexpr size_t kSharedMemorySize = size_t{64} << 10;
inline constexpr uint32_t kL2CacheSize = 8 << 20;
inline constexpr uint32_t kComputeUnits = 4;
inline constexpr uint32_t kMaxBlockThreads = 1024;
// What one compute unit runs concurrently.
inline constexpr size_t kResidentBlocks = 3;
inline constexpr size_t kResidentThreads = 1536;

struct Gpu {
  // The index before visibility filtering. The PCI bus is this plus 1.
  uint32_t physical_index = 0;
  std::string target = {};
  uint32_t wave_size = 0;
  size_t memory = 0;
  bool is_apu = false;
};

// Defined by each vendor's layer: the name of the environment variable that
// lists the indices of the visible GPUs. All are visible if it is unset.
extern const char* const kVisibleDevicesVariable;

const std::vector<Gpu>& GetGpus();

// Whether `device` is an index into GetGpus().
inline bool IsValidDevice(int device) {
  return device >= 0 && device < std::ssize(GetGpus());
}

// Returns the cpu backend's device, which executes the fake GPUs' commands.
backend::Device& GetHostDevice();

// Prints the violated `rule` and aborts. Called where a real driver would
// abort, corrupt memory or hang.
[[noreturn]] void ReportViolation(std::string_view rule);

inline void Require(bool condition, std::string_view rule) {
  if (!condition) ReportViolation(rule);
}

inline void CheckOk(const absl::Status& status) {
  if (!status.ok()) ReportViolation(status.ToString());
}

template <typename T>
T CheckOk(absl::StatusOr<T> result) {
  CheckOk(result.status());
  return *std::move(result);
}

}  // namespace accel::fake_gpu

#endif  // TESTS_FAKE_GPU_MACHINE_H_
