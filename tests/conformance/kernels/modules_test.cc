// Tests module loading that needs no compiler.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <string>
#include <string_view>

#include "accel/accel.hpp"
#include "accel/image/bundle.h"
#include "accel/image/compress_for_testing.h"
#include "tests/conformance/errors.h"
#include "tests/conformance/kernels/device_array.h"
#include "tests/conformance/kernels/modules_bundle.h"

namespace accel::kernel_tests {
namespace {

using ::testing::ElementsAre;

// A copy of an image that ends at a guard page.
class GuardedCopy {
 public:
  explicit GuardedCopy(std::string_view bytes)
      : size_(bytes.size()),
        capacity_((size_ / page_size_ + 1) * page_size_),
        base_(static_cast<char*>(mmap(nullptr, capacity_ + page_size_,
                                      PROT_READ | PROT_WRITE,
                                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
    std::ranges::copy(bytes, base_ + capacity_ - size_);
    EXPECT_EQ(mprotect(base_ + capacity_, page_size_, PROT_NONE), 0);
  }
  GuardedCopy(const GuardedCopy&) = delete;
  GuardedCopy& operator=(const GuardedCopy&) = delete;
  ~GuardedCopy() { munmap(base_, capacity_ + page_size_); }

  // Loads the copy through the C API, since the C++ API would copy the image.
  Code Load(const Device& device, Module& module) const {
    const accel_module_desc desc = {.image = base_ + capacity_ - size_,
                                    .image_size = size_};
    accel_module handle = nullptr;
    const Code code = accel_module_load(device.handle(), &desc, &handle);
    module = Module(handle);
    std::fill_n(base_, capacity_, 0);
    return code;
  }

 private:
  const size_t page_size_ = sysconf(_SC_PAGESIZE);
  const size_t size_;
  const size_t capacity_;
  char* const base_;
};

class ModulesTest : public testing::Test {
 protected:
  Module Load(std::string_view image) const {
    return queue_.device.LoadModule({.image = image});
  }

  int RunKernel(const Module& module, const char* name) const {
    const auto out = DeviceArray<int>::MakeZeros(queue_, 1);
    queue_.stream.Launch(module.GetKernel(name), {}, out.data());
    return out.Read()[0];
  }

  // Returns the entries of the bundle that the device accepts.
  std::vector<BundleEntry> GetCompatibleEntries() const {
    std::vector<BundleEntry> entries = ReadBundle(GetModulesBundle()).value();
    std::erase_if(entries, [&](const BundleEntry& entry) {
      Module module;
      return GuardedCopy(WriteBundle({&entry, 1}))
                 .Load(queue_.device, module) != Code::kOk;
    });
    EXPECT_FALSE(entries.empty());
    return entries;
  }

  const Queue queue_;
};

TEST_F(ModulesTest, ListKernelsAndInfoDescribeTheModule) {
  const Module module = Load(GetModulesBundle());
  EXPECT_EQ(module.GetBuildLog(), "");
  EXPECT_THAT(module.ListKernels(),
              ElementsAre("_Z10overloadedPf", "_Z10overloadedPi",
                          "_ZN4math5storeILi5EEEvPi", "store_seven"));
  const KernelInfo info = module.GetKernel("store_seven").info();
  EXPECT_GT(info.suggested_block_threads, 0);
  EXPECT_LE(info.suggested_block_threads, info.max_block_threads);
}

TEST_F(ModulesTest, GetKernelAcceptsCppNames) {
  const Module module = Load(GetModulesBundle());
  EXPECT_EQ(RunKernel(module, "math::store<5>"), 5);
  EXPECT_EQ(RunKernel(module, "_Z10overloadedPi"), 1);
  EXPECT_ERROR(module.GetKernel("overloaded"), Code::kInvalidArgument,
               "_Z10overloadedPf");
  EXPECT_ERROR(module.GetKernel("store"), Code::kNotFound);
}

TEST_F(ModulesTest, LoadModuleCopiesTheImageAndReadsOnlyItsBytes) {
  std::vector<std::string_view> images = {GetModulesBundle()};
  for (const BundleEntry& entry : GetCompatibleEntries()) {
    images.push_back(entry.image);
  }
  for (const std::string_view image : images) {
    Module module;
    ASSERT_EQ(GuardedCopy(image).Load(queue_.device, module), Code::kOk);
    EXPECT_EQ(RunKernel(module, "store_seven"), 7);
    // Text has no length field, so half of it may be a valid image.
    const bool is_text = image.find('\0') >= image.size() - 1;
    for (const size_t size :
         {size_t{0}, size_t{3}, size_t{64}, is_text ? 1 : image.size() / 2}) {
      EXPECT_EQ(GuardedCopy(image.substr(0, size)).Load(queue_.device, module),
                Code::kInvalidArgument)
          << size << " bytes: " << accel_last_error();
    }
  }
}

TEST_F(ModulesTest, LoadModuleAcceptsCompressedBundles) {
  for (const CompressionMethod method :
       {CompressionMethod::kZlib, CompressionMethod::kZstd}) {
    const Module module =
        Load(CompressBundle(GetModulesBundle(), /*version=*/3, method));
    EXPECT_EQ(RunKernel(module, "store_seven"), 7);
  }
}

TEST_F(ModulesTest, LoadModuleRejectsAnotherVendorsImage) {
  const std::string_view vendor_prefix =
      GetCompatibleEntries().at(0).target.substr(0, 5);
  const std::vector<BundleEntry> entries =
      ReadBundle(GetModulesBundle()).value();
  for (const BundleEntry& entry : entries) {
    if (entry.target.starts_with(vendor_prefix)) continue;
    EXPECT_THROW(Load(entry.image), Error) << entry.target;
    EXPECT_ERROR(Load(WriteBundle({&entry, 1})), Code::kNotFound, entry.target);
  }
}

TEST_F(ModulesTest, LoadModuleSkipsARejectedBundleEntry) {
  const BundleEntry valid = GetCompatibleEntries().at(0);
  const BundleEntry entries[] = {{valid.target, "junk"}, valid};
  const Module module = Load(WriteBundle(entries));
  EXPECT_EQ(RunKernel(module, "store_seven"), 7);
  EXPECT_THAT(module.GetBuildLog(), testing::HasSubstr(valid.target));
}

TEST_F(ModulesTest, LoadModuleRejectsInvalidConstants) {
  const auto load = [&](std::vector<Constant> constants) {
    queue_.device.LoadModule(
        {.image = GetModulesBundle(), .constants = std::move(constants)});
  };
  EXPECT_ERROR(load({{.id = 3}}), Code::kInvalidArgument, "constant 3");
  EXPECT_ERROR(load({{.id = 3}, {.id = 3}}), Code::kInvalidArgument, "twice");
}

}  // namespace
}  // namespace accel::kernel_tests
