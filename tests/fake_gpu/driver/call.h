// The prologue of each entry point of a strict fake driver.

#ifndef TESTS_FAKE_GPU_DRIVER_CALL_H_
#define TESTS_FAKE_GPU_DRIVER_CALL_H_

#include "tests/fake_gpu/driver/capture.h"
#include "tests/fake_gpu/driver/context.h"
#include "tests/fake_gpu/driver/result.h"

// Logs the call, and returns an error if fault injection selects it.
#define BEGIN_CALL() RETURN_IF_FAILED(::accel::fake_gpu::BeginCall(__func__))

// Also requires a current context that has not faulted.
#define BEGIN_CONTEXT_CALL() \
  BEGIN_CALL();              \
  RETURN_IF_FAILED(::accel::fake_gpu::CheckCurrentContext())

// Also requires a capture mode that allows a "potentially unsafe" call.
#define BEGIN_UNSAFE_CALL() \
  BEGIN_CONTEXT_CALL();     \
  RETURN_IF_FAILED(::accel::fake_gpu::CheckUnsafeCall())

// Exports `function` as `name` if `condition` is true. Otherwise dlsym returns
// null.
#define EXPORT_IF(condition, name, function)   \
  decltype(function)* Resolve_##name() {       \
    return (condition) ? (function) : nullptr; \
  }                                            \
  [[gnu::ifunc("Resolve_" #name)]] decltype(function) name

namespace accel::fake_gpu {

// Logs a call to `function`. Returns kUnknownError to inject a failure.
Result BeginCall(const char* function);

}  // namespace accel::fake_gpu

#endif  // TESTS_FAKE_GPU_DRIVER_CALL_H_
