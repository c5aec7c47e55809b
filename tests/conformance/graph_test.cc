#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "accel/accel.hpp"
#include "gtest/gtest.h"
#include "tests/conformance/fixture.h"
#include "tests/conformance/test_bundle.h"

namespace accel::conformance {
namespace {

// The commands address the 32-bit words of `buffer_` by index.
class GraphTest : public DeviceTest {
 protected:
  static constexpr size_t kWordCount = 8192;

  std::byte* GetAddress(size_t word) const { return buffer_.data() + 4 * word; }
  MemorySpan GetSpan(size_t word, size_t count = 1) const {
    return {GetAddress(word), 4 * count};
  }
  MemsetDesc MakeFill(size_t word, uint32_t value) const {
    return {
        .dst = GetAddress(word), .element_size = 4, .width = 1, .value = value};
  }
  size_t RecordStore(size_t word, uint32_t value,
                     Span<MemorySpan> reads = {}) const {
    return list_.Launch(store_, {.reads = reads, .writes = {GetSpan(word)}},
                        GetAddress(word), value);
  }
  Words ReadWords(size_t count) const {
    return DownloadAs(GetAddress(0), count);
  }
  Words SubmitAndRead(const Graph& graph, size_t count) const {
    stream_.Submit(graph);
    return ReadWords(count);
  }

