#ifndef ACCEL_RUNTIME_ADDRESS_EXTENT_CACHE_H_
#define ACCEL_RUNTIME_ADDRESS_EXTENT_CACHE_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/base/optimization.h"
#include "accel/runtime/address/generation.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/device/device_set.h"
#include "accel/types.h"

namespace accel::core {

inline bool Permits(accel_access granted, accel_access needed) {
  return granted >= needed;
}

// Memory that one device can use directly and uniformly.
struct Extent {
  Interval bytes;
  accel_memory_kind kind = ACCEL_MEMORY_DEVICE;
  accel_access access = ACCEL_ACCESS_NONE;
  GenerationSnapshot generation;
  // It is in a range that the user maps, so it may have other addresses too.
  bool may_be_aliased = false;
};

// The extents that a stream has used recently, so that checking a command takes
// no global lock. It grows with the stream's working set. Not thread-safe.
class ExtentCache {
 public:
  explicit ExtentCache(const Device& device) : device_(device.AsSet()) {}
  ExtentCache(const ExtentCache&) = delete;
  ExtentCache& operator=(const ExtentCache&) = delete;

  // The device that uses the extents.
  DeviceSet device() const { return device_; }

  // Returns the cached extent that permits `access` to all of `bytes`, or null.
  // The result is valid until the next Insert().
  const Extent* Find(Interval bytes, accel_access access) {
    const auto matches = [&](const Extent* extent) {
      return ABSL_PREDICT_TRUE(extent->bytes.Contains(bytes)) &&
             ABSL_PREDICT_TRUE(Permits(extent->access, access)) &&
             ABSL_PREDICT_TRUE(extent->generation.IsCurrent());
    };
    // Consecutive copies tend to stay within one source and one destination.
    const Extent*& latest = access == ACCEL_ACCESS_READ   ? latest_read_
                            : access == ACCEL_ACCESS_NONE ? latest_argument_
                                                          : latest_written_;
    if (ABSL_PREDICT_TRUE(matches(latest))) return latest;
    const Extent* bucket = GetBucket(bytes.begin);
    const Extent* found = matches(bucket)       ? bucket
                          : matches(bucket + 1) ? bucket + 1
                                                : nullptr;
    if (found != nullptr) latest = found;
    return found;
  }

  void Insert(uintptr_t address, const Extent& extent) {
    const auto is_worth_keeping = [&](const Extent& old) {
      return old.bytes.size() != 0 && old.generation.IsCurrent() &&
             !extent.bytes.Contains(old.bytes);
    };
    Extent* bucket = GetBucket(address);
    if (is_worth_keeping(bucket[0])) {
      if (is_worth_keeping(bucket[1]) && bits_ < kMaxBits &&
          ++evictions_ > extents_.size() / 4) {
        extents_.assign(size_t{4} << bits_, {});
        ++bits_;
        evictions_ = 0;
        latest_read_ = latest_written_ = latest_argument_ = extents_.data();
        bucket = GetBucket(address);
      }
      bucket[1] = bucket[0];
    }
    bucket[0] = extent;
  }

 private:
  static constexpr int kMinBits = 4;
  static constexpr int kMaxBits = 13;

  Extent* GetBucket(uintptr_t address) {
    return &extents_[2 * ((address >> 8) * 0x9E3779B97F4A7C15 >> (64 - bits_))];
  }

  const DeviceSet device_;
  int bits_ = kMinBits;
  std::vector<Extent> extents_ = std::vector<Extent>(size_t{2} << kMinBits);
  const Extent* latest_read_ = extents_.data();
  const Extent* latest_written_ = extents_.data();
  const Extent* latest_argument_ = extents_.data();
  size_t evictions_ = 0;
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_ADDRESS_EXTENT_CACHE_H_
