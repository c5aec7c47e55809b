// The math headers beside the standard library's, and the instructions that
// they give.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <cstring>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "accel/compiler/compiler.h"

namespace accel::compiler {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;

// Returns the image from each of the target's compilers.
std::vector<std::string> CompileWithEachTool(const char* target_name,
                                             const char* text) {
  const Target target = ParseTarget(target_name).value();
  std::vector<std::string> images;
  for (const Tool& tool : FindTools(target).value()) {
    const auto compiled = Compile({.text = text}, target, {&tool, 1});
    EXPECT_TRUE(compiled.ok()) << tool.path << ": " << compiled.status();
    images.push_back(compiled.ok() ? compiled->image : "");
  }
  return images;
}

TEST(MathTargetsTest, MathCoexistsWithTheStandardLibrary) {
  constexpr char kText[] = R"(
    #include <cuda_fp8.h>
    #include <math.h>
    #include <algorithm>
    #include <complex>
    #include <cstdlib>
    __host__ __device__ float Mix(float x, int n) {
      return sin(x) + std::cos(x) + rsqrtf(x) + max(n, 2) + abs(n) + isnan(x);
    }
    __global__ void qualified(float* f, int* i) {
      static_assert(sizeof(std::pow(*f, 2)) == 8 && sizeof(std::sin(*f)) == 4);
      f[0] = std::sqrt(f[1]) + std::erf(f[2]) + std::abs(f[3]) + std::log2(i[0]) +
             std::frexp(f[4], i) + ::isnan(f[5]) + std::isinf(f[6]) +
             __builtin_sinf(f[7]) + std::abs(std::exp(std::complex(f[8], f[9])));
    }
    using namespace std;
    __global__ void unqualified(float* f, int* i, size_t n) {
      f[0] = min(f[1], f[2]) + max(f[3], 0.0) + min(n, i[0]) + Mix(f[4], i[1]);
    }
    int main(int count, char**) {
      const half h = __float2half(count) * half(2.0);
      return min(count, 2) + max(count, 2u) + rsqrt(2.0) + Mix(h, count) +
             make_float4(0, 1, 2, 3).w + float(__nv_fp8_e4m3(h));
    })";
  for (const char* name : {"sm_90", "gfx942", "spirv", "x86-64"}) {
    const Target target = ParseTarget(name).value();
    const auto compiled =
        Compile({.text = kText}, target, FindTools(target).value());
    EXPECT_TRUE(compiled.ok()) << name << ": " << compiled.status();
  }
}

constexpr char kNativeText[] = R"(
  #include <cuda_fp16.h>
  __global__ void k(half2* h, float* f, int* i) {
    h[0] = __hfma2(h[1], h[2], h[3]);
    atomicAdd(f, __sinf(f[1]));
    i[0] = __dp4a(i[1] & 0x0F0F0F0F, __ldg(i + 2), i[3]);
  })";

TEST(MathTargetsTest, NvidiaUsesItsInstructions) {
  for (const std::string& ptx :
       CompileWithEachTool("compute_80", kNativeText)) {
    EXPECT_THAT(ptx, AllOf(HasSubstr("fma.rn.f16x2"), HasSubstr("sin.approx"),
                           HasSubstr(".add.f32"), HasSubstr("dp4a.s32.s32"),
                           HasSubstr("ld.global.nc")));
  }
}

TEST(MathTargetsTest, SpirvUsesItsInstructions) {
  const std::string image = CompileWithEachTool("spirv", kNativeText).at(0);
  std::vector<uint32_t> words(image.size() / 4);
  std::memcpy(words.data(), image.data(), image.size());
  constexpr uint32_t kOpExtInst = 12;
  std::set<uint32_t> opcodes;
  std::set<uint32_t> extended;
  for (size_t i = 5; i < words.size(); i += words[i] >> 16) {
    opcodes.insert(words[i] & 0xFFFF);
    if ((words[i] & 0xFFFF) == kOpExtInst) extended.insert(words[i + 4]);
  }
  constexpr uint32_t kOpSDot = 4450;
  constexpr uint32_t kOpAtomicFAdd = 6035;
  EXPECT_THAT(opcodes, IsSupersetOf({kOpSDot, kOpAtomicFAdd}));
  constexpr uint32_t kFma = 26;
  constexpr uint32_t kNativeSin = 92;
  EXPECT_THAT(extended, testing::ElementsAre(kFma, kNativeSin));
}

}  // namespace
}  // namespace accel::compiler
