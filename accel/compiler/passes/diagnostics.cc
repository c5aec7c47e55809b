#include "accel/compiler/passes/diagnostics.h"

#include <memory>
#include <string>

#include "llvm/ADT/StringSet.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/DiagnosticHandler.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/Instruction.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/raw_ostream.h"

namespace accel::passes {
namespace {

// A diagnostic whose text already has its location and severity.
class SourceDiagnostic : public llvm::DiagnosticInfo {
 public:
  static int GetKind() {
    static const int kind = llvm::getNextAvailablePluginDiagnosticKind();
    return kind;
  }

  SourceDiagnostic(llvm::DiagnosticSeverity severity,
                   const std::string& location, const llvm::Twine& message)
      : DiagnosticInfo(GetKind(), severity),
        text_((location + ": " +
               llvm::LLVMContext::getDiagnosticMessagePrefix(severity) + ": " +
               message)
                  .str()) {}

  void print(llvm::DiagnosticPrinter& printer) const override {
    printer << text_;
  }

 private:
  std::string text_;
};

class LogWriter : public llvm::DiagnosticHandler {
 public:
  explicit LogWriter(llvm::raw_ostream& log) : log_(log) {}

  bool handleDiagnostics(const llvm::DiagnosticInfo& info) override {
    std::string text;
    if (info.getKind() != SourceDiagnostic::GetKind()) {
      // The optimizer's remarks and hints are not about the user's source.
      if (info.getSeverity() != llvm::DS_Error) return true;
      text = "error: ";
    }
    llvm::raw_string_ostream stream(text);
    llvm::DiagnosticPrinterRawOStream printer(stream);
    info.print(printer);
    // Inlining and unrolling repeat a line's instructions.
    if (written_.insert(text).second) log_ << text << "\n";
    return true;
  }

 private:
  llvm::raw_ostream& log_;
  llvm::StringSet<> written_;
};

bool IsLibraryHeader(llvm::StringRef path) {
  return path.contains("accel/dialect/") || path.contains("/include/c++/");
}

std::string FormatLocation(llvm::StringRef path, unsigned line) {
  return (path + ":" + llvm::Twine(line)).str();
}

}  // namespace

void CaptureDiagnostics(llvm::LLVMContext& context, llvm::raw_ostream& log) {
  context.setDiagnosticHandler(std::make_unique<LogWriter>(log));
}

std::string GetSourceLocation(const llvm::Instruction& instruction) {
  for (const llvm::DILocation* location = instruction.getDebugLoc().get();
       location != nullptr; location = location->getInlinedAt()) {
    if (location->getLine() != 0 && !IsLibraryHeader(location->getFilename())) {
      return FormatLocation(location->getFilename(), location->getLine());
    }
  }
  return GetSourceLocation(*instruction.getFunction());
}

std::string GetSourceLocation(const llvm::Function& function) {
  const llvm::DISubprogram* const source = function.getSubprogram();
  if (source == nullptr) return llvm::demangle(function.getName());
  return FormatLocation(source->getFilename(), source->getLine());
}

void ReportError(const llvm::Instruction& instruction,
                 const llvm::Twine& message) {
  instruction.getContext().diagnose(SourceDiagnostic(
      llvm::DS_Error, GetSourceLocation(instruction), message));
}

void ReportError(const llvm::Function& function, const llvm::Twine& message) {
  function.getContext().diagnose(
      SourceDiagnostic(llvm::DS_Error, GetSourceLocation(function), message));
}

void ReportRemark(const llvm::Function& function, const llvm::Twine& message) {
  function.getContext().diagnose(
      SourceDiagnostic(llvm::DS_Remark, GetSourceLocation(function), message));
}

llvm::Error CheckNoErrors(const llvm::Module& module) {
  if (!module.getContext().getDiagHandlerPtr()->HasErrors) {
    return llvm::Error::success();
  }
  return llvm::createStringError("the target cannot run this source");
}

}  // namespace accel::passes
