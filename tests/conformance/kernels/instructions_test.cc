// Counts the native instructions in the code of instructions.cu and
// matrix_instructions.cu, which needs no device.

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <format>
#include <fstream>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include "accel/image/bundle.h"
#include "gtest/gtest.h"
#include "tests/conformance/kernels/cuda_matrix_instructions_bundle.h"
#include "tests/conformance/kernels/instructions_bundle.h"
#include "tests/conformance/kernels/matrix_instructions_bundle.h"

namespace accel::kernel_tests {
namespace {

// Returns the part of `text` from `start` to the next `end`.
std::string FindSection(std::string_view text, const std::string& start,
                        std::string_view end) {
  text = text.substr(text.find(start));
  return std::string(text.substr(0, text.find(end)));
}

// Returns the disassembly of `kernel` for the first target of `bundle` whose
// name contains `target`.
std::string Disassemble(std::string_view bundle, std::string_view target,
                        std::string_view kernel) {
  const std::vector<BundleEntry> entries = ReadBundle(bundle).value();
  const std::string_view image =
      std::ranges::find_if(entries, [&](const BundleEntry& entry) {
        return entry.target.contains(target);
      })->image;
  if (target.starts_with("compute_")) {
    return FindSection(image, std::format(".entry {}(", kernel), "ret;");
  }
  const std::string path = testing::TempDir() + "/image";
  std::ofstream(path) << image;
  const bool is_spirv = target == "spirv" || target == "xmx";
  const std::string program =
      is_spirv ? std::getenv("SPIRV_DIS")
               : std::format("{} --disassemble-symbols={}",
                             std::getenv("LLVM_OBJDUMP"), kernel);
  const std::string command = std::format("{0} {1} >{1}.txt", program, path);
  // NOLINTNEXTLINE(bugprone-command-processor): the test makes each word.
  EXPECT_EQ(std::system(command.c_str()), 0);
  std::ifstream file(path + ".txt");
  std::string text(std::istreambuf_iterator<char>(file), {});
  if (!is_spirv) return text;
  return FindSection(text, std::format("%{} = OpFunction", kernel),
                     "OpFunctionEnd");
}

struct Expectation {
  const char* kernel;
  // A part of the instruction's text.
  std::string_view instruction;
  int count;
};

void ExpectCounts(std::string_view target,
                  const std::vector<Expectation>& expectations,
                  std::string_view bundle = GetInstructionsBundle()) {
  for (const auto& [kernel, instruction, expected_count] : expectations) {
    const std::string text = Disassemble(bundle, target, kernel);
    int count = 0;
    for (size_t i = 0; (i = text.find(instruction, i)) != text.npos; ++i) {
      ++count;
    }
    EXPECT_EQ(count, expected_count) << instruction << " in\n" << text;
  }
}

TEST(InstructionsTest, CdnaKernelsUseNativeInstructions) {
  ExpectCounts("gfx942", {{"quantized_matrix_vector", "v_dot4", 8},
                          {"half_convolution", "v_pk_fma_f16", 4},
                          {"vector_axpy", "global_load_dwordx4", 2},
                          {"vector_axpy", "v_pk_fma_f32", 2},
                          {"vector_axpy", "global_store_dwordx4", 1},
                          {"weighted_histogram", "ds_add_f32", 1},
                          {"weighted_histogram", "v_cvt_i32_f32", 1},
                          {"weighted_histogram", "v_cndmask", 0},
                          {"scatter_add", "global_atomic_add_f32", 1},
                          {"rotary_embedding", "v_sin_f32", 1},
                          {"rotary_embedding", "v_exp_f32", 1}});
}

TEST(InstructionsTest, RdnaKernelsUseNativeInstructions) {
  ExpectCounts("gfx1100", {{"quantized_matrix_vector", "v_dot4", 8},
                           {"half_convolution", "v_pk_fma_f16", 4},
                           {"vector_axpy", "global_load_b128", 2},
                           {"vector_axpy", "v_fma", 4},
                           {"vector_axpy", "global_store_b128", 1},
                           {"weighted_histogram", "ds_add_f32", 1},
                           {"rotary_embedding", "v_sin_f32", 1}});
}

TEST(InstructionsTest, SpirvKernelsUseNativeInstructions) {
  ExpectCounts("spirv", {{"quantized_matrix_vector", "OpSDot", 8},
                         {"half_convolution", "OpExtInst %half %1 fma", 8},
                         {"half_convolution", "OpFConvert", 0},
                         {"vector_axpy", "OpLoad %v4float", 2},
                         {"vector_axpy", " fma ", 4},
                         {"vector_axpy", "OpStore", 1},
                         {"weighted_histogram", "OpAtomicFAddEXT", 1},
                         {"scatter_add", "OpAtomicFAddEXT", 1},
                         {"rotary_embedding", "native_sin", 1},
                         {"rotary_embedding", "native_exp", 1}});
}

TEST(MatrixInstructionsTest, CdnaUsesOneMfmaForEachTile) {
  ExpectCounts("gfx90a",
               {{"halves", "v_mfma_f32_16x16x16f16", 1},
                {"bfloats", "v_mfma_f32_16x16x16bf16_1k", 1},
                {"bytes", "v_mfma_i32_16x16x16i8", 1},
                {"tf32", "v_mfma_f32_16x16x4f32", 2}},
               GetMatrixInstructionsBundle());
  ExpectCounts("gfx942",
               {{"halves", "v_mfma_f32_16x16x16_f16", 1},
                {"halves", "ds_read_b64", 2},
                {"bfloats", "v_mfma_f32_16x16x16_bf16", 1},
                {"bytes", "v_mfma_i32_16x16x32_i8", 1},
                {"tf32", "v_mfma_f32_16x16x8_xf32", 1}},
               GetMatrixInstructionsBundle());
}

TEST(MatrixInstructionsTest, CdnaUsesMfmaInWarpsOf32) {
  ExpectCounts("gfx942",
               {{"halves", "v_mfma_f32_4x4x4_16b_f16", 8},
                {"bfloats", "v_mfma_f32_4x4x4_16b_bf16", 8},
                {"bytes", "v_mfma_i32_4x4x4_16b_i8", 8},
                {"tf32", "v_mfma_f32_4x4x1_16b_f32", 16}},
               GetCudaMatrixInstructionsBundle());
}

TEST(MatrixInstructionsTest, RdnaUsesOneWmmaForEachTile) {
  for (const char* target : {"gfx1100", "gfx1200"}) {
    ExpectCounts(target,
                 {{"halves", "v_wmma_f32_16x16x16_f16", 1},
                  {"bfloats", "v_wmma_f32_16x16x16_bf16", 1},
                  {"bytes", "v_wmma_i32_16x16x16_iu8", 1}},
                 GetMatrixInstructionsBundle());
  }
}

TEST(MatrixInstructionsTest, NvidiaUsesTensorCoresAndAsynchronousCopies) {
  ExpectCounts("compute_80",
               {{"halves", "wmma.mma.sync", 1},
                {"halves", "m16n16k16.shared.f16", 2},
                {"halves", "m16n16k16.global.f32", 2},
                {"halves", "cp.async.cg.shared.global", 1},
                {"halves", "cp.async.commit_group", 1},
                {"halves", "cp.async.wait_group 0", 1},
                {"halves", "prefetch.global.L2", 1},
                {"bfloats", "wmma.mma.sync", 1},
                {"bytes", "wmma.mma.sync", 1},
                {"tf32", "wmma.mma.sync", 1}},
               GetMatrixInstructionsBundle());
}

TEST(MatrixInstructionsTest, OnlyTheXmxEntryHasIntelsInstruction) {
  constexpr char kInstruction[] = "OpSubgroupMatrixMultiplyAccumulateINTEL";
  ExpectCounts("xmx",
               {{"halves", kInstruction, 2},
                {"bfloats", kInstruction, 2},
                {"bytes", kInstruction, 2}},
               GetMatrixInstructionsBundle());
  ExpectCounts("spirv",
               {{"halves", kInstruction, 0}, {"halves", "prefetch", 1}},
               GetMatrixInstructionsBundle());
}

}  // namespace
}  // namespace accel::kernel_tests
