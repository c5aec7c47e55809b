#include <dlfcn.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "accel/accel.hpp"
#include "gtest/gtest.h"
#include "tests/conformance/fixture.h"
#include "tests/conformance/test_bundle.h"

namespace accel::conformance {
namespace {

Words MakeSequence(size_t count) {
  Words words(count);
  std::iota(words.begin(), words.end(), 0);
  return words;
}

using LaunchTest = DeviceTest;

TEST_F(LaunchTest, LaunchComputesSaxpy) {
  constexpr uint32_t kCount = 1000;
  std::vector<float> values(kCount);
  std::iota(values.begin(), values.end(), 0.0F);
  const Buffer x = device().Allocate(sizeof(float) * kCount);
  const Buffer y = device().Allocate(sizeof(float) * kCount);
  stream_.Copy(x.data(), values.data(), x.size());
  stream_.Copy(y.data(), x.data(), y.size());
  stream_.Launch(GetKernel("saxpy"), {.grid = {4}, .block = {256}}, y.data(),
                 x.data(), 2.0F, kCount);
  for (float& value : values) value *= 3;
  EXPECT_EQ(DownloadAs<float>(y.data(), kCount), values);
}

TEST_F(LaunchTest, LaunchCoversThreeDimensions) {
  constexpr size_t kThreadCount = size_t{2} * 3 * 4 * 5 * 6 * 7;
  const Buffer out = Upload(Bytes(4 * kThreadCount, 0xFF));
  stream_.Launch(GetKernel("write_thread_index"),
                 {.grid = {2, 3, 4}, .block = {5, 6, 7}}, out.data());
  EXPECT_EQ(DownloadAs(out.data(), kThreadCount), MakeSequence(kThreadCount));
}

TEST_F(LaunchTest, SharedMemoryIsVisibleAfterABarrier) {
  Words values = MakeSequence(size_t{64} * 9);
  const Buffer buffer = device().Allocate(4 * values.size());
  stream_.Copy(buffer.data(), values.data(), buffer.size());
  stream_.Launch(GetKernel("reverse"), {.grid = {9}, .block = {64}},
                 buffer.data());
  for (auto it = values.begin(); it != values.end(); it += 64) {
    std::reverse(it, it + 64);
  }
  EXPECT_EQ(DownloadAs(buffer.data(), values.size()), values);
}

TEST_F(LaunchTest, LaunchAcceptsMaximumSharedMemory) {
  const Buffer out = Upload(Bytes(4, 0));
  const Kernel store = GetKernel("store");
  stream_.Launch(store,
                 {.shared_memory = store.info().max_dynamic_shared_memory},
                 out.data(), 7U);
  EXPECT_EQ(DownloadAs(out.data(), 1)[0], 7);
}

TEST_F(LaunchTest, DeferredLaunchOwnsItsArgumentsAndModule) {
  const Buffer out = device().Allocate(8);
  const Semaphore unblock = BlockStream(stream_);
  stream_.Launch(
      device().LoadModule({.image = GetTestBundle()}).GetKernel("add_mixed"),
      {}, uint8_t{1}, MixedFields{20, uint64_t{1} << 40, out.data()},
      uint16_t{300});
  unblock.Signal(1);
  EXPECT_EQ(DownloadAs<uint64_t>(out.data(), 1)[0], (uint64_t{1} << 40) + 321);
}

TEST_F(LaunchTest, EmptyGridRunsNothing) {
  const Kernel store = GetKernel("store");
  const Buffer out = Upload(Bytes(4, 0));
  for (const bool is_deferred : {false, true}) {
    const Semaphore unblock =
        is_deferred ? BlockStream(stream_) : CreateTimeline(0);
    for (const Dim3 grid :
         {Dim3{0}, Dim3{4, 0}, Dim3{4, 4, 0}, Dim3{0, 0, 0}}) {
      stream_.Launch(store, {.grid = grid}, out.data(), 1U);
    }
    unblock.Signal(1);
  }
  EXPECT_ERROR(stream_.Launch(store, {.grid = {0}}, out.data()),
               Code::kInvalidArgument, "arguments");
  EXPECT_EQ(Download(out), Bytes(4, 0));
}

TEST_F(LaunchTest, IncompleteGridFromCIsRejected) {
  const accel_launch_args args;
  for (const Dim3 grid : {Dim3{0, 0, 0}, Dim3{4, 0, 0}, Dim3{4, 4, 0}}) {
    const accel_launch_config config = {.grid = grid};
    EXPECT_ERROR(
        internal::Check(accel_stream_launch(
            stream_.handle(), GetKernel("store").handle(), &config, &args)),
        Code::kInvalidArgument, "omitted");
  }
}

TEST_F(LaunchTest, InvalidLaunchIsRejectedAndHasNoEffect) {
  const Kernel store = GetKernel("store");
  const Buffer out = Upload(Bytes(4, 0));
  const DeviceInfo& limits = device().info();
  const auto expect_rejected = [&](const LaunchConfig& config,
                                   const char* text) {
    EXPECT_ERROR(stream_.Launch(store, config, out.data(), 1U),
                 Code::kInvalidArgument, text);
  };
  expect_rejected({.block = {1, 1, 0}}, "block.z is 0");
  expect_rejected({.block = {limits.max_block.x + 1}}, "block.x");
  expect_rejected({.block = {limits.max_block.x, limits.max_block.y}},
                  "threads");
  expect_rejected({.shared_memory = limits.max_shared_memory + 1},
                  "shared_memory");
  if (limits.max_grid.y < UINT32_MAX) {
    expect_rejected({.grid = {1, limits.max_grid.y + 1}}, "grid.y");
  }
  EXPECT_ERROR(stream_.Launch({}, {}), Code::kInvalidArgument,
               "kernel is null");
  if (store.info().parameters_are_known) {
    EXPECT_ERROR(stream_.Launch(store, {}, out.data()), Code::kInvalidArgument,
                 "store takes 2 arguments, not 1");
    EXPECT_ERROR(stream_.Launch(store, {}, out.data(), uint64_t{1}),
                 Code::kInvalidArgument, "argument 1 has 8 bytes");
  }
  if (other_device()) {
    EXPECT_ERROR(
        other_device().CreateStream().Launch(store, {}, out.data(), 1U),
        Code::kInvalidArgument, "was loaded on");
  }
  EXPECT_EQ(Download(out), Bytes(4, 0));
}

TEST_F(LaunchTest, InvalidImagesAndKernelNamesAreRejected) {
  const std::string bundle(GetTestBundle());
  for (const size_t size : {size_t{0}, size_t{30}, bundle.size() / 2}) {
    EXPECT_ERROR(device().LoadModule({.format = ModuleFormat::kBundle,
                                      .image = bundle.substr(0, size)}),
                 Code::kInvalidArgument, "LoadModule");
  }
  EXPECT_ERROR(device().LoadModule({.format = ModuleFormat::kNative,
                                    .image = MakeTestBytes(4096, 1)}),
               Code::kInvalidArgument);
  EXPECT_ERROR(device().LoadModule(
                   {.format = static_cast<ModuleFormat>(9), .image = bundle}),
               Code::kInvalidArgument, "format");
  EXPECT_ERROR(GetKernel("absent"), Code::kNotFound, "absent");
}

using WindowTest = DeviceTest;

TEST_F(WindowTest, SetAccessPolicyDoesNotChangeResults) {
  constexpr size_t kThreadCount = size_t{64} * 256;
  const Buffer out = device().Allocate(4 * kThreadCount);
  const AccessPolicyWindow requested = {
      .base = out.data(), .size = out.size(), .hit_ratio = 0.5F};
  const AccessPolicyWindow applied = stream_.SetAccessPolicy(requested);
  if (device().info().max_window_size == 0) {
    EXPECT_EQ(applied.size, 0);
  } else if (applied.size != 0) {
    EXPECT_EQ(applied, requested);
  }
  stream_.Launch(GetKernel("write_thread_index"),
                 {.grid = {64}, .block = {256}}, out.data());
  EXPECT_EQ(stream_.SetAccessPolicy({}).size, 0);
  EXPECT_EQ(DownloadAs(out.data(), kThreadCount), MakeSequence(kThreadCount));
}

TEST_F(WindowTest, LaunchAppliesItsOwnWindow) {
  const Buffer log = Upload(Bytes(4096, 0));
  const Kernel append = GetKernel("append");
  const AccessPolicyWindow requested = {.base = log.data(), .size = log.size()};
  const AccessPolicyWindow applied =
      stream_.Launch(append, {.window = requested}, log.data(), 1U);
  EXPECT_TRUE(applied == requested ||
              (applied.size == 0 && device().info().backend != "cuda"));
  const Semaphore unblock = BlockStream(stream_);
  EXPECT_EQ(stream_.Launch(append, {.window = requested}, log.data(), 2U),
            applied);

  const CommandList list = device().CreateCommandList();
  list.Launch(append, {.window = requested}, log.data(), 3U);
  list.Launch(append, {}, log.data(), 4U);
  const Graph graph = list.Compile();
  EXPECT_EQ(graph.GetWindow(0), applied);
  EXPECT_EQ(graph.GetWindow(1).size, 0);
  stream_.Submit(graph);
  graph.UpdateLaunch(0, {}, log.data(), 5U);
  EXPECT_EQ(graph.GetWindow(0).size, 0);
  stream_.Submit(graph);
  unblock.Signal(1);
  EXPECT_EQ(DownloadAs(log.data(), 7), Words({6, 1, 2, 3, 4, 5, 4}));
}

TEST_F(WindowTest, StreamsShareThePersistingCache) {
  const size_t size = device().info().max_persisting_size / 4 * 3;
  if (size == 0 || device().info().max_window_size < size) {
    GTEST_SKIP() << "the device has no persisting cache";
  }
  const Buffer tables = device().Allocate(2 * size);
  const AccessPolicyWindow first_window = {.base = tables.data(), .size = size};
  const AccessPolicyWindow second_window = {tables.data() + size, size};
  device().Synchronize();
  Stream first = device().CreateStream();
  if (first.SetAccessPolicy(first_window).size == 0) {
    GTEST_SKIP() << "the driver reserved no persisting cache";
  }
  EXPECT_EQ(stream_.SetAccessPolicy(first_window), first_window);
  EXPECT_EQ(stream_.SetAccessPolicy(second_window).size, 0);
  first = {};
  device().Synchronize();
  EXPECT_EQ(stream_.SetAccessPolicy(second_window), second_window);
}

TEST_F(WindowTest, OversizedWindowIsTruncatedOrIgnored) {
  const size_t max_size = device().info().max_persisting_size;
  if (max_size == 0) GTEST_SKIP() << "the device has no persisting cache";
  if (device().info().backend != "cuda") {
    GTEST_SKIP() << "needs a driver that reserves any persisting cache size";
  }
  const Buffer table = device().Allocate(4 * max_size);
  device().Synchronize();
  for (const float ratio : {1.0F, 0.5F}) {
    const AccessPolicyWindow applied =
        stream_.SetAccessPolicy({table.data(), max_size, ratio});
    EXPECT_EQ(applied.base, table.data());
    EXPECT_EQ(applied.hit_ratio, 1);
    EXPECT_GT(applied.size, max_size / 3);
    EXPECT_LT(applied.size, max_size / 2);
  }
  EXPECT_EQ(stream_.SetAccessPolicy({table.data(), table.size()}).size, 0);
}

// Returns the persisting cache size that the CUDA driver reports.
size_t QueryCudaPersistingSize(const Stream& stream) {
  constexpr int kPersistingL2CacheSize = 6;
  void* const driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  const auto get_limit =
      reinterpret_cast<int (*)(size_t*, int)>(dlsym(driver, "cuCtxGetLimit"));
  size_t size = 0;
  stream.EnqueueNative([&](const NativeHandles&) {
    EXPECT_EQ(get_limit(&size, kPersistingL2CacheSize), 0);
  });
  return size;
}

TEST_F(WindowTest, RemovingTheLastWindowRestoresTheCacheSize) {
  const size_t max_size = device().info().max_persisting_size;
  if (max_size == 0) GTEST_SKIP() << "the device has no persisting cache";
  if (device().info().backend != "cuda" || max_size < 16 << 20) {
    GTEST_SKIP() << "needs a driver that reports its persisting cache size";
  }
  const auto get_persisting_size = [&] {
    device().Synchronize();
    return QueryCudaPersistingSize(stream_);
  };
  const size_t original = get_persisting_size();
  const Buffer table = device().Allocate(16 << 20);
  Stream second = device().CreateStream();
  stream_.SetAccessPolicy({.base = table.data(), .size = 4 << 20});
  second.SetAccessPolicy({.base = table.data() + (4 << 20), .size = 2 << 20});
  EXPECT_GE(get_persisting_size(), 6 << 20);
  stream_.SetAccessPolicy({});
  EXPECT_GE(get_persisting_size(), 2 << 20);
  EXPECT_LT(get_persisting_size(), 6 << 20);
  second = {};
  EXPECT_EQ(get_persisting_size(), original);

  const LaunchConfig config = {.window = {table.data(), table.size()}};
  stream_.Launch(GetKernel("store"), config, table.data(), 1U);
  EXPECT_GE(QueryCudaPersistingSize(stream_), table.size());
  EXPECT_EQ(get_persisting_size(), original);

  const CommandList list = device().CreateCommandList();
  list.Launch(GetKernel("store"), config, table.data(), 1U);
  Graph graph = list.Compile();
  EXPECT_GE(get_persisting_size(), table.size());
  graph = {};
  EXPECT_EQ(get_persisting_size(), original);
}

TEST_F(WindowTest, InvalidWindowIsRejectedOnEveryBackend) {
  const Buffer table = device().Allocate(4096);
  const auto expect_rejected = [&](const AccessPolicyWindow& window,
                                   Code code) {
    EXPECT_ERROR(stream_.SetAccessPolicy(window), code) << window;
    const Kernel store = GetKernel("store");
    const LaunchConfig config = {.window = window};
    EXPECT_ERROR(stream_.Launch(store, config, table.data(), 1U), code);
    EXPECT_ERROR(
        device().CreateCommandList().Launch(store, config, table.data(), 1U),
        code);
  };
  for (const float ratio : {-0.1F, 1.5F, std::stof("nan")}) {
    expect_rejected({table.data(), 4096, ratio}, Code::kInvalidArgument);
  }
  expect_rejected(
      {.base = table.data(), .size = 4096, .miss = AccessProperty::kPersisting},
      Code::kInvalidArgument);
  expect_rejected({.base = nullptr, .size = 1}, Code::kInvalidArgument);
  expect_rejected({.base = table.data(), .size = 4097}, Code::kOutOfRange);
}

}  // namespace
}  // namespace accel::conformance
