// Compiles with the pinned compilers, and checks the metadata.

#include "accel/image/metadata.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "accel/c/module_types.h"
#include "accel/compiler/compiler.h"
#include "accel/compiler/target.h"
#include "accel/compiler/toolchain.h"
#include "accel/image/cubin.h"
#include "accel/image/kernel_names.h"

namespace accel::compiler {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::IsSupersetOf;
using ::testing::Pair;

// Compiles `text` for `target_name` with only the tool of `kind`.
Compiled CompileWith(Tool::Kind kind, const char* target_name,
                     const char* text) {
  const Target target = ParseTarget(target_name).value();
  std::vector<Tool> tools = FindTools(target).value();
  std::erase_if(tools, [&](const Tool& tool) { return tool.kind != kind; });
  return Compile({.text = text}, target, tools).value();
}

constexpr char kStaticVariables[] = R"(
    static __device__ int never_written = 1;
    static __constant__ float table[4];
    namespace { __device__ char never_read; }
    __device__ const int folded[] = {1, 2};
    __global__ void k(float* out, int i) {
      static int calls;
      never_read = ++calls;
      *out = never_written + table[i] + folded[i];
    })";

class TargetMetadataTest : public testing::TestWithParam<const char*> {};

TEST_P(TargetMetadataTest, StaticVariablesAreExported) {
  const Compiled compiled =
      CompileWith(Tool::Kind::kClang, GetParam(), kStaticVariables);
  const std::vector<std::string> symbols = {"_ZL13never_written", "_ZL5table",
                                            "_ZN12_GLOBAL__N_110never_readE"};
  EXPECT_THAT(ParseMetadata(compiled.metadata).value().variables,
              ElementsAre(Pair(symbols[0], FieldsAre("never_written", 4)),
                          Pair(symbols[1], FieldsAre("table", 16)),
                          Pair(symbols[2], testing::_)));
  EXPECT_THAT(ListVariables(compiled.image), IsSupersetOf(symbols));
}

TEST_P(TargetMetadataTest, PointerAccessAndSharedMemoryFollowCalls) {
  const Compiled compiled = CompileWith(Tool::Kind::kClang, GetParam(), R"(
      __device__ int* saved;
      __device__ int Exchange(const int* in) {
        __shared__ int tile[8];
        tile[threadIdx.x] = *in;
        __syncthreads();
        return tile[0];
      }
      extern "C" __global__ void other() {}
      extern "C" __global__ void k(int* in, int* out, int* stored) {
        out[1] = Exchange(in);
        saved = stored;
      })");
  const ModuleMetadata metadata = ParseMetadata(compiled.metadata).value();
  EXPECT_EQ(metadata.kernels.at("other").static_shared_memory, 0);
  EXPECT_EQ(metadata.kernels.at("k").static_shared_memory, 32);
  std::vector<std::vector<bool>> accesses;
  for (const ParameterMetadata& each : metadata.kernels.at("k").parameters) {
    accesses.push_back({each.may_read, each.may_write, each.may_escape});
  }
  EXPECT_THAT(accesses, ElementsAre(ElementsAre(true, false, false),
                                    ElementsAre(false, true, false),
                                    ElementsAre(true, true, true)));
}

INSTANTIATE_TEST_SUITE_P(, TargetMetadataTest,
                         testing::Values("sm_90", "gfx942", "spirv", "x86-64"));

TEST(MetadataTest, NvrtcAloneReportsTheTypesOfExternCKernels) {
  const Compiled compiled = CompileWith(Tool::Kind::kNvrtc, "sm_90", R"(
      typedef float real_t;
      extern "C" __global__ void __launch_bounds__(32)
      k(const real_t* in, real_t scale) {})");
  const ModuleMetadata metadata = ParseMetadata(compiled.metadata).value();
  const std::vector<ParameterMetadata>& parameters =
      metadata.kernels.at("k").parameters;
  ASSERT_EQ(parameters.size(), 2);
  EXPECT_EQ(parameters[0].type_name, "const float*");
  EXPECT_EQ(parameters[1].kind, ACCEL_VALUE_FLOAT);
  EXPECT_THAT(ListKernels(compiled.image).value(), ElementsAre("k"));
}

TEST(MetadataTest, StaticVariablesSurviveWhereNvrtcIsPreferred) {
  const Target target = ParseTarget("sm_90").value();
  const Compiled compiled =
      Compile({.text = kStaticVariables}, target, FindTools(target).value())
          .value();
  EXPECT_THAT(ListVariables(compiled.image),
              IsSupersetOf({"_ZL13never_written", "_ZL5table"}));
}

TEST(MetadataTest, CubinRecordsRegistersAndStack) {
  const Compiled compiled = CompileWith(Tool::Kind::kNvrtc, "sm_90", R"(
      extern "C" __global__ void flat(int* out) { *out = 1; }
      extern "C" __global__ void indexed(int* out) {
        int values[256] = {};
        for (int i = 0; i < out[0]; ++i) values[out[i]] += i;
        *out = values[out[1]];
      })");
  const auto functions = ReadCubinFunctions(compiled.image).value();
  EXPECT_GT(functions.at("flat").register_count, 0);
  EXPECT_EQ(functions.at("flat").stack_size, 0);
  EXPECT_GE(functions.at("indexed").stack_size, 1024);
}

}  // namespace
}  // namespace accel::compiler
