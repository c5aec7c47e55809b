#include "accel/compiler/tokens.h"

#include <algorithm>
#include <cstddef>
#include <string>

#include "absl/strings/ascii.h"

namespace accel::compiler {
namespace {

bool IsWordCharacter(char c) {
  return absl::ascii_isalnum(c) || c == '_' || c == '$' ||
         !absl::ascii_isascii(c);
}

// Each of these returns the length of what `text` starts with.

size_t Through(std::string_view text, std::string_view end, size_t from) {
  const size_t found = text.find(end, from);
  return found == text.npos ? text.size() : found + end.size();
}

size_t Continuation(std::string_view text) {
  return text.starts_with("\\\n") ? 2 : 0;
}

size_t Comment(std::string_view text) {
  if (text.starts_with("/*")) return Through(text, "*/", 2);
  if (!text.starts_with("//")) return 0;
  size_t end = 2;
  while (end < text.size() && text[end] != '\n') {
    end += std::max<size_t>(1, Continuation(text.substr(end)));
  }
  return end;
}

size_t Quoted(std::string_view text) {
  size_t end = 1;
  while (end < text.size() && text[end] != '\n') {
    if (text[end] == text[0]) return end + 1;
    end += text[end] == '\\' ? 2 : 1;
  }
  return std::min(end, text.size());
}

size_t RawString(std::string_view text) {
  constexpr size_t kMaxDelimiter = 16;
  const size_t open = text.substr(0, kMaxDelimiter + 2).find('(');
  if (open == text.npos) return Quoted(text);
  return Through(text, ")" + std::string(text.substr(1, open - 1)) + '"', open);
}

size_t WordOrNumber(std::string_view text) {
  const bool is_number = absl::ascii_isdigit(text[0]);
  size_t end = 1;
  while (end < text.size() &&
         (IsWordCharacter(text[end]) || (is_number && text[end] == '\''))) {
    ++end;
  }
  const std::string_view word = text.substr(0, end);
  const bool is_raw = word == "R" || word == "u8R" || word == "uR" ||
                      word == "UR" || word == "LR";
  const std::string_view rest = text.substr(end);
  return is_raw && rest.starts_with('"') ? end + RawString(rest) : end;
}

size_t Directive(std::string_view text) {
  size_t end = 1;
  while (end < text.size() && text[end] != '\n') {
    const std::string_view rest = text.substr(end);
    end += rest[0] == '"'
               ? Quoted(rest)
               : std::max({size_t{1}, Continuation(rest), Comment(rest)});
  }
  return end;
}

size_t TokenLength(std::string_view text) {
  if (text[0] == '#') return Directive(text);
  if (text[0] == '"' || text[0] == '\'') return Quoted(text);
  return IsWordCharacter(text[0]) ? WordOrNumber(text) : 1;
}

}  // namespace

std::vector<Token> Tokenize(std::string_view text) {
  std::vector<Token> tokens;
  while (!text.empty()) {
    size_t length = absl::ascii_isspace(text[0])
                        ? 1
                        : std::max(Comment(text), Continuation(text));
    if (length == 0) {
      length = TokenLength(text);
      tokens.push_back(text.substr(0, length));
    }
    text.remove_prefix(length);
  }
  return tokens;
}

bool IsWord(Token token) {
  return !token.empty() && !absl::ascii_isdigit(token[0]) &&
         std::ranges::all_of(token, IsWordCharacter);
}

}  // namespace accel::compiler
