// Splits C++ text into tokens, as far as finding declarations needs.

#ifndef ACCEL_COMPILER_TOKENS_H_
#define ACCEL_COMPILER_TOKENS_H_

#include <string_view>
#include <vector>

namespace accel::compiler {

// A word, a number, a literal, one punctuation character, or a whole
// preprocessor directive. It points into the text.
using Token = std::string_view;

// Drops comments and white space. Any text is accepted; lines end with \n.
std::vector<Token> Tokenize(std::string_view text);

bool IsWord(Token token);
inline bool IsDirective(Token token) { return token.starts_with('#'); }

}  // namespace accel::compiler

#endif  // ACCEL_COMPILER_TOKENS_H_
