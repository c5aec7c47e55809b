// Releases an address range's physical memory, and restores it.

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "accel/plugin.h"
#include "accel/runtime/address/address_space.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/memory/address_range.h"
#include "accel/runtime/memory/backup.h"
#include "accel/runtime/memory/physical_memory.h"
#include "accel/runtime/queue/quiescence.h"
#include "accel/support/mutex.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

// A block, which a range may map several times.
struct MappedBlock {
  const Mapping* first;
  size_t mappings;
};

std::vector<MappedBlock> ListDistinctBlocks(std::span<const Mapping> all) {
  std::vector<MappedBlock> blocks;
  absl::flat_hash_map<const PhysicalMemory*, size_t> indices;
  for (const Mapping& mapping : all) {
    const auto [index, is_new] =
        indices.try_emplace(mapping.memory.get(), blocks.size());
    if (is_new) blocks.push_back({&mapping, 0});
    ++blocks[index->second].mappings;
  }
  return blocks;
}

std::vector<Mapping> ListMappings(const MemoryObject& range) {
  std::vector<Mapping> all;
  all.reserve(range.mappings.size());
  for (const auto& [end, mapping] : range.mappings) all.push_back(mapping);
  return all;
}

}  // namespace

absl::Status AddressRange::CheckNotPaused() const {
  if (!is_paused) return absl::OkStatus();
  return absl::FailedPreconditionError("the memory is paused");
}

absl::Status AddressRange::Pause(accel_pause_mode mode) {
  if (mode < ACCEL_PAUSE_KEEP || mode > ACCEL_PAUSE_DISCARD) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "mode is %d, not an accel_pause_mode value",
                     static_cast<int>(mode));
  }
  const MutexLock lock(mutex_);
  if (is_paused) return absl::OkStatus();
  ACCEL_RETURN_IF_ERROR(CheckNoDeferredUse(users.Load(), bytes));

  const std::vector<Mapping> all = ListMappings(*this);
  std::vector<PhysicalMemory*> claimed;
  absl::Cleanup undo = [&, backup = backup_] {
    mutex_.AssertHeld();
    backup_ = backup;
    for (PhysicalMemory* block : claimed) block->EndPause();
    AddressSpace::Get().SetPaused(*this, false);
  };
  size_t size = 0;
  for (const auto [first, count] : ListDistinctBlocks(all)) {
    if (absl::Status status = first->memory->BeginPause(count); !status.ok()) {
      return Annotate(status, absl::StrCat("the block at offset ",
                                           first->bytes.begin - bytes.begin));
    }
    claimed.push_back(first->memory.get());
    size += first->bytes.size();
  }
  const bool keeps_contents = mode != ACCEL_PAUSE_DISCARD;
  if (keeps_contents) ACCEL_RETURN_IF_ERROR(backup_.Reserve(device, size));

  AddressSpace::Get().SetPaused(*this, true);
  ACCEL_RETURN_IF_ERROR(WaitUntilUnused(users.Load(), bytes));
  if (keeps_contents) {
    ACCEL_RETURN_IF_ERROR(CopyContents(all, Backup::Direction::kSave));
  }
  ACCEL_RETURN_IF_ERROR(Uninstall(all));
  std::move(undo).Cancel();

  pause_mode_ = mode;
  if (!keeps_contents) backup_.Clear();
  for (PhysicalMemory* block : claimed) block->Release();
  if (!device->Has(&accel_plugin::purge_reservation)) return absl::OkStatus();
  absl::Status purged =
      device->Call(&accel_plugin::purge_reservation,
                   ToPointer(reservation_.begin), reservation_.size());
  if (purged.ok()) return purged;
  return Annotate(purged, "paused, but the driver may have kept the memory");
}

absl::Status AddressRange::Resume() {
  const MutexLock lock(mutex_);
  if (!is_paused) return absl::OkStatus();

  const std::vector<Mapping> all = ListMappings(*this);
  absl::Cleanup undo = [&] {
    for (const Mapping& mapping : all) mapping.memory->Release();
  };
  for (const Mapping& mapping : all) {
    ACCEL_RETURN_IF_ERROR(mapping.memory->Acquire());
  }
  ACCEL_RETURN_IF_ERROR(Install(all));
  if (pause_mode_ != ACCEL_PAUSE_DISCARD) {
    const absl::Status status = CopyContents(all, Backup::Direction::kRestore);
    if (!status.ok()) {
      Uninstall(all).IgnoreError();
      return status;
    }
  }
  std::move(undo).Cancel();

  if (pause_mode_ != ACCEL_PAUSE_KEEP_AND_REUSE) backup_.Clear();
  for (const Mapping& mapping : all) mapping.memory->EndPause();
  AddressSpace::Get().SetPaused(*this, false);
  return absl::OkStatus();
}

absl::Status AddressRange::CopyContents(std::span<const Mapping> all,
                                        Backup::Direction direction) {
  std::vector<Interval> intervals;
  std::vector<Mapping> original;
  std::vector<Mapping> writable;
  for (const MappedBlock& block : ListDistinctBlocks(all)) {
    intervals.push_back(block.first->bytes);
    original.push_back(*block.first);
    writable.emplace_back(*block.first)
        .Grant({device->location(), ACCEL_ACCESS_READ_WRITE});
  }
  ACCEL_RETURN_IF_ERROR(ChangeAccess(original, writable));
  absl::Status status = backup_.Copy(*device, intervals, direction);
  const absl::Status restored = ChangeAccess(writable, original);
  // That left them writable, which they must not stay.
  if (!restored.ok()) ChangeAccess(writable, original).IgnoreError();
  status.Update(restored);
  return status;
}

}  // namespace accel::core
