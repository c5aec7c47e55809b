#include "accel/compiler/passes/ptx_parser.h"

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringRef.h"

namespace accel::passes::ptx {
namespace {

using llvm::StringRef;

// Removes comments, and LLVM's escapes of braces and bars.
std::string Normalize(StringRef text) {
  std::string result;
  while (!text.empty()) {
    if (text.starts_with("//")) {
      text = text.substr(text.find('\n'));
    } else if (text.starts_with("/*")) {
      text = text.split("*/").second;
    } else if (text.consume_front("$(")) {
      result += '{';
    } else if (text.consume_front("$)")) {
      result += '}';
    } else if (text.consume_front("$|")) {
      result += '|';
    } else {
      result += llvm::isSpace(text.front()) ? ' ' : text.front();
      text = text.drop_front();
    }
  }
  return result;
}

// Removes the first word from `text` and returns it.
StringRef TakeWord(StringRef& text) {
  const StringRef word = text.take_front(text.find_first_of(" {["));
  text = text.drop_front(word.size()).ltrim();
  return word;
}

// Returns the parts of `text` between `separators` and spaces.
std::vector<std::string> SplitWords(StringRef text, StringRef separators) {
  llvm::SmallVector<StringRef> words;
  llvm::SplitString(text, words, separators);
  return {words.begin(), words.end()};
}

Statement ParseStatement(StringRef text) {
  Statement statement;
  if (text.consume_front("@")) statement.guard = TakeWord(text);
  StringRef name = TakeWord(text);
  statement.opcode = name.take_front(name.find('.', 1));
  statement.modifiers = SplitWords(name.substr(statement.opcode.size()), ".");
  while (text.starts_with(".")) {
    statement.modifiers.append_range(SplitWords(TakeWord(text), "."));
  }
  while (!text.empty()) {
    const size_t end =
        text.find(',', text.starts_with("{") ? text.find('}') : 0);
    statement.operands.push_back(SplitWords(text.take_front(end), " {},|[]+"));
    text = text.substr(end).substr(1).ltrim();
  }
  return statement;
}

}  // namespace

std::vector<Statement> ParseStatements(std::string_view text) {
  const std::string normalized = Normalize(text);
  std::vector<Statement> statements;
  for (StringRef statement : llvm::split(normalized, ';')) {
    statement = statement.ltrim(" {}");
    if (!statement.empty()) statements.push_back(ParseStatement(statement));
  }
  return statements;
}

}  // namespace accel::passes::ptx
