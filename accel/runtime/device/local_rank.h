// Returns this process's index among those that its launcher started on this
// machine, or 0 if there is no launcher.

#ifndef ACCEL_RUNTIME_DEVICE_LOCAL_RANK_H_
#define ACCEL_RUNTIME_DEVICE_LOCAL_RANK_H_

#include <cstdint>

#include "absl/status/statusor.h"

namespace accel::core {

// 0 if no launcher started the process.
absl::StatusOr<uint64_t> GetLocalRank();

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_DEVICE_LOCAL_RANK_H_
