// Part of accel/accel.hpp: modules and their kernels.

#ifndef ACCEL_CPP_MODULE_HPP_
#define ACCEL_CPP_MODULE_HPP_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "accel/accel.h"
#include "accel/cpp/descriptors.hpp"
#include "accel/cpp/error.hpp"
#include "accel/cpp/launch.hpp"
#include "accel/cpp/value.hpp"

namespace accel {

// The source or binary code of a module. It owns a copy of the bytes, so that a
// descriptor can outlive the value that it was initialized from.
class Image {
 public:
  Image() = default;

  // NOLINTBEGIN(google-explicit-constructor)
  // Copies the null-terminated string `text`; null is an empty image.
  Image(const char* text) : bytes_(text == nullptr ? "" : text) {}

  // Copies `container`, a contiguous container of bytes.
  template <typename Container>
    requires requires(const Container& container) {
      requires sizeof(*std::data(container)) == 1;
    }
  Image(const Container& container)
      : bytes_(reinterpret_cast<const char*>(std::data(container)),
               std::size(container)) {}
  // NOLINTEND(google-explicit-constructor)

  // Returns the bytes, which are valid until this object is modified or
  // destroyed.
  std::string_view bytes() const noexcept { return bytes_; }

  // Compares the bytes.
  friend auto operator<=>(const Image&, const Image&) = default;

  // Prints the size of `image` to `out`.
  friend std::ostream& operator<<(std::ostream& out, const Image& image) {
    return out << '<' << image.bytes_.size() << " bytes>";
  }

 private:
  std::string bytes_;
};

// The parameters of Device::LoadModule(). accel_module_desc describes the
// fields.
struct ModuleDesc {
  ModuleFormat format = ModuleFormat::kAuto;
  Image image = {};
  std::string build_flags = {};
  std::vector<Constant> constants = {};
};

// The dynamic shared memory of a block, for Kernel::SuggestBlockThreads().
struct SharedMemoryUsage {
  // Bytes for the block, and further bytes for each of its threads.
  size_t per_block = 0;
  size_t per_thread = 0;
};

// A kernel function of a Module. It keeps the module loaded.
class Kernel : public internal::Shared<accel_kernel, accel_kernel_destroy> {
 public:
  using Shared::Shared;

  // Returns the kernel's launch limits, resource usage and parameters. The
  // reference is valid while its module is loaded.
  const KernelInfo& info() const {
    return *internal::GetOutput<const KernelInfo*>(
        __func__, accel_kernel_get_info, handle());
  }

  // Returns the number of blocks that can run concurrently in a launch with
  // `config`, whose grid is ignored. Throws kInvalidArgument if `config`
  // exceeds a limit.
  Occupancy GetOccupancy(const LaunchConfig& config) const {
    const accel_launch_config shape = config.shape();
    const accel_launch_attributes attributes = config.attributes();
    return internal::GetOutput<Occupancy>(__func__, accel_kernel_get_occupancy,
                                          handle(), &shape, &attributes);
  }

  // Returns the block size at which the most threads run concurrently. Throws
  // kInvalidArgument if even one thread needs too much `shared_memory`.
  uint32_t SuggestBlockThreads(SharedMemoryUsage shared_memory = {}) const {
    return internal::GetOutput<uint32_t>(
        __func__, accel_kernel_suggest_block_threads, handle(),
        shared_memory.per_block, shared_memory.per_thread);
  }

  // Returns the vendor's handle, without transferring ownership; see
  // accel_kernel_get_native.
  void* native() const {
    return internal::GetOutput<void*>(__func__, accel_kernel_get_native,
                                      handle());
  }
};

// The device memory of a `__device__` or `__constant__` variable of a Module.
// It keeps the module loaded.
class Global {
 public:
  Global() = default;

  // Returns the first address, or null if the object is empty.
  std::byte* data() const noexcept { return module_ ? data_ : nullptr; }

  // Returns the size in bytes, or 0 if the object is empty.
  size_t size() const noexcept { return module_ ? size_ : 0; }

 private:
  friend class Module;

  using ModuleReference = internal::Shared<accel_module, accel_module_destroy>;

  Global(ModuleReference module, void* data, size_t size)
      : module_(std::move(module)),
        data_(static_cast<std::byte*>(data)),
        size_(size) {}

  ModuleReference module_;
  std::byte* data_ = nullptr;
  size_t size_ = 0;
};

// Code that is loaded on a device. It is unloaded once no Module, Kernel,
// Global, command list, graph or queued work uses it.
class Module : public internal::Shared<accel_module, accel_module_destroy> {
 public:
  using Shared::Shared;

  // Returns the compiler's diagnostics, and the bundle entries that the driver
  // rejected.
  std::string GetBuildLog() const {
    return internal::GetOutput<const char*>(
        __func__, accel_module_get_build_log, handle());
  }

  // Returns the symbol of each kernel.
  std::vector<std::string> ListKernels() const {
    const char* const* names = nullptr;
    const auto count = internal::GetOutput<size_t>(
        __func__, accel_module_list_kernels, handle(), &names);
    return {names, names + count};
  }

  // Returns the kernel called `name`: a symbol, or a C++ name such as
  // "math::scale<float, 16>", with a parameter list if it is overloaded. Throws
  // kNotFound if there is none, and kInvalidArgument if there are several.
  Kernel GetKernel(std::string_view name) const {
    return Kernel(
        internal::GetOutput<accel_kernel>(__func__, accel_module_get_kernel,
                                          handle(), std::string(name).c_str()));
  }

  // Returns the `__device__` or `__constant__` variable called `name`: a symbol
  // or a C++ name. Throws kNotFound if there is none.
  Global GetGlobal(std::string_view name) const {
    void* data = nullptr;
    const auto size =
        internal::GetOutput<size_t>(__func__, accel_module_get_global, handle(),
                                    std::string(name).c_str(), &data);
    return {*this, data, size};
  }
};

}  // namespace accel

template <>
struct std::hash<accel::Image> {
  size_t operator()(const accel::Image& image) const {
    return std::hash<std::string_view>()(image.bytes());
  }
};

ACCEL_DEFINE_VALUE(namespace accel, ModuleDesc, ACCEL_FIELD(format),
                   ACCEL_FIELD(image), ACCEL_FIELD(build_flags),
                   ACCEL_FIELD(constants));

#endif  // ACCEL_CPP_MODULE_HPP_
