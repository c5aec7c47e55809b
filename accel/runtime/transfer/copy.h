#ifndef ACCEL_RUNTIME_TRANSFER_COPY_H_
#define ACCEL_RUNTIME_TRANSFER_COPY_H_

#include <span>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/runtime/address/extent_cache.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/memory/operand.h"
#include "accel/runtime/transfer/context.h"
#include "accel/runtime/transfer/transfer.h"
#include "accel/types.h"

namespace accel::core {

// Rejects operands that overlap through two mappings of one block. Returns
// whether they may overlap through an imported block.
absl::StatusOr<bool> CheckAliasing(const Operand& dst, const Operand& src);

// Validates `desc`, whose operands may be any kind of memory on any device. The
// result is empty if `desc` is, or if it copies bytes onto themselves.
absl::StatusOr<Transfer> CheckCopy(Device& device, const accel_copy_desc& desc,
                                   ExtentCache& cache);

// These validate copies and enqueue them. They may release the stream's lock.
absl::Status Copy(TransferContext& context, const accel_copy_desc& desc);
absl::Status CopyBatch(TransferContext& context,
                       std::span<const accel_copy_desc> descs);

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_TRANSFER_COPY_H_
