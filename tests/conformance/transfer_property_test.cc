// Compares random fills and copies with a byte-by-byte model. Whole allocations
// are compared, so any write outside a command's region is detected.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <random>
#include <vector>

#include "accel/accel.hpp"
#include "gtest/gtest.h"
#include "tests/conformance/fixture.h"

namespace accel::conformance {
namespace {

constexpr size_t kArenaSize = size_t{128} << 10;
constexpr int kRoundCount = 12;
constexpr int kCommandsPerRound = 16;
constexpr size_t kMaxBatchSize = 96;

struct Arena {
  std::byte* data;
  // Aliases of the same memory share one model.
  std::shared_ptr<Bytes> model = std::make_shared<Bytes>();
};

struct Extent {
  size_t width;
  size_t height;
  size_t depth;
};

struct Placement {
  size_t offset;
  size_t pitch;
  size_t slice_pitch;
  size_t end;
};

class TransferPropertyTest : public DeviceTest,
                             public testing::WithParamInterface<uint32_t> {
 protected:
  size_t GetRandomBelow(size_t limit) { return random_() % limit; }

  // Returns a number from 1 to `max`, distributed roughly log-uniformly.
  size_t GetRandomSize(size_t max) {
    return 1 + GetRandomBelow(std::max<size_t>(max >> GetRandomBelow(12), 1));
  }

  Extent GetRandomExtent(size_t element) {
    const size_t budget = max_command_size_ / element;
    const size_t rank = 1 + GetRandomBelow(3);
    const size_t depth = rank == 3 ? 1 + GetRandomBelow(5) : 1;
    const size_t height = rank == 1 ? 1 : GetRandomSize(budget / depth);
    return {GetRandomSize(budget / depth / height), height, depth};
  }

  Placement GetRandomPlacement(const Extent& size, size_t element) {
    const size_t row = size.width * element;
    const auto get_random_gap = [&](size_t bytes) {
      return GetRandomBelow(4) == 0 ? 0
                                    : GetRandomSize(bytes / element) * element;
    };
    const size_t pitch = row + get_random_gap(row);
    const size_t slice = pitch * (size.height - 1) + row;
    const size_t slice_pitch = GetRandomBelow(3) == 0
                                   ? pitch * size.height
                                   : slice + get_random_gap(slice);
    const size_t span = slice_pitch * (size.depth - 1) + slice;
    const size_t max_index = (kArenaSize - span) / element;
    const size_t offset =
        GetRandomBelow(8) == 0 ? max_index : GetRandomBelow(max_index + 1);
    return {offset * element, pitch, slice_pitch, offset * element + span};
  }

  // MakeFill() and MakeCopy() also apply their command to the model.
  MemsetDesc MakeFill(const Arena& arena) {
    const size_t element = size_t{1} << GetRandomBelow(5);
    const Extent size = GetRandomExtent(element);
    const Placement placement = GetRandomPlacement(size, element);
    // An element with a shorter period may take another code path.
    std::array<uint64_t, 2> value = {};
    auto* bytes = reinterpret_cast<uint8_t*>(value.data());
    const size_t period = std::min(element, size_t{1} << GetRandomBelow(6));
    for (size_t i = 0; i < element; ++i) {
      bytes[i] = i < period ? random_() : bytes[i - period];
    }
    const MemsetDesc desc = {arena.data + placement.offset,
                             element,
                             size.width,
                             size.height,
                             placement.pitch,
                             value[0],
                             value[1],
                             size.depth,
                             placement.slice_pitch};
    ApplyFill(desc, arena.data, *arena.model);
    return desc;
  }

  std::optional<CopyDesc> MakeCopy(const Arena& to, const Arena& from) {
    const Extent size = GetRandomExtent(1);
    const Placement dst = GetRandomPlacement(size, 1);
    const Placement src = GetRandomPlacement(size, 1);
    if (to.model == from.model && dst.offset < src.end &&
        src.offset < dst.end) {
      return std::nullopt;
    }
    const CopyDesc desc = {to.data + dst.offset,
                           from.data + src.offset,
                           size.width,
                           size.height,
                           dst.pitch,
                           src.pitch,
                           size.depth,
                           dst.slice_pitch,
                           src.slice_pitch};
    ApplyCopy(desc, to.data, *to.model, from.data, *from.model);
    return desc;
  }

  void SetUp() override {
    arenas_ = {{buffer_.data()}, {pinned_.data()}};
    if (device().info().virtual_memory) {
      // This arena spans the boundary between two mappings.
      const size_t half = std::max(device().info().granularity, 2 * kArenaSize);
      range_ = device().Reserve(3 * half);
      const PhysicalMemory memory = device().CreatePhysicalMemory(half);
      range_.Map(0, memory);
      range_.Commit(half, half);
      arenas_.push_back({range_.data() + half - kArenaSize / 2});
      // Any alias in the process changes how batches are analysed.
      if (device().info().aliased_mappings && GetParam() % 2 == 0) {
        range_.Map(2 * half, memory);
        arenas_.push_back({range_.data()});
        arenas_.push_back({range_.data() + 2 * half, arenas_.back().model});
      }
    }
    direct_arena_count_ = arenas_.size();
    if (other_device()) {
      remote_ = other_device().Allocate(kArenaSize);
      arenas_.push_back({remote_.data()});
    }
    arenas_.push_back({reinterpret_cast<std::byte*>(pageable_.data())});
    for (const Arena& arena : arenas_) {
      *arena.model = MakeTestBytes(kArenaSize, random_());
      stream_.Copy(arena.data, arena.model->data(), kArenaSize);
    }
  }

  const Arena& GetRandomArena(size_t count) {
    return arenas_[GetRandomBelow(count)];
  }

  // Calls `step(writable_count)` for each round, and then checks all arenas.
  // `step` may write the first `writable_count` arenas.
  void RunRounds(const std::function<void(size_t)>& step) {
    for (int round = 0; round < kRoundCount; ++round) {
      // A deferred round must not download, which would block forever.
      const bool is_deferred = round % 3 == 2;
      const Semaphore unblock =
          is_deferred ? BlockStream(stream_) : CreateTimeline(0);
      step(arenas_.size() - (is_deferred ? 1 : 0));
      unblock.Signal(1);
      for (const Arena& arena : arenas_) {
        ASSERT_TRUE(
            AreBytesEqual(Download(arena.data, kArenaSize), *arena.model))
            << " in round " << round << ", arena " << &arena - arenas_.data();
      }
    }
  }

  std::mt19937_64 random_{GetParam()};
  // At most a quarter of an arena, which leaves space for row and slice gaps.
  size_t max_command_size_ = kArenaSize / 4;

  Bytes pageable_ = Bytes(kArenaSize);
  const Buffer buffer_ = device().Allocate(kArenaSize);
  const Buffer pinned_ = device().AllocateHost(kArenaSize);
  Buffer remote_;
  AddressRange range_;
  // Directly accessible arenas come first, and pageable memory last.
  std::vector<Arena> arenas_;
  size_t direct_arena_count_ = 0;
};

TEST_P(TransferPropertyTest, CommandsMatchTheModel) {
  RunRounds([&](size_t writable_count) {
    for (int i = 0; i < kCommandsPerRound; ++i) {
      if (GetRandomBelow(3) == 0) {
        stream_.Memset(MakeFill(GetRandomArena(direct_arena_count_)));
        continue;
      }
      const Arena& to = GetRandomArena(writable_count);
      if (const auto copy = MakeCopy(to, GetRandomArena(arenas_.size()))) {
        stream_.Copy(*copy);
      }
    }
  });
}

// Small entries seldom overlap, and large ones mostly do.
TEST_P(TransferPropertyTest, BatchesMatchTheModel) {
  RunRounds([&](size_t writable_count) {
    max_command_size_ = kArenaSize / 4 >> 4 * GetRandomBelow(3);
    std::vector<MemsetDesc> fills(GetRandomBelow(kMaxBatchSize));
    for (MemsetDesc& fill : fills) {
      if (GetRandomBelow(16) != 0) {
        fill = MakeFill(GetRandomArena(direct_arena_count_));
      }
    }
    stream_.MemsetBatch(fills);

    // Memory that the device cannot access changes the path of the whole batch.
    const bool is_direct = GetRandomBelow(2) == 0;
    std::vector<CopyDesc> copies(GetRandomBelow(kMaxBatchSize));
    for (CopyDesc& copy : copies) {
      const Arena& to =
          GetRandomArena(is_direct ? direct_arena_count_ : writable_count);
      const Arena& from =
          GetRandomArena(is_direct ? direct_arena_count_ : arenas_.size());
      copy = MakeCopy(to, from).value_or(CopyDesc());
    }
    stream_.CopyBatch(copies);
  });
}

INSTANTIATE_TEST_SUITE_P(Seeds, TransferPropertyTest, testing::Range(1U, 5U));

}  // namespace
}  // namespace accel::conformance
