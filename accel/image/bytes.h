// Bounds-checked reads from an untrusted, little-endian image.

#ifndef ACCEL_IMAGE_BYTES_H_
#define ACCEL_IMAGE_BYTES_H_

#include <cstdint>
#include <cstring>
#include <string_view>

#include "absl/status/statusor.h"
#include "accel/support/status.h"

namespace accel {

// Returns the `size` bytes at `offset` of `image`. An error names
// `description`.
inline absl::StatusOr<std::string_view> Slice(std::string_view image,
                                              uint64_t offset, uint64_t size,
                                              const char* description) {
  if (offset > image.size() || size > image.size() - offset) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "invalid image: %s takes %d bytes at offset %d, but there "
                     "are only %d bytes",
                     description, size, offset, image.size());
  }
  return image.substr(offset, size);
}

template <typename T>
absl::StatusOr<T> ReadAt(std::string_view image, uint64_t offset,
                         const char* description) {
  ACCEL_ASSIGN_OR_RETURN(const std::string_view bytes,
                         Slice(image, offset, sizeof(T), description));
  T value;
  std::memcpy(&value, bytes.data(), sizeof(T));
  return value;
}

}  // namespace accel

#endif  // ACCEL_IMAGE_BYTES_H_
