// Tests the CPU's passes on small IR. backends/cpu/kernels/module_test.cc runs
// the code that they generate.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <memory>
#include <string>

#include "accel/compiler/passes/arithmetic.h"
#include "accel/compiler/passes/cpu_primitives.h"
#include "accel/compiler/passes/cpu_retarget.h"
#include "accel/compiler/passes/cpu_shared_memory.h"
#include "accel/compiler/passes/cpu_step.h"
#include "accel/compiler/passes/cpu_waits.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/SourceMgr.h"

namespace accel::passes::cpu {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;

constexpr char kDeclarations[] = R"(
declare i32 @__accel_cpu_threadIdx_x()
declare i32 @__accel_cpu_wait(i32, i32, i32, i32, i32)
declare void @llvm.nvvm.barrier.cta.sync.aligned.all(i32)
)";

class CpuPassesTest : public testing::Test {
 protected:
  // Parses `text`, in which BARRIER stands for a call of that wait.
  llvm::Module& Parse(std::string text) {
    for (size_t at; (at = text.find("BARRIER")) != text.npos;) {
      text.replace(
          at, 7,
          "call i32 @__accel_cpu_wait(i32 1, i32 0, i32 0, i32 0, i32 0)");
    }
    llvm::SMDiagnostic error;
    module_ = llvm::parseAssemblyString(kDeclarations + text, error, context_);
    EXPECT_NE(module_, nullptr) << error.getMessage().str();
    return *module_;
  }

  // Returns the module as text, and checks that it is valid.
  std::string Print() const {
    std::string text;
    llvm::raw_string_ostream stream(text);
    EXPECT_FALSE(llvm::verifyModule(*module_, &stream)) << text;
    stream << *module_;
    return text;
  }

  llvm::Function& GetKernel() const { return *module_->getFunction("k"); }

  Step Split(const std::string& text) {
    Step step =
        llvm::cantFail(StepBuilder(Parse(text)).CreateStep(GetKernel()));
    Print();
    return step;
  }

  // Returns the result of `instruction`, whose operands are constants.
  int64_t Evaluate(const std::string& type, const std::string& instruction) {
    llvm::Module& module =
        Parse("define " + type + " @k() { %r = " + instruction + " ret " +
              type + " %r }");
    SaturateConversions(module);
    GuardDivisions(module);
    llvm::Value* result = GetKernel().front().getTerminator()->getOperand(0);
    if (const auto* unfolded = llvm::dyn_cast<llvm::Instruction>(result)) {
      result = llvm::ConstantFoldInstruction(unfolded, module.getDataLayout());
    }
    return llvm::cast<llvm::ConstantInt>(result)->getSExtValue();
  }

 private:
  llvm::LLVMContext context_;
  std::unique_ptr<llvm::Module> module_;
};

TEST_F(CpuPassesTest, SaturateConversionsFollowsPtx) {
  EXPECT_EQ(Evaluate("i32", "fptosi float -2.5 to i32"), -2);
  EXPECT_EQ(Evaluate("i32", "fptosi float 2147483648.0 to i32"), INT32_MAX);
  EXPECT_EQ(Evaluate("i32", "fptoui float -1.0 to i32"), 0);
  EXPECT_EQ(Evaluate("i32", "fptosi half 0xHFC00 to i32"), INT32_MIN);
  EXPECT_EQ(Evaluate("i8", "fptoui float 257.0 to i8"), 1);
  EXPECT_EQ(Evaluate("i32", "fptosi float 0x7FF8000000000000 to i32"), 0);
  EXPECT_EQ(Evaluate("i32", "fptosi double 0x7FF8000000000000 to i32"),
            INT32_MIN);
}

TEST_F(CpuPassesTest, GuardDivisionsDefinesEveryResult) {
  EXPECT_EQ(Evaluate("i32", "sdiv i32 7, 2"), 3);
  EXPECT_EQ(Evaluate("i32", "sdiv i32 7, -1"), -7);
  EXPECT_EQ(Evaluate("i32", "udiv i32 7, 0"), -1);
  EXPECT_EQ(Evaluate("i64", "srem i64 7, 0"), -1);
  EXPECT_EQ(Evaluate("i32", "sdiv i32 -2147483648, -1"), INT32_MIN);
}

