// Parses the kernel signatures, constants and variables of a SPIR-V module.

#ifndef ACCEL_IMAGE_SPIRV_SPIRV_H_
#define ACCEL_IMAGE_SPIRV_SPIRV_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace accel {

struct SpirvParameter {
  enum class Kind {
    // A scalar, vector or struct.
    kValue,
    kPointer,
    // A pointer to shared memory whose size the launch chooses.
    kSharedMemory,
    // An image, a sampler or anything else that has no size.
    kOpaque,
  };

  Kind kind = Kind::kOpaque;
  // The bytes that the caller passes; 0 for the last two kinds.
  size_t size = 0;
  // Whether it is the pointer that trap_flag.h describes.
  bool is_trap_flag = false;

  bool operator==(const SpirvParameter&) const = default;
};

struct SpirvVariable {
  // The ids of the variable and of its pointer type.
  uint32_t id = 0;
  uint32_t type_id = 0;
  size_t size = 0;
};

struct SpirvModule {
  // Entry points by name.
  std::map<std::string, std::vector<SpirvParameter>, std::less<>> kernels;
  // The size of each specialization constant, by id.
  std::map<uint32_t, size_t> constants;
  // The exported variables in global memory, by linkage name.
  std::map<std::string, SpirvVariable, std::less<>> variables;
};

// Parses `image`. Returns kInvalidArgument unless it is a complete, well-formed
// 64-bit module of OpenCL kernels that defines every id that is named,
// decorated or called. The types inside function bodies are not checked.
absl::StatusOr<SpirvModule> ParseSpirv(std::string_view image);

}  // namespace accel

#endif  // ACCEL_IMAGE_SPIRV_SPIRV_H_
