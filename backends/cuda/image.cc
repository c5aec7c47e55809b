#include "backends/cuda/image.h"

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "accel/image/bytes.h"
#include "accel/image/elf.h"
#include "accel/support/status.h"

namespace accel::cuda {
namespace {

constexpr std::string_view kFatbinMagic = "\x50\xED\x55\xBA";

struct FatbinHeader {
  uint32_t magic;
  uint16_t version;
  uint16_t header_size;
  uint64_t payload_size;
};

struct FatbinEntryHeader {
  uint16_t kind;
  uint16_t version;
  uint32_t header_size;
  uint64_t payload_size;
};

// Removes a header and its payload from `bytes`, and returns the payload.
template <typename Header>
absl::StatusOr<std::string_view> TakePayload(std::string_view& bytes) {
  ACCEL_ASSIGN_OR_RETURN(const auto header,
                         ReadAt<Header>(bytes, 0, "a fatbin header"));
  if (header.header_size < sizeof(header)) {
    return MakeError(
        ACCEL_INVALID_ARGUMENT,
        "invalid image: a fatbin header has %d bytes; expected at least %d",
        header.header_size, sizeof(header));
  }
  ACCEL_ASSIGN_OR_RETURN(const std::string_view payload,
                         Slice(bytes, header.header_size, header.payload_size,
                               "a fatbin payload"));
  bytes.remove_prefix(header.header_size + header.payload_size);
  return payload;
}

absl::Status CheckFatbin(std::string_view image) {
  ACCEL_ASSIGN_OR_RETURN(std::string_view entries,
                         TakePayload<FatbinHeader>(image));
  while (!entries.empty()) {
    ACCEL_ASSIGN_OR_RETURN(const std::string_view entry,
                           TakePayload<FatbinEntryHeader>(entries));
    if (IsElf(entry)) {
      ACCEL_RETURN_IF_ERROR(CheckElf(entry, EM_CUDA));
    }
  }
  return absl::OkStatus();
}

// Checks only for the mandatory directives. The driver's parser reports other
// errors.
bool IsPtx(std::string_view image) {
  const std::string_view text = image.substr(0, image.find('\0'));
  return image.find_first_not_of('\0', text.size()) == std::string_view::npos &&
         absl::StrContains(text, ".version") &&
         absl::StrContains(text, ".target");
}

}  // namespace

absl::Status CheckImage(std::string_view image) {
  if (IsElf(image)) return CheckElf(image, EM_CUDA);
  if (image.starts_with(kFatbinMagic)) return CheckFatbin(image);
  if (IsPtx(image)) return absl::OkStatus();
  return MakeError(
      ACCEL_INVALID_ARGUMENT,
      "invalid image: its %d bytes are not a cubin, a fatbin or PTX",
      image.size());
}

uint32_t RankTarget(std::string_view target, uint32_t capability) {
  constexpr uint32_t kCubinBonus = 1 << 16;

  if (!absl::ConsumePrefix(&target, "nvptx64-nvidia-cuda--")) return 0;
  const bool cubin = absl::ConsumePrefix(&target, "sm_");
  if (!cubin && !absl::ConsumePrefix(&target, "compute_")) return 0;
  // As in sm_90a, which runs on one architecture, and sm_100f, on a family.
  const bool exact = absl::ConsumeSuffix(&target, "a");
  const bool family = !exact && absl::ConsumeSuffix(&target, "f");

  uint32_t target_capability = 0;
  if (!absl::SimpleAtoi(target, &target_capability) || target_capability == 0 ||
      target_capability > capability ||
      (exact && target_capability != capability) ||
      ((cubin || family) && target_capability / 10 != capability / 10)) {
    return 0;
  }
  return (cubin ? kCubinBonus : 0) + 2 * target_capability +
         (exact || family ? 1 : 0);
}

}  // namespace accel::cuda
