// Part of accel/accel.hpp: streams.

#ifndef ACCEL_CPP_STREAM_HPP_
#define ACCEL_CPP_STREAM_HPP_

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <tuple>
#include <utility>

#include "accel/accel.h"
#include "accel/cpp/descriptors.hpp"
#include "accel/cpp/error.hpp"
#include "accel/cpp/graph.hpp"
#include "accel/cpp/launch.hpp"
#include "accel/cpp/memory.hpp"
#include "accel/cpp/module.hpp"
#include "accel/cpp/sync.hpp"
#include "accel/cpp/timeout.hpp"

namespace accel {

// Runs commands asynchronously and in order. Enqueued commands still run after
// it is destroyed.
//
// Commands behind an unsatisfied wait or a host callback are deferred on the
// host; past the limit on those, enqueuing throws kResourceExhausted. The
// stream fails if a wait times out, the awaited object fails, or a deferred
// command or a callback fails. It then drops commands until Synchronize()
// throws the error.
class Stream : public internal::Unique<accel_stream, accel_stream_destroy> {
 public:
  using Unique::Unique;

  // Allocates `size` bytes of device memory, aligned to 256 bytes, from the
  // device's pool. Only work that is ordered after this stream's earlier
  // commands may use it.
  Buffer Allocate(size_t size) const {
    accel_buffer buffer = nullptr;
    void* data = internal::GetOutput<void*>(__func__, accel_stream_allocate,
                                            handle(), size, &buffer);
    return {buffer, data, size};
  }

  // Declares that this stream's work uses `buffer`, so that it is not reused or
  // freed before that work finishes. Only needed for native work and for
  // kernels that load the pointer from memory.
  void DeclareUse(const Buffer& buffer) const {
    internal::Check(accel_stream_declare_use(handle(), buffer.handle()),
                    __func__);
  }

  // Enqueues the fill that `desc` describes.
  //
  // Throws kInvalidArgument for a null, misaligned, freed or pageable `dst`, or
  // an invalid element size, value or pitch; kOutOfRange if the region leaves
  // its allocation or is unmapped; kPermissionDenied if a mapping's access does
  // not permit it; and kFailedPrecondition if the memory is paused.
  void Memset(const MemsetDesc& desc) const {
    internal::Check(
        accel_stream_memset(handle(), internal::NormalizedDesc(desc).data()),
        __func__);
  }

  // Enqueues the copy that `desc` describes, between any kinds of memory.
  // Pageable memory is not accessed after the call returns, so a pageable
  // destination blocks until the copy has finished.
  //
  // Throws as Memset() does for an invalid pointer, pitch or region, and
  // kInvalidArgument if the two sides partially overlap.
  void Copy(const CopyDesc& desc) const {
    internal::Check(
        accel_stream_copy(handle(), internal::NormalizedDesc(desc).data()),
        __func__);
  }

  // Enqueues a copy of `size` bytes from `src` to `dst`.
  void Copy(void* dst, const void* src, size_t size) const {
    Copy({.dst = dst, .src = src, .width = size});
  }

  // Enqueues the fills in `descs`, with the same result as running them in
  // order. Throws as Memset() does; if one entry is rejected, none runs.
  void MemsetBatch(Span<MemsetDesc> descs) const {
    internal::Check(
        accel_stream_memset_batch(
            handle(), internal::NormalizedBatch(descs).data(), descs.size()),
        __func__);
  }

  // Enqueues the copies in `descs`, with the same result as running them in
  // order. Blocks and throws as Copy() does; if one entry is rejected, none
  // runs.
  void CopyBatch(Span<CopyDesc> descs) const {
    internal::Check(
        accel_stream_copy_batch(
            handle(), internal::NormalizedBatch(descs).data(), descs.size()),
        __func__);
  }

  // Enqueues a launch of `kernel` with `config` and a copy of `args`. Returns
  // the effective part of `config.window`, whose size is 0 if there is none.
  //
  // Throws kInvalidArgument if `kernel` belongs to another device, `config`
  // exceeds a limit, or `args` differ from the kernel's parameters in count,
  // size or kind, such as an `int` for a `float`; kFailedPrecondition if an
  // argument points into paused memory; and kUnimplemented if the device lacks
  // cooperative launches or clusters that `config` requests.
  template <typename... Args>
  AccessPolicyWindow Launch(const Kernel& kernel, const LaunchConfig& config,
                            Args... args) const {
    return EnqueueLaunch(kernel, config, internal::Arguments<Args...>(args...));
  }
  AccessPolicyWindow Launch(const Kernel& kernel, const LaunchConfig& config,
                            const ArgumentList& args) const {
    return EnqueueLaunch(kernel, config, args);
  }

  // Enqueues one run of `graph`.
  //
  // Throws kInvalidArgument if `graph` belongs to another device, and
  // kFailedPrecondition if memory that it uses has been freed. Throws as
  // Memset() does for memory that is paused, unmapped or inaccessible.
  void Submit(const Graph& graph) const {
    internal::Check(accel_stream_submit(handle(), graph.handle()), __func__);
  }

  // Sets the cache hint `window` for later launches; a size of 0 clears it.
  // Returns the effective window, whose size is 0 if there is none.
  //
  // Throws kInvalidArgument if `hit_ratio` is outside [0, 1] or `miss` is
  // kPersisting, and kOutOfRange if the window leaves its allocation.
  AccessPolicyWindow SetAccessPolicy(const AccessPolicyWindow& window) const {
    return internal::GetOutput<AccessPolicyWindow>(
        __func__, accel_stream_set_access_policy, handle(), &window);
  }

