// Atomics, and loads and stores with cache operators.

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <format>
#include <string>
#include <string_view>
#include <vector>

#include "tests/conformance/math/number_types.h"
#include "tests/conformance/math/runner.h"

// NOLINTBEGIN(google-runtime-float): the literals have the type Wide.
namespace accel::kernel_tests {
namespace {

constexpr uint32_t kBlockCount = 4;
constexpr int kThreadCount = kBlockCount * kBlockSize;

// A statement that each thread `i` runs on `T* p`, which points to 16 bytes.
struct Update {
  NumberType type;
  std::string statement;
  // The first element, before and after all threads have run.
  Wide initial;
  Wide expected;
};

void ExpectUpdates(std::string_view preamble,
                   const std::vector<Update>& updates) {
  std::string source = std::format(R"({}
extern "C" __global__ void test(unsigned long long* words) {{
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
)",
                                   preamble);
  std::vector<uint64_t> words;
  for (const Update& update : updates) {
    source += std::format(
        "{{ typedef {} T; [[maybe_unused]] T* p = (T*)(words + {}); {}; }}\n",
        update.type.name, words.size(), update.statement);
    words.insert(words.end(), {update.type.Encode(update.initial), 0});
  }
  const KernelRun run = {
      .source = source + "}", .flag = "", .column_count = kBlockCount};
  if (!RunKernel(run, words)) return;
  for (size_t i = 0; i < updates.size(); ++i) {
    EXPECT_EQ(updates[i].type.Decode(words[2 * i]), updates[i].expected)
        << updates[i].statement << " for " << updates[i].type.name;
  }
}

// Adds the atomics with the suffix `scope`, of which `count` threads run each.
void AddScopedAtomics(std::string_view scope, int count,
                      std::vector<Update>& updates) {
  const auto add = [&](const NumberType& type, std::string_view pattern,
                       Wide initial, Wide expected) {
    updates.push_back(
        {type,
         std::format("if (i < {}) {{ {}; }}", count,
                     std::vformat(pattern, std::make_format_args(scope))),
         initial, expected});
  };
  for (const NumberType& type : {kInt32, kUint32, kUint64}) {
    add(type, "atomicAdd{0}(p, 3)", 5, 5 + 3 * count);
    add(type, "atomicMin{0}(p, 900 - i)", 1000, 901 - count);
    add(type, "atomicMax{0}(p, i)", 0, count - 1);
    add(type, "atomicAnd{0}(p, ~(1 << i % 8))", 0xFFF, 0xF00);
    add(type, "atomicOr{0}(p, 1 << i % 8)", 0x100, 0x1FF);
    add(type, "atomicXor{0}(p, i < 3 ? 6 : 0)", 1, 7);
    add(type, "if (atomicCAS{0}(p + 1, 0, 9) == 0) atomicAdd{0}(p, 1)", 0, 1);
  }
  for (const NumberType& type : {kInt32, kUint64, kFloat}) {
    add(type, "atomicAdd{0}(p, atomicExch{0}(p + 1, 2))", 0, 2 * (count - 1));
  }
  add(kInt64, "atomicMin{0}(p, -(1LL << 40) - i)", 0, -0x1p40L - count + 1);
  add(kUint32, "atomicMax{0}(p, 0x80000000 + i)", 1, 0x1p31L + count - 1);
  add(kInt32, "atomicSub{0}(p, 2)", 0, -2 * count);
  add(kUint32, "atomicInc{0}(p, 9)", 0, count % 10);
  add(kUint32, "atomicDec{0}(p, 9)", 0, 10 - count % 10);
  add(kFloat, "atomicAdd{0}(p, 0.5f)", 1, 1 + count / 2.0L);
  add(kDouble, "atomicAdd{0}(p, 0.25)", 1, 1 + count / 4.0L);
}

TEST(MemoryIntrinsicTest, CudaAtomicsAndCacheOperatorsUpdateMemory) {
  std::vector<Update> updates;
  AddScopedAtomics("", kThreadCount, updates);
  AddScopedAtomics("_system", kThreadCount, updates);
  AddScopedAtomics("_block", kBlockSize, updates);
  // Neighbors in one word must not disturb each other.
  for (const NumberType& type : {kHalf, kBfloat16}) {
    updates.push_back(
        {type, "atomicAdd(p + i % 2, T(1))", 0, kThreadCount / 2.0L});
    updates.push_back(
        {type, std::format("atomicAdd(({0}2*)p, {0}2(1, 2))", type.name), 0,
         kThreadCount});
  }
  updates.push_back(
      {kUint16,
       "if (atomicCAS(p + 1, T(0), T(9)) == 0) atomicCAS(p, T(4), T(6))", 4,
       6});

  // Each load and store, with each size of access.
  const char* const loads[] = {"g", "ca", "cg", "cs", "cv", "lu"};
  const char* const stores[] = {"cg", "cs", "wb", "wt"};
  for (size_t i = 0; const char* unit : {"unsigned char", "__half", "float",
                                         "int2", "float4", "__half2"}) {
    updates.push_back(
        {kUint8,
         std::format("typedef {} U; if (i == 0) __st{}((U*)p, __ld{}((const "
                     "U*)(words + {})))",
                     unit, stores[i % 4], loads[i], 2 * updates.size() + 2),
         0, 77});
    updates.push_back({kUint8, "", 77, 77});
    ++i;
  }
  ExpectUpdates("#include <cuda_bf16.h>", updates);
}

TEST(MemoryIntrinsicTest, HipAtomicsUpdateMemoryAndYieldToTheUsersOwn) {
  ExpectUpdates(R"(
#include <hip/hip_runtime.h>
__device__ long long atomicAdd(long long* p, long long value) {
  return atomicAdd((unsigned long long*)p, 2 * value);
})",
                {{kInt64, "atomicAdd(p, 1)", 0, 2 * kThreadCount},
                 {kLong, "atomicSub(p, 1)", 0, -kThreadCount},
                 {kFloat, "atomicMax(p, i - 0.5f)", -9, kThreadCount - 1.5L},
                 {kDouble, "atomicMin(p, -i)", kNan, 1 - kThreadCount},
                 {kFloat, "atomicSub(p, 1)", 0, -kThreadCount},
                 {kFloat, "unsafeAtomicAdd(p, 1)", 0, kThreadCount},
                 {kFloat, "atomicCAS(p, 2, 3)", 2, 3},
                 {kFloat, "atomicAdd((float4*)p, make_float4(1, 2, 3, 4))", 0,
                  kThreadCount}});
}

}  // namespace
}  // namespace accel::kernel_tests
// NOLINTEND(google-runtime-float)
