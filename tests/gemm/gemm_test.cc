// Validation, ordering and lifetimes of products.

#include "accel/gemm.hpp"

#include <sys/mman.h>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <random>
#include <set>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "gtest/gtest.h"
#include "tests/gemm/fixture.h"

namespace accel::conformance {
namespace {

using Floats = std::vector<float>;

class GemmTest : public GemmFixture {
 protected:
  // Expects a stream and a list to reject `desc_` after `change`.
  void ExpectRejected(void (*change)(GemmDesc&), Code code,
                      std::string_view text) const {
    GemmDesc desc = desc_;
    change(desc);
    ExpectRejected(desc, code, text);
  }
  void ExpectRejected(const GemmDesc& desc, Code code,
                      std::string_view text) const {
    const CommandList list = device().CreateCommandList();
    EXPECT_ERROR(gemm_.Enqueue(stream_, desc), code, text);
    EXPECT_ERROR(gemm_.Record(list, desc), code, text);
    EXPECT_EQ(list.Compile().GetInfo().commands, 0) << text;
    EXPECT_EQ(ReadOutput(), initial_) << text;
  }

  Floats ReadOutput() const { return DownloadAs<float>(c_.data(), 4); }

  const Floats initial_ = {1, 2, 3, 4};
  const Floats product_ = {22, 28, 49, 64};
  const Buffer a_ = UploadFloats({1, 2, 3, 4, 5, 6});
  const Buffer b_ = UploadFloats({1, 2, 3, 4, 5, 6});
  const Buffer c_ = UploadFloats(initial_);
  const GemmDesc desc_ = {.m = 2,
                          .n = 2,
                          .k = 3,
                          .a = {a_.data()},
                          .b = {b_.data()},
                          .c = {c_.data()}};
};

TEST_F(GemmTest, DefaultsArePackedRowMajorFloats) {
  gemm_.Enqueue(stream_, desc_);
  EXPECT_EQ(ReadOutput(), product_);
}

TEST_F(GemmTest, EmptyProductsSucceed) {
  const CommandList list = device().CreateCommandList();
  for (const GemmDesc& desc :
       {GemmDesc{.n = 2, .k = 2}, GemmDesc{.m = SIZE_MAX, .k = 2},
        GemmDesc{.m = 2, .n = 2, .k = 2, .batch_count = 0}}) {
    gemm_.Enqueue(stream_, desc);
    gemm_.Record(list, desc);
  }
  EXPECT_EQ(list.Compile().GetInfo().nodes, 0);
  gemm_.Enqueue(
      stream_,
      {.m = 2, .n = 2, .c = {c_.data()}, .alpha = INFINITY, .beta = 2});
  EXPECT_EQ(ReadOutput(), (Floats{2, 4, 6, 8}));
}

TEST_F(GemmTest, BatchMayHaveMoreTilesThanAGrid) {
  if (device().info().backend == "level_zero") {
    GTEST_SKIP() << "too slow where a CPU runs the GPU's kernel";
  }
  constexpr size_t kCount = (1 << 20) + 3;
  Floats values(kCount);
  std::iota(values.begin(), values.end(), 0);
  const Buffer input = UploadFloats(values);
  const Buffer output = device().Allocate(input.size());
  builtin_.Enqueue(stream_, {.m = 1,
                             .n = 1,
                             .k = 1,
                             .batch_count = kCount,
                             .a = {a_.data()},
                             .b = {.data = input.data(), .batch_stride = 1},
                             .c = {.data = output.data(), .batch_stride = 1}});
  EXPECT_TRUE(DownloadAs<float>(output.data(), kCount) == values);
}

TEST_F(GemmTest, RejectsInvalidTypesAndScalars) {
  constexpr Code kCode = Code::kInvalidArgument;
  ExpectRejected([](GemmDesc& d) { d.struct_size = 8; }, kCode,
                 "struct_size is 8");
  ExpectRejected([](GemmDesc& d) { d.c.type = ElementType{9}; }, kCode,
                 "c.type is 9");
  ExpectRejected([](GemmDesc& d) { d.b.type = ElementType::kFloat16; }, kCode,
                 "b.type is float16; expected a.type, float32");
  ExpectRejected([](GemmDesc& d) { d.c.type = ElementType::kFloat16; }, kCode,
                 "c.type is float16; expected float32");
  ExpectRejected([](GemmDesc& d) { d.a.type = d.b.type = ElementType::kInt32; },
                 kCode, "a.type is int32");
  ExpectRejected([](GemmDesc& d) { d.a.type = d.b.type = ElementType::kInt8; },
                 kCode, "expected int32 for int8 inputs");
  ExpectRejected([](GemmDesc& d) { d.alpha = 1e300; }, kCode,
                 "alpha is 1e+300");
  GemmDesc integers = desc_;
  integers.a.type = integers.b.type = ElementType::kInt8;
  integers.c.type = ElementType::kInt32;
  for (const double beta : {0.5, 0x1p31, double{NAN}}) {
    integers.beta = beta;
    ExpectRejected(integers, kCode, "expected an int32");
  }
}

TEST_F(GemmTest, RejectsInvalidLayouts) {
  constexpr Code kCode = Code::kInvalidArgument;
  ExpectRejected([](GemmDesc& d) { d.a.leading_dimension = 2; }, kCode,
                 "a.leading_dimension is 2; expected 0 or at least 3");
  ExpectRejected(
      [](GemmDesc& d) { d.b = {d.b.data, d.b.type, true, 2}; }, kCode,
      "b.leading_dimension is 2; expected 0 or at least 3, the length of a "
      "column");
  ExpectRejected([](GemmDesc& d) { d.c.leading_dimension = 1; }, kCode,
                 "c.leading_dimension is 1");
  ExpectRejected([](GemmDesc& d) { d.b.data = nullptr; }, kCode,
                 "b.data is null");
  ExpectRejected(
      [](GemmDesc& d) { d.c.data = static_cast<char*>(d.c.data) + 2; }, kCode,
      "expected a multiple of 4");
  ExpectRejected([](GemmDesc& d) { d.batch_count = 2; }, kCode,
                 "c.batch_stride is 0");
  ExpectRejected([](GemmDesc& d) { d.c.data = const_cast<void*>(d.b.data); },
                 kCode, "overlaps b");
}

TEST_F(GemmTest, RejectsOperandsPastTheirBuffers) {
  constexpr Code kCode = Code::kOutOfRange;
  // One allocation, so that an operand that is too long overlaps no other.
  const Buffer buffer = device().Allocate(1024);
  GemmDesc inside = desc_;
  inside.a.data = inside.b.data = inside.c.data = buffer.data();
  std::byte* const end = buffer.data() + buffer.size();
  GemmDesc desc = inside;
  desc.c.data = end - 12;
  ExpectRejected(desc, kCode,
                 "c spans 16 bytes from offset 1012 of an allocation of 1024");
  inside.c.data = buffer.data() + 256;
  desc = inside;
  desc.a = {.data = end - 24, .leading_dimension = 4};
  ExpectRejected(desc, kCode, "a spans 28 bytes");
  desc = inside;
  desc.batch_count = 2;
  desc.c.batch_stride = 4;
  desc.b = {.data = end - 24, .batch_stride = 1};
  ExpectRejected(desc, kCode, "b spans 28 bytes");
}

TEST_F(GemmTest, RejectsSizesThatWouldWrap) {
  constexpr std::string_view kText = "exceeds the address space";
  for (const size_t size : {SIZE_MAX, size_t{1} << 63, (size_t{1} << 62) + 1}) {
    for (size_t GemmDesc::* field :
         {&GemmDesc::m, &GemmDesc::n, &GemmDesc::k}) {
      GemmDesc desc = desc_;
      desc.*field = size;
      ExpectRejected(desc, Code::kOutOfRange, kText);
    }
    GemmDesc desc = desc_;
    desc.b.leading_dimension = size;
    ExpectRejected(desc, Code::kOutOfRange, kText);
    desc = desc_;
    desc.batch_count = 5;
    desc.c.batch_stride = size;
    ExpectRejected(desc, Code::kOutOfRange, kText);
  }
}

TEST_F(GemmTest, RejectsExactlyTheOutputsThatOverlap) {
  const Buffer buffer = device().Allocate(4096);
  const CommandList list = device().CreateCommandList();
  std::mt19937 random(1);
  size_t accepted_count = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    GemmDesc desc = {.m = 1 + random() % 4,
                     .n = 1 + random() % 2,
                     .k = 1 + random() % 3,
                     .batch_count = 1 + random() % 3,
                     .b = {b_.data()}};
    // Chooses the layout of `operand`, and returns the indices of its elements.
    const auto choose_layout = [&](auto& operand, size_t column_count) {
      const size_t first = random() % 24;
      operand.data = buffer.data() + first * sizeof(float);
      operand.leading_dimension = column_count + random() % 10;
      operand.batch_stride = random() % 20;
      std::set<size_t> indices;
      for (size_t i = 0; i < desc.batch_count * desc.m * column_count; ++i) {
        indices.insert(first + i % column_count +
                       i / column_count % desc.m * operand.leading_dimension +
                       i / column_count / desc.m * operand.batch_stride);
      }
      return indices;
    };
    std::set<size_t> indices = choose_layout(desc.a, desc.k);
    const size_t disjoint_count =
        indices.size() + desc.batch_count * desc.m * desc.n;
    indices.merge(choose_layout(desc.c, desc.n));
    const Code code =
        accel_gemm_record(builtin_.handle(), list.handle(), &desc, nullptr);
    ASSERT_EQ(code, indices.size() == disjoint_count ? Code::kOk
                                                     : Code::kInvalidArgument)
        << "trial " << trial;
    accepted_count += code == Code::kOk;
  }
  EXPECT_GT(accepted_count, 500);
  EXPECT_LT(accepted_count, 1500);
}

// Returns a product whose `a` and `c` are disjoint columns of `data`.
GemmDesc MakeInterleavedProduct(void* data, size_t row_count, const void* b) {
  return {.m = row_count,
          .n = 1,
          .k = 1,
          .a = {.data = static_cast<float*>(data) + 1, .leading_dimension = 2},
          .b = {b},
          .c = {.data = data, .leading_dimension = 2}};
}

TEST_F(GemmTest, ChecksBoundsBeforeOverlap) {
  constexpr size_t kRowCount = size_t{1} << 40;
  ExpectRejected(MakeInterleavedProduct(c_.data(), kRowCount, b_.data()),
                 Code::kOutOfRange, "a spans");
  if (device().info().kind != DeviceKind::kCpu) return;
  float pageable[2] = {};
  ExpectRejected(MakeInterleavedProduct(pageable, kRowCount, b_.data()),
                 Code::kOutOfRange, "unmapped page");
}

TEST_F(GemmTest, LimitsOverlapTestOnlyForDifferentStrides) {
  if (device().info().kind != DeviceKind::kCpu) {
    GTEST_SKIP() << "needs pageable operands";
  }
  constexpr size_t kRowCount = size_t{1} << 25;
  constexpr size_t kSize = kRowCount * 4 * sizeof(float);
  // No product runs, so no page is touched.
  void* const data =
      mmap(nullptr, kSize, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(data, MAP_FAILED);
  GemmDesc desc = MakeInterleavedProduct(data, kRowCount, b_.data());
  EXPECT_NO_THROW(builtin_.Record(device().CreateCommandList(), desc));
  desc.a.leading_dimension = 4;
  EXPECT_ERROR(builtin_.Record(device().CreateCommandList(), desc),
               Code::kInvalidArgument, "limit of 16777216 comparisons");
  munmap(data, kSize);
}

TEST_F(GemmTest, RespectsMappings) {
  if (!device().info().virtual_memory) {
    GTEST_SKIP() << "the device has no virtual memory";
  }
  const size_t granule = device().info().granularity;
  const AddressRange range = device().Reserve(2 * granule);
  range.Commit(0, granule);
  stream_.Copy(range.data(), a_.data(), a_.size());
  GemmDesc desc = desc_;
  desc.a.data = range.data() + granule - 8;
  ExpectRejected(desc, Code::kOutOfRange, "nothing mapped");

  range.SetAccess(0, granule, {{device().location(), Access::kRead}});
  desc = desc_;
  desc.c.data = range.data();
  ExpectRejected(desc, Code::kPermissionDenied, "c: ");
  desc = desc_;
  desc.a.data = range.data();
  range.SetAccess(0, granule, {{device().location(), Access::kNone}});
  ExpectRejected(desc, Code::kPermissionDenied, "a: ");
  range.SetAccess(0, granule, {{device().location(), Access::kRead}});
  gemm_.Enqueue(stream_, desc);
  EXPECT_EQ(ReadOutput(), product_);
}

TEST_F(GemmTest, AcceptsPageableMemoryOnlyOnCpu) {
  const float values[] = {1, 2, 3, 4, 5, 6};
  GemmDesc desc = desc_;
  desc.a.data = values;
  if (device().info().kind != DeviceKind::kCpu) {
    return ExpectRejected(desc, Code::kInvalidArgument, "pageable");
  }
  gemm_.Enqueue(stream_, desc);
  EXPECT_EQ(ReadOutput(), product_);
}

TEST_F(GemmTest, RejectsObjectsOfAnotherDevice) {
  if (!other_device()) GTEST_SKIP() << "needs two devices";
  const std::string id = other_device().info().id();
  EXPECT_ERROR(gemm_.Enqueue(other_device().CreateStream(), desc_),
               Code::kInvalidArgument, id);
  EXPECT_ERROR(gemm_.Record(other_device().CreateCommandList(), desc_),
               Code::kInvalidArgument, id);
  const Buffer buffer = other_device().Allocate(a_.size());
  GemmDesc desc = desc_;
  desc.a.data = buffer.data();
  ExpectRejected(desc, Code::kInvalidArgument, "memory of another device");
}

TEST_F(GemmTest, RejectsInvalidHandles) {
  EXPECT_ERROR(Gemm().Enqueue(stream_, desc_), Code::kInvalidArgument,
               "Enqueue: gemm is null");
  EXPECT_ERROR(gemm_.Enqueue(Stream(), desc_), Code::kInvalidArgument);
  EXPECT_ERROR(gemm_.Record(CommandList(), desc_), Code::kInvalidArgument);
  EXPECT_ERROR(Gemm{Device()}, Code::kInvalidArgument);
  EXPECT_EQ(accel_gemm_enqueue(gemm_.handle(), stream_.handle(), nullptr),
            Code::kInvalidArgument);
  EXPECT_STREQ(accel_gemm_last_error(), "accel_gemm_enqueue: desc is null");
}

TEST_F(GemmTest, DeferredAndRecordedProductsOutliveGemm) {
  const Semaphore blocker = BlockStream(stream_);
  const CommandList list = device().CreateCommandList();
  GemmDesc accumulate = desc_;
  accumulate.beta = 1;
  accel_gemm destroyed = nullptr;
  {
    const Gemm gemm(device());
    destroyed = gemm.handle();
    stream_.Memset({.dst = c_.data(), .width = c_.size()});
    gemm.Enqueue(stream_, accumulate);
    gemm.Record(list, accumulate);
  }
  EXPECT_EQ(accel_gemm_destroy(destroyed), Code::kInvalidArgument);
  const Graph graph = list.Compile();
  stream_.Submit(graph);
  stream_.Submit(graph);
  blocker.Signal(1);
  EXPECT_EQ(ReadOutput(), (Floats{66, 84, 147, 192}));
}

TEST_F(GemmTest, RecordDeclaresReadsAndWrites) {
  const Buffer other = device().Allocate(c_.size());
  GemmDesc independent = desc_;
  independent.c.data = other.data();
  const CommandList list = device().CreateCommandList();
  EXPECT_EQ(builtin_.Record(list, desc_), 0);
  EXPECT_EQ(builtin_.Record(list, independent), 1);
  EXPECT_EQ(list.Compile().GetInfo().edges, 0);
  list.Memset({.dst = a_.data(), .width = a_.size()});
  const Graph graph = list.Compile();
  EXPECT_EQ(graph.GetInfo().edges, 2);
  stream_.Submit(graph);
  EXPECT_EQ(ReadOutput(), product_);
}

TEST_F(GemmTest, ThreadsShareOneGemm) {
  stream_.Synchronize();
  std::jthread threads[4];
  for (std::jthread& thread : threads) {
    thread = std::jthread([this] {
      const Stream stream = device().CreateStream();
      const Buffer output = stream.Allocate(c_.size());
      GemmDesc desc = desc_;
      desc.c.data = output.data();
      for (int step = 0; step < 10; ++step, desc.beta = 1) {
        gemm_.Enqueue(stream, desc);
      }
      Floats result(4);
      stream.Copy(result.data(), output.data(), output.size());
      EXPECT_EQ(result, (Floats{220, 280, 490, 640}));
    });
  }
}

TEST(SetLayoutTest, FindsContiguousAxis) {
  GemmInput input;
  ASSERT_TRUE(SetLayout(input, {3, 1}, {4, 5}, {2, 20}));
  EXPECT_TRUE(input.transposed);
  EXPECT_EQ(input.leading_dimension, 5);
  EXPECT_EQ(input.batch_stride, 20);
  ASSERT_TRUE(SetLayout(input, {3, 7}, {1, -2}));
  EXPECT_FALSE(input.transposed);
  EXPECT_EQ(input.leading_dimension, 7);
  EXPECT_FALSE(SetLayout(input, {3, 8}, {4, 2}));
  EXPECT_FALSE(SetLayout(input, {3, 0}, {4, 1}));
  EXPECT_FALSE(SetLayout(input, {3, 4}, {4, 1}, {2, -12}));
}

TEST(SetLayoutTest, AcceptsAnyStridesForEmptyBatch) {
  GemmInput input;
  ASSERT_TRUE(SetLayout(input, {3, 8}, {4, 2}, {0, 24}));
  EXPECT_EQ(input.leading_dimension, 0);
}

}  // namespace
}  // namespace accel::conformance
