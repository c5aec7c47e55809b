#include "accel/runtime/transfer/context.h"

#include <cstddef>
#include <memory>
#include <string>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/runtime/queue/command.h"
#include "accel/runtime/queue/out_of_memory.h"
#include "accel/runtime/queue/stream.h"
#include "accel/support/catch_exceptions.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

class FailureCommand final : public Command {
 public:
  explicit FailureCommand(absl::Status cause) : cause_(std::move(cause)) {}

  absl::StatusOr<Progress> Advance(StreamLock&) override { return cause_; }
  std::string Describe() const override { return "a failed transfer"; }

 private:
  const absl::Status cause_;
};

// A download releases the lock, so another thread may have started a callback
// since. The failure must not drop that while it runs.
void FailInOrder(StreamLock& stream, absl::Status cause) {
  if (stream.submits_directly()) return stream.Fail(std::move(cause));
  stream.Enqueue(std::make_unique<FailureCommand>(std::move(cause)))
      .IgnoreError();
}

}  // namespace

absl::Status TransferContext::RunTransaction(
    absl::FunctionRef<absl::Status()> submit) {
  if (transaction_ != nullptr) return submit();
  Transaction transaction;
  transaction_ = &transaction;
  const absl::Cleanup end = [this] { transaction_ = nullptr; };
  absl::Status status = CatchExceptions(submit);
  if (!status.ok() && transaction.has_effect) {
    FailInOrder(stream_, Annotate(status, "a call was partly applied"));
  }
  return status;
}

absl::Status TransferContext::RunTransactionOrReclaim(
    absl::FunctionRef<absl::Status()> check_and_submit) {
  absl::Status status = RunTransaction(check_and_submit);
  // A stream that defers commands must not block, and a failed one cannot
  // retry.
  if (!absl::IsResourceExhausted(status) || transaction_ != nullptr ||
      !stream_.submits_directly()) {
    return status;
  }
  stream_.Unlocked([&device = device()] { Reclaim(device); });
  return RunTransaction(check_and_submit);
}

absl::Status TransferContext::ReserveStaging(size_t size) {
  if (transaction_ != nullptr && transaction_->reserved_size == 0) {
    ACCEL_ASSIGN_OR_RETURN(transaction_->reserved_block,
                           staging().Acquire(stream_.id(), size));
    transaction_->reserved_size = size;
  }
  return absl::OkStatus();
}

void* TransferContext::GetReservedStaging(size_t size) const {
  return transaction_ != nullptr && size <= transaction_->reserved_size
             ? transaction_->reserved_block.get()
             : nullptr;
}

}  // namespace accel::core
