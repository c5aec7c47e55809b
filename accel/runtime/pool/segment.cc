#include "accel/runtime/pool/segment.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/runtime/address/address_space.h"
#include "accel/runtime/address/extent_cache.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/memory/address_range.h"
#include "accel/runtime/memory/buffer.h"
#include "accel/runtime/pool/arena.h"
#include "accel/runtime/pool/arena_map.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

// A mapping is freed whole, so one small buffer can pin this much. Smaller ones
// would make growing slow, since drivers take time for each mapping.
constexpr size_t kMaxMappingSize = size_t{32} << 20;

// Finds a buffer in the arena that owns its address.
class PoolSuballocator final : public Suballocator {
 public:
  std::optional<Allocation> Find(uintptr_t address,
                                 const ExtentCache* user) override {
    for (const uintptr_t inside : {address, address - 1}) {
      Arena* const arena = ArenaMap::Find(inside);
      if (arena == nullptr) continue;
      if (auto found = arena->Find(address, user)) return found;
    }
    return std::nullopt;
  }
};

}  // namespace

// Each segment has a unit more than it uses. That leaves room to align it, and
// a gap before the next one.
absl::StatusOr<Segment> Segment::Create(Device& device, size_t size,
                                        size_t preferred_size) {
  const accel_device_properties& properties = device.properties();
  if (!properties.virtual_memory || device.traits().prefers_allocations) {
    // A whole number of such buffers fits, so that little is left over.
    const size_t stride = RoundUp(size, kUnitSize);
    const size_t buffer_count = std::max<size_t>(preferred_size / stride, 1);
    auto buffer = Buffer::Allocate(
        device.shared_from_this(), ACCEL_MEMORY_DEVICE,
        RoundUp(buffer_count * stride + kUnitSize, kLargePageSize));
    if (absl::IsResourceExhausted(buffer.status())) {
      buffer = Buffer::Allocate(device.shared_from_this(), ACCEL_MEMORY_DEVICE,
                                stride + kUnitSize);
    }
    ACCEL_RETURN_IF_ERROR(buffer.status());
    const size_t usable_size = (*buffer)->bytes.size() - kUnitSize;
    return Segment(*std::move(buffer), nullptr, usable_size, usable_size);
  }

  const size_t page_size = RoundUp(kLargePageSize, properties.granularity);
  const auto reserve = [&](size_t usable_size) {
    return AddressRange::Reserve(device.shared_from_this(),
                                 RoundUp(usable_size, page_size) + page_size,
                                 {.alignment = kUnitSize});
  };
  // Twice the memory leaves room to work around holes.
  auto range = reserve(2 * properties.total_memory);
  if (absl::IsResourceExhausted(range.status())) {
    range = reserve(std::max(size, preferred_size));
  }
  ACCEL_RETURN_IF_ERROR(range.status());
  return Segment(*range, range->get(), (*range)->bytes.size() - page_size,
                 page_size);
}

Segment::Segment(std::shared_ptr<MemoryObject> memory_object,
                 AddressRange* range, size_t size, size_t page_size)
    : memory_object_(std::move(memory_object)),
      range_(range),
      page_size_(page_size) {
  bytes_.begin = RoundUp(memory_object_->bytes.begin, kUnitSize);
  bytes_.end = bytes_.begin + size;
  if (!is_allocation()) holes_[bytes_.end] = bytes_.begin;
  auto suballocator = std::make_shared<PoolSuballocator>();
  AddressSpace::Get().Update(*memory_object_, [&] {
    memory_object_->suballocator = std::move(suballocator);
  });
}

Segment::~Segment() {
  if (memory_object_ == nullptr) return;
  ArenaMap::Assign(bytes_, nullptr);
  AddressSpace::Get().MarkFreed(*memory_object_);
}

absl::Status Segment::Commit(Interval pages) {
  const size_t max_size = RoundToPages(kMaxMappingSize);
  std::vector<size_t> sizes(pages.size() / max_size, max_size);
  if (pages.size() % max_size != 0) sizes.push_back(pages.size() % max_size);
  ACCEL_RETURN_IF_ERROR(range_->Commit(pages.begin - bytes_.begin, sizes));

  const auto found = holes_.upper_bound(pages.begin);
  const Interval hole = {found->second, found->first};
  holes_.erase(found);
  if (hole.begin < pages.begin) holes_[pages.begin] = hole.begin;
  if (pages.end < hole.end) holes_[hole.end] = pages.end;
  return absl::OkStatus();
}

std::vector<Interval> Segment::FindReleasable(Interval idle) const {
  if (!is_allocation()) return range_->FindMappingsWithin(idle);
  return idle.Contains(bytes_) ? std::vector{bytes_} : std::vector<Interval>();
}

absl::Status Segment::Release(Interval interval) {
  ACCEL_RETURN_IF_ERROR(
      range_->UnmapIdle(interval.begin - bytes_.begin, interval.size()));
  if (const auto below = holes_.find(interval.begin); below != holes_.end()) {
    interval.begin = below->second;
    holes_.erase(below);
  }
  const auto above = holes_.upper_bound(interval.end);
  const bool touches = above != holes_.end() && above->second == interval.end;
  holes_[touches ? above->first : interval.end] = interval.begin;
  return absl::OkStatus();
}

}  // namespace accel::core
