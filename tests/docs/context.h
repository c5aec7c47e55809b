// The declarations that the manual's C++ fragments may use.

#ifndef TESTS_DOCS_CONTEXT_H_
#define TESTS_DOCS_CONTEXT_H_

#include <cassert>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <iostream>
#include <iterator>
#include <string>
#include <vector>

#include "accel/accel.hpp"

using namespace std::literals;  // NOLINT(google-build-using-namespace)

// A fragment is the body of a member function, so its own names hide these.
struct Context {
  static constexpr int n = 1024;
  static constexpr uint32_t blocks = n / 256;
  static constexpr size_t bytes = n * sizeof(float);

  accel::Device gpu = accel::OpenDevice();
  accel::Stream stream = gpu.CreateStream();
  accel::Stream other_stream = gpu.CreateStream();

  std::string bundle_or_source = ReadFile("context.cu");
  accel::Module module = gpu.LoadModule({.image = bundle_or_source});
  accel::Kernel saxpy = module.GetKernel("saxpy");

  accel::Buffer image = gpu.Allocate(8192 * 1080);
  // Each is n floats of device memory.
  std::vector<accel::Buffer> arrays;
  float* x = AllocateFloats(1);
  float* y = AllocateFloats(10);

  float* AllocateFloats(float value) {
    std::byte* data = arrays.emplace_back(gpu.Allocate(bytes)).data();
    stream.Copy(data, std::vector<float>(n, value).data(), bytes);
    stream.Synchronize();
    return reinterpret_cast<float*>(data);
  }

  // Returns the value at `address` after the stream's work, for hidden checks.
  template <typename T>
  T Read(const void* address) const {
    T value;
    stream.Copy(&value, address, sizeof(value));
    return value;
  }

  static std::string ReadFile(const char* path) {
    std::ifstream file(path);
    return {std::istreambuf_iterator<char>(file), {}};
  }
};

template <typename Sample>
int RunSample() {
  Sample sample;
  sample.Run();
  sample.gpu.Synchronize();
  return 0;
}

// For the fragments that call cuBLAS, which are only compiled.
using cudaStream_t = struct CUstream_st*;
using cublasHandle_t = struct cublasContext*;
enum cublasOperation_t { CUBLAS_OP_N };
int cublasSetStream(cublasHandle_t, cudaStream_t);
int cublasSetWorkspace(cublasHandle_t, void*, size_t);
int cublasSgemm(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int,
                int, const float*, const float*, int, const float*, int,
                const float*, float*, int);

#endif  // TESTS_DOCS_CONTEXT_H_
