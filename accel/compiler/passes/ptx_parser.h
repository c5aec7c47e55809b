// Parses the string of an asm statement that holds PTX.

#ifndef ACCEL_COMPILER_PASSES_PTX_PARSER_H_
#define ACCEL_COMPILER_PASSES_PTX_PARSER_H_

#include <string>
#include <string_view>
#include <vector>

namespace accel::passes::ptx {

// The words of one operand: a register or number, the elements of a vector
// "{a, b}" or of a pair "a|b", or the base and the offset of an address.
using Operand = std::vector<std::string>;

// An instruction such as "@p ld.global.u32 $0, [$1+4]", or a directive.
struct Statement {
  // The predicate, such as "p" or "!p"; empty if there is none.
  std::string guard = {};
  // "ld", or ".reg" for that directive.
  std::string opcode = {};
  // {"global", "u32"}.
  std::vector<std::string> modifiers = {};
  std::vector<Operand> operands = {};

  bool operator==(const Statement&) const = default;
};

// Returns the statements of `text`, which is in LLVM's syntax for inline
// assembly. Omits comments and the braces of scopes.
std::vector<Statement> ParseStatements(std::string_view text);

}  // namespace accel::passes::ptx

#endif  // ACCEL_COMPILER_PASSES_PTX_PARSER_H_
