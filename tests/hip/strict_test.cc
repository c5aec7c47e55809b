// Tests that need the strict fake's probe.

#include <sys/eventfd.h>
#include <unistd.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <thread>

#include "accel/accel.hpp"
#include "tests/hip/strict/probe.h"
#include "tests/hip/testing.h"

namespace accel::fake_gpu {
namespace {

using namespace ::std::chrono_literals;  // NOLINT(google-build-using-namespace)

Probe& GetProbe() {
  return *reinterpret_cast<Probe* (*)()>(FindRuntimeSymbol("hipFakeProbe"))();
}

// Returns the vendor calls that `command` makes when it runs a second time.
template <typename Command>
const char* RecordCalls(Command command) {
  command();
  GetProbe().take_calls();
  command();
  return GetProbe().take_calls();
}

using Strict = HipTest;

TEST_F(Strict, CommandIsOneCallBesidesDeviceSwitch) {
  const Kernel kernel = GetKernel("count_blocks");
  EXPECT_STREQ(RecordCalls([&] { stream.Launch(kernel, {}, buffer.data()); }),
               "hipGetDevice hipSetDevice hipModuleLaunchKernel hipSetDevice");

  const Device current = OpenDevice("hip:0");
  const Stream own = current.CreateStream();
  const Buffer memory = current.Allocate(4096);
  const Kernel count = current.LoadModule({.image = GetKernelBundle()})
                           .GetKernel("count_blocks");
  EXPECT_STREQ(RecordCalls([&] { own.Launch(count, {}, memory.data()); }),
               "hipGetDevice hipModuleLaunchKernel");
  EXPECT_STREQ(
      RecordCalls([&] {
        own.Memset({.dst = memory.data(), .element_size = 4, .width = 64});
      }),
      "hipGetDevice hipMemsetD32Async");
  EXPECT_STREQ(
      RecordCalls([&] {
        own.Memset(
            {.dst = memory.data(), .width = 64, .height = 4, .pitch = 256});
      }),
      "hipGetDevice hipMemset2DAsync");
}

TEST_F(Strict, CopyOfManagedMemoryIsLaunch) {
  const Buffer managed = gpu.AllocateManaged(128);
  const Buffer pinned = gpu.AllocateHost(64);
  const auto record_copy = [&](void* dst, const void* src) {
    return RecordCalls([&] { stream.Copy(dst, src, 64); });
  };
  const auto is_launch = testing::HasSubstr("hipModuleLaunchKernel");
  EXPECT_THAT(record_copy(managed.data(), pinned.data()), is_launch);
  EXPECT_THAT(record_copy(managed.data() + 64, managed.data()), is_launch);
  EXPECT_THAT(record_copy(pinned.data(), managed.data()), is_launch);
  stream.Synchronize();
}

TEST_F(Strict, RecordReusesEvents) {
  const Event event = gpu.CreateEvent();
  const auto record = [&] {
    stream.Record(event);
    event.Synchronize();
  };
  record();
  const size_t objects = GetProbe().count_objects();
  for (int i = 0; i < 100; ++i) record();
  EXPECT_LE(GetProbe().count_objects(), objects + 4);
}

TEST_F(Strict, SynchronizeEventBlocksInTheRuntime) {
  const Event event = gpu.CreateEvent();
  stream.Record(event);
  GetProbe().take_calls();
  event.Synchronize();
  EXPECT_THAT(GetProbe().take_calls(),
              testing::HasSubstr("hipEventSynchronize"));
}

TEST_F(Strict, CreateStreamAndLaunchPassOptions) {
  gpu.CreateStream({.priority = 1});
  EXPECT_EQ(GetProbe().stream_priority, -1);
  stream.Launch(GetKernel("count_blocks"), {.shared_memory = 1024},
                buffer.data());
  EXPECT_EQ(GetProbe().launch_shared_memory, 1024);
}

TEST_F(Strict, SetAccessAppliesToGivenDeviceAndMapping) {
  const size_t granularity = gpu.info().granularity;
  const AddressRange range = gpu.Reserve(8 * granularity);
  range.Commit(0, granularity);
  range.Commit(granularity, 2 * granularity);
  range.Commit(3 * granularity, 4 * granularity);
  const auto access = [&](size_t offset, int device) {
    return GetProbe().get_access(range.data() + offset, device);
  };
  range.SetAccess(granularity, 2 * granularity,
                  {{gpu.location(), Access::kRead},
                   {OpenDevice("hip:0").location(), Access::kReadWrite}});
  EXPECT_EQ(access(0, 1), Access::kReadWrite);
  EXPECT_EQ(access(2 * granularity, 1), Access::kRead);
  EXPECT_EQ(access(3 * granularity, 1), Access::kReadWrite);
  EXPECT_EQ(access(0, 0), Access::kNone);
  EXPECT_EQ(access(2 * granularity, 0), Access::kReadWrite);

  range.SetAccess(granularity, 2 * granularity,
                  {{gpu.location(), Access::kNone}});
  EXPECT_EQ(access(granularity, 1), Access::kNone);
  EXPECT_EQ(access(granularity, 0), Access::kReadWrite);

  range.SetAccess(0, granularity,
                  {{OpenDevice("hip:0").location(), Access::kRead}});
  range.SetAccess(0, granularity,
                  {{OpenDevice("hip:0").location(), Access::kNone}});
  EXPECT_EQ(access(0, 1), Access::kReadWrite);
}

// Freeing waits for the device, which growing a buffer must not do.
TEST_F(Strict, CommitDoesNotCallFree) {
  const size_t granularity = gpu.info().granularity;
  const AddressRange range = gpu.Reserve(3 * granularity);
  GetProbe().take_calls();
  range.Commit(0, 2 * granularity);
  range.Commit(2 * granularity, granularity);
  EXPECT_THAT(GetProbe().take_calls(),
              testing::Not(testing::HasSubstr("hipFree")));
}

TEST_F(Strict, CommitDetectsSilentMapFailure) {
  const size_t granularity = gpu.info().granularity;
  const AddressRange range = gpu.Reserve(granularity);
  GetProbe().map_fails_silently = true;
  EXPECT_THAT([&] { range.Commit(0, granularity); },
              FailsWith(Code::kInternal, "hipMemMap"));
  GetProbe().map_fails_silently = false;
  range.Commit(0, granularity);
}

// Creates and uses an object of every kind.
void UseEachObjectKind() {
  const Device gpu = OpenDevice("hip:1");
  const Stream stream = gpu.CreateStream();
  const Buffer pinned = gpu.AllocateHost(64);
  const Buffer buffer = gpu.Allocate(64);
  const AddressRange range = gpu.Reserve(2 * gpu.info().granularity);
  range.Commit(0, gpu.info().granularity);
  const Module module = gpu.LoadModule({.image = GetKernelBundle()});
  stream.Memset({.dst = range.data(), .element_size = 8, .width = 8});
  stream.Launch(module.GetKernel("count_blocks"), {}, range.data());
  stream.Copy(buffer.data(), range.data(), 64);
  stream.Copy(pinned.data(), buffer.data(), 64);
  stream.Record(gpu.CreateEvent());
  stream.Synchronize();
  EXPECT_EQ(pinned.data()[0], std::byte{1});
}

// Objects are reclaimed in the background.
size_t CountLeaks() {
  for (int i = 0; i < 20'000 && GetProbe().count_objects() != 0; ++i) {
    std::this_thread::sleep_for(1ms);
  }
  return GetProbe().count_objects();
}

TEST(StrictLeaks, OutOfMemoryAtAnyStepLeaksNothing) {
  ASSERT_EQ(CountLeaks(), 0);
  int step = 0;
  for (bool done = false; !done; ++step) {
    GetProbe().creation_budget = step;
    try {
      UseEachObjectKind();
      done = true;
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), Code::kResourceExhausted) << error.what();
      EXPECT_THAT(error.what(), testing::HasSubstr("hipErrorOutOfMemory"));
    }
    GetProbe().creation_budget = -1;
    ASSERT_EQ(CountLeaks(), 0) << "after " << step << " objects";
  }
  EXPECT_GT(step, 7);
}

