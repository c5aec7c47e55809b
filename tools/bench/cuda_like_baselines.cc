// CUDA and HIP share their context with accel, so both use accel's memory.

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "accel/accel.hpp"
#include "accel/image/bundle.h"
#include "backends/common/cuda_like/errors.h"
#include "backends/cuda/api.h"
#include "backends/cuda/copies.h"
#include "backends/cuda/image.h"
#include "backends/hip/api.h"
#include "backends/hip/target.h"
#include "tools/bench/baseline.h"
#include "tools/bench/cuda_like_calls.h"
#include "tools/or_throw.h"

namespace accel::bench {
namespace {

// The plugins' functions, and the usual ones that the plugins avoid.
struct CudaApi : cuda::Api {
  using Api::Api;

  Function<decltype(cuLaunchKernel)> launch{library, "cuLaunchKernel"};
};

struct HipApi : hip::Api {
  using Api::Api;

  Function<Event> query_event{library, "hipEventQuery"};
};

template <typename Api>
class CudaLikeBaseline : public Baseline {
 public:
  CudaLikeBaseline(Api api, const char* host_function)
      : api_(std::move(api)), host_function_(api_.library, host_function) {}

  Job Fill(const MemsetDesc& desc) final {
    const size_t row_bytes = desc.width * desc.element_size;
    const size_t element = std::min<size_t>(desc.element_size, 4);
    const auto value = static_cast<uint32_t>(desc.value);
    const bool are_slices_adjacent =
        desc.slice_pitch == desc.pitch * desc.height;
    const size_t call_count = are_slices_adjacent ? 1 : desc.depth;
    const size_t height = desc.height * desc.depth / call_count;
    const bool is_flat = height == 1 || desc.pitch == row_bytes;
    const size_t count = row_bytes / element * (is_flat ? height : 1);
    return [=, this] {
      for (size_t z = 0; z < call_count; ++z) {
        const auto dst =
            Pointer(static_cast<std::byte*>(desc.dst) + z * desc.slice_pitch);
        if (!is_flat) {
          FillRows(dst, desc.pitch, element, value, count, height);
        } else if (element == 1) {
          Call(api_.fill_8, dst, value, count, stream_);
        } else if (element == 2) {
          Call(api_.fill_16, dst, value, count, stream_);
        } else {
          Call(api_.fill_32, dst, value, count, stream_);
        }
      }
    };
  }

  Job Launch(std::string_view bundle, void* target) final {
    return [this, kernel = LoadStoreKernel(bundle), target] {
      LaunchStore(kernel, target, stream_);
    };
  }

  Job HandOff(std::string_view bundle, void* target) final {
    typename Api::Stream other = nullptr;
    typename Api::Event first_done = nullptr;
    typename Api::Event second_done = nullptr;
    Call(api_.create_stream, &other, Api::kStreamNonBlocking, 0);
    Call(api_.create_event, &first_done, Api::kEventUntimed);
    Call(api_.create_event, &second_done, Api::kEventUntimed);
    return [=, this, kernel = LoadStoreKernel(bundle)] {
      Call(api_.wait_event, other, first_done, 0);
      LaunchStore(kernel, target, other);
      Call(api_.record_event, second_done, other);
      Call(api_.wait_event, stream_, second_done, 0);
      LaunchStore(kernel, target, stream_);
      Call(api_.record_event, first_done, stream_);
    };
  }

  // Both sides spin, which is the fastest that host functions can be.
  PreparedJob HostRoundTrip(std::string_view bundle, void* target) final {
    using Phase = std::atomic<int>;
    const auto await_start = [](void* phase) {
      while (*static_cast<Phase*>(phase) != 1) {
      }
    };
    const auto finish = [](void* phase) { *static_cast<Phase*>(phase) = 2; };
    return {.prepare =
                [=, this, kernel = LoadStoreKernel(bundle)] {
                  phase_ = 0;
                  Call(host_function_, stream_, +await_start, &phase_);
                  LaunchStore(kernel, target, stream_);
                  Call(host_function_, stream_, +finish, &phase_);
                },
            .run =
                [this] {
                  for (phase_ = 1; phase_ != 2;) {
                  }
                }};
  }

