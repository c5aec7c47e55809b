// Compiles the sources of this directory for targets that need no device.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "accel/compiler/compiler.h"
#include "accel/compiler/dialect.h"
#include "tests/conformance/libraries/sources.h"

namespace accel::compiler {
namespace {

using ::accel::kernel_tests::GetLibrarySource;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

absl::StatusOr<Compiled> CompileText(const char* target_name,
                                     const std::string& text,
                                     std::vector<std::string> flags = {}) {
  const Target target = ParseTarget(target_name).value();
  return Compile({.text = text, .flags = std::move(flags)}, target,
                 FindTools(target).value());
}

TEST(HostedModeTest, KeepsKernelsThatOnlyLaunchesInstantiate) {
  for (const char* target : {"sm_90", "gfx942", "spirv", "x86-64"}) {
    const auto compiled = CompileText(target, GetLibrarySource("program.cu"));
    ASSERT_TRUE(compiled.ok()) << compiled.status();
    EXPECT_THAT(compiled->image,
                AllOf(HasSubstr("6OffsetIfE"), HasSubstr("6OffsetIiE")))
        << target;
  }
}

TEST(HostedModeTest, ParsesAllHeadersTogether) {
  std::string text = "#include <vector>\n";
  for (const Header& header : DialectHeaders()) {
    if (!header.name.starts_with("accel/dialect/")) {
      text += "#include <" + header.name + ">\n";
    }
  }
  const auto compiled =
      CompileText("gfx1100", text + "__global__ void k() {}", {"-std=c++17"});
  EXPECT_TRUE(compiled.ok()) << compiled.status();
}

TEST(HostedModeTest, AssertFollowsNdebugWithoutAnInclude) {
  constexpr char kText[] =
      "#include <new>\n__global__ void k(int n) { assert(n > 0); }";
  EXPECT_THAT(CompileText("compute_80", kText).value().image,
              HasSubstr("__assertfail"));
  EXPECT_THAT(CompileText("compute_80", kText, {"-DNDEBUG"}).value().image,
              Not(HasSubstr("__assertfail")));
}

TEST(LibraryTargetsTest, NvidiaUsesItsMatrixAndTextureUnits) {
  for (const auto& [name, instruction] :
       {std::pair("matrices.cu", "wmma.mma.sync"),
        std::pair("textures.cu", "tex.2d.v4.f32")}) {
    const auto ptx = CompileText("compute_80", GetLibrarySource(name));
    ASSERT_TRUE(ptx.ok()) << ptx.status();
    EXPECT_THAT(ptx->image, HasSubstr(instruction));
  }
}

TEST(LibraryTargetsTest, NvidiaCopiesAsynchronouslyInEachSpelling) {
  for (const char* name : {"copies.cu", "program.cu"}) {
    const auto ptx = CompileText("compute_80", GetLibrarySource(name));
    ASSERT_TRUE(ptx.ok()) << ptx.status();
    EXPECT_THAT(ptx->image, AllOf(HasSubstr("cp.async.ca.shared.global"),
                                  HasSubstr("cp.async.wait_group")));
  }
}

TEST(LibraryTargetsTest, LogNamesScalarMatrixProducts) {
  constexpr char kText[] = R"(#include <mma.h>
      using namespace nvcuda::wmma;
      __global__ void k(fragment<accumulator, 16, 16, 16, float>* c,
                        fragment<matrix_a, 16, 16, 16, half, row_major> a,
                        fragment<matrix_b, 16, 16, 16, half, row_major> b) {
        mma_sync(*c, a, b, *c);
      })";
  const auto names_fallback = HasSubstr("mma_sync uses scalar arithmetic");
  EXPECT_THAT(CompileText("gfx1030", kText).value().log,
              AllOf(names_fallback, HasSubstr(":6:")));
  EXPECT_THAT(CompileText("compute_75", kText).value().log, names_fallback);
  EXPECT_THAT(CompileText("gfx1100", kText).value().log, Not(names_fallback));
}

// The HIP plugin gives a module with this symbol warps of 32.
TEST(LibraryTargetsTest, OnlyCudaSpellingNarrowsTheWarpsOfAmd) {
  const auto narrows = HasSubstr("__accel_warps_of_32");
  const std::string text = GetLibrarySource("collectives.cu");
  EXPECT_THAT(CompileText("gfx942", text).value().image, narrows);
  EXPECT_THAT(CompileText("gfx942", text, {"-DHIP_SPELLING"}).value().image,
              Not(narrows));
}

TEST(LibraryTargetsTest, ClangCompilesLaunchControlForNvidia) {
  // NVRTC rejects the host header.
  const auto ptx = CompileText("compute_90", R"(
      #include <vector>
      #include <cooperative_groups.h>
      __global__ void k(int** pointer) {
        cudaGridDependencySynchronize();
        cooperative_groups::this_grid().sync();
        const auto cluster = cooperative_groups::this_cluster();
        cluster.sync();
        *pointer = cluster.map_shared_rank(*pointer, cluster.block_rank());
      })");
  ASSERT_TRUE(ptx.ok()) << ptx.status();
  EXPECT_THAT(ptx->image,
              AllOf(HasSubstr("griddepcontrol.wait"), HasSubstr("%envreg1"),
                    HasSubstr("barrier.cluster.wait"), HasSubstr("mapa")));
}

}  // namespace
}  // namespace accel::compiler
