// AMD GPU code objects, and the metadata in them.

#ifndef BACKENDS_HIP_CODE_OBJECT_H_
#define BACKENDS_HIP_CODE_OBJECT_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace accel::hip {

struct CodeObject {
  // The location of a parameter in a kernel's argument buffer.
  struct Parameter {
    size_t offset = 0;
    size_t size = 0;
  };

  struct Kernel {
    std::string name = {};
    size_t static_shared_memory = 0;
    uint32_t max_block_threads = 0;
    // Vector registers and bytes of scratch memory, per thread.
    uint32_t register_count = 0;
    size_t spill_memory = 0;
    // Per wavefront.
    uint32_t scalar_register_count = 0;
    // Excludes the hidden parameters, which HIP fills in.
    std::vector<Parameter> parameters = {};
  };

  // Such as "amdgcn-amd-amdhsa--gfx942".
  std::string target = {};
  std::vector<Kernel> kernels = {};
};

// Parses `image`. Returns kInvalidArgument unless it is a complete, linked code
// object of version 4 or later. HIP takes no size, and can abort on any other
// input.
absl::StatusOr<CodeObject> ParseCodeObject(std::string_view image);

}  // namespace accel::hip

#endif  // BACKENDS_HIP_CODE_OBJECT_H_
