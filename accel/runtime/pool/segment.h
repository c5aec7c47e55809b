#ifndef ACCEL_RUNTIME_POOL_SEGMENT_H_
#define ACCEL_RUNTIME_POOL_SEGMENT_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/runtime/address/address_space.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/memory/address_range.h"
#include "accel/runtime/pool/arena_map.h"

namespace accel::core {

// Addresses that the pool has from the driver: with virtual memory a large
// range, committed only where needed, and otherwise one allocation. Arenas are
// assigned whole units of it. Not thread-safe.
class Segment {
 public:
  static constexpr size_t kUnitSize = ArenaMap::kUnitSize;
  // Memory is taken from the driver in multiples of this.
  static constexpr size_t kLargePageSize = size_t{2} << 20;

  // Creates a segment of at least `size` bytes. One that is an allocation has
  // up to `preferred_size`.
  static absl::StatusOr<Segment> Create(Device& device, size_t size,
                                        size_t preferred_size);

  Segment(Segment&&) = default;
  Segment& operator=(Segment&&) = delete;
  ~Segment();

  // The addresses that the pool may use. They are adjacent to no other
  // segment's, so no block spans two.
  Interval bytes() const { return bytes_; }
  bool is_allocation() const { return range_ == nullptr; }
  // The uncommitted intervals, as their starts keyed by their ends.
  const absl::btree_map<uintptr_t, uintptr_t>& holes() const { return holes_; }

  size_t RoundToPages(size_t size) const { return RoundUp(size, page_size_); }

  // Commits `pages`, which lie in a hole.
  absl::Status Commit(Interval pages);
  // These list the parts of `idle` that can be freed, in order, and free one. A
  // segment that is an allocation is freed by destroying it.
  std::vector<Interval> FindReleasable(Interval idle) const;
  absl::Status Release(Interval interval);

 private:
  Segment(std::shared_ptr<MemoryObject> memory_object, AddressRange* range,
          size_t size, size_t page_size);

  std::shared_ptr<MemoryObject> memory_object_;
  AddressRange* range_;
  Interval bytes_;
  size_t page_size_;
  absl::btree_map<uintptr_t, uintptr_t> holes_;
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_POOL_SEGMENT_H_
