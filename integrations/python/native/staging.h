// Temporary copies of the arrays that a kernel cannot use in place: those that
// are not C-contiguous, and host arrays on a GPU.

#ifndef INTEGRATIONS_PYTHON_NATIVE_STAGING_H_
#define INTEGRATIONS_PYTHON_NATIVE_STAGING_H_

#include <cstddef>
#include <span>

#include "absl/functional/function_ref.h"
#include "integrations/python/native/binding.h"
#include "integrations/python/native/layout.h"
#include "integrations/python/native/objects.h"
#include "integrations/python/native/operands.h"

#pragma GCC visibility push(hidden)
namespace accel::python {

struct StagedArgument {
  size_t index;
  Operand array;
  bool is_written;
  // Receives the address of the copy.
  void** pointer;
};

// Raises ValueError if copying a strided argument back could overwrite what the
// kernel wrote through another one, or in the `written` contiguous arrays.
void CheckWriteBack(std::span<const StagedArgument> arguments,
                    std::span<const Extent> written);

// Raises ValueError if `value`, the argument at `index`, is an integer that
// equals a stride which the copy of one of `arguments` does not have. The
// kernel may then index with it, and would get a wrong result.
void CheckIsNotStride(std::span<const StagedArgument> arguments, size_t index,
                      nb::handle value);

// Copies `arguments` to pool memory in C order, calls `submit`, and copies back
// those that are written. Reorders `arguments`.
void LaunchStaged(const StreamObject& stream,
                  std::span<StagedArgument> arguments,
                  absl::FunctionRef<void()> submit);

}  // namespace accel::python
#pragma GCC visibility pop

#endif  // INTEGRATIONS_PYTHON_NATIVE_STAGING_H_
