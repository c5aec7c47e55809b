// Compiled images on disk, shared by a user's processes.

#ifndef ACCEL_COMPILER_DISK_CACHE_H_
#define ACCEL_COMPILER_DISK_CACHE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "accel/support/unique_fd.h"

namespace accel::compiler {

// Nothing here fails: a cache that cannot be used has no entries. It holds
// code, so it is not used if anyone else could have written to it.
class DiskCache {
 public:
  // Creates `directory` if needed. Its entries are kept within `max_bytes`.
  DiskCache(const std::string& directory, uint64_t max_bytes);

  // A key may be of any size; only its hash is stored.
  std::optional<std::string> Find(std::string_view key) const;
  void Store(std::string_view key, std::string_view value) const;

 private:
  void Evict() const;

  uint64_t max_bytes_;
  // None if the cache is not used. All goes through it, so the path cannot be
  // swapped.
  core::UniqueFd directory_;
};

}  // namespace accel::compiler

#endif  // ACCEL_COMPILER_DISK_CACHE_H_
