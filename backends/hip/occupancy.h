// Corrects HIP's occupancy, which is too high up to ROCm 7.2.4. A cooperative
// launch of that many blocks would hang.

#ifndef BACKENDS_HIP_OCCUPANCY_H_
#define BACKENDS_HIP_OCCUPANCY_H_

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace accel::hip {

// Returns how many blocks of `block_threads`, which is not 0, fit in the scalar
// registers of a gfx9 compute unit.
constexpr uint32_t CountBlocksInScalarRegisters(uint32_t scalar_register_count,
                                                uint32_t block_threads) {
  constexpr uint32_t kSimdCount = 4;
  constexpr uint32_t kWavefrontSize = 64;
  constexpr uint32_t kRegistersPerSimd = 800;
  constexpr uint32_t kRegisterGranularity = 16;
  // HIP omits these.
  constexpr uint32_t kTrapHandlerRegisters = 16;
  const uint32_t registers_per_wavefront =
      (scalar_register_count + kRegisterGranularity - 1) /
          kRegisterGranularity * kRegisterGranularity +
      kTrapHandlerRegisters;
  const uint32_t wavefronts_per_block =
      (block_threads + kWavefrontSize - 1) / kWavefrontSize;
  return kSimdCount * (kRegistersPerSimd / registers_per_wavefront) /
         wavefronts_per_block;
}

// Returns how many blocks fit in a compute unit of `architecture`, such as
// "gfx942:xnack-", for which HIP reports `reported_count`.
constexpr uint32_t CorrectResidentBlocks(uint32_t reported_count,
                                         std::string_view architecture,
                                         uint32_t scalar_register_count,
                                         uint32_t block_threads) {
  if (architecture.starts_with("gfx9")) {
    return std::min(reported_count, CountBlocksInScalarRegisters(
                                        scalar_register_count, block_threads));
  }
  // On RDNA, HIP's compute unit is a workgroup processor. HIP pools the
  // wavefront slots of its two halves, but only whole blocks fit in each.
  return reported_count > 1 ? reported_count / 2 * 2 : reported_count;
}

}  // namespace accel::hip

#endif  // BACKENDS_HIP_OCCUPANCY_H_
