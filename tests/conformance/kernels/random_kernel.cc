#include "tests/conformance/kernels/random_kernel.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <format>
#include <functional>
#include <numeric>
#include <random>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace accel::kernel_tests {
namespace {

constexpr uint32_t kBlockSize = RandomKernel::kBlockSize;
constexpr uint32_t kWarpSize = 32;

// In the kernel, `x` is the thread's value, and `mask` has the lanes of its
// warp that execute the current statement.
constexpr char kKernelFormat[] = R"(
extern "C" __global__ void {}(unsigned* values, unsigned* counters) {{
__shared__ unsigned tile[{}];
const unsigned thread = threadIdx.x;
unsigned* const result = &values[blockIdx.x * blockDim.x + thread];
unsigned x = *result;
[[maybe_unused]] unsigned mask = 0xFFFFFFFF;
tile[thread] = x;
__syncthreads();
{}*result = x;
}}
)";

// The host model of one block, whose threads execute each statement together.
struct Block {
  uint32_t index;
  std::span<uint32_t> x;
  std::span<uint32_t> counters;
  std::vector<uint32_t> tile = {x.begin(), x.end()};
};

// The indices of the threads that execute a statement, in ascending order.
using Threads = std::vector<uint32_t>;

struct Statement {
  std::string source;
  // Removes the threads that return from the second argument.
  std::function<void(Block&, Threads&)> run;
};

struct Condition {
  std::string source;
  std::function<bool(const Block&, uint32_t thread)> evaluate;
};

// The threads that are known to reach a statement together.
enum class Scope { kThread, kMaskedLanes, kBlock };

uint32_t Mix(uint32_t x, uint32_t value) {
  return (x ^ (x >> 15)) * 69069 + value;
}

std::string FormatMix(const std::string& value) {
  return std::format("x = (x ^ (x >> 15)) * 69069 + {};\n", value);
}

// Returns a statement that mixes `expression` into `x`. `evaluate` gives its
// value for a thread, from the `x` of all threads and the lanes in its `mask`.
Statement MakeWarpStatement(
    const std::string& expression,
    std::function<uint32_t(std::span<const uint32_t> x, uint32_t thread,
                           const Threads& peers)>
        evaluate) {
  return {FormatMix(expression),
          [evaluate = std::move(evaluate)](Block& block, Threads& threads) {
            const std::vector<uint32_t> x(block.x.begin(), block.x.end());
            for (const uint32_t thread : threads) {
              Threads peers = threads;
              std::erase_if(peers, [&](uint32_t other) {
                return other / kWarpSize != thread / kWarpSize;
              });
              block.x[thread] = Mix(x[thread], evaluate(x, thread, peers));
            }
          }};
}

uint32_t GetLaneMask(const Threads& threads,
                     const std::function<bool(uint32_t)>& predicate) {
  uint32_t mask = 0;
  for (const uint32_t thread : threads) {
    if (predicate(thread)) mask |= 1U << thread % kWarpSize;
  }
  return mask;
}

class Generator {
 public:
  Generator(uint32_t seed, WarpFunctions warp_functions)
      : engine_(seed), uses_warps_(warp_functions == WarpFunctions::kInclude) {}

  uint32_t DrawBelow(uint32_t limit) { return engine_() % limit; }

  Statement MakeSequence(Scope scope, int depth, uint32_t length) {
    std::string source;
    std::vector<Statement> statements;
    for (uint32_t i = 0; i < length; ++i) {
      source += statements.emplace_back(MakeStatement(scope, depth)).source;
    }
    return {source, [=](Block& block, Threads& threads) {
              for (const Statement& statement : statements) {
                statement.run(block, threads);
              }
            }};
  }

 private:
  Statement MakeStatement(Scope scope, int depth) {
    while (true) {
      const uint32_t kind = DrawBelow(12);
      if (kind == 0) return MakeArithmetic();
      if (kind == 1) return MakeAtomic();
      if (kind == 2 && depth > 0) return MakeDivergentLoop(depth);
      if (kind <= 4 && depth > 0) return MakeBranch(scope, depth);
      if (kind <= 7 && scope != Scope::kThread && uses_warps_) {
        return MakeWarpFunction();
      }
      if (scope != Scope::kBlock) continue;
      if (kind == 8) return MakeExchange();
      if (kind == 9) return MakeCountingBarrier();
      if (kind == 10) return MakeReturn();
      if (kind == 11 && depth > 0) return MakeUniformLoop(depth);
    }
  }

