// Compares inline PTX with host functions. An NVIDIA GPU runs the PTX itself,
// so there the tests check the host functions.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <format>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "accel/accel.hpp"
#include "tests/conformance/kernels/device_array.h"
#include "tests/conformance/kernels/source_fixture.h"

namespace accel::kernel_tests {
namespace {

constexpr uint32_t kThreadCount = 128;

struct Inputs {
  uint32_t a, b, c;
};

// `ptx` computes %0 from %1, %2 and %3, which are `a`, `b` and `c`. It can use
// the registers that FormatKernel declares.
struct Case {
  const char* ptx;
  uint32_t (*compute)(Inputs);
};

uint64_t Concatenate(uint32_t high, uint32_t low) {
  return uint64_t{high} << 32 | low;
}

uint32_t ExtractField(Inputs x, bool is_signed) {
  const uint32_t position = x.b & 63;
  const uint32_t length = x.c & 63;
  const bool sign = is_signed && length > 0 &&
                    (x.a >> std::min(position + length - 1, 31U) & 1) != 0;
  uint32_t result = 0;
  for (uint32_t i = 0; i < 32; ++i) {
    const bool is_inside = i < length && position + i < 32;
    result |= (is_inside ? x.a >> (position + i) & 1 : sign) << i;
  }
  return result;
}

uint32_t InsertField(Inputs x) {
  const uint32_t position = x.c & 63;
  for (uint32_t i = 0; i < 11 && position + i < 32; ++i) {
    x.b = (x.b & ~(1U << (position + i))) | (x.a >> i & 1) << (position + i);
  }
  return x.b;
}

uint32_t PermuteBytes(Inputs x) {
  uint32_t result = 0;
  for (int i = 0; i < 4; ++i) {
    const uint32_t selector = x.c >> 4 * i;
    uint32_t byte = Concatenate(x.b, x.a) >> 8 * (selector & 7) & 0xFF;
    if ((selector & 8) != 0) byte = byte < 0x80 ? 0 : 0xFF;
    result |= byte << 8 * i;
  }
  return result;
}

uint32_t AddDotProduct(Inputs x) {
  for (int i = 0; i < 32; i += 8) {
    x.c += static_cast<int8_t>(x.a >> i) * static_cast<uint8_t>(x.b >> i);
  }
  return x.c;
}

#define CASE(ptx, result)                            \
  Case {                                             \
    ptx, [](Inputs x) -> uint32_t { return result; } \
  }

constexpr Case kCases[] = {
    CASE("mov.b32 {h0, h1}, %1; mov.b32 %0, {h1, h0};", std::rotl(x.a, 16)),
    CASE("mov.b64 w, {%1, %2}; shr.u64 w, w, 7; mov.b64 {%0, t}, w;",
         Concatenate(x.b, x.a) >> 7),
    CASE("and.b32 t, %2, 63; and.b32 u, %3, 63; bfe.u32 %0, %1, t, u;",
         ExtractField(x, false)),
    CASE("and.b32 t, %2, 63; and.b32 u, %3, 63; bfe.s32 %0, %1, t, u;",
         ExtractField(x, true)),
    CASE("and.b32 t, %3, 63; bfi.b32 %0, %1, %2, t, 11;", InsertField(x)),
    CASE("prmt.b32 %0, %1, %2, %3;", PermuteBytes(x)),
    CASE("lop3.b32 %0, %1, %2, %3, 0xEA;", (x.a & x.b) | x.c),
    CASE("lop3.b32 %0, %1, %2, %3, 0x9C;", x.b ^ (x.a & ~x.c)),
    CASE("shf.l.wrap.b32 %0, %1, %2, %3;",
         Concatenate(x.b, x.a) << x.c % 32 >> 32),
    CASE("shf.r.clamp.b32 %0, %1, %2, %3;",
         Concatenate(x.b, x.a) >> std::min(x.c, 32U)),
    CASE("shl.b32 %0, %1, %3;", x.c < 32 ? x.a << x.c : 0),
    CASE("shr.s32 %0, %1, %3;",
         static_cast<int32_t>(x.a) >> std::min(x.c, 31U)),
    CASE("add.cc.u32 t, %1, %2; addc.cc.u32 t, %3, 0xFFFFFFFF; addc.u32 %0, t, "
         "0;",
         [&] {
           const uint64_t sum =
               x.c + uint64_t{UINT32_MAX} + ((uint64_t{x.a} + x.b) >> 32);
           return sum + (sum >> 32);
         }()),
    CASE("sub.cc.u32 t, %1, %2; subc.u32 %0, %3, 5;",
         (Concatenate(x.c, x.a) - Concatenate(5, x.b)) >> 32),
    CASE("mad.lo.cc.u32 t, %1, %2, %3; madc.hi.u32 %0, %1, %2, 0;",
         (uint64_t{x.a} * x.b + x.c) >> 32),
    CASE("mul.hi.s32 %0, %1, %2;",
         int64_t{static_cast<int32_t>(x.a)} * static_cast<int32_t>(x.b) >> 32),
    CASE("mul.wide.u32 w, %1, %2; mul.hi.u64 w, w, 0x100000000; cvt.u32.u64 "
         "%0, w;",
         uint64_t{x.a} * x.b >> 32),
    CASE("popc.b32 t, %1; clz.b32 u, %3; min.s32 %0, t, u;",
         std::min(std::popcount(x.a), std::countl_zero(x.c))),
    CASE("brev.b32 t, %3; bfind.u32 %0, t;", 31 - std::countr_zero(x.c)),
    CASE("dp4a.s32.u32 %0, %1, %2, %3;", AddDotProduct(x)),
    CASE("setp.lt.s32 p, %1, %2; selp.b32 t, %3, -7, p; @!p not.b32 t, t; "
         "mov.b32 %0, t;",
         static_cast<int32_t>(x.a) < static_cast<int32_t>(x.b) ? x.c : 6),
    CASE("cvt.s32.s8 %0, %1;", static_cast<int8_t>(x.a)),
    CASE(
        "cvt.rn.f32.u32 f, %1; fma.rn.f32 f, f, 0f3F000000, 1.5; mov.b32 %0, "
        "f;",
        std::bit_cast<uint32_t>(std::fma(static_cast<float>(x.a), 0.5F, 1.5F))),
    CASE("cvt.rn.f32.u32 f, %1; cvt.rzi.s32.f32 %0, f;",
         std::min<double>(static_cast<float>(x.a), INT32_MAX)),
    // A half has 11 significant bits.
    CASE("and.b32 t, %1, 2047; cvt.rn.f32.u32 f, t; cvt.rn.f16.f32 h0, f; "
         "cvt.f32.f16 f, h0; cvt.rni.u32.f32 %0, f;",
         x.a & 2047),
    CASE("and.b32 t, %1, 15; cvt.rn.f32.u32 f, t; ex2.approx.ftz.f32 f, f; "
         "cvt.rni.u32.f32 %0, f;",
         1U << (x.a & 15)),
    CASE("and.b32 t, %1, 1; cvt.rn.f32.u32 f, t; lg2.approx.f32 f, 8.0; "
         "rcp.approx.f32 f, f; mul.f32 f, f, 99.0; cvt.rni.u32.f32 u, f; "
         "add.u32 %0, u, t;",
         33 + (x.a & 1)),
};

#undef CASE

// Returns a kernel that stores the result of each of `statements` in a row.
std::string FormatKernel(std::span<const char* const> statements) {
  std::string body;
  for (const char* statement : statements) {
    body += std::format(
        R"(asm volatile("{{ .reg .b32 t, u; .reg .b16 h<2>; .reg .b64 w; "
                        ".reg .f32 f; .reg .pred p; {} }}"
                        : "=r"(*out) : "r"(in[0]), "r"(in[1]), "r"(in[2]));
           out += blockDim.x;
        )",
        statement);
  }
  return std::format(
      R"(extern "C" __global__ void run(unsigned* out, const unsigned* in) {{
           out += threadIdx.x;
           in += 3 * threadIdx.x;
           {}
         }})",
      body);
}

