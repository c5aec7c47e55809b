// Validates caller-provided memory where the drivers do not.

#ifndef BACKENDS_COMMON_FOREIGN_MEMORY_H_
#define BACKENDS_COMMON_FOREIGN_MEMORY_H_

#include <cstddef>

#include "absl/status/status.h"

namespace accel::backend {

// Returns kInvalidArgument unless the process can read and write all `size`
// bytes at `data`. Does not access the memory.
absl::Status CheckWritable(const void* data, size_t size);

// Returns kInvalidArgument unless the file `fd`, such as a dma-buf, has exactly
// `size` bytes.
absl::Status CheckFileSize(int fd, size_t size);

}  // namespace accel::backend

#endif  // BACKENDS_COMMON_FOREIGN_MEMORY_H_
