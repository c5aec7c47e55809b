// Clang's compressed offload bundles, which `hipcc` writes by default.

#ifndef ACCEL_IMAGE_COMPRESSED_BUNDLE_H_
#define ACCEL_IMAGE_COMPRESSED_BUNDLE_H_

#include <cstddef>
#include <memory>
#include <string_view>

#include "absl/status/statusor.h"

namespace accel {

inline constexpr std::string_view kCompressedBundleMagic = "CCOB";

inline constexpr size_t kMaxDecompressedBundleSize = size_t{2} << 30;

struct DecompressedBundle {
  // The input for ParseBundle().
  std::string_view bytes;
  // Owns `bytes`, unless the bundle was not compressed.
  std::unique_ptr<char[]> storage = nullptr;
};

// Decompresses a bundle with a header of version 1, 2 or 3 and zlib or zstd
// data. If `bytes` are not a compressed bundle, the result points into them.
//
// Returns kInvalidArgument for malformed data and, before decompressing, for a
// declared size above `max_size`. Returns kUnimplemented for another version or
// method.
absl::StatusOr<DecompressedBundle> DecompressBundle(
    std::string_view bytes, size_t max_size = kMaxDecompressedBundleSize);

}  // namespace accel

#endif  // ACCEL_IMAGE_COMPRESSED_BUNDLE_H_
