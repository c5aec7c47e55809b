// Bundles: the images of one module for several targets, in the container that
// Clang calls an offload bundle.

#ifndef ACCEL_IMAGE_BUNDLE_H_
#define ACCEL_IMAGE_BUNDLE_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace accel {

// The version that WriteBundle() writes. Every earlier version stays readable.
inline constexpr uint32_t kBundleVersion = 2;

inline constexpr size_t kMaxBundleEntries = 1024;
inline constexpr size_t kMaxBundleEntryIdSize = 256;

struct BundleEntry {
  // Such as "amdgcn-amd-amdhsa--gfx942".
  std::string_view target;
  std::string_view image;
  // See metadata.h. Empty before version 2.
  std::string_view metadata = {};
};

struct Bundle {
  // 0 if another tool wrote it.
  uint32_t version = kBundleVersion;
  // Excludes entries with an empty image.
  std::vector<BundleEntry> entries = {};
  // Source that the images can be built from again; usually empty.
  std::string_view source = {};
};

// Returns whether `bytes` start with the magic of a plain or compressed bundle.
bool IsBundle(std::string_view bytes);

// Parses `bytes`, which are not compressed; see DecompressBundle(). The result
// points into them. Returns kInvalidArgument if they are malformed, and
// kUnimplemented for a newer version.
absl::StatusOr<Bundle> ParseBundle(std::string_view bytes);

// Returns the entries of ParseBundle().
absl::StatusOr<std::vector<BundleEntry>> ReadBundle(std::string_view bytes);

// Serializes `entries`, and `source` unless it is empty. Equal metadata is
// stored once.
std::string WriteBundle(std::span<const BundleEntry> entries,
                        std::string_view source = {});

}  // namespace accel

#endif  // ACCEL_IMAGE_BUNDLE_H_
