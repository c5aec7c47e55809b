// How accel's calls and threads share the GIL with the interpreter.

#ifndef INTEGRATIONS_PYTHON_NATIVE_INTERPRETER_H_
#define INTEGRATIONS_PYTHON_NATIVE_INTERPRETER_H_

#include <array>
#include <atomic>
#include <chrono>
#include <future>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/functional/function_ref.h"
#include "integrations/python/native/binding.h"

#pragma GCC visibility push(hidden)
namespace accel::python {

// Registers the exit and fork handlers. Call once. Python terminates a thread
// that requests the GIL during finalization by unwinding it, so from then on no
// thread requests it.
void InstallInterpreterHooks();

// Whether the interpreter has run its atexit handlers.
bool IsInterpreterExiting();

class GilRelease {
 public:
  GilRelease() : state_(PyEval_SaveThread()) {}
  GilRelease(const GilRelease&) = delete;
  GilRelease& operator=(const GilRelease&) = delete;
  // Never returns on a thread that has outlived the interpreter.
  ~GilRelease();

 private:
  PyThreadState* const state_;
};

template <typename Body>
auto CallWithoutGil(const Body& body) {
  const GilRelease released;
  return body();
}

// Calls `body` with the GIL, from any thread. Returns false without calling it
// if the interpreter is exiting.
bool CallWithGil(absl::FunctionRef<void()> body);

// Calls `wait` without the GIL until it returns true, and runs signal handlers
// in between. Returns false if `timeout` expires.
bool Await(absl::FunctionRef<bool(std::chrono::nanoseconds)> wait,
           std::chrono::nanoseconds timeout = kForever);

// Whether this thread runs Python's signal handlers, and is outside any call of
// accel's, so that it may move a blocking call to another thread.
bool IsInterruptible();

// Calls `body` without the GIL on a new thread, or on this one if none can be
// started.
void RunInBackground(absl::AnyInvocable<void()> body);

// Calls `body` as RunInBackground() does, and returns its future result. `body`
// has been destroyed when that is ready.
template <typename Body>
auto StartCall(Body body) {
  std::packaged_task<decltype(body())()> task(
      [pending = std::optional(std::move(body))]() mutable {
        return (*std::exchange(pending, std::nullopt))();
      });
  auto result = task.get_future();
  RunInBackground(std::move(task));
  return result;
}

// Waits for `future` as Await() does.
void AwaitFuture(const auto& future) {
  Await([&](std::chrono::nanoseconds slice) {
    return future.wait_for(slice) == std::future_status::ready;
  });
}

// Calls `body` without the GIL, and returns its result. Signal handlers run
// meanwhile. If one raises, `body` completes in the background, so it must own
// what it uses.
template <typename Body>
auto CallInterruptibly(Body body) {
  if (!IsInterruptible()) return CallWithoutGil(body);
  auto result = StartCall(std::move(body));
  AwaitFuture(result);
  return result.get();
}

// Returns a reference to `object` that any thread may release. The release is
// left to another thread, because the GIL's holder may be waiting for accel's
// cleanup thread.
std::shared_ptr<PyObject> Retain(nb::object object);

// Marks something that may make a stream's progress depend on the GIL: a Python
// function, or a native stream on which another library can queue one. Streams
// wait for one another and share locks, so one of these counts for all.
class GilUser {
 public:
  GilUser() { ++count_; }
  GilUser(const GilUser&) : GilUser() {}
  GilUser& operator=(const GilUser&) = delete;
  ~GilUser() { --count_; }

  static bool AnyExists() { return count_.load(std::memory_order_relaxed) > 0; }

 private:
  static inline std::atomic<int> count_ = 0;
};

// A Python function for accel to call, on any thread.
class Function {
 public:
  // Whether accel holds a lock during the call.
  enum class Context { kUnlocked, kUnderLock };

  Function(nb::handle callable, ArgumentName name,
           Context context = Context::kUnlocked);

  // Runs `call(callable)` with the GIL. A Python exception becomes an Error.
  void Call(absl::FunctionRef<void(nb::handle)> call) const;
  void operator()() const;
  void operator()(const NativeHandles& handles) const;

  // Whether this thread is inside a call of any Function.
  static bool IsRunning();

 private:
  friend class CollectableFunction;

  GilUser user_;
  nb::handle callable_;
  // Shared by all copies. Null inside while a CollectableFunction exists.
  std::shared_ptr<std::shared_ptr<PyObject>> owner_;
  Context context_;
};

// A Function that Python objects own, so that the garbage collector can find a
// cycle through it. When the last copy is destroyed, ownership passes to the
// copies of function() that accel still has. Whoever queues work that calls it
// keeps a reference to callable() that the collector cannot traverse, so that
// nothing which it uses is finalized meanwhile. Used with the GIL.
class CollectableFunction {
 public:
  CollectableFunction(nb::handle callable, ArgumentName name,
                      Function::Context context = Function::Context::kUnlocked);

  const Function& function() const { return *function_; }
  nb::handle callable() const { return callable_; }

 private:
  nb::object callable_;
  std::shared_ptr<const Function> function_;
};

// Returns a new reference to the callable of each of `functions`.
std::vector<nb::object> GetCallables(
    std::span<const CollectableFunction> functions);

// Each is a type slot of a Closable T with a vector of CollectableFunction
// named `functions`. Garbage is closed, which breaks the cycle once queued work
// ends.
template <typename T>
int TraverseFunctions(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  if (!nb::inst_ready(self)) return 0;
  for (const auto& function : nb::inst_ptr<T>(self)->functions) {
    Py_VISIT(function.callable().ptr());
  }
  return 0;
}
template <typename T>
void FinalizeFunctions(PyObject* self) {
  if (nb::inst_ready(self) && !nb::inst_ptr<T>(self)->functions.empty()) {
    const nb::error_scope pending_error;
    nb::inst_ptr<T>(self)->Close();
  }
}

// Returns the null-terminated type slots of such a T. `methods` may be null.
template <typename T>
std::array<PyType_Slot, 4> GetCollectableSlots(PyMethodDef* methods = nullptr) {
  return {{{Py_tp_traverse, reinterpret_cast<void*>(TraverseFunctions<T>)},
           {Py_tp_finalize, reinterpret_cast<void*>(FinalizeFunctions<T>)},
           {methods != nullptr ? Py_tp_methods : 0, methods}}};
}

// Calls `body`, a call of accel that is too short to be worth releasing the
// GIL. Releases it anyway if a GilUser exists, since `body` may then wait for
// something that is waiting for the GIL.
template <typename Body>
auto CallReleasingGilIfNeeded(Body body) {
  if (!GilUser::AnyExists()) [[likely]] {
    return body();
  }
  return CallWithoutGil(body);
}

// Releases `object` without the GIL, and on another thread if this one is
// inside a Function that accel calls with a lock held.
void DestroyWithoutGil(std::shared_ptr<void> object);

// Destroys an accel object, which may take a lock. Releases the GIL when
// CallReleasingGilIfNeeded() does.
template <typename T>
void Destroy(T& object) {
  if (!GilUser::AnyExists()) [[likely]] {
    object = T();
  } else {
    DestroyWithoutGil(std::make_shared<T>(std::exchange(object, T())));
  }
}

}  // namespace accel::python
#pragma GCC visibility pop

#endif  // INTEGRATIONS_PYTHON_NATIVE_INTERPRETER_H_
