// Device and pinned memory. A storage owns an accel::Buffer and no more:
// destroying one never blocks, and accel keeps the memory for queued work.

#ifndef INTEGRATIONS_TORCH_DEVICE_ALLOCATORS_H_
#define INTEGRATIONS_TORCH_DEVICE_ALLOCATORS_H_

#include <ATen/core/CachingHostAllocator.h>
#include <c10/core/Allocator.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <c10/util/Exception.h>

#include <atomic>
#include <cstddef>
#include <utility>

#include "accel/accel.hpp"
#include "runtime.h"

namespace accel::pytorch {

class Allocation {
 public:
  // Owns the result of `allocate`. `byte_counter` may be null.
  static c10::DataPtr Make(c10::Device device, ByteCounter* byte_counter,
                           auto allocate) {
    try {
      auto* self = new Allocation(allocate(), byte_counter);
      return {self->buffer_.data(), self, &Delete, device};
    } catch (const Error& error) {
      TORCH_CHECK_WITH(OutOfMemoryError,
                       error.code() != Code::kResourceExhausted, error.what());
      throw;
    }
  }

  // Null if another allocator made `data`.
  static const Buffer* FindBuffer(const c10::DataPtr& data) {
    const auto* self = data.cast_context<Allocation>(&Delete);
    return self == nullptr ? nullptr : &self->buffer_;
  }

 private:
  Allocation(Buffer buffer, ByteCounter* byte_counter)
      : buffer_(std::move(buffer)), byte_counter_(byte_counter) {
    if (byte_counter_ != nullptr) byte_counter_->Add(buffer_.size());
  }
  ~Allocation() {
    if (byte_counter_ != nullptr) byte_counter_->current -= buffer_.size();
  }
  static void Delete(void* self) { delete static_cast<Allocation*>(self); }

  const Buffer buffer_;
  ByteCounter* const byte_counter_;
};

// The device's stream-ordered pool.
class DeviceAllocator final : public c10::DeviceAllocator {
 public:
  static DeviceAllocator& Get() {
    static auto* const allocator = new DeviceAllocator;
    return *allocator;
  }

  c10::DataPtr allocate(size_t size) override {
    is_used_.store(true, std::memory_order_relaxed);
    return Allocation::Make(ResolveDevice(), &GetDeviceState().byte_counter(),
                            [&] { return GetCurrentStream().Allocate(size); });
  }
  void copy_data(void* dst, const void* src, size_t size) const override {
    GetCurrentStream(QueryPointer(dst).location.index).Copy(dst, src, size);
  }
  void recordStream(const c10::DataPtr& data, c10::Stream stream) override {
    const Buffer* buffer = Allocation::FindBuffer(data);
    if (buffer != nullptr && data) ToAccelStream(stream).DeclareUse(*buffer);
  }

  bool initialized() override { return is_used_; }
  void emptyCache(c10::MempoolId_t) override {
    for (c10::DeviceIndex i = 0; i < Runtime::Get().device_count(); ++i) {
      if (Runtime::Get().IsOpen(i)) GetDeviceState(i).device().TrimPool();
    }
  }

  std::pair<size_t, size_t> getMemoryInfo(c10::DeviceIndex index) override {
    const Device& device = GetDeviceState(index).device();
    const MemoryUsage usage = device.GetMemoryUsage();
    TORCH_CHECK_NOT_IMPLEMENTED(usage.free_is_known, "the driver of ",
                                device.info().id(),
                                " does not report free memory");
    return {usage.free, usage.total};
  }
  c10::CachingDeviceAllocator::DeviceStats getDeviceStats(
      c10::DeviceIndex index) override {
    constexpr auto kAll =
        static_cast<size_t>(c10::CachingAllocator::StatType::AGGREGATE);
    DeviceState& state = GetDeviceState(index);
    const PoolStats pool = state.device().GetPoolStats();
    c10::CachingDeviceAllocator::DeviceStats stats;
    stats.allocated_bytes[kAll].current = state.byte_counter().current;
    stats.allocated_bytes[kAll].peak = state.byte_counter().peak;
    stats.reserved_bytes[kAll].current = pool.reserved;
    stats.reserved_bytes[kAll].peak = pool.peak_reserved;
    return stats;
  }
  void resetPeakStats(c10::DeviceIndex index) override {
    DeviceState& state = GetDeviceState(index);
    state.byte_counter().peak = state.byte_counter().current.load();
    state.device().ResetPoolPeak();
  }
  void resetAccumulatedStats(c10::DeviceIndex) override {}

 private:
  std::atomic<bool> is_used_ = false;
};

// Not cached, so each allocation calls the driver.
class PinnedAllocator final : public at::HostAllocator {
 public:
  static PinnedAllocator& Get() {
    static auto* const allocator = new PinnedAllocator;
    return *allocator;
  }

  c10::DataPtr allocate(size_t size) override {
    return Allocation::Make(c10::kCPU, /*byte_counter=*/nullptr, [&] {
      return GetDeviceState().device().AllocateHost(size);
    });
  }
  void copy_data(void* dst, const void* src, size_t size) const override {
    default_copy_data(dst, src, size);
  }
  // accel already knows which work uses the memory.
  bool record_event(void*, void*, c10::Stream) override { return true; }
  void empty_cache() override {}
  at::HostStats get_stats() override { return {}; }
  void reset_accumulated_stats() override {}
  void reset_peak_stats() override {}
};

}  // namespace accel::pytorch

#endif  // INTEGRATIONS_TORCH_DEVICE_ALLOCATORS_H_
