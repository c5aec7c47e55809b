// Generates the code that reports a thread's fault to the plugin; see
// accel_cpu_callbacks.

#ifndef ACCEL_COMPILER_PASSES_CPU_FAULTS_H_
#define ACCEL_COMPILER_PASSES_CPU_FAULTS_H_

namespace llvm {
class IRBuilderBase;
class Module;
class Value;
}  // namespace llvm

namespace accel::passes::cpu {

// Defines the exported variable that holds the plugin's callbacks.
void DefineCallbacks(llvm::Module& module);

// Inserts the report of a failed assertion.
void CreateAssertionFault(llvm::IRBuilderBase& builder, llvm::Value* expression,
                          llvm::Value* file, llvm::Value* line);

// Replaces each trap with a report that has its source location. Call it after
// inlining, so that this is the user's call.
void LowerTraps(llvm::Module& module);

// Precedes each memory access with a check that it is within the object from
// which its pointer was derived. Local variables must be in SSA form.
void InsertBoundsChecks(llvm::Module& module);

}  // namespace accel::passes::cpu

#endif  // ACCEL_COMPILER_PASSES_CPU_FAULTS_H_
