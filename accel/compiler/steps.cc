#include "accel/compiler/steps.h"

#include <unistd.h>

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "accel/compiler/files.h"
#include "accel/compiler/job.h"
#include "accel/compiler/process.h"
#include "accel/compiler/source.h"
#include "accel/support/status.h"

namespace accel::compiler {
namespace {

// Returns flags that write a Makefile rule for "image" to the file `path`.
Flags GetDependencyFlags(const Tool& tool, const std::string& path) {
  if (tool.passes.empty()) {
    return {"-MD", "-MF", path, "-MT", "image"};
  }
  // Clang's driver ignores -MD when it compiles for a GPU.
  return {"-Xclang=-dependency-file", "-Xclang=" + path, "-Xclang=-MT",
          "-Xclang=image", "-Xclang=-sys-header-deps"};
}

// Returns the prerequisites of the Makefile rule in the file `path`.
Flags ReadDependencies(const std::string& path) {
  // Make escapes as a shell does, except for these.
  Flags words = SplitFlags(absl::StrReplaceAll(
                               ReadFile(path).value_or(""),
                               {{"$$", "$"}, {"'", "\\'"}, {"\"", "\\\""}}))
                    .value_or(Flags());
  std::erase(words, "image:");
  return words;
}

// Runs `command`, which must write the file `output`, and returns that file.
absl::StatusOr<std::string> RunCommand(Job& job, Flags command,
                                       const std::string& output) {
  // The passes use the LLVM that belongs to the job's Clang.
  const bool needs_llvm = command[0] == job.tool.passes;
  unlink(output.c_str());
  ACCEL_ASSIGN_OR_RETURN(const ProcessResult result,
                         RunProcess(std::move(command),
                                    needs_llvm ? job.tool.llvm_directory : ""));
  job.log += result.output;
  if (!result.succeeded || access(output.c_str(), F_OK) != 0) {
    return MakeCompileError();
  }
  return ReadFile(output);
}

Flags GetCudaFlags(const Job& job, const std::string& architecture) {
  // The first two keep an installed toolkit from changing the result.
  return {"--cuda-path=" + job.scratch.Path(""),
          "-Xclang=-target-sdk-version=12.8",
          "-x",
          "cuda",
          "-nocudainc",
          "-Wno-unknown-cuda-version",
          "--cuda-gpu-arch=" + architecture};
}

Flags GetTargetFlags(const Job& job) {
  const Target& target = job.target;
  if (target.family == Family::kNvidia) {
    return JoinFlags({GetCudaFlags(job, target.GetNvidiaProcessor()),
                      {"--cuda-feature=+ptx" + target.GetPtxVersion()}});
  }
  if (target.family == Family::kCpu) {
    return JoinFlags({GetCudaFlags(job, "sm_80"), {"--cuda-feature=+ptx80"}});
  }
  const Flags hip = {"-x", "hip", "-nogpuinc", "--no-gpu-bundle-output"};
  if (target.family == Family::kSpirv) {
    return JoinFlags({hip, {"--offload=spirv64"}});
  }
  return JoinFlags(
      {hip,
       {"--offload-arch=" + target.processor, target.GetCodeObjectFlag()}});
}

Flags GetFloatingPointFlags(const Job& job) {
  Flags flags = {"-fno-math-errno", job.options.contract
                                        ? "-ffp-contract=fast-honor-pragmas"
                                        : "-ffp-contract=off"};
  // As in nvcc, fast math neither reassociates nor assumes finite values.
  if (job.options.fast_math) {
    flags.emplace_back("-fapprox-func");
    if (job.target.family == Family::kNvidia) {
      flags.emplace_back("-fgpu-flush-denormals-to-zero");
    }
  }
  return flags;
}

Flags GetHeaderFlags(const Job& job) {
  if (!job.is_hosted) {
    return {"-nostdinc", "-fno-exceptions", "-fno-rtti",
            "-I" + job.scratch.Path("freestanding")};
  }
  // By default std::complex calls a run-time library, which devices lack.
  return JoinFlags({{"-D__ACCEL_HOSTED", "-fcomplex-arithmetic=improved"},
                    // Overrides its -I, so that a user's "time.h" does not
                    // replace the system's <time.h>.
                    {"-idirafter" + job.source_directory},
                    job.tool.host_header_flags});
}

// Returns `source` with "r" in the place of PTX's other register constraints. A
// string literal before a parenthesis is always one.
std::string GeneralizeConstraints(std::string_view source) {
  std::vector<std::pair<std::string, std::string>> replacements;
  for (const std::string modifier : {"\"", "\"=", "\"+", "\"=&", "\"+&"}) {
    for (const char letter : {'d', 'f', 'h', 'l'}) {
      for (const char* end : {"\"(", "\" ("}) {
        replacements.emplace_back(modifier + letter + end,
                                  modifier + 'r' + end);
      }
    }
  }
  return absl::StrReplaceAll(source, replacements);
}

absl::StatusOr<std::string> GenerateBitcode(Job& job, const Flags& flags) {
  const Flags all_flags =
      JoinFlags({GetTargetFlags(job),
                 {"--cuda-device-only", "-nogpulib", "-fuse-cuid=none", "-c",
                  "-emit-llvm", "-O3", "-Xclang=-disable-llvm-passes",
                  // The passes take types and lines from it.
                  "-Xclang=-debug-info-kind=limited",
                  "-Xclang=-dwarf-version=4", "-fdebug-compilation-dir=.",
                  // Kernels often read memory as another type.
                  "-fno-strict-aliasing", "-fdeclspec", "-D__ACCEL_PASSES"},
                 GetFloatingPointFlags(job),
                 GetHeaderFlags(job),
                 flags,
                 job.flags});
  absl::StatusOr<std::string> bitcode =
      RunCompiler(job, kSourceFile, job.source, all_flags);
  // For AMD and SPIR-V, Clang rejects the constraints of inline PTX before the
  // passes can translate it, and has no option to accept them.
  if (bitcode.ok() || !job.log.contains("put constraint '")) return bitcode;
  ACCEL_ASSIGN_OR_RETURN(
      const std::string expanded,
      RunCompiler(job, kSourceFile, job.source,
                  JoinFlags({all_flags, {"-E", "-frewrite-includes"}})));
  job.log.clear();
  return RunCompiler(job, "expanded.cu", GeneralizeConstraints(expanded),
                     all_flags);
}

Flags GetPassesFlags(const Job& job) {
  const Target& target = job.target;
  return {absl::StrCat("--family=", target.GetFamilyName()),
          "--processor=" + (target.family == Family::kNvidia
                                ? target.GetNvidiaProcessor()
                                : target.processor),
          "--metadata=" + job.scratch.Path("metadata"),
          absl::StrCat("--optimization_level=", job.options.optimization_level),
          absl::StrCat("--fast_math=", job.options.fast_math),
          absl::StrCat("--checked=", job.options.checked),
          absl::StrCat("--keep_debug_info=", job.options.debug_info)};
}

}  // namespace

Flags JoinFlags(std::initializer_list<Flags> lists) {
  Flags all;
  for (const Flags& list : lists) {
    all.insert(all.end(), list.begin(), list.end());
  }
  return all;
}

absl::StatusOr<std::string> RunStep(Job& job, const std::string& program,
                                    std::string_view input_name,
                                    std::string_view input,
                                    const Flags& flags) {
  ACCEL_RETURN_IF_ERROR(job.scratch.Write(input_name, input));
  const std::string path = job.scratch.Path(input_name);
  const std::string output = path + ".out";
  return RunCommand(job, JoinFlags({{program}, flags, {path, "-o", output}}),
                    output);
}

absl::StatusOr<std::string> RunCompiler(Job& job, std::string_view input_name,
                                        std::string_view input,
                                        const Flags& flags) {
  const std::string rule = job.scratch.Path("dependencies");
  const bool reads_source = input_name == kSourceFile;
  const Flags clang_flags = {"-fno-crash-diagnostics",
                             "-Wno-unknown-warning-option",
                             "-Wno-gnu-line-marker"};
  absl::StatusOr<std::string> output = RunStep(
      job, job.tool.path, input_name, input,
      JoinFlags({flags,
                 reads_source ? GetDependencyFlags(job.tool, rule) : Flags(),
                 job.tool.kind == Tool::Kind::kClang ? clang_flags : Flags()}));
  if (output.ok() && reads_source) job.dependencies = ReadDependencies(rule);
  return output;
}

absl::StatusOr<std::string> RunFrontEnd(Job& job, const Flags& flags) {
  const auto run = [&] { return GenerateBitcode(job, flags); };
  // Parsing the system's headers takes several times as long as most kernels.
  absl::StatusOr<std::string> bitcode = run();
  if (job.is_hosted || !absl::IsInvalidArgument(bitcode.status())) {
    return bitcode;
  }
  const std::string freestanding_log = std::exchange(job.log, "");
  job.is_hosted = true;
  bitcode = run();
  if (!bitcode.ok() &&
      job.log.contains("accel needs the C++ library's headers")) {
    job.log = absl::StrCat(freestanding_log,
                           "note: host code and most standard headers need "
                           "g++ or libstdc++'s development package\n");
  }
  return bitcode;
}

absl::StatusOr<std::string> RunPasses(Job& job, std::string_view bitcode,
                                      const Flags& flags) {
  ACCEL_ASSIGN_OR_RETURN(std::string code,
                         RunStep(job, job.tool.passes, "module.bc", bitcode,
                                 JoinFlags({GetPassesFlags(job), flags})));
  ACCEL_ASSIGN_OR_RETURN(job.metadata, ReadFile(job.scratch.Path("metadata")));
  return code;
}

absl::Status CollectMetadata(Job& job) {
  ACCEL_ASSIGN_OR_RETURN(const std::string bitcode, RunFrontEnd(job));
  ACCEL_RETURN_IF_ERROR(job.scratch.Write("module.bc", bitcode));
  ACCEL_ASSIGN_OR_RETURN(
      job.metadata,
      RunCommand(job,
                 JoinFlags({{job.tool.passes, job.scratch.Path("module.bc")},
                            GetPassesFlags(job)}),
                 job.scratch.Path("metadata")));
  return absl::OkStatus();
}

}  // namespace accel::compiler
