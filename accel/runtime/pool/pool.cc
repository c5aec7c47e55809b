#include "accel/runtime/pool/pool.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>
#include <ranges>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/address/slot_array.h"
#include "accel/runtime/device/fence.h"
#include "accel/runtime/memory/buffer.h"
#include "accel/runtime/pool/arena.h"
#include "accel/runtime/pool/arena_map.h"
#include "accel/runtime/pool/block.h"
#include "accel/runtime/pool/heap.h"
#include "accel/runtime/pool/segment.h"
#include "accel/runtime/queue/out_of_memory.h"
#include "accel/runtime/queue/stream.h"
#include "accel/support/mutex.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

// Without virtual memory, small buffers share allocations of an eighth of the
// pool's size, up to this.
constexpr size_t kMaxSharedSegment = size_t{64} << 20;

// An arena needs some free memory between its buffers, so it keeps up to this
// fraction of its used size from other arenas.
constexpr size_t kSlackDivisor = 4;

constexpr size_t kMaxContendedStep = size_t{64} << 20;

// Smaller free blocks are not worth taking from another arena.
constexpr size_t kMinSurplusSize = size_t{1} << 20;

// How many arenas one allocation looks at, so that its cost does not grow with
// the number of streams. The next one continues from there.
constexpr size_t kMaxArenasScanned = 256;

// Returns the whole units in `bytes`; may be empty.
Interval GetUnitsWithin(Interval bytes) {
  const uintptr_t begin = RoundUp(bytes.begin, Segment::kUnitSize);
  const uintptr_t end = bytes.end - bytes.end % Segment::kUnitSize;
  return {begin, std::max(begin, end)};
}

absl::Status MakeRecordLimitError() {
  return MakeError(ACCEL_RESOURCE_EXHAUSTED,
                   "the pools have %d blocks, which is the limit",
                   kMaxSlotCount);
}

// Returns the fewest pages of `hole` that, with the adjacent free bytes of
// `heap`, hold `size` bytes; or nullopt.
std::optional<Interval> ChoosePages(const Segment& segment, Interval hole,
                                    const Heap& heap, size_t size) {
  const auto [below, above] = heap.GetAdjacentFreeSizes(hole);
  if (below + hole.size() + above < size) return std::nullopt;
  const size_t missing = segment.RoundToPages(size - std::max(below, above));
  if (missing >= hole.size()) return hole;
  return below >= above ? Interval{hole.begin, hole.begin + missing}
                        : Interval{hole.end - missing, hole.end};
}

}  // namespace

Pool::~Pool() { idle_arena_.Recycle(); }

absl::StatusOr<Block*> Pool::Allocate(Stream& stream, StreamArenas& arenas,
                                      size_t size) {
  ACCEL_RETURN_IF_ERROR(
      CheckAllocationSize(device_, ACCEL_MEMORY_DEVICE, size));
  absl::StatusOr<Block*> block;
  const absl::Status status = AllocateOrReclaim(device_, [&] {
    const bool is_contended = !mutex_.try_lock();
    if (is_contended) mutex_.lock();
    const MutexLock lock(mutex_, std::adopt_lock);
    block = AllocateOrRefill(GetArena(stream, arenas), size, is_contended);
    return block.status();
  });
  if (status.ok()) return block;
  const accel_pool_stats stats = GetStats();
  return Annotate(status,
                  absl::StrFormat("%d bytes from a pool that uses %d of its %d",
                                  size, stats.used, stats.reserved));
}

Arena& Pool::GetArena(Stream& stream, StreamArenas& arenas) {
  StreamLock locked(stream);
  const bool is_native_call = locked.IsInOwnNativeCall();
  std::shared_ptr<Arena>& own =
      is_native_call ? arenas.native_calls : arenas.main;
  if (own != nullptr) return *own;

  Arena& arena = Arena::Acquire();
  arenas_[&arena].stream = stream.weak_from_this();
  {
    const MutexLock lock(arena.mutex_);
    arena.stream_ = &stream;
    arena.serves_native_calls_ = is_native_call;
    arena.stream_extents_ = &locked.extents();
    arena.pool_ = {device_.shared_from_this(), this};
  }
  own = {&arena, [](Arena* left) { left->DetachStream(); }};
  if (!is_native_call) locked.SetClock(arena.clock_);
  return arena;
}

