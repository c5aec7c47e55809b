// Runs the pinned compilers, for one target of each.

#include "accel/compiler/compiler.h"

#include <dlfcn.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "accel/compiler/cached_compiler.h"
#include "accel/compiler/files.h"
#include "accel/image/bundle.h"
#include "accel/image/kernel_names.h"

namespace accel::compiler {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr char kKernel[] =
    "extern \"C\" __global__ void k(int* out) { *out = VALUE; }\n";

absl::StatusOr<Compiled> CompileFor(const char* name, const Source& source) {
  const Target target = ParseTarget(name).value();
  return Compile(source, target, FindTools(target).value());
}

// Sets a variable for one test.
class Setting {
 public:
  Setting(const char* name, const std::string& value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    setenv(name, value.c_str(), 1);
  }
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;
  ~Setting() {
    old_.has_value() ? setenv(name_, old_->c_str(), 1) : unsetenv(name_);
  }

 private:
  const char* name_;
  std::optional<std::string> old_;
};

struct Compiler {
  const char* name;
  const char* target;
  Tool::Kind kind;
  const char* host_compiler = "";
};

class EachCompilerTest : public testing::TestWithParam<Compiler> {
 protected:
  static absl::StatusOr<Compiled> Build(const Source& source) {
    const Target target = ParseTarget(GetParam().target).value();
    std::vector<Tool> tools = FindTools(target).value();
    std::erase_if(
        tools, [](const Tool& tool) { return tool.kind != GetParam().kind; });
    return Compile(source, target, tools);
  }

