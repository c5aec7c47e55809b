// OpenCL's printf takes its format and its strings from constant memory, and
// has other length modifiers than C's.

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "accel/compiler/passes/diagnostics.h"
#include "accel/compiler/passes/instructions.h"
#include "accel/compiler/passes/spirv_builtins.h"
#include "accel/compiler/passes/spirv_passes.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Regex.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

namespace accel::passes::spirv {
namespace {

using llvm::StringRef;
using llvm::Value;

// The name of C's printf until it is lowered. Under its own name, the optimizer
// would turn some calls into puts.
constexpr char kPrintfName[] = "accel.printf";

std::optional<StringRef> FindLiteral(const Value* pointer) {
  StringRef text;
  if (!llvm::getConstantStringInfo(pointer, text)) return std::nullopt;
  return text;
}

// Replaces `call`, whose argument at `index` is one of several string literals,
// with a call for each literal, and appends those to `worklist`. Returns false
// if the argument can be anything else.
bool SplitByLiteral(llvm::CallInst& call, unsigned index,
                    std::vector<llvm::CallInst*>& worklist) {
  Value* const argument = call.getArgOperand(index);
  llvm::SmallSetVector<Value*, 8> sources;
  sources.insert(argument->stripPointerCasts());
  llvm::SmallVector<Value*> literals;
  for (size_t i = 0; i < sources.size(); ++i) {
    if (FindLiteral(sources[i]).has_value()) {
      literals.push_back(sources[i]);
    } else if (llvm::isa<llvm::PHINode, llvm::SelectInst>(sources[i])) {
      for (Value* operand : llvm::cast<llvm::User>(sources[i])->operands()) {
        if (operand->getType()->isPointerTy()) {
          sources.insert(operand->stripPointerCasts());
        }
      }
    } else {
      return false;
    }
  }
  for (Value* literal : literals) {
    llvm::IRBuilder<> builder(&call);
    Value* const pointer =
        builder.CreateAddrSpaceCast(literal, argument->getType());
    builder.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(
        builder.CreateICmpEQ(argument, pointer), call.getIterator(),
        /*Unreachable=*/false));
    worklist.push_back(
        builder.Insert(llvm::cast<llvm::CallInst>(call.clone())));
    worklist.back()->setArgOperand(index, pointer);
  }
  call.eraseFromParent();
  return true;
}

// Returns the part of a format that prints `text` as "%<flags><width>s" would.
std::string FormatLiteral(StringRef text, StringRef flags, StringRef width,
                          StringRef precision) {
  size_t limit = 0;
  if (precision.consume_front(".")) {
    precision.getAsInteger(10, limit);
    text = text.take_front(limit);
  }
  size_t length = 0;
  width.getAsInteger(10, length);
  const std::string padding(std::max(length, text.size()) - text.size(), ' ');
  const std::string escaped = llvm::join(llvm::split(text, '%'), "%%");
  return flags.contains('-') ? escaped + padding : padding + escaped;
}

// Undoes the promotion to double, which some GPUs lack.
Value* NarrowToFloat(llvm::IRBuilderBase& builder, Value* value) {
  auto* const promotion = llvm::dyn_cast<llvm::FPExtInst>(value);
  if (promotion == nullptr) return value;
  return builder.CreateFPExt(promotion->getOperand(0), builder.getFloatTy());
}

void LowerCall(llvm::CallInst& call, std::vector<llvm::CallInst*>& worklist) {
  // Returns the literal at `index`, or else splits or rejects the call.
  const auto require_literal = [&](unsigned index) {
    const auto literal = FindLiteral(call.getArgOperand(index));
    if (!literal.has_value() && !SplitByLiteral(call, index, worklist)) {
      ReportError(call,
                  "SPIR-V supports only string literals as the format and the "
                  "%s arguments of printf");
    }
    return literal;
  };
  const std::optional<StringRef> format = require_literal(0);
  if (!format.has_value()) return;

  const llvm::Regex conversion_pattern(
      R"(^%([-+ #0]*)([0-9]*)(\.[0-9]*)?(hh|h|ll|l|j|z|t)?([diouxXcspaAeEfFgG]))");
  llvm::IRBuilder<> builder(&call);
  std::string new_format;
  llvm::SmallVector<Value*> arguments;
  unsigned index = 1;
  for (StringRef rest = *format; !rest.empty();) {
    if (rest.front() != '%' || rest.starts_with("%%")) {
      const size_t length = rest.front() == '%' ? 2 : 1;
      new_format += rest.take_front(length);
      rest = rest.drop_front(length);
      continue;
    }
    llvm::SmallVector<StringRef> groups;
    if (!conversion_pattern.match(rest, &groups)) {
      return ReportError(call,
                         "SPIR-V does not support the printf conversion at '" +
                             rest.take_front(4).rtrim() + "'");
    }
    if (index == call.arg_size()) {
      return ReportError(call, "printf has no argument for " + groups[0]);
    }
    rest = rest.drop_front(groups[0].size());
    if (groups[5] == "s") {
      const std::optional<StringRef> text = require_literal(index++);
      if (!text.has_value()) return;
      new_format += FormatLiteral(*text, groups[1], groups[2], groups[3]);
      continue;
    }
    Value* const argument = call.getArgOperand(index++);
    const bool is_long = argument->getType()->isIntegerTy(64);
    const StringRef short_modifier =
        groups[4].starts_with("h") ? groups[4] : "";
    new_format += ("%" + groups[1] + groups[2] + groups[3] +
                   (is_long ? "l" : short_modifier) + groups[5])
                      .str();
    arguments.push_back(NarrowToFloat(builder, argument));
  }
  if (!new_format.empty()) EmitPrintf(builder, new_format, arguments);
  call.eraseFromParent();
}

}  // namespace

void PreparePrintf(llvm::Module& module) {
  llvm::Function* const function = module.getFunction("printf");
  if (function == nullptr || !function->isDeclaration()) return;
  function->setName(kPrintfName);
  for (llvm::User* user : function->users()) {
    auto* const call = llvm::dyn_cast<llvm::CallInst>(user);
    if (call == nullptr) continue;
    // Merged calls would have no literal format.
    call->setCannotMerge();
    // As in CUDA, the result is the number of arguments after the format.
    call->replaceAllUsesWith(
        llvm::ConstantInt::get(call->getType(), call->arg_size() - 1));
  }
}

void LowerPrintf(llvm::Function& kernel) {
  auto worklist = CollectInstructions<llvm::CallInst>(kernel);
  std::erase_if(worklist, [](const llvm::CallInst* call) {
    return call->getCalledOperand()->getName() != kPrintfName;
  });
  while (!worklist.empty()) {
    llvm::CallInst* const call = worklist.back();
    worklist.pop_back();
    LowerCall(*call, worklist);
  }
}

}  // namespace accel::passes::spirv
