// A semaphore of another API, which only the driver can wait for or signal.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "accel/plugin.h"
#include "accel/runtime/device/fence.h"
#include "accel/runtime/queue/command.h"
#include "accel/runtime/queue/native_queue.h"
#include "accel/runtime/queue/reclaimer.h"
#include "accel/runtime/queue/wakeups.h"
#include "accel/runtime/sync/semaphore.h"
#include "accel/runtime/sync/wait_command.h"
#include "accel/support/poller.h"
#include "accel/support/status.h"
#include "accel/support/unique_fd.h"

namespace accel::core {
namespace {

// A wait or a signal, with the semaphore that it keeps alive.
struct ImportedOp {
  std::string Describe() const {
    return absl::StrCat(semaphore->name().Describe("an", "imported semaphore"),
                        " (value ", native.value, ", key ", native.key, ")");
  }
  SyncPoint GetSyncPoint() const {
    return {semaphore.get(), std::max(native.value, native.key),
            native.kind == ACCEL_SEMAPHORE_KEYED_MUTEX,
            SyncPoint::Source::kExternal};
  }

  std::shared_ptr<Semaphore> semaphore;
  accel_native_semaphore_op native;
};

class ImportedSignal final : public Command {
 public:
  explicit ImportedSignal(ImportedOp op) : op_(std::move(op)) {}

  absl::StatusOr<Progress> Advance(StreamLock& stream) override {
    return ToProgress(
        stream.Submit(&accel_plugin::signal_semaphore, &op_.native));
  }
  std::string Describe() const override {
    return "a signal to " + op_.Describe();
  }
  std::optional<SyncPoint> GetSignalledPoint() const override {
    return op_.GetSyncPoint();
  }

 private:
  const ImportedOp op_;
};

// The native wait runs on a side stream while the user's stream defers its
// commands. So timeouts work, and frees never depend on the other API.
class ImportedWait final : public WaitCommand {
 public:
  explicit ImportedWait(ImportedOp op)
      : WaitCommand(op.native.timeout_ns), op_(std::move(op)) {}

  std::string Describe() const override {
    return "a wait for " + op_.Describe();
  }
  std::optional<SyncPoint> GetAwaitedPoint() const override {
    return op_.GetSyncPoint();
  }

 private:
  absl::StatusOr<bool> TryComplete(StreamLock& stream) override {
    if (fence_ == nullptr) ACCEL_RETURN_IF_ERROR(SubmitNativeWait(stream));
    return fence_->IsComplete();
  }

  absl::Status SubmitNativeWait(StreamLock& stream) {
    ACCEL_ASSIGN_OR_RETURN(const SharedFence earlier_work,
                           stream.native().Checkpoint());
    ACCEL_ASSIGN_OR_RETURN(
        NativeQueue side,
        NativeQueue::Create(stream.device().shared_from_this()));
    if (earlier_work != nullptr) {
      ACCEL_RETURN_IF_ERROR(
          side.Submit(&accel_plugin::wait_event, earlier_work->native()));
    }
    ACCEL_RETURN_IF_ERROR(
        side.Submit(&accel_plugin::wait_semaphore, &op_.native));
    ACCEL_ASSIGN_OR_RETURN(Fence fence, side.RecordFence());
    fence_ = Share(std::move(fence));

    // A native wait cannot be cancelled, so its semaphore and stream outlive a
    // command that times out.
    Poller::Get().Watch([in_use = std::pair(op_.semaphore, std::move(side)),
                         fence = fence_,
                         waiter = std::weak_ptr(stream.Share())]() mutable {
      if (!fence->HasEnded()) return false;
      fence->device().cleanup_thread().Post([in_use = std::move(in_use)] {});
      Wakeups wakeups;
      if (auto alive = waiter.lock()) wakeups.Add(std::move(alive));
      return true;
    });
    return absl::OkStatus();
  }

