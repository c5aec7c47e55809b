#include "accel/support/environment.h"

#include <glob.h>

#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "accel/support/status.h"

namespace accel {
namespace {

std::string_view ReadVariable(const char* variable) {
  const char* value = std::getenv(variable);
  return TrimUserInput(value == nullptr ? "" : value);
}

std::string ExpandTilde(std::string_view path) {
  if (!path.starts_with('~')) return std::string(path);
  const std::string prefix(path.substr(0, path.find('/')));
  glob_t home = {};
  const absl::Cleanup free_home = [&] { globfree(&home); };
  if (glob(prefix.c_str(), GLOB_TILDE | GLOB_NOCHECK, nullptr, &home) != 0) {
    return std::string(path);
  }
  return absl::StrCat(home.gl_pathv[0], path.substr(prefix.size()));
}

}  // namespace

std::string_view TrimUserInput(std::string_view text) {
  return absl::StripAsciiWhitespace(absl::StripPrefix(text, "\xEF\xBB\xBF"));
}

std::optional<bool> ParseSwitch(std::string_view text) {
  const std::string word = absl::AsciiStrToLower(text);
  if (word == "0" || word == "off" || word == "false" || word == "no") {
    return false;
  }
  if (word == "1" || word == "on" || word == "true" || word == "yes") {
    return true;
  }
  return std::nullopt;
}

std::string GetEnvironmentVariable(const char* variable) {
  return ExpandTilde(ReadVariable(variable));
}

std::vector<std::string> GetEnvironmentList(const char* variable,
                                            char separator) {
  std::vector<std::string> parts =
      absl::StrSplit(ReadVariable(variable), separator, absl::SkipWhitespace());
  for (std::string& part : parts) {
    part = ExpandTilde(absl::StripAsciiWhitespace(part));
  }
  return parts;
}

absl::StatusOr<uint64_t> GetEnvironmentNumber(const char* variable,
                                              uint64_t fallback, uint64_t min,
                                              uint64_t max) {
  const std::string_view text = ReadVariable(variable);
  if (text.empty()) return fallback;
  const std::optional<bool> is_on = ParseSwitch(text);
  if (is_on == false && min == 0) return 0;
  if (is_on == true && max == 1) return 1;
  uint64_t number = 0;
  if (absl::SimpleAtoi(text, &number) && min <= number && number <= max) {
    return number;
  }
  return MakeError(ACCEL_INVALID_ARGUMENT,
                   "%s is \"%s\", not a whole number from %d to %d", variable,
                   absl::CHexEscape(text), min, max);
}

}  // namespace accel