  Job Capture(const Stream& stream, const Job& enqueue) final {
    using GraphApi = decltype(Api::graphs);
    const auto native = static_cast<Api::Stream>(stream.native().stream);
    typename GraphApi::Graph graph = nullptr;
    typename GraphApi::Executable executable = nullptr;
    Call(api_.graphs.begin_capture, native, GraphApi::kCaptureThisThread);
    enqueue();
    Call(api_.graphs.end_capture, native, &graph);
    Call(api_.graphs.instantiate, &executable, graph, 0);
    Call(api_.graphs.destroy, graph);
    return [=, this] { Call(api_.graphs.launch, executable, stream_); };
  }

  Job MakeCall(bench::Call call, size_t size) override {
    const auto calls = std::make_shared<CudaLikeCalls<Api>>(api_, index_, size);
    if (calls->RunCall(call)) return [=] { calls->RunCall(call); };
    if (call != bench::Call::kCallback) return {};
    return [calls, this] {
      calls->Invoke(host_function_, calls->stream(), +[](void*) {}, nullptr);
      calls->RunCall(bench::Call::kSynchronize);
    };
  }

  void AttachThread() final { Call(api_.set_current, context_); }
  void Synchronize() final { Call(api_.synchronize_stream, stream_); }

 protected:
  static Api::Pointer Pointer(const void* pointer) {
    return std::bit_cast<typename Api::Pointer>(pointer);
  }

  void Call(const auto& function, auto... args) const {
    const auto result = function(args...);
    if (result == Api::kSuccess) return;
    OrThrow(cuda_like::ToStatus(api_, function.name(), result));
  }

  void Initialize(uint32_t index, Api::Context context) {
    index_ = static_cast<int>(index);
    context_ = context;
    AttachThread();
    Call(api_.create_stream, &stream_, Api::kStreamNonBlocking, 0);
  }

  Api api_;
  int index_ = 0;
  Api::Context context_ = {};
  Api::Stream stream_ = nullptr;

 private:
  virtual void FillRows(Api::Pointer dst, size_t pitch, size_t element,
                        uint32_t value, size_t width, size_t height) = 0;
  virtual uint32_t RankTarget(std::string_view target) const = 0;
  virtual Api::Module LoadModule(const void* image) = 0;

  Api::Kernel LoadStoreKernel(std::string_view bundle) {
    if (store_ != nullptr) return store_;
    const std::vector<BundleEntry> entries = OrThrow(ReadBundle(bundle));
    image_ = std::ranges::max(entries, {}, [&](const BundleEntry& entry) {
               return RankTarget(entry.target);
             }).image;
    Call(api_.get_kernel, &store_, LoadModule(image_.c_str()), "store");
    return store_;
  }

  void LaunchStore(Api::Kernel kernel, void* target, Api::Stream stream) {
    uint32_t value = ++launches_;  // As on accel's side.
    std::array<void*, 2> arguments = {static_cast<void*>(&target), &value};
    Call(api_.launch, kernel, 1, 1, 1, 1, 1, 1, 0, stream, arguments.data(),
         nullptr);
  }

  cuda_like::Function<typename Api::Result(typename Api::Stream,
                                           void (*)(void*), void*)>
      host_function_;
  uint32_t launches_ = 0;
  std::atomic<int> phase_ = 0;
  std::string image_;
  Api::Kernel store_ = nullptr;
};

class CudaBaseline final : public CudaLikeBaseline<CudaApi> {
 public:
  explicit CudaBaseline(const DeviceInfo& info)
      : CudaLikeBaseline(
            CudaApi(OpenLoadedLibrary("ACCEL_CUDA_LIBRARY", {"libcuda.so.1"})),
            "cuLaunchHostFunc"),
        capability_(std::stoi(info.architecture.substr(sizeof("sm_") - 1))) {
    CUdevice device = 0;
    CUcontext context = nullptr;
    Call(api_.get_device, &device, info.index);
    Call(api_.retain_context, &context, device);
    Initialize(info.index, context);
  }

  std::string name() const override { return "the CUDA driver"; }

  Job MakeCall(bench::Call call, size_t size) override {
    if (call != bench::Call::kAllocateFromPool) {
      return CudaLikeBaseline::MakeCall(call, size);
    }
    const cuda_like::Function<decltype(cuMemAllocAsync)> allocate(
        api_.library, "cuMemAllocAsync");
    const cuda_like::Function<decltype(cuMemFreeAsync)> free(api_.library,
                                                             "cuMemFreeAsync");
    const auto calls =
        std::make_shared<CudaLikeCalls<CudaApi>>(api_, index_, size);
    return [=] {
      CUdeviceptr memory = 0;
      calls->Invoke(allocate, &memory, size, calls->stream());
      calls->Invoke(free, memory, calls->stream());
    };
  }

