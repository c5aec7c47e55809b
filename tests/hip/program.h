// An AMD code object whose kernels run on the host.

#ifndef TESTS_HIP_PROGRAM_H_
#define TESTS_HIP_PROGRAM_H_

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "backends/hip/code_object.h"
#include "tests/fake_gpu/host_module.h"
#include "tests/fake_gpu/machine.h"

namespace accel::fake_gpu {

// Thread-safe.
class Program {
 public:
  explicit Program(std::string_view image)
      : host_module_(image), metadata_(CheckOk(hip::ParseCodeObject(image))) {}

  std::string_view image() const { return host_module_.gpu_image(); }
  const hip::CodeObject& metadata() const { return metadata_; }

  // `kernel` is an element of `metadata().kernels`.
  const HostKernel& GetHostKernel(const hip::CodeObject::Kernel& kernel) {
    const HostKernel* const host_kernel = host_module_.FindKernel(kernel.name);
    Require(host_kernel != nullptr &&
                std::ranges::equal(host_kernel->parameter_sizes(),
                                   kernel.parameters, {}, {},
                                   &hip::CodeObject::Parameter::size),
            "a kernel has a host kernel with the same parameters");
    return *host_kernel;
  }

  std::span<std::byte> FindVariable(const std::string& name, int device) {
    return host_module_.FindVariable(name, device);
  }

 private:
  HostModule host_module_;
  const hip::CodeObject metadata_;
};

}  // namespace accel::fake_gpu

#endif  // TESTS_HIP_PROGRAM_H_
