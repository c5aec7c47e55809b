#include <cstddef>
#include <cstdint>
#include <mutex>
#include <utility>

#include "absl/base/attributes.h"
#include "absl/base/optimization.h"
#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/accel.h"
#include "accel/plugin.h"
#include "accel/runtime/api/entry.h"
#include "accel/runtime/api/state.h"
#include "accel/runtime/graph/graph.h"
#include "accel/runtime/module/kernel.h"
#include "accel/runtime/module/launch.h"
#include "accel/runtime/pool/pool.h"
#include "accel/runtime/queue/callback.h"
#include "accel/runtime/queue/native_queue.h"
#include "accel/runtime/queue/stream.h"
#include "accel/runtime/sync/event.h"
#include "accel/runtime/sync/semaphore.h"
#include "accel/runtime/transfer/context.h"
#include "accel/runtime/transfer/copy.h"
#include "accel/runtime/transfer/memset.h"
#include "accel/support/mutex.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

// Runs `body` with the stream locked. The mutex belongs to the slot, and the
// reclaimer takes it before it ends a stream, so no reference is counted. The
// analysis cannot see that the StreamLock releases the mutex.
template <typename Body>
ABSL_ATTRIBUTE_ALWAYS_INLINE inline accel_code EnterStream(
    CallName call, accel_stream handle, Body body,
    void* other_handle = nullptr) {
  const auto enter =
      [&]() ABSL_ATTRIBUTE_ALWAYS_INLINE ABSL_NO_THREAD_SAFETY_ANALYSIS
      -> absl::Status {
    auto* slot = streams.FindSlot(handle);
    if (ABSL_PREDICT_FALSE(slot == nullptr)) {
      return streams.MakeInvalidHandleError(handle);
    }
    Mutex& mutex = slot->extra.mutex;
    mutex.lock();
    Stream* stream = slot->Peek(handle);
    if (ABSL_PREDICT_FALSE(stream == nullptr)) {
      mutex.unlock();
      return streams.MakeInvalidHandleError(handle);
    }
    StreamLock locked(*stream, std::adopt_lock);
    return body(locked);
  };
  return Enter(call, {handle, other_handle}, enter);
}

// Like EnterStream(), for `body(stream, object)`.
template <typename Table, typename Handle, typename Body>
accel_code EnterStreamWith(CallName call, accel_stream stream, Table& table,
                           Handle handle, Body body) {
  const auto find = [&](StreamLock& self) -> absl::Status {
    ACCEL_ASSIGN_OR_RETURN(const auto object, table.Find(handle));
    return body(self, *object);
  };
  return EnterStream(call, stream, find, handle);
}

// Like EnterStream(), for `body(context)`.
template <typename Body>
ABSL_ATTRIBUTE_ALWAYS_INLINE inline accel_code EnterTransfer(
    CallName call, accel_stream stream, Body body) {
  return EnterStream(call, stream, [&](StreamLock& self) {
    TransferContext context(self, GetState(self.get()).transfers);
    return body(context);
  });
}

// Enqueues a launch that holds a reference to its kernel. `kinds`, `attributes`
// and `applied` are optional.
ABSL_ATTRIBUTE_NOINLINE absl::Status LaunchOwned(
    StreamLock& stream, accel_kernel handle, const accel_launch_config& config,
    const accel_launch_args& args, const accel_value_kind* kinds,
    const accel_access_policy_window& window,
    const accel_launch_attributes* attributes,
    accel_access_policy_window* applied) {
  ACCEL_ASSIGN_OR_RETURN(auto kernel, kernels.Find(handle));
  ACCEL_RETURN_IF_ERROR(kernel->CheckArgumentKinds(args, kinds));
  return OptionalOutput(applied, [&] {
    return EnqueueLaunch(stream, GetState(stream.get()).windows,
                         std::move(kernel), config, args, window, attributes);
  });
}

