// The part of a device that is the same on CUDA and HIP.
//
// `Api` describes the vendor: its types, constants and functions under neutral
// names. See backends/cuda/api.h and backends/hip/api.h.

#ifndef BACKENDS_COMMON_CUDA_LIKE_DEVICE_H_
#define BACKENDS_COMMON_CUDA_LIKE_DEVICE_H_

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "accel/plugin.h"
#include "accel/support/status.h"
#include "backends/common/cuda_like/context.h"
#include "backends/common/cuda_like/descriptors.h"
#include "backends/common/cuda_like/device_memory.h"
#include "backends/common/cuda_like/errors.h"
#include "backends/common/cuda_like/event_pool.h"
#include "backends/common/cuda_like/graph.h"

namespace accel::cuda_like {

// Returns the image of `desc`. Rejects SPIR-V and build flags, which neither
// driver supports. The runtime has already rejected constants.
inline absl::StatusOr<std::string_view> GetNativeImage(
    const accel_module_desc& desc) {
  if (desc.format != ACCEL_MODULE_NATIVE) {
    return absl::InvalidArgumentError("this device does not run SPIR-V");
  }
  if (!absl::StripAsciiWhitespace(desc.build_flags).empty()) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "build flags \"%s\" cannot be applied to a native image",
                     desc.build_flags);
  }
  return std::string_view(static_cast<const char*>(desc.image),
                          desc.image_size);
}

// Streams and semaphores are the vendor's own handles.
template <typename Api>
class Device : public DeviceMemory<Api> {
 public:
  using DeviceMemory<Api>::DeviceMemory;

  //===--- Streams and events ---------------------------------------------===//

  absl::StatusOr<accel_native_stream> CreateStream(int32_t priority) override {
    typename Api::Stream stream = nullptr;
    // In the vendors' APIs a lower number is a higher priority.
    ACCEL_RETURN_IF_ERROR(context_.Call(api_.create_stream, &stream,
                                        Api::kStreamNonBlocking, -priority));
    return std::bit_cast<accel_native_stream>(stream);
  }

  void DestroyStream(accel_native_stream stream) override {
    context_.Release(api_.destroy_stream, ToNative(stream));
  }

  absl::Status SynchronizeStream(accel_native_stream stream) final {
    return context_.Call(api_.synchronize_stream, ToNative(stream));
  }

  absl::StatusOr<accel_native_event> RecordEvent(accel_native_stream stream,
                                                 bool timed) override {
    ACCEL_ASSIGN_OR_RETURN(Event * event, events_.Acquire(timed));
    event->stream = stream;
    absl::Status status =
        context_.Submit(api_.record_event, event->native, ToNative(stream));
    if (status.ok()) return reinterpret_cast<accel_native_event>(event);
    events_.Release(event);
    return status;
  }

  void ReleaseEvent(accel_native_event event) override {
    events_.Release(&Unwrap(event));
  }

  absl::StatusOr<int64_t> TimeEvents(accel_native_event start,
                                     accel_native_event end) final {
    float milliseconds = 0;
    ACCEL_RETURN_IF_ERROR(context_.Call(api_.time_events, &milliseconds,
                                        ToNative(start), ToNative(end)));
    return std::llround(milliseconds * 1e6);
  }

  absl::Status WaitEvent(accel_native_stream stream,
                         accel_native_event event) override {
    return context_.Submit(api_.wait_event, ToNative(stream), ToNative(event),
                           0U);
  }

  //===--- Modules --------------------------------------------------------===//

  void UnloadModule(accel_native_module handle) final {
    const std::unique_ptr<Module> module(&Unwrap(handle));
    context_.Release(api_.unload_module, module->native);
  }

  absl::StatusOr<std::span<std::byte>> GetGlobal(accel_native_module handle,
                                                 const char* name) final {
    typename Api::Pointer data = {};
    size_t size = 0;
    ACCEL_RETURN_IF_ERROR(context_.Call(api_.get_global, &data, &size,
                                        Unwrap(handle).native, name));
    return std::span(std::bit_cast<std::byte*>(data), size);
  }

  //===--- Native handles -------------------------------------------------===//

  absl::StatusOr<accel_native_handles> GetNativeHandles(
      accel_native_stream stream) override {
    accel_native_handles handles = {.stream = ToNative(stream)};
    if constexpr (std::is_pointer_v<typename Api::Context>) {
      handles.context = context_.handle();
    }
    return handles;
  }

