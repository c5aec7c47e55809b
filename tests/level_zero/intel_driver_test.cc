// Intel's real GPU driver and compiler, writing commands to a file in place of
// a GPU. Nothing executes, so these tests show what the driver accepts.

#include <net/if.h>

#include <cstddef>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "absl/strings/str_split.h"
#include "accel/accel.hpp"
#include "accel/image/bundle.h"
#include "accel/image/spirv/spirv.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/level_zero/support.h"

namespace accel::level_zero {
namespace {

namespace fs = std::filesystem;

bool HasOnlyLoopback() {
  struct if_nameindex* interfaces = if_nameindex();
  const bool only = interfaces != nullptr && interfaces[1].if_index == 0;
  if (interfaces != nullptr) if_freenameindex(interfaces);
  return only;
}

class IntelDriverTest : public testing::Test {
 protected:
  void SetUp() override {
    if (!fs::exists(std::getenv("ZE_ENABLE_ALT_DRIVERS"))) {
      GTEST_SKIP() << "install Debian's intel-opencl-icd";
    }
    if (!fs::exists(std::getenv("ACCEL_LEVEL_ZERO_LIBRARY"))) {
      GTEST_SKIP() << "install Debian's libze1";
    }
    ASSERT_TRUE(HasOnlyLoopback()) << "run this through without_network.sh";
    device_ = GetSharedDevice();
    stream_ = device_.CreateStream();
  }

  static std::string ReadRunfile(std::string_view path) {
    return ReadFile(fs::path(std::getenv("TEST_SRCDIR")) / "accel" / path);
  }

  // Returns the native image that ocloc makes of `spirv`.
  static std::string CompileWithOcloc(std::string_view spirv,
                                      const std::string& arguments = "") {
    std::ofstream("input.spv") << spirv;
    const std::string command =
        "ocloc compile -q -spirv_input -output_no_suffix -output native -file "
        "input.spv " +
        arguments + " -device " + std::getenv("ProductFamilyOverride");
    // NOLINTNEXTLINE(bugprone-command-processor): the test makes each word.
    EXPECT_EQ(std::system(command.c_str()), 0);
    return ReadFile("native");
  }

  Device device_;
  Stream stream_;

