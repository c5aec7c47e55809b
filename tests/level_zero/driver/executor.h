// Runs SPIR-V kernels on the CPU, through the OpenCL runtime that
// OCL_ICD_VENDORS selects.

#ifndef TESTS_LEVEL_ZERO_DRIVER_EXECUTOR_H_
#define TESTS_LEVEL_ZERO_DRIVER_EXECUTOR_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "accel/image/spirv/spirv.h"

namespace accel::level_zero::fake_driver {

struct Program {
  std::string spirv;
  // The bytes of each constant that is overridden.
  std::map<uint32_t, std::string> constants;

  auto operator<=>(const Program&) const = default;
};

struct Argument {
  SpirvParameter::Kind kind = {};
  // 0 until it is set.
  size_t size = 0;
  std::string bytes = {};
};

struct Dispatch {
  std::shared_ptr<const Program> program;
  std::string kernel;
  std::vector<Argument> arguments;
  std::array<size_t, 3> group_size = {};
  std::array<size_t, 3> global_size = {};
};

// Returns when the kernel has finished. Builds each program once.
void Execute(const Dispatch& dispatch);

}  // namespace accel::level_zero::fake_driver

#endif  // TESTS_LEVEL_ZERO_DRIVER_EXECUTOR_H_
