// Runs a cuBLAS matrix product between two of accel's commands, all three
// deferred behind a wait. rocBLAS and oneMKL take their native handles in the
// same way.

#include <dlfcn.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <iostream>
#include <stdexcept>
#include <string>

#include "accel/accel.hpp"

namespace {

constexpr int kSide = 512;
constexpr size_t kElementCount = size_t{kSide} * kSide;

// Opened at run time, so that the example builds without NVIDIA's toolkit.
class Cublas {
 public:
  Cublas() {
    for (const char* name : {"libcublas.so.13", "libcublas.so.12"}) {
      if (library_ == nullptr) library_ = dlopen(name, RTLD_NOW);
    }
    if (library_ == nullptr) throw std::runtime_error(dlerror());
  }

  template <typename... Args>
  void operator()(const std::string& name, Args... args) const {
    auto* function =
        reinterpret_cast<int (*)(Args...)>(dlsym(library_, name.c_str()));
    if (function == nullptr) throw std::runtime_error(dlerror());
    if (const int status = function(args...); status != 0) {
      throw std::runtime_error(name + " returned status " +
                               std::to_string(status));
    }
  }

 private:
  void* library_ = nullptr;
};

void Run() {
  const accel::Device gpu = accel::OpenDevice("cuda");
  const accel::Stream stream = gpu.CreateStream();
  const Cublas cublas;
  void* handle = nullptr;

  const accel::Buffer a = stream.Allocate(kElementCount * sizeof(float));
  const accel::Buffer square = stream.Allocate(a.size());
  const accel::Buffer result = gpu.AllocateHost(a.size());

  const accel::Semaphore start = accel::CreateTimeline();
  stream.Wait({.semaphore = start, .value = 1});
  stream.Memset({.dst = a.data(),
                 .element_size = sizeof(float),
                 .width = kElementCount,
                 .value = std::bit_cast<uint32_t>(3.0F)});
  // The device is current inside the call, which cublasCreate needs too.
  stream.EnqueueNative([&](const accel::NativeHandles& native) {
    constexpr int kNoTranspose = 0;
    const float one = 1;
    const float zero = 0;
    cublas("cublasCreate_v2", &handle);
    cublas("cublasSetStream_v2", handle, native.stream);
    cublas("cublasSgemm_v2", handle, kNoTranspose, kNoTranspose, kSide, kSide,
           kSide, &one, a.data(), kSide, a.data(), kSide, &zero, square.data(),
           kSide);
  });
  stream.Copy(result.data(), square.data(), square.size());
  stream.EnqueueNative(
      [&](const accel::NativeHandles&) { cublas("cublasDestroy_v2", handle); });
  start.Signal(1);
  stream.Synchronize();

  const auto* values = reinterpret_cast<const float*>(result.data());
  const size_t correct_count =
      std::count(values, values + kElementCount, 9.0F * kSide);
  std::cout << correct_count << " of " << kElementCount
            << " elements are correct.\n";
  if (correct_count != kElementCount) {
    throw std::runtime_error("the product is wrong");
  }
}

}  // namespace

int main() try { Run(); } catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
