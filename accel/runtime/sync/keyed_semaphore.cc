// A keyed mutex as a semaphore: a wait acquires it, and a signal releases it.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "accel/runtime/device/fence.h"
#include "accel/runtime/queue/command.h"
#include "accel/runtime/queue/wakeups.h"
#include "accel/runtime/sync/host_waiter.h"
#include "accel/runtime/sync/keyed_mutex.h"
#include "accel/runtime/sync/semaphore.h"
#include "accel/runtime/sync/signallers.h"
#include "accel/runtime/sync/wait_command.h"
#include "accel/runtime/sync/wait_queue.h"
#include "accel/runtime/trace/trace.h"
#include "accel/runtime/trace/trace_event.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

constexpr uint64_t kHost = 0;

std::string DescribeMutex(KeyedMutex& mutex) {
  return mutex.name().Describe("a", "keyed mutex");
}

// One attempt to acquire, which is cancelled unless it succeeds.
class Acquisition {
 public:
  Acquisition(std::shared_ptr<KeyedMutex> mutex, uint64_t key, uint64_t stream)
      : mutex_(std::move(mutex)),
        request_(mutex_->BeginAcquire(stream)),
        wait_{key, this} {}
  Acquisition(const Acquisition&) = delete;
  Acquisition& operator=(const Acquisition&) = delete;
  ~Acquisition() {
    if (!succeeded_) mutex_->CancelAcquire(request_, wait_);
  }

  const std::shared_ptr<KeyedMutex>& mutex() const { return mutex_; }
  uint64_t key() const { return wait_.value; }

  absl::StatusOr<bool> TryAcquire(std::shared_ptr<Waiter> waiter,
                                  Wakeups& wakeups) {
    ACCEL_ASSIGN_OR_RETURN(
        succeeded_,
        mutex_->TryAcquire(request_, wait_, std::move(waiter), wakeups));
    return succeeded_;
  }

 private:
  const std::shared_ptr<KeyedMutex> mutex_;
  const KeyedMutex::SharedRequest request_;
  const WaitId wait_;
  bool succeeded_ = false;
};

class AcquireCommand final : public WaitCommand {
 public:
  AcquireCommand(std::shared_ptr<KeyedMutex> mutex, const accel_wait_desc& desc,
                 uint64_t stream)
      : WaitCommand(desc.timeout_ns),
        acquisition_(std::move(mutex), desc.key, stream) {}

  std::string Describe() const override {
    return absl::StrCat("a wait for key ", acquisition_.key(), " of ",
                        DescribeMutex(*acquisition_.mutex()), " that is ",
                        acquisition_.mutex()->DescribeState());
  }
  std::optional<SyncPoint> GetAwaitedPoint() const override {
    return acquisition_.mutex()->GetSyncPoint(acquisition_.key());
  }
  const Signallers* signallers() const override {
    return &acquisition_.mutex()->signallers();
  }
  absl::Status MakeDeadlockError() const override {
    return MakeError(ACCEL_ABORTED,
                     "%s was destroyed while the stream waited for key %d",
                     DescribeMutex(*acquisition_.mutex()), acquisition_.key());
  }

 private:
  trace::SharedFlowSource FindTracedSignal() const override {
    return acquisition_.mutex()->TakeTracedRelease(acquisition_.key());
  }

  absl::StatusOr<bool> TryComplete(StreamLock& stream) override {
    stream.Observe(acquisition_.mutex());
    return acquisition_.TryAcquire(stream.Share(), stream.wakeups());
  }

  Acquisition acquisition_;
};

class ReleaseCommand final : public Command {
 public:
  ReleaseCommand(std::shared_ptr<KeyedMutex> mutex,
                 KeyedMutex::SharedRequest request, uint64_t key,
                 uint64_t stream)
      : mutex_(std::move(mutex)),
        request_(std::move(request)),
        key_(key),
        stream_(stream) {
    mutex_->AddQueuedRelease(stream_);
  }
  ~ReleaseCommand() override { mutex_->RemoveQueuedRelease(stream_); }

