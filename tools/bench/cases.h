// The benchmark cases of `accel bench`.

#ifndef TOOLS_BENCH_CASES_H_
#define TOOLS_BENCH_CASES_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "tools/bench/timing.h"

namespace accel::bench {

struct CaseResult {
  Times times = {};
  // Whether accel's output matched the expected one.
  bool is_correct = false;
  // Empty unless the case was skipped.
  std::string skip_reason = {};
};

struct Case {
  std::string group;
  std::string name;
  std::function<CaseResult(const BenchmarkContext&)> run;
};

// Returns the cases in order of group. `seed` determines the random shapes.
std::vector<Case> GetAllCases(uint32_t seed);

void AddFillCases(uint32_t seed, std::vector<Case>& cases);
void AddTransferCases(uint32_t seed, std::vector<Case>& cases);
void AddCallCases(std::vector<Case>& cases);
void AddSemaphoreCases(std::vector<Case>& cases);
void AddGemmCases(uint32_t seed, std::vector<Case>& cases);
void AddGraphCases(std::vector<Case>& cases);

// Whether a case may allocate `bytes` on the device.
bool FitsOnDevice(const BenchmarkContext& context, size_t bytes);
inline CaseResult SkipTooLarge() {
  return {.skip_reason = "too large for the device"};
}

}  // namespace accel::bench

#endif  // TOOLS_BENCH_CASES_H_
