// Copies between one device and host memory that it cannot access. Each has
// been validated, and all earlier commands of the stream have been submitted.

#ifndef ACCEL_RUNTIME_TRANSFER_STAGED_COPY_H_
#define ACCEL_RUNTIME_TRANSFER_STAGED_COPY_H_

#include <span>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "accel/runtime/address/strided_region.h"
#include "accel/runtime/memory/operand.h"
#include "accel/runtime/transfer/context.h"
#include "accel/runtime/transfer/transfer.h"

namespace accel::core {

// Fails if the stream is being captured, since the host's part of a copy would
// not be in the graph.
absl::Status CheckNotCapturing(const TransferContext& context);

// Reserves the staging memory that lets the transaction of `context` complete
// `transfers`, unless a single block serves them all.
absl::Status ReserveStagingFor(TransferContext& context,
                               std::span<const Transfer> transfers);

// Uploads `src`, which is any host memory and is no longer needed on return.
absl::Status SubmitUpload(TransferContext& context, const Operand& dst,
                          const StridedRegion& src);

// Submits fills, or copies that are direct or uploads. Small uploads share a
// staging block.
absl::Status SubmitWithUploads(TransferContext& context,
                               std::span<const Transfer> transfers);

// The remaining functions block, and release the stream's lock meanwhile.

// Calls `function` once the submitted work has finished.
absl::Status RunAfterEarlierWork(TransferContext& context,
                                 absl::FunctionRef<absl::Status()> function);

// Passes each chunk of `src`, in memory that the host can read, to `consume`,
// while the device fetches the next ones.
absl::Status DownloadChunks(
    TransferContext& context, const Operand& src,
    absl::FunctionRef<absl::Status(const Subregion&, const StridedRegion&)>
        consume);

// Runs `copies`, each to any host memory. Small downloads share a staging
// block.
absl::Status Download(TransferContext& context,
                      std::span<const Transfer> copies);

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_TRANSFER_STAGED_COPY_H_