class InlinePtxTest : public SourceFixture {
 protected:
  InlinePtxTest() {
    std::mt19937 engine(1);
    for (uint32_t i = 0; i < kThreadCount; ++i) {
      inputs_.push_back({.a = static_cast<uint32_t>(engine()),
                         .b = static_cast<uint32_t>(engine()),
                         // Shift counts need small values.
                         .c = i < 40 ? i : static_cast<uint32_t>(engine())});
    }
  }

  std::vector<uint32_t> RunKernel(const std::string& source,
                                  size_t row_count) const {
    const DeviceArray<Inputs> input(queue_, inputs_);
    const auto output =
        DeviceArray<uint32_t>::MakeZeros(queue_, row_count * kThreadCount);
    queue_.stream.Launch(Compile(source).GetKernel("run"),
                         {.block = {kThreadCount}}, output.data(),
                         input.data());
    return output.Read();
  }

  std::vector<Inputs> inputs_;
};

TEST_F(InlinePtxTest, ArithmeticMatchesTheHost) {
  std::vector<const char*> statements;
  for (const Case& test_case : kCases) statements.push_back(test_case.ptx);
  const std::vector<uint32_t> results =
      RunKernel(FormatKernel(statements), statements.size());
  for (size_t row = 0; row < statements.size(); ++row) {
    std::vector<uint32_t> expected(kThreadCount);
    std::ranges::transform(inputs_, expected.begin(), kCases[row].compute);
    EXPECT_THAT(std::span(results).subspan(row * kThreadCount, kThreadCount),
                testing::ElementsAreArray(expected))
        << statements[row];
  }
}

