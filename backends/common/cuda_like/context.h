// Calls that need a device to be current on the calling thread.

#ifndef BACKENDS_COMMON_CUDA_LIKE_CONTEXT_H_
#define BACKENDS_COMMON_CUDA_LIKE_CONTEXT_H_

#include <type_traits>

#include "absl/base/attributes.h"
#include "absl/base/optimization.h"
#include "absl/status/status.h"
#include "backends/common/cuda_like/errors.h"

namespace accel::cuda_like {

// Makes its device current for each call, and then restores the caller's.
template <typename Api>
class Context {
 public:
  using Handle = Api::Context;

  // If `always_current` is true, no thread can have another context current, so
  // none is saved or restored.
  Context(const Api& api, Handle handle, bool always_current)
      : api_(api), handle_(handle), always_current_(always_current) {}

  Handle handle() const { return handle_; }

  // Calls `function` in relaxed capture mode, and returns the vendor's result
  // code. In other modes most calls that do not enqueue a command would fail
  // during another library's stream capture, and invalidate it.
  template <typename Function, typename... Args>
  Api::Result CallRaw(const Function& function, Args... args) const {
    return RunInContext([&] {
      auto mode = Api::kCaptureRelaxed;
      auto result = api_.exchange_capture_mode(&mode);
      if (result != Api::kSuccess) return result;
      result = function(args...);
      api_.exchange_capture_mode(&mode);
      return result;
    });
  }

  template <typename Function, typename... Args>
  ABSL_ATTRIBUTE_NOINLINE absl::Status Call(const Function& function,
                                            Args... args) const {
    return ToStatus(api_, function.name(), CallRaw(function, args...));
  }

  // Calls a `function` that enqueues a command, which is valid in any capture
  // mode.
  template <typename Function, typename... Args>
  ABSL_ATTRIBUTE_NOINLINE absl::Status Enqueue(const Function& function,
                                               Args... args) const {
    return ToStatus(api_, function.name(),
                    RunInContext([&] { return function(args...); }));
  }

  // Like Enqueue(), but first tries `function` without making the context
  // current, because even querying the current context adds 2% to a command. A
  // driver that cannot derive the context from the stream returns one of
  // several errors, without side effects.
  template <typename Function, typename... Args>
  absl::Status Submit(const Function& function, Args... args) const {
    if (Api::kStreamImpliesContext && !(UsesDefaultStream(args) || ...) &&
        ABSL_PREDICT_TRUE(function(args...) == Api::kSuccess)) {
      return absl::OkStatus();
    }
    return Enqueue(function, args...);
  }

  // Calls a `function` that destroys an object, and discards any error.
  template <typename Function, typename... Args>
  void Release(const Function& function, Args... args) const {
    const auto result = CallRaw(function, args...);
    if (result != Api::kSuccess) api_.TakeError(result);
  }

  // Calls `body`, which returns a vendor result code, with this context
  // current.
  template <typename Body>
  Api::Result RunInContext(const Body& body) const {
    Handle previous = handle_;
    if (!always_current_) {
      const auto result = api_.get_current(&previous);
      if (result != Api::kSuccess) return result;
    }
    if (previous == handle_) return body();

    auto result = api_.set_current(handle_);
    if (result != Api::kSuccess) return result;
    result = body();
    api_.set_current(previous);
    return result;
  }

 private:
  // Returns whether `argument` refers to the default stream, which belongs to
  // the current context and so does not imply one.
  template <typename Argument>
  static bool UsesDefaultStream(Argument argument) {
    if constexpr (std::is_same_v<Argument, typename Api::Stream>) {
      return argument == nullptr;
    } else if constexpr (requires { argument->hStream; }) {
      return argument->hStream == nullptr;
    } else {
      return false;
    }
  }

  const Api& api_;
  Handle handle_;
  bool always_current_;
};

}  // namespace accel::cuda_like

#endif  // BACKENDS_COMMON_CUDA_LIKE_CONTEXT_H_
