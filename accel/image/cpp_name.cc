#include "accel/image/cpp_name.h"

#include <cxxabi.h>

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "accel/c/module_types.h"
#include "accel/image/metadata.h"

namespace accel {
namespace {

// Bounds the parser's recursion.
constexpr size_t kMaxTokenCount = 2048;

struct BuiltInType {
  std::string_view name;
  accel_value_kind kind;
  size_t size;
  // Other names for it.
  std::string_view aliases[3] = {};
};

constexpr BuiltInType kBuiltInTypes[] = {
    {"bool", ACCEL_VALUE_BOOL, 1},
    {"char", ACCEL_VALUE_SIGNED, 1},
    {"signed char", ACCEL_VALUE_SIGNED, 1, {"int8_t"}},
    {"short", ACCEL_VALUE_SIGNED, 2, {"int16_t"}},
    {"int", ACCEL_VALUE_SIGNED, 4, {"int32_t"}},
    {"long", ACCEL_VALUE_SIGNED, 8, {"int64_t", "intptr_t", "ptrdiff_t"}},
    {"long long", ACCEL_VALUE_SIGNED, 8},
    {"unsigned char", ACCEL_VALUE_UNSIGNED, 1, {"uint8_t", "uchar"}},
    {"unsigned short", ACCEL_VALUE_UNSIGNED, 2, {"uint16_t", "ushort"}},
    {"unsigned int", ACCEL_VALUE_UNSIGNED, 4, {"uint32_t", "uint"}},
    {"unsigned long",
     ACCEL_VALUE_UNSIGNED,
     8,
     {"uint64_t", "uintptr_t", "size_t"}},
    {"unsigned long long", ACCEL_VALUE_UNSIGNED, 8},
    {"float", ACCEL_VALUE_FLOAT, 4},
    {"double", ACCEL_VALUE_FLOAT, 8},
    {"__half", ACCEL_VALUE_HALF, 2, {"half"}},
    {"__half2", ACCEL_VALUE_STRUCT, 4, {"half2"}},
    {"__nv_bfloat16",
     ACCEL_VALUE_BFLOAT16,
     2,
     {"nv_bfloat16", "__hip_bfloat16"}},
    {"__nv_bfloat162",
     ACCEL_VALUE_STRUCT,
     4,
     {"nv_bfloat162", "__hip_bfloat162"}},
};

constexpr std::string_view kIntegerKeywords[] = {
    "signed", "unsigned", "char", "short", "int", "long", "__int128"};
// These do not change which type is meant.
constexpr std::string_view kIgnoredKeywords[] = {
    "struct",     "class",        "enum",  "typename",
    "__restrict", "__restrict__", "union", "__grid_constant__"};

const BuiltInType* FindBuiltInType(std::string_view name) {
  absl::ConsumePrefix(&name, "std::");
  const auto* const type =
      std::ranges::find_if(kBuiltInTypes, [&](const BuiltInType& candidate) {
        return candidate.name == name ||
               std::ranges::contains(candidate.aliases, name);
      });
  return name.empty() || type == std::end(kBuiltInTypes) ? nullptr : type;
}

// Returns the canonical name of the type that `keywords` spell in any order.
std::string GetIntegerTypeName(std::span<const std::string_view> keywords) {
  const auto count = [&](std::string_view keyword) {
    return std::ranges::count(keywords, keyword);
  };
  const char* const sign = count("unsigned") != 0 ? "unsigned " : "";
  if (count("char") != 0) {
    return absl::StrCat(count("signed") != 0 ? "signed " : sign, "char");
  }
  if (count("short") != 0) return absl::StrCat(sign, "short");
  if (count("__int128") != 0) return absl::StrCat(sign, "__int128");
  if (count("long") == 0) return absl::StrCat(sign, "int");
  return absl::StrCat(sign, count("long") == 1 ? "long" : "long long");
}

bool IsWordCharacter(char c) {
  return absl::ascii_isalnum(c) || !absl::ascii_isascii(c) || c == '_' ||
         c == '$' || c == ':' || c == '\'';
}

bool IsWord(std::string_view token) {
  return !token.empty() && IsWordCharacter(token.front());
}

bool IsIdentifier(std::string_view token) {
  return IsWord(token) && !absl::ascii_isdigit(token.front()) &&
         token.front() != '\'';
}

// Splits `text` into qualified identifiers, literals and single characters.
std::vector<std::string> SplitTokens(std::string_view text) {
  std::vector<std::string> tokens;
  char previous = ' ';
  for (const char c : text) {
    const bool follows_space = absl::ascii_isspace(std::exchange(previous, c));
    if (absl::ascii_isspace(c)) continue;
    const bool continues_word =
        IsWordCharacter(c) && !tokens.empty() && IsWord(tokens.back()) &&
        (!follows_space || c == ':' || tokens.back().ends_with(':'));
    if (!continues_word) tokens.emplace_back();
    tokens.back() += c;
  }
  return tokens;
}

std::string JoinTokens(std::span<const std::string> tokens) {
  std::string text;
  for (const std::string& token : tokens) {
    if (IsWord(token) && !token.starts_with(':') && !text.empty() &&
        text.back() != '<' && text.back() != '(') {
      text += ' ';
    }
    text += token;
  }
  return text;
}

std::optional<uint64_t> ParseLiteral(std::string_view token) {
  if (token == "true" || token == "false") return token == "true";
  if (token.size() == 3 && token.starts_with('\'')) return token[1];
  const std::string lower =
      absl::StrReplaceAll(absl::AsciiStrToLower(token), {{"'", ""}});
  std::string_view digits = lower;
  digits = digits.substr(0, digits.find_last_not_of("ulz") + 1);
  int base = digits.starts_with('0') ? 8 : 10;
  if (absl::ConsumePrefix(&digits, "0x")) {
    base = 16;
  } else if (absl::ConsumePrefix(&digits, "0b")) {
    base = 2;
  }
  uint64_t value = 0;
  const char* const end = digits.data() + digits.size();
  const auto [last, error] = std::from_chars(digits.data(), end, value, base);
  if (error != std::errc() || last != end) return std::nullopt;
  return value;
}

// Returns the precedence of the binary operator that starts with `symbol`, or 0
// if there is none. '<' and '>' are the shifts.
int GetPrecedence(char symbol) {
  constexpr std::string_view kLevels[] = {"|", "^", "&", "<>", "+-", "*/%"};
  for (size_t i = 0; i < std::size(kLevels); ++i) {
    if (kLevels[i].contains(symbol)) return static_cast<int>(i) + 1;
  }
  return 0;
}

// The operands are signed, and the arithmetic wraps.
std::optional<uint64_t> ApplyOperator(char symbol, uint64_t a, uint64_t b) {
  const __int128_t signed_a = static_cast<int64_t>(a);
  const auto signed_b = static_cast<int64_t>(b);
  switch (symbol) {
    case '|':
      return a | b;
    case '^':
      return a ^ b;
    case '&':
      return a & b;
    case '+':
      return a + b;
    case '-':
      return a - b;
    case '*':
      return a * b;
    case '<':
    case '>':
      if (b >= 64) return std::nullopt;
      return symbol == '<' ? a << b : signed_a >> b;
    default:
      if (b == 0) return std::nullopt;
      return symbol == '/' ? signed_a / signed_b : signed_a % signed_b;
  }
}

struct Type {
  bool is_const = false;
  bool is_volatile = false;
  // A built-in type, or a name with template arguments.
  CanonicalName base;
  // Whether `base` is spelled with the keyword `char`.
  bool is_character = false;
  // The `*` and qualifiers after `base`.
  CanonicalName declarator;

