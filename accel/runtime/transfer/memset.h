#ifndef ACCEL_RUNTIME_TRANSFER_MEMSET_H_
#define ACCEL_RUNTIME_TRANSFER_MEMSET_H_

#include <span>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/runtime/address/extent_cache.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/transfer/context.h"
#include "accel/runtime/transfer/transfer.h"
#include "accel/types.h"

namespace accel::core {

// Validates `user_desc`. The result may be empty, or in another device's
// memory.
absl::StatusOr<Transfer> CheckFill(Device& device,
                                   const accel_memset_desc& user_desc,
                                   ExtentCache& cache);

// Validates a fill, and enqueues the driver's command or the runtime's kernel,
// whichever is faster for its shape.
absl::Status Memset(TransferContext& context, const accel_memset_desc& desc);

absl::Status MemsetBatch(TransferContext& context,
                         std::span<const accel_memset_desc> descs);

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_TRANSFER_MEMSET_H_
