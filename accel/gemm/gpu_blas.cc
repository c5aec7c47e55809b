#include "accel/gemm/gpu_blas.h"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "accel/gemm.hpp"
#include "accel/gemm/blas_api.h"
#include "accel/gemm/errors.h"
#include "accel/gemm/problem.h"
#include "accel/gemm/vendor_blas.h"
#include "accel/support/catch_exceptions.h"
#include "accel/support/environment.h"
#include "accel/support/mutex.h"
#include "backends/common/vendor_library.h"

namespace accel::gemm {
namespace {

using ::accel::backend::VendorLibrary;

// Older releases make the batch a grid's third dimension.
constexpr int64_t kMaxBatchCount = 65535;
// With a smaller k no sum of int8 products overflows, which a library's kernels
// may saturate.
constexpr int64_t kInt8DepthLimit = 131072;
// Each of these handles owns tens of MiB of scratch memory.
constexpr size_t kMaxStreamHandleCount = 16;

struct Library {
  gpu_blas::Enumerators enumerators;
  bool has_bfloat16 = true;
  // Whether a handle has scratch memory that two streams cannot share.
  bool needs_handle_per_stream = false;
  size_t capture_workspace_size = 0;

  gpu_blas::Create* create = nullptr;
  gpu_blas::Destroy* destroy = nullptr;
  gpu_blas::SetStream* set_stream = nullptr;
  gpu_blas::GetStatusName* get_status_name = nullptr;
  gpu_blas::GemmEx* gemm = nullptr;
  gpu_blas::GemmStridedBatchedEx* gemm_batch = nullptr;
  // Null in hipBLAS.
  gpu_blas::SetMathMode* set_math_mode = nullptr;
  gpu_blas::SetWorkspace* set_workspace = nullptr;
};

// Returns whether the libraries' integer kernels compute `problem` exactly.
// They may scale in floating point, both inputs must be contiguous along k, and
// everything must be aligned.
bool IsSupportedInt8Problem(const Problem& problem) {
  if (problem.alpha != 1 || problem.beta != 0 || problem.k >= kInt8DepthLimit) {
    return false;
  }
  uint64_t bits = problem.m | problem.n | problem.k;
  for (const Operand* operand : {&problem.a, &problem.b, &problem.c}) {
    bits |= reinterpret_cast<uintptr_t>(operand->data) |
            operand->leading_dimension | operand->batch_stride;
  }
  return !problem.a.transposed && problem.b.transposed && bits % 16 == 0;
}

// Keeps background threads out of a library once its exit handlers can run.
// libaccel's own handler was registered before those, so it runs too late.
class ExitGuard {
 public:
  // Call this after the library may have registered its handlers.
  static void RegisterHandler() {
    std::atexit([] {
      ExitGuard& guard = Get();
      if (guard.is_exiting_.exchange(true)) return;
      const std::unique_lock lock(guard.mutex_, kTimeout);
    });
  }

  // Calls `body` unless exit has begun. Exit waits for it, up to kTimeout.
  static void RunUnlessExiting(auto body) {
    ExitGuard& guard = Get();
    const std::shared_lock lock(guard.mutex_);
    if (!guard.is_exiting_) body();
  }

 private:
  static constexpr std::chrono::seconds kTimeout{10};

  static ExitGuard& Get() {
    static auto* const guard = new ExitGuard;
    return *guard;
  }

  std::shared_timed_mutex mutex_;
  std::atomic<bool> is_exiting_ = false;
};

class GpuBlas final : public VendorBlas {
 public:
  GpuBlas(const Device& device, std::string name, const Library& library)
      : VendorBlas(std::move(name)),
        library_(library),
        device_(device),
        stream_(device.CreateStream()) {
    // This fails if the library is too new for the GPU or its driver.
    stream_.EnqueueNative([this](const NativeHandles&) {
      RetryAfterTrim([this] {
        const core::MutexLock lock(mutex_);
        free_handle_ = CreateHandle();
      });
    });
    stream_.Synchronize();
    ExitGuard::RegisterHandler();
  }

  ~GpuBlas() override {
    // The library initializes some of its state at the first product.
    ExitGuard::RegisterHandler();
    if (free_handle_ != nullptr) DestroyInBackground(free_handle_);
    for (const StreamHandle& entry : handles_) {
      DestroyInBackground(entry.handle);
    }
  }

  void Multiply(const Problem& problem, const NativeHandles& native,
                const Buffer* workspace) override {
    const auto submit = [&] {
      const core::MutexLock lock(mutex_);
      void* const handle = GetHandle(native.stream);
      // In cuBLAS this also restores the library's own workspace.
      Check(library_.set_stream(handle, native.stream), "setting the stream");
      if (workspace != nullptr) {
        Check(library_.set_workspace(handle, workspace->data(),
                                     workspace->size()),
              "setting the workspace");
      }
      Check(CallGemm(handle, problem), "multiplying");
    };
    // A call with a workspace may be in a capture, which trimming could end.
    workspace != nullptr ? submit() : RetryAfterTrim(submit);
  }

