// The run-time compiler's API.

#ifndef ACCEL_COMPILER_DIALECT_API_CUDA_RTC_H_
#define ACCEL_COMPILER_DIALECT_API_CUDA_RTC_H_

using nvrtcProgram = struct _nvrtcProgram*;

enum nvrtcResult {
  NVRTC_SUCCESS,
  NVRTC_ERROR_OUT_OF_MEMORY,
  NVRTC_ERROR_PROGRAM_CREATION_FAILURE,
  NVRTC_ERROR_INVALID_INPUT,
  NVRTC_ERROR_INVALID_PROGRAM,
  NVRTC_ERROR_INVALID_OPTION,
  NVRTC_ERROR_COMPILATION,
};

const char* nvrtcGetErrorString(nvrtcResult result);
nvrtcResult nvrtcVersion(int* major, int* minor);
nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source,
                               const char* name, int header_count,
                               const char* const* headers,
                               const char* const* header_names);
nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program);
nvrtcResult nvrtcAddNameExpression(nvrtcProgram program,
                                   const char* expression);
nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int option_count,
                                const char* const* options);
nvrtcResult nvrtcGetLoweredName(nvrtcProgram program, const char* expression,
                                const char** name);

// Declares the functions that read one of a program's outputs.
#define __ACCEL_OUTPUT(name)                                            \
  nvrtcResult nvrtcGet##name##Size(nvrtcProgram program, size_t* size); \
  nvrtcResult nvrtcGet##name(nvrtcProgram program, char* output)
__ACCEL_OUTPUT(ProgramLog);
__ACCEL_OUTPUT(PTX);
__ACCEL_OUTPUT(CUBIN);
__ACCEL_OUTPUT(Code);
__ACCEL_OUTPUT(Bitcode);
#undef __ACCEL_OUTPUT

#endif  // ACCEL_COMPILER_DIALECT_API_CUDA_RTC_H_