absl::StatusOr<Block*> Pool::AllocateOrRefill(Arena& arena, size_t size,
                                              bool is_contended) {
  const size_t rounded = Arena::GetPaddedSize(size);
  // Another thread on the same stream may take what was meant for this one.
  while (true) {
    size_t step = 0;
    {
      const MutexLock lock(arena.mutex_);
      step = std::min(arena.heap_.size() / 8, kMaxContendedStep);
      if (!arena.heap_.ReserveRecords()) return MakeRecordLimitError();
      if (Block* free = arena.heap_.FindFit(rounded)) {
        return arena.MarkAllocated(arena.heap_.TakeFrom(*free, rounded), size);
      }
    }
    if (RefillFromIdle(arena, rounded)) continue;
    // Streams that grow at the same time would only take memory from each other
    // in turn.
    CollectSurplus(arena, rounded, /*from_streams=*/!is_contended);
    if (RefillFromIdle(arena, rounded)) continue;
    // Grow by more than is needed, so as not to contend again at once.

    if (is_contended && step > rounded && Grow(arena, step).ok()) continue;
    ACCEL_RETURN_IF_ERROR(Grow(arena, rounded));
  }
}

bool Pool::RefillFromIdle(Arena& arena, size_t size) {
  Block* fit = idle_heap_.FindFit(size);
  const MutexLock lock(arena.mutex_);
  if (fit == nullptr || !idle_heap_.ReserveRecords() ||
      !arena.heap_.ReserveRecords()) {
    return false;
  }
  // An arena doubles until it has a large page, so a small one stays small.
  const size_t step = std::clamp(std::bit_ceil(arena.heap_.size()),
                                 Segment::kUnitSize, Segment::kLargePageSize);
  const Interval units = {
      fit->begin, fit->begin + std::min(RoundUp(size, step), fit->size)};
  idle_heap_.Remove(*fit, units);
  AssignUnits(arena, units);
  return true;
}

absl::Status Pool::Grow(Arena& arena, size_t size) {
  // Each idle block is too small, but may merge with a block of the arena.
  MutexLock lock(arena.mutex_);
  for (Block* idle : idle_heap_.ListFreeBlocks(0)) {
    if (!arena.heap_.ReserveRecords()) return MakeRecordLimitError();
    const Interval units = idle->bytes();
    idle_heap_.Remove(*idle, units);
    AssignUnits(arena, units);
  }
  if (arena.heap_.FindFit(size) != nullptr) return absl::OkStatus();

  std::optional<Interval> best;
  for (const auto& [segment_end, segment] : segments_) {
    for (const auto& [end, begin] : segment.holes()) {
      const auto pages = ChoosePages(segment, {begin, end}, arena.heap_, size);
      if (pages && (!best || pages->size() < best->size())) best = pages;
    }
  }
  lock.unlock();

  if (!idle_heap_.ReserveRecords()) return MakeRecordLimitError();
  if (best.has_value()) {
    ACCEL_RETURN_IF_ERROR(GetSegment(best->begin).Commit(*best));
  } else {
    ACCEL_ASSIGN_OR_RETURN(
        Segment segment,
        Segment::Create(device_, size,
                        std::min(reserved_ / 8, kMaxSharedSegment)));
    const Interval bytes = segment.bytes();
    const bool is_allocation = segment.is_allocation();
    segments_.emplace(bytes.end, std::move(segment));
    if (!is_allocation) return absl::OkStatus();  // It is one hole.
    best = bytes;
  }
  peak_reserved_ = std::max(peak_reserved_, reserved_ += best->size());

  if (best->size() > size) {
    idle_heap_.Add(*best);
    return RefillFromIdle(arena, size) ? absl::OkStatus()
                                       : MakeRecordLimitError();
  }
  // The arena needs all of it, perhaps to extend a free block of its own.
  lock.lock();
  if (!arena.heap_.ReserveRecords()) {
    idle_heap_.Add(*best);
    return MakeRecordLimitError();
  }
  AssignUnits(arena, *best);
  return absl::OkStatus();
}

