#include "tests/level_zero/driver/executor.h"

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

#include <cstring>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "accel/image/spirv/spirv.h"
#include "tests/level_zero/driver/missing_builtins.h"
#include "tests/level_zero/driver/state.h"

namespace accel::level_zero::fake_driver {
namespace {

// Intel's runtime needs this for generic pointers and sub-groups.
constexpr char kBuildOptions[] = "-cl-std=CL3.0";

void CheckResult(cl_int result, const std::string& step) {
  if (result == CL_SUCCESS) return;
  ReportViolation("OpenCL gives error " + std::to_string(result) + " in " +
                  step);
}

// Returns whether `spirv` may call a function of kMissingBuiltins.
bool MayNeedMissingBuiltins(const std::string& spirv) {
  constexpr std::string_view kCapabilityFloat16("\x11\0\2\0\x09\0\0\0", 8);
  return spirv.contains(kCapabilityFloat16) ||
         spirv.contains("SPV_KHR_integer_dot_product");
}

void SetArgument(cl_kernel kernel, cl_uint index, const Argument& argument) {
  using Kind = SpirvParameter::Kind;
  if (argument.kind == Kind::kPointer) {
    void* pointer = nullptr;
    std::memcpy(static_cast<void*>(&pointer), argument.bytes.data(), 8);
    CheckResult(clSetKernelArgSVMPointer(kernel, index, pointer), "a pointer");
    return;
  }
  const bool is_value = argument.kind == Kind::kValue;
  CheckResult(clSetKernelArg(kernel, index, argument.size,
                             is_value ? argument.bytes.data() : nullptr),
              "an argument");
}

class OpenClDevice {
 public:
  OpenClDevice() {
    cl_platform_id platform = nullptr;
    CheckResult(clGetPlatformIDs(1, &platform, nullptr),
                "finding its platform");
    CheckResult(
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device_, nullptr),
        "finding its device");
    cl_int result = CL_SUCCESS;
    context_ = clCreateContext(nullptr, 1, &device_, nullptr, nullptr, &result);
    CheckResult(result, "creating a context");
    queue_ =
        clCreateCommandQueueWithProperties(context_, device_, nullptr, &result);
    CheckResult(result, "creating a queue");
  }

  void Run(const Dispatch& dispatch) {
    const std::lock_guard lock(mutex_);
    cl_program& program = programs_[*dispatch.program];
    if (program == nullptr) program = Build(*dispatch.program);
    cl_int result = CL_SUCCESS;
    cl_kernel& kernel = kernels_[program][dispatch.kernel];
    if (kernel == nullptr) {
      kernel = clCreateKernel(program, dispatch.kernel.c_str(), &result);
    }
    CheckResult(result, "creating " + dispatch.kernel);
    for (cl_uint i = 0; i < dispatch.arguments.size(); ++i) {
      SetArgument(kernel, i, dispatch.arguments[i]);
    }
    CheckResult(clEnqueueNDRangeKernel(
                    queue_, kernel, 3, nullptr, dispatch.global_size.data(),
                    dispatch.group_size.data(), 0, nullptr, nullptr),
                "launching " + dispatch.kernel);
    CheckResult(clFinish(queue_), "running " + dispatch.kernel);
  }

 private:
  cl_program Build(const Program& source) {
    cl_int result = CL_SUCCESS;
    cl_program program = clCreateProgramWithIL(context_, source.spirv.data(),
                                               source.spirv.size(), &result);
    CheckResult(result, "reading SPIR-V");
    for (const auto& [id, bytes] : source.constants) {
      CheckResult(clSetProgramSpecializationConstant(program, id, bytes.size(),
                                                     bytes.data()),
                  "a constant");
    }
    if (!SupportsHalf() && MayNeedMissingBuiltins(source.spirv)) {
      return LinkMissingBuiltins(program);
    }
    CheckBuild(program, clBuildProgram(program, 1, &device_, kBuildOptions,
                                       nullptr, nullptr));
    return program;
  }

  bool SupportsHalf() const {
    cl_uint vector_width = 0;
    clGetDeviceInfo(device_, CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF,
                    sizeof(vector_width), &vector_width, nullptr);
    return vector_width != 0;
  }

  cl_program LinkMissingBuiltins(cl_program program) {
    cl_int result = CL_SUCCESS;
    const char* text = kMissingBuiltins;
    const cl_program parts[] = {
        program,
        clCreateProgramWithSource(context_, 1, &text, nullptr, &result)};
    CheckResult(result, "reading OpenCL C");
    for (cl_program part : parts) {
      CheckBuild(part, clCompileProgram(part, 1, &device_, kBuildOptions, 0,
                                        nullptr, nullptr, nullptr, nullptr));
    }
    cl_program linked = clLinkProgram(context_, 1, &device_, "", 2, parts,
                                      nullptr, nullptr, &result);
    CheckBuild(linked, result);
    return linked;
  }

  void CheckBuild(cl_program program, cl_int result) const {
    char log[1 << 14] = "";
    clGetProgramBuildInfo(program, device_, CL_PROGRAM_BUILD_LOG, sizeof(log),
                          log, nullptr);
    CheckResult(result, std::string("building SPIR-V: ") + log);
  }

  std::mutex mutex_;
  cl_device_id device_ = nullptr;
  cl_context context_ = nullptr;
  cl_command_queue queue_ = nullptr;
  std::map<Program, cl_program> programs_;
  std::map<cl_program, std::map<std::string, cl_kernel>> kernels_;
};

}  // namespace

void Execute(const Dispatch& dispatch) {
  static OpenClDevice& device = *new OpenClDevice;
  device.Run(dispatch);
}

}  // namespace accel::level_zero::fake_driver