  size_t GetCaptureWorkspaceSize() const override {
    return library_.capture_workspace_size;
  }

 private:
  struct StreamHandle {
    void* stream;
    void* handle;
  };

  bool SupportsOperands(const Problem& problem) const override {
    if (problem.batch_count > kMaxBatchCount) return false;
    if (problem.a.type == ElementType::kInt8) {
      return IsSupportedInt8Problem(problem);
    }
    return problem.a.type != ElementType::kBfloat16 || library_.has_bfloat16;
  }

  void Check(int status, const char* operation) const {
    if (status == 0) return;
    ThrowError(status == library_.enumerators.allocation_failed
                   ? Code::kResourceExhausted
                   : Code::kInternal,
               "%s returned %s while %s", name(),
               library_.get_status_name(status), operation);
  }

  // Calls `body`, and if the library is out of memory, calls it again after
  // trimming the pool.
  void RetryAfterTrim(absl::FunctionRef<void()> body) const {
    try {
      body();
    } catch (const Error& error) {
      if (error.code() != Code::kResourceExhausted) throw;
      device_.TrimPool();
      body();
    }
  }

  // Destroying a handle synchronizes the device, so a host callback does it.
  // The callback keeps the device open, and Device::Synchronize() waits for it.
  void DestroyInBackground(void* handle) const {
    core::BestEffort([&] {
      stream_.Call([device = device_, destroy = library_.destroy, handle] {
        core::BestEffort([&] {
          // On a new stream, the function runs during the call.
          device.CreateStream().EnqueueNative([=](const NativeHandles&) {
            ExitGuard::RunUnlessExiting([=] { destroy(handle); });
          });
        });
      });
    });
  }

  void* CreateHandle() const {
    void* handle = nullptr;
    Check(library_.create(&handle), "creating a handle");
    if (library_.set_math_mode == nullptr) return handle;
    // By default, cuBLAS may round partial sums to the output's type.
    const int status = library_.set_math_mode(
        handle, gpu_blas::kDisallowReducedPrecisionReduction);
    if (status != 0) library_.destroy(handle);
    Check(status, "setting the math mode");
    return handle;
  }

  void* GetHandle(void* stream) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (!library_.needs_handle_per_stream) return free_handle_;
    const auto found =
        std::ranges::find(handles_, stream, &StreamHandle::stream);
    if (found != handles_.end()) {
      std::rotate(found, found + 1, handles_.end());
      return handles_.back().handle;
    }
    if (handles_.size() == kMaxStreamHandleCount) {
      DestroyInBackground(handles_.front().handle);
      handles_.erase(handles_.begin());
    }
    if (free_handle_ == nullptr) free_handle_ = CreateHandle();
    handles_.push_back({stream, free_handle_});
    return std::exchange(free_handle_, nullptr);
  }

  // A row-major matrix is its transpose in column-major order, so the library
  // computes C^T = B^T A^T.
  int CallGemm(void* handle, const Problem& problem) const {
    const gpu_blas::Enumerators& enumerators = library_.enumerators;
    const auto get_operation = [&](const Operand& operand) {
      return operand.transposed ? enumerators.transpose
                                : enumerators.no_transpose;
    };
    const auto& [m, n, k, batch_count, a, b, c, alpha, beta] = problem;
    const int input = gpu_blas::kDataTypes[static_cast<int>(a.type)];
    const int output = gpu_blas::kDataTypes[static_cast<int>(c.type)];
    const int compute_type = a.type == ElementType::kInt8
                                 ? enumerators.compute_int32
                                 : enumerators.compute_float32;
    if (batch_count == 1) {
      return library_.gemm(handle, get_operation(b), get_operation(a), n, m, k,
                           &alpha, b.data, input, b.leading_dimension, a.data,
                           input, a.leading_dimension, &beta, c.data, output,
                           c.leading_dimension, compute_type,
                           enumerators.default_algorithm);
    }
    return library_.gemm_batch(
        handle, get_operation(b), get_operation(a), n, m, k, &alpha, b.data,
        input, b.leading_dimension, b.batch_stride, a.data, input,
        a.leading_dimension, a.batch_stride, &beta, c.data, output,
        c.leading_dimension, c.batch_stride, batch_count, compute_type,
        enumerators.default_algorithm);
  }

  const Library library_;
  const Device device_;
  // For creating the first handle, and for the callbacks that destroy handles.
  const Stream stream_;

