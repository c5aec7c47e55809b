// Tests the passes for SPIR-V and for inline PTX on small IR. The conformance
// suite executes their results.

#include <cstdint>
#include <format>
#include <memory>
#include <random>
#include <string>
#include <string_view>

#include "accel/compiler/passes/diagnostics.h"
#include "accel/compiler/passes/inline_ptx.h"
#include "accel/compiler/passes/instructions.h"
#include "accel/compiler/passes/ptx_parser.h"
#include "accel/compiler/passes/spirv_passes.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/SourceMgr.h"

namespace accel::passes {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class GpuPassesTest : public testing::Test {
 protected:
  GpuPassesTest() { CaptureDiagnostics(context_, log_stream_); }

  // Parses `text`, and returns its function @k.
  llvm::Function& Parse(const std::string& text) {
    llvm::SMDiagnostic error;
    module_ = llvm::parseAssemblyString(text, error, context_);
    if (module_ == nullptr) {
      llvm::reportFatalUsageError(error.getMessage() + "\n" + text);
    }
    return *module_->getFunction("k");
  }

  // Verifies the module, and returns its text.
  std::string Print() const {
    std::string text;
    llvm::raw_string_ostream stream(text);
    EXPECT_FALSE(llvm::verifyModule(*module_, &stream)) << text;
    stream << *module_;
    return text;
  }

  std::string log_;
  llvm::raw_string_ostream log_stream_{log_};
  llvm::LLVMContext context_;
  std::unique_ptr<llvm::Module> module_;
};

// Returns the i64 that `function`, which has one block, returns for
// `arguments`.
uint64_t Evaluate(llvm::Function& function,
                  llvm::ArrayRef<uint64_t> arguments) {
  llvm::DenseMap<const llvm::Value*, llvm::Constant*> values;
  for (const llvm::Argument& parameter : function.args()) {
    values[&parameter] = llvm::ConstantInt::get(
        parameter.getType(), arguments[parameter.getArgNo()]);
  }
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    llvm::SmallVector<llvm::Constant*> operands;
    for (llvm::Value* operand : instruction.operands()) {
      operands.push_back(
          values.lookup_or(operand, llvm::dyn_cast<llvm::Constant>(operand)));
    }
    if (instruction.isTerminator()) {
      return operands[0]->getUniqueInteger().getZExtValue();
    }
    values[&instruction] =
        operands.back()->getName().contains("u_mul_hi")
            ? llvm::ConstantInt::get(
                  instruction.getType(),
                  llvm::APIntOps::mulhu(operands[0]->getUniqueInteger(),
                                        operands[1]->getUniqueInteger()))
            : llvm::ConstantFoldInstOperands(&instruction, operands,
                                             function.getDataLayout());
  }
  return 0;
}

// Returns a function that computes %r of the type T, from %a, %b and %count,
// with `operation`. It returns the 64 bits of %r from the bit %shift on.
std::string FormatIntegerFunction(std::string operation, unsigned width) {
  std::string text = std::format(
      R"(define i64 @k(i64 %x, i64 %y, i64 %z, i64 %index, i64 %shift) {{
           %x1 = sext i64 %x to i128
           %y1 = zext i64 %y to i128
           %z1 = zext i64 %z to i128
           %y2 = shl i128 %y1, 64
           %a1 = xor i128 %y2, %z1
           %a = trunc i128 %a1 to T
           %b = trunc i128 %x1 to T
           %index1 = zext i64 %index to i128
           %count = trunc i128 %index1 to T
           {}
           %r1 = sext T %r to i128
           %shift1 = zext i64 %shift to i128
           %r2 = lshr i128 %r1, %shift1
           %r3 = trunc i128 %r2 to i64
           ret i64 %r3
         }})",
      operation);
  for (size_t i = 0; (i = text.find('T')) != text.npos;) {
    text.replace(i, 1, std::format("i{}", width));
  }
  return text;
}

