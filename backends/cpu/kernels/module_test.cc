#include "backends/cpu/kernels/module.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <memory>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "accel/compiler/compiler.h"
#include "accel/compiler/files.h"
#include "accel/image/bundle.h"
#include "accel/image/version_1_bundle.h"
#include "backends/cpu/kernels/faults.h"
#include "backends/cpu/kernels/phases_bundle.h"
#include "backends/cpu/kernels/thread_storage.h"

namespace accel::cpu {
namespace {

using ::testing::ContainsRegex;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string_view GetImage() {
  return ReadBundle(PhasesBundle())->front().image;
}

compiler::Compiled CompileSource(std::string_view text,
                                 std::vector<std::string> flags = {},
                                 const char* gcc_path = nullptr) {
  const compiler::Target target = compiler::ParseTarget("x86-64").value();
  std::vector<compiler::Tool> tools = compiler::FindTools(target).value();
  if (gcc_path != nullptr) {
    tools[0] = {.kind = compiler::Tool::Kind::kGcc, .path = gcc_path};
  }
  return compiler::Compile({text, "k.cu", std::move(flags)}, target, tools)
      .value();
}

// Returns test_kernels.cu, compiled in the way that `mode` names.
const compiler::Compiled& CompileTestKernels(const std::string& mode) {
  static auto* const results = new std::map<std::string, compiler::Compiled>{
      {"Loops", {std::string(GetImage()), ""}}};
  const auto [result, is_new] = results->try_emplace(mode);
  if (is_new) {
    result->second = CompileSource(
        compiler::ReadFile("backends/cpu/kernels/test_kernels.cu").value(),
        {mode == "Fibers"    ? "-DUSE_FIBERS"
         : mode == "Debug"   ? "-g"
         : mode == "Checked" ? "--checked"
                             : "-O3"},
        mode == "Gcc" ? std::getenv("GXX") : nullptr);
  }
  return result->second;
}

absl::StatusOr<std::unique_ptr<Module>> LoadModule(std::string_view image) {
  return Module::Load({.format = ACCEL_MODULE_NATIVE,
                       .image = image.data(),
                       .image_size = image.size()});
}

accel_kernel_info GetKernelInfo(const Module& module, const char* name) {
  accel_kernel_info info;
  EXPECT_EQ(module.GetKernel(name, info).status(), absl::OkStatus());
  return info;
}

// Runs the grid in two parts, on two threads.
template <typename... Args>
absl::Status TryLaunch(const Module& module, const char* name,
                       accel_launch_config config, Args... args) {
  accel_kernel_info info;
  const Kernel& kernel = *module.GetKernel(name, info).value();
  const void* const values[] = {&args...};
  const uint64_t count =
      uint64_t{config.grid.x} * config.grid.y * config.grid.z;
  absl::Status other_status;
  std::thread other(
      [&] { other_status = kernel.RunBlocks(config, values, 0, count / 2); });
  absl::Status status = kernel.RunBlocks(config, values, count / 2, count);
  other.join();
  status.Update(other_status);
  return status;
}

template <typename... Args>
void Launch(const Module& module, const char* name, accel_launch_config config,
            Args... args) {
  EXPECT_EQ(TryLaunch(module, name, config, args...), absl::OkStatus());
}

class ModuleTest : public testing::TestWithParam<std::string> {
 protected:
  const std::unique_ptr<Module> module_ =
      LoadModule(CompileTestKernels(GetParam()).image).value();
};

INSTANTIATE_TEST_SUITE_P(, ModuleTest,
                         testing::Values("Loops", "Fibers", "Debug", "Checked",
                                         "Gcc"),
                         [](const auto& info) { return info.param; });

TEST_P(ModuleTest, LogNamesOnlyKernelsThatUseFibers) {
  const std::string& log = CompileTestKernels(GetParam()).log;
  if (GetParam() == "Fibers") {
    EXPECT_THAT(log, HasSubstr("rotate runs its threads as fibers"));
  } else {
    EXPECT_EQ(log, "");
  }
}

TEST(RankTargetTest, AcceptsOnlySupportedTargets) {
  EXPECT_EQ(RankTarget("x86_64-unknown-linux-gnu--"), 1);
  EXPECT_EQ(RankTarget("x86_64-unknown-linux-gnu--x86-64-v9"), 0);
  EXPECT_EQ(RankTarget("spirv64-unknown-unknown--"), 0);
}

TEST_P(ModuleTest, DescribesKernels) {
  const accel_kernel_info number = GetKernelInfo(*module_, "number");
  EXPECT_EQ(number.max_block_threads, 512);
  EXPECT_EQ(number.static_shared_memory, 0);
  EXPECT_THAT(std::span(number.parameter_sizes, number.parameter_count),
              ElementsAre(8, 1, 16));
  const accel_kernel_info rotate = GetKernelInfo(*module_, "rotate");
  EXPECT_EQ(rotate.max_block_threads, 1024);
  EXPECT_EQ(rotate.static_shared_memory, 4096);

  accel_kernel_info info;
  EXPECT_TRUE(absl::IsNotFound(module_->GetKernel("calls", info).status()));
}

TEST_P(ModuleTest, IndexesThreadsInThreeDimensions) {
  struct {
    int64_t scale = int64_t{1} << 33;
    char offset = 5;
  } affine;
  std::vector<int64_t> out(size_t{3} * 2 * 5 * 7 * 3 * 2);
  Launch(*module_, "number", {.grid = {3, 2, 5}, .block = {7, 3, 2}},
         out.data(), 'x', affine);
  for (size_t i = 0; i < out.size(); ++i) {
    ASSERT_EQ(out[i], affine.scale * i + 5);
  }
}

TEST_P(ModuleTest, BoundsCheckIsEvaluatedPerThread) {
  for (const int bound : {0, 1, 40, 79, 120}) {
    std::vector<int> out(120);
    Launch(*module_, "guarded", {.grid = {3}, .block = {40}}, out.data(),
           bound);
    for (int i = 0; i < 120; ++i) ASSERT_EQ(out[i], i < bound ? i : -1);
  }
}

TEST_P(ModuleTest, BarriersWorkForEveryBlockShape) {
  constexpr int kBlocks = 5;
  constexpr int kRounds = 3;
  for (const accel_dim3 block :
       {accel_dim3{1}, {2}, {33}, {7, 9}, {64}, {32, 32}}) {
    const int threads = static_cast<int>(block.x * block.y);
    for (const int count : {1, (threads + 1) / 2, threads}) {
      std::vector<int> data(size_t{kBlocks} * count);
      std::iota(data.begin(), data.end(), 0);
      Launch(*module_, "rotate",
             {.grid = {kBlocks}, .block = block, .shared_memory = 4096},
             data.data(), count, kRounds);
      for (int i = 0; i < kBlocks * count; ++i) {
        ASSERT_EQ(data[i], i / count * count + (i + kRounds) % count)
            << count << " of " << threads << " threads";
      }
    }
  }
}

TEST_P(ModuleTest, ShuffleWaitsForTheLanesInItsMask) {
  std::vector<unsigned> out(96);
  Launch(*module_, "diverge", {.block = {96}}, out.data());
  for (unsigned i = 0; i < out.size(); ++i) {
    ASSERT_EQ(out[i], i % 2 == 0 ? i ^ 3 : i ^ 1);
  }
}

TEST_P(ModuleTest, WarpsWaitIndependentlyAndMayBePartial) {
  for (const unsigned threads : {5, 32, 70, 128}) {
    std::vector<unsigned> out(threads);
    Launch(*module_, "vote_divergently", {.block = {threads}}, out.data());
    for (unsigned i = 0; i < threads; ++i) {
      const unsigned warp = i / 32;
      const unsigned lanes = std::min(threads - 32 * warp, 32U);
      const unsigned voters = i % 2 == 0 ? (lanes + 1) / 2 : 100 * (lanes / 2);
      ASSERT_EQ(out[i], warp * voters + threads) << i << " of " << threads;
    }
  }
}

TEST_P(ModuleTest, CountingBarriersIgnoreThreadsThatReturned) {
  for (const int first : {0, 5, 64}) {
    std::vector<int> out(4);
    Launch(*module_, "count_after_return", {.block = {100}}, out.data(), first);
    EXPECT_THAT(out, ElementsAre(100, 0, 1, 50 - first / 2)) << first;
  }
}

TEST_P(ModuleTest, LocalArraysSurviveBarriers) {
  std::vector<int> data(50);
  for (int t = 0; t < 50; ++t) data[t] = t * 7 % 15;
  const std::vector<int> indices = data;
  Launch(*module_, "index_local_array", {.block = {50}}, data.data(), 16);
  for (int t = 0; t < 50; ++t) {
    const int i = indices[(t + 1) % 50];
    ASSERT_EQ(data[t], t + i * i * (indices[t] % 2 == 0 ? 1 : i)) << t;
  }
}

TEST_P(ModuleTest, EachThreadHasItsOwnCopyOfAStructParameter) {
  std::vector<int> out(20);
  Launch(*module_, "modify_parameter", {.block = {20}}, out.data(),
         std::array{0, 1, 2, 3, 4, 5, 6, 7});
  for (int t = 0; t < 20; ++t) ASSERT_EQ(out[t], 100 + t % 8 + (t + 1) % 8);
}

TEST_P(ModuleTest, ThreadsMayBeInDifferentIterationsOfALoop) {
  constexpr int kThreads = 100;
  std::vector<int> in(1000);
  std::iota(in.begin(), in.end(), 1);
  std::vector<int> ends(kThreads);
  for (int t = 0; t < kThreads; ++t) ends[t] = t * t * 37 % 1000;
  std::vector<int> out(kThreads);
  Launch(*module_, "sum_strided", {.block = {kThreads}}, out.data(), in.data(),
         ends.data());
  for (int t = 0; t < kThreads; ++t) {
    int sum = 0;
    for (int i = t; i < ends[t]; i += kThreads) sum += in[i];
    ASSERT_EQ(out[t], sum * (3 - t / 32 % 2)) << t;
  }
}

TEST_P(ModuleTest, SharedAtomicsLoseNoUpdate) {
  std::vector<int> in(1000);
  std::iota(in.begin(), in.end(), 0);
  std::vector<int> out(3);
  Launch(*module_, "count_residues", {.block = {64}}, out.data(), in.data(),
         1000);
  EXPECT_THAT(out, ElementsAre(334, 333, 333));
}

TEST_P(ModuleTest, FunctionsThatAreNotInlinedSeeTheirThread) {
  std::vector<int> out(80);
  Launch(*module_, "_ZL14call_functionsPii",
         {.grid = {2}, .block = {40}, .shared_memory = 4}, out.data(), 4);
  // The recursion has five leaves.
  for (int i = 0; i < 80; ++i) ASSERT_EQ(out[i], 6 * (1000 + i));
}

TEST_P(ModuleTest, TrapFailsOnlyItsLaunch) {
  // GCC and Clang mangle a name in an anonymous namespace differently.
  const char* const name = GetParam() == "Gcc"
                               ? "_ZN12_GLOBAL__N_1L14trap_in_threadEPij"
                               : "_ZN12_GLOBAL__N_114trap_in_threadEPij";
  std::vector<int> out(64);
  const absl::Status status =
      TryLaunch(*module_, name, {.block = {64}}, out.data(), 40);
  EXPECT_TRUE(absl::IsInternal(status));
  EXPECT_THAT(status.message(),
              ContainsRegex("trap_in_thread: .*cu:[0-9]+: trap in thread "
                            ".40, 0, 0. of block .0, 0, 0."));
  EXPECT_THAT(out, Each(0));
  Launch(*module_, name, {.block = {64}}, out.data(), 64);
  EXPECT_THAT(out, Each(1));
}

TEST_P(ModuleTest, RunsAnInstanceOfATemplate) {
  int out = 0;
  Launch(*module_, "_Z5storeIiEvPT_", {}, &out);
  EXPECT_EQ(out, 4);
}

TEST_P(ModuleTest, EachLoadHasItsOwnVariables) {
  int calls = 0;
  Launch(*module_, "count_calls", {}, &calls);
  for (int i = 0; i < 5; ++i) {
    Launch(*LoadModule(GetImage()).value(), "count_calls", {}, &calls);
    EXPECT_EQ(calls, 1);
  }
  Launch(*module_, "count_calls", {}, &calls);
  EXPECT_EQ(calls, 2);
}

TEST(SemanticsTest, VolatileAccessesOfAWarpAreInLockstep) {
  const compiler::Compiled compiled = CompileSource(R"(
      extern "C" __global__ void scan(int* data) {
        __shared__ volatile int sums[64];
        const int t = threadIdx.x;
        sums[t] = data[t];
        for (int distance = 1; distance < 32; distance *= 2) {
          const int own = sums[t];
          if (t % 32 >= distance) sums[t] = own + sums[t - distance];
        }
        data[t] = sums[t];
      })");
  std::vector<int> data(64, 1);
  Launch(*LoadModule(compiled.image).value(), "scan", {.block = {64}},
         data.data());
  for (int t = 0; t < 64; ++t) ASSERT_EQ(data[t], t % 32 + 1);
}

TEST(SemanticsTest, UndefinedArithmeticHasTheResultsOfAGpu) {
  const compiler::Compiled compiled = CompileSource(R"(
      extern "C" __global__ void convert(long* out, float x) {
        out[0] = int(x), out[1] = unsigned(x), out[2] = long(x);
      }
      extern "C" __global__ void divide(long* out, int a, int b) {
        out[0] = a / b, out[1] = a % b, out[2] = unsigned(a) / b;
      })");
  const auto module = LoadModule(compiled.image).value();
  const auto run = [&](const char* name, auto... args) {
    std::vector<int64_t> out(3);
    Launch(*module, name, {}, out.data(), args...);
    return out;
  };
  EXPECT_THAT(run("convert", -5.5F), ElementsAre(-5, 0, -5));
  EXPECT_THAT(run("convert", 3e9F), ElementsAre(INT32_MAX, 3e9, 3e9));
  EXPECT_THAT(run("convert", 1e30F),
              ElementsAre(INT32_MAX, UINT32_MAX, INT64_MAX));
  EXPECT_THAT(run("convert", -1e30F), ElementsAre(INT32_MIN, 0, INT64_MIN));
  EXPECT_THAT(run("convert", NAN), ElementsAre(0, 0, INT64_MIN));
  EXPECT_THAT(run("divide", 7, 2), ElementsAre(3, 1, 3));
  EXPECT_THAT(run("divide", 7, 0), ElementsAre(-1, -1, UINT32_MAX));
  EXPECT_THAT(run("divide", INT32_MIN, -1), ElementsAre(INT32_MIN, 0, 0));
}

TEST(SemanticsTest, PrintfWritesToStandardOutput) {
  const compiler::Compiled compiled = CompileSource(R"(
      extern "C" __global__ void print(float x) {
        printf("%d %.1f %s %lld;", threadIdx.x, x, "text", 1LL << 40);
      })");
  testing::internal::CaptureStdout();
  Launch(*LoadModule(compiled.image).value(), "print", {.block = {2}}, 2.5F);
  EXPECT_EQ(testing::internal::GetCapturedStdout(),
            "0 2.5 text 1099511627776;1 2.5 text 1099511627776;");
}

TEST(CheckedTest, ReportsTheFirstAccessOutOfBounds) {
  static int buffer[10];
  SetBufferFinder([](const void* pointer) {
    return pointer == buffer ? accel_memory_span{buffer, sizeof(buffer)}
                             : accel_memory_span{};
  });
  const auto module = LoadModule(CompileSource(R"(
      extern "C" __global__ void access(int* data, int which, int first) {
        __shared__ int fixed[8];
        extern __shared__ int dynamic[];
        int local[6] = {};
        const int i = first + threadIdx.x;
        if (which == 0) data[i] = 1;
        if (which == 1) atomicAdd(&fixed[i], 1);
        if (which == 2) *data = dynamic[i];
        if (which == 3) *data = local[i];
        if (which == 4) for (int* p = data; p != data + i; ++p) *p = 1;
      })",
                                               {"--checked"})
                                     .image)
                          .value();
  const auto run = [&](int* data, int which, int first) {
    return std::string(TryLaunch(*module, "access",
                                 {.block = {4}, .shared_memory = 20}, data,
                                 which, first)
                           .message());
  };
  EXPECT_EQ(run(buffer, 0, 6), "");
  EXPECT_EQ(
      run(buffer, 0, 8),
      "kernel access: k.cu:7: out-of-bounds store of 4 bytes at offset 40 "
      "of a buffer, which has 40 bytes, in thread (2, 0, 0) of block "
      "(0, 0, 0)");
  EXPECT_THAT(run(buffer, 0, -1), HasSubstr("at offset -4 of a buffer"));
  EXPECT_THAT(run(nullptr, 0, 0), HasSubstr("which has 0 bytes"));
  EXPECT_THAT(run(buffer, 1, 5),
              ContainsRegex("k.cu:8: .* 32 of access::fixed"));
  EXPECT_THAT(run(buffer, 2, 2),
              ContainsRegex("k.cu:9: .*load.* 20 of dynamic"));
  EXPECT_THAT(run(buffer, 3, 3), ContainsRegex("k.cu:10: .* 24 of a local"));
  EXPECT_THAT(run(buffer, 4, 8), ContainsRegex("k.cu:11: .*thread .3, 0, 0."));
  SetBufferFinder(nullptr);
}

TEST(LoadTest, RunsAnImageOfVersion1) {
  int out = 0;
  Launch(*LoadModule(ReadBundle(Version1Bundle())->back().image).value(),
         "store_seven", {.block = {2}}, &out);
  EXPECT_EQ(out, 7);
}

int CountSystemLibraries() {
  int count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info*, size_t, void* result) {
        ++*static_cast<int*>(result);
        return 0;
      },
      &count);
  return count;
}

