#include "accel/compiler/passes/module_info.h"

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <string>
#include <utility>

#include "accel/compiler/passes/compilation.h"
#include "accel/compiler/passes/linkage.h"
#include "accel/compiler/passes/parameter_types.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/raw_ostream.h"
#include "llvm/Transforms/Utils/Cloning.h"

namespace accel::passes {
namespace {

namespace json = ::llvm::json;

// The same for NVPTX, AMDGPU and SPIR-V.
constexpr unsigned kSharedAddressSpace = 3;

using SharedMemorySizes = llvm::DenseMap<const llvm::Value*, uint64_t>;
using ValueSet = llvm::SetVector<const llvm::Value*>;

uint64_t GetSize(const llvm::GlobalVariable& variable) {
  return variable.getDataLayout().getTypeAllocSize(variable.getValueType());
}

// Returns the debug information of `variable` if the host can look it up, and
// otherwise null.
const llvm::DIGlobalVariable* GetHostVisibleVariable(
    const llvm::GlobalVariable& variable) {
  llvm::SmallVector<llvm::DIGlobalVariableExpression*, 1> expressions;
  variable.getDebugInfo(expressions);
  if (expressions.empty() || variable.isDeclaration() ||
      variable.getAddressSpace() == kSharedAddressSpace ||
      variable.getName().contains("__accel")) {
    return nullptr;
  }
  const llvm::DIGlobalVariable* const source = expressions[0]->getVariable();
  // A string literal has no name.
  const bool is_visible =
      !source->getName().empty() && !IsConstType(source->getType()) &&
      !llvm::isa_and_present<llvm::DILocalScope>(source->getScope());
  return is_visible ? source : nullptr;
}

void ExportVariable(llvm::GlobalVariable& variable) {
  variable.setLinkage(llvm::GlobalValue::ExternalLinkage);
  variable.setVisibility(llvm::GlobalValue::ProtectedVisibility);
  variable.setUnnamedAddr(llvm::GlobalValue::UnnamedAddr::None);
  variable.setExternallyInitialized(true);
  variable.setConstant(false);
}

// Returns `referrers`, and the constants and functions that can reach them.
ValueSet AddReferrers(ValueSet referrers) {
  for (size_t i = 0; i < referrers.size(); ++i) {
    for (const llvm::User* user : referrers[i]->users()) {
      const auto* const instruction = llvm::dyn_cast<llvm::Instruction>(user);
      referrers.insert(instruction == nullptr ? user
                                              : instruction->getFunction());
    }
  }
  return referrers;
}

// Returns the bytes of static shared memory that each function can reach.
SharedMemorySizes MeasureSharedMemory(const llvm::Module& module) {
  SharedMemorySizes sizes;
  for (const llvm::GlobalVariable& variable : module.globals()) {
    if (variable.getAddressSpace() != kSharedAddressSpace) continue;
    ValueSet start;
    start.insert(&variable);
    for (const llvm::Value* referrer : AddReferrers(std::move(start))) {
      sizes[referrer] += GetSize(variable);
    }
  }
  return sizes;
}

// Returns a set with the functions that can reach a call for which `matches` is
// true.
ValueSet FindCallers(const llvm::Module& module,
                     bool (*matches)(const llvm::Value& callee)) {
  ValueSet callers;
  callers.insert_range(FindDirectCallers(module, matches));
  return AddReferrers(std::move(callers));
}

// HIP's front end converts each pointer argument of `kernel` to the generic
// address space through an integer, which would count as an escape. Replaces
// those conversions with casts.
void CastPointerArguments(llvm::Function& kernel) {
  namespace match = ::llvm::PatternMatch;
  for (llvm::Instruction& instruction : llvm::instructions(kernel)) {
    llvm::Value* pointer = nullptr;
    if (match::match(&instruction, match::m_IntToPtr(match::m_PtrToInt(
                                       match::m_Value(pointer))))) {
      instruction.replaceAllUsesWith(
          llvm::CastInst::CreatePointerBitCastOrAddrSpaceCast(
              pointer, instruction.getType(), "", instruction.getIterator()));
    }
  }
}

// Returns a copy of `module` in which attributes say how each pointer argument
// is used.
std::unique_ptr<llvm::Module> InferArgumentAttributes(
    const llvm::Module& module) {
  std::unique_ptr<llvm::Module> copy = llvm::CloneModule(module);
  llvm::StripDebugInfo(*copy);
  Compilation analysis(*copy, {});
  analysis.RunPasses("function(sroa)");
  for (llvm::Function& function : *copy) {
    if (!IsKernel(function)) continue;
    // LLVM infers nothing about a definition that a linker may replace.
    function.setLinkage(llvm::GlobalValue::ExternalLinkage);
    CastPointerArguments(function);
  }
  analysis.RunPasses("function(dce),cgscc(function-attrs)");
  return copy;
}

void AddPointerAccess(const llvm::Argument& argument, json::Object& parameter) {
  if (argument.hasAttribute(llvm::Attribute::ReadNone) ||
      argument.hasAttribute(llvm::Attribute::WriteOnly)) {
    parameter["may_read"] = false;
  }
  if (argument.onlyReadsMemory()) parameter["may_write"] = false;
  if (!llvm::capturesAnyProvenance(argument.getAttributes().getCaptureInfo())) {
    parameter["may_escape"] = false;
  }
}

// `analyzed` is the kernel after InferArgumentAttributes().
json::Array DescribeParameters(const llvm::DISubprogram& source,
                               const llvm::Function& analyzed) {
  json::Array parameters;
  // The first type is the result's.
  for (const llvm::DIType* type :
       llvm::drop_begin(source.getType()->getTypeArray())) {
    parameters.push_back(DescribeParameterType(type));
  }
  for (const auto* node : source.getRetainedNodes()) {
    const auto* const variable = llvm::dyn_cast<llvm::DILocalVariable>(node);
    if (variable == nullptr || !variable->isParameter()) continue;
    (*parameters[variable->getArg() - 1].getAsObject())["name"] =
        variable->getName();
  }
  // An ABI may omit an empty struct.
  if (analyzed.arg_size() != parameters.size()) return parameters;
  for (const llvm::Argument& argument : analyzed.args()) {
    json::Object& parameter = *parameters[argument.getArgNo()].getAsObject();
    if (parameter.getString("kind") == "pointer") {
      AddPointerAccess(argument, parameter);
    }
  }
  return parameters;
}

// Returns the qualified name of the function `symbol`, with its template
// arguments.
std::string GetFunctionName(const std::string& symbol) {
  llvm::ItaniumPartialDemangler demangler;
  const bool has_failed = demangler.partialDemangle(symbol.c_str());
  if (has_failed || !demangler.isFunction()) return symbol;
  const std::unique_ptr<char, void (*)(void*)> name(
      demangler.getFunctionName(nullptr, nullptr), std::free);
  return name.get();
}

// Adds the enumerators of each enum type among the template `arguments`. A
// symbol has only their values.
void AddEnumerators(llvm::DITemplateParameterArray arguments,
                    json::Object& enumerators) {
  for (const llvm::DITemplateParameter* argument : arguments) {
    const auto* const type = llvm::dyn_cast_or_null<llvm::DICompositeType>(
        GetUnderlyingType(argument->getType()));
    if (type == nullptr) continue;
    for (const llvm::DINode* element : type->getElements()) {
      const auto* enumerator = llvm::dyn_cast<llvm::DIEnumerator>(element);
      if (enumerator == nullptr) break;
      const llvm::APInt& bits = enumerator->getValue();
      const int64_t value = (enumerator->isUnsigned() ? bits.zextOrTrunc(64)
                                                      : bits.sextOrTrunc(64))
                                .getSExtValue();
      enumerators[QualifyName(type, enumerator->getName())] = value;
      if ((type->getFlags() & llvm::DINode::FlagEnumClass) == 0) {
        enumerators[QualifyName(type->getScope(), enumerator->getName())] =
            value;
      }
    }
  }
}

}  // namespace

std::string CollectModuleInfo(Compilation& compilation) {
  llvm::Module& module = compilation.module();
  json::Object enumerators;

  json::Object variables;
  for (llvm::GlobalVariable& variable : module.globals()) {
    const auto* const source = GetHostVisibleVariable(variable);
    if (source == nullptr) continue;
    ExportVariable(variable);
    variables[variable.getName()] =
        json::Object{{"name", llvm::demangle(variable.getName())},
                     {"size", GetSize(variable)}};
    AddEnumerators(source->getTemplateParams(), enumerators);
  }

  json::Object kernels;
  const SharedMemorySizes shared_memory = MeasureSharedMemory(module);
  const ValueSet grid_barrier_callers =
      FindCallers(module, IsGridBarrierMarker);
  const ValueSet dependency_wait_callers =
      FindCallers(module, IsDependencyWait);
  const std::unique_ptr<llvm::Module> analyzed =
      InferArgumentAttributes(module);
  for (const llvm::Function& kernel : module) {
    const llvm::DISubprogram* const source = kernel.getSubprogram();
    if (!IsKernel(kernel) || source == nullptr) continue;
    const llvm::StringRef symbol = kernel.getName();
    json::Object description{
        {"name", GetFunctionName(symbol.str())},
        {"static_shared_memory", shared_memory.lookup(&kernel)},
        {"parameters",
         DescribeParameters(*source, *analyzed->getFunction(symbol))}};
    if (grid_barrier_callers.contains(&kernel)) {
      description["synchronizes_grid"] = true;
    }
    if (dependency_wait_callers.contains(&kernel)) {
      description["waits_for_previous_launch"] = true;
    }
    kernels[symbol] = std::move(description);
    AddEnumerators(source->getTemplateParams(), enumerators);
  }

  std::string text;
  llvm::raw_string_ostream(text)
      << json::Value(json::Object{{"kernels", std::move(kernels)},
                                  {"variables", std::move(variables)},
                                  {"enumerators", std::move(enumerators)}});
  return text;
}

}  // namespace accel::passes