  absl::StatusOr<void*> GetNativeEvent(accel_native_event event) final {
    return ToNative(event);
  }

  absl::StatusOr<accel_native_stream> BorrowStream(void* handle) override {
    const auto value = std::bit_cast<uintptr_t>(handle);
    if (value <= kDefaultStream) {
      return std::bit_cast<accel_native_stream>(kDefaultStream);
    }
    if (value == kPerThreadStream) {
      return absl::InvalidArgumentError(
          "the per-thread default stream cannot be borrowed: on accel's "
          "threads it is another stream");
    }
    const auto stream = static_cast<accel_native_stream>(handle);
    typename Api::Context owner = {};
    const absl::Status status =
        context_.Call(api_.stream_context, ToNative(stream), &owner);
    if (status.ok() && owner == context_.handle()) return stream;
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "%p is not a stream of this device: %s", handle,
                     status.ok() ? "it belongs to another device or context"
                                 : status.message());
  }

  absl::StatusOr<bool> QueryStream(accel_native_stream stream) final {
    return QueryCompletion(api_.query_stream, ToNative(stream));
  }

  absl::StatusOr<bool> IsCapturing(accel_native_stream stream) final {
    auto capture = Api::kNotCapturing;
    const auto result = context_.RunInContext(
        [&] { return api_.capture_status(ToNative(stream), &capture); });
    // Work on the default stream would join a blocking stream's capture.
    if (result == Api::kCaptureImplicit) {
      api_.TakeError(result);
      return true;
    }
    ACCEL_RETURN_IF_ERROR(ToStatus(api_, api_.capture_status.name(), result));
    return capture != Api::kNotCapturing;
  }

  absl::Status CallNative(accel_native_stream,
                          absl::FunctionRef<void()> function) final {
    return ToStatus(api_, api_.set_current.name(), context_.RunInContext([&] {
      function();
      return Api::kSuccess;
    }));
  }

  absl::StatusOr<accel_native_capture> CaptureNative(
      accel_native_stream stream, absl::FunctionRef<void()> function) final {
    return Capture(api_, context_, ToNative(stream),
                   [&] { return CallNative(stream, function); });
  }

  void DestroyCapture(accel_native_capture capture) final {
    using NativeGraph = decltype(Api::graphs)::Graph;
    context_.Release(api_.graphs.destroy, std::bit_cast<NativeGraph>(capture));
  }

  //===--- Windows and imported semaphores --------------------------------===//

  absl::Status SetWindow(accel_native_stream stream,
                         const accel_access_policy_window& window) final {
    const auto attribute = ToStreamAttribute<Api>(window);
    return context_.Call(api_.set_stream_attribute, ToNative(stream),
                         Api::kWindowAttribute, &attribute);
  }

  absl::StatusOr<accel_native_semaphore> ImportSemaphore(
      accel_semaphore_kind kind, int fd) final {
    const auto desc = ToSemaphoreDesc<Api>(kind, fd);
    typename Api::Semaphore semaphore = nullptr;
    absl::Status status =
        context_.Call(api_.import_semaphore, &semaphore, &desc);
    if (status.ok()) return std::bit_cast<accel_native_semaphore>(semaphore);
    close(fd);  // The driver takes ownership only on success.
    return status;
  }

  void DestroySemaphore(accel_native_semaphore semaphore) final {
    context_.Release(api_.destroy_semaphore,
                     std::bit_cast<typename Api::Semaphore>(semaphore));
  }

  absl::Status WaitSemaphore(accel_native_stream stream,
                             const accel_native_semaphore_op& op) final {
    return EnqueueSemaphoreOp<typename Api::WaitParams>(api_.wait_semaphores,
                                                        stream, op);
  }

  absl::Status SignalSemaphore(accel_native_stream stream,
                               const accel_native_semaphore_op& op) final {
    return EnqueueSemaphoreOp<typename Api::SignalParams>(
        api_.signal_semaphores, stream, op);
  }

 protected:
  using Event = EventPool<Api>::Event;

  // What an accel_native_module points to.
  struct Module {
    virtual ~Module() = default;

    Api::Module native = nullptr;
    // By kernel name. A kernel's `parameter_sizes` points into it.
    std::map<std::string, std::vector<size_t>, std::less<>> parameter_sizes =
        {};
  };

  using DeviceMemory<Api>::api_;
  using DeviceMemory<Api>::context_;
  using DeviceMemory<Api>::ToNative;

  static Api::Stream ToNative(accel_native_stream stream) {
    return ToStream<Api>(stream);
  }

  static Api::Event ToNative(accel_native_event event) {
    return Unwrap(event).native;
  }

  static Event& Unwrap(accel_native_event event) {
    return *reinterpret_cast<Event*>(event);
  }

  static accel_native_module Wrap(std::unique_ptr<Module> module) {
    return reinterpret_cast<accel_native_module>(module.release());
  }

  static Module& Unwrap(accel_native_module module) {
    return *reinterpret_cast<Module*>(module);
  }

  // Calls `query`, which returns kNotReady for work that has not finished.
  template <typename Function, typename... Args>
  absl::StatusOr<bool> QueryCompletion(const Function& query,
                                       Args... args) const {
    const auto result = context_.CallRaw(query, args...);
    if (result == Api::kNotReady) return false;
    ACCEL_RETURN_IF_ERROR(ToStatus(api_, query.name(), result));
    return true;
  }

  absl::Status FillRow(accel_native_stream stream,
                       const accel_memset_desc& desc) const {
    const auto fill = [&](const auto& function) {
      return context_.Submit(function, ToNative(desc.dst), desc.value,
                             desc.width, ToNative(stream));
    };
    return desc.element_size == 1   ? fill(api_.fill_8)
           : desc.element_size == 2 ? fill(api_.fill_16)
                                    : fill(api_.fill_32);
  }

  // Looks up the kernel `name` in `module`, and sets its limits in `info`.
  absl::StatusOr<typename Api::Kernel> FindKernel(
      const Module& module, const char* name, size_t max_shared_memory,
      accel_kernel_info& info) const {
    typename Api::Kernel kernel = nullptr;
    int max_threads = 0;
    int static_shared = 0;
    ACCEL_RETURN_IF_ERROR(
        context_.Call(api_.get_kernel, &kernel, module.native, name));
    ACCEL_RETURN_IF_ERROR(context_.Call(api_.get_kernel_attribute, &max_threads,
                                        Api::kKernelMaxThreads, kernel));
    ACCEL_RETURN_IF_ERROR(context_.Call(api_.get_kernel_attribute,
                                        &static_shared,
                                        Api::kKernelStaticShared, kernel));
    info.max_block_threads = max_threads;
    info.static_shared_memory = static_shared;
    info.max_dynamic_shared_memory =
        max_shared_memory - std::min<size_t>(static_shared, max_shared_memory);
    return kernel;
  }

  // Returns the driver's count of resident blocks per compute unit.
  absl::StatusOr<uint32_t> QueryResidentBlocks(
      typename Api::Kernel kernel, const accel_launch_config& config) const {
    const auto [x, y, z] = config.block;
    int count = 0;
    ACCEL_RETURN_IF_ERROR(context_.Call(api_.count_resident_blocks, &count,
                                        kernel, static_cast<int>(x * y * z),
                                        config.shared_memory));
    return static_cast<uint32_t>(count);
  }

  // Returns the occupancy of a launch without clusters that has `per_unit`
  // resident blocks on each of `compute_units`.
  static accel_occupancy MakeOccupancy(uint32_t per_unit,
                                       uint32_t compute_units) {
    return {.blocks_per_compute_unit = per_unit,
            .blocks_per_device = per_unit * compute_units,
            .max_cooperative_blocks = per_unit * compute_units};
  }

  static void SetParameters(const std::vector<size_t>& sizes,
                            accel_kernel_info& info) {
    info.parameters_are_known = true;
    info.parameter_count = sizes.size();
    info.parameter_sizes = sizes.data();
  }

 private:
  template <typename Params, typename Function>
  absl::Status EnqueueSemaphoreOp(const Function& function,
                                  accel_native_stream stream,
                                  const accel_native_semaphore_op& op) const {
    const auto semaphore = std::bit_cast<typename Api::Semaphore>(op.semaphore);
    const auto params = ToSemaphoreParams<Params>(op);
    return context_.Enqueue(function, &semaphore, &params, 1U,
                            ToNative(stream));
  }

  EventPool<Api> events_{api_, context_};
};

}  // namespace accel::cuda_like

#endif  // BACKENDS_COMMON_CUDA_LIKE_DEVICE_H_