// The system's loader takes time in proportion to this count.
TEST(LoadTest, AddsASystemLibraryOnlyForDebugInformation) {
  const auto first = LoadModule(GetImage()).value();
  const int count = CountSystemLibraries();
  const auto second = LoadModule(GetImage()).value();
  const auto old =
      LoadModule(ReadBundle(Version1Bundle())->back().image).value();
  EXPECT_EQ(CountSystemLibraries(), count);
  const auto debuggable = LoadModule(CompileTestKernels("Debug").image).value();
  EXPECT_EQ(CountSystemLibraries(), count + 1);
}

TEST(LoadTest, NamesAnUndefinedFunction) {
  std::string image(GetImage());
  image[image.find("__tls_get_addr")] = 'x';
  EXPECT_THAT(LoadModule(image).status().message(),
              HasSubstr("x_tls_get_addr"));
}

TEST(ThreadStorageTest, EachThreadAndImageHasAnInitializedCopy) {
  const std::byte initial_bytes[] = {std::byte{7}};
  const auto expect_new_copy = [](const ThreadStorage& storage) {
    const ThreadStorage::Index index = {&storage, 0};
    auto* const data = static_cast<char*>(ThreadStorage::GetAddress(&index));
    EXPECT_EQ(reinterpret_cast<uintptr_t>(data) % 256, 0U);
    EXPECT_THAT(std::span(data, 2), ElementsAre(7, 0));
    data[0] = data[1] = 1;
    const ThreadStorage::Index next = {&storage, 1};
    EXPECT_EQ(ThreadStorage::GetAddress(&next), data + 1);
  };
  const ThreadStorage long_lived_storage(initial_bytes, /*size=*/2,
                                         /*alignment=*/256);
  expect_new_copy(long_lived_storage);
  std::thread([&] { expect_new_copy(long_lived_storage); }).join();
  // These reuse one slot.
  for (int i = 0; i < 2; ++i) {
    expect_new_copy(
        ThreadStorage(initial_bytes, /*size=*/2, /*alignment=*/256));
  }
}

