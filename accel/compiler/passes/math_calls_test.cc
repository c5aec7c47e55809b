#include "accel/compiler/passes/math_calls.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <memory>
#include <string>

#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/SourceMgr.h"

namespace accel::passes {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

// Returns the IR that `pass` makes of `text`.
std::string RunPass(void (*pass)(llvm::Module&), const std::string& text) {
  llvm::LLVMContext context;
  llvm::SMDiagnostic error;
  const std::unique_ptr<llvm::Module> module =
      llvm::parseAssemblyString(text, error, context);
  if (module == nullptr) return error.getMessage().str();
  pass(*module);
  std::string result;
  llvm::raw_string_ostream(result) << *module;
  return result;
}

std::string RedirectFor(const std::string& triple) {
  return RunPass(RedirectMathBuiltins, "target triple = \"" + triple + R"("
    declare float @erff(float)
    declare double @erf(double)
    define void @f(float %x, double %y) {
      call float @llvm.sin.f32(float %x)
      call float @llvm.sqrt.f32(float %x)
      call float @erff(float %x)
      call double @erf(double %y)
      ret void
    })");
}

TEST(RedirectMathBuiltinsTest, CallsTheLibraryOfTheTriple) {
  EXPECT_THAT(RedirectFor("nvptx64-nvidia-cuda"),
              AllOf(HasSubstr("call float @__nv_sinf("),
                    HasSubstr("call float @llvm.sqrt.f32("),
                    HasSubstr("call float @__nv_erff("),
                    HasSubstr("call double @__nv_erf(")));
  EXPECT_THAT(RedirectFor("amdgcn-amd-amdhsa"),
              AllOf(HasSubstr("call float @__ocml_sin_f32("),
                    HasSubstr("call double @__ocml_erf_f64(")));
  EXPECT_THAT(RedirectFor("x86_64-unknown-linux-gnu"),
              HasSubstr("call float @llvm.sin.f32("));
}

TEST(KeepRoundedArithmeticExactTest, ClearsOnlyTheDialectsFlags) {
  EXPECT_THAT(RunPass(KeepRoundedArithmeticExact, R"(
    define float @_ZN7__accel13DivideExactlyIfEET_S1_S1_(float %x) {
      %exact = fdiv afn float 1.0, %x
      ret float %exact
    }
    define float @user(float %x) {
      %fast = fdiv afn float 1.0, %x
      ret float %fast
    })"),
              AllOf(HasSubstr("%exact = fdiv float"),
                    HasSubstr("%fast = fdiv afn float")));
}

}  // namespace
}  // namespace accel::passes
