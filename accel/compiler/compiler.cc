#include "accel/compiler/compiler.h"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <thread>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "accel/compiler/dialect.h"
#include "accel/compiler/files.h"
#include "accel/compiler/flags.h"
#include "accel/compiler/includes.h"
#include "accel/compiler/job.h"
#include "accel/compiler/signature_probe.h"
#include "accel/compiler/steps.h"
#include "accel/image/bundle.h"
#include "accel/image/kernel_names.h"
#include "accel/image/metadata.h"
#include "accel/support/environment.h"
#include "accel/support/parallel_executor.h"
#include "accel/support/status.h"

namespace accel::compiler {
namespace {

// Whether a static_assert of the dialect failed with `message`. A compiler that
// quotes the dialect's source shows the message on a line with no "error".
bool HasFailed(std::string_view log, std::string_view message) {
  for (size_t at = log.find(message); at != log.npos;
       at = log.find(message, at + 1)) {
    const size_t line = log.rfind('\n', at) + 1;
    if (absl::StrContains(log.substr(line, at - line), "error")) return true;
  }
  return false;
}

absl::Status CheckText(std::string_view text, std::string_view path) {
  if (text.size() > kMaxSourceSize) {
    return MakeError(ACCEL_INVALID_ARGUMENT, "%s has %d bytes; the limit is %d",
                     path, text.size(), kMaxSourceSize);
  }
  if (absl::StrContains(text, '\0')) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "%s is not UTF-8 text: it has a zero byte, as UTF-16 and "
                     "UTF-32 do; save it as UTF-8",
                     path);
  }
  return absl::OkStatus();
}

// Returns the user's -D and -U flags as directives. They follow the
// prelude, which a -DT=float would break.
std::string FormatDirectives(const BuildOptions& options) {
  std::string lines;
  for (const std::string_view flag : options.macro_flags) {
    const size_t equals = flag.find('=');
    const std::string_view head = flag.substr(2, equals - 2);
    absl::StrAppend(&lines, "#undef ", head.substr(0, head.find('(')), "\n");
    if (flag.starts_with("-U")) continue;
    absl::StrAppend(&lines, "#define ", head, " ",
                    equals == flag.npos ? "1" : flag.substr(equals + 1),
                    "\n\n");
  }
  return lines;
}

std::string AddPrelude(const Source& source, const BuildOptions& options,
                       std::string_view text) {
  std::string result = "#define __ACCEL_CONSTANTS";
  for (const accel_constant& constant : source.constants) {
    absl::StrAppend(&result, " __ACCEL_SET(", constant.id, "U, ",
                    constant.value, "ULL)");
  }
  absl::StrAppend(&result, "\n#include <accel/dialect/prelude.h>\n",
                  LineDirective(1, "<flags>"), FormatDirectives(options),
                  // It follows the flags, since it depends on NDEBUG.
                  "#ifdef __ACCEL_HOSTED\n#include <assert.h>\n#endif\n", text,
                  "\n\n");
  return result;
}

// Returns whether `flag` adds a directory with a vendor's own device headers,
// which Clang cannot use in place of the dialect's.
bool AddsVendorHeaders(std::string_view flag) {
  if (!absl::ConsumePrefix(&flag, "-I")) return false;
  constexpr std::string_view kHeaders[] = {"cuda_runtime.h", "cub/cub.cuh",
                                           "hip/hip_runtime.h",
                                           "hipcub/hipcub.hpp"};
  return std::ranges::any_of(kHeaders, [&](std::string_view header) {
    std::error_code ignored;
    return std::filesystem::exists(std::filesystem::path(flag) / header,
                                   ignored);
  });
}

