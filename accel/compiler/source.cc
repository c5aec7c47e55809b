#include "accel/compiler/source.h"

#include <filesystem>
#include <system_error>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace accel::compiler {
namespace {

constexpr std::string_view kZero("\0", 1);

}  // namespace

absl::StatusOr<std::vector<std::string>> SplitFlags(std::string_view typed) {
  const std::string text =
      absl::StrReplaceAll(NormalizeSource(typed), {{"\\\n", ""}});
  std::vector<std::string> flags;
  bool in_flag = false;
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quote == 0 && absl::ascii_isspace(c)) {
      in_flag = false;
      continue;
    }
    if (!std::exchange(in_flag, true)) flags.emplace_back();
    if (c == '\\' && quote != '\'' && i + 1 < text.size()) {
      flags.back() += text[++i];
    } else if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else if (quote != 0 && c == quote) {
      quote = 0;
    } else {
      flags.back() += c;
    }
  }
  if (quote == 0) return flags;
  return absl::InvalidArgumentError(
      absl::StrCat("a quote is not closed in the build flags: ", text));
}

std::string AddFlags(std::span<const std::string> flags, Source& source) {
  std::string for_driver;
  for (size_t i = 0; i < flags.size(); ++i) {
    std::string_view flag = flags[i];
    if (absl::ConsumePrefix(&flag, "--path=")) {
      source.path = flag;
    } else if (flag.starts_with("-ze-") || flag.starts_with("-cl-")) {
      absl::StrAppend(&for_driver, for_driver.empty() ? "" : " ", flag);
    } else if ((flag == "-D" || flag == "-U" || flag == "-I") &&
               i + 1 < flags.size()) {
      source.flags.push_back(absl::StrCat(flag, flags[++i]));
    } else if ((flag == "-isystem" && i + 1 < flags.size()) ||
               flag.starts_with("-isystem=")) {
      source.flags.push_back(absl::StrCat(
          "-I", flag == "-isystem" ? flags[++i] : flags[i].substr(9)));
    } else if ((flag == "-include" || flag == "--pre-include") &&
               i + 1 < flags.size()) {
      // Compilers search the working directory first.
      std::error_code error;
      const std::string path = std::filesystem::canonical(flags[++i], error);
      source.included_files.push_back(error ? flags[i] : path);
    } else if (!flag.empty()) {
      source.flags.emplace_back(flag);
    }
  }
  return for_driver;
}

std::string NormalizeSource(std::string_view text) {
  return absl::StrReplaceAll(
      absl::StripSuffix(absl::StripPrefix(text, "\xEF\xBB\xBF"), kZero),
      {{"\r\n", "\n"}, {"\r", "\n"}});
}

std::string LineDirective(size_t line, std::string_view path) {
  return absl::StrCat("#line ", line, " \"", absl::Utf8SafeCEscape(path),
                      "\"\n");
}

std::string FormatIncludedFiles(const Source& source) {
  std::string lines;
  for (const std::string& path : source.included_files) {
    absl::StrAppend(&lines, "#include \"", path, "\"\n");
  }
  return lines;
}

// The path, the text and each flag, with a zero byte between them.
std::string PackSource(const Source& source) {
  std::string packed = absl::StrCat(source.path, kZero, source.text);
  for (const std::string& flag : source.flags) {
    if (!flag.starts_with("-I")) absl::StrAppend(&packed, kZero, flag);
  }
  return packed;
}

absl::StatusOr<Source> UnpackSource(std::string_view packed) {
  const std::vector<std::string_view> parts = absl::StrSplit(packed, '\0');
  if (parts.size() < 2) {
    return absl::InvalidArgumentError(
        "invalid image: the bundle's source has no path");
  }
  return Source{
      parts[1], std::string(parts[0]), {parts.begin() + 2, parts.end()}};
}

}  // namespace accel::compiler
