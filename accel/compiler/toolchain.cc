#include "accel/compiler/toolchain.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <filesystem>
#include <initializer_list>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "accel/compiler/files.h"
#include "accel/support/environment.h"
#include "accel/support/status.h"

namespace accel::compiler {
namespace {

using Strings = std::vector<std::string>;
using Literals = std::initializer_list<const char*>;

struct Search {
  // Names the file, and so replaces the search.
  const char* variable;
  Literals names;
  Strings directories;
  const char* packages;
};

bool Exists(const std::string& path) { return access(path.c_str(), R_OK) == 0; }

absl::StatusOr<std::string> Find(const Search& search) {
  if (std::string named = GetEnvironmentVariable(search.variable);
      !named.empty()) {
    if (!named.contains('/')) {
      for (const std::string& directory : search.directories) {
        std::string path = absl::StrCat(directory, "/", named);
        if (Exists(path)) return path;
      }
    } else if (Exists(named)) {
      return named;
    }
    return absl::FailedPreconditionError(
        absl::StrCat(search.variable, " names \"", named,
                     "\", which does not exist; install ", search.packages));
  }
  for (const char* name : search.names) {
    for (const std::string& directory : search.directories) {
      std::string path = absl::StrCat(directory, "/", name);
      if (Exists(path)) return path;
    }
  }
  return absl::FailedPreconditionError(
      absl::StrCat("found no ", absl::StrJoin(search.names, " or "), " in ",
                   absl::StrJoin(search.directories, ":"), "; install ",
                   search.packages, ", or set ", search.variable));
}

// `subdirectory` of each root that is set.
void AddRoots(Literals variables, std::string_view subdirectory,
              Strings& directories) {
  for (const char* variable : variables) {
    if (const std::string root = GetEnvironmentVariable(variable);
        !root.empty()) {
      directories.push_back(absl::StrCat(root, subdirectory));
    }
  }
}

// Returns the directory above the one that contains the file `path`, with
// symbolic links resolved.
std::string GetInstallPrefix(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::canonical(path, ignored).parent_path().parent_path();
}

// Returns the path of `name` in the libexec/accel of this installation.
std::string GetLibexecPath(std::string_view name) {
  static const auto* const prefix =
      new std::string(GetInstallPrefix(GetOwnPath()));
  return absl::StrCat(*prefix, "/libexec/accel/", name);
}

// The installation's own programs come first, since the passes are tested with
// them.
Strings GetProgramDirectories() {
  Strings directories = {GetLibexecPath("compilers/bin")};
  directories.append_range(GetEnvironmentList("PATH", ':'));
  AddRoots({"CONDA_PREFIX"}, "/bin", directories);
  return directories;
}

Strings LibraryDirectories(Literals roots, std::string_view subdirectory,
                           std::string_view usual_root) {
  Strings directories = GetEnvironmentList("LD_LIBRARY_PATH", ':');
  AddRoots(roots, subdirectory, directories);
  AddRoots({"CONDA_PREFIX"}, "/lib", directories);
  directories.insert(directories.end(),
                     {absl::StrCat(usual_root, subdirectory),
                      "/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib"});
  return directories;
}

absl::StatusOr<Tool> FindNvrtc(const Target& target) {
  constexpr char kVariable[] = "ACCEL_NVRTC_LIBRARY";
  constexpr char kPackages[] = "the CUDA toolkit or conda-forge's cuda-nvrtc";
  const Strings own = {GetLibexecPath("compilers/lib")};
  // PTX loads only on drivers as new as its compiler, so an old one is better.
  constexpr char kPtxVariable[] = "ACCEL_PTX_NVRTC_LIBRARY";
  absl::StatusOr<std::string> path =
      Find({kPtxVariable, {"libnvrtc.so.12"}, own, kPackages});
  if (!target.IsPtx() ||
      (!path.ok() && GetEnvironmentVariable(kPtxVariable).empty())) {
    path = Find({kVariable,
                 {"libnvrtc.so.13", "libnvrtc.so.12"},
                 LibraryDirectories({"CUDA_HOME", "CUDA_PATH"}, "/lib64",
                                    "/usr/local/cuda"),
                 kPackages});
    // A toolkit that the user installed is more likely to match the driver.
    if (!path.ok() && Exists(own[0])) {
      path = Find({kVariable, {"libnvrtc.so.13"}, own, kPackages});
    }
  }
  ACCEL_RETURN_IF_ERROR(path.status());
  return Tool{Tool::Kind::kNvrtc, *std::move(path)};
}

// Returns the directories of the HIP runtimes that this process has loaded.
Strings GetHipRuntimeDirectories() {
  Strings directories;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* result) {
        const std::filesystem::path path = library->dlpi_name;
        if (path.filename().string().starts_with("libamdhip64")) {
          static_cast<Strings*>(result)->push_back(DirectoryOf(path.string()));
        }
        return 0;
      },
      &directories);
  return directories;
}

