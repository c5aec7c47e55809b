// Lenient parsing of environment variables.

#ifndef ACCEL_SUPPORT_ENVIRONMENT_H_
#define ACCEL_SUPPORT_ENVIRONMENT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace accel {

// Returns `text` without a byte-order mark and surrounding whitespace.
std::string_view TrimUserInput(std::string_view text);

// Returns false for "0", "off", "false" and "no", true for "1", "on", "true"
// and "yes", in any letter case, and nullopt for any other `text`.
std::optional<bool> ParseSwitch(std::string_view text);

// Returns the trimmed value of `variable`, or "" if it is unset. Expands a
// leading "~" or "~user", which a shell does not do inside quotes.
std::string GetEnvironmentVariable(const char* variable);

// Splits `variable` at `separator`. Returns the non-empty parts, trimmed and
// with "~" expanded.
std::vector<std::string> GetEnvironmentList(const char* variable,
                                            char separator);

// Parses `variable` as an integer in [min, max]. Returns `fallback` if it is
// unset or blank. Accepts "off" and its synonyms for 0, and "on" and its
// synonyms for 1 if `max` is 1. The error names the variable, value and range.
absl::StatusOr<uint64_t> GetEnvironmentNumber(const char* variable,
                                              uint64_t fallback, uint64_t min,
                                              uint64_t max);

}  // namespace accel

#endif  // ACCEL_SUPPORT_ENVIRONMENT_H_