// Enqueues a launch in the stream's own window. Counts no reference unless the
// launch is deferred.
ABSL_ATTRIBUTE_ALWAYS_INLINE inline absl::Status Launch(
    StreamLock& stream, accel_kernel handle, const accel_launch_config& config,
    const accel_launch_args& args, const accel_value_kind* kinds) {
  const auto* slot = kernels.FindSlot(handle);
  // Under the lock of a stream of its device, a module that has a handle is not
  // reclaimed.
  const Kernel* borrowed =
      slot != nullptr && slot->extra.device == &stream.device()
          ? slot->Peek(handle)
          : nullptr;
  if (ABSL_PREDICT_FALSE(borrowed == nullptr || !stream.submits_directly())) {
    return LaunchOwned(stream, handle, config, args, kinds, /*window=*/{},
                       /*attributes=*/nullptr, /*applied=*/nullptr);
  }
  ACCEL_RETURN_IF_ERROR(borrowed->CheckArgumentKinds(args, kinds));
  return SubmitLaunch(stream, *borrowed, config, args);
}

// Waits until the commands of `stream` have been submitted, and wraps the
// vendor's stream `handle`.
absl::StatusOr<NativeQueue> FlushAndBorrow(StreamLock& stream, void* handle) {
  if (stream.device().Has(&accel_plugin::borrow_stream)) {
    ACCEL_RETURN_IF_ERROR(stream.WaitUntilSubmitted());
  }
  return NativeQueue::Borrow(stream.device().shared_from_this(), handle);
}

absl::Status CheckBatch(const void* descs, size_t count) {
  constexpr size_t kMaxEntryCount = size_t{1} << 28;
  if (count > kMaxEntryCount) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "count is %d, more than the limit of %d", count,
                     kMaxEntryCount);
  }
  return count == 0 ? absl::OkStatus() : CheckNotNull(descs, "descs");
}

}  // namespace