// Returns the flags that every compiler takes.
Flags GetCommonFlags(const Source& source, const Target& target,
                     const Tool& tool, const BuildOptions& options,
                     const ScratchDirectory& scratch) {
  Flags flags = {
      "-DACCEL_TARGET_" + absl::AsciiStrToUpper(target.GetFamilyName()) + "=1",
      absl::StrCat("-D__ACCEL_CUDA_ARCH=", options.cuda_architecture),
      "-std=" + options.standard, "-I" + scratch.Path("include")};
  if (options.fast_math) flags.emplace_back("-D__ACCEL_FAST_MATH");
  const std::string directory = DirectoryOf(source.path);
  flags.push_back("-I" + directory);
  if (!tool.IsLibrary()) flags.push_back("-iquote" + directory);
  // As with nvcc, the user's headers take precedence over the libraries.
  Flags user_flags = options.compiler_flags;
  user_flags.insert(tool.IsLibrary()
                        ? user_flags.end()
                        : std::ranges::find_if(user_flags, AddsVendorHeaders),
                    "-I" + scratch.Path(kLibraryDirectory));
  flags.append_range(user_flags);
  return flags;
}

absl::StatusOr<std::string> RunDriver(Job& job) {
  job.log.clear();
  if (job.tool.IsLibrary()) return CompileWithLibrary(job);
  switch (job.target.family) {
    case Family::kNvidia:
      return CompileForNvidia(job);
    case Family::kAmd:
      return CompileForAmd(job);
    case Family::kSpirv:
      return CompileForSpirv(job);
    case Family::kCpu:
      break;
  }
  return CompileForCpu(job);
}

absl::StatusOr<Compiled> RunJob(Job job) {
  absl::StatusOr<std::string> image = RunDriver(job);
  if (!image.ok() && HasFailed(job.log, "the kernels need warps of 32")) {
    job.flags.emplace_back("-D__ACCEL_WARPS_OF_32");
    image = RunDriver(job);
  }
  std::string log = absl::StrReplaceAll(
      job.log, {{job.scratch.Path(kDialectDirectory), ""},
                {job.scratch.Path(kFreestandingDirectory), ""},
                {job.scratch.Path(kLibraryDirectory), ""}});
  if (image.ok()) {
    std::erase_if(job.dependencies, [&](const std::string& path) {
      return job.scratch.Contains(path);
    });
    return Compiled{*std::move(image), std::move(log), std::move(job.metadata),
                    std::move(job.dependencies)};
  }

  const std::string name = job.target.Name();
  if (HasFailed(log, "the target has no warps of the required size")) {
    return absl::UnimplementedError(absl::StrCat(
        name, " lacks the warp size that the source requires:\n", log));
  }
  if (job.target.IsGeneric() &&
      HasFailed(log, "cannot find ROCm device library")) {
    return absl::UnimplementedError(
        absl::StrCat(name, " is unknown to ", job.tool.path, ":\n", log));
  }
  return absl::Status(image.status().code(),
                      absl::StrCat(name, ": ", image.status().message(),
                                   log.empty() ? "" : ":\n", log));
}

// Returns the metadata that the tool of `job`, which has produced `image`, can
// give without the passes.
std::string ProbeSignatures(const Job& job, std::string_view image) {
  const std::string probes = FormatSignatureProbes(image);
  if (probes.empty()) return "";
  Job probe_job = job;
  probe_job.source += probes;
  const absl::StatusOr<Compiled> probed = RunJob(std::move(probe_job));
  return probed.ok() ? ReadSignatureProbes(probed->image) : "";
}

// Returns whether the image of `compiled` has the symbols in its metadata.
bool HasEverySymbol(const Compiled& compiled) {
  const ModuleMetadata metadata =
      ParseMetadata(compiled.metadata).value_or(ModuleMetadata());
  const std::vector<std::string> kernels =
      ListKernels(compiled.image).value_or(std::vector<std::string>());
  const auto has_kernel = [&](const auto& entry) {
    return std::ranges::binary_search(kernels, entry.first);
  };
  // PTX has no table of its variables.
  const auto has_variable = [&](const auto& entry) {
    return compiled.image.contains(entry.first);
  };
  return std::ranges::all_of(metadata.kernels, has_kernel) &&
         std::ranges::all_of(metadata.variables, has_variable);
}

