#include "accel/image/elf.h"

#include <cstring>

#include "accel/image/bytes.h"
#include "accel/support/status.h"

namespace accel {
namespace {

// Shared memory in a relocatable cubin, which has a size and no content.
constexpr uint32_t kCudaSharedSection = SHT_LOPROC + 10;
// Likewise, its uninitialised global and local memory.
constexpr uint32_t kCudaGlobalSection = SHT_LOPROC + 7;
constexpr uint32_t kCudaLocalSection = SHT_LOPROC + 9;
// The reserved shared memory of sm_100 and later.
constexpr uint32_t kCudaReservedSharedSection = SHT_LOPROC + 21;

constexpr size_t kMaxSymbols = size_t{1} << 22;

bool HasContent(const Elf64_Shdr& section, uint16_t machine) {
  switch (section.sh_type) {
    case SHT_NULL:
    case SHT_NOBITS:
      return false;
    case kCudaSharedSection:
    case kCudaGlobalSection:
    case kCudaLocalSection:
    case kCudaReservedSharedSection:
      return machine != EM_CUDA;
    default:
      return true;
  }
}

template <typename Entry>
absl::StatusOr<std::vector<Entry>> ReadTable(std::string_view image,
                                             uint64_t offset, uint64_t count,
                                             uint64_t entry_size,
                                             const char* description) {
  if (count == 0) return std::vector<Entry>();
  if (entry_size != sizeof(Entry)) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "invalid image: %s has %d-byte entries, not %d",
                     description, entry_size, sizeof(Entry));
  }
  ACCEL_ASSIGN_OR_RETURN(
      const std::string_view bytes,
      Slice(image, offset, count * sizeof(Entry), description));
  std::vector<Entry> table(count);
  std::memcpy(table.data(), bytes.data(), bytes.size());
  return table;
}

// Returns the string at `offset` of the section with index `table`.
absl::StatusOr<std::string_view> ReadString(const Elf& elf, size_t table,
                                            size_t offset) {
  if (table >= elf.sections.size()) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "invalid image: names are in ELF section %d of %d", table,
                     elf.sections.size());
  }
  const std::string_view strings = elf.sections[table].content;
  const size_t end = strings.find('\0', offset);
  if (end == std::string_view::npos) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "invalid image: the name at offset %d runs past a %d-byte "
                     "ELF string table",
                     offset, strings.size());
  }
  return strings.substr(offset, end - offset);
}

absl::Status ReadSymbols(const ElfSection& table, Elf& elf) {
  ACCEL_ASSIGN_OR_RETURN(
      const std::vector<Elf64_Sym> symbols,
      ReadTable<Elf64_Sym>(table.content, 0,
                           table.content.size() / sizeof(Elf64_Sym),
                           table.header.sh_entsize, "an ELF symbol table"));
  // Tables that overlap could otherwise multiply the work.
  if (elf.symbols.size() + symbols.size() > kMaxSymbols) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "invalid image: the ELF file has more than %d symbols",
                     kMaxSymbols);
  }
  for (const Elf64_Sym& symbol : symbols) {
    ACCEL_ASSIGN_OR_RETURN(
        const std::string_view name,
        ReadString(elf, table.header.sh_link, symbol.st_name));
    elf.symbols.push_back({symbol, name});
    if (symbol.st_shndx >= elf.sections.size() &&
        symbol.st_shndx < SHN_LORESERVE) {
      return MakeError(ACCEL_INVALID_ARGUMENT,
                       "invalid image: a symbol is in ELF section %d of %d",
                       symbol.st_shndx, elf.sections.size());
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Elf64_Ehdr> ReadHeader(std::string_view image,
                                      uint16_t machine) {
  if (!IsElf(image)) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "invalid image: these %d bytes do not start like ELF",
                     image.size());
  }
  ACCEL_ASSIGN_OR_RETURN(const auto header,
                         ReadAt<Elf64_Ehdr>(image, 0, "the ELF header"));
  if (header.e_ident[EI_CLASS] != ELFCLASS64 ||
      header.e_ident[EI_DATA] != ELFDATA2LSB) {
    return absl::InvalidArgumentError(
        "invalid image: the ELF file is not 64-bit and little-endian");
  }
  if (header.e_machine != machine) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "invalid image: the ELF file is for machine %d, not %d",
                     header.e_machine, machine);
  }
  // A loader would look for the real count in the first section's header.
  if (header.e_shnum == 0 && header.e_shoff != 0) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "invalid image: the ELF file has no section count; the "
                     "limit is %d sections",
                     SHN_LORESERVE - 1);
  }
  return header;
}

absl::Status ReadSections(std::string_view image, Elf& elf) {
  ACCEL_ASSIGN_OR_RETURN(
      const std::vector<Elf64_Shdr> headers,
      ReadTable<Elf64_Shdr>(image, elf.header.e_shoff, elf.header.e_shnum,
                            elf.header.e_shentsize, "the ELF section table"));
  for (const Elf64_Shdr& header : headers) {
    ElfSection& section = elf.sections.emplace_back();
    section.header = header;
    if (!HasContent(header, elf.header.e_machine)) continue;
    ACCEL_ASSIGN_OR_RETURN(
        section.content,
        Slice(image, header.sh_offset, header.sh_size, "an ELF section"));
  }
  for (ElfSection& section : elf.sections) {
    if (elf.header.e_shstrndx != SHN_UNDEF) {
      ACCEL_ASSIGN_OR_RETURN(
          section.name,
          ReadString(elf, elf.header.e_shstrndx, section.header.sh_name));
    }
    if (section.header.sh_type == SHT_SYMTAB ||
        section.header.sh_type == SHT_DYNSYM) {
      ACCEL_RETURN_IF_ERROR(ReadSymbols(section, elf));
    }
  }
  return absl::OkStatus();
}

}  // namespace

bool IsElf(std::string_view image) { return image.starts_with(ELFMAG); }

absl::StatusOr<Elf> ParseElf(std::string_view image, uint16_t machine) {
  Elf elf = {};
  ACCEL_ASSIGN_OR_RETURN(elf.header, ReadHeader(image, machine));
  ACCEL_ASSIGN_OR_RETURN(
      elf.segments,
      ReadTable<Elf64_Phdr>(image, elf.header.e_phoff, elf.header.e_phnum,
                            elf.header.e_phentsize, "the ELF segment table"));
  for (const Elf64_Phdr& segment : elf.segments) {
    ACCEL_RETURN_IF_ERROR(
        Slice(image, segment.p_offset, segment.p_filesz, "an ELF segment")
            .status());
  }
  ACCEL_RETURN_IF_ERROR(ReadSections(image, elf));
  return elf;
}

absl::StatusOr<Elf> ParseElf(std::string_view image) {
  ACCEL_ASSIGN_OR_RETURN(const auto header,
                         ReadAt<Elf64_Ehdr>(image, 0, "the ELF header"));
  return ParseElf(image, header.e_machine);
}

std::span<const ElfSymbol> GetDynamicSymbols(const Elf& elf) {
  std::span<const ElfSymbol> remaining = elf.symbols;
  for (const ElfSection& section : elf.sections) {
    const size_t count = section.content.size() / sizeof(Elf64_Sym);
    if (section.header.sh_type == SHT_DYNSYM) return remaining.first(count);
    if (section.header.sh_type == SHT_SYMTAB) {
      remaining = remaining.subspan(count);
    }
  }
  return {};
}

absl::Status CheckElf(std::string_view image, uint16_t machine) {
  return ParseElf(image, machine).status();
}

}  // namespace accel
