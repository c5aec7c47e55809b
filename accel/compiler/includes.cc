#include "accel/compiler/includes.h"

#include <sys/stat.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "accel/compiler/dialect.h"
#include "accel/compiler/files.h"
#include "accel/compiler/flags.h"
#include "accel/compiler/tokens.h"
#include "accel/support/environment.h"

namespace accel::compiler {
namespace {

// Returns whether `flag`, one of BuildOptions::compiler_flags, is known to name
// no file that a compiler would read, except through -I.
bool IsSelfContained(std::string_view flag) {
  constexpr std::string_view kPrefixes[] = {
      "-I", "-O", "-g", "-w", "-Wall", "-Wextra", "-Werror", "-Wno-", "-fno-"};
  return std::ranges::any_of(kPrefixes, [&](std::string_view prefix) {
    return flag.starts_with(prefix);
  });
}

// Returns `text` as a preprocessor reads it: with no line splices, and with "#"
// for its alternative spellings.
std::string RemoveSplicesAndDigraphs(std::string_view text) {
  const std::string without_trigraphs =
      absl::StrReplaceAll(text, {{"?\?=", "#"}, {"?\?/", "\\"}});
  std::string spliced;
  for (std::string_view line : absl::StrSplit(without_trigraphs, '\n')) {
    line = absl::StripTrailingAsciiWhitespace(line);
    const bool continues = absl::ConsumeSuffix(&line, "\\");
    absl::StrAppend(&spliced, line, continues ? "" : "\n");
  }
  return absl::StrReplaceAll(spliced, {{"%:", "#"}});
}

// Returns true if the directive `name` makes a compiler read a file.
bool ReadsFile(std::string_view name) {
  return name == "include" || name == "include_next" || name == "import" ||
         name == "embed";
}

bool TestsForFiles(std::string_view text) {
  return absl::StrContains(text, "__has_include") ||
         absl::StrContains(text, "__has_embed");
}

// Returns the directives of `text` that may name a file.
std::vector<Token> ListFileDirectives(std::string_view text) {
  std::vector<Token> directives;
  for (const Token token : Tokenize(text)) {
    if (!IsDirective(token)) continue;
    const std::vector<Token> words = Tokenize(token.substr(1));
    if (TestsForFiles(token) || (!words.empty() && ReadsFile(words[0]))) {
      directives.push_back(absl::StripTrailingAsciiWhitespace(token));
    }
  }
  return directives;
}

// Returns whether accel has a header `name`, which takes precedence over those
// in the user's include directories.
bool IsDialectHeader(std::string_view name) {
  return std::ranges::any_of(DialectHeaders(), [&](const Header& header) {
    return header.name == name && header.directory != kLibraryDirectory;
  });
}

class Expander {
 public:
  explicit Expander(const Source& source) {
    directories_.push_back(DirectoryOf(source.path));
    const BuildOptions options =
        ParseBuildOptions(source.flags).value_or(BuildOptions());
    result_.is_complete = std::ranges::none_of(source.flags, TestsForFiles);
    for (std::string_view flag : options.compiler_flags) {
      result_.is_complete &= IsSelfContained(flag);
      if (absl::ConsumePrefix(&flag, "-I")) directories_.emplace_back(flag);
    }
    for (const char* variable : {"CPATH", "CPLUS_INCLUDE_PATH"}) {
      for (std::string& directory : GetEnvironmentList(variable, ':')) {
        directories_.push_back(std::move(directory));
      }
    }
    if (!source.included_files.empty()) {
      Expand(FormatIncludedFiles(source), source.path);
    }
    Expand(NormalizeSource(source.text), source.path);
  }

  Expansion Finish() && { return std::move(result_); }

 private:
  using FileId = std::pair<dev_t, ino_t>;

  void Expand(std::string_view text, const std::string& path) {
    // Tokenize() does not see a directive in these spellings.
    result_.is_complete &= ListFileDirectives(text) ==
                           ListFileDirectives(RemoveSplicesAndDigraphs(text));
    std::string& out = result_.text;
    out += LineDirective(1, path);
    size_t line = 1;
    std::string guard_end;
    for (const Token token : Tokenize(text)) {
      if (!IsDirective(token)) continue;
      const std::vector<Token> words = Tokenize(token.substr(1));
      if (words.empty()) continue;
      if (ReadsFile(words[0]) && words[0] != "include") {
        result_.is_complete = false;
      }
      const bool is_once = words.size() == 2 && words[0] == "pragma" &&
                           words[1] == "once" && !open_.empty();
      if (!is_once && words[0] != "include" && !TestsForFiles(token)) continue;

      const size_t start = token.data() - text.data();
      line += std::ranges::count(text.substr(0, start + token.size()), '\n');
      out += text.substr(0, start);
      text.remove_prefix(start + token.size());
      if (is_once) {
        const std::string guard = absl::StrCat(
            "__ACCEL_ONCE_",
            std::ranges::find(seen_, open_.back()) - seen_.begin());
        absl::StrAppend(&out, "#ifndef ", guard, "\n#define ", guard);
        guard_end += "\n#endif";
      } else if (words[0] != "include") {
        out += EvaluateFileTests(token, path);
      } else if (const std::optional<std::string> header = FindHeader(
                     token.substr(words[0].end() - token.begin()), path);
                 !header.has_value() || !IncludeFile(*header)) {
        out += token;
      }
      absl::StrAppend(&out, "\n", LineDirective(line, path));
    }
    absl::StrAppend(&out, text, "\n", guard_end);
  }