TEST_F(CpuPassesTest, RetargetLowersSharedMemoryAndBarriers) {
  Retarget(Parse(R"(
    @fixed = internal addrspace(3) global [4 x i32] undef
    @dynamic = external addrspace(3) global [0 x i32]
    @table = addrspace(4) externally_initialized constant i32 1
    define ptx_kernel void @k(ptr noalias %out) {
      store i32 1, ptr addrspacecast (ptr addrspace(3) @fixed to ptr)
      call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
      store i32 2, ptr addrspacecast (ptr addrspace(3) @dynamic to ptr)
      ret void
    })"));
  const std::string text = Print();
  EXPECT_THAT(text, Not(HasSubstr("addrspace")));
  EXPECT_THAT(text, Not(HasSubstr("noalias")));
  EXPECT_THAT(text, HasSubstr("@fixed = internal thread_local"));
  EXPECT_THAT(text, HasSubstr("@table = externally_initialized global"));
  EXPECT_THAT(text, HasSubstr("call ptr @__accel_cpu_dynamic_shared()"));
  EXPECT_THAT(FindInstructions(GetKernel(), IsWait), SizeIs(1));
  EXPECT_EQ(GetSharedMemorySize(GetKernel()), 16);
}

TEST_F(CpuPassesTest, OnlyAtomicsOnSharedMemoryBecomePlainAccesses) {
  llvm::Module& module = Parse(R"(
    @counter = internal thread_local global i32 undef
    define ptx_kernel void @k(ptr %out) {
      %a = atomicrmw add ptr @counter, i32 1 monotonic
      %b = atomicrmw or ptr %out, i32 %a monotonic
      ret void
    })");
  NarrowSharedAtomics(module);
  LowerSingleThreadAtomics(module);
  EXPECT_THAT(Print(), Not(HasSubstr("atomicrmw add")));
  EXPECT_THAT(Print(), HasSubstr("atomicrmw or"));
}

TEST_F(CpuPassesTest, VolatileAccessesAreSeparatedOnlyIfTheyCanConflict) {
  InsertImplicitWaits(Parse(R"(
    define ptx_kernel void @k(ptr %p, ptr %q) {
      %local = alloca i32
      %a = load volatile i32, ptr %p
      %b = load volatile i32, ptr %q
      store volatile i32 %a, ptr %q
      store volatile i32 %b, ptr %local
      ret void
    })"));
  std::string opcodes;
  for (const llvm::Instruction& instruction : GetKernel().front()) {
    opcodes += IsWait(instruction) ? "wait" : instruction.getOpcodeName();
    opcodes += ' ';
  }
  EXPECT_EQ(opcodes, "alloca wait load load wait store wait store ret ");
}

TEST_F(CpuPassesTest, SplitSavesLoadedValuesAndRecomputesAddresses) {
  const Step step = Split(R"(
    define ptx_kernel void @k(ptr %data, ptr %shift) {
      %x = call i32 @__accel_cpu_threadIdx_x()
      %address = getelementptr i32, ptr %data, i32 %x
      %own = load i32, ptr %address
      %common = load i32, ptr %shift
      BARRIER
      %sum = add i32 %own, %common
      store i32 %sum, ptr %address
      ret void
    })");
  ASSERT_THAT(step.phases, SizeIs(2));
  constexpr unsigned kOwn = kFirstLiveVariable;
  constexpr unsigned kCommon = kOwn + 1;
  EXPECT_THAT(step.phases[0].outputs, ElementsAre(kOwn, kCommon));
  EXPECT_THAT(step.phases[1].inputs, ElementsAre(kOwn, kCommon));
  EXPECT_THAT(step.phases[1].uniform_inputs, ElementsAre(kCommon));
  EXPECT_THAT(step.phases[1].outputs, IsEmpty());
}

// Returns a kernel whose thread x clears the elements from `first` in steps of
// `stride`.
std::string MakeLoopKernel(const std::string& first,
                           const std::string& stride) {
  return R"(
    define ptx_kernel void @k(ptr %data, i32 %count) {
    entry:
      %x = call i32 @__accel_cpu_threadIdx_x()
      %row = mul i32 %x, 64
      br label %loop
    loop:
      %i = phi i32 [ )" +
         first + R"(, %entry ], [ %next, %loop ]
      %address = getelementptr i32, ptr %data, i32 %i
      store i32 0, ptr %address
      %next = add i32 %i, )" +
         stride + R"(
      %repeats = icmp slt i32 %next, %count
      br i1 %repeats, label %loop, label %exit
    exit:
      ret void
    })";
}

TEST_F(CpuPassesTest, OnlyLoopsWithConsecutiveThreadsAreInterchanged) {
  EXPECT_THAT(Split(MakeLoopKernel("%row", "1")).phases, SizeIs(1));
  const Step step = Split(MakeLoopKernel("%x", "256"));
  ASSERT_THAT(step.phases, SizeIs(3));
  // The body needs only the offset that all threads share.
  EXPECT_THAT(step.phases[1].inputs, SizeIs(1));
  EXPECT_EQ(step.phases[1].uniform_inputs, step.phases[1].inputs);
}

TEST_F(CpuPassesTest, BoundsCheckOfTheThreadIndexIsAGuard) {
  const auto get_guard = [&](const std::string& index) {
    return Split(R"(
      define ptx_kernel void @k(ptr %out, i32 %count) {
        %x = call i32 @__accel_cpu_threadIdx_x()
        %parity = and i32 %x, 1
        %is_inside = icmp ult i32 )" +
                 index + R"(, %count
        br i1 %is_inside, label %inside, label %exit
      inside:
        store i32 0, ptr %out
        br label %exit
      exit:
        ret void
      })")
        .phases[0]
        .guard;
  };
  EXPECT_EQ(get_guard("%x"), GuardKind::kDivergent);
  EXPECT_EQ(get_guard("7"), GuardKind::kUniform);
  EXPECT_EQ(get_guard("%parity"), GuardKind::kNone);
}

TEST_F(CpuPassesTest, LocalArraysOfAKernelThatWaitsMoveToTheFrame) {
  const Step step = Split(R"(
    define ptx_kernel void @k(i32 %i) {
      %bytes = alloca [3 x i8]
      %words = alloca [4 x i32], align 16
      store i8 1, ptr %bytes
      BARRIER
      store ptr %bytes, ptr %words
      ret void
    })");
  EXPECT_EQ(step.locals_size, 32);
  EXPECT_FALSE(step.uses_stack);
}

TEST_F(CpuPassesTest, KernelThatWaitsThroughAPointerCannotBeSplit) {
  const StepBuilder steps(Parse(R"(
    @pointer = global ptr @synchronize
    define void @synchronize() {
      BARRIER
      ret void
    }
    define ptx_kernel void @k(ptr %function) {
      call void %function()
      ret void
    })"));
  EXPECT_THAT(llvm::toString(steps.CreateStep(GetKernel()).takeError()),
              HasSubstr("function pointer"));
}

}  // namespace
}  // namespace accel::passes::cpu
