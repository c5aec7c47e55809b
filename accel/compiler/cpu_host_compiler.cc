#include "accel/compiler/cpu_host_compiler.h"

#include <elf.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "absl/strings/substitute.h"
#include "accel/compiler/job.h"
#include "accel/compiler/steps.h"
#include "accel/image/cpp_name.h"
#include "accel/image/elf.h"
#include "accel/support/status.h"

namespace accel::compiler {
namespace {

// The alignment of a section that holds a kernel, in the first compilation.
constexpr uint64_t kKernelAlignment = 2048;

// $0 is the entries of the table.
constexpr std::string_view kKernelTable = R"(
static const accel_cpu_kernel* const __accel_kernels[] = {$0 nullptr};
extern "C" {
__attribute__((visibility("default"))) accel_cpu_exports accel_cpu_module = {
    1, __accel_kernels, (&__accel_kernels)[1]};
}
)";

// $0 is a label for each `extern __shared__` array.
constexpr std::string_view kDynamicShared = R"(
__asm__(".pushsection .tbss, \"awT\", @nobits; .balign 256;"
        "$0 .zero 1 << 18; .popsection");
)";

Flags GetCompileFlags(const Job& job) {
  const std::string& level = job.target.processor;
  Flags flags = {
      "-x", "c++", "-O3", "-nostdinc", "-I" + job.scratch.Path("freestanding"),
      "-march=" + (level.empty() ? "x86-64" : level), "-fPIC",
      "-fno-exceptions", "-fno-rtti", "-fno-math-errno", "-fvisibility=hidden",
      "-fno-stack-protector", "-fno-threadsafe-statics",
      "-fstack-clash-protection", "-fcf-protection=none",
      // Kernels often read memory as another type.
      "-fno-strict-aliasing"};
  if (job.options.debug_info) flags.emplace_back("-g");
  if (!job.options.contract) flags.emplace_back("-ffp-contract=off");
  flags.emplace_back(job.tool.kind == Tool::Kind::kGcc
                         ? "-fno-extern-tls-init"
                         : "--target=x86_64-unknown-linux-gnu");
  return JoinFlags({flags, job.flags});
}

// Each function gets a section of its own. A kernel's has kKernelAlignment, and
// starts with as many bytes of padding as its launch bound.
Flags GetMarkerFlags(const Job& job) {
  // Clang rejects a template parameter in this attribute, so its kernels have
  // no bound. GCC crashes on a constexpr variable that is not in an expression.
  const char* const padding =
      job.tool.kind == Tool::Kind::kGcc
          ? "__attribute__((patchable_function_entry((threads) + 0, "
            "(threads) + 0)))"
          : "";
  return {"-c",
          "-O0",
          "-w",
          "-g",
          "-gpubnames",
          "-gz=none",
          "-ffunction-sections",
          absl::StrCat("-D__global__=__attribute__((used, aligned(",
                       kKernelAlignment, ")))"),
          absl::StrCat("-D__launch_bounds__(threads, ...)=", padding)};
}

Flags GetImageFlags(const Job& job) {
  // A frame must fit in a fiber's stack, with room for its callees.
  const Flags frame_limit =
      job.tool.kind == Tool::Kind::kGcc
          ? Flags{"-Werror=frame-larger-than=131072"}
          : Flags{"-Wframe-larger-than=131072", "-Werror=frame-larger-than"};
  return JoinFlags(
      {frame_limit,
       {"-D__global__=__attribute__((used, visibility(\"protected\")))",
        "-D__launch_bounds__(...)=", "-fno-access-control",
        // A static kernel has no visibility.
        "-Wno-attributes"}});
}

// Returns the qualified names of the functions, variables and namespaces.
std::set<std::string_view> ReadPublicNames(const Elf& elf) {
  // DWARF's table has a header, and then an offset before each string.
  constexpr size_t kHeaderSize = 14;
  constexpr size_t kOffsetSize = 4;
  std::set<std::string_view> names;
  const auto section =
      std::ranges::find(elf.sections, ".debug_pubnames", &ElfSection::name);
  if (section == elf.sections.end()) return names;
  const std::string_view table = section->content;
  for (size_t begin = kHeaderSize + kOffsetSize; begin < table.size();) {
    const std::string_view name =
        table.substr(begin, table.find('\0', begin) - begin);
    names.insert(name);
    begin += name.size() + 1 + kOffsetSize;
  }
  return names;
}

