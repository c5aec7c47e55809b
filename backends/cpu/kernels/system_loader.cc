#include "backends/cpu/kernels/system_loader.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <bit>
#include <cerrno>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "accel/support/status.h"
#include "accel/support/unique_fd.h"
#include "accel/support/write_all.h"

namespace accel::cpu {
namespace {

// dlopen returns an earlier library that had the same path, and descriptor
// numbers recur. So each path encodes a new number in "./" and "/".
std::string MakeUniquePath(std::string directory, int descriptor) {
  static constinit std::atomic<uint64_t> load_count = 1;
  for (uint64_t bits = load_count++; bits != 0; bits >>= 1) {
    directory += (bits & 1) != 0 ? "/." : "/";
  }
  return absl::StrCat(directory, "/", descriptor);
}

// A call that names no version is bound to a function's oldest, which for expf
// and related functions is a slow wrapper. This binds each to the current one.
void BindCurrentVersions(const link_map* map) {
  std::array<uintptr_t, DT_NUM> tags = {};
  for (const Elf64_Dyn* entry = map->l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (static_cast<size_t>(entry->d_tag) < tags.size()) {
      tags[entry->d_tag] = entry->d_un.d_ptr;
    }
  }
  // Eager binding makes the slots read-only.
  if ((tags[DT_FLAGS] & DF_BIND_NOW) != 0 || tags[DT_SYMTAB] < map->l_addr) {
    return;
  }
  const auto* symbols = std::bit_cast<const Elf64_Sym*>(tags[DT_SYMTAB]);
  const auto* names = std::bit_cast<const char*>(tags[DT_STRTAB]);
  for (const Elf64_Rela& call :
       std::span(std::bit_cast<const Elf64_Rela*>(tags[DT_JMPREL]),
                 tags[DT_PLTRELSZ] / sizeof(Elf64_Rela))) {
    const Elf64_Sym& symbol = symbols[ELF64_R_SYM(call.r_info)];
    if (ELF64_R_TYPE(call.r_info) != R_X86_64_JUMP_SLOT ||
        symbol.st_shndx != SHN_UNDEF) {
      continue;
    }
    if (void* current = dlsym(RTLD_DEFAULT, names + symbol.st_name)) {
      *std::bit_cast<void**>(map->l_addr + call.r_offset) = current;
    }
  }
}

}  // namespace

absl::StatusOr<std::shared_ptr<std::byte>> LoadWithDlopen(
    std::string_view image) {
  ACCEL_ASSIGN_OR_RETURN(
      const core::UniqueFd file,
      core::UniqueFd::From(memfd_create("accel-module", MFD_CLOEXEC),
                           "memfd_create"));
  ACCEL_RETURN_IF_ERROR(WriteAll(file.get(), image, "a copy of the image"));
  // A debugger would resolve "self" to its own process.
  char directory[PATH_MAX];
  if (realpath("/proc/self/fd", directory) == nullptr) {
    return absl::ErrnoToStatus(errno, "CPU kernels need /proc/self/fd");
  }
  void* const library = dlopen(MakeUniquePath(directory, file.get()).c_str(),
                               RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    return MakeError(ACCEL_INVALID_ARGUMENT, "invalid image: %s", dlerror());
  }
  const std::shared_ptr<void> owner(library, dlclose);
  const link_map* map = nullptr;
  if (dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) {
    return absl::InternalError(dlerror());
  }
  BindCurrentVersions(map);
  return std::shared_ptr<std::byte>(owner,
                                    std::bit_cast<std::byte*>(map->l_addr));
}

}  // namespace accel::cpu