absl::StatusOr<Tool> FindHiprtc() {
  constexpr char kVariable[] = "ACCEL_HIPRTC_LIBRARY";
  constexpr char kPackages[] = "ROCm or conda-forge's hip-runtime-amd";
  // The one beside the runtime matches it. Wheels may name it without a
  // version.
  absl::StatusOr<std::string> path =
      Find({kVariable,
            {"libhiprtc.so.7", "libhiprtc.so.6", "libhiprtc.so"},
            GetHipRuntimeDirectories(),
            kPackages});
  if (!path.ok()) {
    path = Find({kVariable,
                 {"libhiprtc.so.7", "libhiprtc.so.6"},
                 LibraryDirectories({"ROCM_PATH"}, "/lib", "/opt/rocm"),
                 kPackages});
  }
  ACCEL_RETURN_IF_ERROR(path.status());
  return Tool{Tool::Kind::kHiprtc, *std::move(path)};
}

absl::StatusOr<Tool> FindClang() {
  Tool clang = {Tool::Kind::kClang, ""};
  ACCEL_ASSIGN_OR_RETURN(clang.path,
                         Find({"ACCEL_CLANG",
                               {"clang-22"},
                               GetProgramDirectories(),
                               "clang-22 and lld from conda-forge or Debian"}));
  ACCEL_ASSIGN_OR_RETURN(clang.passes, Find({"ACCEL_KERNEL_PASSES",
                                             {"kernel_passes"},
                                             {GetLibexecPath("")},
                                             "all of accel"}));
  const std::string prefix = GetInstallPrefix(clang.path);
  clang.llvm_directory = prefix + "/lib";
  // conda-forge's GCC has its own C library headers, in a sysroot.
  const std::string setting = GetEnvironmentVariable("ACCEL_GCC_PREFIX");
  const std::string& gcc = setting.empty() ? prefix : setting;
  const std::string sysroot = gcc + "/x86_64-conda-linux-gnu/sysroot";
  if (Exists(sysroot)) {
    clang.host_header_flags = {"--gcc-toolchain=" + gcc,
                               "--sysroot=" + sysroot};
  } else if (!setting.empty()) {
    clang.host_header_flags = {"--gcc-toolchain=" + gcc};
  }
  // These make <new> and <complex> work in device code. Clang adds them by
  // itself for every target but SPIR-V.
  clang.host_header_flags.push_back("-isystem" + clang.llvm_directory +
                                    "/clang/22/include/cuda_wrappers");
  return clang;
}

absl::StatusOr<Tool> FindClangForAmd() {
  ACCEL_ASSIGN_OR_RETURN(Tool clang, FindClang());
  Strings directories = {DirectoryOf(clang.path) + "/../lib"};
  AddRoots({"ROCM_PATH"}, "", directories);
  directories.emplace_back("/opt/rocm");
  ACCEL_ASSIGN_OR_RETURN(clang.device_libraries,
                         Find({"HIP_DEVICE_LIB_PATH",
                               {"amdgcn/bitcode"},
                               std::move(directories),
                               "rocm-device-libs from conda-forge or ROCm"}));
  return clang;
}

