// The steps of a job that run a program. They exchange files in the job's
// scratch directory, and append the programs' output to its log.

#ifndef ACCEL_COMPILER_STEPS_H_
#define ACCEL_COMPILER_STEPS_H_

#include <initializer_list>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/compiler/job.h"

namespace accel::compiler {

// The name of the input of the step that reads the user's source and headers.
inline constexpr std::string_view kSourceFile = "module.cu";

Flags JoinFlags(std::initializer_list<Flags> lists);

// Writes `input` to the file `input_name`, runs `program` with `flags` and
// "INPUT -o OUTPUT", and returns the output.
absl::StatusOr<std::string> RunStep(Job& job, const std::string& program,
                                    std::string_view input_name,
                                    std::string_view input, const Flags& flags);

// Calls RunStep() with the job's compiler. For kSourceFile, also sets
// job.dependencies.
absl::StatusOr<std::string> RunCompiler(Job& job, std::string_view input_name,
                                        std::string_view input,
                                        const Flags& flags);

// Parses job.source with Clang's CUDA or HIP front end, and returns the device
// code as bitcode that is not optimized. Sets job.is_hosted if the source
// compiles only with the system's headers.
absl::StatusOr<std::string> RunFrontEnd(Job& job, const Flags& flags = {});

// Runs kernel_passes on `bitcode`, sets job.metadata, and returns the code.
// `flags` are added to those that the job implies.
absl::StatusOr<std::string> RunPasses(Job& job, std::string_view bitcode,
                                      const Flags& flags = {});

// Sets job.metadata from the source, and generates no code.
absl::Status CollectMetadata(Job& job);

}  // namespace accel::compiler

#endif  // ACCEL_COMPILER_STEPS_H_
