#include "accel/runtime/sync/keyed_state.h"

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

// The status word has the holder's member number in its high half, or 0 while
// the mutex is released. Its low half counts changes, so that acquiring by
// compare-and-swap also proves that the key was not replaced meanwhile.
constexpr uint32_t kReleased = 0;
constexpr uint32_t kAbandoned = UINT32_MAX;
// The number that the first mapping of a page gets.
constexpr uint32_t kCreator = 1;

uint32_t GetHolder(uint64_t status) { return status >> 32; }

uint64_t MakeNextStatus(uint64_t status, uint32_t holder) {
  return uint64_t{holder} << 32 | static_cast<uint32_t>(status + 1);
}

}  // namespace

absl::Status KeyedState::Share() {
  if (page_ != nullptr) return absl::OkStatus();
  ACCEL_ASSIGN_OR_RETURN(
      page_, SharedPage::Create(ACCEL_SEMAPHORE_KEYED_MUTEX, local_.value));
  state().status = local_.status.load();
  return absl::OkStatus();
}

absl::Status KeyedState::SetQueuedReleaseCount(uint64_t count) {
  return page_ == nullptr ? absl::OkStatus()
                          : page_->SetOutstandingSignal(count);
}

absl::StatusOr<bool> KeyedState::TryAcquire(uint64_t key) {
  const uint32_t self = page_ == nullptr ? kCreator : page_->member();
  uint64_t status = state().status;
  while (GetHolder(status) != kAbandoned) {
    uint32_t next = self;
    if (GetHolder(status) == kReleased) {
      if (state().value != key) {
        if (page_ == nullptr || !page_->HasLostSignal()) return false;
        next = kAbandoned;
      }
    } else if (GetHolder(status) == self || page_->IsAlive(GetHolder(status))) {
      return false;
    } else {
      next = kAbandoned;
    }
    if (state().status.compare_exchange_strong(status,
                                               MakeNextStatus(status, next))) {
      if (next == self) return true;
      state().NotifyWaiters();
      break;
    }
  }
  return absl::AbortedError(
      "a keyed mutex was abandoned: its holder died, or failed, before "
      "releasing it, or a process exited with a release queued");
}

void KeyedState::Release(uint64_t key) {
  if (GetHolder(state().status) == kAbandoned) return;
  state().value = key;
  Store(MakeNextStatus(state().status, kReleased));
}

void KeyedState::Abandon() {
  Store(MakeNextStatus(state().status, kAbandoned));
}

std::string KeyedState::Describe() {
  const uint32_t holder = GetHolder(state().status);
  if (holder == kAbandoned) return "abandoned";
  if (holder != kReleased) return "held";
  return absl::StrCat("released with key ", state().value.load());
}

void KeyedState::Store(uint64_t status) {
  state().status = status;
  if (page_ != nullptr) state().NotifyWaiters();
}

}  // namespace accel::core
