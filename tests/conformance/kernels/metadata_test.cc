// Tests what a bundle's metadata provides: parameter types, names as the source
// spells them, and variables.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "accel/accel.hpp"
#include "accel/image/bundle.h"
#include "tests/conformance/errors.h"
#include "tests/conformance/kernels/device_array.h"
#include "tests/conformance/kernels/metadata_bundle.h"

namespace accel::kernel_tests {
namespace {

using ::testing::ElementsAre;

// The host's versions of the types in metadata.cu.
enum class Mode : uint8_t { kSlow = 1, kFast };
struct Meters {
  float value;
};
constexpr uint16_t kHalfOne = 0x3C00;

class MetadataTest : public testing::Test {
 protected:
  Module Load() const {
    return queue_.device.LoadModule({.image = GetMetadataBundle()});
  }

  Module LoadWithoutMetadata() const {
    std::vector<BundleEntry> entries = ReadBundle(GetMetadataBundle()).value();
    for (BundleEntry& entry : entries) entry.metadata = {};
    return queue_.device.LoadModule({.image = WriteBundle(entries)});
  }

  const Queue queue_;
  const Stream& stream_ = queue_.stream;
  const Module module_ = Load();
};

class ParameterTest : public MetadataTest {
 protected:
  const Kernel add_numbers_ = module_.GetKernel("add_numbers");
  const DeviceArray<float> out_ = DeviceArray<float>::MakeZeros(queue_, 1);
};

TEST_F(ParameterTest, InfoDescribesScalars) {
  const KernelInfo& info = add_numbers_.info();
  ASSERT_NE(info.parameters, nullptr);
  std::vector<ValueKind> kinds;
  for (const ParameterInfo* parameter :
       std::span(info.parameters, info.parameter_count)) {
    kinds.push_back(parameter->kind);
  }
  EXPECT_THAT(kinds, ElementsAre(ValueKind::kPointer, ValueKind::kFloat,
                                 ValueKind::kUnsigned, ValueKind::kHalf,
                                 ValueKind::kUnsigned, ValueKind::kStruct));
  EXPECT_STREQ(info.parameters[1]->name, "real");
  EXPECT_STREQ(info.parameters[1]->type_name, "Real");
  EXPECT_EQ(info.parameters[4]->size, 1);
  EXPECT_EQ(info.parameters[5]->element_kind, ValueKind::kFloat);
}

TEST_F(ParameterTest, InfoDescribesPointers) {
  const Kernel gather = module_.GetKernel("gather");
  const KernelInfo& info = gather.info();
  ASSERT_NE(info.parameters, nullptr);
  const ParameterInfo& in = *info.parameters[0];
  EXPECT_STREQ(in.type_name, "const __nv_bfloat16*");
  EXPECT_EQ(in.element_kind, ValueKind::kBfloat16);
  EXPECT_TRUE(in.is_const && in.may_read);
  const ParameterInfo& out = *info.parameters[1];
  EXPECT_TRUE(out.may_write);
  EXPECT_FALSE(out.is_const || out.may_read || out.may_escape);
  const ParameterInfo& unused = *info.parameters[2];
  EXPECT_EQ(unused.element_kind, ValueKind::kUnknown);
  EXPECT_FALSE(unused.may_read || unused.may_write);
  const ParameterInfo& slices = *info.parameters[3];
  EXPECT_THAT(std::span(slices.pointer_offsets, slices.pointer_count),
              ElementsAre(8, 16));
}

TEST_F(ParameterTest, LaunchAcceptsCompatibleKinds) {
  stream_.Launch(add_numbers_, {}, out_.data(), 0.5F, 10U, kHalfOne,
                 Mode::kFast, Meters{100});
  EXPECT_EQ(out_.Read()[0], 113.5);
  // An address, bytes, the other sign, and the member of a wrapper.
  stream_.Launch(add_numbers_, {}, reinterpret_cast<uintptr_t>(out_.data()),
                 std::array<std::byte, 4>(), 20, kHalfOne, true, 200.0F);
  EXPECT_EQ(out_.Read()[0], 222);
  // An empty grid checks its arguments too.
  stream_.Launch(add_numbers_, {.grid = {0}}, NULL, 0.F, 0, kHalfOne, true,
                 0.F);
}

TEST_F(ParameterTest, LaunchRejectsAnArgumentOfAnotherKind) {
  const auto launch = [&](auto... args) {
    stream_.Launch(add_numbers_, {}, args...);
  };
  float* const out = out_.data();
  constexpr Code kInvalid = Code::kInvalidArgument;
  EXPECT_ERROR(launch(out, 2, 0U, kHalfOne, true, 0.F), kInvalid,
               "argument 1 is a signed integer, and add_numbers takes `Real "
               "real` there");
  EXPECT_ERROR(launch(1.0, 0.F, 0U, kHalfOne, true, 0.F), kInvalid,
               "argument 0 is a float");
  EXPECT_ERROR(launch(int64_t{4}, 0.F, 0U, kHalfOne, true, 0.F), kInvalid,
               "argument 0");
  EXPECT_ERROR(launch(out, 0.F, 2.F, kHalfOne, true, 0.F), kInvalid,
               "argument 2");
  EXPECT_ERROR(launch(out, 0.F, 0U, int16_t{1}, true, 0.F), kInvalid,
               "argument 3");
  EXPECT_ERROR(launch(out, 0.F, 0U, kHalfOne, true, 2), kInvalid, "argument 5");
  EXPECT_EQ(out_.Read()[0], 0);
}

TEST_F(ParameterTest, DeferredWindowedAndRecordedLaunchesCheckKinds) {
  const auto expect_rejected = [&](auto launch) {
    EXPECT_ERROR(launch(out_.data(), 2, 0U, kHalfOne, true, 0.F),
                 Code::kInvalidArgument, "argument 1");
  };
  const CommandList list = queue_.device.CreateCommandList();
  expect_rejected(
      [&](auto... args) { list.Launch(add_numbers_, {}, args...); });
  list.Launch(add_numbers_, {}, out_.data(), 0.F, 0U, kHalfOne, true, 0.F);
  const Graph graph = list.Compile();
  expect_rejected([&](auto... args) { graph.UpdateLaunch(0, {}, args...); });
  expect_rejected([&](auto... args) {
    stream_.Launch(add_numbers_, {.window = {out_.data(), 4}}, args...);
  });

  const Semaphore blocker = CreateTimeline();
  stream_.Wait({.semaphore = blocker, .value = 1});
  expect_rejected(
      [&](auto... args) { stream_.Launch(add_numbers_, {}, args...); });
  blocker.Signal(1);
}

TEST_F(ParameterTest, SignatureDeclaresTypesThatTheImageLacks) {
  const Module module = LoadWithoutMetadata();
  EXPECT_EQ(module.GetKernel("add_weight").info().parameters, nullptr);
  EXPECT_ERROR(stream_.Launch(module.GetKernel("add_weight(int i)"), {}, 1.F),
               Code::kInvalidArgument, "takes `int i` there");
  // A mangled symbol needs none.
  EXPECT_ERROR(
      stream_.Launch(module.GetKernel("math::store_size<long>"), {}, 1.0),
      Code::kInvalidArgument, "takes `int*` there");
}

TEST_F(ParameterTest, SignatureCannotContradictTheImage) {
  EXPECT_ERROR(module_.GetKernel("add_weight(float)"), Code::kInvalidArgument,
               "`float` for parameter 0, and the kernel has `int index`");
  EXPECT_ERROR(module_.GetKernel("add_weight(long)"), Code::kInvalidArgument,
               "8 bytes");
  EXPECT_ERROR(module_.GetKernel("add_weight()"), Code::kInvalidArgument,
               "0 parameters");
}

TEST_F(MetadataTest, GetKernelAcceptsNamesAsTheSourceSpellsThem) {
  const struct {
    const char* name;
    int expected;
  } cases[] = {{"math::store_size<unsigned, 1 << 4>", 64},
               {"math :: store_size< uint32_t,16u >", 64},
               {"math::store_size<int64_t>", 8},
               {"math::store_size<half, 3>", 6},
               {"math::store_size<Pair<double>, 2>", 32},
               {"math::store_mode<Mode::kSlow, false>", 1},
               {"math::store_mode<Mode::kFast, true>", -2}};
  const auto out = DeviceArray<int>::MakeZeros(queue_, 1);
  for (const auto& [name, expected] : cases) {
    stream_.Launch(module_.GetKernel(name), {}, out.data());
    EXPECT_EQ(out.Read()[0], expected) << name;
  }
}

TEST_F(MetadataTest, GetKernelListsTheNearestNames) {
  EXPECT_ERROR(module_.GetKernel("add_wieght"), Code::kNotFound,
               "the nearest names are \"add_weight\"");
  EXPECT_ERROR(module_.GetKernel("math::store_size<long, 2>"), Code::kNotFound,
               "the nearest names are \"math::store_size<long, 1u>\"");
}

class GlobalTest : public MetadataTest {
 protected:
  void SetUp() override {
    try {
      total_ = module_.GetGlobal("total");
    } catch (const Error& error) {
      if (error.code() != Code::kUnimplemented) throw;
      GTEST_SKIP() << error.what();
    }
  }