 private:
  const Setting host_compiler_{"ACCEL_CXX", GetParam().host_compiler};
};

TEST_P(EachCompilerTest, TakesSourceAsEditorsSaveIt) {
  const auto scratch = ScratchDirectory::Create().value();
  ASSERT_TRUE(
      scratch
          ->Write("a b; $(c)/ü.h",
                  "\xEF\xBB\xBF// CR.\r#define VALUE \\\r\n  FROM_FLAG\r\n")
          .ok());
  const absl::StatusOr<Compiled> compiled =
      Build({.text = "\xEF\xBB\xBF#include \"ü.h\"\r\n// größe ☃\r"
                     "extern \"C\" __global__ void k(int* out) {\r\n"
                     "  *out = VALUE;\r\n} // no newline",
             .path = scratch->Path("a b; $(c)/k.cu"),
             .flags = {"-DFROM_FLAG=(1 + 2)", "-O2", "--use_fast_math"}});
  ASSERT_EQ(compiled.status(), absl::OkStatus());
  EXPECT_EQ(compiled->log, "");
  EXPECT_THAT(ListKernels(compiled->image).value(), ElementsAre("k"));
}

TEST_P(EachCompilerTest, MacrosDoNotReachIntoTheDialect) {
  EXPECT_EQ(Build({.text = "#include <hip/hip_runtime.h>\n"
                           "#include <cuda_fp16.h>\n"
                           "#ifndef B\n"
                           "__global__ void k(T* p) { *p = F(A) + V + N; }\n"
                           "#endif",
                   .flags = {"-DT=half", "-DA", "-DB", "-UB", "-DV=2", "-DN=3",
                             "-DF(x)=-x"}})
                .status(),
            absl::OkStatus());
}

TEST_P(EachCompilerTest, ErrorsNameTheFileAndLine) {
  const absl::Status status =
      Build({.text = "extern __shared__ int s[];\n\n"
                     "__global__ void k() { s[0] = unheard_of; }",
             .path = "my kernel.cu"})
          .status();
  EXPECT_TRUE(absl::IsInvalidArgument(status));
  EXPECT_THAT(status.message(), AllOf(ContainsRegex("my kernel.cu.3[:)]"),
                                      HasSubstr("unheard_of")));
}

TEST_P(EachCompilerTest, WarningsAreInTheLog) {
  const absl::StatusOr<Compiled> compiled =
      Build({.text = "__global__ void k(int* out) { *out = 1 / 0; }"});
  ASSERT_EQ(compiled.status(), absl::OkStatus());
  EXPECT_THAT(compiled->log, ContainsRegex("source.cu.1[:)].*warning"));
}

TEST_P(EachCompilerTest, ProgramsReportTheHeadersThatTheyRead) {
  const auto scratch = ScratchDirectory::Create().value();
  ASSERT_TRUE(scratch->Write("it's #$1/a.h", "#define VALUE 1").ok());
  const std::string text = std::string("%:include \"a.h\"\n") + kKernel;
  const Compiled compiled =
      Build({.text = text, .path = scratch->Path("it's #$1/k.cu")}).value();
  const std::string_view name = GetParam().name;
  if (name.ends_with("rtc")) {
    EXPECT_THAT(compiled.headers, ElementsAre());
  } else {
    EXPECT_THAT(compiled.headers, ElementsAre(scratch->Path("it's #$1/a.h")));
  }
}

TEST_P(EachCompilerTest, UsersHeadersPrecedeTheLibraries) {
  const auto scratch = ScratchDirectory::Create().value();
  ASSERT_TRUE(scratch->Write("math_constants.h", "#define VALUE 1").ok());
  const std::string text =
      std::string("#include <math_constants.h>\n") + kKernel;
  EXPECT_EQ(Build({.text = text, .flags = {"-I" + scratch->Path("")}}).status(),
            absl::OkStatus());
}

INSTANTIATE_TEST_SUITE_P(
    , EachCompilerTest,
    testing::Values(Compiler{"Nvrtc", "sm_90", Tool::Kind::kNvrtc},
                    Compiler{"ClangForNvidia", "sm_90", Tool::Kind::kClang},
                    Compiler{"Hiprtc", "gfx90a:xnack-", Tool::Kind::kHiprtc},
                    Compiler{"ClangForAmd", "gfx1100", Tool::Kind::kClang},
                    Compiler{"ClangForSpirv", "spirv", Tool::Kind::kClang},
                    Compiler{"ClangForCpu", "x86-64", Tool::Kind::kClang},
                    Compiler{"Gcc", "x86-64", Tool::Kind::kGcc,
                             std::getenv("GXX")}),
    [](const auto& info) { return info.param.name; });

TEST(CompilerTest, WhatATargetCannotDoIsNamed) {
  const struct {
    const char* target;
    const char* source;
    const char* message;
  } cases[] = {
      {"spirv", "__global__ void k() { asm volatile(\"nop\"); }",
       "inline assembly"},
      {"spirv", "__device__ void absent();\n__global__ void k() { absent(); }",
       ":2: error: absent() is not defined"},
      {"spirv",
       "__device__ int f(int n) { return n < 2 ? n : f(n - 1) * f(n - 2); }"
       "__global__ void k(int* p) { *p = f(*p); }",
       "recursive function f(int)"},
      {"spirv", "__global__ void k(void (*f)()) { f(); }", "function pointer"},
      {"spirv", "__global__ void k(__int128* p) { *p *= *p; }", "__int128"},
      {"gfx942", "__device__ void absent();\n__global__ void k() { absent(); }",
       ":2: error: absent() is not defined"},
      {"x86-64", "extern __shared__ int one;", "cannot be 'extern'"},
      {"x86-64", "__global__ void k() {\n asm volatile(\"nop\"); }",
       ":2: error: the CPU does not support the inline assembly"},
      {"x86-64", "__device__ void absent(); __global__ void k() { absent(); }",
       "absent()"},
      {"x86-64",
       "__global__ void k(int* p) { volatile int a[99999]; *p = a[*p]; }",
       "frame size"},
  };
  for (const auto& [target, source, message] : cases) {
    const absl::Status status = CompileFor(target, {.text = source}).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << source;
    EXPECT_THAT(status.message(), HasSubstr(message));
  }
}

TEST(CompilerTest, LibrariesPrecedeAToolkitsHeaders) {
  const auto scratch = ScratchDirectory::Create().value();
  ASSERT_TRUE(scratch->Write("cuda_runtime.h", "#error").ok());
  ASSERT_TRUE(scratch->Write("math_constants.h", "#error").ok());
  const std::string text =
      std::string("#include <math_constants.h>\n") + kKernel;
  const Source source = {.text = text,
                         .flags = {"-DVALUE=1", "-I" + scratch->Path("")}};
  EXPECT_EQ(CompileFor("x86-64", source).status(), absl::OkStatus());
}

TEST(CompilerTest, AmdAcceptsTheConstraintsOfPtx) {
  const Source source = {.text = R"(__global__ void k(float* p) {
      asm("ld.global.f32 %0, [%1];" : "=f"(*p) : "l"(p + 1));
      asm("nop;"); })"};
  EXPECT_THAT(CompileFor("gfx942", source).status().message(),
              AllOf(HasSubstr("source.cu:3: error"),
                    testing::Not(HasSubstr("constraint"))));
}

TEST(CompilerTest, StoresThroughRestrictAreVisibleAfterABarrier) {
  const Target target = ParseTarget("compute_90").value();
  const Source source = {.text = R"(
      __global__ void k(int* __restrict__ out, const int* __restrict__ in) {
        out[threadIdx.x] = 12345;
        __syncthreads();
        out[threadIdx.x] = out[threadIdx.x + 1] + *in;
      })"};
  const Tool clang = FindTools(target).value().back();
  EXPECT_THAT(Compile(source, target, {&clang, 1}).value().image,
              AllOf(HasSubstr("12345"), HasSubstr("ld.global.nc")));
}