  // Returns `directive` with "1" in the place of each __has_include that finds
  // one of the user's headers. The text then records which of them exist.
  std::string EvaluateFileTests(std::string_view directive,
                                const std::string& includer) {
    constexpr std::string_view kTest = "__has_include";
    result_.is_complete &= !directive.contains("__has_embed");
    const bool is_definition = Tokenize(directive.substr(1))[0] == "define";
    std::string result;
    for (size_t at = 0; (at = directive.find(kTest)) != directive.npos;) {
      std::string_view operand = absl::StripLeadingAsciiWhitespace(
          directive.substr(at + kTest.size()));
      const size_t close = operand.find(')');
      if (!absl::ConsumePrefix(&operand, "(")) {
        // Only a test of the operator's existence has no operand.
        result_.is_complete &= !is_definition && !operand.starts_with('_');
      } else if (close != operand.npos && FindHeader(operand, includer)) {
        absl::StrAppend(&result, directive.substr(0, at), " 1 ");
        directive = operand.substr(close);
        continue;
      }
      result += directive.substr(0, at + kTest.size());
      directive.remove_prefix(at + kTest.size());
    }
    return absl::StrCat(result, directive);
  }

  // Returns the path of the header that `operand` starts with the name of, if
  // that is one of the user's.
  std::optional<std::string> FindHeader(std::string_view operand,
                                        const std::string& includer) {
    operand = absl::StripLeadingAsciiWhitespace(operand);
    const bool is_quoted = operand.starts_with('"');
    const size_t end = operand.find(is_quoted ? '"' : '>', 1);
    if ((!is_quoted && !operand.starts_with('<')) || end == operand.npos) {
      result_.is_complete = false;
      return std::nullopt;
    }
    const std::string name(operand.substr(1, end - 1));
    std::vector<std::string> paths;
    if (is_quoted) {
      paths.push_back(absl::StrCat(DirectoryOf(includer), "/", name));
    }
    if (name.starts_with('/')) {
      paths = {name};
    } else if (!IsDialectHeader(name)) {
      for (const std::string& directory : directories_) {
        paths.push_back(absl::StrCat(directory, "/", name));
      }
    }
    for (const std::string& path : paths) {
      struct stat info;
      if (stat(path.c_str(), &info) == 0 && !S_ISDIR(info.st_mode)) return path;
    }
    return std::nullopt;
  }

  // Returns false if the file cannot be read.
  bool IncludeFile(const std::string& path) {
    struct stat info;
    if (stat(path.c_str(), &info) != 0) return result_.is_complete = false;
    const FileId id = {info.st_dev, info.st_ino};
    // A header within itself is stopped by its guard.
    if (std::ranges::count(open_, id) != 0) return true;
    if (!S_ISREG(info.st_mode) ||
        result_.text.size() + info.st_size > kMaxSourceSize) {
      return result_.is_complete = false;
    }
    const absl::StatusOr<std::string> text = ReadFile(path);
    if (!text.ok()) return result_.is_complete = false;
    if (std::ranges::count(seen_, id) == 0) {
      seen_.push_back(id);
      result_.headers.push_back(path);
    }
    open_.push_back(id);
    const std::string normalized = NormalizeSource(*text);
    result_.has_normalized_header |= normalized != *text;
    Expand(normalized, path);
    open_.pop_back();
    return true;
  }

  std::vector<std::string> directories_;
  std::vector<FileId> seen_;
  std::vector<FileId> open_;
  Expansion result_;
};

}  // namespace

Expansion ExpandIncludes(const Source& source) {
  return Expander(source).Finish();
}

absl::Status CheckConstantsExist(std::string_view text,
                                 std::span<const accel_constant> constants) {
  if (constants.empty()) return absl::OkStatus();
  const std::vector<Token> tokens = Tokenize(text);
  std::set<uint32_t> ids;
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (!absl::StrContains(tokens[i], "ACCEL_CONSTANT")) continue;
    uint32_t id = 0;
    // An id in a macro or an expression could be any.
    if (i + 3 >= tokens.size() || tokens[i] != "ACCEL_CONSTANT" ||
        tokens[i + 3] != "," || !absl::SimpleAtoi(tokens[i + 2], &id)) {
      return absl::OkStatus();
    }
    ids.insert(id);
  }
  for (const accel_constant& constant : constants) {
    if (ids.contains(constant.id)) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("the module has no constant ", constant.id, "; it has [",
                     absl::StrJoin(ids, ", "), "]"));
  }
  return absl::OkStatus();
}

}  // namespace accel::compiler