  // Makes later commands wait for `desc.semaphore`. The wait may be enqueued
  // before its signal. A timeout fails the stream with kDeadlineExceeded.
  //
  // Throws kInvalidArgument for a `key` with a timeline, a `value` with a keyed
  // mutex, or a semaphore that was imported on another device.
  void Wait(const WaitDesc& desc) const {
    const accel_wait_desc converted = {desc.semaphore.handle(), desc.value,
                                       desc.key, desc.timeout.count()};
    internal::Check(accel_stream_wait(handle(), &converted), __func__);
  }

  // Signals `semaphore` with `value` once earlier commands have finished.
  //
  // Throws as Semaphore::Signal() does, and kInvalidArgument if `value` is less
  // than that of this stream's previous signal of the timeline.
  void Signal(const Semaphore& semaphore, uint64_t value) const {
    internal::Check(accel_stream_signal(handle(), semaphore.handle(), value),
                    __func__);
  }

  // Records `event`, so that it completes when earlier commands have finished.
  // Throws kInvalidArgument if it belongs to another device.
  void Record(const Event& event) const {
    internal::Check(accel_stream_record(handle(), event.handle()), __func__);
  }

  // Makes later commands wait for the current recording of `event`, which may
  // belong to any device. Does nothing if there is none.
  void WaitEvent(const Event& event) const {
    internal::Check(accel_stream_wait_event(handle(), event.handle()),
                    __func__);
  }

  // Enqueues `function` as a host callback, which runs on a background thread
  // after earlier commands and before later ones. It must not wait for this
  // stream. An exception from it fails the stream. If the stream drops it,
  // `function` is destroyed without being called.
  template <std::invocable Function>
  void Call(Function function) const {
    auto owned = std::make_unique<Function>(std::move(function));
    const auto run = [](void* self, Code status, const char** message) {
      const std::unique_ptr<Function> body(static_cast<Function*>(self));
      return status == Code::kOk ? internal::Catch(std::ref(*body), message)
                                 : status;
    };
    internal::Check(accel_stream_callback(handle(), run, owned.get()),
                    __func__);
    std::ignore = owned.release();
  }

  // Enqueues a call of `function`, which submits work to the native stream that
  // it is given. It runs when earlier commands have been submitted to the
  // driver, which is during this call unless commands are deferred. It must not
  // enqueue on or wait for this stream. Exceptions and dropping are as in
  // Call().
  template <std::invocable<const NativeHandles&> Function>
  void EnqueueNative(Function function) const {
    auto owned = std::make_unique<Function>(std::move(function));
    const auto run = [](void* self, Code status, const NativeHandles* handles,
                        const char** message) {
      const std::unique_ptr<Function> body(static_cast<Function*>(self));
      return status == Code::kOk
                 ? internal::Catch([&] { (*body)(*handles); }, message)
                 : status;
    };
    internal::Check(accel_stream_enqueue_native(handle(), run, owned.get()),
                    __func__);
    std::ignore = owned.release();
  }

  // Blocks until earlier commands have been submitted to the driver, and
  // returns the vendor's handles without transferring ownership. Throws the
  // stream's error if it has failed.
  NativeHandles native() const {
    return internal::GetOutput<NativeHandles>(__func__, accel_stream_get_native,
                                              handle());
  }

  // Blocks until no command is deferred. Returns false if `timeout` elapses
  // first. Throws the stream's error if it has failed.
  bool Flush(Timeout timeout = kForever) const {
    return internal::GetOutput<bool>(__func__, accel_stream_flush, handle(),
                                     timeout.count());
  }

  // Orders later commands after the current work of the vendor's stream
  // `other`, which is used only during the call. Blocks and throws as native()
  // does. Requires `native_streams`.
  void FollowNative(void* other) const {
    internal::Check(accel_stream_follow_native(handle(), other), __func__);
  }

  // Orders the later work of the vendor's stream `other` after this stream's
  // earlier commands. Blocks and throws as FollowNative() does.
  void PrecedeNative(void* other) const {
    internal::Check(accel_stream_precede_native(handle(), other), __func__);
  }

  // Returns whether the vendor's API is capturing the native stream into a
  // graph.
  bool IsCapturing() const {
    return internal::GetOutput<bool>(__func__, accel_stream_is_capturing,
                                     handle());
  }

  // Returns whether all commands have finished, without blocking. If the stream
  // has failed, throws its error and does not clear it.
  bool IsIdle() const {
    return internal::GetOutput<bool>(__func__, accel_stream_query, handle());
  }

  // Blocks until earlier commands have finished. If the stream has failed,
  // throws its error and clears it. Throws kFailedPrecondition during a
  // capture, or if called from one of this stream's callbacks or native calls.
  void Synchronize() const {
    internal::Check(accel_stream_synchronize(handle()), __func__);
  }

 private:
  AccessPolicyWindow EnqueueLaunch(const Kernel& kernel,
                                   const LaunchConfig& config,
                                   const auto& arguments) const {
    if (config.window.size == 0 && config.cluster == Dim3{} &&
        !config.cooperative && !config.dependent) [[likely]] {
      const accel_launch_desc desc = {.config = config.shape(),
                                      .args = arguments.args(),
                                      .argument_kinds = arguments.kinds()};
      internal::Check(accel_stream_launch_with_desc(handle(), kernel.handle(),
                                                    &desc, nullptr),
                      "Launch");
      return {};
    }
    return internal::GetOutput<AccessPolicyWindow>(
        "Launch", accel_stream_launch_with_desc, handle(), kernel.handle(),
        internal::LaunchDesc(config, arguments).data());
  }
};

// Returns a human-readable report on each blocked or failed stream: what it
// waits for, and which commands are deferred. Empty if there is none.
inline std::string ExplainWaits() {
  return internal::GetOutput<const char*>(__func__, accel_explain_waits);
}

}  // namespace accel

#endif  // ACCEL_CPP_STREAM_HPP_