void Pool::AssignUnits(Arena& arena, Interval units) {
  ArenaMap::Assign(units, &arena);
  arena.heap_.Add(units);
}

Segment& Pool::GetSegment(uintptr_t address) {
  return segments_.upper_bound(address)->second;
}

void Pool::CollectSurplus(const Arena& requester, size_t size,
                          bool from_streams) {
  auto next = arenas_.upper_bound(last_scanned_arena_);
  for (size_t i = std::min(arenas_.size(), kMaxArenasScanned); i > 0; --i) {
    if (next == arenas_.end()) next = arenas_.begin();
    auto& [arena, info] = *next++;
    last_scanned_arena_ = arena;
    if (arena == &requester) continue;
    MutexLock lock(arena->mutex_);
    const bool has_stream = arena->stream_ != nullptr;
    const size_t free = arena->heap_.size() - arena->used_size_;
    const size_t slack = has_stream ? arena->used_size_ / kSlackDivisor : 0;
    if ((has_stream && !from_streams) || free < slack + kMinSurplusSize ||
        arena->heap_.FindFit(kMinSurplusSize) == nullptr) {
      continue;
    }
    lock.unlock();
    UpdateAndCollect(
        *arena, info, WaitMode::kPoll,
        {.min_block_size = kMinSurplusSize, .max_size = free - slack});
    if (idle_heap_.FindFit(size) != nullptr) return;
  }
}

void Pool::CollectAll(WaitMode wait_mode) {
  for (auto& [arena, info] : arenas_) {
    UpdateAndCollect(*arena, info, wait_mode, {});
  }
}

void Pool::UpdateAndCollect(Arena& arena, ArenaInfo& info, WaitMode wait_mode,
                            CollectLimits limits) {
  UpdateCompletedTime(arena, info, wait_mode);
  Collect(arena, info.completed_time, limits);
  arena.clock_.AdvanceSubmittedTime(info.fenced_time);
}

void Pool::UpdateCompletedTime(const Arena& arena, ArenaInfo& info,
                               WaitMode wait_mode) {
  const std::shared_ptr<Stream> stream = info.stream.lock();
  if (stream == nullptr) {
    // A stream ends only after its work has.
    info.completed_time = std::numeric_limits<uint64_t>::max();
    return;
  }
  const auto check_fence = [&] {
    if (info.fence != nullptr && !info.fence->HasEnded()) return;
    info.fence = nullptr;
    info.completed_time = std::max(info.completed_time, info.fenced_time);
  };
  check_fence();
  {
    StreamLock locked(*stream);
    const bool is_main = !arena.serves_native_calls_;
    if (is_main) {
      info.completed_time =
          std::max(info.completed_time, locked.synchronized_time());
    }
    const uint64_t time =
        is_main ? locked.GetSubmittedTime() : arena.clock_.now.load();
    if (time <= info.completed_time) return;
    if (locked.native().IsKnownIdle()) {
      info.completed_time = time;
      return;
    }
    // Keep an earlier fence: on a busy stream the newest is never complete.
    if (info.fence != nullptr && wait_mode == WaitMode::kPoll) return;
    if (locked.native().in_native_call() && wait_mode == WaitMode::kPoll) {
      return;
    }
    std::optional<SharedFence> fence = locked.TryCheckpoint();
    if (!fence.has_value()) return;
    info.fence = *std::move(fence);
    info.fenced_time = time;
  }
  if (wait_mode == WaitMode::kWait && info.fence != nullptr) {
    info.fence->Wait().IgnoreError();
  }
  check_fence();
}

