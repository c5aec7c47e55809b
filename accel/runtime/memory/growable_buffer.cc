#include "accel/runtime/memory/growable_buffer.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/runtime/address/address_space.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/memory/address_range.h"
#include "accel/runtime/memory/physical_memory.h"
#include "accel/runtime/queue/out_of_memory.h"
#include "accel/support/mutex.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

// Each mapping is this fraction of the size before it. Drivers take time for
// each mapping, so growing makes few; yet little is unused at any size, also
// after shrinking, which can only remove whole mappings.
constexpr size_t kGrowthDivisor = 16;

// Returns the size of the mapping that starts at `offset`.
size_t GetMappingSize(const Device& device, size_t offset) {
  const size_t granularity = device.properties().granularity;
  const size_t granule_count = offset / kGrowthDivisor / granularity;
  // Where mappings are scarce, each is as large as the limit on `committed`
  // allows: 1/16 and a granule more than the size.
  return granularity * (device.traits().prefers_allocations
                            ? granule_count + 1
                            : std::max<size_t>(granule_count, 1));
}

}  // namespace

absl::StatusOr<std::shared_ptr<GrowableBuffer>> GrowableBuffer::Create(
    std::shared_ptr<Device> device, size_t capacity) {
  ACCEL_RETURN_IF_ERROR(CheckGranular(*device, "capacity", 0));
  // A capacity that would wrap is far too large to reserve anyway.
  const size_t granularity = device->properties().granularity;
  const size_t size =
      RoundUp(std::clamp<size_t>(capacity, 1, -granularity), granularity);
  ACCEL_ASSIGN_OR_RETURN(auto range,
                         AddressRange::Reserve(std::move(device), size));
  return std::make_shared<GrowableBuffer>(std::move(range), capacity);
}

GrowableBuffer::GrowableBuffer(std::shared_ptr<AddressRange> range,
                               size_t capacity)
    : range_(std::move(range)), capacity_(capacity) {
  SetSize(0);
}

GrowableBuffer::Sizes GrowableBuffer::sizes() const {
  // Without the mutex, whose holder may be waiting for the caller's stream.
  return AddressSpace::Get().Read(
      range_->bytes.begin, [&](const MemoryObject*) {
        return Sizes{range_->usable.size(), range_->is_paused ? 0 : committed_};
      });
}

absl::Status GrowableBuffer::Resize(size_t size) {
  if (size > capacity_) {
    return MakeError(ACCEL_OUT_OF_RANGE,
                     "%d bytes is more than the buffer's capacity, %d", size,
                     capacity_);
  }
  const MutexLock lock(mutex_);
  ACCEL_RETURN_IF_ERROR(range_->CheckNotPaused());
  ACCEL_RETURN_IF_ERROR(size > ends_.back() ? Grow(size) : Shrink(size));
  SetSize(size);
  return absl::OkStatus();
}

absl::Status GrowableBuffer::Pause(accel_pause_mode mode) {
  const MutexLock lock(mutex_);
  return range_->Pause(mode);
}

absl::Status GrowableBuffer::Resume() {
  const MutexLock lock(mutex_);
  return range_->Resume();
}

absl::Status GrowableBuffer::Grow(size_t size) {
  Device& device = *range_->device;
  ACCEL_RETURN_IF_ERROR(CheckFitsInDevice(device, size));
  // The second attempt commits no more than is needed.
  size_t limit = range_->bytes.size();
  return AllocateOrReclaim(device, [&] {
    mutex_.AssertHeld();
    return Commit(
        size,
        std::exchange(limit, RoundUp(size, device.properties().granularity)));
  });
}

absl::Status GrowableBuffer::Commit(size_t size, size_t limit) {
  std::vector<size_t> intervals;
  for (size_t end = ends_.back(); end < size; end += intervals.back()) {
    intervals.push_back(
        std::min(GetMappingSize(*range_->device, end), limit - end));
  }
  ACCEL_RETURN_IF_ERROR(range_->Commit(ends_.back(), intervals));
  for (const size_t interval : intervals) {
    ends_.push_back(ends_.back() + interval);
  }
  return absl::OkStatus();
}

absl::Status GrowableBuffer::Shrink(size_t size) {
  const auto last = std::ranges::lower_bound(ends_, size);
  if (*last == ends_.back()) return absl::OkStatus();
  ACCEL_RETURN_IF_ERROR(range_->Unmap(*last, ends_.back() - *last));
  ends_.erase(last + 1, ends_.end());

  return absl::OkStatus();
}

void GrowableBuffer::SetSize(size_t size) {
  const size_t committed = ends_.back();
  AddressSpace::Get().Update(*range_, [&] {
    range_->usable.end = range_->usable.begin + size;
    committed_ = committed;
  });
}

}  // namespace accel::core
