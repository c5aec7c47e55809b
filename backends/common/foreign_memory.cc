#include "backends/common/foreign_memory.h"

#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <fstream>
#include <ios>
#include <string>

#include "absl/status/status.h"
#include "accel/support/status.h"

namespace accel::backend {

absl::Status CheckWritable(const void* data, size_t size) {
  std::ifstream maps("/proc/self/maps");
  if (!maps) return absl::UnavailableError("/proc/self/maps cannot be read");
  const auto start = reinterpret_cast<uintptr_t>(data);
  size_t writable_size = 0;
  // Lines such as "7f00-7f80 rw-p ...", in the order of their addresses.
  uintptr_t begin = 0;
  uintptr_t end = 0;
  char dash = 0;
  std::string rest;
  while (std::getline(maps >> std::hex >> begin >> dash >> end, rest)) {
    if (end <= start + writable_size) continue;
    if (begin > start + writable_size || !rest.starts_with(" rw")) break;
    writable_size = end - start;
    if (writable_size >= size) return absl::OkStatus();
  }
  return MakeError(ACCEL_INVALID_ARGUMENT,
                   "byte %d of the %d at %p is not writable host memory",
                   writable_size, size, data);
}

absl::Status CheckFileSize(int fd, size_t size) {
  struct stat status = {};
  if (fstat(fd, &status) == 0 && static_cast<size_t>(status.st_size) == size) {
    return absl::OkStatus();
  }
  return MakeError(ACCEL_INVALID_ARGUMENT,
                   "descriptor %d is not a block of %d bytes: it has %d", fd,
                   size, status.st_size);
}

}  // namespace accel::backend