// A device with the windows and imports that no Linux runtime has yet.
class FutureDevice : public HipTest {
 protected:
  Semaphore Import(SemaphoreKind kind) const {
    const int fd = eventfd(0, EFD_CLOEXEC);
    Semaphore semaphore = gpu.ImportSemaphore(kind, fd);
    EXPECT_EQ(close(fd), 0);
    return semaphore;
  }

  template <typename Params>
  void ExpectSubmitted(const Params& actual, uint64_t value,
                       uint64_t key) const {
    stream.Synchronize();
    EXPECT_EQ(actual.params.fence.value, value);
    EXPECT_EQ(actual.params.keyedMutex.key, key);
    EXPECT_EQ(actual.params.nvSciSync, nullptr);
    EXPECT_THAT(actual.params.reserved, testing::Each(0));
    EXPECT_THAT(actual.reserved, testing::Each(0));
  }
};

TEST_F(FutureDevice, SetAccessPolicyPassesEveryField) {
  const hip::hipAccessPolicyWindow& native = GetProbe().window;
  const Buffer table = gpu.Allocate(1 << 20);
  stream.SetAccessPolicy({.base = table.data() + 4096,
                          .size = 8192,
                          .hit_ratio = 0.25,
                          .hit = AccessProperty::kPersisting,
                          .miss = AccessProperty::kStreaming});
  EXPECT_EQ(native.base_ptr, table.data() + 4096);
  EXPECT_EQ(native.num_bytes, 8192);
  EXPECT_EQ(native.hitRatio, 0.25);
  EXPECT_EQ(native.hitProp, hip::hipAccessPropertyPersisting);
  EXPECT_EQ(native.missProp, hip::hipAccessPropertyStreaming);

  stream.SetAccessPolicy({.base = table.data(),
                          .size = 4096,
                          .hit = AccessProperty::kStreaming,
                          .miss = AccessProperty::kNormal});
  EXPECT_EQ(native.hitProp, hip::hipAccessPropertyStreaming);
  EXPECT_EQ(native.missProp, hip::hipAccessPropertyNormal);

  stream.SetAccessPolicy({});
  EXPECT_EQ(native.num_bytes, 0);
}

