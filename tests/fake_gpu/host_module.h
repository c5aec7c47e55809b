// Runs the kernels of a GPU image on the host: the same source, compiled for
// the CPU into the same bundle. No GPU instruction is executed.

#ifndef TESTS_FAKE_GPU_HOST_MODULE_H_
#define TESTS_FAKE_GPU_HOST_MODULE_H_

#include <cstddef>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "accel/plugin.h"

namespace accel::fake_gpu {

struct HostKernel {
  std::span<const size_t> parameter_sizes() const {
    return {info.parameter_sizes, info.parameter_count};
  }

  // Submits to `stream` of GetHostDevice(). `arguments` has a pointer to each
  // value.
  void Launch(accel_native_stream stream, const accel_launch_config& config,
              const void* const* arguments, bool cooperative = false) const;

  // Returns how many blocks of `block_threads` threads and `shared_memory`
  // dynamic bytes fit in a fake GPU's compute unit.
  int CountResidentBlocks(size_t block_threads, size_t shared_memory) const;
  // Returns whether a fake GPU can run all blocks of `config` concurrently.
  bool IsResident(const accel_launch_config& config) const;

  accel_native_kernel native = nullptr;
  accel_kernel_info info = {};
};

// Thread-safe.
class HostModule {
 public:
  // Copies `gpu_image`. To run, it must be the start of an entry of a bundle
  // that is embedded in the program or in one of accel's libraries.
  explicit HostModule(std::string_view gpu_image) : gpu_image_(gpu_image) {}
  ~HostModule();

  std::string_view gpu_image() const { return gpu_image_; }

  // Returns null if the module has no kernel `name`.
  const HostKernel* FindKernel(const std::string& name);

  // Returns the variable `name` as memory of the GPU `device`, or an empty span
  // if the module has none.
  std::span<std::byte> FindVariable(const std::string& name, int device);

 private:
  void Load();

  const std::string gpu_image_;

  std::mutex mutex_;
  std::vector<char> host_image_;
  accel_native_module native_ = nullptr;
  std::map<std::string, HostKernel> kernels_;
  std::map<std::string, std::span<std::byte>> variables_;
};

}  // namespace accel::fake_gpu

#endif  // TESTS_FAKE_GPU_HOST_MODULE_H_