  CanonicalName GetTokens() const {
    CanonicalName tokens;
    if (is_const) tokens.emplace_back("const");
    if (is_volatile) tokens.emplace_back("volatile");
    tokens.append_range(base);
    tokens.append_range(declarator);
    return tokens;
  }

  // Removes the qualifiers that are not part of a function's type.
  void RemoveTopLevelQualifiers() {
    while (!declarator.empty() && IsWord(declarator.back())) {
      declarator.pop_back();
    }
    if (declarator.empty()) is_const = is_volatile = false;
  }
};

ParameterMetadata DescribeParameter(const Type& type) {
  ParameterMetadata parameter = {.type_name = JoinTokens(type.GetTokens())};
  const BuiltInType* const base =
      type.base.size() == 1 ? FindBuiltInType(type.base[0]) : nullptr;
  if (type.declarator.empty()) {
    if (base == nullptr) return parameter;
    parameter.kind = base->kind;
    parameter.size = base->size;
    return parameter;
  }
  if (type.declarator.back() != "*") return parameter;
  parameter.kind = ACCEL_VALUE_POINTER;
  parameter.size = sizeof(void*);
  if (type.declarator.size() > 1) {
    parameter.element_kind = ACCEL_VALUE_POINTER;
    parameter.element_size = sizeof(void*);
    parameter.is_const = type.declarator.rbegin()[1] == "const";
    return parameter;
  }
  parameter.is_const = type.is_const;
  if (base != nullptr && !type.is_character) {
    parameter.element_kind = base->kind;
    parameter.element_size = base->size;
  }
  return parameter;
}

class Parser {
 public:
  Parser(std::span<const std::string> tokens, const Enumerators& enumerators)
      : tokens_(tokens), enumerators_(enumerators) {}

