#include "accel/runtime/device/local_rank.h"

#include <cstdint>

#include "absl/status/statusor.h"
#include "accel/support/environment.h"

namespace accel::core {
namespace {

// Launchers nest, and an outer one's variable is the same in all the processes
// of an inner one. So the innermost comes first.
constexpr const char* kVariables[] = {
    "LOCAL_RANK",                  // torchrun
    "OMPI_COMM_WORLD_LOCAL_RANK",  // Open MPI
    "MVP_COMM_WORLD_LOCAL_RANK",   // MVAPICH 3 and later
    "MV2_COMM_WORLD_LOCAL_RANK",   // MVAPICH2
    "MPI_LOCALRANKID",             // Hydra, of MPICH and Intel MPI
    "PALS_LOCAL_RANKID",           // HPE Cray's PALS
    "FLUX_TASK_LOCAL_ID",          // Flux
    "SLURM_LOCALID",               // Slurm
};

}  // namespace

absl::StatusOr<uint64_t> GetLocalRank() {
  for (const char* variable : kVariables) {
    if (GetEnvironmentVariable(variable).empty()) continue;
    return GetEnvironmentNumber(variable, /*fallback=*/0, /*min=*/0, INT32_MAX);
  }
  return 0;
}

}  // namespace accel::core