  // Held during every call of the library, whose handles are not thread-safe.
  core::Mutex mutex_;
  // A handle that is not tied to one stream.
  void* free_handle_ ABSL_GUARDED_BY(mutex_) = nullptr;
  // The other handles, from the least to the most recently used.
  std::vector<StreamHandle> handles_ ABSL_GUARDED_BY(mutex_);
};

// Returns the directory of the loaded library that contains `address`.
std::filesystem::path GetLibraryDirectory(void* address) {
  Dl_info info = {};
  if (address == nullptr || dladdr(address, &info) == 0) return {};
  return std::filesystem::path(info.dli_fname).parent_path();
}

// Throws unless the rocBLAS under `library` has kernels for `device`. Without
// them it would abort the process at the first product.
void CheckRocblasKernels(const Device& device, const VendorLibrary& library) {
  std::filesystem::path directory =
      GetEnvironmentVariable("ROCBLAS_TENSILE_LIBPATH");
  if (directory.empty()) {
    void* function = nullptr;
    library.LoadOptional("rocblas_create_handle", function);
    if (function != nullptr) {
      directory = GetLibraryDirectory(function) / "rocblas";
    }
  }
  const std::string& target = device.info().architecture;
  const std::string processor = target.substr(0, target.find(':'));
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator file(directory, error),
       end;
       file != end; file.increment(error)) {
    const std::string stem = file->path().stem();
    if (stem == "TensileLibrary_" + processor ||
        stem == "TensileLibrary_lazy_" + processor) {
      return;
    }
  }
  ThrowError(Code::kUnimplemented, "rocBLAS has no kernels for %s in \"%s\"",
             processor, directory.string());
}

}  // namespace

std::vector<std::string> ListCublasCandidates() {
  std::vector<std::string> directories = {""};
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    const std::string prefix = GetEnvironmentVariable(variable);
    if (!prefix.empty()) directories.push_back(prefix + "/lib64/");
  }
  directories.emplace_back("/usr/local/cuda/lib64/");
  std::vector<std::string> candidates;
  for (const std::string& directory : directories) {
    candidates.push_back(directory + "libcublas.so.13");
    candidates.push_back(directory + "libcublas.so.12");
  }
  return candidates;
}

std::vector<std::string> ListHipblasCandidates() {
  // Another release would load a second HIP runtime, to which accel's streams
  // are unknown.
  for (const auto& [runtime_name, name] :
       {std::pair("libamdhip64.so.7", "libhipblas.so.3"),
        std::pair("libamdhip64.so.6", "libhipblas.so.2")}) {
    if (void* const runtime = dlopen(runtime_name, RTLD_LAZY | RTLD_NOLOAD)) {
      const auto directory = GetLibraryDirectory(dlsym(runtime, "hipInit"));
      dlclose(runtime);
      return {directory / name, name};
    }
  }
  return {};
}

std::shared_ptr<VendorBlas> OpenCublas(const Device& device,
                                       VendorLibrary library) {
  const std::string& target = device.info().architecture;
  const int64_t capability =
      std::strtol(target.c_str() + target.find('_') + 1, nullptr, 10);
  Library cublas = {
      .enumerators = gpu_blas::kCublas,
      .has_bfloat16 = capability >= 80,
      // The sizes that NVIDIA recommends.
      .capture_workspace_size = size_t{capability >= 90 ? 32U : 4U} << 20};
  library.LoadRequired("cublasCreate_v2", cublas.create);
  library.LoadRequired("cublasDestroy_v2", cublas.destroy);
  library.LoadRequired("cublasSetStream_v2", cublas.set_stream);
  library.LoadRequired("cublasGetStatusName", cublas.get_status_name);
  library.LoadRequired("cublasGemmEx", cublas.gemm);
  library.LoadRequired("cublasGemmStridedBatchedEx", cublas.gemm_batch);
  library.LoadRequired("cublasSetMathMode", cublas.set_math_mode);
  library.LoadRequired("cublasSetWorkspace_v2", cublas.set_workspace);
  CheckStatus(library.CheckRequired());
  return std::make_shared<GpuBlas>(device, library.name(), cublas);
}

std::shared_ptr<VendorBlas> OpenHipblas(const Device& device,
                                        VendorLibrary library) {
  Library hipblas = {.enumerators = gpu_blas::kHipblas,
                     .needs_handle_per_stream = true};
  library.LoadRequired("hipblasCreate", hipblas.create);
  library.LoadRequired("hipblasDestroy", hipblas.destroy);
  library.LoadRequired("hipblasSetStream", hipblas.set_stream);
  library.LoadRequired("hipblasStatusToString", hipblas.get_status_name);
  // In hipBLAS 2, the names without this suffix take other enums.
  library.LoadOptional("hipblasGemmEx_v2", hipblas.gemm);
  const std::string suffix = hipblas.gemm != nullptr ? "_v2" : "";
  library.LoadRequired(("hipblasGemmEx" + suffix).c_str(), hipblas.gemm);
  library.LoadRequired(("hipblasGemmStridedBatchedEx" + suffix).c_str(),
                       hipblas.gemm_batch);
  CheckStatus(library.CheckRequired());
  CheckRocblasKernels(device, library);
  return std::make_shared<GpuBlas>(device, library.name(), hipblas);
}

}  // namespace accel::gemm