TEST(CompilerTest, OnlyTheCpuKernelThatCannotBeSplitUsesFibers) {
  const Source source = {
      .text =
          "template <int N> __global__ void k(int* p) {\n"
          "  int local[N]; local[*p] = 1; __syncthreads(); *p = local[p[1]];"
          "}\n"
          "template __global__ void k<9>(int*);\n"
          "template __global__ void k<9999>(int*);"};
  EXPECT_THAT(CompileFor("x86-64", source).value().log,
              AllOf(HasSubstr(":1: remark: void k<9999>(int*) runs its threads "
                              "as fibers"),
                    testing::Not(HasSubstr("k<9>"))));
}

TEST(CompilerTest, ABundleLeavesOutTargetsWithoutTheWarpSize) {
  const Target targets[] = {*ParseTarget("sm_90"), *ParseTarget("gfx942"),
                            *ParseTarget("gfx1100")};
  const Source source = {
      .text = "ACCEL_REQUIRE_WARP_SIZE(64);\n__global__ void k() {}"};
  const Compiled bundle = CompileBundle(source, targets).value();
  EXPECT_THAT(bundle.log, HasSubstr("sm_90: left out"));
  EXPECT_THAT(
      ReadBundle(bundle.image).value(),
      ElementsAre(testing::Field(&BundleEntry::target, targets[1].Name())));
  EXPECT_TRUE(absl::IsUnimplemented(CompileFor("x86-64", source).status()));
}

// The pinned hiprtc is from ROCm 6.3.
TEST(CompilerTest, BundleLeavesOutAGenericTargetThatTheCompilerLacks) {
  const Setting clang("ACCEL_CLANG", "/absent");
  const Target targets[] = {*ParseTarget("gfx1100"),
                            *ParseTarget("gfx11-generic")};
  const Compiled bundle =
      CompileBundle({.text = "__global__ void k() {}"}, targets).value();
  EXPECT_THAT(bundle.log,
              HasSubstr("gfx11-generic: left out, since it is unknown to"));
  EXPECT_EQ(ReadBundle(bundle.image).value().size(), 1);
}

TEST(CompilerTest, A32BitMaskMakesWarpsOf32) {
  const auto with_mask = [](const char* mask, const char* size) {
    return CompileFor(
        "gfx942", {.text = "__global__ void k(int* p) { __syncwarp(MASK); }\n"
                           "static_assert(warpSize == SIZE);",
                   .flags = {mask, size}});
  };
  EXPECT_EQ(with_mask("-DMASK=~0u", "-DSIZE=32").status(), absl::OkStatus());
  EXPECT_EQ(with_mask("-DMASK=~0ull", "-DSIZE=64").status(), absl::OkStatus());
}

TEST(CompilerTest, AMissingCompilerNamesItsPackage) {
  const Setting nvrtc("ACCEL_NVRTC_LIBRARY", "/absent/libnvrtc.so");
  const Setting clang("ACCEL_CLANG", "");
  const Setting path("PATH", "/absent");
  for (const auto& [target, package] : {std::pair{"sm_90", "cuda-nvrtc"},
                                        {"spirv", "clang-22"},
                                        {"x86-64", "g++"}}) {
    const absl::Status status = FindTools(*ParseTarget(target)).status();
    EXPECT_TRUE(absl::IsFailedPrecondition(status));
    EXPECT_THAT(status.message(),
                AllOf(HasSubstr("install"), HasSubstr(package)));
  }
}

TEST(FindToolTest, PrefersHiprtcBesideTheLoadedRuntime) {
  // Any library can have the name of the runtime.
  const auto scratch = ScratchDirectory::Create().value();
  ASSERT_TRUE(scratch->Write("wheel/libhiprtc.so", "").ok());
  ASSERT_TRUE(scratch->Write("rocm/lib/libhiprtc.so.7", "").ok());
  const Source source = {.text = kKernel, .flags = {"-DVALUE=1"}};
  ASSERT_TRUE(scratch
                  ->Write("wheel/libamdhip64.so",
                          CompileFor("x86-64", source).value().image)
                  .ok());
  const Setting hiprtc("ACCEL_HIPRTC_LIBRARY", "");
  const Setting rocm("ROCM_PATH", scratch->Path("rocm"));
  const auto find_path = [] {
    return FindTools(*ParseTarget("gfx942")).value().back().path;
  };
  void* const runtime =
      dlopen(scratch->Path("wheel/libamdhip64.so").c_str(), RTLD_LAZY);
  ASSERT_NE(runtime, nullptr) << dlerror();
  EXPECT_EQ(find_path(), scratch->Path("wheel/libhiprtc.so"));
  dlclose(runtime);
  EXPECT_EQ(find_path(), scratch->Path("rocm/lib/libhiprtc.so.7"));
}