TEST_F(InlinePtxTest, SpecialRegistersAndShufflesFollowTheLane) {
  constexpr const char* kStatements[] = {
      "mov.u32 t, %%tid.x; mov.u32 u, %%ntid.x; add.u32 %0, t, u;",
      "mov.u32 t, %%laneid; mov.u32 u, %%lanemask_lt; add.u32 %0, t, u;",
      "shfl.sync.up.b32 t|p, %1, 3, 0x1000, -1; selp.b32 %0, t, 0, p;",
      ("mov.u32 t, %%laneid; setp.lt.u32 p, t, 5; "
       "vote.sync.ballot.b32 %0, !p, -1;")};
  const std::vector<uint32_t> results = RunKernel(FormatKernel(kStatements), 4);
  for (uint32_t thread = 0; thread < kThreadCount; ++thread) {
    const uint32_t lane = thread % 32;
    ASSERT_EQ(results[thread], thread + kThreadCount);
    ASSERT_EQ(results[kThreadCount + thread], lane + (1U << lane) - 1);
    ASSERT_EQ(results[2 * kThreadCount + thread],
              lane % 16 < 3 ? 0 : inputs_[thread - 3].a);
    ASSERT_EQ(results[3 * kThreadCount + thread], ~0x1FU);
  }
}

TEST_F(InlinePtxTest, OperandsHaveEveryRegisterType) {
  const std::vector<uint32_t> results = RunKernel(R"(
      extern "C" __global__ void run(unsigned* out, const unsigned* in) {
        const unsigned short narrow = in[3 * threadIdx.x] % 1000;
        float single;
        double wide;
        unsigned long long integer;
        #define UNROLL_COUNT 2
        #pragma unroll UNROLL_COUNT
        for (unsigned i = 0; i < blockDim.y; ++i) out[threadIdx.x] = i;
        asm("cvt.rn.f32.u16 %0, %1;" : "=f"(single) : "h"(narrow));
        asm("add.f32 %0, %0, %0;" : "+f" (single));
        asm("cvt.f64.f32 %0, %1;" : "=d"(wide) : "f"(single));
        asm("cvt.rzi.u64.f64 %0, %1;" : "=l"(integer) : "d"(wide));
        asm volatile("" : "+f"(single), "+l"(integer));
        asm("add.s64 %0, %0, %1;" : "+l"(integer) : "n"(-2000));
        out[threadIdx.x] = static_cast<long long>(integer) < 0 ? integer + 2000 : 0;
      })",
                                                  1);
  for (uint32_t thread = 0; thread < kThreadCount; ++thread) {
    ASSERT_EQ(results[thread], inputs_[thread].a % 1000 * 2);
  }
}

TEST_F(InlinePtxTest, AsyncCopyTakesAPredicate) {
  const std::vector<uint32_t> results = RunKernel(R"(
      extern "C" __global__ void run(unsigned* out, const unsigned* in) {
        __shared__ unsigned tile[128];
        const unsigned address = __cvta_generic_to_shared(&tile[threadIdx.x]);
        asm volatile("{ .reg .pred p; setp.ne.b32 p, %2, 0; "
                     "cp.async.ca.shared.global [%0], [%1], 4, p; cp.async.wait_all; }"
                     : : "r"(address), "l"(in + 3 * threadIdx.x), "r"(threadIdx.x % 2) : "memory");
        out[threadIdx.x] = tile[threadIdx.x];
      })",
                                                  1);
  for (uint32_t thread = 0; thread < kThreadCount; ++thread) {
    ASSERT_EQ(results[thread], thread % 2 == 0 ? inputs_[thread].a : 0);
  }
}

TEST_F(InlinePtxTest, LoadsAndStoresReachGlobalAndSharedMemory) {
  const std::vector<uint32_t> results = RunKernel(R"(
      extern "C" __global__ void run(unsigned* out, const unsigned* in) {
        __shared__ __align__(8) unsigned tile[128];
        const unsigned base = __cvta_generic_to_shared(tile);
        unsigned value, first, second;
        asm("ld.global.nc.u32 %0, [%1+4];" : "=r"(value) : "l"(in + 3 * threadIdx.x));
        asm volatile("st.shared.u32 [%0], %1;" : : "r"(base + 4 * threadIdx.x), "r"(value) : "memory");
        asm volatile("membar.cta; bar.sync 0;" : : : "memory");
        asm volatile("ld.shared.v2.u32 {%0, %1}, [%2];"
                     : "=r"(first), "=r"(second) : "r"(base + threadIdx.x / 2 * 8) : "memory");
        if (threadIdx.x == 9) asm volatile("exit;");
        asm volatile("st.global.cs.u32 [%0], %1;" : : "l"(out + threadIdx.x), "r"(first - second) : "memory");
      })",
                                                  1);
  for (uint32_t thread = 0; thread < kThreadCount; ++thread) {
    ASSERT_EQ(
        results[thread],
        thread == 9 ? 0 : inputs_[thread & ~1U].b - inputs_[thread | 1].b);
  }
}

}  // namespace
}  // namespace accel::kernel_tests
