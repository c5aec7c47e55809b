// Streams, events, fills, copies and launches on the fake driver.

#include <elf.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <thread>
#include <vector>

#include "accel/accel.hpp"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/level_zero/support.h"

namespace accel::level_zero {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using CommandsTest = DeviceTest;
using ModulesTest = DeviceTest;

// Returns the number of driver calls per command. An out-of-order list needs a
// barrier too, as it would in hand-written code.
int GetCallsPerCommand() { return IsDriverAtLeast("25.22") ? 1 : 2; }

TEST_F(CommandsTest, MemsetIsOneAppend) {
  const Buffer buffer = AllocateZeroed(4096);
  const MemsetDesc fill = {.dst = buffer.data(), .width = 4096, .value = 7};
  EXPECT_EQ(CountCalls([&] { stream_.Memset(fill); }), GetCallsPerCommand());
  EXPECT_THAT(Download<uint8_t>(buffer.data(), 4096), Each(7));
}

TEST_F(CommandsTest, LaunchRestoresGroupSizeOfNativeKernel) {
  const Buffer buffer = AllocateZeroed(256);
  const Kernel add = GetKernel("add");
  stream_.Launch(add, {.block = {64}}, buffer.data(), 1U);
  ASSERT_EQ(CallLoader("zeKernelSetGroupSize", add.native(), 1U, 1U, 1U),
            ZE_RESULT_SUCCESS);
  stream_.Launch(add, {.block = {64}}, buffer.data(), 2U);
  EXPECT_THAT(Download<uint32_t>(buffer.data(), 64), Each(3));
}

TEST_F(CommandsTest, CooperativeLaunchWaitsForPreviousOne) {
  const Buffer buffer = AllocateZeroed(4);
  const Kernel add = GetKernel("add");
  const Stream other_stream = device_.CreateStream();
  stream_.Launch(add, {.cooperative = true}, buffer.data(), 1U);
  const auto launch = [&] {
    other_stream.Launch(add, {.cooperative = true}, buffer.data(), 2U);
  };
  EXPECT_EQ(CountCalls(launch, "zeCommandListAppendWaitOnEvents"), 1);
  other_stream.Synchronize();
  EXPECT_THAT(Download<uint32_t>(buffer.data(), 1), Each(3));
}

TEST_F(CommandsTest, SubmitOfRunningGraphUsesUpToEightLists) {
  const Buffer buffer = AllocateZeroed(256);
  const CommandList list = device_.CreateCommandList();
  for (const uint32_t amount : {1, 2}) {
    list.Launch(GetKernel("add"), {.block = {64}}, buffer.data(), amount);
  }
  const Graph graph = list.Compile();
  const auto launches = [&] {
    return CountCalls([&] { stream_.Submit(graph); },
                      "zeCommandListAppendLaunchKernel");
  };
  GetProbe().Pause(0, true);
  for (int i = 0; i < 9; ++i) stream_.Submit(graph);
  GetProbe().Pause(0, false);
  stream_.Synchronize();

  GetProbe().Pause(0, true);
  for (int i = 0; i < 8; ++i) {
    EXPECT_EQ(launches(), IsDriverAtLeast("25.22") ? 0 : 2);
  }
  EXPECT_EQ(launches(), 2);
  GetProbe().Pause(0, false);
  EXPECT_THAT(Download<uint32_t>(buffer.data(), 64), Each(18 * 3));
}

TEST_F(CommandsTest, LaunchSetsArgumentsAndAppendsOnce) {
  const Kernel add = GetKernel("add");
  const Buffer buffer = AllocateZeroed(256);
  const auto launch = [&] {
    stream_.Launch(add, {.block = {64}}, buffer.data(), 2U);
  };
  launch();
  EXPECT_LE(CountCalls(launch), 2 + GetCallsPerCommand());
  EXPECT_THAT(Download<uint32_t>(buffer.data(), 64), Each(4));
}

TEST_F(CommandsTest, MemsetFillsRowsWithWideElements) {
  const Buffer buffer = AllocateZeroed(64);
  stream_.Memset({.dst = buffer.data() + 16,
                  .element_size = 16,
                  .width = 2,
                  .value = 1,
                  .value_high = 2});
  EXPECT_THAT(Download<uint64_t>(buffer.data(), 8),
              ElementsAre(0, 0, 1, 2, 1, 2, 0, 0));
}

TEST_F(CommandsTest, LargeUploadUsesCopyEngineInOrder) {
  constexpr size_t kSize = 2 << 20;
  const Buffer host = device_.AllocateHost(kSize);
  const Buffer buffer = device_.Allocate(kSize);
  const int before = GetProbe().GetCopyEngineCommandCount();
  for (uint64_t round = 1; round < 20; ++round) {
    stream_.Memset({.dst = host.data(), .width = kSize, .value = round});
    stream_.Copy(buffer.data(), host.data(), kSize);
    ASSERT_THAT(Download<uint8_t>(buffer.data() + kSize - 8, 8), Each(round));
  }
  EXPECT_EQ(GetProbe().GetCopyEngineCommandCount() - before, 19);
}

// The fake driver fails a test in which a copy could block.
TEST_F(CommandsTest, SmallCopyOnANewStreamIsAsynchronous) {
  const Buffer host = device_.AllocateHost(8);
  const Buffer buffer = AllocateZeroed(8);
  // From here on the driver skips barriers that signal these events.
  for (int i = 0; i < 200; ++i) stream_.Synchronize();
  const Stream stream = device_.CreateStream({.priority = 1});
  const auto upload = [&] { stream.Copy(buffer.data(), host.data(), 8); };
  GetProbe().Pause(0, true);
  upload();
  EXPECT_EQ(CountCalls(upload), GetCallsPerCommand());
  EXPECT_FALSE(stream.IsIdle());
  GetProbe().Pause(0, false);
}

TEST_F(CommandsTest, PitchedCopyAvoidsRegionCopy) {
  const Buffer host = device_.AllocateHost(64);
  const Buffer buffer = device_.Allocate(128);
  std::memset(host.data(), 5, host.size());
  const auto copy = [&] {
    stream_.Copy({buffer.data(), host.data(), 16, 2, 32, 32});
    stream_.Copy({buffer.data() + 64, buffer.data(), 16, 2, 16, 32});
  };
  EXPECT_EQ(CountCalls(copy, "zeCommandListAppendMemoryCopyRegion"), 0);
  EXPECT_THAT(Download<uint8_t>(buffer.data() + 64, 32), Each(5));
}

TEST_F(CommandsTest, WaitEventAppendsNoBarrier) {
  const Stream waiter = device_.CreateStream();
  const Event event = device_.CreateEvent({.timed = false});
  GetProbe().Pause(0, true);
  const Buffer buffer = AllocateZeroed(8);
  stream_.Record(event);
  const auto wait = [&] { waiter.WaitEvent(event); };
  EXPECT_EQ(CountCalls(wait, "zeCommandListAppendWaitOnEvents"), 1);
  EXPECT_EQ(CountCalls(wait, "zeCommandListAppendBarrier"), 0);
  GetProbe().Pause(0, false);
}

TEST_F(CommandsTest, RecordAppendsNoBarrierWithCounterBasedEvents) {
  if (!IsDriverAtLeast("26.31") || !device_.info().registers_host_memory) {
    GTEST_SKIP() << "counter-based events need a newer driver with one GPU";
  }
  const Buffer buffer = device_.Allocate(8);
  const Event event = device_.CreateEvent({.timed = false});
  const int before = GetProbe().GetBarrierCount();
  const auto record = [&] {
    for (int i = 0; i < 200; ++i) {
      stream_.Memset({.dst = buffer.data(), .width = 8});
      stream_.Record(event);
      event.Synchronize();
    }
  };
  EXPECT_LE(CountCalls(record, "zeEventCounterBasedCreate"), 64);
  EXPECT_EQ(GetProbe().GetBarrierCount(), before);
}

TEST_F(CommandsTest, PitchedCopyBeyond4GiBIsSplit) {
  constexpr size_t kPitch = size_t{1} << 30;
  const Buffer large = device_.Allocate(4 * kPitch + 4);
  const Buffer small = device_.Allocate(20);
  const uint32_t rows[] = {1, 2, 3, 4, 5};
  stream_.Copy(small.data(), rows, sizeof(rows));
  stream_.Copy({.dst = large.data(),
                .src = small.data(),
                .width = 4,
                .height = 5,
                .dst_pitch = kPitch});
  stream_.Launch(GetKernel("add"), {}, large.data() + 4 * kPitch, 10U);
  EXPECT_THAT(Download<uint32_t>(large.data() + 3 * kPitch, 1), ElementsAre(4));
  EXPECT_THAT(Download<uint32_t>(large.data() + 4 * kPitch, 1),
              ElementsAre(15));
}

TEST_F(CommandsTest, RecordReusesEvents) {
  const auto work = [&] {
    for (int i = 0; i < 300; ++i) {
      const Event event = device_.CreateEvent({.timed = false});
      stream_.Record(event);
      event.Synchronize();
    }
  };
  EXPECT_LE(CountCalls(work, "zeEventCreate"), 64);
}

TEST_F(CommandsTest, RecordReusesEventsWithMutualWaits) {
  const Stream other = device_.CreateStream();
  const Buffer buffer = device_.Allocate(8);
  const Event event = device_.CreateEvent({.timed = false});
  const auto add_dependency = [&](const Stream& source, const Stream& waiter) {
    source.Memset({.dst = buffer.data(), .width = 8});
    source.Record(event);
    waiter.WaitEvent(event);
  };
  const auto count_creations = [] {
    return GetProbe().GetCallCount("zeEventCreate") +
           GetProbe().GetCallCount("zeEventCounterBasedCreate");
  };
  const int initial_count = count_creations();
  for (int round = 0; round < 300; ++round) {
    // A wait for a complete event may not reach the plugin.
    GetProbe().Pause(0, true);
    add_dependency(stream_, other);
    add_dependency(other, stream_);
    GetProbe().Pause(0, false);
    event.Synchronize();
  }
  EXPECT_LE(count_creations() - initial_count, 128);
}

TEST_F(CommandsTest, EventOutlivesPendingWait) {
  const Device other = OpenDevice("level_zero:1");
  const Stream waiter = other.CreateStream();
  const Buffer buffer = device_.Allocate(8);
  const auto fill_and_record = [&] {
    Event event = device_.CreateEvent({.timed = false});
    stream_.Memset({.dst = buffer.data(), .width = 8});
    stream_.Record(event);
    return event;
  };
  GetProbe().Pause(1, true);
  GetProbe().Pause(0, true);
  waiter.WaitEvent(fill_and_record());
  GetProbe().Pause(0, false);
  // Enough to go through the pool several times.
  for (int i = 0; i < 300; ++i) fill_and_record().Synchronize();
  EXPECT_FALSE(waiter.IsIdle());
  GetProbe().Pause(1, false);
  waiter.Synchronize();
}

TEST_F(CommandsTest, ElapsedSinceReturnsNanoseconds) {
  const Event start = device_.CreateEvent();
  const Event end = device_.CreateEvent();
  const auto before = std::chrono::steady_clock::now();
  stream_.Record(start);
  start.Synchronize();
  std::this_thread::sleep_for(std::chrono::milliseconds(5));
  stream_.Record(end);
  const std::chrono::nanoseconds elapsed = end.ElapsedSince(start);
  EXPECT_GE(elapsed, std::chrono::milliseconds(5));
  EXPECT_LE(elapsed, std::chrono::steady_clock::now() - before);
}

TEST_F(CommandsTest, LaunchIsThreadSafeDuringSynchronize) {
  const Kernel add = GetKernel("add");
  const Buffer buffer = AllocateZeroed(3 * 256);
  stream_.Synchronize();
  {
    std::vector<std::jthread> threads;
    threads.reserve(3);
    for (uint32_t i = 0; i < 3; ++i) {
      threads.emplace_back([&, i] {
        const Stream own = device_.CreateStream();
        for (int round = 0; round < 200; ++round) {
          (i == 0 ? stream_ : own)
              .Launch(add, {.block = {1 + i}}, buffer.data() + 256 * i, i + 1);
        }
        own.Synchronize();
      });
    }
    for (int round = 0; round < 20; ++round) stream_.Synchronize();
  }
  for (uint32_t i = 0; i < 3; ++i) {
    EXPECT_THAT(Download<uint32_t>(buffer.data() + 256 * i, 1 + i),
                Each(200 * (i + 1)));
  }
}

TEST_F(CommandsTest, LaunchRejectsGridWithTooManyThreads) {
  constexpr uint32_t kBlocks = 4'194'305;
  const Kernel count_blocks = GetKernel("count_blocks");
  const Buffer count = AllocateZeroed(8);
  EXPECT_LT(device_.info().max_grid_threads, uint64_t{kBlocks} * 1024);
  const auto launch = [&](uint32_t blocks) {
    stream_.Launch(count_blocks, {.grid = {blocks}, .block = {1024}},
                   count.data());
  };
  EXPECT_THAT([&] { launch(kBlocks); },
              testing::ThrowsMessage<Error>(HasSubstr("4294967295")));
  EXPECT_THAT(Download<uint64_t>(count.data(), 1), ElementsAre(0));
  launch(5);
  EXPECT_THAT(Download<uint64_t>(count.data(), 1), ElementsAre(5));
}

TEST_F(ModulesTest, LaunchPassesPointerInStruct) {
  struct Store {
    char padding;
    void* to;
    uint32_t value;
  };
  const Buffer buffer = AllocateZeroed(4);
  stream_.Launch(GetKernel("store_through_struct"), {},
                 Store{0, buffer.data(), 7});
  EXPECT_THAT(Download<uint32_t>(buffer.data(), 1), ElementsAre(7));
}

TEST_F(ModulesTest, LaunchTakesNoArgumentForDynamicSharedMemory) {
  const Kernel reverse = GetKernel("reverse");
  EXPECT_EQ(reverse.info().parameter_count, 1);
  const Buffer buffer = device_.Allocate(16);
  const uint32_t values[] = {1, 2, 3, 4};
  stream_.Copy(buffer.data(), values, 16);
  stream_.Launch(reverse, {.block = {4}, .shared_memory = 16}, buffer.data());
  EXPECT_THAT(Download<uint32_t>(buffer.data(), 4), ElementsAre(4, 3, 2, 1));
}

TEST_F(ModulesTest, LoadModulePassesConstantsAndFlags) {
  const Module module =
      device_.LoadModule({.format = ModuleFormat::kSpirv,
                          .image = ReadFile(kConstantsPath),
                          .build_flags = "-ze-opt-disable",
                          .constants = {{9, 0xBEEF}, {7, 0x123456789A}}});
  EXPECT_THAT(GetProbe().GetLastBuildFlags(), HasSubstr(" -ze-opt-disable"));
  EXPECT_THAT(GetProbe().GetLastBuildFlags(),
              HasSubstr("-cl-fp32-correctly-rounded-divide-sqrt"));
  const Buffer buffer = AllocateZeroed(16);
  stream_.Launch(module.GetKernel("store_constants"), {}, buffer.data());
  EXPECT_THAT(Download<uint64_t>(buffer.data(), 2),
              ElementsAre(0x123456789A, 0xBEEF));
}

// The fake driver fails a test in which a warp has non-consecutive threads.
TEST_F(ModulesTest, LaunchRejectsBlockThatOldDriverReorders) {
  const Kernel kernel = GetKernel("synchronize_warp");
  EXPECT_EQ(kernel.info().warp_size, 32);
  for (const Dim3 block :
       {Dim3{24}, Dim3{16, 3}, Dim3{24, 3}, Dim3{32, 3, 2}, Dim3{8, 8, 3}}) {
    stream_.Launch(kernel, {.block = block});
  }
  const Buffer buffer = AllocateZeroed(256);
  for (const Dim3 block : {Dim3{24, 8}, Dim3{3, 1, 4}, Dim3{8, 3, 2}}) {
    stream_.Launch(GetKernel("add"), {.block = block}, buffer.data(), 0U);
    const auto launch = [&] { stream_.Launch(kernel, {.block = block}); };
    if (IsDriverAtLeast("24.09")) {
      EXPECT_NO_THROW(launch());
    } else {
      EXPECT_THAT(launch, FailsWith(Code::kUnimplemented, "x first"));
    }
  }
}

TEST_F(ModulesTest, LaunchOfNativeImageAcceptsLargeBuffer) {
  Elf64_Ehdr header = {};
  std::memcpy(header.e_ident, ELFMAG, SELFMAG);
  header.e_ident[EI_CLASS] = ELFCLASS64;
  header.e_ident[EI_DATA] = ELFDATA2LSB;
  header.e_ident[EI_VERSION] = EV_CURRENT;
  header.e_phentsize = sizeof(Elf64_Phdr);
  header.e_shentsize = sizeof(Elf64_Shdr);
  const std::string image =
      std::string(reinterpret_cast<const char*>(&header), sizeof(header)) +
      ReadFile(kConstantsPath);
  const Kernel kernel =
      device_.LoadModule({.image = image}).GetKernel("store_constants");
  const Buffer large = device_.Allocate(size_t{5} << 30);
  const auto launch = [&] { stream_.Launch(kernel, {}, large.data()); };
  EXPECT_EQ(CountCalls(launch, "zeMemGetAddressRange"), 0);
}

TEST_F(ModulesTest, LoadModuleAndGetKernelErrorsNameCause) {
  const std::string image = ReadFile(kConstantsPath);
  EXPECT_THAT(
      ([&] { device_.LoadModule({.image = image, .constants = {{8, 1}}}); }),
      FailsWith(Code::kInvalidArgument, "no constant 8; it has 7, 9"));
  EXPECT_THAT(
      ([&] {
        device_.LoadModule({.image = image, .build_flags = "-no-such-option"});
      }),
      FailsWith(Code::kInvalidArgument, "BUILD_FAILURE\nunknown option"));
  EXPECT_THAT([&] { device_.LoadModule({.image = image}).GetKernel("stor"); },
              FailsWith(Code::kNotFound, "store_constants"));
}

TEST_F(ModulesTest, LoadModuleRejectsTruncatedImageBeforeDriver) {
  const std::string image = ReadFile(kConstantsPath);
  const auto load_truncated = [&] {
    for (ModuleFormat format : {ModuleFormat::kSpirv, ModuleFormat::kNative}) {
      for (size_t size = 0; size < image.size(); ++size) {
        const ModuleDesc desc = {format, image.substr(0, size)};
        EXPECT_THAT([&] { device_.LoadModule(desc); },
                    FailsWith(Code::kInvalidArgument, ""));
      }
    }
  };
  EXPECT_EQ(CountCalls(load_truncated, "zeModuleCreate"), 0);
}

// The fake driver fails a test in which a command could overtake another.
class NativeTest : public DeviceTest {
 protected:
  static void Fill(void* list, void* dst, size_t size, uint8_t value) {
    EXPECT_EQ(CallLoader("zeCommandListAppendMemoryFill", list, dst, &value,
                         size_t{1}, size, nullptr, 0U, nullptr),
              ZE_RESULT_SUCCESS);
  }

