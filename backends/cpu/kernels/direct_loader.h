// Loads kernels without dlopen(), each call of which takes time in proportion
// to the number of libraries that are already loaded.

#ifndef BACKENDS_CPU_KERNELS_DIRECT_LOADER_H_
#define BACKENDS_CPU_KERNELS_DIRECT_LOADER_H_

#include <cstddef>
#include <memory>
#include <string_view>

#include "accel/image/elf.h"

namespace accel::cpu {

// Maps and relocates a new instance of the shared object `image`, which `elf`
// describes. Returns its base address, which owns the instance.
//
// Returns null, having run none of the image's code, if it needs dlopen(): for
// debug information, constructors, other libraries or an unusual relocation.
// Also returns null for any error, which dlopen() then describes.
std::shared_ptr<std::byte> LoadDirectly(std::string_view image, const Elf& elf);

}  // namespace accel::cpu

#endif  // BACKENDS_CPU_KERNELS_DIRECT_LOADER_H_