void Pool::Collect(Arena& arena, uint64_t completed_time,
                   CollectLimits limits) {
  const MutexLock lock(arena.mutex_);
  const std::vector<Block*> blocks =
      arena.heap_.ListFreeBlocks(limits.min_block_size);
  // Returns the block below what it took.
  const auto take = [&](Block* free, Interval idle) {
    mutex_.AssertHeld();
    arena.mutex_.AssertHeld();
    Interval units = GetUnitsWithin(idle);
    if (units.size() > limits.max_size) {
      units = GetUnitsWithin({units.end - limits.max_size, units.end});
    }
    if (units.size() == 0 || !arena.heap_.ReserveRecords() ||
        !idle_heap_.ReserveRecords()) {
      return free;
    }
    limits.max_size -= units.size();
    idle_heap_.Add(units);
    return &arena.heap_.Remove(*free, units);
  };
  for (Block* free : std::views::reverse(blocks)) {
    const Interval all = free->bytes();
    const Interval recent = free->recent;
    if (free->free_time <= completed_time) {
      take(free, all);
    } else if (arena.clock_.submitted_time <= completed_time) {
      if (recent.end < all.end) {
        free = take(free, {std::max(recent.end, all.begin), all.end});
      }
      if (all.begin < recent.begin) {
        take(free, {all.begin, std::min(recent.begin, all.end)});
      }
    }
  }
}

absl::Status Pool::Release(size_t keep) {
  absl::Status status;
  // From the highest address, so that what remains is contiguous.
  std::vector<Block*> blocks = idle_heap_.ListFreeBlocks(0);
  std::ranges::sort(blocks, std::greater(), &Block::begin);
  for (Block* idle : blocks) {
    Segment& segment = GetSegment(idle->begin);
    const std::vector<Interval> intervals =
        segment.FindReleasable(idle->bytes());
    for (const Interval interval : std::views::reverse(intervals)) {
      if (reserved_ <= keep || !idle_heap_.ReserveRecords()) return status;
      if (segment.is_allocation()) {
        segments_.erase(interval.end);
      } else if (const absl::Status result = segment.Release(interval);
                 !result.ok()) {
        status.Update(result);
        continue;
      }
      idle = &idle_heap_.Remove(*idle, interval);
      reserved_ -= interval.size();
    }
  }
  return status;
}

absl::Status Pool::TrimTo(size_t keep) {
  if (reserved_ <= keep) return absl::OkStatus();
  const MutexLock lock(mutex_);
  CollectAll(WaitMode::kPoll);
  return Release(keep);
}

void Pool::Trim() {
  const MutexLock lock(mutex_);
  CollectAll(WaitMode::kWait);
  Release(0).IgnoreError();
}

void Pool::ReleaseArena(Arena& arena) {
  const MutexLock lock(mutex_);
  Collect(arena, std::numeric_limits<uint64_t>::max(), {});
  arenas_.erase(&arena);
  arena.Recycle();
  if (!arenas_.empty()) return;
  for (Block* idle : idle_heap_.ListFreeBlocks(0)) {
    idle_heap_.Remove(*idle, idle->bytes());
  }
  segments_.clear();
  reserved_ = 0;
}

accel_pool_stats Pool::GetStats() {
  const MutexLock lock(mutex_);
  accel_pool_stats stats = {.reserved = reserved_,
                            .peak_reserved = peak_reserved_};
  for (const auto& [arena, info] : arenas_) {
    const MutexLock arena_lock(arena->mutex_);
    stats.used += arena->used_size_;
    stats.buffers += arena->buffer_count_;
  }
  return stats;
}

void Pool::ResetPeak() {
  const MutexLock lock(mutex_);
  peak_reserved_ = reserved_;
}

}  // namespace accel::core
