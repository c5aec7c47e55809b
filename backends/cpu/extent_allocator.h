#ifndef BACKENDS_CPU_EXTENT_ALLOCATOR_H_
#define BACKENDS_CPU_EXTENT_ALLOCATOR_H_

#include <sys/types.h>

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

namespace accel::cpu {

// A range of bytes in the file with descriptor `file`.
struct FileExtent {
  int file;
  off_t offset;
  size_t size;
};

// A best-fit allocator of ranges in files. Not thread-safe.
class ExtentAllocator {
 public:
  // Returns nullopt if no free extent has `size` bytes.
  std::optional<FileExtent> Allocate(size_t size);

  // Makes `extent` available, merged with its free neighbours. It is a result
  // of Allocate(), or a new range.
  void Free(FileExtent extent);

 private:
  using SizeByPosition = std::map<std::pair<int, off_t>, size_t>;

  void Erase(SizeByPosition::iterator extent);

  // Two indices of the free extents.
  SizeByPosition by_position_;
  std::set<std::tuple<size_t, int, off_t>> by_size_;
};

}  // namespace accel::cpu

#endif  // BACKENDS_CPU_EXTENT_ALLOCATOR_H_
