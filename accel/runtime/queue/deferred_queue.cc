#include "accel/runtime/queue/deferred_queue.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "absl/status/status.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/queue/command.h"
#include "accel/support/clock.h"
#include "accel/support/status.h"

namespace accel::core {

absl::Status DeferredQueue::CheckCapacity(size_t host_bytes) const {
  if (entries_.size() >= kMaxDeferredCommands) {
    return MakeError(
        ACCEL_RESOURCE_EXHAUSTED,
        "the stream has deferred %d commands, the limit, behind %s",
        kMaxDeferredCommands, front().Describe());
  }
  if (host_bytes >
      kMaxDeferredBytes - std::min(host_bytes_, kMaxDeferredBytes)) {
    return MakeError(
        ACCEL_RESOURCE_EXHAUSTED,
        "the stream is behind a wait and cannot defer %d more "
        "bytes; it has deferred %d of at most %d. Pinned memory is not counted",
        host_bytes, host_bytes_, kMaxDeferredBytes);
  }
  return absl::OkStatus();
}

void DeferredQueue::Push(Entry entry, Epoch epoch) {
  const Command::Traits traits = entry.command->traits();
  entries_.push_back(std::move(entry));
  if (traits.may_use_any_memory) epochs_.push_back(epoch);
  host_bytes_ += traits.host_bytes;
  wait_count_ += traits.is_wait;
  native_call_count_ += traits.is_native_call;
  if (entries_.size() == 1) OnFrontChanged();
}

void DeferredQueue::Pop() {
  const Command::Traits traits = front().traits();
  if (traits.may_use_any_memory) epochs_.pop_front();
  host_bytes_ -= traits.host_bytes;
  wait_count_ -= traits.is_wait;
  native_call_count_ -= traits.is_native_call;
  entries_.pop_front();
  OnFrontChanged();
}

void DeferredQueue::OnFrontChanged() {
  submits_directly_ = empty() && !has_failed();
  if (!empty() && front().traits().is_wait) blocked_since_ = Clock::now();
}

bool DeferredQueue::MayUseObject(Epoch creation_epoch,
                                 Epoch retirement_epoch) const {
  const auto first = std::ranges::lower_bound(epochs_, creation_epoch);
  return first != epochs_.end() && *first < retirement_epoch;
}

DeferredQueue::Use DeferredQueue::FindUse(Interval bytes,
                                          bool is_used_later) const {
  Use use = {.is_found = is_used_later};
  const Command* first_wait = nullptr;
  for (const auto& [command, enqueue_time] : entries_) {
    if (first_wait == nullptr && command->traits().is_wait) {
      first_wait = command.get();
    }
    if (is_used_later || command->MayUse(bytes)) use = {true, first_wait};
    if (use.wait != nullptr) break;
  }
  return use;
}

void DeferredQueue::SetFailure(absl::Status failure) {
  failure_ = std::move(failure);
  is_failure_reported_ = false;
  submits_directly_ = empty() && !has_failed();
}

absl::Status DeferredQueue::TakeUnreportedFailure() {
  return std::exchange(is_failure_reported_, true) ? absl::OkStatus()
                                                   : failure_;
}

}  // namespace accel::core