  const Kernel store_ = GetKernel("store");
  const Buffer buffer_ = Upload(Bytes(4 * kWordCount, 0));
  const CommandList list_ = device().CreateCommandList();
};

TEST_F(GraphTest, CompileCreatesOnlyTheRequiredEdges) {
  EXPECT_EQ(RecordStore(0, 1), 0);
  RecordStore(1, 2, {GetSpan(0)});
  RecordStore(2, 3, {GetSpan(0)});
  RecordStore(3, 4, {GetSpan(0, 3)});
  RecordStore(0, 5);
  EXPECT_EQ(RecordStore(4, 6), 5);
  const Graph graph = list_.Compile();
  EXPECT_EQ(SubmitAndRead(graph, 5), Words({5, 2, 3, 4, 6}));
  EXPECT_EQ(graph.GetInfo().nodes, 6);
  const std::string dot = graph.ToDot();
  EXPECT_TRUE(dot.starts_with("digraph")) << dot;
  EXPECT_NE(dot.find("n5 [label=\"5: store\"]"), dot.npos) << dot;
  EXPECT_TRUE(
      dot.ends_with("];\n  n0 -> n1;\n  n0 -> n2;\n  n1 -> n3;\n"
                    "  n2 -> n3;\n  n3 -> n4;\n}\n"))
      << dot;
}

TEST_F(GraphTest, LaunchWithoutDeclarationsIsABarrier) {
  for (uint32_t word = 0; word < 100; ++word) RecordStore(word, 0);
  list_.Launch(GetKernel("append"), {}, GetAddress(0), 7U);
  for (uint32_t word = 2; word < 100; ++word) RecordStore(word, word);
  const Graph graph = list_.Compile();
  EXPECT_EQ(SubmitAndRead(graph, 3), Words({1, 7, 2}));
  EXPECT_EQ(graph.GetInfo().edges, 100 + 98);
}

TEST_F(GraphTest, CompileNeedsFewEdgesForManyWritersAndReaders) {
  constexpr uint32_t kHalf = 2100;  // Exceeds one native graph's node limit.
  for (uint32_t i = 0; i < kHalf; ++i) RecordStore(i, i + 1);
  for (uint32_t i = 0; i < kHalf - 1; ++i) {
    RecordStore(kHalf + i, 1, {GetSpan(0, kHalf)});
  }
  list_.Copy(GetAddress(size_t{2} * kHalf), GetAddress(0), size_t{4} * kHalf);
  for (uint32_t i = 0; i < 200; ++i) RecordStore(i, 0);
  const Graph graph = list_.Compile();
  EXPECT_LT(graph.GetInfo().edges, 2 * graph.GetInfo().nodes);
  const Words words = SubmitAndRead(graph, size_t{3} * kHalf);
  for (uint32_t i = 0; i < kHalf; ++i) {
    ASSERT_EQ(words[i], i < 200 ? 0 : i + 1);
    ASSERT_EQ(words[2 * kHalf + i], i + 1);
  }
}

TEST_F(GraphTest, CompileMergesAllSmallFillsOrNone) {
  for (uint32_t word = 0; word < 8; ++word) list_.Memset(MakeFill(word, word));
  const Graph graph = list_.Compile();
  EXPECT_EQ(SubmitAndRead(graph, 8), Words({0, 1, 2, 3, 4, 5, 6, 7}));
  const size_t nodes = graph.GetInfo().nodes;
  EXPECT_TRUE(nodes == 1 || (nodes == 8 && device().info().backend != "cuda"));
  graph.UpdateMemset(7, MakeFill(0, 9));
  EXPECT_EQ(SubmitAndRead(graph, 1), Words({9}));
}

TEST_F(GraphTest, EmptyListsAndCommandsAreNoOps) {
  stream_.Submit(list_.Compile());
  const size_t fill = list_.Memset({});
  list_.Copy(nullptr, nullptr, 0);
  const Graph graph = list_.Compile();
  EXPECT_EQ(graph.GetInfo().commands, 2);
  EXPECT_EQ(graph.GetInfo().nodes, 0);
  graph.UpdateMemset(fill, MakeFill(0, 3));
  EXPECT_EQ(SubmitAndRead(graph, 1), Words({3}));
}

TEST_F(GraphTest, UpdateReplansOnlyIfEdgesChange) {
  const Kernel hash_bytes = GetKernel("hash_bytes");
  // As in a decode step: append to a cache, and then read all of it.
  const size_t token = list_.Memset(MakeFill(0, 1));
  const size_t append = list_.Copy(GetAddress(8), GetAddress(0), 4);
  const size_t attend =
      list_.Launch(hash_bytes, {.reads = {GetSpan(8)}, .writes = {GetSpan(16)}},
                   GetAddress(16), GetAddress(8), 0U, 0U);
  const size_t independent = RecordStore(1, 50);
  const Graph graph = list_.Compile();
  for (uint32_t i = 0; i < 4; ++i) {
    stream_.Memset({.dst = GetAddress(16), .width = 16});
    graph.UpdateMemset(token, MakeFill(0, i + 1));
    graph.UpdateCopy(append, GetAddress(8 + i), GetAddress(0), 4);
    graph.UpdateLaunch(attend,
                       {.grid = {i + 1},
                        .block = {4},
                        .reads = {GetSpan(8, i + 1)},
                        .writes = {GetSpan(16, i + 1)}},
                       GetAddress(16), GetAddress(8), 4 * (i + 1), 0U);
    stream_.Submit(graph);
  }
  EXPECT_EQ(DownloadAs(GetAddress(16), 4), Words({1, 2, 3, 4}));
  EXPECT_EQ(graph.GetInfo().plans, 1);

  graph.UpdateLaunch(independent, {.writes = {GetSpan(0)}}, GetAddress(0), 60U);
  EXPECT_EQ(SubmitAndRead(graph, 12),
            Words({60, 50, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4}));
  EXPECT_EQ(graph.GetInfo().plans, 2);
}

TEST_F(GraphTest, UpdateDoesNotAffectEarlierSubmissions) {
  const size_t append =
      list_.Launch(GetKernel("append"), {}, GetAddress(0), 1U);
  const size_t fill = list_.Memset(MakeFill(8, 1));
  Graph graph = list_.Compile();
  const Stream other = device().CreateStream();
  stream_.Synchronize();
  const Semaphore unblock = BlockStream(stream_);
  stream_.Submit(graph);
  graph.UpdateLaunch(append, {}, GetAddress(0), 2U);
  graph.UpdateMemset(fill, MakeFill(9, 2));
  stream_.Submit(graph);
  graph.UpdateLaunch(append, {}, GetAddress(0), 3U);
  graph.UpdateMemset(fill, MakeFill(8, 3));
  other.Submit(graph);
  graph.UpdateLaunch(append, {}, GetAddress(0), 4U);
  other.Submit(graph);
  graph = {};
  other.Synchronize();
  unblock.Signal(1);
  EXPECT_EQ(ReadWords(10), Words({4, 3, 4, 1, 2, 0, 0, 0, 1, 2}));
}

TEST_F(GraphTest, InvalidCommandsAndUpdatesHaveNoEffect) {
  const size_t fill = list_.Memset(MakeFill(0, 1));
  const size_t launch = RecordStore(1, 2);
  EXPECT_ERROR(list_.Memset({.dst = GetAddress(kWordCount - 1), .width = 5}),
               Code::kOutOfRange);
  EXPECT_ERROR(list_.Copy(GetAddress(0), GetAddress(kWordCount - 1), 8),
               Code::kOutOfRange, "src");
  EXPECT_ERROR(RecordStore(2, 3, {GetSpan(0), GetSpan(1, kWordCount)}),
               Code::kOutOfRange, "reads[1]");
  EXPECT_ERROR(RecordStore(2, 3, {{nullptr, 4}}), Code::kInvalidArgument,
               "null");
  EXPECT_ERROR(RecordStore(2, 3, {{GetAddress(0), SIZE_MAX}}),
               Code::kOutOfRange);
  EXPECT_ERROR(list_.Launch(store_, {.block = {0}}, GetAddress(2), 3U),
               Code::kInvalidArgument, "block.x");

  const Graph graph = list_.Compile();
  EXPECT_ERROR(graph.UpdateMemset(2, {}), Code::kOutOfRange, "no command 2");
  EXPECT_ERROR(graph.UpdateCopy(fill, {}), Code::kInvalidArgument,
               "is a fill, not a copy");
  EXPECT_ERROR(
      graph.UpdateMemset(fill, {.dst = GetAddress(0), .width = 1 << 20}),
      Code::kOutOfRange);
  EXPECT_ERROR(graph.UpdateLaunch(launch, {}, GetAddress(2)),
               Code::kInvalidArgument, "arguments");
  EXPECT_ERROR(stream_.Submit(Graph()), Code::kInvalidArgument, "graph");
  if (other_device()) {
    EXPECT_ERROR(other_device().CreateStream().Submit(graph),
                 Code::kInvalidArgument, "does not match stream device");
  }
  EXPECT_EQ(SubmitAndRead(graph, 3), Words({1, 2, 0}));
}

TEST_F(GraphTest, UpdateLaunchAcceptsMaximumSharedMemory) {
  RecordStore(0, 1);
  const size_t launch = RecordStore(1, 2);
  const Graph graph = list_.Compile();
  graph.UpdateLaunch(launch,
                     {.shared_memory = store_.info().max_dynamic_shared_memory,
                      .writes = {GetSpan(1)}},
                     GetAddress(1), 3U);
  EXPECT_EQ(SubmitAndRead(graph, 2), Words({1, 3}));
}

TEST_F(GraphTest, GraphKeepsItsModulesAlive) {
  Graph graph;
  {
    const CommandList list = device().CreateCommandList();
    const Module module = device().LoadModule({.image = GetTestBundle()});
    for (const uint32_t value : {5, 6}) {
      list.Launch(module.GetKernel("append"), {}, GetAddress(0), value);
    }
    graph = list.Compile();
  }
  device().Synchronize();
  EXPECT_EQ(SubmitAndRead(graph, 3), Words({2, 5, 6}));
}

TEST_F(GraphTest, SubmitRejectsFreedMemoryAtAReusedAddress) {
  for (const bool from_pool : {false, true}) {
    const auto allocate = [&] {
      return from_pool ? stream_.Allocate(256) : device().Allocate(256);
    };
    Buffer freed = allocate();
    const CommandList fill_list = device().CreateCommandList();
    const CommandList launch_list = device().CreateCommandList();
    fill_list.Memset({.dst = freed.data(), .width = 4});
    launch_list.Launch(store_, {}, freed.data() + 4, 1U);
    const Graph fill = fill_list.Compile();
    const Graph launch = launch_list.Compile();
    freed = {};
    device().Synchronize();
    const Buffer successor = allocate();
    EXPECT_ERROR(stream_.Submit(fill), Code::kFailedPrecondition,
                 "command 0, a fill: the memory at");
    EXPECT_ERROR(stream_.Submit(launch), Code::kFailedPrecondition, "freed");
    EXPECT_ERROR(fill_list.Compile(), Code::kFailedPrecondition, "freed");

    fill.UpdateMemset(0, MakeFill(0, 8));
    EXPECT_EQ(SubmitAndRead(fill, 1), Words({8}));
  }
}

TEST_F(GraphTest, SubmitKeepsItsMemoryAlive) {
  Buffer scratch = stream_.Allocate(256);
  stream_.Synchronize();
  list_.Memset({.dst = scratch.data(), .width = 256, .value = 1});
  list_.Copy(GetAddress(0), scratch.data(), 4);
  const Stream other = device().CreateStream();
  const Semaphore unblock = BlockStream(other);
  other.Submit(list_.Compile());
  scratch = {};
  const Buffer next = stream_.Allocate(256);
  stream_.Memset({.dst = next.data(), .width = 256, .value = 2});
  stream_.Synchronize();
  unblock.Signal(1);
  other.Synchronize();
  EXPECT_EQ(ReadWords(1), Words({0x01010101}));
  EXPECT_EQ(Download(next), Bytes(256, 2));
}

TEST_F(GraphTest, SubmitRevalidatesAChangedRange) {
  if (!device().info().virtual_memory) {
    GTEST_SKIP() << "the device has no virtual memory";
  }
  const size_t granule = device().info().granularity;
  const AddressRange range = device().Reserve(2 * granule);
  range.Commit(0, granule);
  range.Commit(granule, granule);
  std::byte* const second = range.data() + granule;
  list_.Launch(store_, {.writes = {{second, 4}}}, second, 1U);
  list_.Memset(
      {.dst = range.data(), .element_size = 4, .width = 1, .value = 2});
  list_.Copy(GetAddress(0), second, 4);
  const Graph graph = list_.Compile();
  EXPECT_EQ(SubmitAndRead(graph, 1), Words({1}));

  range.Unmap(granule, granule);
  EXPECT_ERROR(stream_.Submit(graph), Code::kOutOfRange, "nothing mapped");
  range.Commit(granule, granule);
  range.SetAccess(0, granule, {{device().location(), Access::kRead}});
  EXPECT_ERROR(stream_.Submit(graph), Code::kPermissionDenied, "command 1");
  range.SetAccess(0, granule, {{device().location(), Access::kReadWrite}});
  EXPECT_EQ(SubmitAndRead(graph, 1), Words({1}));
}

TEST_F(GraphTest, RemappingToAnAliasAddsEdges) {
  if (!device().info().aliased_mappings) {
    GTEST_SKIP() << "the device has no aliased mappings";
  }
  const size_t granule = device().info().granularity;
  const AddressRange range = device().Reserve(2 * granule);
  const PhysicalMemory memory = device().CreatePhysicalMemory(granule);
  range.Map(0, memory);
  range.Commit(granule, granule);
  std::byte* const second = range.data() + granule;
  list_.Launch(store_, {.writes = {{second, 4}}}, second, 1U);
  list_.Memset(
      {.dst = range.data(), .element_size = 4, .width = 1, .value = 2});
  list_.Copy(GetAddress(0), second, 4);
  const Graph graph = list_.Compile();
  EXPECT_EQ(graph.GetInfo().edges, 1);

  range.Unmap(granule, granule);
  range.Map(granule, memory);
  EXPECT_EQ(SubmitAndRead(graph, 1), Words({2}));
  EXPECT_EQ(graph.GetInfo().edges, 2);
}

TEST_F(GraphTest, CopyAccessesPageableMemoryAtRunTime) {
  Words input = {1, 2};
  Words output = {0, 0};
  Words other_output = {0, 0};
  const size_t upload = list_.Copy(GetAddress(0), input.data(), 8);
  RecordStore(1, 7);
  const size_t download = list_.Copy(output.data(), GetAddress(0), 8);
  const Graph graph = list_.Compile();

  const Semaphore unblock = BlockStream(stream_);
  stream_.Submit(graph);
  input[0] = 3;
  unblock.Signal(1);
  stream_.Synchronize();
  EXPECT_EQ(output, Words({3, 7}));

  input[0] = 4;
  graph.UpdateCopy(download, other_output.data(), GetAddress(0), 8);
  stream_.Submit(graph);
  stream_.Synchronize();
  EXPECT_EQ(output, Words({3, 7}));
  EXPECT_EQ(other_output, Words({4, 7}));

  graph.UpdateCopy(upload, GetAddress(0), GetAddress(2), 8);
  stream_.Submit(graph);
  stream_.Synchronize();
  EXPECT_EQ(other_output, Words({0, 7}));
}

TEST_F(GraphTest, MemsetAndCopyAccessAnotherDevice) {
  if (!other_device()) GTEST_SKIP() << "there is only one device";
  const Buffer remote = other_device().Allocate(4);
  RecordStore(0, 9);
  list_.Copy(remote.data(), GetAddress(0), 4);
  list_.Copy(GetAddress(1), remote.data(), 4);
  list_.Memset({.dst = remote.data(), .width = 1, .value = 4});
  list_.Copy(GetAddress(2), remote.data(), 4);
  EXPECT_EQ(SubmitAndRead(list_.Compile(), 3), Words({9, 9, 4}));
}

TEST_F(GraphTest, LaunchWithAnEmptyGridRunsNothing) {
  const size_t launch =
      list_.Launch(store_, {.grid = {4, 0}}, GetAddress(0), 1U);
  const Graph graph = list_.Compile();
  EXPECT_EQ(graph.GetInfo().nodes, 0);
  EXPECT_EQ(SubmitAndRead(graph, 1), Words({0}));
  graph.UpdateLaunch(launch, {}, GetAddress(0), 2U);
  EXPECT_EQ(SubmitAndRead(graph, 1), Words({2}));
  graph.UpdateLaunch(launch, {.grid = {1, 1, 0}}, GetAddress(0), 3U);
  EXPECT_EQ(SubmitAndRead(graph, 1), Words({2}));
}

TEST_F(GraphTest, UpdateDetectsAnAliasMappedAfterCompile) {
  if (!device().info().aliased_mappings) {
    GTEST_SKIP() << "the device has no aliased mappings";
  }
  const size_t granule = device().info().granularity;
  const PhysicalMemory memory = device().CreatePhysicalMemory(granule);
  const AddressRange first = device().Reserve(granule);
  const AddressRange second = device().Reserve(granule);
  first.Map(0, memory);
  list_.Launch(store_, {.writes = {{first.data(), 4}}}, first.data(), 7U);
  const size_t copy = list_.Copy(GetAddress(0), GetAddress(1), 4);
  const Graph graph = list_.Compile();
  second.Map(0, memory);
  graph.UpdateCopy(copy, GetAddress(0), second.data(), 4);
  EXPECT_EQ(graph.GetInfo().edges, 1);
  EXPECT_EQ(SubmitAndRead(graph, 1), Words({7}));
}

TEST_F(GraphTest, SubmitValidatesAnArgumentCommittedAfterRecording) {
  if (!device().info().virtual_memory) {
    GTEST_SKIP() << "the device has no virtual memory";
  }
  GrowableBuffer cache = device().CreateGrowableBuffer(4);
  list_.Launch(store_, {}, cache.data(), 7U);
  cache.Resize(4);
  const Graph graph = list_.Compile();
  stream_.Submit(graph);
  EXPECT_EQ(DownloadAs(cache.data(), 1), Words({7}));
  cache.Pause();
  EXPECT_ERROR(stream_.Submit(graph), Code::kFailedPrecondition, "paused");
  cache = {};
  EXPECT_ERROR(stream_.Submit(graph), Code::kFailedPrecondition, "freed");
}

TEST_F(GraphTest, SubmitWorksAfterPauseAndResume) {
  if (!device().info().virtual_memory) {
    GTEST_SKIP() << "the device has no virtual memory";
  }
  const GrowableBuffer cache = device().CreateGrowableBuffer(64 << 20);
  cache.Resize(1 << 20);
  list_.Memset({.dst = cache.data(), .width = 1 << 20, .value = 3});
  list_.Copy(cache.data(), cache.data() + (1 << 19), 1 << 19);
  list_.Copy(GetAddress(0), cache.data(), 4);
  const Graph graph = list_.Compile();
  cache.Pause(PauseMode::kDiscard);
  EXPECT_ERROR(stream_.Submit(graph), Code::kFailedPrecondition, "paused");
  cache.Resume();
  cache.Resize(8 << 20);
  EXPECT_EQ(SubmitAndRead(graph, 1), Words({0x03030303}));
  EXPECT_EQ(graph.GetInfo().plans, 1);
}

TEST_F(GraphTest, SubmitAndUpdateAreThreadSafe) {
  const size_t launch = RecordStore(0, 1);
  RecordStore(1, 1);
  const Graph graph = list_.Compile();
  stream_.Synchronize();
  // One stream serializes the submissions, whose writes would otherwise race.
  const auto work = [&](uint32_t word) {
    for (uint32_t i = 0; i < 50; ++i) {
      graph.UpdateLaunch(launch, {.writes = {GetSpan(word)}}, GetAddress(word),
                         2U);
      stream_.Submit(graph);
      graph.ToDot();
    }
  };
  std::thread other(work, 0);
  work(1);
  other.join();
  EXPECT_EQ(ReadWords(2)[1], 1);
}

// A borrowed stream on the native handle simulates a vendor library.
class GraphCallTest : public GraphTest {
 protected:
  size_t RecordNativeAppend(const NativeCallOptions& options, uint32_t value) {
    return list_.EnqueueNative(options, [=, this](const NativeHandles& native) {
      ++call_count_;
      if (device().info().native_streams) {
        device()
            .BorrowStream(native.stream)
            .Launch(append_, {}, GetAddress(0), value);
      } else {
        auto* const log = reinterpret_cast<uint32_t*>(GetAddress(0));
        log[++log[0]] = value;
      }
    });
  }