  absl::StatusOr<Progress> Advance(StreamLock& stream) override {
    ACCEL_ASSIGN_OR_RETURN(SharedFence fence, stream.native().Checkpoint());
    stream.Observe(mutex_);
    return ToProgress(mutex_->Release(
        request_, key_, std::move(fence),
        stream.track() == nullptr ? nullptr : stream.TraceSignal(Describe()),
        stream.wakeups()));
  }

  void Drop(StreamLock& stream, const absl::Status&) override {
    // The stream's own acquire ended with its failure; another's did not.
    if (request_->stream_id != stream.id()) mutex_->UnpairRelease(request_);
  }

  std::string Describe() const override {
    return absl::StrCat("a release of ", DescribeMutex(*mutex_), " with key ",
                        key_);
  }
  std::optional<SyncPoint> GetSignalledPoint() const override {
    return mutex_->GetSyncPoint(key_);
  }

 private:
  const std::shared_ptr<KeyedMutex> mutex_;
  const KeyedMutex::SharedRequest request_;
  const uint64_t key_;
  const uint64_t stream_;
};

class KeyedSemaphore final : public Semaphore {
 public:
  explicit KeyedSemaphore(std::shared_ptr<KeyedMutex> mutex)
      : mutex_(std::move(mutex)) {}
  ~KeyedSemaphore() override { mutex_->RemoveHandle(); }

  absl::StatusOr<uint64_t> GetValue() override {
    return absl::InvalidArgumentError("a keyed mutex has no value");
  }

  absl::Status Signal(uint64_t key) override {
    Wakeups wakeups;
    return mutex_->Release(mutex_->PairRelease(kHost), key, nullptr,
                           trace::AddCallFlowSource(), wakeups);
  }

  absl::StatusOr<bool> Wait(uint64_t key, int64_t timeout_ns) override {
    Acquisition acquisition(mutex_, key, kHost);
    const auto attempt =
        std::bind_front(&Acquisition::TryAcquire, &acquisition);
    ACCEL_ASSIGN_OR_RETURN(const bool acquired,
                           HostWaiter::WaitUntil(timeout_ns, attempt));
    if (acquired) trace::AddSignalFlow(mutex_->TakeTracedRelease(key));
    return acquired;
  }

  absl::Status EnqueueSignal(StreamLock& stream, uint64_t key) override {
    // The acquire that this would pair with has been dropped too.
    if (stream.deferred().DropIfFailed()) return absl::OkStatus();
    KeyedMutex::SharedRequest request = mutex_->PairRelease(stream.id());
    if (request == nullptr) return mutex_->MakeNotAcquiredError();
    auto release =
        std::make_unique<ReleaseCommand>(mutex_, request, key, stream.id());
    absl::Status status = mutex_->PublishReleaseCount();
    if (status.ok()) status = stream.Enqueue(std::move(release));
    if (!status.ok()) mutex_->UnpairRelease(request);
    return status;
  }

  absl::Status EnqueueWait(StreamLock& stream,
                           const accel_wait_desc& desc) override {
    if (desc.value != 0) {
      return MakeError(
          ACCEL_INVALID_ARGUMENT,
          "value is %d, but a keyed mutex takes a key and no value",
          desc.value);
    }
    return stream.Enqueue(
        std::make_unique<AcquireCommand>(mutex_, desc, stream.id()));
  }

  absl::StatusOr<int> Export() override { return mutex_->Export(); }
  ObjectName& name() override { return mutex_->name(); }

 private:
  const std::shared_ptr<KeyedMutex> mutex_;
};

}  // namespace

std::shared_ptr<Semaphore> CreateKeyedMutex(uint64_t key) {
  return std::make_shared<KeyedSemaphore>(std::make_shared<KeyedMutex>(key));
}

std::shared_ptr<Semaphore> OpenKeyedMutex(std::unique_ptr<SharedPage> page) {
  return std::make_shared<KeyedSemaphore>(
      std::make_shared<KeyedMutex>(std::move(page)));
}

}  // namespace accel::core
