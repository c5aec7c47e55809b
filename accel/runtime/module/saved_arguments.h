#ifndef ACCEL_RUNTIME_MODULE_SAVED_ARGUMENTS_H_
#define ACCEL_RUNTIME_MODULE_SAVED_ARGUMENTS_H_

#include <cstddef>
#include <cstring>
#include <vector>

#include "accel/types.h"

namespace accel::core {

// A copy of a launch's arguments. Moving it does not invalidate their
// addresses.
class SavedArguments {
 public:
  SavedArguments() = default;
  explicit SavedArguments(const accel_launch_args& args)
      : sizes_(args.sizes, args.sizes + args.count) {
    size_t count = 0;
    for (const size_t size : sizes_) count += CountChunks(size);
    chunks_.resize(count);
    values_.reserve(args.count);
    Chunk* chunk = chunks_.data();
    for (size_t i = 0; i < args.count; chunk += CountChunks(sizes_[i++])) {
      values_.push_back(std::memcpy(chunk, args.values[i], sizes_[i]));
    }
  }
  SavedArguments(SavedArguments&&) = default;
  SavedArguments& operator=(SavedArguments&&) = default;

  accel_launch_args get() const {
    return {values_.size(), values_.data(), sizes_.data()};
  }
  size_t bytes() const { return chunks_.size() * sizeof(Chunk); }

 private:
  struct alignas(16) Chunk {
    std::byte bytes[16];
  };

  static size_t CountChunks(size_t size) { return size / sizeof(Chunk) + 1; }

  std::vector<Chunk> chunks_;
  std::vector<size_t> sizes_;
  std::vector<const void*> values_;
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_MODULE_SAVED_ARGUMENTS_H_
