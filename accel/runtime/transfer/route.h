#ifndef ACCEL_RUNTIME_TRANSFER_ROUTE_H_
#define ACCEL_RUNTIME_TRANSFER_ROUTE_H_

#include <memory>
#include <span>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/runtime/queue/command.h"
#include "accel/runtime/transfer/context.h"
#include "accel/runtime/transfer/transfer.h"

namespace accel::core {

// Submits, defers or runs `transfers`: all fills or all copies, none of them
// empty. Has finished with pageable memory when it returns. May move from
// `transfers`, and release the stream's lock.
absl::Status RouteTransfers(TransferContext& context,
                            std::span<Transfer> transfers);

// Returns a command for the caller to enqueue. It reads or writes any pageable
// memory of `transfer` when it runs, after the stream's earlier work has
// finished. May release the lock.
absl::StatusOr<std::unique_ptr<Command>> MakeTransferCommand(
    TransferContext& context, Transfer transfer);

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_TRANSFER_ROUTE_H_
