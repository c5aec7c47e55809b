// An open GPU.

#ifndef BACKENDS_LEVEL_ZERO_DEVICE_H_
#define BACKENDS_LEVEL_ZERO_DEVICE_H_

#include <cstdint>
#include <memory>
#include <span>

#include "backends/common/backend.h"
#include "backends/level_zero/context.h"
#include "backends/level_zero/gpu.h"

namespace accel::level_zero {

// Opens `gpus[index]` in `context`, which must belong to its driver. `gpus`
// must outlive the result.
std::unique_ptr<backend::Device> CreateDevice(std::span<const Gpu> gpus,
                                              uint32_t index,
                                              std::shared_ptr<Context> context);

}  // namespace accel::level_zero

#endif  // BACKENDS_LEVEL_ZERO_DEVICE_H_
