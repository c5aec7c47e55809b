#include "accel/runtime/module/name_index.h"

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "accel/image/cpp_name.h"
#include "accel/image/metadata.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

constexpr size_t kMaxSuggestionCount = 5;
// Bounds the quadratic cost of an edit distance.
constexpr size_t kMaxComparedLength = 256;

// Returns the Levenshtein distance between `a` and `b`.
size_t GetEditDistance(std::string_view a, std::string_view b) {
  b = b.substr(0, kMaxComparedLength);
  std::vector<size_t> row(b.size() + 1);
  std::ranges::iota(row, 0);
  for (const char c : a.substr(0, kMaxComparedLength)) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t substitution = diagonal + (c == b[i - 1] ? 0 : 1);
      diagonal = std::exchange(
          row[i], std::min({substitution, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

// Returns `name` without namespaces, template arguments or parameters.
std::string_view GetUnqualifiedName(std::string_view name) {
  name = name.substr(0, name.find_first_of("<("));
  return name.substr(name.rfind(':') + 1);
}

bool MatchesIgnoringNamespaces(std::span<const std::string> full,
                               std::span<const std::string> spelled) {
  return std::ranges::equal(full, spelled, HasQualifiedSuffix);
}

// Returns whether `spelled` is `full`, apart from the namespaces within its
// template arguments.
bool HasSameArguments(const CanonicalName& full, const CanonicalName& spelled) {
  return MatchesIgnoringNamespaces(full, spelled) && full[0] == spelled[0];
}

// Returns whether `spelled` is `full` without some trailing template arguments,
// which C++ would default or deduce.
bool HasLeadingArguments(const CanonicalName& full, CanonicalName spelled) {
  if (spelled.back() == ">") spelled.pop_back();
  if (spelled.empty()) return false;
  if (spelled.back() != "<") {
    spelled.emplace_back(spelled.size() == 1 ? "<" : ",");
  }
  return full.size() > spelled.size() && full[0] == spelled[0] &&
         MatchesIgnoringNamespaces(std::span(full).first(spelled.size()),
                                   spelled);
}

}  // namespace

NameIndex::NameIndex(const char* noun, std::span<const std::string> symbols,
                     const ModuleMetadata& metadata)
    : noun_(noun), enumerators_(metadata.enumerators) {
  for (const std::string& symbol : symbols) {
    std::string source_name = GetSourceName(symbol, metadata);
    CanonicalName name = ParseCppName(source_name).name;
    entries_.push_back({symbol, std::move(source_name), std::move(name),
                        ParseCppName(DemangleSymbol(symbol)).parameter_types});
  }
}

absl::StatusOr<std::string> NameIndex::FindSymbol(std::string_view text) const {
  const CppName query = ParseCppName(text, enumerators_);
  if (query.name.empty()) return MakeNotFoundError(text);

  std::vector<const Entry*> matches;
  const auto select = [&](auto is_match) {
    for (const Entry& entry : entries_) {
      if (is_match(entry)) matches.push_back(&entry);
    }
    return !matches.empty();
  };
  const bool has_match = select([&](const Entry& entry) {
                           return entry.name == query.name ||
                                  query.name == CanonicalName{entry.symbol};
                         }) ||
                         select([&](const Entry& entry) {
                           return HasSameArguments(entry.name, query.name);
                         }) ||
                         select([&](const Entry& entry) {
                           return HasLeadingArguments(entry.name, query.name);
                         });
  if (!has_match) return MakeNotFoundError(text);

  std::vector<const Entry*> overloads = matches;
  if (matches.size() > 1 && query.parameters.has_value()) {
    std::erase_if(overloads, [&](const Entry* entry) {
      return !MatchesIgnoringNamespaces(entry->parameter_types,
                                        query.parameter_types);
    });
  }
  if (overloads.size() == 1) return overloads.front()->symbol;
  return MakeError(
      ACCEL_INVALID_ARGUMENT, "\"%s\" is ambiguous; use one of [%s]", text,
      absl::StrJoin(matches, "; ", [](std::string* out, const Entry* entry) {
        absl::StrAppend(out, DemangleSymbol(entry->symbol), " or ",
                        entry->symbol);
      }));
}

absl::Status NameIndex::MakeNotFoundError(std::string_view text) const {
  // Instances of the same template rank first.
  std::set<std::tuple<size_t, size_t, std::string_view>> ranking;
  for (const Entry& entry : entries_) {
    ranking.emplace(GetEditDistance(GetUnqualifiedName(text),
                                    GetUnqualifiedName(entry.source_name)),
                    GetEditDistance(text, entry.source_name),
                    entry.source_name);
  }
  std::vector<std::string> nearest;
  for (const auto& [base_distance, distance, name] : ranking) {
    if (nearest.size() == kMaxSuggestionCount) break;
    nearest.push_back(absl::StrCat("\"", absl::Utf8SafeCHexEscape(name), "\""));
  }
  return MakeError(ACCEL_NOT_FOUND, "the module has no %s \"%s\"%s%s", noun_,
                   absl::Utf8SafeCHexEscape(text),
                   nearest.empty() ? "" : "; the nearest names are ",
                   absl::StrJoin(nearest, ", "));
}

}  // namespace accel::core