 private:
  static const Device& GetSharedDevice() {
    static const Device& device = *[] {
      // The capture file goes to the working directory.
      fs::current_path(testing::TempDir());
      setenv("NEOReadDebugKeys", "1", /*overwrite=*/1);
      // Receiver 1 writes a file. Some of the others connect to a simulator.
      setenv("SetCommandStreamReceiver", "1", /*overwrite=*/1);
      setenv("ZE_ENABLE_VALIDATION_LAYER", "1", /*overwrite=*/1);
      setenv("ZE_ENABLE_PARAMETER_VALIDATION", "1", /*overwrite=*/1);
      return new Device(OpenDevice("level_zero"));
    }();
    return device;
  }
};

TEST_F(IntelDriverTest, DeviceInfoIsPopulated) {
  const DeviceInfo& info = device_.info();
  EXPECT_THAT(info.name, testing::HasSubstr("Intel"));
  EXPECT_EQ(info.warp_size, 32);
  EXPECT_GE(info.max_block_threads, 256);
  EXPECT_GE(info.max_shared_memory, 64 << 10);
  EXPECT_GT(info.total_memory, 0);
  EXPECT_EQ(info.max_allocation_size, info.total_memory);
  EXPECT_EQ(info.max_window_size, 0);
}

TEST_F(IntelDriverTest, LoadModuleBuildsEveryShippedKernel) {
  for (std::string_view path : absl::StrSplit(std::getenv("BUNDLES"), ' ')) {
    SCOPED_TRACE(path);
    const std::string bundle = ReadRunfile(path);
    const Module module = device_.LoadModule({.image = bundle});
    int kernels = 0;
    const auto entries = ReadBundle(bundle);
    for (const BundleEntry& entry : entries.value()) {
      if (!entry.target.starts_with("spirv64")) continue;
      const auto spirv = ParseSpirv(entry.image);
      for (const auto& [name, parameters] : spirv.value().kernels) {
        EXPECT_GE(module.GetKernel(name).info().max_block_threads, 256) << name;
        ++kernels;
      }
    }
    EXPECT_GT(kernels, 0);
  }
}

TEST_F(IntelDriverTest, MemsetCopyAndRecordAreAccepted) {
  constexpr size_t kSize = 2 << 20;
  const Buffer buffer = device_.Allocate(kSize);
  const Buffer host = device_.AllocateHost(kSize);
  const Stream priority_stream = device_.CreateStream({.priority = 1});
  const Event start = device_.CreateEvent();
  const Event end = device_.CreateEvent();
  stream_.Record(start);
  for (size_t element : {1, 2, 4, 8, 16}) {
    for (size_t height : {1, 5}) {
      stream_.Memset({buffer.data(), element, 3, height, 64, 1});
    }
  }
  stream_.Memset({.dst = host.data(), .width = 100});
  stream_.Copy(buffer.data(), host.data(), kSize);
  stream_.Copy({host.data(), buffer.data(), 12, 5, 64, 128});
  stream_.Record(end);
  priority_stream.WaitEvent(end);
  priority_stream.Copy(host.data(), buffer.data(), kSize);
  priority_stream.Synchronize();
  // The driver accepts the query, but no GPU has written a timestamp.
  EXPECT_THAT([&] { end.ElapsedSince(start); },
              testing::ThrowsMessage<Error>(testing::HasSubstr(
                  "zeEventQueryKernelTimestamp: ZE_RESULT_NOT_READY")));
}

TEST_F(IntelDriverTest, LaunchIsAccepted) {
  const Module module =
      device_.LoadModule({.image = ReadRunfile(kKernelsPath)});
  const Buffer buffer = device_.Allocate(4096);
  stream_.Launch(module.GetKernel("add"), {.grid = {4}, .block = {256}},
                 buffer.data(), 1U);
  const Kernel reverse = module.GetKernel("reverse");
  for (size_t bytes : {size_t{0}, reverse.info().max_dynamic_shared_memory}) {
    stream_.Launch(reverse, {.shared_memory = bytes}, buffer.data());
  }
  stream_.Synchronize();
  EXPECT_TRUE(stream_.IsIdle());
}

TEST_F(IntelDriverTest, LaunchChecksRequiredBlockSize) {
  const Kernel kernel = device_
                            .LoadModule({.image = ReadRunfile(kConstantsPath),
                                         .constants = {{7, 1}, {9, 2}}})
                            .GetKernel("store_constants");
  const Buffer buffer = device_.Allocate(16);
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_THAT([&] { stream_.Launch(kernel, {.block = {2}}, buffer.data()); },
                FailsWith(Code::kInvalidArgument, "requires 1x1x1"));
  }
  stream_.Launch(kernel, {}, buffer.data());
  stream_.Synchronize();
}

TEST_F(IntelDriverTest, LoadModuleAcceptsOclocImage) {
  const std::string image = CompileWithOcloc(ReadRunfile(kConstantsPath));
  const Kernel kernel =
      device_.LoadModule({.image = image}).GetKernel("store_constants");
  const Buffer buffer = device_.Allocate(16);
  stream_.Launch(kernel, {}, buffer.data());
  EXPECT_THAT([&] { stream_.Launch(kernel, {}); },
              FailsWith(Code::kInvalidArgument, "takes 1 arguments, not 0"));
  EXPECT_THAT(
      ([&] { device_.LoadModule({.image = image, .constants = {{7, 1}}}); }),
      FailsWith(Code::kInvalidArgument, "native image"));
}

TEST_F(IntelDriverTest, TransferKernelsKeepTheirArgumentsInRegisters) {
  const std::string bundle =
      ReadRunfile("accel/runtime/transfer/kernels.accel");
  std::string image;
  const auto entries = ReadBundle(bundle);
  for (const BundleEntry& entry : entries.value()) {
    if (!entry.target.starts_with("spirv64")) continue;
    image = CompileWithOcloc(entry.image, "--format zebin");
  }
  // The metadata gives the bytes of private memory that each kernel takes.
  const size_t start = image.find("kernels:");
  ASSERT_NE(start, std::string::npos);
  const std::string metadata = image.c_str() + start;
  EXPECT_THAT(metadata, testing::HasSubstr("accel_inline_entries"));
  EXPECT_FALSE(testing::Value(
      metadata, testing::ContainsRegex("usage: *[a-z_]+\n *size: *[0-9]{4}")));
}

TEST_F(IntelDriverTest, LoadModuleRejectsTruncatedImage) {
  const std::string image = ReadRunfile(kConstantsPath);
  for (size_t size = 0; size < image.size(); ++size) {
    const ModuleDesc desc = {ModuleFormat::kSpirv, image.substr(0, size)};
    EXPECT_THROW(device_.LoadModule(desc), Error);
  }
}

}  // namespace
}  // namespace accel::level_zero