  const ImportedOp op_;
  // Follows the native wait. Null until that is submitted.
  SharedFence fence_;
};

class ImportedSemaphore final
    : public Semaphore,
      public std::enable_shared_from_this<ImportedSemaphore> {
 public:
  ImportedSemaphore(std::shared_ptr<Device> device, accel_semaphore_kind kind,
                    accel_native_semaphore native)
      : device_(std::move(device)), kind_(kind), native_(native) {}
  ~ImportedSemaphore() override {
    device_->Call(&accel_plugin::destroy_semaphore, native_);
  }

  absl::StatusOr<uint64_t> GetValue() override { return MakeHostUseError(); }
  absl::StatusOr<int> Export() override { return MakeHostUseError(); }
  absl::Status Signal(uint64_t) override { return MakeHostUseError(); }
  absl::StatusOr<bool> Wait(uint64_t, int64_t) override {
    return MakeHostUseError();
  }

  absl::Status EnqueueSignal(StreamLock& stream, uint64_t value) override {
    ACCEL_RETURN_IF_ERROR(CheckDevice(stream));
    accel_native_semaphore_op op = {.semaphore = native_, .kind = kind_};
    (kind_ == ACCEL_SEMAPHORE_KEYED_MUTEX ? op.key : op.value) = value;
    return stream.Enqueue(
        std::make_unique<ImportedSignal>(ImportedOp{shared_from_this(), op}));
  }

  absl::Status EnqueueWait(StreamLock& stream,
                           const accel_wait_desc& desc) override {
    ACCEL_RETURN_IF_ERROR(CheckDevice(stream));
    const accel_native_semaphore_op op = {native_, kind_, desc.value, desc.key,
                                          desc.timeout_ns};
    return stream.Enqueue(
        std::make_unique<ImportedWait>(ImportedOp{shared_from_this(), op}));
  }

  ObjectName& name() override { return name_; }

 private:
  static absl::Status MakeHostUseError() {
    return absl::UnimplementedError(
        "only streams can use an imported semaphore; on the host, use the API "
        "that exported it");
  }

  absl::Status CheckDevice(const StreamLock& stream) const {
    if (&stream.device() == device_.get()) return absl::OkStatus();
    return MakeError(
        ACCEL_INVALID_ARGUMENT,
        "imported semaphore device (%s) does not match stream device (%s)",
        device_->id(), stream.device().id());
  }

  const std::shared_ptr<Device> device_;
  const accel_semaphore_kind kind_;
  const accel_native_semaphore native_;
  ObjectName name_;
};

absl::Status CheckCanImport(const Device& device, accel_semaphore_kind kind) {
  const auto require = [&](bool capability, const char* name) {
    return capability ? absl::OkStatus() : device.MakeUnsupportedError(name);
  };
  const accel_device_properties& has = device.properties();
  switch (kind) {
    case ACCEL_SEMAPHORE_TIMELINE:
      return require(has.imports_timelines, "imports_timelines");
    case ACCEL_SEMAPHORE_BINARY:
      return require(has.imports_binary_semaphores,
                     "imports_binary_semaphores");
    case ACCEL_SEMAPHORE_KEYED_MUTEX:
      return require(has.imports_keyed_mutexes, "imports_keyed_mutexes");
  }
  return MakeError(ACCEL_INVALID_ARGUMENT,
                   "kind is %d, which is not an accel_semaphore_kind",
                   static_cast<int>(kind));
}

}  // namespace

absl::StatusOr<std::shared_ptr<Semaphore>> ImportSemaphore(
    const std::shared_ptr<Device>& device, accel_semaphore_kind kind, int fd) {
  ACCEL_RETURN_IF_ERROR(CheckCanImport(*device, kind));
  ACCEL_ASSIGN_OR_RETURN(UniqueFd copy, UniqueFd::Duplicate(fd));
  ACCEL_ASSIGN_OR_RETURN(
      accel_native_semaphore native,
      device->Get<accel_native_semaphore>(&accel_plugin::import_semaphore, kind,
                                          copy.release()));
  return MakeReclaimed<ImportedSemaphore>(*device, device, kind, native);
}

}  // namespace accel::core