  Statement MakeBody(Scope scope, int depth) {
    return MakeSequence(scope, depth - 1, 1 + DrawBelow(3));
  }

  // Returns a condition that holds for about one in `period` threads.
  Condition MakeCondition(uint32_t period) {
    const uint32_t remainder = DrawBelow(period);
    // It depends on the value, on the lane, or on the warp.
    const uint32_t divisor = std::array{0U, 0U, 1U, kWarpSize}[DrawBelow(4)];
    const std::string operand =
        divisor == 0 ? "x / 256" : std::format("thread / {}", divisor);
    return {std::format("{} % {} == {}", operand, period, remainder),
            [=](const Block& block, uint32_t thread) {
              const uint32_t value =
                  divisor == 0 ? block.x[thread] / 256 : thread / divisor;
              return value % period == remainder;
            }};
  }

  Statement MakeArithmetic() {
    const uint32_t addend = DrawBelow(1000);
    return {FormatMix(std::to_string(addend)),
            [=](Block& block, Threads& threads) {
              for (const uint32_t thread : threads) {
                block.x[thread] = Mix(block.x[thread], addend);
              }
            }};
  }

  // Each counter gets one commutative operation, so the order does not matter.
  Statement MakeAtomic() {
    const size_t index = DrawBelow(RandomKernel::kCounterCount);
    const size_t kind = index % 3;
    return {std::format("atomic{}(&counters[{}], x);\n",
                        std::array{"Add", "Xor", "Max"}[kind], index),
            [=](Block& block, Threads& threads) {
              uint32_t& counter = block.counters[index];
              for (const uint32_t thread : threads) {
                const uint32_t x = block.x[thread];
                counter = std::array{counter + x, counter ^ x,
                                     std::max(counter, x)}[kind];
              }
            }};
  }

  Statement MakeDivergentLoop(int depth) {
    const Statement body = MakeBody(Scope::kThread, depth);
    return {std::format("for (unsigned i = x >> 30; i > 0; --i) {{\n{}}}\n",
                        body.source),
            [=](Block& block, Threads& threads) {
              for (const uint32_t thread : threads) {
                Threads single = {thread};
                for (uint32_t i = block.x[thread] >> 30; i > 0; --i) {
                  body.run(block, single);
                }
              }
            }};
  }

  Statement MakeUniformLoop(int depth) {
    const Statement body = MakeBody(Scope::kBlock, depth);
    return {
        std::format("for (unsigned i = 0; i < blockIdx.x + 2; ++i) {{\n{}}}\n",
                    body.source),
        [=](Block& block, Threads& threads) {
          for (uint32_t i = 0; i < block.index + 2; ++i) {
            body.run(block, threads);
          }
        }};
  }

  Statement MakeBranch(Scope scope, int depth) {
    const bool has_mask = uses_warps_ && scope != Scope::kThread;
    const Scope inner_scope = has_mask ? Scope::kMaskedLanes : Scope::kThread;
    const Condition condition = MakeCondition(2);
    const Statement first = MakeBody(inner_scope, depth);
    const Statement second = MakeBody(inner_scope, depth);
    const std::string source =
        has_mask
            ? std::format(
                  "{{\nconst unsigned taken = __ballot_sync(mask, {0});\n"
                  "const unsigned skipped = mask & ~taken;\n"
                  "if ({0}) {{\nconst unsigned mask = taken;\n{1}"
                  "}} else {{\nconst unsigned mask = skipped;\n{2}}}\n}}\n",
                  condition.source, first.source, second.source)
            : std::format("if ({}) {{\n{}}} else {{\n{}}}\n", condition.source,
                          first.source, second.source);
    return {source, [=](Block& block, Threads& threads) {
              Threads taken;
              Threads skipped;
              for (const uint32_t thread : threads) {
                (condition.evaluate(block, thread) ? taken : skipped)
                    .push_back(thread);
              }
              first.run(block, taken);
              second.run(block, skipped);
            }};
  }

  Statement MakeReturn() {
    const Condition condition = MakeCondition(5);
    const std::string update =
        std::format("mask = __ballot_sync(mask, !({}));\n", condition.source);
    return {std::format("{}if ({}) {{\n*result = x;\nreturn;\n}}\n",
                        uses_warps_ ? update : "", condition.source),
            [=](Block& block, Threads& threads) {
              std::erase_if(threads, [&](uint32_t thread) {
                return condition.evaluate(block, thread);
              });
            }};
  }

