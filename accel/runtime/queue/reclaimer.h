// Releases a device's objects once no work can use them, so that destruction
// never blocks.
//
// An object is first made unreachable, then retired. A pass on the device's
// cleanup thread locks each stream in turn, which waits for any call that could
// still see the object, and fences the stream. When the fences complete, the
// object is released. A deferred launch may use any memory, so it blocks
// whatever was alive when it was enqueued. Deferred fills and copies own their
// memory.
//
// An object that other devices can have used also needs fences on their
// streams. A pass does not wait for those, so a busy device delays no other's
// objects.

#ifndef ACCEL_RUNTIME_QUEUE_RECLAIMER_H_
#define ACCEL_RUNTIME_QUEUE_RECLAIMER_H_

#include <atomic>
#include <cstddef>
#include <deque>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/any_invocable.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/device/device_set.h"
#include "accel/runtime/device/fence.h"
#include "accel/runtime/queue/deferred_queue.h"
#include "accel/runtime/queue/stream.h"
#include "accel/support/clock.h"
#include "accel/support/mutex.h"

namespace accel::core {

class Reclaimer {
 public:
  static Reclaimer& Get(const Device& device);

  // Returns the streams of `devices`, including closed ones with work left.
  static std::vector<std::shared_ptr<Stream>> GetStreams(DeviceSet devices);

  // Starts a new epoch and returns it.
  static Epoch AdvanceEpoch() { return ++epoch_; }
  static Epoch epoch() { return epoch_.load(); }

  // Reports that a stream has submitted or dropped deferred commands, which may
  // have kept objects from being released.
  static void RetryBlocked();

  // Waits for every release, on any device, that no deferred command blocks.
  // The caller holds no stream's lock.
  static void FlushAll();

  explicit Reclaimer(size_t ordinal) : ordinal_(ordinal) {}

  // The reclaimer owns `stream` until it is retired and has no work left.
  void AddStream(std::shared_ptr<Stream> stream);
  void RetireStream(std::shared_ptr<Stream> stream);

  // Calls `release` on the cleanup thread, after the work enqueued so far, on
  // this device and on `users`, that could use an object from `creation_epoch`.
  void Retire(Epoch creation_epoch, DeviceSet users,
              absl::AnyInvocable<void()> release);

  // Like FlushAll(), but for this device, and skips the releases that wait for
  // a busy other one.
  void Flush();

 private:
  struct RetiredObject {
    Epoch creation_epoch;
    Epoch retirement_epoch;
    DeviceSet users;
    absl::AnyInvocable<void()> release;
  };
  // Not a vector, whose reallocation could exceed the host memory reserve.
  using Objects = std::deque<RetiredObject>;

  // Objects that can be released once the fences have completed.
  struct Batch {
    Objects objects;
    std::vector<SharedFence> fences;
    // False if some stream could not be fenced.
    bool is_fenced = true;
  };

  static Reclaimer& Get(size_t ordinal);

  void Retry();
  void SchedulePass() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  // These run on the cleanup thread.
  void RunPass();
  // Returns the objects of `batch` that this device has finished with.
  Objects WaitForOwnDevice(Batch batch);
  // Fences `devices` for `batch`, and appends it to `shared_batches_`. Returns
  // false, and blocks its objects, if some stream cannot be fenced at the
  // moment.
  bool FenceOtherDevices(DeviceSet devices, Batch batch);
  // Releases those whose fences have completed, and returns the other fences.
  std::vector<SharedFence> ReleaseSharedBatches();
  // Adds a fence on `stream` to `batch`, and blocks the objects of `batch` that
  // its deferred commands may use.
  void AddFence(StreamLock& stream, Batch& batch, Clock::duration timeout);
  void BlockAndRetrySoon(Objects objects);
  void MarkBlocked() const {
    blocked_devices_.Add(DeviceSet::FromOrdinal(ordinal_));
  }

  static inline std::atomic<Epoch> epoch_ = 0;
  // The reclaimers that have left work undone since the last RetryBlocked().
  static inline AtomicDeviceSet blocked_devices_;

  const size_t ordinal_;

  Mutex mutex_;
  absl::flat_hash_set<std::shared_ptr<Stream>> streams_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_set<std::shared_ptr<Stream>> retired_streams_
      ABSL_GUARDED_BY(mutex_);
  Objects retired_ ABSL_GUARDED_BY(mutex_);
  bool is_pass_scheduled_ ABSL_GUARDED_BY(mutex_) = false;
  bool should_retry_ ABSL_GUARDED_BY(mutex_) = false;
  // The number of threads in Flush().
  size_t flush_count_ ABSL_GUARDED_BY(mutex_) = 0;

  CondVar flush_requested_;
  // The fences of other devices that the latest pass left objects waiting for.
  // Has a value, perhaps empty, also if that pass could not fence them.
  std::optional<std::vector<SharedFence>> shared_fences_
      ABSL_GUARDED_BY(mutex_);

  // Only the cleanup thread uses these.
  Clock::time_point last_pass_end_;
  // Objects that a pass has had to skip, until the next Retry().
  Objects blocked_;
  // Batches that wait for other devices.
  std::deque<Batch> shared_batches_;
};

// Like std::make_shared, but the last reference retires the object on `device`,
// and on its `users` if it has that member.
template <typename T, typename... Args>
std::shared_ptr<T> MakeReclaimed(const Device& device, Args&&... args) {
  const auto retire = [reclaimer = &Reclaimer::Get(device),
                       creation_epoch = Reclaimer::AdvanceEpoch()](T* object) {
    DeviceSet users;
    if constexpr (requires { object->users; }) users = object->users.Load();
    reclaimer->Retire(creation_epoch, users, [object] { delete object; });
  };
  return std::shared_ptr<T>(new T(std::forward<Args>(args)...), retire);
}

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_QUEUE_RECLAIMER_H_