bool HasKernels(const BundleEntry& entry) {
  const auto names = ListKernels(entry.image);
  return names.ok() && !names->empty();
}

// Returns `named_targets`, and XMX if they have plain SPIR-V and the source
// `text` names a header with matrix fragments.
std::vector<Target> AddImpliedTargets(std::span<const Target> named_targets,
                                      std::string_view text) {
  std::vector<Target> targets(named_targets.begin(), named_targets.end());
  if (text.contains("mma.h") &&
      std::ranges::contains(targets, Family::kSpirv, &Target::family) &&
      !std::ranges::contains(targets, GetXmxTarget())) {
    targets.push_back(GetXmxTarget());
  }
  return targets;
}

}  // namespace

absl::StatusOr<Compiled> Compile(const Source& source, const Target& target,
                                 std::span<const Tool> tools) {
  const std::string text = NormalizeSource(source.text);
  ACCEL_RETURN_IF_ERROR(CheckText(text, source.path));
  ACCEL_ASSIGN_OR_RETURN(const BuildOptions options,
                         ParseBuildOptions(source.flags));
  ACCEL_ASSIGN_OR_RETURN(const auto scratch, ScratchDirectory::Create());
  for (const Header& header : DialectHeaders()) {
    ACCEL_RETURN_IF_ERROR(scratch->Write(
        absl::StrCat(header.directory, header.name), header.content));
  }
  const auto make_job = [&](const Tool& tool) {
    return Job{target,
               tool,
               options,
               *scratch,
               AddPrelude(source, options,
                          absl::StrCat(FormatIncludedFiles(source),
                                       LineDirective(1, source.path), text)),
               GetCommonFlags(source, target, tool, options, *scratch),
               DirectoryOf(source.path)};
  };

  absl::Status error;
  for (const Tool& tool : tools) {
    Job job = make_job(tool);
    if (tool.kind == Tool::Kind::kNvrtc) {
      // NVRTC cannot read such a header itself.
      const Expansion expansion = ExpandIncludes(source);
      if (expansion.has_normalized_header) {
        ACCEL_RETURN_IF_ERROR(
            CheckText(expansion.text, "a header of " + source.path));
        job.source = AddPrelude(source, options, expansion.text);
      }
    }
    absl::StatusOr<Compiled> compiled = RunJob(job);
    if (!compiled.ok()) {
      // Clang accepts the most source, so its error is the one to fix.
      if (error.ok() || tool.kind == Tool::Kind::kClang) {
        error = compiled.status();
      }
      continue;
    }
    if (tool.kind == Tool::Kind::kNvrtc &&
        tools.back().kind == Tool::Kind::kClang) {
      Job clang_job = make_job(tools.back());
      if (CollectMetadata(clang_job).ok()) {
        compiled->metadata = std::move(clang_job.metadata);
      }
      // NVRTC renames or removes some static kernels and variables.
      if (!HasEverySymbol(*compiled)) {
        absl::StatusOr<Compiled> by_clang = RunJob(make_job(tools.back()));
        if (by_clang.ok()) return by_clang;
      }
    }
    if (compiled->metadata.empty()) {
      compiled->metadata = ProbeSignatures(job, compiled->image);
    }
    return compiled;
  }
  return error;
}

