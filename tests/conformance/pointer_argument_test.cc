// Tests the dependencies that accel derives from the undeclared pointer
// arguments of a launch.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "accel/accel.hpp"
#include "gtest/gtest.h"
#include "tests/conformance/fixture.h"

namespace accel::conformance {
namespace {

class PointerArgumentTest : public DeviceTest {
 protected:
  // Records `*dst = *dst * 31 + *src`, on bytes.
  size_t RecordHash(const LaunchConfig& config, const std::byte* dst,
                    const std::byte* src) const {
    return list_.Launch(hash_bytes_, config, dst, src, 1U, 0U);
  }
  void RecordFill(std::byte* dst, uint8_t value) const {
    list_.Memset({.dst = dst, .width = 1, .value = value});
  }
  size_t CountEdges() const { return list_.Compile().GetInfo().edges; }

  const Kernel hash_bytes_ = GetKernel("hash_bytes");
  const Kernel add_mixed_ = GetKernel("add_mixed");
  const CommandList list_ = device().CreateCommandList();
  const Buffer a_ = Upload(Bytes(64, 0));
  const Buffer b_ = Upload(Bytes(64, 0));
  const Buffer c_ = Upload(Bytes(64, 0));
};

TEST_F(PointerArgumentTest, LaunchOnAnotherStreamDelaysPoolReuse) {
  const Stream other = device().CreateStream();
  for (const bool is_in_struct : {false, true}) {
    SCOPED_TRACE(is_in_struct);
    const Semaphore unblock = BlockStream(other);
    Buffer shared = stream_.Allocate(4096);
    std::byte* const interior = shared.data() + 64;
    if (is_in_struct) {
      other.Launch(add_mixed_, {}, uint8_t{1}, MixedFields{2, 3, interior},
                   uint16_t{4});
    } else {
      other.Launch(GetKernel("store"), {}, interior, 7U);
    }
    shared = {};
    const Buffer next = stream_.Allocate(4096);
    stream_.Memset({.dst = next.data(), .width = next.size(), .value = 3});
    stream_.Synchronize();
    unblock.Signal(1);
    other.Synchronize();
    EXPECT_EQ(Download(next), Bytes(4096, 3));
  }
}

TEST_F(PointerArgumentTest, OlderDeferredLaunchDoesNotDelayPoolReuse) {
  const Kernel store = GetKernel("store");
  const Stream blocked = device().CreateStream();
  const Stream other = device().CreateStream();
  const Semaphore unblock = BlockStream(blocked);
  blocked.Launch(store, {}, a_.data(), 1U);
  for (int i = 0; i < 8; ++i) {
    other.Launch(store, {}, stream_.Allocate(4).data(), 2U);
  }
  // The first buffer may count as being as old as the deferred launch.
  EXPECT_TRUE(WaitUntil([] { return device().GetPoolStats().buffers <= 1; }));
  unblock.Signal(1);
}

TEST_F(PointerArgumentTest, LaunchOnTheOwningStreamAllowsImmediateReuse) {
  const Semaphore unblock = BlockStream(stream_);
  Buffer buffer = stream_.Allocate(4096);
  const std::byte* const address = buffer.data();
  stream_.Launch(GetKernel("store"), {}, address, 7U);
  buffer = {};
  EXPECT_EQ(stream_.Allocate(4096).data(), address);
  unblock.Signal(1);
}

TEST_F(PointerArgumentTest, LaunchOnPausedMemoryIsRejected) {
  if (!device().info().virtual_memory) {
    GTEST_SKIP() << "the device has no virtual memory";
  }
  const Kernel store = GetKernel("store");
  const GrowableBuffer memory = device().CreateGrowableBuffer(1 << 20);
  memory.Resize(4);
  stream_.Launch(store, {}, memory.data(), 1U);
  memory.Pause();
  EXPECT_ERROR(stream_.Launch(store, {}, memory.data(), 2U),
               Code::kFailedPrecondition, "argument 0");
  stream_.Launch(store, {}, a_.data(), 3U);
  memory.Resume();
  EXPECT_EQ(DownloadAs(memory.data(), 1)[0], 1);
}

TEST_F(PointerArgumentTest, UndeclaredArgumentOrdersOnlyItsAllocation) {
  RecordHash({.writes = {{c_.data(), 1}}}, c_.data(), c_.data());
  RecordFill(b_.data() + 9, 41);
  RecordHash({.writes = {{a_.data(), 1}}}, a_.data(), b_.data() + 9);
  const Graph graph = list_.Compile();
  EXPECT_EQ(graph.GetInfo().edges, 1);
  stream_.Submit(graph);
  EXPECT_EQ(Download(a_)[0], 41);
}

TEST_F(PointerArgumentTest, UndeclaredArgumentBesideADeclaredOneIsOrdered) {
  // Below the declared span, at its end, and above it.
  for (const size_t offset : {0, 9, 32}) {
    const CommandList list = device().CreateCommandList();
    list.Memset({.dst = a_.data() + offset, .width = 1});
    list.Launch(hash_bytes_, {.writes = {{a_.data() + 8, 1}}}, a_.data() + 8,
                a_.data() + offset, 1U, 0U);
    EXPECT_EQ(list.Compile().GetInfo().edges, 1) << offset;
  }
}

TEST_F(PointerArgumentTest, SpanContainingAPointerDoesNotCoverALowerPointer) {
  RecordFill(a_.data(), 1);
  RecordHash({.reads = {{a_.data() + 8, 8}}}, a_.data(), a_.data() + 9);
  EXPECT_EQ(CountEdges(), 1);
}

TEST_F(PointerArgumentTest, UndeclaredPointerInAStructIsOrdered) {
  RecordFill(b_.data(), 1);
  list_.Launch(add_mixed_, {.reads = {{a_.data(), 1}}}, uint8_t{1},
               MixedFields{2, 3, b_.data()}, uint16_t{4});
  EXPECT_EQ(CountEdges(), 1);
}

TEST_F(PointerArgumentTest, UndeclaredPointerToPageableMemoryIsABarrier) {
  const std::vector<std::byte> pageable(1);
  RecordFill(b_.data(), 1);
  RecordHash({.writes = {{a_.data(), 1}}}, a_.data(), pageable.data());
  EXPECT_EQ(CountEdges(), 1);
}

TEST_F(PointerArgumentTest, DeclaredSpanNarrowsABasePointer) {
  for (const size_t offset : {8, 16}) {
    RecordHash(
        {.reads = {{b_.data() + 4, 1}}, .writes = {{a_.data() + offset, 1}}},
        a_.data(), b_.data());
  }
  EXPECT_EQ(CountEdges(), 0);
}

TEST_F(PointerArgumentTest, UpdateOrdersANewUndeclaredArgument) {
  RecordFill(b_.data(), 5);
  const LaunchConfig config = {.writes = {{a_.data(), 1}}};
  const size_t launch = RecordHash(config, a_.data(), c_.data());
  const Graph graph = list_.Compile();
  EXPECT_EQ(graph.GetInfo().edges, 0);
  graph.UpdateLaunch(launch, config, a_.data(), b_.data(), 1U, 0U);
  EXPECT_EQ(graph.GetInfo().edges, 1);
}

TEST_F(PointerArgumentTest, SubmitRejectsAFreedUndeclaredArgument) {
  const Buffer first = stream_.Allocate(256);
  Buffer second = stream_.Allocate(256);
  RecordHash({.writes = {{first.data(), 256}}}, first.data(), second.data());
  const Graph graph = list_.Compile();
  second = {};
  EXPECT_ERROR(stream_.Submit(graph), Code::kFailedPrecondition, "freed");
}

TEST_F(PointerArgumentTest, EndPointerDoesNotDependOnTheNextBuffer) {
  for (const size_t size : {size_t{256}, size_t{64} << 10}) {
    // Allocates until two are adjacent. Only the smaller size is padded.
    const ptrdiff_t stride = size == 256 ? 512 : 64 << 10;
    std::vector<Buffer> buffers;
    do {
      ASSERT_LT(buffers.size(), 64);
      buffers.push_back(stream_.Allocate(size));
    } while (buffers.size() < 2 ||
             buffers.back().data() - buffers.end()[-2].data() != stride);
    const Buffer& buffer = buffers.end()[-2];
    const CommandList list = device().CreateCommandList();
    list.Launch(hash_bytes_, {}, buffer.data(), buffer.data() + size, 0U, 0U);
    const Graph graph = list.Compile();
    buffers.pop_back();
    EXPECT_NO_THROW(stream_.Submit(graph)) << size;
    stream_.Synchronize();
  }
}

TEST_F(PointerArgumentTest, StoredLaunchConfigOwnsItsSpans) {
  std::vector<MemorySpan> spans = {{b_.data(), 1}};
  const LaunchConfig producer = {.reads = {{a_.data(), 1}}, .writes = spans};
  const LaunchConfig consumer = {.reads = spans, .writes = {{c_.data(), 1}}};
  spans[0] = {};
  RecordHash(producer, b_.data(), a_.data());
  RecordHash(consumer, c_.data(), b_.data());
  EXPECT_EQ(consumer.reads.data()->data, b_.data());
  EXPECT_EQ(CountEdges(), 1);
}

}  // namespace
}  // namespace accel::conformance
