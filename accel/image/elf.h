// Checks ELF images for loaders that take no size and trust every offset.

#ifndef ACCEL_IMAGE_ELF_H_
#define ACCEL_IMAGE_ELF_H_

#include <elf.h>

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace accel {

struct ElfSection {
  Elf64_Shdr header;
  std::string_view name;
  // Empty if the section occupies no space in the file.
  std::string_view content;
};

struct ElfSymbol {
  Elf64_Sym header;
  std::string_view name;
};

struct Elf {
  Elf64_Ehdr header;
  std::vector<Elf64_Phdr> segments;
  std::vector<ElfSection> sections;
  // The symbols of all tables, so a name may occur twice.
  std::vector<ElfSymbol> symbols;
};

bool IsElf(std::string_view image);

// Parses a 64-bit little-endian image, into which the result points. Returns
// kInvalidArgument unless it is for `machine` (such as EM_AMDGPU) and every
// header, segment, section, section name and symbol name lies inside it.
absl::StatusOr<Elf> ParseElf(std::string_view image, uint16_t machine);

// Like ParseElf() above, for any machine.
absl::StatusOr<Elf> ParseElf(std::string_view image);

// Returns the part of `elf.symbols` that is the dynamic symbol table.
std::span<const ElfSymbol> GetDynamicSymbols(const Elf& elf);

// Returns the status of ParseElf().
absl::Status CheckElf(std::string_view image, uint16_t machine);

}  // namespace accel

#endif  // ACCEL_IMAGE_ELF_H_