absl::StatusOr<Tool> FindHostCompiler() {
  if (const std::string setting = GetEnvironmentVariable("ACCEL_CXX");
      setting.empty() || setting.ends_with("clang-22") ||
      setting.ends_with("clang++-22")) {
    if (absl::StatusOr<Tool> clang = FindClang(); clang.ok()) return clang;
  }
  ACCEL_ASSIGN_OR_RETURN(std::string path,
                         Find({"ACCEL_CXX",
                               {"g++", "clang++"},
                               GetEnvironmentList("PATH", ':'),
                               "g++ 11 or later, or clang-22"}));
  const bool is_clang = path.find("clang", path.rfind('/')) != path.npos;
  return Tool{is_clang ? Tool::Kind::kClang : Tool::Kind::kGcc,
              std::move(path)};
}

// Returns the tools that were found, or else all of the errors.
absl::StatusOr<std::vector<Tool>> CollectTools(
    std::initializer_list<absl::StatusOr<Tool>> results) {
  std::vector<Tool> tools;
  Strings errors;
  for (const absl::StatusOr<Tool>& result : results) {
    if (result.ok()) tools.push_back(*result);
    errors.emplace_back(result.status().message());
  }
  if (!tools.empty()) return tools;
  return absl::FailedPreconditionError(absl::StrJoin(errors, ". Or else: "));
}

}  // namespace

absl::StatusOr<std::vector<Tool>> FindTools(const Target& target) {
  switch (target.family) {
    case Family::kNvidia:
      return CollectTools({FindNvrtc(target), FindClang()});
    case Family::kAmd:
      return CollectTools({FindClangForAmd(), FindHiprtc()});
    case Family::kSpirv:
      return CollectTools({FindClang()});
    case Family::kCpu:
      break;
  }
  return CollectTools({FindHostCompiler()});
}

absl::StatusOr<CudaTools> FindCudaTools() {
  constexpr char kPackages[] =
      "the CUDA toolkit, or conda-forge's cuda-nvcc-tools and cuda-nvvm-impl";
  Strings directories;
  AddRoots({"CUDA_HOME", "CUDA_PATH"}, "/bin", directories);
  // A toolkit that the user installed is more likely to match the driver.
  directories.emplace_back("/usr/local/cuda/bin");
  directories.append_range(GetProgramDirectories());
  CudaTools tools;
  ACCEL_ASSIGN_OR_RETURN(
      tools.ptxas, Find({"ACCEL_PTXAS", {"ptxas"}, directories, kPackages}));
  const std::string prefix = GetInstallPrefix(tools.ptxas);
  ACCEL_ASSIGN_OR_RETURN(
      tools.libdevice,
      Find({"ACCEL_LIBDEVICE",
            {"libdevice.10.bc"},
            {prefix + "/nvvm/libdevice", prefix + "/lib/cuda/nvvm/libdevice"},
            kPackages}));
  return tools;
}

absl::StatusOr<std::string> FindSpirvValidator(const Tool& clang) {
  Strings directories = {DirectoryOf(clang.path)};
  directories.append_range(GetProgramDirectories());
  return Find({"ACCEL_SPIRV_VAL",
               {"spirv-val"},
               std::move(directories),
               "spirv-tools from conda-forge or Debian"});
}

std::string GetOwnPath() {
  Dl_info info;
  link_map* binary = nullptr;
  dladdr1(reinterpret_cast<void*>(&GetOwnPath), &info,
          reinterpret_cast<void**>(&binary), RTLD_DL_LINKMAP);
  return *binary->l_name == '\0' ? "/proc/self/exe" : binary->l_name;
}

}  // namespace accel::compiler