TEST_F(GpuPassesTest, LegalizeIntegersKeepsResults) {
  std::mt19937_64 engine(1);
  for (const char* operation : {
           "%r = add T %a, %b",
           "%r = sub T %a, %b",
           "%r = mul T %a, %b",
           "%r = xor T %a, %b",
           "%r = shl T %a, %count",
           "%r = lshr T %a, %count",
           "%r = ashr T %a, %count",
           "%r = call T @llvm.smax(T %a, T %b)",
           "%r = call T @llvm.umin(T %a, T %b)",
           "%r = call T @llvm.abs(T %a, i1 false)",
           "%r = call T @llvm.uadd.sat(T %a, T %b)",
           "%r = call T @llvm.usub.sat(T %a, T %b)",
           "%r = call T @llvm.ctpop(T %a)",
           "%r = call T @llvm.ctlz(T %count, i1 false)",
           "%s = shl T %a, %count  %r = call T @llvm.cttz(T %s, i1 false)",
           "%r = call T @llvm.bitreverse(T %a)",
           "%r = call T @llvm.fshl(T %a, T %b, T 2)",
           "%r = call T @llvm.scmp(T %a, T %b)",
       }) {
    for (const unsigned width : {3, 24, 32, 33, 64, 65, 96, 127}) {
      const std::string text = FormatIntegerFunction(operation, width);
      llvm::Function& original = Parse(text);
      const std::unique_ptr<llvm::Module> original_module = std::move(module_);
      llvm::Function& legalized = Parse(text);
      spirv::LegalizeInstructions(legalized);
      spirv::LegalizeIntegers(legalized);
      ASSERT_THAT(Print(), Not(HasSubstr(" i128"))) << log_;
      for (int i = 0; i < 20; ++i) {
        const uint64_t arguments[] = {engine(), engine(), engine(),
                                      engine() % width, i % 2 * uint64_t{64}};
        ASSERT_EQ(Evaluate(legalized, arguments), Evaluate(original, arguments))
            << operation << " for i" << width;
      }
    }
  }
}

