// Shares the part of a device's cache that is set aside for persisting
// accesses. A persisting window does nothing without a set-aside, and one that
// is too large slows everything else.

#ifndef ACCEL_RUNTIME_ACCESS_POLICY_CACHE_CLAIM_H_
#define ACCEL_RUNTIME_ACCESS_POLICY_CACHE_CLAIM_H_

#include <cstddef>
#include <map>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/functional/any_invocable.h"
#include "accel/runtime/device/device.h"
#include "accel/support/mutex.h"
#include "accel/types.h"

namespace accel::core {

class CacheClaim;

// Divides a device's set-aside among its claims. Thread-safe.
class CacheBudget {
 public:
  // Sets the size of the set-aside, and returns the size that was granted.
  using Reserve = absl::AnyInvocable<size_t(size_t)>;

  // `capacity` is the driver's maximum size for the set-aside.
  CacheBudget(size_t capacity, Reserve reserve)
      : capacity_(capacity), reserve_(std::move(reserve)) {}
  explicit CacheBudget(Device& device);

 private:
  friend class CacheClaim;

  struct Share {
    const void* base = nullptr;
    size_t size = 0;
  };

  // Gives `claim` up to `max_size` bytes for the memory at `base`, and returns
  // how many. Changes nothing and returns 0 if that would be under `min_size`.
  size_t Resize(const CacheClaim* claim, const void* base, size_t max_size,
                size_t min_size);

  const size_t capacity_;
  Mutex mutex_;
  Reserve reserve_ ABSL_GUARDED_BY(mutex_);
  std::map<const CacheClaim*, Share> shares_ ABSL_GUARDED_BY(mutex_);
  size_t total_ ABSL_GUARDED_BY(mutex_) = 0;
};

// One user's share of a budget. Changing it may wait for submitted work. Not
// thread-safe.
class CacheClaim {
 public:
  explicit CacheClaim(CacheBudget& budget) : budget_(budget) {}
  CacheClaim(const CacheClaim&) = delete;
  CacheClaim& operator=(const CacheClaim&) = delete;
  ~CacheClaim() { Release(); }

  // Resizes the claim for `window`, a result of CheckWindow(), and returns the
  // window fitted to the available share. The result has size 0 if no window is
  // better.
  accel_access_policy_window Replace(const accel_access_policy_window& window);
  // Like Replace(), but never shrinks the claim.
  accel_access_policy_window Widen(const accel_access_policy_window& window) {
    return Fit(window, size_);
  }

  // Returns the share. Releasing the last claim removes the set-aside.
  void Release();

 private:
  accel_access_policy_window Fit(accel_access_policy_window window,
                                 size_t min_claim_size);

  CacheBudget& budget_;
  size_t size_ = 0;
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_ACCESS_POLICY_CACHE_CLAIM_H_
