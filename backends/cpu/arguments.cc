#include "backends/cpu/arguments.h"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>

#include "accel/types.h"

namespace accel::cpu {
namespace {

// A type's alignment divides its size.
size_t GetAlignment(size_t size) {
  return std::clamp<size_t>(size & -size, 1, Arguments::kMaxAlignment);
}

}  // namespace

Arguments::Arguments(const accel_launch_args& args) {
  size_t space = 0;
  for (size_t i = 0; i < args.count; ++i) {
    space += GetAlignment(args.sizes[i]) - 1 + args.sizes[i];
  }
  storage_ = std::make_unique_for_overwrite<const void*[]>(
      args.count + space / sizeof(void*) + 1);
  void* next = storage_.get() + args.count;
  for (size_t i = 0; i < args.count; ++i) {
    const size_t size = args.sizes[i];
    storage_[i] = std::align(GetAlignment(size), size, next, space);
    std::memcpy(next, args.values[i], size);
    next = static_cast<std::byte*>(next) + size;
    space -= size;
  }
}

}  // namespace accel::cpu
