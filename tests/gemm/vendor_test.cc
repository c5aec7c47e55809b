// The choice of a vendor's library. The test rules set BLAS_VARIABLE to the
// name of the variable that selects one.

#include <dlfcn.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "accel/gemm.hpp"
#include "gtest/gtest.h"
#include "tests/gemm/fixture.h"

namespace accel::conformance {
namespace {

// Sets an environment variable until it is destroyed.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value) : name_(name) {
    if (const char* previous = std::getenv(name)) previous_ = previous;
    setenv(name, value.c_str(), 1);
  }
  ~ScopedVariable() { setenv(name_, previous_.c_str(), 1); }

 private:
  const char* const name_;
  std::string previous_;
};

class VendorTest : public GemmFixture {
 protected:
  // Calls the function `name` of fake_blas.cc.
  template <typename Result = void, typename... Args>
  Result CallFake(const char* name, Args... args) const {
    void* const library = dlopen(std::getenv(variable_), RTLD_NOW);
    return reinterpret_cast<Result (*)(Args...)>(dlsym(library, name))(args...);
  }

  // Returns the number of products that fake_blas.cc has computed.
  int CountCalls() const { return CallFake<int>("CountFakeCalls"); }

  // Returns the number of live handles, after pending destructions.
  int CountHandles() const {
    device().Synchronize();
    return CallFake<int>("CountFakeHandles");
  }

  // Returns 3 * 3, as computed by `gemm_` on `stream`.
  float ComputeSquare(const Stream& stream) const {
    const Buffer input = UploadFloats({3});
    const Buffer output = UploadFloats({0});
    stream_.Synchronize();
    gemm_.Enqueue(stream, {.m = 1,
                           .n = 1,
                           .k = 1,
                           .a = {input.data()},
                           .b = {input.data()},
                           .c = {output.data()}});
    stream.Synchronize();
    return DownloadAs<float>(output.data(), 1)[0];
  }

  const char* const variable_ = std::getenv("BLAS_VARIABLE");
};

TEST_F(VendorTest, CallsLibraryUnlessBuiltinOnly) {
  EXPECT_EQ(gemm_.GetVendorLibrary(), std::getenv(variable_));
  EXPECT_EQ(builtin_.GetVendorLibrary(), "");
  const Buffer input = UploadFloats({3});
  const Buffer output = device().Allocate(sizeof(float));
  const int call_count = CountCalls();
  for (const Gemm& gemm : {gemm_, builtin_}) {
    gemm.Enqueue(stream_, {.m = 1,
                           .n = 1,
                           .k = 1,
                           .a = {input.data()},
                           .b = {input.data()},
                           .c = {output.data()}});
    EXPECT_EQ(DownloadAs<float>(output.data(), 1)[0], 9);
    EXPECT_EQ(CountCalls(), call_count + 1);
  }
  const ScopedVariable builtin_only("ACCEL_GEMM_BUILTIN_ONLY", "1");
  EXPECT_EQ(Gemm(device()).GetVendorLibrary(), "");
}

TEST_F(VendorTest, CallsLibraryOnlyForSupportedIntegerLayout) {
  if (device().info().backend == "cpu") GTEST_SKIP() << "CBLAS has no int8";
  const Buffer input = Upload(Bytes(16 * 32, 2));
  const Buffer output = device().Allocate(16 * 16 * sizeof(int32_t));
  const int call_count = CountCalls();
  for (const bool is_b_transposed : {true, false}) {
    gemm_.Enqueue(stream_,
                  {.m = 16,
                   .n = 16,
                   .k = 32,
                   .a = {input.data(), ElementType::kInt8},
                   .b = {input.data(), ElementType::kInt8, is_b_transposed},
                   .c = {output.data(), ElementType::kInt32}});
    EXPECT_EQ(DownloadAs<int32_t>(output.data(), 256), std::vector(256, 128));
    EXPECT_EQ(CountCalls(), call_count + 1);
  }
}

TEST_F(VendorTest, SkipsLibraryForIntegersThatAreScaledOrMayOverflow) {
  constexpr size_t kDepth = 131072;
  const Buffer input = Upload(Bytes(16 * kDepth, 2));
  const Buffer output = device().Allocate(16 * 16 * sizeof(int32_t));
  const GemmDesc supported = {.m = 16,
                              .n = 16,
                              .k = 32,
                              .a = {input.data(), ElementType::kInt8},
                              .b = {input.data(), ElementType::kInt8, true},
                              .c = {output.data(), ElementType::kInt32}};
  std::vector<GemmDesc> descs(3, supported);
  descs[0].alpha = -3;
  descs[1].beta = 1;
  descs[2].k = kDepth;
  const int call_count = CountCalls();
  for (const GemmDesc& desc : descs) gemm_.Enqueue(stream_, desc);
  stream_.Synchronize();
  EXPECT_EQ(CountCalls(), call_count);
}

TEST_F(VendorTest, DestructionDoesNotWaitForLibrary) {
  if (device().info().backend == "cpu") GTEST_SKIP() << "CBLAS has no handles";
  const int handle_count = CountHandles();
  Gemm gemm(device());
  CallFake("SetFakeDestroyBlocked", true);
  gemm = Gemm();
  EXPECT_EQ(CallFake<int>("CountFakeHandles"), handle_count + 1);
  CallFake("SetFakeDestroyBlocked", false);
  EXPECT_EQ(CountHandles(), handle_count);
}

TEST_F(VendorTest, LimitsHandleCount) {
  if (device().info().backend == "cpu") GTEST_SKIP() << "CBLAS has no handles";
  std::vector<Stream> streams(24);
  for (Stream& stream : streams) {
    stream = device().CreateStream();
    EXPECT_EQ(ComputeSquare(stream), 9);
  }
  EXPECT_LE(CountHandles(), 16);
}

TEST_F(VendorTest, RetriesOnceWhenLibraryIsOutOfMemory) {
  if (device().info().backend == "cpu") GTEST_SKIP() << "CBLAS has no status";
  CallFake("FailFakeAllocations", 1);
  EXPECT_NE(Gemm(device()).GetVendorLibrary(), "");
  CallFake("FailFakeAllocations", 2);
  EXPECT_ERROR(Gemm{device()}, Code::kResourceExhausted, "FAKE_STATUS");
  CallFake("FailFakeAllocations", 2);
  EXPECT_ERROR(ComputeSquare(stream_), Code::kResourceExhausted, "FAKE_STATUS");
  CallFake("FailFakeAllocations", 1);
  EXPECT_EQ(ComputeSquare(stream_), 9);
}

TEST_F(VendorTest, CreateReportsUnusableLibrary) {
  for (const char* library : {"libabsent.so", "libm.so.6"}) {
    const ScopedVariable chosen(variable_, library);
    EXPECT_ERROR(Gemm{device()}, Code::kFailedPrecondition, variable_);
  }
}

TEST_F(VendorTest, CreateRejectsRocblasWithoutKernels) {
  if (device().info().backend != "hip") GTEST_SKIP() << "needs a HIP device";
  const std::string directory = testing::TempDir() + "/other_gpus";
  std::filesystem::create_directories(directory);
  std::ofstream(directory + "/TensileLibrary_lazy_gfx906.dat").close();
  const ScopedVariable kernels("ROCBLAS_TENSILE_LIBPATH", directory);
  EXPECT_ERROR(Gemm{device()}, Code::kFailedPrecondition,
               "rocBLAS has no kernels for gfx1100");
}

}  // namespace
}  // namespace accel::conformance