TEST_F(GpuPassesTest, LegalizeIntegersSplitsAccessesAndLoops) {
  spirv::LegalizeIntegers(Parse(R"(
      define void @k(ptr %p) {
        %first = load i72, ptr %p, align 8
        br label %loop
      loop:
        %x = phi i72 [%first, %0], [%next, %loop]
        %next = udiv i72 %x, %first
        %is_zero = icmp eq i72 %next, 0
        br i1 %is_zero, label %exit, label %loop
      exit:
        store i72 %x, ptr %p, align 8
        ret void
      })"));
  EXPECT_THAT(Print(),
              testing::AllOf(Not(HasSubstr("i72 %")), HasSubstr("load i8"),
                             HasSubstr("store i64")));
  EXPECT_EQ(log_, "");
}

TEST_F(GpuPassesTest, LegalizeInstructionsFusesOnlyWhereContractionIsAllowed) {
  spirv::LegalizeInstructions(Parse(R"(
      define float @k(float %a, float %b) {
        %rounded = fmul float %a, %a
        %sum = fadd contract float %rounded, %b
        %product = fmul contract float %sum, %b
        %difference = fsub contract float %a, %product
        ret float %difference
      })"));
  EXPECT_THAT(Print(), testing::AllOf(
                           HasSubstr("fadd contract float %rounded"),
                           HasSubstr("%1 = fneg float %sum"),
                           HasSubstr("fma.f32(float %1, float %b, float %a)")));
}

TEST_F(GpuPassesTest, LegalizeInstructionsNamesWhatItCannotTranslate) {
  spirv::LegalizeInstructions(Parse(R"(
      define ptr @k() {
        %address = call ptr @llvm.returnaddress(i32 0)
        ret ptr %address
      })"));
  EXPECT_EQ(log_, "k: error: SPIR-V does not support llvm.returnaddress\n");
}

TEST_F(GpuPassesTest, MakeBarriersUniformChangesOnlyKernelsWithDivergence) {
  const auto is_changed = [&](std::string_view index_function) {
    spirv::MakeBarriersUniform(Parse(std::format(
        R"(declare i64 @{0}(i32)
           declare void @_Z22__spirv_ControlBarrieriii(i32, i32, i32)
           define void @k(ptr addrspace(1) %limits) {{
             %index = call i64 @{0}(i32 0)
             %address = getelementptr i8, ptr addrspace(1) %limits, i64 %index
             %skips = load i1, ptr addrspace(1) %address
             br i1 %skips, label %exit, label %wait
           wait:
             call void @_Z22__spirv_ControlBarrieriii(i32 2, i32 2, i32 776)
             store i64 %index, ptr addrspace(1) %address
             br label %exit
           exit:
             ret void
           }})",
        index_function)));
    return Print().contains("@last_round");
  };
  EXPECT_FALSE(is_changed("_Z12get_group_idj"));
  EXPECT_EQ(log_, "");
  EXPECT_TRUE(is_changed("_Z12get_local_idj"));
  EXPECT_THAT(log_, HasSubstr("remark: some threads may skip the barrier"));
}

TEST_F(GpuPassesTest, LowerVolatileAccessesTreatsEachAddressSpace) {
  spirv::LowerVolatileAccesses(Parse(R"(
      define void @k(ptr addrspace(1) %global, ptr addrspace(3) %shared) {
        %flag = load volatile i32, ptr addrspace(1) %global
        store volatile i32 %flag, ptr addrspace(3) %shared
        ret void
      })"));
  EXPECT_THAT(Print(), testing::ContainsRegex(
                           "%global, align 4, !nontemporal !0\n *store [^\n]*\n"
                           "[^\n]*ControlBarrier...\\(i32 3,"));
}

TEST_F(GpuPassesTest, LowerPrintfConvertsTheFormatAndRejectsOtherStrings) {
  llvm::Function& kernel = Parse(R"(
      @format = constant [12 x i8] c"%lld %5s %s\00"
      @text = constant [3 x i8] c"1%\00"
      declare i32 @printf(ptr, ...)
      define void @k(i64 %number, ptr %string) {
        call i32 (ptr, ...) @printf(ptr @format, i64 %number, ptr @text, ptr @text)
        call i32 (ptr, ...) @printf(ptr @format, i64 %number, ptr @text, ptr %string)
        ret void
      })");
  spirv::PreparePrintf(*module_);
  spirv::LowerPrintf(kernel);
  EXPECT_THAT(
      Print(),
      HasSubstr(R"(addrspace(2) constant [15 x i8] c"%ld    1%% 1%%\00")"));
  EXPECT_THAT(log_, HasSubstr("error: SPIR-V supports only string literals"));
}

TEST(PtxParserTest, ParseStatementsSplitsGuardsModifiersAndOperands) {
  EXPECT_THAT(
      ptx::ParseStatements("$( .reg .pred p; // A comment; with a semicolon.\n"
                           "@!p ld.v2.u32 {$0, $1}, [$2 + 8]; $)"),
      ElementsAre(ptx::Statement{"", ".reg", {"pred"}, {{"p"}}},
                  ptx::Statement{
                      "!p", "ld", {"v2", "u32"}, {{"$0", "$1"}, {"$2", "8"}}}));
}

TEST_F(GpuPassesTest, LowerInlinePtxReportsUnknownOpcodesAndModifiers) {
  Parse(R"(
      define i32 @k(i32 %x) {
        %a = call i32 asm "add.u32 $0, $0, 1;", "=r,0"(i32 %x)
        %b = call i32 asm "add.sat.s32 $0, $1, 1;", "=r,r"(i32 %a)
        %c = call i32 asm "mov.u32 $0, %smid;", "=r"()
        %d = call i32 asm "v_mov_b32 $0, $1", "=v,v"(i32 %b)
        call void asm sideeffect "bar.sync 1, 64;", ""()
        ret i32 %d
      })");
  LowerInlinePtx(*module_, NativeAssembly::kKeep);
  ReportInlineAssembly(*module_);
  EXPECT_THAT(Print(), testing::AllOf(Not(HasSubstr("add.u32")),
                                      HasSubstr("v_mov_b32")));
  constexpr char kPrefix[] =
      "k: error: this target does not support the inline assembly ";
  EXPECT_EQ(log_, std::format("{0}'add.sat.s32'\n{0}'mov.u32'\n{0}'bar.sync'\n",
                              kPrefix));
}

}  // namespace
}  // namespace accel::passes