TEST(CachedCompilerTest, SeesAHeaderChangeHoweverItIsIncluded) {
  const auto scratch = ScratchDirectory::Create().value();
  const Setting cache("ACCEL_CACHE_DIR", scratch->Path("cache"));
  ASSERT_TRUE(scratch->Write("a/*.h", "").ok());
  // In the second, only the compiler knows that no comment starts.
  for (const auto& [target, include] :
       {std::pair{"compute_75", "%:inc\\\nlude \"value.h\"\n"},
        {"gfx942", "#include <a/*.h>\n#include \"value.h\"\n"}}) {
    const std::string text = std::string(include) + kKernel;
    const Source source = {.text = text, .path = scratch->Path("k.cu")};
    const Setting hiprtc("ACCEL_HIPRTC_LIBRARY", "/absent");
    const auto compile = [&](const char* header) {
      EXPECT_TRUE(scratch->Write("value.h", header).ok());
      return CompileCached(source, *ParseTarget(target)).value().image;
    };
    EXPECT_NE(compile("#define VALUE 1001"), compile("#define VALUE 1002"))
        << target;
  }
}

TEST(CachedCompilerTest, SeesAChangeOfASystemHeader) {
  const auto scratch = ScratchDirectory::Create().value();
  const Setting cache("ACCEL_CACHE_DIR", scratch->Path("cache"));
  // Clang searches this directory, and accel does not know it.
  const Setting directory("CCC_OVERRIDE_OPTIONS",
                          "#+-isystem" + scratch->Path("system"));
  const std::string text = std::string("#include <value.h>\n") + kKernel;
  const auto compile = [&] {
    return CompileCached({.text = text}, *ParseTarget("spirv"));
  };
  const auto write_header = [&](const char* header, int age_in_hours) {
    ASSERT_TRUE(scratch->Write("system/value.h", header).ok());
    std::filesystem::last_write_time(
        scratch->Path("system/value.h"),
        std::filesystem::file_time_type::clock::now() -
            std::chrono::hours(age_in_hours));
  };
  write_header("#define VALUE 1001", 2);
  const std::string first_image = compile().value().image;
  {
    const Setting temporary("TMPDIR", "/absent");
    EXPECT_EQ(compile().status(), absl::OkStatus());
  }
  write_header("#define VALUE 1002", 1);
  EXPECT_NE(compile().value().image, first_image);
}

TEST(CachedCompilerTest, EverythingThatAffectsTheImageIsInTheKey) {
  const auto scratch = ScratchDirectory::Create().value();
  const Setting cache("XDG_CACHE_HOME", scratch->Path("xdg"));
  const std::string text = std::string("#include \"value.h\"\n") + kKernel;
  Source source = {.text = text, .path = scratch->Path("k.cu")};
  Target target = *ParseTarget("compute_75");
  // Without a temporary directory, only the cache can give an image.
  const auto is_cached = [&] {
    const Setting temporary("TMPDIR", "/absent");
    return CompileCached(source, target).ok();
  };
  const auto expect_compiled_once = [&](const char* value) {
    EXPECT_FALSE(is_cached()) << value;
    const Compiled first = CompileCached(source, target).value();
    EXPECT_THAT(first.image, HasSubstr(value));
    EXPECT_TRUE(is_cached()) << value;
    EXPECT_EQ(CompileCached(source, target)->image, first.image);
  };

  ASSERT_TRUE(scratch->Write("value.h", "#define VALUE 1001").ok());
  expect_compiled_once("1001");
  ASSERT_TRUE(
      scratch->Write("value.h", "#define VALUE ACCEL_CONSTANT(0, N)").ok());
  source.flags = {"-DN=1002"};
  expect_compiled_once("1002");
  source.flags = {"-DN=1003"};
  expect_compiled_once("1003");
  const accel_constant constant = {0, 1004};
  source.constants = {&constant, 1};
  expect_compiled_once("1004");
  target = *ParseTarget("compute_80");
  expect_compiled_once("sm_80");
  const Setting newer("ACCEL_PTX_NVRTC_LIBRARY", "");
  expect_compiled_once(".version 9.0");

  const Setting off("ACCEL_CACHE_MEGABYTES", "0");
  EXPECT_FALSE(is_cached());
}

}  // namespace
}  // namespace accel::compiler
