#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "accel/accel.hpp"
#include "tools/bench/cases.h"
#include "tools/cli/commands.h"
#include "tools/cli/json_output.h"

namespace accel::cli {
namespace {

struct ResultRow {
  std::optional<double> speedup() const {
    if (!result.times.baseline_us.has_value()) return std::nullopt;
    return *result.times.baseline_us / result.times.accel_us;
  }

  const bench::Case* bench_case;
  bench::CaseResult result;
};

struct GroupSummary {
  std::string group;
  int count = 0;
  double log_sum = 0;
  double worst = INFINITY;

  double geometric_mean() const { return std::exp(log_sum / count); }
};

std::vector<GroupSummary> Summarize(const std::vector<ResultRow>& rows) {
  std::vector<GroupSummary> groups;
  for (const ResultRow& row : rows) {
    const std::optional<double> speedup = row.speedup();
    if (!speedup.has_value()) continue;
    if (groups.empty() || groups.back().group != row.bench_case->group) {
      groups.push_back({row.bench_case->group});
    }
    GroupSummary& summary = groups.back();
    ++summary.count;
    summary.log_sum += std::log(*speedup);
    summary.worst = std::min(summary.worst, *speedup);
  }
  return groups;
}

std::vector<bench::Case> SelectCases(const BenchOptions& options) {
  std::vector<bench::Case> cases = bench::GetAllCases(options.seed);
  const std::vector<std::string> patterns = absl::StrSplit(
      absl::AsciiStrToLower(options.filter), '|', absl::SkipWhitespace());
  if (patterns.empty()) return cases;
  std::erase_if(cases, [&](const bench::Case& bench_case) {
    const std::string name =
        absl::AsciiStrToLower(bench_case.group + ' ' + bench_case.name);
    return std::ranges::none_of(patterns, [&](const std::string& text) {
      return absl::StrContains(name, absl::StripAsciiWhitespace(text));
    });
  });
  if (cases.empty()) {
    throw std::runtime_error("no case has \"" + options.filter +
                             "\" in its name");
  }
  return cases;
}

// Shows a terminal which case is running.
void ShowProgress(const std::string& text) {
  if (isatty(STDERR_FILENO) != 0) std::cerr << "\r\033[K" << text;
}

bench::CaseResult RunCase(const bench::BenchmarkContext& context,
                          const std::vector<bench::Case>& cases, size_t index) {
  const bench::Case& bench_case = cases[index];
  ShowProgress(absl::StrFormat("[%d/%d] %s: %.50s", index + 1, cases.size(),
                               bench_case.group, bench_case.name));
  const absl::Cleanup erase = [] { ShowProgress(""); };
  return bench_case.run(context);
}

void PrintRow(const ResultRow& row) {
  const bench::CaseResult& result = row.result;
  absl::PrintF("%-12s %-52s", row.bench_case->group, row.bench_case->name);
  if (!result.skip_reason.empty()) {
    absl::PrintF(" skipped: %s\n", result.skip_reason);
    return;
  }
  absl::PrintF(" %10.3f", result.times.accel_us);
  if (const std::optional<double> speedup = row.speedup()) {
    absl::PrintF(" %10.3f %7.2fx", result.times.baseline_us.value_or(0),
                 *speedup);
  } else {
    absl::PrintF(" %10s %8s", "-", "-");
  }
  absl::PrintF("  %s\n", result.is_correct ? "ok" : "WRONG");
}

Json ToJsonOrNull(std::optional<double> value) {
  return value.has_value() ? Json(*value) : Json();
}

Json ToJson(const ResultRow& row) {
  Json json = {{"group", row.bench_case->group},
               {"name", row.bench_case->name}};
  if (!row.result.skip_reason.empty()) {
    json["skipped"] = row.result.skip_reason;
    return json;
  }
  json["accel_us"] = row.result.times.accel_us;
  json["baseline_us"] = ToJsonOrNull(row.result.times.baseline_us);
  json["speedup"] = ToJsonOrNull(row.speedup());
  json["correct"] = row.result.is_correct;
  return json;
}

Json ToJson(const GroupSummary& summary) {
  return {{"group", summary.group},
          {"geometric_mean_speedup", summary.geometric_mean()},
          {"worst_speedup", summary.worst}};
}

}  // namespace

int RunBench(const BenchOptions& options) {
  const std::vector<bench::Case> cases = SelectCases(options);
  const bench::BenchmarkContext context(OpenDevice(options.device));
  const DeviceInfo& device = context.device.info();
  if (!options.json) {
    absl::PrintF("%s %s, beside %s\n%-65s %10s %10s %8s\n", device.id(),
                 device.name, context.baseline->name(), "", "accel us",
                 "vendor us", "speedup");
  }
  std::vector<ResultRow> rows;
  for (const bench::Case& bench_case : cases) {
    rows.push_back({&bench_case, RunCase(context, cases, rows.size())});
    if (!options.json) PrintRow(rows.back());
    std::cout.flush();
  }

  Json report = {{"device", device.id()},
                 {"device_name", device.name},
                 {"baseline", context.baseline->name()},
                 {"seed", options.seed},
                 {"results", Json::array()},
                 {"groups", Json::array()}};
  for (const ResultRow& row : rows) report["results"].push_back(ToJson(row));
  for (const GroupSummary& summary : Summarize(rows)) {
    report["groups"].push_back(ToJson(summary));
    if (options.json) continue;
    absl::PrintF("%-12s geometric mean %.2fx, worst %.2fx\n", summary.group,
                 summary.geometric_mean(), summary.worst);
  }
  if (options.json) PrintJson(report);

  return std::ranges::any_of(rows, [](const ResultRow& row) {
    return row.result.skip_reason.empty() && !row.result.is_correct;
  });
}

}  // namespace accel::cli
