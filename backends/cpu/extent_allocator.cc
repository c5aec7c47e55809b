#include "backends/cpu/extent_allocator.h"

#include <sys/types.h>

#include <cstddef>
#include <iterator>
#include <optional>

namespace accel::cpu {

std::optional<FileExtent> ExtentAllocator::Allocate(size_t size) {
  const auto best = by_size_.lower_bound({size, 0, 0});
  if (best == by_size_.end()) return std::nullopt;
  const auto [free_size, file, offset] = *best;
  Erase(by_position_.find({file, offset}));
  if (free_size > size) {
    Free({file, offset + static_cast<off_t>(size), free_size - size});
  }
  return FileExtent{file, offset, size};
}

void ExtentAllocator::Free(FileExtent extent) {
  const off_t end = extent.offset + static_cast<off_t>(extent.size);
  if (const auto next = by_position_.find({extent.file, end});
      next != by_position_.end()) {
    extent.size += next->second;
    Erase(next);
  }
  if (const auto later = by_position_.upper_bound({extent.file, extent.offset});
      later != by_position_.begin()) {
    const auto previous = std::prev(later);
    const auto [file, offset] = previous->first;
    const size_t size = previous->second;
    if (file == extent.file &&
        offset + static_cast<off_t>(size) == extent.offset) {
      extent = {file, offset, size + extent.size};
      Erase(previous);
    }
  }
  by_position_[{extent.file, extent.offset}] = extent.size;
  by_size_.emplace(extent.size, extent.file, extent.offset);
}

void ExtentAllocator::Erase(SizeByPosition::iterator extent) {
  const auto [file, offset] = extent->first;
  by_size_.erase({extent->second, file, offset});
  by_position_.erase(extent);
}

}  // namespace accel::cpu
