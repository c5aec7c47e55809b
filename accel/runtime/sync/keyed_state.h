#ifndef ACCEL_RUNTIME_SYNC_KEYED_STATE_H_
#define ACCEL_RUNTIME_SYNC_KEYED_STATE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/runtime/sync/shared_page.h"

namespace accel::core {

// Whether a keyed mutex is released, held or abandoned: the part that processes
// share. Within a process, calls are serialised by the caller.
class KeyedState {
 public:
  explicit KeyedState(uint64_t key) { local_.value = key; }
  explicit KeyedState(std::unique_ptr<SharedPage> page)
      : page_(std::move(page)) {}

  // Moves the state to a shared page, if it is not in one.
  absl::Status Share();
  // Null until it is shared, and constant from then on.
  const SharedPage* page() const { return page_.get(); }

  // Publishes `count`, so that peers can detect an exit with releases queued.
  absl::Status SetQueuedReleaseCount(uint64_t count);

  // Returns whether it acquired the mutex with `key`. Fails if that is
  // abandoned, or a process exited that held it or had queued a release that
  // `key` may need.
  absl::StatusOr<bool> TryAcquire(uint64_t key);
  // Releases the keyed mutex, which the caller has acquired, with `key`.
  void Release(uint64_t key);
  void Abandon();

  // Returns text such as "released with key 3".
  std::string Describe();

 private:
  SharedState& state() { return page_ == nullptr ? local_ : page_->state(); }
  void Store(uint64_t status);

  SharedState local_;
  std::unique_ptr<SharedPage> page_;
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_SYNC_KEYED_STATE_H_
