// Finds the parameter types of `extern "C"` kernels with a compiler that runs
// no passes: NVRTC, hiprtc or GCC.
//
// A C++ kernel's symbol encodes its parameters. So the source is compiled again
// with a kernel template that is instantiated for the type of each other
// kernel.

#ifndef ACCEL_COMPILER_SIGNATURE_PROBE_H_
#define ACCEL_COMPILER_SIGNATURE_PROBE_H_

#include <string>
#include <string_view>

namespace accel::compiler {

// Returns the text to append to the source of `image`, or "" if it has no
// `extern "C"` kernel.
std::string FormatSignatureProbes(std::string_view image);

// Returns the serialized metadata of the kernels that `probed_image`, which was
// compiled with that text, has probes for.
std::string ReadSignatureProbes(std::string_view probed_image);

}  // namespace accel::compiler

#endif  // ACCEL_COMPILER_SIGNATURE_PROBE_H_
