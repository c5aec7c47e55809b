#include "integrations/python/native/interpreter.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <memory>
#include <span>
#include <string>
#include <system_error>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"

namespace accel::python {
namespace {

using std::chrono::milliseconds;
using Clock = std::chrono::steady_clock;

// The maximum delay before signal handlers run.
constexpr milliseconds kSignalInterval(50);
// How long an exit waits for the callbacks that are running.
constexpr milliseconds kCallbackExitTimeout(2000);
constexpr milliseconds kGilExitTimeout(200);

// Admits threads to the GIL until the interpreter exits.
class GilAdmission {
 public:
  enum class Phase { kOpen, kNoNewCallbacks, kClosed };

  bool TryEnter(Phase first_rejected_phase) {
    ++thread_count_;
    if (phase_ < first_rejected_phase || is_exiting_thread_) return true;
    Leave();
    return false;
  }
  void Leave() { --thread_count_; }
  bool is_open() const { return phase_ == Phase::kOpen; }

  // The caller does not hold the GIL.
  void Close() {
    is_exiting_thread_ = true;
    AdvancePhase(Phase::kNoNewCallbacks, kCallbackExitTimeout);
    AdvancePhase(Phase::kClosed, kGilExitTimeout);
  }
  void ResetAfterFork() { thread_count_ = 0; }

 private:
  void AdvancePhase(Phase phase, milliseconds timeout) {
    phase_ = phase;
    const Clock::time_point deadline = Clock::now() + timeout;
    while (thread_count_ > 0 && Clock::now() < deadline) {
      std::this_thread::sleep_for(milliseconds(1));
    }
  }

