// Resolves the memory that a command names, and checks that it may use it.

#ifndef ACCEL_RUNTIME_MEMORY_OPERAND_H_
#define ACCEL_RUNTIME_MEMORY_OPERAND_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "accel/runtime/address/address_space.h"
#include "accel/runtime/address/extent_cache.h"
#include "accel/runtime/address/generation.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/address/strided_region.h"
#include "accel/runtime/device/device.h"
#include "accel/types.h"

namespace accel::core {

struct Operand {
  bool is_pageable() const { return kind == ACCEL_MEMORY_ORDINARY; }
  bool is_on_host() const { return kind != ACCEL_MEMORY_DEVICE; }
  // Whether the resolving device can use the memory in its own commands.
  bool is_direct() const { return !is_pageable() && other_device == nullptr; }

  Operand Slice(const Subregion& interval) const {
    Operand part = *this;
    part.region = region.Slice(interval);
    return part;
  }

  StridedRegion region;
  accel_memory_kind kind = ACCEL_MEMORY_ORDINARY;
  // Keeps accel's own memory alive; null for any other.
  std::shared_ptr<const void> keep_alive = nullptr;
  // The owner of memory that the device cannot reach.
  std::shared_ptr<Device> other_device = nullptr;
  // Where one mapping ends and the next begins inside the region's span, if the
  // driver's commands may not cross that. Ascending.
  std::vector<uintptr_t> mapping_boundaries = {};
  // Detects changes that invalidate the checks. Always current for memory that
  // is not accel's.
  GenerationSnapshot generation = {};
  // It is in an address range, so another device needs access to its mappings
  // as well as a link.
  bool is_mapped = false;
  // The whole allocation, if it is another library's.
  Interval foreign_allocation = {};
  // It is managed memory, and the device has `blocks_on_managed_copies`.
  bool needs_copy_kernel = false;
};

// Checks that the span of `object` lies in one allocation, with no hole, and
// that `device` has `access` to it. Memory that no open device knows is
// pageable and is not checked. Messages count the width in elements of
// `element_size`.
absl::StatusOr<Operand> Resolve(Device& device, const StridedRegion& region,
                                accel_access access, ExtentCache& cache,
                                size_t element_size = 1);

// Returns accel's live allocation at `address`, whether or not memory is mapped
// there, with its `keep_alive` set. Records that the owner of `user` uses it.
std::optional<Allocation> FindAllocation(uintptr_t address,
                                         const ExtentCache& user);

// Returns whether the process can read `address`. Makes a system call.
bool HostCanRead(uintptr_t address);

absl::StatusOr<accel_pointer_info> QueryPointer(const void* pointer);

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_MEMORY_OPERAND_H_
