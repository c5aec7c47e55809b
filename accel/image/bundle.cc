#include "accel/image/bundle.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "accel/image/bytes.h"
#include "accel/image/compressed_bundle.h"
#include "accel/support/status.h"

namespace accel {
namespace {

// The magic, a 64-bit count, and for each entry an EntryHeader and an id of the
// form <offload kind>-<target>. Offsets are relative to the magic.
constexpr std::string_view kMagic = "__CLANG_OFFLOAD_BUNDLE__";

struct EntryHeader {
  uint64_t offset;
  uint64_t size;
  uint64_t id_size;
};

// accel's own entries. Clang's tools accept only ids that hold a full triple.
// An image's metadata has this kind and the image's target.
constexpr std::string_view kOwnKind = "accel-";
constexpr std::string_view kVersionId = "accel-none-unknown-unknown--version";
constexpr std::string_view kSourceId = "accel-none-unknown-unknown--source";

constexpr size_t kAlignment = 64;

absl::StatusOr<uint32_t> ParseVersion(std::string_view text) {
  uint32_t version = 0;
  if (!absl::SimpleAtoi({text.data(), text.size()}, &version) || version == 0) {
    return absl::InvalidArgumentError(
        "invalid image: the bundle's format version is not a positive number");
  }
  if (version > kBundleVersion) {
    return MakeError(ACCEL_UNIMPLEMENTED,
                     "the bundle has format version %d and this accel reads up "
                     "to %d; update accel or compile the bundle again",
                     version, kBundleVersion);
  }
  return version;
}

using MetadataByTarget = std::map<std::string_view, std::string_view>;

absl::Status AddEntry(std::string_view id, std::string_view content,
                      Bundle& bundle, MetadataByTarget& metadata) {
  const size_t dash = id.find('-');
  if (dash == std::string_view::npos ||
      !std::ranges::all_of(id, absl::ascii_isgraph)) {
    return absl::InvalidArgumentError(
        "invalid image: the id of a bundle entry is not <kind>-<target>");
  }
  if (id == kVersionId) {
    ACCEL_ASSIGN_OR_RETURN(bundle.version, ParseVersion(content));
  } else if (id == kSourceId) {
    bundle.source = content;
  } else if (id.starts_with(kOwnKind)) {
    metadata[id.substr(dash + 1)] = content;
  } else if (!content.empty()) {
    bundle.entries.push_back({id.substr(dash + 1), content});
  }
  return absl::OkStatus();
}

template <typename T>
void Append(const T& value, std::string& bytes) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof(T));
}

}  // namespace

bool IsBundle(std::string_view bytes) {
  return bytes.starts_with(kMagic) || bytes.starts_with(kCompressedBundleMagic);
}

absl::StatusOr<Bundle> ParseBundle(std::string_view bytes) {
  if (!bytes.starts_with(kMagic)) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "invalid image: a bundle starts with %s", kMagic.data());
  }
  uint64_t position = kMagic.size();
  ACCEL_ASSIGN_OR_RETURN(
      const auto count,
      ReadAt<uint64_t>(bytes, position, "the bundle's entry count"));
  position += sizeof(count);
  if (count > kMaxBundleEntries) {
    return MakeError(
        ACCEL_INVALID_ARGUMENT,
        "invalid image: the bundle has %d entries; the limit is %d", count,
        kMaxBundleEntries);
  }

  Bundle bundle = {.version = 0};
  MetadataByTarget metadata;
  for (uint64_t i = 0; i < count; ++i) {
    ACCEL_ASSIGN_OR_RETURN(
        const auto header,
        ReadAt<EntryHeader>(bytes, position, "a bundle entry's header"));
    position += sizeof(header);
    if (header.id_size > kMaxBundleEntryIdSize) {
      return MakeError(
          ACCEL_INVALID_ARGUMENT,
          "invalid image: bundle entry %d has a %d-byte id; the limit is %d", i,
          header.id_size, kMaxBundleEntryIdSize);
    }
    ACCEL_ASSIGN_OR_RETURN(
        const std::string_view id,
        Slice(bytes, position, header.id_size, "a bundle entry's id"));
    position += id.size();
    ACCEL_ASSIGN_OR_RETURN(
        const std::string_view content,
        Slice(bytes, header.offset, header.size, "a bundle entry"));
    ACCEL_RETURN_IF_ERROR(AddEntry(id, content, bundle, metadata));
  }
  for (BundleEntry& entry : bundle.entries) {
    entry.metadata = metadata[entry.target];
  }
  return bundle;
}

absl::StatusOr<std::vector<BundleEntry>> ReadBundle(std::string_view bytes) {
  ACCEL_ASSIGN_OR_RETURN(Bundle bundle, ParseBundle(bytes));
  return std::move(bundle.entries);
}

std::string WriteBundle(std::span<const BundleEntry> entries,
                        std::string_view source) {
  // The version comes first, so that a reader checks it before any newer entry.
  const std::string version = std::to_string(kBundleVersion);
  std::vector<std::pair<std::string, std::string_view>> contents;
  contents.emplace_back(kVersionId, version);
  if (!source.empty()) contents.emplace_back(kSourceId, source);
  for (const auto& [target, image, metadata] : entries) {
    std::string kind = target.starts_with("amdgcn-") ? "hipv4-" : "hip-";
    contents.emplace_back(kind.append(target), image);
    if (metadata.empty()) continue;
    contents.emplace_back(std::string(kOwnKind).append(target), metadata);
  }

  std::string index(kMagic);
  Append(uint64_t{contents.size()}, index);
  size_t index_size = index.size();
  for (const auto& [id, content] : contents) {
    index_size += sizeof(EntryHeader) + id.size();
  }
  std::string bytes(index_size, '\0');
  // Entries with equal metadata refer to the same bytes.
  std::map<std::string_view, size_t> shared_offsets;
  for (const auto& [id, content] : contents) {
    size_t offset = (bytes.size() + kAlignment - 1) / kAlignment * kAlignment;
    if (id.starts_with(kOwnKind)) {
      offset = shared_offsets.emplace(content, offset).first->second;
    }
    if (offset >= bytes.size()) {
      bytes.resize(offset);
      bytes += content;
    }
    Append(EntryHeader{offset, content.size(), id.size()}, index);
    index += id;
  }
  return bytes.replace(0, index_size, index);
}

}  // namespace accel
