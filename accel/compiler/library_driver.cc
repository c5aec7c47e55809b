// Compiles with NVRTC or hiprtc, whose interfaces differ only in their names.

#include <dlfcn.h>

#include <cstddef>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "accel/compiler/job.h"
#include "accel/support/status.h"

namespace accel::compiler {
namespace {

using Program = struct OpaqueProgram*;

// A result that a program holds, such as its log.
struct Output {
  int (*get_size)(Program, size_t*);
  int (*get)(Program, char*);

  std::string Read(Program program) const {
    size_t size = 0;
    if (get_size(program, &size) != 0 || size == 0) return "";
    std::string bytes(size, '\0');
    return get(program, bytes.data()) == 0 ? bytes : "";
  }
};

struct Library {
  int (*create)(Program*, const char* source, const char* name,
                int header_count, const char* const* headers,
                const char* const* header_names);
  int (*destroy)(Program*);
  int (*compile)(Program, int option_count, const char* const* options);
  const char* (*error_name)(int);
  Output log;
  Output image;
};

// The library stays loaded: a compiler's static state does not survive dlclose.
absl::StatusOr<Library> Open(const Job& job) {
  void* const handle = dlopen(job.tool.path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) return absl::FailedPreconditionError(dlerror());

  const bool is_nvrtc = job.tool.kind == Tool::Kind::kNvrtc;
  absl::Status status;
  const auto find = [&]<typename Function>(Function*& function,
                                           std::string_view name) {
    const std::string symbol =
        absl::StrCat(is_nvrtc ? "nvrtc" : "hiprtc", name);
    function = reinterpret_cast<Function*>(dlsym(handle, symbol.c_str()));
    if (function == nullptr) {
      status = absl::FailedPreconditionError(
          absl::StrCat(job.tool.path, " lacks ", symbol));
    }
  };
  const std::string get_image = !is_nvrtc            ? "GetCode"
                                : job.target.IsPtx() ? "GetPTX"
                                                     : "GetCUBIN";
  Library library;
  find(library.create, "CreateProgram");
  find(library.destroy, "DestroyProgram");
  find(library.compile, "CompileProgram");
  find(library.error_name, "GetErrorString");
  find(library.log.get_size, "GetProgramLogSize");
  find(library.log.get, "GetProgramLog");
  find(library.image.get_size, get_image + "Size");
  find(library.image.get, get_image);
  ACCEL_RETURN_IF_ERROR(status);
  return library;
}

std::vector<std::string> Options(const Job& job) {
  std::vector<std::string> options;
  const bool is_nvrtc = job.tool.kind == Tool::Kind::kNvrtc;
  if (is_nvrtc) {
    options = {"--gpu-architecture=" + job.target.processor,
               "--device-as-default-execution-space"};
  } else {
    // The prelude replaces HIP's own header, so there is one dialect.
    options = {"--offload-arch=" + job.target.processor,
               job.target.GetCodeObjectFlag(), "--hiprtc-no-builtin-header",
               "-fdeclspec", "-fno-strict-aliasing"};
  }
  if (is_nvrtc) {
    options.append_range(job.options.nvrtc_flags);
    if (job.options.fast_math) options.emplace_back("--use_fast_math");
    if (!job.options.contract) options.emplace_back("--fmad=false");
    if (job.options.debug_info) options.emplace_back("--generate-line-info");
  } else {
    options.push_back(absl::StrCat("-O", job.options.optimization_level));
    if (job.options.fast_math) options.emplace_back("-fapprox-func");
    if (!job.options.contract) options.emplace_back("-ffp-contract=off");
    if (job.options.debug_info) options.emplace_back("-g");
  }
  options.push_back("-I" + job.scratch.Path("freestanding"));
  options.append_range(job.flags);
  return options;
}

}  // namespace

absl::StatusOr<std::string> CompileWithLibrary(Job& job) {
  ACCEL_ASSIGN_OR_RETURN(const Library library, Open(job));
  const std::vector<std::string> options = Options(job);
  std::vector<const char*> pointers;
  pointers.reserve(options.size());
  for (const std::string& option : options) pointers.push_back(option.c_str());

  // Releases of either library have had races between their programs.
  static constinit std::mutex mutex;
  const std::lock_guard lock(mutex);
  Program program = nullptr;
  // NVRTC looks for includes beside the name, and hiprtc makes a file of it.
  const std::string name = job.tool.kind == Tool::Kind::kNvrtc
                               ? job.scratch.Path("module.cu")
                               : "module.cu";
  int result =
      library.create(&program, job.source.c_str(), name.c_str(), 0, {}, {});
  if (result != 0) return absl::InternalError(library.error_name(result));
  const absl::Cleanup destroy = [&] { library.destroy(&program); };

  result = library.compile(program, static_cast<int>(pointers.size()),
                           pointers.data());
  const std::string log = library.log.Read(program);
  job.log.append(log, 0, log.find('\0'));
  if (result != 0) {
    absl::StrAppend(&job.log, library.error_name(result), "\n");
    return MakeCompileError();
  }
  std::string image = library.image.Read(program);
  if (image.empty()) {
    return absl::InternalError(job.tool.path + " returned no image");
  }
  return image;
}

}  // namespace accel::compiler
