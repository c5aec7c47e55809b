// The agents (one CPU and the GPUs) and their memory pools.

#ifndef TESTS_HIP_HSA_AGENTS_H_
#define TESTS_HIP_HSA_AGENTS_H_

#include <cstdint>

#include "hsa/hsa.h"
#include "hsa/hsa_ext_amd.h"

namespace accel::fake_gpu {

inline constexpr int kHost = -1;

// `device` is an index into GetGpus(), or kHost.
constexpr hsa_agent_t GetAgent(int device) {
  return {static_cast<uint64_t>(device + 2)};
}

constexpr int GetDeviceIndex(hsa_agent_t agent) {
  return static_cast<int>(agent.handle) - 2;
}

int GetDeviceIndex(hsa_amd_memory_pool_t pool);

}  // namespace accel::fake_gpu

#endif  // TESTS_HIP_HSA_AGENTS_H_