  Job Copy(const CopyDesc& desc) override {
    if (desc.depth > 1) {
      auto copy = cuda::ToPitchedCopy<CUDA_MEMCPY3D>(desc);
      copy.srcHeight = desc.src_slice_pitch / desc.src_pitch;
      copy.dstHeight = desc.dst_slice_pitch / desc.dst_pitch;
      copy.Depth = desc.depth;
      return [copy, this] { Call(copy_slices_, &copy, stream_); };
    }
    if (desc.height > 1) {
      return [copy = cuda::ToPitchedCopy<CUDA_MEMCPY2D>(desc), this] {
        Call(api_.copy_rows, &copy, stream_);
      };
    }
    return [desc, this] {
      Call(api_.copy, Pointer(desc.dst), Pointer(desc.src), desc.width,
           stream_);
    };
  }

  Job CopyBatch(const std::vector<CopyDesc>& descs) override {
    if (!api_.copy_batch) return {};
    return [batch = cuda::CopyBatch(descs), this]() mutable {
      batch.Submit(
          [&](auto... args) { Call(api_.copy_batch, args..., stream_); });
    };
  }

 private:
  void FillRows(CUdeviceptr dst, size_t pitch, size_t element, uint32_t value,
                size_t width, size_t height) override {
    const auto fill = [&](const auto& function) {
      Call(function, dst, pitch, value, width, height, stream_);
    };
    element == 1   ? fill(api_.fill_rows_8)
    : element == 2 ? fill(api_.fill_rows_16)
                   : fill(api_.fill_rows_32);
  }

  uint32_t RankTarget(std::string_view target) const override {
    return cuda::RankTarget(target, capability_);
  }

  CUmodule LoadModule(const void* image) override {
    CUmodule module = nullptr;
    Call(api_.load_module, &module, image, 0, nullptr, nullptr);
    return module;
  }

  const uint32_t capability_;
  const cuda_like::Function<decltype(cuMemcpy3DAsync)> copy_slices_{
      api_.library, "cuMemcpy3DAsync_v2"};
};

class HipBaseline final : public CudaLikeBaseline<HipApi> {
 public:
  explicit HipBaseline(const DeviceInfo& info)
      : CudaLikeBaseline(
            HipApi(OpenLoadedLibrary("ACCEL_HIP_LIBRARY",
                                     {"libamdhip64.so.7", "libamdhip64.so.6"})),
            "hipLaunchHostFunc"),
        architecture_(info.architecture) {
    Initialize(info.index, static_cast<int>(info.index));
  }

  std::string name() const override { return "the HIP runtime"; }

  Job Copy(const CopyDesc& desc) override {
    if (desc.depth > 1) return {};
    return [desc, this] {
      if (desc.height == 1) {
        Call(api_.copy, desc.dst, desc.src, desc.width, hip::hipMemcpyDefault,
             stream_);
      } else {
        Call(api_.copy_rows, desc.dst, desc.dst_pitch, desc.src, desc.src_pitch,
             desc.width, desc.height, hip::hipMemcpyDefault, stream_);
      }
    };
  }

 private:
  void FillRows(void* dst, size_t pitch, size_t element, uint32_t value,
                size_t width, size_t height) override {
    Call(api_.fill_rows_8, dst, pitch, value, width * element, height, stream_);
  }

  uint32_t RankTarget(std::string_view target) const override {
    return hip::RankTarget(target, architecture_, /*allow_generic=*/false);
  }

  HipApi::Module LoadModule(const void* image) override {
    HipApi::Module module = nullptr;
    Call(api_.load_module, &module, image);
    return module;
  }

  const std::string architecture_;
};

}  // namespace

std::unique_ptr<Baseline> MakeCudaBaseline(const DeviceInfo& device) {
  return std::make_unique<CudaBaseline>(device);
}

std::unique_ptr<Baseline> MakeHipBaseline(const DeviceInfo& device) {
  return std::make_unique<HipBaseline>(device);
}

}  // namespace accel::bench
