// Tests what the conformance suite cannot observe: the plugin's driver calls,
// and its effect on another library's state.

#include <cuda.h>
#include <dlfcn.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

#include "accel/accel.hpp"
#include "accel/image/bundle.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/conformance/attribute_bundle.h"
#include "tests/conformance/errors.h"
#include "tests/conformance/test_bundle.h"
#include "tests/fake_gpu/driver/probe.h"

// The driver's `symbol`, which must carry its version suffix.
#define DRIVER(symbol) reinterpret_cast<decltype(&symbol)>(FindSymbol(#symbol))

extern "C" accel::fake_gpu::DriverProbe* cuFakeProbe();  // NOLINT(*-naming)

namespace accel::fake_gpu {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

void* FindSymbol(const char* symbol) {
  return dlsym(dlopen(std::getenv("ACCEL_CUDA_LIBRARY"), RTLD_NOW), symbol);
}

// Returns the driver calls that `command` makes when it runs a second time.
std::string RecordCalls(const auto& command) {
  command();
  DRIVER(cuFakeProbe)()->take_calls();
  command();
  return DRIVER(cuFakeProbe)()->take_calls();
}

CUcontext GetCurrentContext() {
  CUcontext context = nullptr;
  EXPECT_EQ(DRIVER(cuCtxGetCurrent)(&context), CUDA_SUCCESS);
  return context;
}

Kernel LoadStoreKernel(const Device& device) {
  return device.LoadModule({.image = conformance::GetTestBundle()})
      .GetKernel("store");
}

uint32_t ReadWord(const Stream& stream, const void* address) {
  uint32_t word = 0;
  stream.Copy(&word, address, sizeof(word));
  return word;
}

class PluginTest : public testing::Test {
 protected:
  void TearDown() override { DRIVER(cuCtxSetCurrent)(nullptr); }

  static CUcontext MakeCurrent(const Device& device) {
    auto* const context = static_cast<CUcontext>(device.native().context);
    EXPECT_EQ(DRIVER(cuCtxSetCurrent)(context), CUDA_SUCCESS);
    return context;
  }

  // Expects that copying `source`, of `peer_`, to `destination`, of `gpu_`, is
  // one driver copy. Staging through the host would take two.
  void ExpectDirectCopyFromPeer(const Buffer& destination,
                                const Buffer& source) const {
    const size_t size = source.size();
    const Stream peer_stream = peer_.CreateStream();
    peer_stream.Memset({.dst = source.data(), .width = size, .value = 7});
    peer_stream.Synchronize();
    MakeCurrent(gpu_);
    DRIVER(cuFakeProbe)()->take_calls();
    stream_.Copy(destination.data(), source.data(), size);
    const std::string calls = DRIVER(cuFakeProbe)()->take_calls();
    EXPECT_THAT(calls, HasSubstr("cuMemcpyAsync"));
    EXPECT_EQ(calls.find("cuMemcpy"), calls.rfind("cuMemcpy")) << calls;
    EXPECT_THAT(calls, Not(HasSubstr("cuMemHostAlloc")));
    EXPECT_EQ(ReadWord(stream_, destination.data() + size - 4), 0x07070707);
  }

