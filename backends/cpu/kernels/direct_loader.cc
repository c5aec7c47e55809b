#include "backends/cpu/kernels/direct_loader.h"

#include <dlfcn.h>
#include <elf.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "accel/image/elf.h"
#include "backends/cpu/kernels/thread_storage.h"

namespace accel::cpu {
namespace {

constexpr size_t kPageSize = 4096;

// Bounds addresses and sizes, so that their sums cannot wrap.
constexpr uint64_t kMaxAddress = uint64_t{1} << 40;

template <typename Entry>
std::vector<Entry> ReadEntries(const ElfSection& section) {
  std::vector<Entry> entries(section.content.size() / sizeof(Entry));
  section.content.copy(reinterpret_cast<char*>(entries.data()),
                       entries.size() * sizeof(Entry));
  return entries;
}

bool NeedsDlopen(const ElfSection& section) {
  if (section.name == ".debug_info") return true;
  if (section.header.sh_type != SHT_DYNAMIC) return false;
  constexpr Elf64_Sxword kUnsupportedTags[] = {
      DT_NEEDED,     DT_INIT, DT_FINI,       DT_INIT_ARRAY,
      DT_FINI_ARRAY, DT_REL,  /*DT_RELR*/ 36};
  return std::ranges::any_of(
      ReadEntries<Elf64_Dyn>(section), [&](Elf64_Dyn entry) {
        return std::ranges::count(kUnsupportedTags, entry.d_tag) != 0;
      });
}

// Returns the size of the address range that `elf` occupies. Returns nullopt
// unless each loaded segment has pages of its own, in ascending order.
std::optional<size_t> GetMappedSize(const Elf& elf) {
  size_t end = 0;
  for (const Elf64_Phdr& segment : elf.segments) {
    if (segment.p_vaddr > kMaxAddress || segment.p_memsz > kMaxAddress ||
        segment.p_filesz > segment.p_memsz) {
      return std::nullopt;
    }
    if (segment.p_type != PT_LOAD) continue;
    if (segment.p_vaddr < end || segment.p_align > kPageSize) {
      return std::nullopt;
    }
    end = (segment.p_vaddr + segment.p_memsz + kPageSize - 1) / kPageSize *
          kPageSize;
  }
  return end;
}

// One instance of an image. Each step returns false if it fails.
class LoadedImage {
 public:
  explicit LoadedImage(std::span<std::byte> memory) : memory_(memory) {}
  LoadedImage(const LoadedImage&) = delete;
  LoadedImage& operator=(const LoadedImage&) = delete;
  ~LoadedImage() { munmap(memory_.data(), memory_.size()); }

  bool CopySegments(std::string_view image, const Elf& elf) {
    for (const Elf64_Phdr& segment : elf.segments) {
      if (segment.p_type != PT_LOAD && segment.p_type != PT_TLS) continue;
      if (segment.p_vaddr + segment.p_filesz > memory_.size()) return false;
      const std::span bytes =
          memory_.subspan(segment.p_vaddr, segment.p_filesz);
      if (segment.p_type == PT_LOAD) {
        std::memcpy(bytes.data(), image.data() + segment.p_offset,
                    bytes.size());
      } else {
        thread_storage_.emplace(bytes, segment.p_memsz, segment.p_align);
      }
    }
    return true;
  }

  bool Relocate(const Elf& elf) {
    const std::span<const ElfSymbol> symbols = GetDynamicSymbols(elf);
    for (const ElfSection& section : elf.sections) {
      const Elf64_Shdr& header = section.header;
      if (header.sh_type != SHT_RELA || (header.sh_flags & SHF_ALLOC) == 0) {
        continue;
      }
      for (const Elf64_Rela& relocation : ReadEntries<Elf64_Rela>(section)) {
        const size_t index = ELF64_R_SYM(relocation.r_info);
        if (index >= symbols.size()) return false;
        const std::optional<uint64_t> value =
            ComputeRelocationValue(relocation, symbols[index]);
        if (!value.has_value() ||
            relocation.r_offset > memory_.size() - sizeof(*value)) {
          return false;
        }
        std::memcpy(&memory_[relocation.r_offset], &*value, sizeof(*value));
      }
    }
    return true;
  }

  bool Protect(const Elf& elf) {
    return std::ranges::all_of(elf.segments, [&](const Elf64_Phdr& segment) {
      if (segment.p_type != PT_LOAD) return true;
      const size_t padding = segment.p_vaddr % kPageSize;
      const int protection = PROT_READ |
                             ((segment.p_flags & PF_W) != 0 ? PROT_WRITE : 0) |
                             ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
      return mprotect(memory_.data() + segment.p_vaddr - padding,
                      padding + segment.p_memsz, protection) == 0;
    });
  }

 private:
  // Returns what `relocation`, which refers to `symbol`, stores.
  std::optional<uint64_t> ComputeRelocationValue(
      const Elf64_Rela& relocation, const ElfSymbol& symbol) const {
    const bool is_imported =
        !symbol.name.empty() && symbol.header.st_shndx == SHN_UNDEF;
    switch (ELF64_R_TYPE(relocation.r_info)) {
      case R_X86_64_RELATIVE:
        return base() + relocation.r_addend;
      case R_X86_64_64:
      case R_X86_64_GLOB_DAT:
      case R_X86_64_JUMP_SLOT: {
        const uint64_t address = is_imported ? FindImport(symbol.name)
                                             : base() + symbol.header.st_value;
        if (address == 0 ||
            ELF64_ST_TYPE(symbol.header.st_info) == STT_GNU_IFUNC) {
          break;
        }
        return address + relocation.r_addend;
      }
      case R_X86_64_DTPMOD64:
        if (is_imported || !thread_storage_.has_value()) break;
        return reinterpret_cast<uintptr_t>(&*thread_storage_);
      case R_X86_64_DTPOFF64:
        return symbol.header.st_value + relocation.r_addend;
      default:
        break;
    }
    return std::nullopt;
  }

  // Returns 0 if no library defines `name`.
  static uint64_t FindImport(std::string_view name) {
    if (name == "__tls_get_addr") {
      return reinterpret_cast<uintptr_t>(&ThreadStorage::GetAddress);
    }
    return reinterpret_cast<uintptr_t>(
        dlsym(RTLD_DEFAULT, std::string(name).c_str()));
  }

  uint64_t base() const { return reinterpret_cast<uintptr_t>(memory_.data()); }

  const std::span<std::byte> memory_;
  std::optional<ThreadStorage> thread_storage_;
};

}  // namespace

std::shared_ptr<std::byte> LoadDirectly(std::string_view image,
                                        const Elf& elf) {
  const std::optional<size_t> size = GetMappedSize(elf);
  if (elf.header.e_type != ET_DYN || !size.has_value() ||
      std::ranges::any_of(elf.sections, NeedsDlopen)) {
    return nullptr;
  }
  void* const memory = mmap(nullptr, *size, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
  auto* const base = static_cast<std::byte*>(memory);
  const auto loaded_image =
      std::make_shared<LoadedImage>(std::span(base, *size));
  if (!loaded_image->CopySegments(image, elf) || !loaded_image->Relocate(elf) ||
      !loaded_image->Protect(elf)) {
    return nullptr;
  }
  return {loaded_image, base};
}

}  // namespace accel::cpu
