// Stream capture. A capture is a chain of the commands of one stream.

#ifndef TESTS_FAKE_GPU_DRIVER_CAPTURE_H_
#define TESTS_FAKE_GPU_DRIVER_CAPTURE_H_

#include "tests/fake_gpu/driver/result.h"
#include "tests/fake_gpu/driver/stream.h"

namespace accel::fake_gpu {

// Both enums have the vendors' values.
enum class CaptureMode { kGlobal, kThreadLocal, kRelaxed };
enum class CaptureStatus { kNone, kActive, kInvalidated };

// Sets the calling thread's mode, and returns the previous one.
CaptureMode ExchangeCaptureMode(CaptureMode mode);

// If the thread's mode forbids a "potentially unsafe" call because of a capture
// in progress, invalidates that capture and fails.
Result CheckUnsafeCall();

Result BeginCapture(const Stream& stream, CaptureMode mode);
// Sets `graph` to a handle of a Graph, or to null on failure.
Result EndCapture(const Stream& stream, void** graph);

CaptureStatus GetCaptureStatus(const Stream& stream);
// Appends `command` to the capture of `stream`, which is in progress.
Result CaptureCommand(const Stream& stream, Command command);
// Returns false if `stream` is not being captured.
bool InvalidateCapture(const Stream& stream);

}  // namespace accel::fake_gpu

#endif  // TESTS_FAKE_GPU_DRIVER_CAPTURE_H_
