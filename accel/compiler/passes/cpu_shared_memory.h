// Passes on shared memory, which Retarget() has made thread-local.

#ifndef ACCEL_COMPILER_PASSES_CPU_SHARED_MEMORY_H_
#define ACCEL_COMPILER_PASSES_CPU_SHARED_MEMORY_H_

#include <cstdint>

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace accel::passes::cpu {

// Returns the total size of the static shared variables that `kernel` reaches.
uint64_t GetSharedMemorySize(const llvm::Function& kernel);

// Gives atomic operations on shared memory the scope `singlethread`, since a
// block runs on one host thread.
void NarrowSharedAtomics(llvm::Module& module);

// Replaces `singlethread` atomic operations with plain loads and stores. These
// have no access group, so the vectorizer checks their dependences.
void LowerSingleThreadAtomics(llvm::Module& module);

// Makes each function compute the address of a thread-local variable once, on
// entry, since that takes a call.
void HoistSharedAddresses(llvm::Module& module);

}  // namespace accel::passes::cpu

#endif  // ACCEL_COMPILER_PASSES_CPU_SHARED_MEMORY_H_