  // Each thread adds to one element of `tile`, and then reads another.
  Statement MakeExchange() {
    const uint32_t distance = DrawBelow(kBlockSize);
    return {std::format("atomicAdd(&tile[x % {}], x);\n__syncthreads();\n{}"
                        "__syncthreads();\n",
                        kBlockSize,
                        FormatMix(std::format("tile[(thread + {}) % {}]",
                                              distance, kBlockSize))),
            [=](Block& block, Threads& threads) {
              for (const uint32_t thread : threads) {
                block.tile[block.x[thread] % kBlockSize] += block.x[thread];
              }
              for (const uint32_t thread : threads) {
                block.x[thread] =
                    Mix(block.x[thread],
                        block.tile[(thread + distance) % kBlockSize]);
              }
            }};
  }

  Statement MakeCountingBarrier() {
    const Condition condition = MakeCondition(3);
    return {FormatMix(std::format("__syncthreads_count({})", condition.source)),
            [=](Block& block, Threads& threads) {
              const uint32_t count =
                  std::ranges::count_if(threads, [&](uint32_t thread) {
                    return condition.evaluate(block, thread);
                  });
              for (const uint32_t thread : threads) {
                block.x[thread] = Mix(block.x[thread], count);
              }
            }};
  }

  Statement MakeWarpFunction() {
    using Values = std::span<const uint32_t>;
    const uint32_t distance = 1 + DrawBelow(kWarpSize - 1);
    switch (DrawBelow(5)) {
      case 0:
        return MakeWarpStatement(
            "__ballot_sync(mask, x >> 31)",
            [](Values x, uint32_t, const Threads& peers) {
              return GetLaneMask(peers,
                                 [&](uint32_t peer) { return x[peer] >> 31; });
            });
      case 1:
        return MakeWarpStatement(
            "__match_any_sync(mask, x >> 30)",
            [](Values x, uint32_t thread, const Threads& peers) {
              return GetLaneMask(peers, [&](uint32_t peer) {
                return x[peer] >> 30 == x[thread] >> 30;
              });
            });
      case 2:
        return MakeWarpStatement("__shfl_sync(mask, x, __ffs(mask) - 1)",
                                 [](Values x, uint32_t, const Threads& peers) {
                                   return x[peers[0]];
                                 });
      case 3:
        // The value of a lane outside `mask` is undefined, so it is discarded.
        return MakeWarpStatement(
            std::format("__shfl_xor_sync(mask, x, {0}) * "
                        "(mask >> (thread % 32 ^ {0}) & 1)",
                        distance),
            [=](Values x, uint32_t thread, const Threads& peers) {
              const uint32_t peer = thread ^ distance;
              return std::ranges::contains(peers, peer) ? x[peer] : 0;
            });
      default:
        return MakeWarpStatement(
            std::format("__shfl_down_sync(mask, x, {0}) * "
                        "(mask >> thread % 32 >> {0} & 1)",
                        distance),
            [=](Values x, uint32_t thread, const Threads& peers) {
              const uint32_t peer = thread + distance;
              return std::ranges::contains(peers, peer) ? x[peer] : 0;
            });
    }
  }

  std::mt19937 engine_;
  bool uses_warps_;
};

}  // namespace

RandomKernel GenerateKernel(const std::string& name, uint32_t seed,
                            WarpFunctions warp_functions) {
  Generator generator(seed, warp_functions);
  const Statement body =
      generator.MakeSequence(Scope::kBlock, /*depth=*/2, /*length=*/10);
  RandomKernel kernel;
  kernel.source = std::format(kKernelFormat, name, kBlockSize, body.source);
  kernel.initial_values.resize(RandomKernel::kBlockCount * kBlockSize);
  std::ranges::generate(kernel.initial_values,
                        [&] { return generator.DrawBelow(UINT32_MAX); });
  kernel.expected_values = kernel.initial_values;
  kernel.expected_counters.resize(RandomKernel::kCounterCount);
  for (uint32_t index = 0; index < RandomKernel::kBlockCount; ++index) {
    Block block = {.index = index,
                   .x = std::span(kernel.expected_values)
                            .subspan(index * kBlockSize, kBlockSize),
                   .counters = kernel.expected_counters};
    Threads threads(kBlockSize);
    std::iota(threads.begin(), threads.end(), 0);
    body.run(block, threads);
  }
  return kernel;
}

}  // namespace accel::kernel_tests