  CppName ParseDeclaration() {
    Type name = ParseType();
    // The demangler puts a template's return type first.
    if (IsIdentifier(Peek())) name = ParseType();
    CppName result = {.name = name.GetTokens()};
    if (Consume("(")) ParseParameters(result);
    result.name.append_range(tokens_);
    return result;
  }

 private:
  std::string_view Peek(size_t offset = 0) const {
    return offset < tokens_.size() ? tokens_[offset] : std::string_view();
  }

  std::string Take() {
    return std::exchange(tokens_, tokens_.subspan(1)).front();
  }

  bool Consume(std::string_view token) {
    if (Peek() != token) return false;
    Take();
    return true;
  }

  // Returns the tokens before the next comma or `terminator` that is outside
  // parentheses.
  CanonicalName TakeUntil(std::string_view terminator) {
    CanonicalName taken;
    for (int depth = 0; !tokens_.empty();) {
      if (depth <= 0 && (Peek() == "," || Peek() == terminator)) break;
      depth += int{Peek() == "("} - int{Peek() == ")"};
      taken.push_back(Take());
    }
    return taken;
  }

  Type ParseType() {
    Type type;
    std::vector<std::string_view> integer_keywords;
    while (IsIdentifier(Peek()) || Peek() == "*") {
      const std::string_view token = Peek();
      const bool is_qualifier = token == "const" || token == "volatile";
      if (token == "*" || (is_qualifier && !type.declarator.empty())) {
        type.declarator.push_back(Take());
      } else if (is_qualifier) {
        (Take() == "const" ? type.is_const : type.is_volatile) = true;
      } else if (std::ranges::contains(kIgnoredKeywords, token)) {
        Take();
      } else if (std::ranges::contains(kIntegerKeywords, token)) {
        integer_keywords.push_back(token);
        type.is_character |= Take() == "char";
      } else if (type.base.empty() &&
                 (integer_keywords.empty() || token == "double")) {
        type.base = ParseQualifiedName();
      } else {
        break;
      }
    }
    if (!integer_keywords.empty()) {
      type.base.insert(type.base.begin(), GetIntegerTypeName(integer_keywords));
    }
    return type;
  }

  CanonicalName ParseQualifiedName() {
    const std::string head(absl::StripPrefix(Take(), "::"));
    const BuiltInType* const built_in = FindBuiltInType(head);
    CanonicalName name = {built_in == nullptr ? head
                                              : std::string(built_in->name)};
    while (Peek() == "<") {
      do {
        name.push_back(Take());
        name.append_range(ParseTemplateArgument());
      } while (Peek() == ",");
      if (Peek() == ">") name.push_back(Take());
      if (Peek().starts_with("::")) name.push_back(Take());
    }
    return name;
  }

  CanonicalName ParseTemplateArgument() {
    const std::span<const std::string> start = tokens_;
    const std::optional<uint64_t> value = ParseExpression(/*is_nested=*/false);
    if (value.has_value() && (Peek() == "," || Peek() == ">")) {
      return {absl::StrCat(static_cast<int64_t>(*value))};
    }
    tokens_ = start;
    CanonicalName argument = ParseType().GetTokens();
    argument.append_range(TakeUntil(">"));
    return argument;
  }

  // `>>` is an operator only if `is_nested` in parentheses.
  std::optional<uint64_t> ParseExpression(bool is_nested,
                                          int min_precedence = 1) {
    std::optional<uint64_t> value = ParseOperand();
    while (value.has_value() && !tokens_.empty()) {
      const char symbol = Peek().front();
      const int precedence = GetPrecedence(symbol);
      if (precedence < min_precedence || (symbol == '>' && !is_nested)) break;
      const std::string first = Take();
      if ((symbol == '<' || symbol == '>') && !Consume(first)) return {};
      const std::optional<uint64_t> right =
          ParseExpression(is_nested, precedence + 1);
      value = right.has_value() ? ApplyOperator(symbol, *value, *right) : right;
    }
    return value;
  }

