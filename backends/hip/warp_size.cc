#include "backends/hip/warp_size.h"

#include <elf.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/strings/strip.h"
#include "accel/image/bytes.h"
#include "accel/image/elf.h"
#include "accel/support/status.h"

namespace accel::hip {
namespace {

// Defined by accel/compiler/dialect/amd_warp.h.
constexpr std::string_view kWarpsOf32Symbol = "__accel_warps_of_32";

// A kernel descriptor's `kernel_code_properties`, and one of its bits.
constexpr size_t kPropertiesOffset = 56;
constexpr uint16_t kEnableWavefrontSize32 = 1 << 10;

}  // namespace

absl::StatusOr<absl::flat_hash_map<std::string, uint32_t>> ReadWarpSizes(
    std::string_view code_object) {
  ACCEL_ASSIGN_OR_RETURN(const Elf elf, ParseElf(code_object, EM_AMDGPU));
  const bool has_warps_of_32 =
      std::ranges::contains(elf.symbols, kWarpsOf32Symbol, &ElfSymbol::name);
  absl::flat_hash_map<std::string, uint32_t> sizes;
  for (auto [symbol, name] : elf.symbols) {
    if (!absl::ConsumeSuffix(&name, ".kd") ||
        symbol.st_shndx >= elf.sections.size()) {
      continue;
    }
    const ElfSection& section = elf.sections[symbol.st_shndx];
    ACCEL_ASSIGN_OR_RETURN(
        const auto properties,
        ReadAt<uint16_t>(
            section.content,
            symbol.st_value - section.header.sh_addr + kPropertiesOffset,
            "a kernel descriptor"));
    sizes[name] =
        has_warps_of_32 || (properties & kEnableWavefrontSize32) != 0 ? 32 : 64;
  }
  return sizes;
}

}  // namespace accel::hip
