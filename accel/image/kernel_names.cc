#include "accel/image/kernel_names.h"

#include <set>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "accel/image/elf.h"
#include "accel/image/format.h"
#include "accel/image/spirv/spirv.h"
#include "accel/support/status.h"

namespace accel {
namespace {

using Names = std::set<std::string_view>;

// The bit of a symbol's st_other that marks a kernel in a cubin.
constexpr unsigned char kCudaEntry = 0x10;
// The symbol type of a variable in some cubins.
constexpr unsigned char kCudaObject = STT_LOPROC;

void AddPtxKernels(std::string_view ptx, Names& names) {
  for (const std::string_view line : absl::StrSplit(ptx, '\n')) {
    bool after_entry = false;
    for (const std::string_view word :
         absl::StrSplit(line.substr(0, line.find("//")),
                        absl::ByAnyChar(" \t\r({"), absl::SkipEmpty())) {
      if (after_entry) names.insert(word);
      after_entry = word == ".entry";
    }
  }
}

void AddElfKernels(const Elf& elf, Names& names) {
  const uint16_t machine = elf.header.e_machine;
  if (machine != EM_AMDGPU && machine != EM_CUDA && machine != EM_X86_64) {
    // Intel gives each kernel a section, and has some kernels of its own.
    for (const ElfSection& section : elf.sections) {
      std::string_view name = section.name;
      if (absl::ConsumePrefix(&name, ".text.") &&
          !name.starts_with("Intel_Symbol_Table")) {
        names.insert(name);
      }
    }
    return;
  }
  for (auto [symbol, name] : elf.symbols) {
    const bool is_function = ELF64_ST_TYPE(symbol.st_info) == STT_FUNC;
    const bool is_kernel =
        machine == EM_AMDGPU ? absl::ConsumeSuffix(&name, ".kd")
        : machine == EM_CUDA
            ? is_function && (symbol.st_other & kCudaEntry) != 0
            : is_function &&
                  ELF64_ST_VISIBILITY(symbol.st_other) == STV_PROTECTED;
    if (is_kernel) names.insert(name);
  }
}

// Symbols of kernel descriptors, literals, functions' static variables, and
// reserved names.
bool IsCompilerSymbol(std::string_view name) {
  return name.contains('.') || name.contains('$') || name.starts_with("_ZZ") ||
         (name.starts_with('_') && !name.starts_with("_Z")) ||
         name.starts_with("accel_cpu_") || name.contains("__accel");
}

void AddElfVariables(const Elf& elf, Names& names) {
  const bool is_cubin = elf.header.e_machine == EM_CUDA;
  for (const auto& [symbol, name] : elf.symbols) {
    const unsigned char type = ELF64_ST_TYPE(symbol.st_info);
    if ((type == STT_OBJECT || (is_cubin && type == kCudaObject)) &&
        symbol.st_shndx != SHN_UNDEF) {
      names.insert(name);
    }
  }
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ListKernels(std::string_view image) {
  Names names;
  SpirvModule spirv;
  if (IsSpirv(image)) {
    ACCEL_ASSIGN_OR_RETURN(spirv, ParseSpirv(image));
    for (const auto& [name, parameters] : spirv.kernels) names.insert(name);
  } else if (IsPtx(image)) {
    AddPtxKernels(image, names);
  } else if (IsElf(image)) {
    ACCEL_ASSIGN_OR_RETURN(const Elf elf, ParseElf(image));
    AddElfKernels(elf, names);
  } else {
    return absl::UnimplementedError(
        "kernels can be listed only in an ELF image, PTX or SPIR-V");
  }
  return std::vector<std::string>(names.begin(), names.end());
}

std::vector<std::string> ListVariables(std::string_view image) {
  Names names;
  const absl::StatusOr<SpirvModule> spirv = ParseSpirv(image);
  if (spirv.ok()) {
    for (const auto& [name, variable] : spirv->variables) names.insert(name);
  } else if (const absl::StatusOr<Elf> elf = ParseElf(image); elf.ok()) {
    AddElfVariables(*elf, names);
  }
  std::erase_if(names, IsCompilerSymbol);
  return {names.begin(), names.end()};
}

}  // namespace accel
