// Finds the addresses of a module's variables, for which OpenCL has no query.

#ifndef TESTS_LEVEL_ZERO_DRIVER_VARIABLES_H_
#define TESTS_LEVEL_ZERO_DRIVER_VARIABLES_H_

#include <memory>
#include <string>

#include "accel/image/spirv/spirv.h"
#include "tests/level_zero/driver/executor.h"

namespace accel::level_zero::fake_driver {

// Adds a kernel to `program` for each variable of `module`, which describes it.
// The result equals no other program, so it has its own copy of the variables.
void AddAddressKernels(const SpirvModule& module, Program& program);

// Returns the address of the variable `name` of `program`, which has been
// through AddAddressKernels().
void* FindVariableAddress(std::shared_ptr<const Program> program,
                          const std::string& name);

}  // namespace accel::level_zero::fake_driver

#endif  // TESTS_LEVEL_ZERO_DRIVER_VARIABLES_H_