  // Creates an out-of-order immediate list.
  static void* CreateList(const NativeHandles& handles, uint32_t group = 1) {
    const ze_command_queue_desc_t desc = {
        .ordinal = group, .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};
    void* list = nullptr;
    CallLoader("zeCommandListCreateImmediate", handles.context, handles.device,
               &desc, &list);
    return list;
  }
};

TEST_F(NativeTest, NativeWorkIsOrderedWithBothEngines) {
  constexpr size_t kSize = 2 << 20;
  const Buffer host = device_.AllocateHost(kSize);
  const Buffer buffer = device_.Allocate(kSize);
  for (uint8_t round = 1; round < 20; ++round) {
    stream_.Memset({.dst = host.data(), .width = kSize, .value = round});
    stream_.Copy(buffer.data(), host.data(), kSize);
    if (round < 10) {
      stream_.EnqueueNative([&](const NativeHandles& handles) {
        Fill(handles.stream, buffer.data(), 2, 100);
      });
    } else {
      Fill(stream_.native().stream, buffer.data(), 2, 100);
    }
    stream_.Memset({.dst = buffer.data(), .width = 1, .value = 200});
    ASSERT_THAT(Download<uint8_t>(buffer.data(), 3),
                ElementsAre(200, 100, round));
  }
}

TEST_F(NativeTest, BorrowAcceptsForeignContextAndList) {
  NativeHandles foreign = device_.native();
  const ze_context_desc_t desc;
  CallLoader("zeContextCreate", foreign.driver, &desc, &foreign.context);
  void* const list = CreateList(foreign);
  {
    const Device device = BorrowDevice("level_zero:0", foreign.context);
    EXPECT_EQ(device.native().context, foreign.context);
    const Buffer buffer = device.Allocate(3);
    const Stream stream = device.BorrowStream(list);
    Fill(list, buffer.data(), 3, 1);
    stream.Memset({.dst = buffer.data(), .width = 2, .value = 2});
    Fill(list, buffer.data(), 1, 3);
    std::vector<uint8_t> bytes(3);
    stream.Copy(bytes.data(), buffer.data(), 3);
    EXPECT_THAT(bytes, ElementsAre(3, 2, 1));
  }
  device_.Synchronize();
  // The driver would notice if accel had destroyed either, or still used it.
  CallLoader("zeCommandListDestroy", list);
  CallLoader("zeContextDestroy", foreign.context);
}

TEST_F(NativeTest, BorrowStreamRejectsIncompatibleList) {
  EXPECT_THAT([&] { device_.BorrowStream(nullptr); },
              FailsWith(Code::kInvalidArgument, "no default stream"));
  if (!IsDriverAtLeast("25.22")) {
    GTEST_SKIP() << "the driver cannot query a list";
  }
  const Stream other = OpenDevice("level_zero:1").CreateStream();
  EXPECT_THAT([&] { device_.BorrowStream(other.native().stream); },
              FailsWith(Code::kInvalidArgument, "another device"));
  void* const copy_list = CreateList(device_.native(), /*group=*/0);
  EXPECT_THAT([&] { device_.BorrowStream(copy_list); },
              FailsWith(Code::kInvalidArgument, "compute engine"));
  CallLoader("zeCommandListDestroy", copy_list);
}

}  // namespace
}  // namespace accel::level_zero
