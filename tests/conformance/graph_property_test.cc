// Compares random command lists, and updates of them, with a model that runs
// their commands in order on the host.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <random>
#include <vector>

#include "accel/accel.hpp"
#include "gtest/gtest.h"
#include "tests/conformance/fixture.h"

namespace accel::conformance {
namespace {

// A mapping of some memory. Aliases share one model.
struct View {
  std::byte* base;
  Bytes* model;
};

struct Rows {
  std::byte* data() const { return view.base + offset; }
  size_t extent() const { return (height - 1) * pitch + width; }
  MemorySpan span() const { return {data(), extent()}; }

  View view;
  size_t offset;
  size_t width;
  size_t height;
  size_t pitch;
};

struct Operation {
  enum Kind : uint8_t { kFill, kCopy, kLaunch };

  MemsetDesc GetMemsetDesc() const {
    return {dst.data(), element_size, dst.width / element_size,
            dst.height, dst.pitch,    value};
  }
  CopyDesc GetCopyDesc() const {
    return {dst.data(), src.data(), dst.width,
            dst.height, dst.pitch,  src.pitch};
  }
  // Calls `launch` with the configuration and arguments for `hash_bytes`.
  void CallWithLaunchArguments(const auto& launch) const {
    const auto count = static_cast<uint32_t>(dst.width);
    const std::array spans = {src.span(), dst.span()};
    const size_t span_count = is_declared ? 1 : 0;
    launch(LaunchConfig{.grid = {count / 64 + 1},
                        .block = {64},
                        .reads = {spans.data(), span_count},
                        .writes = {spans.data() + 1, span_count}},
           dst.data(), src.data(), count, uint32_t{value});
  }

  void ApplyToModel() const {
    Bytes& to = *dst.view.model;
    const Bytes& from = *src.view.model;
    if (kind == kFill) ApplyFill(GetMemsetDesc(), dst.view.base, to);
    if (kind == kCopy) {
      ApplyCopy(GetCopyDesc(), dst.view.base, to, src.view.base, from);
    }
    for (size_t i = 0; kind == kLaunch && i < dst.width; ++i) {
      uint8_t& byte = to[dst.offset + i];
      byte = static_cast<uint8_t>(byte * 31 + from[src.offset + i] + value);
    }
  }

  Kind kind;
  Rows dst;
  Rows src;
  size_t element_size;
  uint8_t value;
  bool is_declared;
};

class GraphPropertyTest : public DeviceTest {
 protected:
  // Checks a list of `command_count` random commands, of up to
  // `max_command_size` bytes each, on three allocations of `size` bytes.
  void CheckRandomList(uint32_t seed, size_t size, size_t max_command_size,
                       size_t command_count) {
    SCOPED_TRACE(seed);
    random_.seed(seed);
    size_ = size;
    max_command_size_ = max_command_size;
    std::array models = {MakeTestBytes(size, 1), MakeTestBytes(size, 2),
                         MakeTestBytes(size, 3)};
    const Buffer device_buffer = device().Allocate(size);
    const Buffer pinned = device().AllocateHost(size);
    views_ = {{device_buffer.data(), models.data()},
              {pinned.data(), &models[1]}};
    AddressRange range;
    if (device().info().aliased_mappings) {
      const size_t mapped = std::max(size, device().info().granularity);
      const PhysicalMemory memory = device().CreatePhysicalMemory(mapped);
      range = device().Reserve(2 * mapped);
      for (const size_t offset : {size_t{0}, mapped}) {
        range.Map(offset, memory);
        views_.push_back({range.data() + offset, &models[2]});
      }
    }
    for (const View& view : views_) {
      stream_.Copy(view.base, view.model->data(), size);
    }

    const CommandList list = device().CreateCommandList();
    std::vector<Operation> operations;
    for (size_t i = 0; i < command_count; ++i) {
      const auto kind = static_cast<Operation::Kind>(GetRandomBelow(3));
      Record(list, operations.emplace_back(MakeRandomOperation(kind)));
    }
    const Graph graph = list.Compile();
    // The last submissions are deferred until all updates have been made.
    Semaphore unblock;
    for (int round = 0; round < 8; ++round) {
      if (round == 6) unblock = BlockStream(stream_);
      stream_.Submit(graph);
      for (const Operation& operation : operations) operation.ApplyToModel();
      if (round < 3) {
        ASSERT_TRUE(MatchesModels()) << graph.ToDot();
      }
      for (size_t updates = GetRandomBelow(3) + 1; updates > 0; --updates) {
        const size_t command = GetRandomBelow(command_count);
        Operation& operation = operations[command];
        if (GetRandomBelow(3) != 0) {
          operation = MakeRandomOperation(operation.kind);
        }
        ++operation.value;
        Update(graph, command, operation);
      }
    }
    unblock.Signal(1);
    ASSERT_TRUE(MatchesModels());
  }

