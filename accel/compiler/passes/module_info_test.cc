#include "accel/compiler/passes/module_info.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <memory>
#include <string>

#include "accel/compiler/passes/compilation.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/SourceMgr.h"

namespace accel::passes {
namespace {

using ::testing::HasSubstr;

// HIP's IR for:
//   static __constant__ int scale = 2;
//   static __device__ const int fixed = 3;
//   extern "C" __global__ void k(int* out) { *out = scale * fixed; }
constexpr char kModule[] = R"(
  @_ZL5scale = internal addrspace(4) constant i32 2, !dbg !10
  @_ZL5fixed = internal addrspace(1) constant i32 3, !dbg !12

  define amdgpu_kernel void @k(ptr addrspace(1) %coerced) !dbg !20 {
    %slot = alloca ptr
    store ptr addrspace(1) %coerced, ptr %slot
    %out = load ptr, ptr %slot
    %scale = load i32, ptr addrspace(4) @_ZL5scale
    %fixed = load i32, ptr addrspace(1) @_ZL5fixed
    %product = mul i32 %scale, %fixed
    store i32 %product, ptr %out
    ret void
  }

  !llvm.dbg.cu = !{!0}
  !llvm.module.flags = !{!30}
  !30 = !{i32 2, !"Debug Info Version", i32 3}
  !0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !1)
  !1 = !DIFile(filename: "k.cu", directory: ".")
  !2 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
  !3 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !2)
  !4 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !2)
  !10 = !DIGlobalVariableExpression(var: !11, expr: !DIExpression())
  !11 = distinct !DIGlobalVariable(name: "scale", scope: !0, type: !2)
  !12 = !DIGlobalVariableExpression(var: !13, expr: !DIExpression())
  !13 = distinct !DIGlobalVariable(name: "fixed", scope: !0, type: !3)
  !20 = distinct !DISubprogram(name: "k", unit: !0, retainedNodes: !{!21},
                               type: !DISubroutineType(types: !{null, !4}),
                               spFlags: DISPFlagDefinition)
  !21 = !DILocalVariable(name: "out", arg: 1, scope: !20, type: !4))";

class CollectModuleInfoTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(module_, nullptr) << error_.getMessage().str();
  }

  llvm::LLVMContext context_;
  llvm::SMDiagnostic error_;
  const std::unique_ptr<llvm::Module> module_ =
      llvm::parseAssemblyString(kModule, error_, context_);
};

TEST_F(CollectModuleInfoTest, DescribesParametersAndMutableVariables) {
  Compilation compilation(*module_, {});
  const std::string metadata = CollectModuleInfo(compilation);
  EXPECT_THAT(metadata, HasSubstr(R"("kind":"pointer","may_escape":false,)"
                                  R"("may_read":false,"name":"out","size":8,)"
                                  R"("type_name":"int*")"));
  EXPECT_THAT(
      metadata,
      HasSubstr(R"("variables":{"_ZL5scale":{"name":"scale","size":4}})"));
}

TEST_F(CollectModuleInfoTest, OptimizationFoldsOnlyConstVariables) {
  Compilation compilation(*module_, {});
  CollectModuleInfo(compilation);
  compilation.Optimize(Vectorize::kNo);
  EXPECT_EQ(module_->getNamedGlobal("_ZL5fixed"), nullptr);
  const llvm::GlobalVariable* const scale =
      module_->getNamedGlobal("_ZL5scale");
  ASSERT_NE(scale, nullptr);
  EXPECT_TRUE(scale->hasExternalLinkage());
  EXPECT_FALSE(scale->use_empty());
}

}  // namespace
}  // namespace accel::passes
