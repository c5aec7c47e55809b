// Tests that pass on every runtime, real or fake, with a gfx90a and a gfx1100.

#include <sys/eventfd.h>
#include <unistd.h>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "accel/accel.hpp"
#include "accel/image/bundle.h"
#include "tests/hip/testing.h"
#include "tests/hip/warps_of_32_bundle.h"

namespace accel::fake_gpu {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

template <typename Signature, typename... Args>
int CallRuntime(const char* name, Args... args) {
  return reinterpret_cast<Signature*>(FindRuntimeSymbol(name))(args...);
}

std::string_view FindImage(std::string_view target) {
  const auto entries = ReadBundle(GetKernelBundle()).value();
  for (const BundleEntry& entry : entries) {
    if (entry.target.contains(target)) return entry.image;
  }
  ADD_FAILURE() << "no image for " << target;
  return {};
}

using Runtime = HipTest;

// Without a version suffix, hipGetDeviceProperties fills in the struct of HIP
// 5.
TEST_F(Runtime, DeviceInfoUsesCurrentPropertiesStruct) {
  const DeviceInfo info = OpenDevice("hip:0").info();
  EXPECT_EQ(info.architecture, "gfx90a:sramecc+:xnack-");
  EXPECT_EQ(info.total_memory, size_t{64} << 30);
  EXPECT_EQ(info.warp_size, 64);
  EXPECT_EQ(info.pci_address, "0000:01:00.0");
  EXPECT_EQ(info.max_shared_memory, 64 << 10);
  EXPECT_EQ(gpu.info().architecture, "gfx1100");
  EXPECT_EQ(gpu.info().warp_size, 32);
}

TEST_F(Runtime, MemsetCountsWidthInElementsAndPitchInBytes) {
  stream.Memset({.dst = buffer.data(), .width = 24, .value = 9});
  stream.Memset({.dst = buffer.data(),
                 .element_size = 4,
                 .width = 2,
                 .value = 0x84030201});
  stream.Memset({.dst = buffer.data() + 10,
                 .element_size = 2,
                 .width = 2,
                 .value = 0x0605});
  stream.Memset({.dst = buffer.data() + 15,
                 .width = 2,
                 .height = 3,
                 .pitch = 3,
                 .value = 7});
  const std::vector<uint8_t> expected = {1, 2, 3, 0x84, 1, 2, 3, 0x84,
                                         9, 9, 5, 6,    5, 6, 9, 7,
                                         7, 9, 7, 7,    9, 7, 7, 9};
  EXPECT_EQ(Download(buffer.data(), 24), expected);
}

TEST_F(Runtime, LaunchPassesEachDimensionAndArgument) {
  stream.Launch(GetKernel("echo"), {.grid = {2, 3, 4}, .block = {5, 6, 7}},
                char{8}, buffer.data(), int16_t{9}, 10, int64_t{11} << 32);
  EXPECT_THAT(Download<uint64_t>(buffer.data(), 10),
              ElementsAre(2, 3, 4, 5, 6, 7, 8, 9, 10, uint64_t{11} << 32));
}

TEST_F(Runtime, KernelInfoHasTheWavefrontSize) {
  EXPECT_EQ(GetKernel("echo").info().warp_size, 32);
  const Module gfx90a =
      OpenDevice("hip:0").LoadModule({.image = GetKernelBundle()});
  EXPECT_EQ(gfx90a.GetKernel("echo").info().warp_size, 64);
}

TEST_F(Runtime, KernelInfoHasTheWarpSizeOfHalfWavefronts) {
  const Device gfx90a = OpenDevice("hip:0");
  const Kernel kernel = gfx90a.LoadModule({.image = GetWarpsOf32Bundle()})
                            .GetKernel("get_warp_size");
  EXPECT_EQ(gfx90a.info().warp_size, 64);
  EXPECT_EQ(kernel.info().warp_size, 32);
}

TEST_F(Runtime, KernelInfoOmitsHiddenParameters) {
  const Kernel echo = GetKernel("echo");
  const KernelInfo& info = echo.info();
  ASSERT_TRUE(info.parameters_are_known);
  EXPECT_THAT(std::vector(info.parameter_sizes,
                          info.parameter_sizes + info.parameter_count),
              ElementsAre(1, 8, 2, 4, 8));
}

// HIP counts a grid's threads in 32 bits.
TEST_F(Runtime, LaunchRejectsGridWithTooManyThreads) {
  constexpr LaunchConfig kConfig = {.grid = {4'194'305}, .block = {1024}};
  ASSERT_GT(uint64_t{kConfig.grid.x} * kConfig.block.x,
            gpu.info().max_grid_threads);
  const Kernel count = GetKernel("count_blocks");
  stream.Memset({.dst = buffer.data(), .width = 8});
  EXPECT_THAT([&] { stream.Launch(count, kConfig, buffer.data()); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("4294967295")));
  EXPECT_THAT(Download<uint64_t>(buffer.data(), 1), ElementsAre(0));

  stream.Launch(count, {.grid = {5}, .block = {1024}}, buffer.data());
  EXPECT_THAT(Download<uint64_t>(buffer.data(), 1), ElementsAre(5));
}

// HIP 7.0 to 7.2 reject setting the access of the second mapping alone.
TEST_F(Runtime, SetAccessHandlesUnequalMappings) {
  const size_t granularity = gpu.info().granularity;
  const AddressRange range = gpu.Reserve(64 * granularity);
  range.Map(0, gpu.CreatePhysicalMemory(granularity));
  range.Map(granularity, gpu.CreatePhysicalMemory(2 * granularity));
  range.Map(3 * granularity, gpu.CreatePhysicalMemory(4 * granularity));
  stream.Memset({.dst = range.data(), .width = 7 * granularity, .value = 0x5A});
  range.SetAccess(granularity, 2 * granularity,
                  {{gpu.location(), Access::kRead}});
  EXPECT_TRUE(Download(range.data(), 7 * granularity) ==
              std::vector<uint8_t>(7 * granularity, 0x5A));

  // The neighbours can still be written.
  stream.Memset({.dst = range.data(), .width = granularity});
  stream.Memset(
      {.dst = range.data() + 3 * granularity, .width = 4 * granularity});
  stream.Synchronize();
}

// The real runtime would mistake the new range for the old one, and corrupt its
// heap.
TEST_F(Runtime, ReserveDoesNotReuseBaseOfFreedRange) {
  const size_t size = size_t{1} << 30;
  std::set<const std::byte*> starts;
  for (int i = 0; i < 20; ++i) {
    {
      const AddressRange range = gpu.Reserve(size);
      ASSERT_EQ(starts.lower_bound(range.data()),
                starts.lower_bound(range.data() + size));
      starts.insert(range.data());
      range.Commit(0, gpu.info().granularity);
      stream.Memset({.dst = range.data(), .width = 64});
    }
    gpu.Synchronize();
  }
}

TEST_F(Runtime, SetAccessRejectsHostLocation) {
  const size_t granularity = gpu.info().granularity;
  const AddressRange range = gpu.Reserve(granularity);
  range.Commit(0, granularity);
  EXPECT_THAT(
      [&] {
        range.SetAccess(0, granularity, {{kHostLocation, Access::kRead}});
      },
      FailsWith(Code::kUnimplemented));
}

// The real runtime can abort in the import.
TEST_F(Runtime, ImportSemaphoreFailsWithoutSupport) {
  const int fd = eventfd(0, EFD_CLOEXEC);
  for (const SemaphoreKind kind :
       {SemaphoreKind::kBinary, SemaphoreKind::kTimeline,
        SemaphoreKind::kKeyedMutex}) {
    EXPECT_THAT([&] { gpu.ImportSemaphore(kind, fd); },
                FailsWith(Code::kUnimplemented));
  }
  EXPECT_EQ(close(fd), 0);
  stream.Memset({.dst = buffer.data(), .width = 64, .value = 3});
  EXPECT_THAT(Download(buffer.data(), 64), Each(3));
}

// The runtime reports a persisting size even without windows.
TEST_F(Runtime, SetAccessPolicyAppliesNoWindowWithoutSupport) {
  EXPECT_EQ(gpu.info().max_window_size, 0);
  EXPECT_EQ(gpu.info().max_persisting_size, 0);
  EXPECT_EQ(stream.SetAccessPolicy({.base = buffer.data(), .size = 1024}).size,
            0);
}

TEST_F(Runtime, LoadModuleRejectsInvalidImages) {
  const std::string_view image = FindImage("gfx1100");
  const auto load = [&](const ModuleDesc& desc) {
    return [=, this] { gpu.LoadModule(desc); };
  };
  EXPECT_THAT(load({.image = FindImage("gfx90a")}),
              FailsWith(Code::kInvalidArgument, "gfx90a"));
  for (const std::string_view bad :
       {image.substr(0, 64), image.substr(0, image.size() - 1),
        FindImage("x86_64"),
        std::string_view(".version 7.0\n.target sm_75\n")}) {
    EXPECT_THAT(load({.format = ModuleFormat::kNative, .image = bad}),
                FailsWith(Code::kInvalidArgument));
  }
  EXPECT_THAT(load({.image = image, .build_flags = "-O3"}),
              FailsWith(Code::kInvalidArgument, "-O3"));
  EXPECT_THAT(load({.image = image, .constants = {{.id = 41}}}),
              FailsWith(Code::kInvalidArgument, "41"));

  const Module module = gpu.LoadModule({.image = image});
  EXPECT_THAT([&] { module.GetKernel("absent"); },
              FailsWith(Code::kNotFound, "absent"));
}

TEST_F(Runtime, CallsPreserveCurrentDeviceAndLastError) {
  stream.Launch(GetKernel("count_blocks"), {}, buffer.data());
  EXPECT_THAT([&] { gpu.CreatePhysicalMemory(gpu.info().total_memory * 2); },
              FailsWith(Code::kResourceExhausted));
  EXPECT_EQ(CallRuntime<int()>("hipGetLastError"), 0);
  int device = -1;
  ASSERT_EQ(CallRuntime<int(int*)>("hipGetDevice", &device), 0);
  EXPECT_EQ(device, 0);
}

TEST_F(Runtime, MemsetChecksBoundsOfForeignMemory) {
  const Stream first = OpenDevice("hip:0").CreateStream();
  void* data = nullptr;
  ASSERT_EQ(CallRuntime<int(void**, size_t)>("hipMalloc", &data, 4096), 0);
  std::byte* const inside = static_cast<std::byte*>(data) + 4000;

  const PointerInfo info = QueryPointer(inside);
  EXPECT_EQ(info.kind, MemoryKind::kDevice);
  EXPECT_EQ(info.base, data);
  EXPECT_EQ(info.size, 4096);
  first.Memset({.dst = inside, .width = 96, .value = 5});
  EXPECT_THAT([&] { first.Memset({.dst = inside, .width = 97}); },
              FailsWith(Code::kOutOfRange));
  std::vector<uint8_t> bytes(96);
  first.Copy(bytes.data(), inside, bytes.size());
  EXPECT_THAT(bytes, Each(5));
  EXPECT_EQ(CallRuntime<int(void*)>("hipFree", data), 0);
}

TEST_F(Runtime, CopyAndWaitWorkAcrossDevices) {
  for (const char* name : {"hip:0", "cpu"}) {
    const Device other = OpenDevice(name);
    const Stream other_stream = other.CreateStream();
    const Buffer source = other.Allocate(64);
    const Semaphore filled = CreateTimeline();

    stream.Memset({.dst = buffer.data(), .width = 64});
    stream.Wait({.semaphore = filled, .value = 1});
    other_stream.Memset({.dst = source.data(), .width = 64, .value = 7});
    other_stream.Signal(filled, 1);
    stream.Copy(buffer.data(), source.data(), 64);
    EXPECT_THAT(Download(buffer.data(), 64), Each(7)) << name;
  }
}

// HIP 7.2 keeps a host mapping of each block, and with that its memory.
TEST_F(Runtime, UnmapReleasesMemoryWhileRangeIsReserved) {
  constexpr size_t kSize = size_t{256} << 20;
  const AddressRange range = gpu.Reserve(kSize);
  const auto get_free_size = [&] {
    gpu.Synchronize();
    return gpu.GetMemoryUsage().free;
  };
  const size_t initial_free_size = get_free_size();
  for (int round = 0; round < 100; ++round) {
    PhysicalMemory block = gpu.CreatePhysicalMemory(kSize);
    range.Map(0, block);
    stream.Memset({.dst = range.data(), .width = 64, .value = 1});
    if (round % 2 == 1) block = {};
    range.Unmap(0, kSize);
    block = {};
    ASSERT_GE(get_free_size(), initial_free_size - (16 << 20)) << round;
  }

  range.Commit(0, kSize);
  ASSERT_LE(get_free_size(), initial_free_size - kSize);
  range.Pause(PauseMode::kDiscard);
  EXPECT_GE(get_free_size(), initial_free_size - (16 << 20));
  range.Resume();
  stream.Memset({.dst = range.data(), .width = 64, .value = 2});
  EXPECT_THAT(Download(range.data(), 64), Each(2));
}

TEST_F(Runtime, ReserveReusesFreedRangeOnRequest) {
  const size_t granularity = gpu.info().granularity;
  std::byte* start = gpu.Reserve(4 * granularity).data();
  for (const uint8_t value : {1, 2, 3}) {
    gpu.Synchronize();
    const AddressRange low = gpu.Reserve(granularity, {.address = start});
    const AddressRange high =
        gpu.Reserve(3 * granularity, {.address = start + granularity});
    EXPECT_THAT(
        [&] { gpu.Reserve(granularity, {.address = start + 2 * granularity}); },
        FailsWith(Code::kAlreadyExists));
    high.Commit(0, granularity);
    stream.Memset({.dst = start + granularity, .width = 64, .value = value});
    EXPECT_THAT(Download(high.data(), 64), Each(value));
  }
}

TEST_F(Runtime, EnqueueNativeRunsInOrderWithDeviceCurrent) {
  stream.Memset({.dst = buffer.data(), .width = 3, .value = 1});
  int device = -1;
  stream.EnqueueNative([&](const NativeHandles& handles) {
    CallRuntime<int(int*)>("hipGetDevice", &device);
    CallRuntime<int(void*, uint8_t, size_t, void*)>(
        "hipMemsetD8Async", buffer.data(), 2, 2, handles.stream);
  });
  stream.Memset({.dst = buffer.data(), .width = 1, .value = 3});
  EXPECT_THAT(Download(buffer.data(), 3), ElementsAre(3, 2, 1));
  EXPECT_EQ(device, 1);
}

TEST_F(Runtime, BorrowStreamUsesDefaultStreamOfItsDevice) {
  const Stream borrowed = gpu.BorrowStream(nullptr);
  EXPECT_EQ(borrowed.native().stream, nullptr);
  borrowed.Memset({.dst = buffer.data(), .width = 8});
  borrowed.Launch(GetKernel("count_blocks"), {.grid = {3}}, buffer.data());
  // Recording fails unless the stream is of the event's device.
  const Event event = gpu.CreateEvent();
  borrowed.Record(event);
  stream.WaitEvent(event);
  EXPECT_THAT(Download<uint64_t>(buffer.data(), 1), ElementsAre(3));
}

TEST_F(Runtime, BorrowRejectsUnsupportedHandles) {
  const Stream other = OpenDevice("hip:0").CreateStream();
  EXPECT_THAT([&] { gpu.BorrowStream(other.native().stream); },
              FailsWith(Code::kInvalidArgument, "another device"));
  EXPECT_THAT([&] { gpu.BorrowStream(std::bit_cast<void*>(uintptr_t{2})); },
              FailsWith(Code::kInvalidArgument, "per-thread"));
  EXPECT_THAT([&] { BorrowDevice("hip:1", buffer.data()); },
              FailsWith(Code::kUnimplemented, "contexts"));
}

TEST_F(Runtime, CompileCapturesNativeCall) {
  const Kernel count = GetKernel("count_blocks");
  const CommandList list = gpu.CreateCommandList();
  list.Memset({.dst = buffer.data(), .width = 8});
  list.EnqueueNative([&](const NativeHandles& native) {
    gpu.BorrowStream(native.stream).Launch(count, {.grid = {3}}, buffer.data());
  });
  list.Launch(count, {.grid = {4}}, buffer.data());
  const Graph graph = list.Compile();
  EXPECT_EQ(graph.GetInfo().captured_calls, 1);
  stream.Submit(graph);
  stream.Submit(graph);
  EXPECT_EQ(Download<uint64_t>(buffer.data(), 1)[0], 7);
}

TEST_F(Runtime, CallsDoNotInvalidateForeignCapture) {
  const Stream owner = gpu.CreateStream();
  void* const handle = owner.native().stream;
  const Stream borrowed = gpu.BorrowStream(handle);
  const Event earlier = gpu.CreateEvent();
  borrowed.Record(earlier);
  ASSERT_EQ(CallRuntime<int(void*, int)>("hipStreamBeginCapture", handle,
                                         /*global mode*/ 0),
            0);
  EXPECT_TRUE(borrowed.IsCapturing());
  borrowed.Memset({.dst = buffer.data(), .width = 64, .value = 1});

  earlier.Synchronize();
  stream.WaitEvent(earlier);
  gpu.Allocate(4096);
  gpu.AllocateHost(4096);
  const AddressRange range = gpu.Reserve(gpu.info().granularity);
  range.Commit(0, range.size());
  stream.Memset({.dst = range.data(), .width = 64, .value = 7});
  EXPECT_THAT(Download(range.data(), 64), Each(7));

  void* graph = nullptr;
  ASSERT_EQ(
      CallRuntime<int(void*, void**)>("hipStreamEndCapture", handle, &graph),
      0);
  EXPECT_EQ(CallRuntime<int(void*)>("hipGraphDestroy", graph), 0);
  EXPECT_FALSE(borrowed.IsCapturing());
}

using Events = HipTest;

TEST_F(Events, EventOutlivesItsStream) {
  // More streams than accel keeps for reuse.
  std::vector<Stream> streams(12);
  std::vector<Event> events;
  for (Stream& source : streams) {
    source = gpu.CreateStream();
    source.Memset({.dst = buffer.data() + events.size(), .width = 1});
    source.Record(events.emplace_back(gpu.CreateEvent()));
  }
  streams.clear();
  gpu.Synchronize();
  for (const Event& event : events) {
    event.Synchronize();
    stream.WaitEvent(event);
    EXPECT_GE(event.ElapsedSince(event).count(), 0);
    EXPECT_EQ(CallRuntime<int(void*)>("hipEventSynchronize", event.native()),
              0);
  }
  stream.Synchronize();
}

TEST_F(Events, EventOutlivesBorrowedStream) {
  void* handle = nullptr;
  stream.EnqueueNative([&](const NativeHandles&) {
    CallRuntime<int(void**, unsigned, int)>("hipStreamCreateWithPriority",
                                            &handle, /*non-blocking*/ 1, 0);
  });
  ASSERT_NE(handle, nullptr);
  const Event event = gpu.CreateEvent();
  {
    const Stream borrowed = gpu.BorrowStream(handle);
    borrowed.Memset({.dst = buffer.data(), .width = 64, .value = 4});
    borrowed.Record(event);
  }
  ASSERT_EQ(CallRuntime<int(void*)>("hipStreamDestroy", handle), 0);
  stream.WaitEvent(event);
  EXPECT_THAT(Download(buffer.data(), 64), Each(4));
  EXPECT_TRUE(event.IsComplete());
  gpu.Synchronize();
}

}  // namespace
}  // namespace accel::fake_gpu