 private:
  size_t GetRandomBelow(size_t limit) { return random_() % limit; }

  Rows MakeRandomRows(size_t unit, size_t width, size_t height) {
    Rows rows = {views_[GetRandomBelow(views_.size())], 0, width, height,
                 width + unit * GetRandomBelow(4)};
    // The last row often ends where the memory does.
    const size_t max_index = (size_ - rows.extent()) / unit;
    rows.offset =
        unit *
        (GetRandomBelow(16) == 0 ? max_index : GetRandomBelow(max_index + 1));
    return rows;
  }

  Operation MakeRandomOperation(Operation::Kind kind) {
    const size_t unit =
        kind == Operation::kFill ? size_t{1} << GetRandomBelow(5) : 1;
    const size_t height = kind != Operation::kLaunch && GetRandomBelow(4) == 0
                              ? 2 + GetRandomBelow(2)
                              : 1;
    const size_t width =
        unit * (1 + GetRandomBelow(max_command_size_ / height / unit));
    while (true) {
      const Rows dst = MakeRandomRows(unit, width, height);
      const Rows src = MakeRandomRows(unit, width, height);
      if (dst.view.model != src.view.model ||
          dst.offset + dst.extent() <= src.offset ||
          src.offset + src.extent() <= dst.offset) {
        return {kind,
                dst,
                src,
                unit,
                static_cast<uint8_t>(random_()),
                GetRandomBelow(20) != 0};
      }
    }
  }

  void Record(const CommandList& list, const Operation& operation) const {
    if (operation.kind == Operation::kFill) {
      list.Memset(operation.GetMemsetDesc());
    } else if (operation.kind == Operation::kCopy) {
      list.Copy(operation.GetCopyDesc());
    } else {
      operation.CallWithLaunchArguments(
          [&](const auto&... args) { list.Launch(hash_bytes_, args...); });
    }
  }

  static void Update(const Graph& graph, size_t command,
                     const Operation& operation) {
    if (operation.kind == Operation::kFill) {
      graph.UpdateMemset(command, operation.GetMemsetDesc());
    } else if (operation.kind == Operation::kCopy) {
      graph.UpdateCopy(command, operation.GetCopyDesc());
    } else {
      operation.CallWithLaunchArguments(
          [&](const auto&... args) { graph.UpdateLaunch(command, args...); });
    }
  }

  testing::AssertionResult MatchesModels() const {
    for (const View& view : views_) {
      auto result = AreBytesEqual(Download(view.base, size_), *view.model);
      if (!result) return result << " of view " << &view - views_.data();
    }
    return testing::AssertionSuccess();
  }

  const Kernel hash_bytes_ = GetKernel("hash_bytes");
  std::mt19937 random_;
  size_t size_ = 0;
  size_t max_command_size_ = 0;
  std::vector<View> views_;
};

TEST_F(GraphPropertyTest, ListsWithManyHazardsMatchTheModel) {
  for (uint32_t seed = 0; seed < 12; ++seed) {
    CheckRandomList(seed, 4096, 1500, 24);
  }
}

TEST_F(GraphPropertyTest, ListsWithFewHazardsMatchTheModel) {
  for (uint32_t seed = 0; seed < 3; ++seed) {
    CheckRandomList(seed, 8192, 96, 200);
  }
}

// The commands are too large for any device to merge.
TEST_F(GraphPropertyTest, LargeCommandsMatchTheModel) {
  CheckRandomList(0, 1 << 20, 400'000, 12);
}

}  // namespace
}  // namespace accel::conformance
