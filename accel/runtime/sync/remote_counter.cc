#include "accel/runtime/sync/remote_counter.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/support/status.h"
#include "accel/support/thread_pool.h"

namespace accel::core {
namespace {

class SharedCounter final : public RemoteCounter {
 public:
  explicit SharedCounter(std::unique_ptr<SharedPage> page)
      : page_(std::move(page)) {}

  Sample Read() override {
    if (state().status == 0 && page_->HasLostSignal()) SetStatus(kSignalLost);
    // Read the status first, since values are published before a failure.
    const uint64_t status = state().status;
    if (status == 0) return {state().value};
    return {state().value,
            absl::AbortedError(
                status == kSignalLost
                    ? "a timeline failed, since another process exited before "
                      "a signal that it had enqueued"
                    : "a timeline failed in another process that shares it")};
  }

  absl::Status Raise(uint64_t value) override {
    uint64_t current = state().value;
    while (current < value &&
           !state().value.compare_exchange_weak(current, value)) {
    }
    state().NotifyWaiters();
    return absl::OkStatus();
  }

  void Fail() override { SetStatus(kSignalDropped); }

  absl::Status DeclareSignal(uint64_t value) override {
    return page_->SetOutstandingSignal(value);
  }

  void WaitUntilAbove(uint64_t value, Clock::duration timeout) override {
    const uint32_t change_count = state().change_count;
    if (state().value <= value && state().status == 0) {
      state().WaitForChange(change_count, timeout);
    }
  }

  const SharedPage* page() const override { return page_.get(); }

 private:
  static constexpr uint64_t kSignalDropped = 1;
  static constexpr uint64_t kSignalLost = 2;

  SharedState& state() const { return page_->state(); }
  void SetStatus(uint64_t status) {
    state().status = status;
    state().NotifyWaiters();
  }

  const std::unique_ptr<SharedPage> page_;
};

class CallbackCounter final : public RemoteCounter {
 public:
  explicit CallbackCounter(const accel_timeline_callbacks& callbacks)
      : callbacks_(callbacks) {}
  ~CallbackCounter() override {
    if (callbacks_.release != nullptr) callbacks_.release(callbacks_.user_data);
  }

  Sample Read() override {
    uint64_t value = 0;
    const accel_code code = callbacks_.query(callbacks_.user_data, &value);
    if (code != ACCEL_OK) return {0, ToStatus(code, "query")};
    return {value, ToStatus(wait_failure_, "wait")};
  }

  absl::Status Raise(uint64_t value) override {
    return ToStatus(callbacks_.signal(callbacks_.user_data, value), "signal");
  }

  void WaitUntilAbove(uint64_t value, Clock::duration timeout) override {
    const accel_code code = callbacks_.wait(
        callbacks_.user_data, value + 1, std::max<int64_t>(timeout.count(), 0));
    if (code != ACCEL_OK && code != ACCEL_DEADLINE_EXCEEDED) {
      wait_failure_ = code;
    }
  }

  absl::Status CheckSignallable() const override {
    if (callbacks_.signal != nullptr) return absl::OkStatus();
    return absl::FailedPreconditionError("the timeline has no signal function");
  }

 private:
  static absl::Status ToStatus(accel_code code, const char* function) {
    if (code == ACCEL_OK) return absl::OkStatus();
    return MakeError(code, "a timeline's %s function failed", function);
  }

  const accel_timeline_callbacks callbacks_;
  std::atomic<accel_code> wait_failure_ = ACCEL_OK;
};

}  // namespace

std::shared_ptr<RemoteCounter> MakeSharedCounter(
    std::unique_ptr<SharedPage> page) {
  return std::make_shared<SharedCounter>(std::move(page));
}

absl::StatusOr<std::shared_ptr<RemoteCounter>> MakeCallbackCounter(
    const accel_timeline_callbacks& callbacks) {
  if (callbacks.query == nullptr || callbacks.wait == nullptr) {
    return absl::InvalidArgumentError("the query or wait function is null");
  }
  // `release` is user code, and the last reference may be dropped under a lock.
  return std::shared_ptr<CallbackCounter>(new CallbackCounter(callbacks),
                                          DeleteInBackground<CallbackCounter>);
}

}  // namespace accel::core
