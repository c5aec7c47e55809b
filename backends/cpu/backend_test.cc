#include "backends/common/backend.h"

#include <gtest/gtest.h>
#include <sched.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <memory>
#include <numeric>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "accel/image/bundle.h"
#include "accel/plugin.h"
#include "backends/cpu/arguments.h"
#include "backends/cpu/host.h"
#include "backends/cpu/kernels/phases_bundle.h"

namespace accel::cpu {
namespace {

class BackendTest : public testing::Test {
 protected:
  ~BackendTest() override {
    for (const char* variable : variables_) unsetenv(variable);
  }

  void SetVariable(const char* variable, const char* value) {
    setenv(variable, value, /*overwrite=*/1);
    variables_.push_back(variable);
  }

  std::unique_ptr<backend::Device> OpenDevice(uint32_t index) {
    return backend_->OpenDevice(index).value();
  }

  std::vector<const char*> variables_;
  std::unique_ptr<backend::Backend> backend_ = backend::CreateBackend();
};

TEST_F(BackendTest, InvalidVariableGivesAReasonAndARemedy) {
  for (const auto& [variable, value] :
       {std::pair{"ACCEL_CPU_DEVICES", "0"},
        std::pair{"ACCEL_CPU_MEMORY_MIB", "4G"},
        std::pair{"ACCEL_CPU_THREADS", "-1"},
        std::pair{"ACCEL_CPU_DELAY_US", "0.5"},
        std::pair{"ACCEL_CPU_KERNEL_FILLS", "2"}}) {
    SetVariable(variable, value);
    const backend::DiscoveryResult discovery =
        backend::CreateBackend()->Start();
    EXPECT_TRUE(discovery.devices.empty());
    EXPECT_TRUE(discovery.reason.starts_with(variable)) << discovery.reason;
    EXPECT_FALSE(discovery.remedy.empty());
    SetVariable(variable, "");
  }
}

TEST_F(BackendTest, EachDeviceHasItsOwnMemory) {
  constexpr size_t kCapacity = 1 << 20;
  SetVariable("ACCEL_CPU_DEVICES", "2");
  SetVariable("ACCEL_CPU_MEMORY_MIB", "1");
  ASSERT_EQ(backend_->Start().devices.size(), 2U);
  const std::unique_ptr<backend::Device> device = OpenDevice(0);
  void* const all = device->Allocate(ACCEL_MEMORY_DEVICE, kCapacity).value();
  EXPECT_EQ(OpenDevice(0)->QueryMemoryUsage()->free, 0U);
  EXPECT_EQ(OpenDevice(1)->QueryMemoryUsage()->free, kCapacity);

  void* const pinned = device->Allocate(ACCEL_MEMORY_PINNED, 256).value();
  device->Deallocate(ACCEL_MEMORY_PINNED, pinned, 256);
  device->Deallocate(ACCEL_MEMORY_DEVICE, all, kCapacity);
  EXPECT_EQ(device->QueryMemoryUsage()->free, kCapacity);
}

TEST_F(BackendTest, BorrowStreamAcceptsOnlyStreamsOfTheDevice) {
  SetVariable("ACCEL_CPU_DEVICES", "2");
  backend_->Start();
  const std::unique_ptr<backend::Device> device = OpenDevice(0);
  const accel_native_stream stream = device->CreateStream(0).value();
  void* const handle = device->GetNativeHandles(stream)->stream;
  EXPECT_FALSE(OpenDevice(1)->BorrowStream(handle).ok());
  EXPECT_FALSE(device->BorrowStream(nullptr).ok());

  const accel_native_stream borrowed = device->BorrowStream(handle).value();
  device->DestroyStream(stream);
  EXPECT_TRUE(device->SynchronizeStream(borrowed).ok());
  device->ReturnStream(borrowed);
  EXPECT_FALSE(device->BorrowStream(handle).ok());
}

TEST_F(BackendTest, ThreadCountMatchesTheAffinityMask) {
  cpu_set_t original;
  ASSERT_EQ(sched_getaffinity(0, sizeof(original), &original), 0);
  cpu_set_t one = {};
  CPU_SET(sched_getcpu(), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
  EXPECT_EQ(backend_->Start().devices.at(0).properties.compute_units, 1U);
  sched_setaffinity(0, sizeof(original), &original);
}

TEST_F(BackendTest, GpuEmulationRejectsFillsBeyondItsTraits) {
  SetVariable("ACCEL_CPU_KERNEL_FILLS", "1");
  backend_->Start();
  const std::unique_ptr<backend::Device> device = OpenDevice(0);
  accel_native_stream stream = device->CreateStream(0).value();
  uint64_t word = 0;
  const auto fill = [&](accel_memset_desc desc) {
    desc.dst = &word;
    desc.width = 1;
    desc.value = 7;
    return device->Fill(stream, desc).ok();
  };
  EXPECT_FALSE(fill({.element_size = 8}));
  EXPECT_FALSE(fill({.depth = 2}));
  EXPECT_FALSE(fill({.height = 2, .pitch = 2 << 20}));
  EXPECT_TRUE(fill({.element_size = 4}));
  EXPECT_TRUE(device->SynchronizeStream(stream).ok());
  EXPECT_EQ(word, 7U);
  device->DestroyStream(stream);
}

TEST_F(BackendTest, LaunchCopiesItsArgumentsAndRunsEveryBlock) {
  SetVariable("ACCEL_CPU_THREADS", "3");
  SetVariable("ACCEL_CPU_DELAY_US", "2000");
  backend_->Start();
  const std::unique_ptr<backend::Device> device = OpenDevice(0);
  const std::string_view image = ReadBundle(PhasesBundle())->front().image;
  accel_native_module module = device
                                   ->LoadModule({.format = ACCEL_MODULE_NATIVE,
                                                 .image = image.data(),
                                                 .image_size = image.size()})
                                   .value();
  accel_kernel_info info;
  accel_native_kernel kernel =
      device->GetKernel(module, "number", info).value();
  accel_native_stream stream = device->CreateStream(0).value();

  std::vector<int64_t> numbers(size_t{7} * 5 * 3 * 32);
  int64_t* const out = numbers.data();
  const char unused = 0;
  int64_t scale_and_offset[] = {1, 9};
  const void* const values[] = {&out, &unused, scale_and_offset};
  EXPECT_TRUE(
      device
          ->Launch(
              stream, kernel, {.grid = {7, 5, 3}, .block = {32}},
              {.count = 3, .values = values, .sizes = info.parameter_sizes})
          .ok());
  scale_and_offset[0] = 0;
  EXPECT_TRUE(device->SynchronizeStream(stream).ok());

  std::vector<int64_t> expected(numbers.size());
  std::iota(expected.begin(), expected.end(), 9);
  EXPECT_EQ(numbers, expected);
  device->DestroyStream(stream);
  device->UnloadModule(module);
}

TEST_F(BackendTest, ExitWithWorkInFlightIsClean) {
  SetVariable("ACCEL_CPU_DELAY_US", "100");
  const auto exit_while_filling = [this] {
    constexpr size_t kSize = 4 << 20;
    backend_->Start();
    static backend::Device* const device = OpenDevice(0).release();
    accel_native_stream stream = device->CreateStream(0).value();
    void* const data = device->Allocate(ACCEL_MEMORY_DEVICE, kSize).value();
    for (int i = 0; i < 10'000; ++i) {
      device->Fill(stream, {.dst = data, .width = kSize}).IgnoreError();
    }
    std::exit(0);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(exit_while_filling(), testing::ExitedWithCode(0), "");
}

// Returns the memory limit of a host that has `files`, as paths and contents.
size_t InspectMemoryLimit(
    const std::vector<std::pair<const char*, const char*>>& files) {
  const std::filesystem::path root = testing::TempDir() + "/host";
  std::filesystem::remove_all(root);
  for (const auto& [path, text] : files) {
    std::filesystem::create_directories((root / path).parent_path());
    std::ofstream(root / path) << text;
  }
  return InspectHost(root).memory;
}

TEST(HostTest, MemoryIsTheLowestControlGroupLimit) {
  EXPECT_GT(InspectMemoryLimit({}), 9000U);
  EXPECT_EQ(InspectMemoryLimit({{"proc/self/cgroup", "0::/a/b\n"},
                                {"sys/fs/cgroup/memory.max", "9000\n"},
                                {"sys/fs/cgroup/a/memory.max", "5000\n"},
                                {"sys/fs/cgroup/a/b/memory.max", "max\n"}}),
            5000U);
  EXPECT_EQ(InspectMemoryLimit(
                {{"proc/self/cgroup", "5:cpu:/\n4:memory:/a\n"},
                 {"sys/fs/cgroup/memory/memory.limit_in_bytes", "7000\n"}}),
            7000U);
}

TEST(ArgumentsTest, AreCopiedAndAligned) {
  struct alignas(64) Wide {
    int value;
  };
  char narrow = 'a';
  Wide wide = {42};
  const void* const values[] = {&narrow, &wide, &narrow};
  const size_t sizes[] = {sizeof(narrow), sizeof(wide), sizeof(narrow)};
  const Arguments copy({.count = 3, .values = values, .sizes = sizes});
  narrow = 'b';
  wide.value = 0;
  ASSERT_EQ(reinterpret_cast<uintptr_t>(copy.values()[1]) % alignof(Wide), 0U);
  EXPECT_EQ(*static_cast<const char*>(copy.values()[0]), 'a');
  EXPECT_EQ(static_cast<const Wide*>(copy.values()[1])->value, 42);
  EXPECT_EQ(*static_cast<const char*>(copy.values()[2]), 'a');
}

}  // namespace
}  // namespace accel::cpu