TEST_F(FutureDevice, CompileSetsWindowAsNodeAttribute) {
  const Kernel kernel = GetKernel("count_blocks");
  const CommandList list = gpu.CreateCommandList();
  list.Memset({.dst = buffer.data(), .width = 8});
  list.Launch(kernel, {.window = {buffer.data(), 512}}, buffer.data());
  GetProbe().take_calls();
  const Graph graph = list.Compile();
  EXPECT_THAT(GetProbe().take_calls(),
              testing::ContainsRegex("hipGraphAddMemsetNode.*"
                                     "hipGraphKernelNodeSetAttribute"));
  EXPECT_EQ(GetProbe().window.num_bytes, 512);

  stream.SetAccessPolicy({buffer.data(), 1024});
  EXPECT_EQ(
      stream.Launch(kernel, {.window = {buffer.data(), 256}}, buffer.data())
          .size,
      256);
  EXPECT_EQ(GetProbe().window.num_bytes, 1024);
}

TEST_F(FutureDevice, WaitAndSignalPassTimelineValue) {
  const Probe& probe = GetProbe();
  const Semaphore timeline = Import(SemaphoreKind::kTimeline);
  EXPECT_EQ(probe.import.type,
            hip::hipExternalSemaphoreHandleTypeTimelineSemaphoreFd);
  stream.Wait({.semaphore = timeline, .value = 0x1'0000'0002});
  stream.Signal(timeline, 0x3'0000'0004);
  ExpectSubmitted(probe.wait, /*value=*/0x1'0000'0002, /*key=*/0);
  ExpectSubmitted(probe.signal, /*value=*/0x3'0000'0004, /*key=*/0);
}

TEST_F(FutureDevice, WaitPassesNoValueForBinarySemaphore) {
  const Probe& probe = GetProbe();
  const Semaphore binary = Import(SemaphoreKind::kBinary);
  EXPECT_EQ(probe.import.type, hip::hipExternalSemaphoreHandleTypeOpaqueFd);
  GetProbe().wait.params.fence.value = 1;
  stream.Wait({.semaphore = binary});
  ExpectSubmitted(probe.wait, /*value=*/0, /*key=*/0);
}

TEST_F(FutureDevice, WaitAndSignalPassKeyAndTimeout) {
  const Probe& probe = GetProbe();
  const Semaphore mutex = Import(SemaphoreKind::kKeyedMutex);
  EXPECT_EQ(probe.import.type, hip::hipExternalSemaphoreHandleTypeKeyedMutex);
  const auto timeout_ms = [&](std::chrono::nanoseconds timeout) {
    stream.Wait({.semaphore = mutex, .key = 0x5'0000'0006, .timeout = timeout});
    stream.Signal(mutex, 0x7'0000'0008);
    ExpectSubmitted(probe.wait, /*value=*/0, /*key=*/0x5'0000'0006);
    ExpectSubmitted(probe.signal, /*value=*/0, /*key=*/0x7'0000'0008);
    return probe.wait.params.keyedMutex.timeoutMs;
  };
  EXPECT_EQ(timeout_ms(0ms), 0);
  EXPECT_EQ(timeout_ms(16ms), 16);
  EXPECT_EQ(timeout_ms(16ms + 1ns), 17);
  EXPECT_EQ(timeout_ms(kForever - 1ns), UINT32_MAX - 1);
  EXPECT_EQ(timeout_ms(kForever), UINT32_MAX);
}

}  // namespace
}  // namespace accel::fake_gpu