  int ReadInt(const void* address) const {
    int value = 0;
    stream_.Copy(&value, address, sizeof(value));
    return value;
  }

  const Kernel add_weight_ = module_.GetKernel("add_weight");
  Global total_;
};

TEST_F(GlobalTest, KernelsAndCommandsShareTheVariable) {
  const Global weights = module_.GetGlobal("math::weights");
  ASSERT_EQ(weights.size(), 3 * sizeof(int));
  EXPECT_EQ(ReadInt(weights.data() + 8), 3);
  EXPECT_EQ(ReadInt(total_.data()), 0);

  const int weight = 20;
  stream_.Copy(weights.data() + 4, &weight, sizeof(weight));
  stream_.Memset(
      {.dst = total_.data(), .element_size = 4, .width = 1, .value = 100});
  stream_.Launch(add_weight_, {}, 1);
  stream_.Launch(add_weight_, {}, 2);
  EXPECT_EQ(ReadInt(total_.data()), 123);
}

TEST_F(GlobalTest, VariableIsBoundedDeviceMemory) {
  const PointerInfo info = QueryPointer(total_.data());
  EXPECT_EQ(info.kind, MemoryKind::kDevice);
  EXPECT_EQ(info.size, sizeof(int));
  EXPECT_EQ(module_.GetGlobal("::total").data(), total_.data());
  EXPECT_ERROR(stream_.Memset({.dst = total_.data(), .width = 5}),
               Code::kOutOfRange);
}

TEST_F(GlobalTest, GraphUsesTheVariable) {
  const CommandList list = queue_.device.CreateCommandList();
  list.Copy(total_.data(), module_.GetGlobal("math::weights").data(), 4);
  list.Launch(add_weight_, {}, 2);
  stream_.Submit(list.Compile());
  EXPECT_EQ(ReadInt(total_.data()), 4);
}

TEST_F(GlobalTest, EachModuleHasItsOwnVariables) {
  // The variable keeps its module loaded.
  const Global other = Load().GetGlobal("total");
  stream_.Launch(add_weight_, {}, 0);
  queue_.device.Synchronize();
  EXPECT_EQ(ReadInt(total_.data()), 1);
  EXPECT_EQ(ReadInt(other.data()), 0);
}

TEST_F(GlobalTest, DeferredCopyOutlivesTheModule) {
  Global weights = Load().GetGlobal("math::weights");
  const void* const address = weights.data();
  const Semaphore blocker = CreateTimeline();
  stream_.Wait({.semaphore = blocker, .value = 1});
  stream_.Copy(total_.data(), address, sizeof(int));
  weights = {};
  EXPECT_ERROR(stream_.Copy(total_.data(), address, sizeof(int)),
               Code::kInvalidArgument, "destroyed");
  blocker.Signal(1);
  EXPECT_EQ(ReadInt(total_.data()), 1);
}

TEST_F(GlobalTest, GetGlobalListsTheNearestNames) {
  EXPECT_ERROR(module_.GetGlobal("weights"), Code::kNotFound,
               "the nearest names are \"math::weights\"");
  EXPECT_ERROR(module_.GetGlobal("add_weight"), Code::kNotFound);
}

}  // namespace
}  // namespace accel::kernel_tests