extern "C" {

accel_code accel_stream_create(accel_device device, int32_t priority,
                               accel_stream* stream) {
  return EnterWith("CreateStream", devices, device, [&](const auto& self) {
    return streams.Emplace(stream, [&](StreamMutex& slot) {
      return Stream::Create<StreamState>(NativeQueue::Create(self, priority),
                                         &slot.mutex);
    });
  });
}

accel_code accel_stream_borrow(accel_device device, void* handle,
                               accel_stream* stream) {
  return EnterWith("BorrowStream", devices, device, [&](const auto& self) {
    return streams.Emplace(stream, [&](StreamMutex& slot) {
      return Stream::Create<StreamState>(NativeQueue::Borrow(self, handle),
                                         &slot.mutex);
    });
  });
}

accel_code accel_stream_get_native(accel_stream stream,
                                   accel_native_handles* handles) {
  return EnterStream("GetNative", stream, [&](StreamLock& self) {
    return Output(handles, [&]() -> absl::StatusOr<accel_native_handles> {
      if (!self.IsInOwnNativeCall()) {
        ACCEL_RETURN_IF_ERROR(self.WaitUntilSubmitted());
      }
      self.native().Expose();
      return self.device().GetNativeHandles(self.native().handle());
    });
  });
}

accel_code accel_stream_flush(accel_stream stream, int64_t timeout_ns,
                              bool* submitted) {
  return EnterStream("Flush", stream, [&](StreamLock& self) {
    return Output(submitted,
                  [&] { return self.Flush(NormalizeTimeout(timeout_ns)); });
  });
}

accel_code accel_stream_follow_native(accel_stream stream, void* handle) {
  return EnterStream("FollowNative", stream, [&](StreamLock& self) {
    ACCEL_ASSIGN_OR_RETURN(const NativeQueue other,
                           FlushAndBorrow(self, handle));
    return self.native().Follow(other);
  });
}

accel_code accel_stream_precede_native(accel_stream stream, void* handle) {
  return EnterStream("PrecedeNative", stream, [&](StreamLock& self) {
    ACCEL_ASSIGN_OR_RETURN(NativeQueue other, FlushAndBorrow(self, handle));
    return other.Follow(self.native());
  });
}

accel_code accel_stream_is_capturing(accel_stream stream, bool* is_capturing) {
  return EnterStream("IsCapturing", stream, [&](StreamLock& self) {
    return Output(is_capturing, [&] { return self.native().IsCapturing(); });
  });
}

accel_code accel_stream_destroy(accel_stream stream) {
  return Destroy(streams, stream, [stream](const auto& self) {
    GetState(*self).destroyed_handle = stream;
    self->Close();
  });
}

accel_code accel_stream_synchronize(accel_stream stream) {
  return EnterStream("Synchronize", stream, [](StreamLock& self) {
    absl::Status status = self.Synchronize();
    if (Pool& pool = GetState(self.device()).pool; pool.is_over_threshold()) {
      status.Update(self.Unlocked([&] { return pool.TrimToThreshold(); }));
    }
    return status;
  });
}

accel_code accel_stream_query(accel_stream stream, bool* idle) {
  return EnterStream("IsIdle", stream, [&](StreamLock& self) {
    return Output(idle, [&]() -> absl::StatusOr<bool> {
      ACCEL_RETURN_IF_ERROR(self.deferred().failure());
      if (!self.deferred().empty()) return false;
      return self.native().IsIdle();
    });
  });
}

accel_code accel_stream_memset(accel_stream stream,
                               const accel_memset_desc* desc) {
  return EnterTransfer("Memset", stream, [&](TransferContext& context) {
    ACCEL_RETURN_IF_ERROR(CheckNotNull(desc, "desc"));
    return Memset(context, *desc);
  });
}

accel_code accel_stream_copy(accel_stream stream, const accel_copy_desc* desc) {
  return EnterTransfer("Copy", stream, [&](TransferContext& context) {
    ACCEL_RETURN_IF_ERROR(CheckNotNull(desc, "desc"));
    return Copy(context, *desc);
  });
}

accel_code accel_stream_memset_batch(accel_stream stream,
                                     const accel_memset_desc* descs,
                                     size_t count) {
  return EnterTransfer("MemsetBatch", stream, [&](TransferContext& context) {
    ACCEL_RETURN_IF_ERROR(CheckBatch(descs, count));
    return MemsetBatch(context, {descs, count});
  });
}

accel_code accel_stream_copy_batch(accel_stream stream,
                                   const accel_copy_desc* descs, size_t count) {
  return EnterTransfer("CopyBatch", stream, [&](TransferContext& context) {
    ACCEL_RETURN_IF_ERROR(CheckBatch(descs, count));
    return CopyBatch(context, {descs, count});
  });
}

accel_code accel_stream_launch(accel_stream stream, accel_kernel kernel,
                               const accel_launch_config* config,
                               const accel_launch_args* args) {
  const auto launch = [&](StreamLock& self) {
    ACCEL_RETURN_IF_ERROR(CheckNotNull(config, "config"));
    ACCEL_RETURN_IF_ERROR(CheckNotNull(args, "args"));
    return Launch(self, kernel, *config, *args, /*kinds=*/nullptr);
  };
  return EnterStream("Launch", stream, launch, kernel);
}

accel_code accel_stream_launch_with_window(
    accel_stream stream, accel_kernel kernel, const accel_launch_config* config,
    const accel_launch_args* args, const accel_access_policy_window* window,
    accel_access_policy_window* applied) {
  const auto launch = [&](StreamLock& self) -> absl::Status {
    ACCEL_RETURN_IF_ERROR(CheckNotNull(config, "config"));
    ACCEL_RETURN_IF_ERROR(CheckNotNull(args, "args"));
    ACCEL_RETURN_IF_ERROR(CheckNotNull(window, "window"));
    return LaunchOwned(self, kernel, *config, *args, /*kinds=*/nullptr, *window,
                       /*attributes=*/nullptr, applied);
  };
  return EnterStream("Launch", stream, launch, kernel);
}

accel_code accel_stream_launch_with_desc(accel_stream stream,
                                         accel_kernel kernel,
                                         const accel_launch_desc* desc,
                                         accel_access_policy_window* applied) {
  const auto launch = [&](StreamLock& self) {
    ACCEL_RETURN_IF_ERROR(CheckLaunchDesc(desc));
    const accel_launch_attributes* const attributes = GetAttributes(*desc);
    if (ABSL_PREDICT_FALSE(desc->options != nullptr)) {
      return LaunchOwned(self, kernel, desc->config, desc->args,
                         desc->argument_kinds, desc->options->window,
                         attributes, applied);
    }
    if (ABSL_PREDICT_FALSE(attributes != nullptr)) {
      return LaunchOwned(self, kernel, desc->config, desc->args,
                         desc->argument_kinds, /*window=*/{}, attributes,
                         /*applied=*/nullptr);
    }
    return Launch(self, kernel, desc->config, desc->args, desc->argument_kinds);
  };
  return EnterStream("Launch", stream, launch, kernel);
}

accel_code accel_stream_submit(accel_stream stream, accel_graph graph) {
  return EnterStreamWith("Submit", stream, graphs, graph,
                         [](StreamLock& self, Graph& target) {
                           StreamState& state = GetState(self.get());
                           TransferContext context(self, state.transfers);
                           return target.Submit(context, state.windows);
                         });
}

accel_code accel_stream_set_access_policy(
    accel_stream stream, const accel_access_policy_window* window,
    accel_access_policy_window* applied) {
  return EnterStream("SetAccessPolicy", stream, [&](StreamLock& self) {
    ACCEL_RETURN_IF_ERROR(CheckNotNull(window, "window"));
    return OptionalOutput(applied, [&] {
      return GetState(self.get()).windows.SetAccessPolicy(self, *window);
    });
  });
}

accel_code accel_stream_wait(accel_stream stream, const accel_wait_desc* desc) {
  if (desc == nullptr) {
    return Enter("Wait", [] { return CheckNotNull(nullptr, "desc"); });
  }
  accel_wait_desc wait = *desc;
  wait.timeout_ns = NormalizeTimeout(wait.timeout_ns);
  return EnterStreamWith("Wait", stream, semaphores, desc->semaphore,
                         [&](StreamLock& self, Semaphore& semaphore) {
                           return semaphore.EnqueueWait(self, wait);
                         });
}

accel_code accel_stream_signal(accel_stream stream, accel_semaphore semaphore,
                               uint64_t value) {
  return EnterStreamWith("Signal", stream, semaphores, semaphore,
                         [&](StreamLock& self, Semaphore& target) {
                           return target.EnqueueSignal(self, value);
                         });
}

accel_code accel_stream_callback(accel_stream stream, accel_callback function,
                                 void* user_data) {
  return EnterStream("Call", stream, [&](StreamLock& self) {
    return EnqueueCallback(self, function, user_data);
  });
}

accel_code accel_stream_enqueue_native(accel_stream stream,
                                       accel_native_function function,
                                       void* user_data) {
  return EnterStream("EnqueueNative", stream, [&](StreamLock& self) {
    return EnqueueNative(self, function, user_data);
  });
}

accel_code accel_stream_record(accel_stream stream, accel_event event) {
  return EnterStreamWith("Record", stream, events, event,
                         [](StreamLock& self, Event& target) {
                           return target.EnqueueRecord(self);
                         });
}

accel_code accel_stream_wait_event(accel_stream stream, accel_event event) {
  return EnterStreamWith(
      "WaitEvent", stream, events, event,
      [](StreamLock& self, Event& target) { return target.EnqueueWait(self); });
}

}  // extern "C"
}  // namespace accel::core