  std::optional<uint64_t> ParseOperand() {
    if (tokens_.empty()) return std::nullopt;
    const std::string token = Take();
    if (token == "+" || token == "-" || token == "~") {
      return ParseOperand().transform([&](uint64_t value) {
        return token == "+" ? value : token == "-" ? -value : ~value;
      });
    }
    if (token != "(") {
      return ParseLiteral(token).or_else([&] { return FindEnumerator(token); });
    }
    const std::span<const std::string> start = tokens_;
    const std::optional<uint64_t> value = ParseExpression(/*is_nested=*/true);
    if (value.has_value() && Consume(")")) return value;
    // A cast, as the demangler writes an enumerator or a character.
    tokens_ = start;
    TakeUntil(")");
    return Consume(")") ? ParseOperand() : std::nullopt;
  }

  std::optional<uint64_t> FindEnumerator(std::string_view name) const {
    std::optional<uint64_t> found;
    for (const auto& [qualified_name, value] : enumerators_) {
      if (qualified_name == name) return value;
      if (!HasQualifiedSuffix(qualified_name, name)) continue;
      if (found.has_value() && *found != static_cast<uint64_t>(value)) {
        return std::nullopt;
      }
      found = value;
    }
    return found;
  }

  void ParseParameters(CppName& function) {
    std::vector<ParameterMetadata>& parameters = function.parameters.emplace();
    if (Peek(1) == ")") Consume("void");
    if (Consume(")")) return;
    do {
      Type type = ParseType();
      std::string name = IsIdentifier(Peek()) ? Take() : "";
      // A default argument, or the rest of an array or function pointer.
      const CanonicalName rest = TakeUntil(")");
      if (!rest.empty() && rest.front() != "=") {
        if (rest.front() != "[") type.base = {JoinTokens(type.base) + "(...)"};
        type.declarator.emplace_back("*");
      }
      type.RemoveTopLevelQualifiers();
      parameters.emplace_back(DescribeParameter(type)).name = std::move(name);
      function.parameter_types.append_range(type.GetTokens());
      function.parameter_types.emplace_back(",");
    } while (Consume(","));
    Consume(")");
  }

  std::span<const std::string> tokens_;
  const Enumerators& enumerators_;
};

// Replaces the spellings that only a demangler produces.
std::string SimplifyDemangledText(std::string_view text) {
  // NVRTC puts some internal variables in a namespace that it invents.
  if (text.starts_with("_INTERNAL_") && text.contains("::")) {
    text.remove_prefix(text.find("::") + 2);
  }
  return absl::StrReplaceAll(text, {{"(anonymous namespace)::", ""}});
}

}  // namespace

CppName ParseCppName(std::string_view text, const Enumerators& enumerators) {
  std::vector<std::string> tokens = SplitTokens(SimplifyDemangledText(text));
  if (tokens.size() > kMaxTokenCount) return {.name = std::move(tokens)};
  return Parser(tokens, enumerators).ParseDeclaration();
}

bool HasQualifiedSuffix(std::string_view full, std::string_view suffix) {
  return absl::ConsumeSuffix(&full, suffix) &&
         (full.empty() || full.ends_with("::"));
}

std::string DemangleSymbol(std::string_view symbol) {
  std::string name(symbol);
  // Any other identifier could be read as the code of a type.
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, void (*)(void*)> demangled(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return demangled == nullptr ? name : demangled.get();
}

std::string GetSourceName(const std::string& symbol,
                          const ModuleMetadata& metadata) {
  std::string name;
  if (metadata.kernels.contains(symbol)) {
    name = metadata.kernels.at(symbol).name;
  } else if (metadata.variables.contains(symbol)) {
    name = metadata.variables.at(symbol).name;
  } else {
    name = absl::StripPrefix(DemangleSymbol(symbol), "void ");
  }
  // Removes the parameter list.
  int depth = 0;
  for (size_t i = name.size(); i-- > 0 && name.ends_with(')');) {
    depth += int{name[i] == ')'} - int{name[i] == '('};
    if (depth != 0) continue;
    name.resize(i);
    break;
  }
  return SimplifyDemangledText(name);
}

std::optional<std::vector<ParameterMetadata>> FindParameters(
    const std::string& symbol, const ModuleMetadata& metadata) {
  const auto kernel = metadata.kernels.find(symbol);
  if (kernel != metadata.kernels.end()) return kernel->second.parameters;
  return ParseCppName(DemangleSymbol(symbol)).parameters;
}

}  // namespace accel
