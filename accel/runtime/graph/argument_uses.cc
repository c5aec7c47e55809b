#include "accel/runtime/graph/argument_uses.h"

#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <span>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/runtime/address/address_space.h"
#include "accel/runtime/address/extent_cache.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/address/strided_region.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/graph/recorded_command.h"
#include "accel/runtime/memory/operand.h"
#include "accel/runtime/module/pointer_arguments.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

using Pointers = absl::InlinedVector<uintptr_t, 8>;

// The first pages are never mapped.
constexpr uintptr_t kMinAddress = 1 << 16;

// Finds which of a launch's pointers its declared spans account for. A span
// accounts for the pointers into it. If there is none, it accounts for the
// nearest one below it in its allocation, which the kernel presumably indexes
// from.
class DeclaredSpans {
 public:
  DeclaredSpans(std::span<const RecordedCommand::Use> uses, Pointers pointers)
      : pointers_(std::move(pointers)) {
    std::ranges::sort(pointers_);
    for (const RecordedCommand::Use& use : uses) {
      spans_.push_back(use.operand.region.span());
    }
    std::ranges::sort(spans_, {}, &Interval::begin);
    // Each span then ends where the furthest one so far does.
    for (size_t i = 1; i < spans_.size(); ++i) {
      spans_[i].end = std::max(spans_[i].end, spans_[i - 1].end);
    }
  }

  bool Contains(uintptr_t pointer) const {
    const auto above = FindFirstAbove(pointer);
    return above != spans_.begin() && pointer < std::prev(above)->end;
  }

  // `pointer` is in `allocation`, or in the padding after it.
  bool AccountsFor(uintptr_t pointer, Interval allocation) const {
    if (pointer == allocation.end) return Contains(pointer - 1);
    const auto span = FindFirstAbove(pointer);
    const auto next_pointer = std::ranges::upper_bound(pointers_, pointer);
    return span != spans_.end() && span->begin < allocation.end &&
           (next_pointer == pointers_.end() || *next_pointer >= span->end);
  }

 private:
  const Interval* FindFirstAbove(uintptr_t address) const {
    return std::ranges::upper_bound(spans_, address, {}, &Interval::begin);
  }

  Pointers pointers_;
  absl::InlinedVector<Interval, 8> spans_;
};

absl::StatusOr<Operand> ResolveByte(Device& device, ExtentCache& cache,
                                    uintptr_t address) {
  return Resolve(device, StridedRegion::MakePacked(address, {.row_bytes = 1}),
                 ACCEL_ACCESS_NONE, cache);
}

// Returns whether `word` is a count or size, as far as that shows without a
// query. Only the image and heap of a position-dependent program lie in the
// first 4 GiB.
bool IsSmallInteger(uintptr_t word) {
  const uintptr_t heap_end = ToAddress(sbrk(0));
  return word <= UINT32_MAX && (heap_end > UINT32_MAX || word >= heap_end);
}

// Handles a word that is in none of accel's allocations.
void AddForeignUse(Device& device, ExtentCache& cache, uintptr_t word,
                   const DeclaredSpans& declared, RecordedCommand& launch) {
  absl::StatusOr<Operand> operand = ResolveByte(device, cache, word);
  if (!operand.ok()) {
    // Unless it is the end of a declared span, it may point anywhere.
    launch.is_undeclared = !declared.Contains(word - 1);
    return;
  }
  const Interval allocation = operand->foreign_allocation;
  if (operand->is_pageable()) {
    // Nothing tells how far pageable memory extends.
    launch.is_undeclared = HostCanRead(word);
  } else if (!declared.AccountsFor(word, allocation)) {
    launch.uses.push_back(
        {.operand = *std::move(operand), .allocation = allocation});
  }
}

}  // namespace

absl::Status AddArgumentUses(Device& device, ExtentCache& cache,
                             const accel_launch_args& args,
                             RecordedCommand& launch) {
  Pointers pointers;
  ForEachArgumentWord(args, [&](uintptr_t word, size_t) {
    if (MayBeAddress(word, kMinAddress)) pointers.push_back(word);
    return absl::OkStatus();
  }).IgnoreError();
  const DeclaredSpans declared(launch.uses, pointers);

  uintptr_t allocation_end = 0;
  for (const uintptr_t pointer : pointers) {
    const uintptr_t previous_end = std::exchange(allocation_end, 0);
    if (declared.Contains(pointer)) continue;
    const std::optional<Allocation> found = FindAllocation(pointer, cache);
    if (!found.has_value()) {
      if (!launch.is_undeclared && !IsSmallInteger(pointer)) {
        AddForeignUse(device, cache, pointer, declared, launch);
      }
      continue;
    }
    allocation_end = found->bytes.end;
    if (declared.AccountsFor(pointer, found->bytes)) continue;
    ACCEL_ASSIGN_OR_RETURN(RecordedCommand::Use use,
                           MakeArgumentUse(device, cache, pointer, *found));
    if (pointer == found->bytes.begin &&
        (pointer == previous_end || declared.Contains(pointer - 1))) {
      use.keep_alive = found->keep_alive;
    }
    launch.uses.push_back(std::move(use));
    // Its other addresses change as the user maps and unmaps.
    launch.is_undeclared |= found->may_be_aliased;
  }
  return absl::OkStatus();
}

absl::StatusOr<RecordedCommand::Use> MakeArgumentUse(
    Device& device, ExtentCache& cache, uintptr_t pointer,
    const Allocation& allocation) {
  if (allocation.is_paused) {
    return MakeError(ACCEL_FAILED_PRECONDITION, "the memory at %p is paused",
                     ToPointer(pointer));
  }
  // A range's base, or a pointer past the end, need not have memory.
  Operand operand = ResolveByte(device, cache, pointer)
                        .value_or(Operand{.region = {pointer},
                                          .generation = allocation.generation});
  operand.keep_alive = nullptr;
  return RecordedCommand::Use{
      .operand = std::move(operand),
      .allocation = {allocation.bytes.begin,
                     std::max(allocation.bytes.end, pointer + 1)}};
}

}  // namespace accel::core