TEST(ThreadStorageTest, AlternatingImagesKeepTheirValues) {
  const auto get_variable = [](const ThreadStorage& storage) -> char& {
    const ThreadStorage::Index index = {&storage, 0};
    return *static_cast<char*>(ThreadStorage::GetAddress(&index));
  };
  const ThreadStorage first({}, /*size=*/1, /*alignment=*/1);
  const ThreadStorage second({}, /*size=*/1, /*alignment=*/1);
  get_variable(first) = 1;
  get_variable(second) = 2;
  EXPECT_EQ(get_variable(first), 1);
  EXPECT_EQ(get_variable(second), 2);
}

TEST(LoadTest, RejectsTruncatedImages) {
  const std::string_view image = GetImage();
  for (const size_t size :
       {size_t{0}, size_t{3}, size_t{64}, image.size() / 2, image.size() - 1}) {
    EXPECT_TRUE(
        absl::IsInvalidArgument(LoadModule(image.substr(0, size)).status()));
  }
}

TEST(LoadTest, RejectsALibraryWithoutTheModuleSymbol) {
  std::string image(GetImage());
  for (size_t index; (index = image.find("accel_cpu_module")) != image.npos;) {
    image[index] = 'x';
  }
  EXPECT_THAT(LoadModule(image).status().message(), HasSubstr("has no symbol"));
}

}  // namespace
}  // namespace accel::cpu
