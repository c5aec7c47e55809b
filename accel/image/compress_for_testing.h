#ifndef ACCEL_IMAGE_COMPRESS_FOR_TESTING_H_
#define ACCEL_IMAGE_COMPRESS_FOR_TESTING_H_

#include <zlib.h>
#include <zstd.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace accel {

enum class CompressionMethod : uint8_t { kZlib, kZstd };

// Returns `bundle` as LLVM compresses it under header `version`, with a hash of
// zero.
inline std::string CompressBundle(std::string_view bundle, int version,
                                  CompressionMethod method) {
  size_t size = ZSTD_compressBound(bundle.size());
  std::string data(size, '\0');
  if (method == CompressionMethod::kZlib) {
    compress(reinterpret_cast<Bytef*>(data.data()), &size,
             reinterpret_cast<const Bytef*>(bundle.data()), bundle.size());
  } else {
    size = ZSTD_compress(data.data(), size, bundle.data(), bundle.size(),
                         /*compressionLevel=*/1);
  }
  data.resize(size);

  std::string header = "CCOB";
  const auto append = [&](uint64_t value, size_t width) {
    header.append(reinterpret_cast<const char*>(&value), width);
  };
  const size_t size_width = version == 3 ? 8 : 4;
  append(version, 2);
  append(static_cast<uint64_t>(method), 2);
  if (version > 1) append(16 + 2 * size_width + size, size_width);
  append(bundle.size(), size_width);
  append(0, 8);
  return header + data;
}

}  // namespace accel

#endif  // ACCEL_IMAGE_COMPRESS_FOR_TESTING_H_
