#ifndef ACCEL_RUNTIME_DEVICE_DEVICE_SET_H_
#define ACCEL_RUNTIME_DEVICE_DEVICE_SET_H_

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace accel::core {

// A set of devices, as a bit for each DeviceRecord::ordinal.
class DeviceSet {
 public:
  static constexpr size_t kOrdinalCount = 64;

  static DeviceSet All() { return DeviceSet(UINT64_MAX); }
  static DeviceSet FromOrdinal(size_t ordinal) {
    return DeviceSet(uint64_t{1} << ordinal);
  }

  DeviceSet() = default;

  bool empty() const { return bits_ == 0; }

  // Calls `visit(ordinal)` for each member.
  void ForEach(auto visit) const {
    for (uint64_t rest = bits_; rest != 0; rest &= rest - 1) {
      visit(std::countr_zero(rest));
    }
  }

  DeviceSet operator|(DeviceSet other) const {
    return DeviceSet(bits_ | other.bits_);
  }
  DeviceSet operator&(DeviceSet other) const {
    return DeviceSet(bits_ & other.bits_);
  }
  DeviceSet operator-(DeviceSet other) const {
    return DeviceSet(bits_ & ~other.bits_);
  }
  friend auto operator<=>(DeviceSet, DeviceSet) = default;

 private:
  friend class AtomicDeviceSet;

  explicit DeviceSet(uint64_t bits) : bits_(bits) {}

  uint64_t bits_ = 0;
};

// A thread-safe DeviceSet. A call that changes nothing writes nothing.
class AtomicDeviceSet {
 public:
  DeviceSet Load() const { return DeviceSet(bits_); }

  void Add(DeviceSet devices) {
    if (!(devices - Load()).empty()) bits_ |= devices.bits_;
  }

  // Empties the set, and returns its members.
  DeviceSet Take() { return DeviceSet(bits_ == 0 ? 0 : bits_.exchange(0)); }

 private:
  std::atomic<uint64_t> bits_ = 0;
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_DEVICE_DEVICE_SET_H_