  static inline thread_local bool is_exiting_thread_ = false;
  std::atomic<Phase> phase_ = Phase::kOpen;
  std::atomic<int> thread_count_ = 0;
};

constinit GilAdmission gil_admission;

// A node of a lock-free stack. A fork could leave a lock held.
struct PendingDecref {
  PyObject* object;
  PendingDecref* next;
};
constinit std::atomic<PendingDecref*> pending_decrefs = nullptr;

thread_local const Function::Context* current_context = nullptr;

// Returns false if no thread can be started.
template <typename Body>
bool TryRunDetached(Body body) noexcept {
  try {
    std::thread(std::move(body)).detach();
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

void RunPendingDecrefs() {
  for (PendingDecref* decref = pending_decrefs.exchange(nullptr);
       decref != nullptr;) {
    Py_DECREF(decref->object);
    delete std::exchange(decref, decref->next);
  }
}

void EnqueueDecref(PyObject* object) {
  PendingDecref* next = pending_decrefs;
  auto* const decref = new PendingDecref{object, next};
  while (!pending_decrefs.compare_exchange_weak(next, decref)) {
    decref->next = next;
  }
  if (next == nullptr) TryRunDetached([] { CallWithGil(RunPendingDecrefs); });
}

bool has_run_exit_handler = false;

void RegisterExitHandler();

// atexit releases arguments once all of its handlers, which may still use
// accel, have run. It also does when a program clears it, as the children of
// multiprocessing do.
void OnReleasedByAtexit(void*) noexcept {
  // A handler that was registered during the exit never runs.
  if (has_run_exit_handler || PyEval_GetFrame() == nullptr) {
    CallWithoutGil([] { gil_admission.Close(); });
    return;
  }
  const auto register_again = [](void*) {
    try {
      RegisterExitHandler();
      return 0;
    } catch (...) {
      SetPythonError("atexit.register");
      return -1;
    }
  };
  Py_AddPendingCall(register_again, nullptr);
}

void RegisterExitHandler() {
  nb::module_::import_("atexit").attr("register")(
      nb::cpp_function([](nb::handle) { has_run_exit_handler = true; }),
      nb::capsule(&gil_admission, OnReleasedByAtexit));
}

}  // namespace

void InstallInterpreterHooks() {
  pthread_atfork(nullptr, nullptr, [] { gil_admission.ResetAfterFork(); });
  RegisterExitHandler();
}

bool IsInterpreterExiting() { return !gil_admission.is_open(); }

GilRelease::~GilRelease() {
  while (!gil_admission.TryEnter(GilAdmission::Phase::kClosed)) pause();
  PyEval_RestoreThread(state_);
  gil_admission.Leave();
}

bool CallWithGil(absl::FunctionRef<void()> body) {
  if (!gil_admission.TryEnter(GilAdmission::Phase::kNoNewCallbacks)) {
    return false;
  }
  const absl::Cleanup leave = [] { gil_admission.Leave(); };
  if (Py_IsInitialized() == 0) return false;
  const nb::gil_scoped_acquire acquired;
  body();
  return true;
}

bool Await(absl::FunctionRef<bool(std::chrono::nanoseconds)> wait,
           std::chrono::nanoseconds timeout) {
  const Clock::time_point start = Clock::now();
  for (std::chrono::nanoseconds remaining = timeout;;) {
    const auto slice = std::min<Clock::duration>(remaining, kSignalInterval);
    if (CallWithoutGil([&] { return wait(slice); })) return true;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    remaining = timeout - (Clock::now() - start);
    if (remaining.count() <= 0) return false;
  }
}

bool IsInterruptible() {
  return syscall(SYS_gettid) == getpid() && current_context == nullptr &&
         !IsInterpreterExiting();
}

void RunInBackground(absl::AnyInvocable<void()> body) {
  const auto run = [shared = std::make_shared<decltype(body)>(
                        std::move(body))] { (*shared)(); };
  if (!TryRunDetached(run)) CallWithoutGil(run);
}

std::shared_ptr<PyObject> Retain(nb::object object) {
  return {object.release().ptr(), EnqueueDecref};
}

Function::Function(nb::handle callable, ArgumentName name, Context context)
    : callable_(callable), context_(context) {
  if (PyCallable_Check(callable.ptr()) == 0) {
    Raise(PyExc_TypeError, "%s must be callable, not %s", name.str(),
          GetTypeName(callable));
  }
  owner_ =
      std::make_shared<std::shared_ptr<PyObject>>(Retain(nb::borrow(callable)));
}

void Function::Call(absl::FunctionRef<void(nb::handle)> call) const {
  const absl::Cleanup restore =
      [outer = std::exchange(current_context, &context_)] {
        current_context = outer;
      };
  const bool was_called = CallWithGil([&] {
    try {
      call(callable_);
    } catch (const nb::python_error& error) {
      throw Error(Code::kUnknown, error.what());
    }
  });
  if (!was_called) throw Error(Code::kCancelled, "the interpreter is exiting");
}

void Function::operator()() const {
  Call([](nb::handle callable) { callable(); });
}

void Function::operator()(const NativeHandles& handles) const {
  Call([&](nb::handle callable) { callable(ToPython(handles)); });
}

bool Function::IsRunning() { return current_context != nullptr; }

CollectableFunction::CollectableFunction(nb::handle callable, ArgumentName name,
                                         Function::Context context)
    : callable_(nb::borrow(callable)),
      function_(new Function(callable, name, context),
                [](const Function* function) {
                  *function->owner_ = Retain(nb::borrow(function->callable_));
                  delete function;
                }) {
  *function_->owner_ = nullptr;
}

std::vector<nb::object> GetCallables(
    std::span<const CollectableFunction> functions) {
  std::vector<nb::object> callables;
  callables.reserve(functions.size());
  for (const CollectableFunction& function : functions) {
    callables.push_back(nb::borrow(function.callable()));
  }
  return callables;
}

void DestroyWithoutGil(std::shared_ptr<void> object) {
  if (current_context != nullptr &&
      *current_context == Function::Context::kUnderLock) {
    // The garbage collector has run where accel must not be called.
    TryRunDetached([object = std::move(object)] { std::ignore = object; });
  } else {
    CallWithoutGil([&] { object = nullptr; });
  }
}

}  // namespace accel::python
