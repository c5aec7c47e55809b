#include "accel/runtime/access_policy/cache_claim.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <map>

#include "accel/plugin.h"
#include "accel/runtime/device/device.h"
#include "accel/support/mutex.h"
#include "accel/support/retry.h"

namespace accel::core {
namespace {

// Past this share of the driver's maximum, too little cache is left for
// normal accesses and kernels get slower.
constexpr double kUsableSetAside = 0.8;

// A window that is larger than that gets only this share, since the rest of it
// still needs the normal cache.
constexpr double kSetAsideForLargeWindow = kUsableSetAside / 2;

// Keeping less of a window than this gains nothing.
constexpr double kMinUsefulFraction = 1.0 / 8;

size_t Scale(size_t size, double factor) {
  return static_cast<size_t>(std::ceil(static_cast<double>(size) * factor));
}

size_t GetPersistingBytes(const accel_access_policy_window& window) {
  return window.hit == ACCEL_ACCESS_PROPERTY_PERSISTING
             ? Scale(window.size, window.hit_ratio)
             : 0;
}

}  // namespace

CacheBudget::CacheBudget(Device& device)
    : CacheBudget(device.properties().max_persisting_size, [&device](
                                                               size_t size) {
        return RetryOnce([&] {
                 return device.Get<size_t>(&accel_plugin::reserve_cache, size);
               })
            .value_or(0);
      }) {}

size_t CacheBudget::Resize(const CacheClaim* claim, const void* base,
                           size_t max_size, size_t min_size) {
  const MutexLock lock(mutex_);
  // Windows on the same memory share cache lines.
  std::map<const void*, size_t> sizes;
  for (const auto& [owner, share] : shares_) {
    if (owner == claim) continue;
    sizes[share.base] = std::max(sizes[share.base], share.size);
  }
  size_t others = 0;
  for (const auto& [address, size] : sizes) {
    others += address == base ? 0 : size;
  }
  const size_t limit = Scale(capacity_, kUsableSetAside);
  const size_t size = std::min(max_size, limit - std::min(others, limit));
  const size_t total = others + std::max(size, sizes[base]);
  if (size < min_size) return 0;
  if (total != total_ && reserve_(total) < total && total > total_) {
    reserve_(total_);
    return 0;
  }
  total_ = total;
  shares_[claim] = {base, size};
  if (size == 0) shares_.erase(claim);
  return size;
}

accel_access_policy_window CacheClaim::Replace(
    const accel_access_policy_window& window) {
  const accel_access_policy_window fitted = Fit(window, /*min_claim_size=*/0);
  if (GetPersistingBytes(fitted) == 0) Release();
  return fitted;
}

void CacheClaim::Release() {
  if (size_ == 0) return;
  size_ = budget_.Resize(this, nullptr, 0, 0);
}

accel_access_policy_window CacheClaim::Fit(accel_access_policy_window window,
                                           size_t min_claim_size) {
  const size_t requested_size = GetPersistingBytes(window);
  if (requested_size == 0) return window;
  const size_t capacity = budget_.capacity_;
  const bool is_large = window.size > Scale(capacity, kUsableSetAside);
  size_t share = is_large ? std::min(requested_size,
                                     Scale(capacity, kSetAsideForLargeWindow))
                          : requested_size;
  const size_t min_size = Scale(requested_size, kMinUsefulFraction);
  if (share < min_size) return {};
  if (share > min_claim_size) {
    share = budget_.Resize(this, window.base, share,
                           std::max(min_size, min_claim_size));
    if (share == 0) return {};
    size_ = share;
  }
  // A smaller window that always hits is faster than a lower hit ratio.
  if (is_large || share < requested_size) {
    window.size = share;
    window.hit_ratio = 1;
  }
  return window;
}

}  // namespace accel::core