// Returns the name in C++ of the `extern "C"` function `symbol`, which may be
// in a namespace.
std::string_view FindQualifiedName(const std::set<std::string_view>& names,
                                   std::string_view symbol) {
  if (names.contains(symbol)) return symbol;
  for (const std::string_view name : names) {
    std::string_view scope = name;
    if (absl::ConsumeSuffix(&scope, absl::StrCat("::", symbol)) &&
        names.contains(scope)) {
      return name;
    }
  }
  return symbol;
}

// Returns a C++ expression for the address of the kernel `symbol`.
std::string FormatAddress(const std::set<std::string_view>& names,
                          std::string_view symbol) {
  constexpr std::pair<std::string_view, std::string_view> kRemoveAnonymous = {
      "(anonymous namespace)::", ""};
  if (!symbol.starts_with("_Z")) {
    return absl::StrReplaceAll(
        absl::StrCat("__accel::SelectKernel(&",
                     FindQualifiedName(names, symbol), ")"),
        {kRemoveAnonymous});
  }
  const std::string name = GetSourceName(std::string(symbol));
  const std::string declaration =
      absl::StrReplaceAll(DemangleSymbol(symbol), {kRemoveAnonymous});
  return absl::StrCat(
      "static_cast<void (*)",
      declaration.substr(declaration.find(name + "(") + name.size()), ">(&",
      name, ")");
}

bool IsKernel(const Elf& elf, const Elf64_Sym& symbol) {
  return ELF64_ST_TYPE(symbol.st_info) == STT_FUNC &&
         symbol.st_shndx < elf.sections.size() &&
         elf.sections[symbol.st_shndx].header.sh_addralign == kKernelAlignment;
}

// Returns the source of the kernel table and the dynamic shared memory for the
// first compilation's `object`.
absl::StatusOr<std::string> FormatExports(std::string_view object) {
  ACCEL_ASSIGN_OR_RETURN(const Elf elf, ParseElf(object, EM_X86_64));
  const std::set<std::string_view> names = ReadPublicNames(elf);
  std::string entries;
  std::string local_kernels;
  std::string labels;
  for (const auto& [symbol, name] : elf.symbols) {
    if (IsKernel(elf, symbol)) {
      absl::StrAppend(&entries, "&__accel::Entry<", FormatAddress(names, name),
                      ", ", symbol.st_value, ">::kKernel,\n");
      if (ELF64_ST_BIND(symbol.st_info) == STB_LOCAL) {
        absl::SubstituteAndAppend(
            &local_kernels, "__asm__(\".globl $0; .protected $0\");\n", name);
      }
    } else if (ELF64_ST_TYPE(symbol.st_info) == STT_TLS &&
               symbol.st_shndx == SHN_UNDEF) {
      absl::StrAppend(&labels, name, ": ");
    }
  }
  return absl::StrCat(
      "\n#line 1 \"<kernel table>\"\n", absl::Substitute(kKernelTable, entries),
      local_kernels,
      labels.empty() ? "" : absl::Substitute(kDynamicShared, labels));
}

// An image may import from the C library, where no name is mangled.
absl::Status CheckImports(std::string_view image) {
  ACCEL_ASSIGN_OR_RETURN(const Elf elf, ParseElf(image, EM_X86_64));
  for (const auto& [symbol, name] : elf.symbols) {
    if (symbol.st_shndx == SHN_UNDEF && name.starts_with("_Z") &&
        ELF64_ST_BIND(symbol.st_info) != STB_WEAK) {
      return absl::InvalidArgumentError(DemangleSymbol(name) +
                                        " is not defined");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> CompileWithHostCompiler(Job& job,
                                                    const Flags& link_flags) {
  if (job.options.checked) {
    return absl::FailedPreconditionError("--checked needs clang-22");
  }
  const Flags flags = GetCompileFlags(job);
  // The table follows the preprocessed source, so no macro can change it.
  ACCEL_ASSIGN_OR_RETURN(
      const std::string source,
      RunCompiler(job, kSourceFile, job.source, JoinFlags({flags, {"-E"}})));
  ACCEL_ASSIGN_OR_RETURN(const std::string object,
                         RunCompiler(job, "marked.cu", source,
                                     JoinFlags({flags, GetMarkerFlags(job)})));
  ACCEL_ASSIGN_OR_RETURN(const std::string exports, FormatExports(object));
  ACCEL_ASSIGN_OR_RETURN(
      std::string image,
      RunCompiler(job, "image.cu", source + exports,
                  JoinFlags({flags, GetImageFlags(job), link_flags})));
  ACCEL_RETURN_IF_ERROR(CheckImports(image));
  return image;
}

}  // namespace accel::compiler
