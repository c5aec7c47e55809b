// A file descriptor as a counter that goes from 0 to 1.

#include <poll.h>
#include <sys/epoll.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <ctime>
#include <memory>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "accel/runtime/sync/remote_counter.h"
#include "accel/support/catch_exceptions.h"
#include "accel/support/mutex.h"
#include "accel/support/process.h"
#include "accel/support/standard_descriptors.h"
#include "accel/support/status.h"
#include "accel/support/unique_fd.h"

namespace accel::core {
namespace {

// One thread that waits on all the file descriptors that streams wait for.
class FdWatcher {
 public:
  static FdWatcher& Get() {
    static auto* const watcher = new FdWatcher;
    return *watcher;
  }

  // Calls `callback` once, with the events that poll() would report for `fd`.
  // Returns false if `fd` cannot be watched.
  bool Add(int fd, absl::AnyInvocable<void(uint32_t)> callback) {
    const MutexLock lock(mutex_);
    if (!is_started_ && epoll_ >= 0) {
      BestEffort([this] {
        mutex_.AssertHeld();
        StartThread("accel-epoll", [this] { Run(); });
        is_started_ = true;
      });
    }
    if (!is_started_) return false;
    epoll_event request = {EPOLLIN | EPOLLONESHOT,
                           {.u64 = ++serial_ << 32 | fd}};
    if (epoll_ctl(epoll_, EPOLL_CTL_ADD, fd, &request) != 0) return false;
    watches_[fd] = {request.data.u64, std::move(callback)};
    return true;
  }

  // Stops watching `fd`, which must still be open.
  void Remove(int fd) {
    const MutexLock lock(mutex_);
    epoll_ctl(epoll_, EPOLL_CTL_DEL, fd, nullptr);
    watches_.erase(fd);
  }

 private:
  struct Watch {
    // The descriptor, below a serial number that detects its reuse.
    uint64_t id = 0;
    absl::AnyInvocable<void(uint32_t)> callback;
  };

  [[noreturn]] void Run() {
    while (true) {
      epoll_event event = {};
      if (epoll_wait(epoll_, &event, 1, /*timeout=*/-1) != 1) continue;
      const BackgroundStep step;
      MutexLock lock(mutex_);
      const auto found = watches_.find(static_cast<int>(event.data.u64));
      if (found == watches_.end() || found->second.id != event.data.u64) {
        continue;
      }
      auto watch = watches_.extract(found);
      lock.unlock();
      watch.mapped().callback(uint32_t{event.events});
    }
  }

  const int epoll_ = [] {
    ReserveStandardDescriptors();
    return epoll_create1(EPOLL_CLOEXEC);
  }();
  Mutex mutex_;
  bool is_started_ ABSL_GUARDED_BY(mutex_) = false;
  uint64_t serial_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::flat_hash_map<int, Watch> watches_ ABSL_GUARDED_BY(mutex_);
};

class FdCounter final : public RemoteCounter,
                        public std::enable_shared_from_this<FdCounter> {
 public:
  explicit FdCounter(UniqueFd fd) : fd_(std::move(fd)) {}
  ~FdCounter() override {
    if (is_watched_) FdWatcher::Get().Remove(fd_.get());
  }

  Sample Read() override {
    if (seen_ == 0) WaitUntilAbove(0, Clock::duration::zero());
    if ((seen_ & POLLIN) != 0) return {1};
    if (seen_ == 0) return {0};
    return {0, absl::AbortedError(
                   "a descriptor hung up or failed before it was readable")};
  }

  void WaitUntilAbove(uint64_t value, Clock::duration timeout) override {
    pollfd request = {value == 0 ? fd_.get() : -1, POLLIN, 0};
    const timespec limit = absl::ToTimespec(
        absl::FromChrono(std::max(timeout, Clock::duration::zero())));
    if (ppoll(&request, 1, &limit, nullptr) == 1) seen_ |= request.revents;
  }

  bool NotifyWhenFinal(absl::AnyInvocable<void()> callback) override {
    is_watched_ = FdWatcher::Get().Add(
        fd_.get(), [weak = weak_from_this(),
                    callback = std::move(callback)](uint32_t events) mutable {
          if (const auto self = weak.lock()) self->seen_ |= events;
          callback();
        });
    return is_watched_;
  }

  absl::Status Raise(uint64_t) override { return CheckSignallable(); }
  absl::Status CheckSignallable() const override {
    return absl::FailedPreconditionError(
        "a timeline that was created from a file descriptor can be signalled "
        "only through that descriptor");
  }

 private:
  const UniqueFd fd_;
  // Events are remembered, since the owner may drain the descriptor.
  std::atomic<uint32_t> seen_ = 0;
  bool is_watched_ = false;
};

}  // namespace

absl::StatusOr<std::shared_ptr<RemoteCounter>> MakeFdCounter(int fd) {
  ACCEL_ASSIGN_OR_RETURN(UniqueFd copy, UniqueFd::Duplicate(fd));
  return std::make_shared<FdCounter>(std::move(copy));
}

}  // namespace accel::core
