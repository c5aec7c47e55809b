// One module on its way from the front end's bitcode to a target's code.

#ifndef ACCEL_COMPILER_PASSES_COMPILATION_H_
#define ACCEL_COMPILER_PASSES_COMPILATION_H_

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/CodeGen.h"
#include "llvm/Support/Error.h"

namespace llvm {
class Module;
class TargetMachine;
}  // namespace llvm

namespace accel::passes {

struct Options {
  // Such as "sm_90", "gfx90a:xnack-" or "x86-64-v3"; may be empty.
  std::string processor = {};
  // The paths of the bitcode libraries for LinkLibraries().
  std::vector<std::string> libraries = {};
  // From 0 to 3.
  unsigned optimization_level = 3;
  bool fast_math = false;
  // Whether memory accesses are checked at run time.
  bool checked = false;
  // Whether the emitted code keeps its debug information.
  bool keep_debug_info = false;
};

enum class Vectorize : bool { kNo, kYes };

class Compilation {
 public:
  // `module` must outlive the object.
  Compilation(llvm::Module& module, Options options);
  ~Compilation();

  llvm::Module& module() const { return module_; }
  const Options& options() const { return options_; }

  // Sets the module's triple and data layout, and the processor for which
  // Optimize() and Emit() generate code. `features` is a list such as
  // "+xnack,-sramecc".
  llvm::Error SetTarget(llvm::StringRef triple, llvm::StringRef processor,
                        llvm::StringRef features = "");

  // Links the definitions that the module needs from options().libraries, in
  // order, and makes them internal.
  llvm::Error LinkLibraries();

  // Runs LLVM's standard pipeline for options().optimization_level.
  void Optimize(Vectorize vectorize);

  // Runs `pipeline`, which is in the syntax of `opt -passes=`.
  void RunPasses(llvm::StringRef pipeline,
                 Vectorize vectorize = Vectorize::kNo);

  // Returns the target's code. Fails if an error has been reported or the
  // module is invalid. Requires SetTarget().
  llvm::Expected<std::string> Emit(llvm::CodeGenFileType type);

 private:
  llvm::Module& module_;
  Options options_;
  std::unique_ptr<llvm::TargetMachine> target_machine_;
};

}  // namespace accel::passes

#endif  // ACCEL_COMPILER_PASSES_COMPILATION_H_
