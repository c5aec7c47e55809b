#include "backends/level_zero/host_mappings.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "accel/support/mutex.h"
#include "accel/support/status.h"
#include "backends/common/foreign_memory.h"
#include "backends/level_zero/loader.h"

namespace accel::level_zero {
namespace {

constexpr uintptr_t kPageSize = 4096;

// Returns the sorted boundaries of the one to three mappings that cover a
// registration.
std::vector<uintptr_t> GetMappingBounds(const void* data, size_t size) {
  const auto begin = std::bit_cast<uintptr_t>(data);
  std::vector<uintptr_t> bounds;
  for (const uintptr_t edge : {begin, begin + size}) {
    bounds.push_back(edge / kPageSize * kPageSize);
    bounds.push_back((edge + kPageSize - 1) / kPageSize * kPageSize);
  }
  std::ranges::sort(bounds);
  bounds.erase(std::unique(bounds.begin(), bounds.end()), bounds.end());
  return bounds;
}

}  // namespace

absl::Status HostMappings::Register(void* data, size_t size) {
  ACCEL_RETURN_IF_ERROR(backend::CheckWritable(data, size));
  const std::vector<uintptr_t> bounds = GetMappingBounds(data, size);
  const core::MutexLock lock(mutex_);
  for (size_t i = 1; i < bounds.size(); ++i) {
    absl::Status status = Retain(bounds[i - 1], bounds[i]);
    if (status.ok()) continue;
    while (--i > 0) Release(bounds[i]);
    return status;
  }
  return absl::OkStatus();
}

void HostMappings::Unregister(void* data, size_t size) {
  const std::vector<uintptr_t> bounds = GetMappingBounds(data, size);
  const core::MutexLock lock(mutex_);
  for (size_t i = 1; i < bounds.size(); ++i) Release(bounds[i]);
}

bool HostMappings::Contains(const void* address) const {
  return FindMappingEnd(address) != 0;
}

size_t HostMappings::GetContiguousSize(const void* address, size_t size) const {
  const uintptr_t end = FindMappingEnd(address);
  return end == 0 ? size
                  : std::min(size, end - std::bit_cast<uintptr_t>(address));
}

uintptr_t HostMappings::FindMappingEnd(const void* address) const {
  if (is_empty_) return 0;
  const auto value = std::bit_cast<uintptr_t>(address);
  const core::MutexLock lock(mutex_);
  const auto found = mappings_.upper_bound(value);
  return found != mappings_.end() && found->second.begin <= value ? found->first
                                                                  : 0;
}

absl::Status HostMappings::Retain(uintptr_t begin, uintptr_t end) {
  if (!mappings_.contains(end)) {
    const ze_external_memmap_sysmem_ext_desc_t memory = {
        .pSystemMemory = std::bit_cast<void*>(begin), .size = end - begin};
    // The driver looks for relaxed limits only at the head of the chain.
    const ze_relaxed_allocation_limits_exp_desc_t relaxed = {
        .pNext = &memory,
        .flags = ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE};
    const ze_host_mem_alloc_desc_t desc = {.pNext = &relaxed};
    void* mapped = nullptr;
    ACCEL_RETURN_IF_ERROR(ACCEL_ZE(zeMemAllocHost, context_, &desc, memory.size,
                                   kPageSize, &mapped));
    mappings_[end].begin = begin;
    is_empty_ = false;
  }
  ++mappings_[end].reference_count;
  return absl::OkStatus();
}

void HostMappings::Release(uintptr_t end) {
  Mapping& mapping = mappings_.at(end);
  if (--mapping.reference_count > 0) return;
  ze.zeMemFree(context_, std::bit_cast<void*>(mapping.begin));
  mappings_.erase(end);
  is_empty_ = mappings_.empty();
}

}  // namespace accel::level_zero