absl::StatusOr<Compiled> CompileBundle(const Source& source,
                                       std::span<const Target> named_targets,
                                       bool with_source) {
  const Expansion expansion = ExpandIncludes(source);
  const std::vector<Target> targets =
      AddImpliedTargets(named_targets, expansion.text);
  std::vector<std::vector<Tool>> tools;
  std::vector<std::string> names;
  for (const Target& target : targets) {
    absl::StatusOr<std::vector<Tool>> tool = FindTools(target);
    if (!tool.ok()) return Annotate(tool.status(), target.Name());
    tools.push_back(*std::move(tool));
    names.push_back(target.Name());
  }
  std::vector<absl::StatusOr<Compiled>> results(targets.size());
  const auto compile_targets = [&](uint64_t begin, uint64_t end) {
    for (uint64_t step = begin; step < end; ++step) {
      // From both ends, since the NVIDIA targets at the front take turns.
      const size_t i = step % 2 == 0 ? step / 2 : targets.size() - 1 - step / 2;
      results[i] = Compile(source, targets[i], tools[i]);
    }
    return absl::OkStatus();
  };
  core::ParallelExecutor executor(
      "accel-compile",
      {.thread_count = std::max(std::thread::hardware_concurrency(), 1U),
       .max_chunks_per_thread = targets.size()});
  ACCEL_RETURN_IF_ERROR(
      executor.ParallelFor(targets.size(), /*grain_size=*/1, compile_targets));

  std::string log;
  std::vector<BundleEntry> entries;
  absl::Status left_out = absl::InvalidArgumentError("no target was given");
  for (size_t i = 0; i < targets.size(); ++i) {
    if (absl::IsUnimplemented(results[i].status())) {
      left_out = results[i].status();
      const std::string_view reason = left_out.message();
      absl::StrAppend(
          &log, names[i], ": left out, since it",
          reason.substr(0, reason.find(":\n")).substr(names[i].size()), "\n");
      continue;
    }
    ACCEL_RETURN_IF_ERROR(results[i].status());
    entries.push_back({names[i], results[i]->image, results[i]->metadata});
    if (!absl::StrContains(log, results[i]->log)) {
      absl::StrAppend(&log, names[i], ":\n", results[i]->log);
    }
  }
  if (entries.empty()) return left_out;
  if (std::ranges::none_of(entries, HasKernels)) {
    return absl::InvalidArgumentError(
        absl::StrCat(source.path,
                     " has no __global__ function; one that is a template "
                     "needs an explicit instantiation"));
  }
  std::string packed;
  if (with_source || absl::StrContains(expansion.text, "ACCEL_CONSTANT")) {
    packed = PackSource({expansion.text, source.path, source.flags});
  }
  return Compiled{WriteBundle(entries, packed), std::move(log)};
}

absl::StatusOr<std::string> WriteBundleFile(
    const std::string& source_path, const std::string& bundle_path,
    std::span<const std::string> target_names,
    std::span<const std::string> flags) {
  std::vector<Target> targets;
  bool with_source = false;
  const auto add = [&](const Target& target) {
    if (std::ranges::count(targets, target) == 0) targets.push_back(target);
  };
  for (const std::string& name : target_names) {
    const std::string word = absl::AsciiStrToLower(TrimUserInput(name));
    if (word == "source") {
      with_source = true;
    } else if (word == "default") {
      std::ranges::for_each(DefaultTargets(), add);
    } else {
      ACCEL_ASSIGN_OR_RETURN(const Target target, ParseTarget(word));
      add(target);
    }
  }
  if (targets.empty()) targets = DefaultTargets();
  ACCEL_ASSIGN_OR_RETURN(const std::string text, ReadFile(source_path));
  std::error_code ignored;
  if (std::filesystem::equivalent(source_path, bundle_path, ignored)) {
    return absl::InvalidArgumentError("the bundle would replace its source, " +
                                      source_path);
  }
  Source source = {.text = text, .path = source_path};
  if (const std::string rest = AddFlags(flags, source); !rest.empty()) {
    return absl::InvalidArgumentError(
        "these flags are for a driver; give them to LoadModule: " + rest);
  }
  ACCEL_ASSIGN_OR_RETURN(Compiled bundle,
                         CompileBundle(source, targets, with_source));
  ACCEL_RETURN_IF_ERROR(WriteFile(bundle_path, bundle.image));
  return std::move(bundle.log);
}

}  // namespace accel::compiler
