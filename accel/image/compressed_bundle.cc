#include "accel/image/compressed_bundle.h"

#include <zlib.h>
#include <zstd.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/image/bytes.h"
#include "accel/support/status.h"

namespace accel {
namespace {

constexpr char kHeaderName[] = "the compressed bundle's header";

// The values of llvm::compression::Format.
constexpr uint16_t kZlib = 0;
constexpr uint16_t kZstd = 1;

struct CommonHeader {
  char magic[kCompressedBundleMagic.size()];
  uint16_t version;
  uint16_t method;
};

// What follows the CommonHeader. `hash` identifies the contents for caches;
// LLVM's reader does not verify it either.
struct __attribute__((packed)) Version1Header {
  uint32_t decompressed_size;
  uint64_t hash;
};

// Version 2 has 32-bit sizes, and version 3 has 64-bit sizes.
template <typename Size>
struct SizedHeader {
  // Includes the headers. Padding or another bundle may follow.
  Size total_size;
  Size decompressed_size;
  uint64_t hash;
};

struct Payload {
  std::string_view data;
  uint64_t decompressed_size;
};

template <typename Header>
absl::StatusOr<Payload> ReadPayload(std::string_view bytes) {
  if constexpr (requires { &Header::total_size; }) {
    ACCEL_ASSIGN_OR_RETURN(const auto total_size,
                           ReadAt<decltype(Header::total_size)>(
                               bytes, sizeof(CommonHeader), kHeaderName));
    ACCEL_ASSIGN_OR_RETURN(
        bytes, Slice(bytes, 0, total_size, "the compressed bundle"));
  }
  ACCEL_ASSIGN_OR_RETURN(
      const auto header,
      ReadAt<Header>(bytes, sizeof(CommonHeader), kHeaderName));
  return Payload{bytes.substr(sizeof(CommonHeader) + sizeof(Header)),
                 header.decompressed_size};
}

absl::StatusOr<Payload> FindPayload(std::string_view bytes, uint16_t version) {
  switch (version) {
    case 1:
      return ReadPayload<Version1Header>(bytes);
    case 2:
      return ReadPayload<SizedHeader<uint32_t>>(bytes);
    case 3:
      return ReadPayload<SizedHeader<uint64_t>>(bytes);
    default:
      return MakeError(ACCEL_UNIMPLEMENTED,
                       "the compressed bundle has version %d; expected 1 to 3",
                       version);
  }
}

absl::Status MakeDataError(const char* method, const char* reason) {
  return MakeError(ACCEL_INVALID_ARGUMENT,
                   "invalid image: the bundle's %s data do not decompress: %s",
                   method, reason);
}

// These return the number of bytes that they wrote to `output`.

absl::StatusOr<size_t> DecompressZlib(std::string_view data,
                                      std::span<char> output) {
  uLongf size = output.size();
  const int result =
      uncompress(reinterpret_cast<Bytef*>(output.data()), &size,
                 reinterpret_cast<const Bytef*>(data.data()), data.size());
  if (result != Z_OK) return MakeDataError("zlib", zError(result));
  return size;
}

absl::StatusOr<size_t> DecompressZstd(std::string_view data,
                                      std::span<char> output) {
  // Version 1 does not say where the data end.
  size_t result = ZSTD_findFrameCompressedSize(data.data(), data.size());
  if (ZSTD_isError(result) == 0) {
    result = ZSTD_decompress(output.data(), output.size(), data.data(), result);
  }
  if (ZSTD_isError(result) != 0) {
    return MakeDataError("zstd", ZSTD_getErrorName(result));
  }
  return result;
}

}  // namespace

absl::StatusOr<DecompressedBundle> DecompressBundle(std::string_view bytes,
                                                    size_t max_size) {
  if (!bytes.starts_with(kCompressedBundleMagic)) {
    return DecompressedBundle{bytes};
  }
  ACCEL_ASSIGN_OR_RETURN(const auto header,
                         ReadAt<CommonHeader>(bytes, 0, kHeaderName));
  ACCEL_ASSIGN_OR_RETURN(const Payload payload,
                         FindPayload(bytes, header.version));
  if (header.method != kZlib && header.method != kZstd) {
    return MakeError(ACCEL_UNIMPLEMENTED,
                     "the bundle has compression method %d; expected 0 (zlib) "
                     "or 1 (zstd)",
                     header.method);
  }
  if (payload.decompressed_size > max_size) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "the bundle decompresses to %d bytes; the limit is %d",
                     payload.decompressed_size, max_size);
  }

  // Uninitialized, so that a size which the data do not reach touches no pages.
  auto storage =
      std::make_unique_for_overwrite<char[]>(payload.decompressed_size);
  const std::span output(storage.get(), payload.decompressed_size);
  ACCEL_ASSIGN_OR_RETURN(const size_t size,
                         header.method == kZlib
                             ? DecompressZlib(payload.data, output)
                             : DecompressZstd(payload.data, output));
  if (size != output.size()) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "invalid image: the bundle decompresses to %d bytes, and "
                     "its header declares %d",
                     size, output.size());
  }
  return DecompressedBundle{{output.data(), size}, std::move(storage)};
}

}  // namespace accel