  const Kernel append_ = GetKernel("append");
  std::atomic<size_t> call_count_ = 0;
};

TEST_F(GraphCallTest, CapturedAndUncapturedCallsRunInOrder) {
  const std::vector<MemorySpan> log = {GetSpan(0, 8)};
  list_.Memset(MakeFill(0, 0));
  RecordNativeAppend({.writes = log}, 1);
  RecordStore(9, 9);
  list_.Launch(append_, {.writes = log}, GetAddress(0), 2U);
  RecordNativeAppend({.writes = log, .capture = false}, 3);
  const size_t last = list_.Launch(append_, {.writes = log}, GetAddress(0), 0U);
  RecordNativeAppend({}, 5);
  const Graph graph = list_.Compile();
  const GraphInfo info = graph.GetInfo();
  if (device().info().backend == "cuda") {
    EXPECT_EQ(info.captured_calls, 2);
  }
  EXPECT_EQ(info.segments, info.captured_calls == 0 ? 3 : 2);
  EXPECT_EQ(call_count_, info.captured_calls);
  EXPECT_EQ(ReadWords(2), Words({0, 0}));

  for (const uint32_t value : {4, 6}) {
    graph.UpdateLaunch(last, {.writes = log}, GetAddress(0), value);
    const Semaphore unblock =
        value == 6 ? BlockStream(stream_) : CreateTimeline(0);
    stream_.Submit(graph);
    unblock.Signal(1);
    EXPECT_EQ(ReadWords(10), Words({5, 1, 2, 3, value, 5, 0, 0, 0, 9}));
  }
  EXPECT_EQ(call_count_, 6 - info.captured_calls);
}

TEST_F(GraphCallTest, UncapturedCallRunsOnEachSubmit) {
  // The first call submits nothing, and the second one throws.
  list_.EnqueueNative([&](const NativeHandles&) { ++call_count_; });
  list_.EnqueueNative(
      [](const NativeHandles&) { throw std::runtime_error("no workspace"); });
  RecordStore(0, 1);
  const Graph graph = list_.Compile();
  EXPECT_EQ(graph.GetInfo().captured_calls, 0);
  call_count_ = 0;
  stream_.Submit(graph);
  stream_.Submit(graph);
  EXPECT_ERROR(stream_.Synchronize(), Code::kUnknown, "no workspace");
  EXPECT_EQ(call_count_, 1);
  EXPECT_EQ(ReadWords(1), Words({0}));
}

TEST_F(GraphCallTest, CallIsReleasedAfterItsLastUse) {
  const Semaphore released = CreateTimeline();
  const Semaphore unblock = BlockStream(stream_);
  {
    const std::shared_ptr<void> owner(nullptr,
                                      [=](void*) { released.Signal(1); });
    const CommandList list = device().CreateCommandList();
    list.EnqueueNative([owner](const NativeHandles&) {});
    stream_.Submit(list.Compile());
  }
  EXPECT_EQ(released.value(), 0);
  unblock.Signal(1);
  EXPECT_TRUE(released.Wait(1, kTestTimeout));
}

TEST_F(GraphCallTest, SubmitIsAtomicAcrossSegments) {
  const Semaphore progress = CreateTimeline();
  list_.EnqueueNative({.capture = false}, [=](const NativeHandles&) {
    progress.Signal(1);
    progress.Wait(2, kTestTimeout);
  });
  RecordStore(0, 1);
  const Graph graph = list_.Compile();
  {
    const std::jthread submitter([&] { stream_.Submit(graph); });
    progress.Wait(1, kTestTimeout);
    stream_.Memset(MakeFill(0, 2));
    progress.Signal(2);
  }
  EXPECT_EQ(ReadWords(1), Words({2}));
}

}  // namespace
}  // namespace accel::conformance