  const Device peer_ = OpenDevice("cuda:0");
  const Device gpu_ = OpenDevice("cuda:1");
  const Stream stream_ = gpu_.CreateStream();
  const Buffer buffer_ = gpu_.Allocate(4096);
  const Kernel store_ = LoadStoreKernel(gpu_);
};

TEST_F(PluginTest, LaunchIsOneDriverCall) {
  MakeCurrent(gpu_);
  EXPECT_EQ(
      RecordCalls([&] { stream_.Launch(store_, {}, buffer_.data(), 1U); }),
      "cuLaunchKernelEx");
}

TEST_F(PluginTest, CommandsRestoreCurrentContext) {
  stream_.Launch(store_, {}, buffer_.data(), 1U);
  EXPECT_EQ(ReadWord(stream_, buffer_.data()), 1);
  EXPECT_EQ(GetCurrentContext(), nullptr);

  auto* const context = MakeCurrent(peer_);
  stream_.Launch(store_, {}, buffer_.data(), 2U);
  EXPECT_EQ(ReadWord(stream_, buffer_.data()), 2);
  EXPECT_ERROR(gpu_.CreatePhysicalMemory(2 * gpu_.info().total_memory),
               Code::kResourceExhausted);
  EXPECT_EQ(GetCurrentContext(), context);
}

TEST_F(PluginTest, CopyFromPeerIsOneDriverCopy) {
  ExpectDirectCopyFromPeer(buffer_, peer_.Allocate(buffer_.size()));
}

TEST_F(PluginTest, CopyBetweenPoolsOfPeersIsOneDriverCopy) {
  constexpr size_t kSize = 1 << 20;
  const Stream peer_stream = peer_.CreateStream();
  const Buffer source = peer_stream.Allocate(kSize);
  peer_stream.Synchronize();
  ExpectDirectCopyFromPeer(stream_.Allocate(kSize), source);
}

TEST_F(PluginTest, LaunchRaisesSharedMemoryLimitOnlyWhenNeeded) {
  const auto launch = [&](size_t shared_memory, uint32_t value) {
    DRIVER(cuFakeProbe)()->take_calls();
    stream_.Launch(store_, {.shared_memory = shared_memory}, buffer_.data(),
                   value);
    EXPECT_EQ(ReadWord(stream_, buffer_.data()), value);
    return std::string(DRIVER(cuFakeProbe)()->take_calls());
  };
  const size_t limit = store_.info().max_dynamic_shared_memory;
  EXPECT_THAT(launch(48 << 10, 1), Not(HasSubstr("cuFuncSetAttribute")));
  EXPECT_THAT(launch(limit, 2), HasSubstr("cuFuncSetAttribute"));

  const CommandList list = gpu_.CreateCommandList();
  list.Launch(LoadStoreKernel(gpu_), {.shared_memory = limit}, buffer_.data(),
              3U);
  stream_.Submit(list.Compile());
  EXPECT_EQ(ReadWord(stream_, buffer_.data()), 3);
}

TEST_F(PluginTest, GetOccupancyKeepsSharedMemoryLimit) {
  MakeCurrent(gpu_);
  const auto get_driver_limit = [&] {
    int limit = 0;
    EXPECT_EQ(DRIVER(cuFuncGetAttribute)(
                  &limit, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                  static_cast<CUfunction>(store_.native())),
              CUDA_SUCCESS);
    return limit;
  };
  const LaunchConfig config = {.shared_memory =
                                   store_.info().max_dynamic_shared_memory};
  EXPECT_EQ(store_.GetOccupancy(config).blocks_per_compute_unit, 1);
  EXPECT_EQ(get_driver_limit(), 48 << 10);

  stream_.Launch(store_, config, buffer_.data(), 1U);
  EXPECT_EQ(ReadWord(stream_, buffer_.data()), 1);
  EXPECT_EQ(store_.GetOccupancy(config).blocks_per_compute_unit, 1);
  EXPECT_EQ(get_driver_limit(), config.shared_memory);
}

TEST_F(PluginTest, DependentLaunchStartsEarlyOnlyIfKernelWaits) {
  const auto load = [&](const Image& image) {
    return peer_.LoadModule({.image = image})
        .GetKernel("rotate_after_previous");
  };
  // Without metadata, only the driver tells that this PTX does not wait.
  std::vector<BundleEntry> entries =
      ReadBundle(conformance::GetAttributeBundle()).value();
  std::erase_if(entries, [](const BundleEntry& entry) {
    return !entry.image.contains(".target sm_75");
  });
  entries.at(0).metadata = "";
  const Kernel old_ptx = load(WriteBundle(entries));
  const Kernel waiting = load(conformance::GetAttributeBundle());
  const Stream stream = peer_.CreateStream();
  const Buffer buffer = peer_.Allocate(4);
  const auto record_launch = [&](const Kernel& kernel, auto argument) {
    return RecordCalls([&] {
      stream.Launch(kernel, {.dependent = true}, buffer.data(), argument);
    });
  };
  const auto starts_early = HasSubstr("programmatic dependency");
  EXPECT_THAT(record_launch(waiting, buffer.data()), starts_early);
  EXPECT_THAT(record_launch(old_ptx, buffer.data()), Not(starts_early));
  EXPECT_THAT(record_launch(LoadStoreKernel(peer_), 1U), Not(starts_early));
  EXPECT_ERROR(old_ptx.GetOccupancy({.cluster = {2}}), Code::kUnimplemented,
               "compiled for a target without clusters");

  const CommandList list = peer_.CreateCommandList();
  list.Launch(waiting, {}, buffer.data(), buffer.data());
  list.Launch(waiting, {.dependent = true}, buffer.data(), buffer.data());
  int version = 0;
  DRIVER(cuDriverGetVersion)(&version);
  EXPECT_EQ(RecordCalls([&] { list.Compile(); }).contains("programmatic"),
            version >= 12030);
}

TEST_F(PluginTest, NativeKernelIsDriverFunction) {
  MakeCurrent(gpu_);
  int max_threads = 0;
  ASSERT_EQ(DRIVER(cuFuncGetAttribute)(
                &max_threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
                static_cast<CUfunction>(store_.native())),
            CUDA_SUCCESS);
  EXPECT_EQ(max_threads, store_.info().max_block_threads);
}

TEST_F(PluginTest, GetKernelReportsParameterSizesIfDriverDoes) {
  int version = 0;
  DRIVER(cuDriverGetVersion)(&version);
  std::vector<BundleEntry> entries =
      ReadBundle(conformance::GetTestBundle()).value();
  for (BundleEntry& entry : entries) entry.metadata = "";
  const Kernel without_metadata =
      gpu_.LoadModule({.image = WriteBundle(entries)}).GetKernel("store");
  EXPECT_EQ(without_metadata.info().parameters_are_known, version >= 12040);
  EXPECT_TRUE(store_.info().parameters_are_known);
}

TEST(SourceTest, LoadsAsPtxIfDriverIsOlderThanCompiler) {
  const Device gpu = OpenDevice("cuda:0");
  const Module module = gpu.LoadModule(
      {.image = R"(extern "C" __global__ void store(unsigned* out, unsigned v) {
                     *out = v;
                   })"});
  EXPECT_THAT(module.GetBuildLog(), HasSubstr("NO_BINARY_FOR_GPU"));
  EXPECT_THAT(module.ListKernels(), testing::ElementsAre("store"));
}

TEST_F(PluginTest, BorrowDeviceWorksInAnotherContext) {
  CUcontext context = nullptr;
  ASSERT_EQ(DRIVER(cuCtxCreate_v4)(&context, nullptr, 0, 1), CUDA_SUCCESS);
  MakeCurrent(peer_);
  EXPECT_ERROR(BorrowDevice("cuda:0", context), Code::kInvalidArgument,
               "not of device 0");

  const Device borrowed = BorrowDevice("cuda:1", context);
  EXPECT_EQ(borrowed.native().context, context);
  EXPECT_ERROR(borrowed.BorrowStream(stream_.native().stream),
               Code::kInvalidArgument, "another device or context");
  const Stream stream = borrowed.CreateStream();
  const Buffer buffer = borrowed.Allocate(4);
  stream.Launch(LoadStoreKernel(borrowed), {}, buffer.data(), 5U);
  stream.Synchronize();
  stream_.Copy(buffer_.data(), buffer.data(), 4);
  EXPECT_EQ(ReadWord(stream_, buffer_.data()), 5);
}

TEST_F(PluginTest, CaptureDoesNotBlockAnotherDevicesMemory) {
  const size_t size = peer_.info().granularity;
  peer_.Synchronize();
  const size_t free_size = peer_.GetMemoryUsage().free;
  MakeCurrent(gpu_);
  auto* const handle = static_cast<CUstream>(stream_.native().stream);
  ASSERT_EQ(
      DRIVER(cuStreamBeginCapture_v2)(handle, CU_STREAM_CAPTURE_MODE_RELAXED),
      CUDA_SUCCESS);

  const AddressRange range = peer_.Reserve(size);
  range.Commit(0, size);
  EXPECT_NO_THROW(range.Unmap(0, size));
  peer_.Allocate(size);
  peer_.Synchronize();
  EXPECT_EQ(peer_.GetMemoryUsage().free, free_size);

  CUgraph graph = nullptr;
  ASSERT_EQ(DRIVER(cuStreamEndCapture)(handle, &graph), CUDA_SUCCESS);
  DRIVER(cuGraphDestroy)(graph);
}

TEST_F(PluginTest, CallsDoNotInvalidateForeignCapture) {
  MakeCurrent(gpu_);
  const Stream owner = gpu_.CreateStream();
  auto* const handle = static_cast<CUstream>(owner.native().stream);
  const Stream borrowed = gpu_.BorrowStream(handle);
  stream_.Launch(store_, {}, buffer_.data(), 1U);
  stream_.Synchronize();

  ASSERT_EQ(
      DRIVER(cuStreamBeginCapture_v2)(handle, CU_STREAM_CAPTURE_MODE_GLOBAL),
      CUDA_SUCCESS);
  EXPECT_TRUE(borrowed.IsCapturing());
  borrowed.Launch(store_,
                  {.shared_memory = store_.info().max_dynamic_shared_memory},
                  buffer_.data(), 2U);
  gpu_.Allocate(4096);
  gpu_.AllocateHost(4096);
  stream_.Allocate(4096);
  EXPECT_EQ(ReadWord(stream_, buffer_.data()), 1);
  CUgraph graph = nullptr;
  ASSERT_EQ(DRIVER(cuStreamEndCapture)(handle, &graph), CUDA_SUCCESS);

  CUgraphExec executable = nullptr;
  ASSERT_EQ(DRIVER(cuGraphInstantiateWithFlags)(&executable, graph, 0),
            CUDA_SUCCESS);
  ASSERT_EQ(DRIVER(cuGraphLaunch)(executable, handle), CUDA_SUCCESS);
  EXPECT_EQ(ReadWord(borrowed, buffer_.data()), 2);
  DRIVER(cuGraphExecDestroy)(executable);
  DRIVER(cuGraphDestroy)(graph);
}

}  // namespace
}  // namespace accel::fake_gpu
