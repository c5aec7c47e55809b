#include "tests/fake_gpu/driver/capture.h"

#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "tests/fake_gpu/driver/graph.h"
#include "tests/fake_gpu/driver/handles.h"

namespace accel::fake_gpu {
namespace {

struct Capture {
  CaptureMode mode;
  std::thread::id thread = std::this_thread::get_id();
  bool is_invalidated = false;
  Graph graph = {};
};

thread_local CaptureMode thread_mode = CaptureMode::kGlobal;

std::mutex captures_mutex;

// Requires `captures_mutex`.
std::map<const Stream*, Capture>& GetCaptures() {
  static auto* const captures = new std::map<const Stream*, Capture>;
  return *captures;
}

bool ForbidsUnsafeCalls(const Capture& capture) {
  if (thread_mode == CaptureMode::kRelaxed) return false;
  return capture.thread == std::this_thread::get_id()
             ? capture.mode != CaptureMode::kRelaxed
             : capture.mode == CaptureMode::kGlobal &&
                   thread_mode == CaptureMode::kGlobal;
}

}  // namespace

CaptureMode ExchangeCaptureMode(CaptureMode mode) {
  return std::exchange(thread_mode, mode);
}

Result CheckUnsafeCall() {
  const std::lock_guard lock(captures_mutex);
  Result result = kSuccess;
  for (auto& [_, capture] : GetCaptures()) {
    if (!ForbidsUnsafeCalls(capture)) continue;
    capture.is_invalidated = true;
    result = kCaptureUnsupported;
  }
  return result;
}

Result BeginCapture(const Stream& stream, CaptureMode mode) {
  if (&stream == stream.context().default_stream.get()) {
    return kCaptureUnsupported;
  }
  const std::lock_guard lock(captures_mutex);
  return GetCaptures().emplace(&stream, Capture{mode}).second ? kSuccess
                                                              : kIllegalState;
}

Result EndCapture(const Stream& stream, void** graph) {
  *graph = nullptr;
  const std::lock_guard lock(captures_mutex);
  const auto entry = GetCaptures().extract(&stream);
  if (entry.empty()) return kIllegalState;
  Capture& capture = entry.mapped();
  if (capture.mode != CaptureMode::kRelaxed &&
      capture.thread != std::this_thread::get_id()) {
    return kCaptureWrongThread;
  }
  if (capture.is_invalidated) return kCaptureInvalidated;
  return Handles<Graph>::Create(graph, std::move(capture.graph));
}

CaptureStatus GetCaptureStatus(const Stream& stream) {
  const std::lock_guard lock(captures_mutex);
  const auto found = GetCaptures().find(&stream);
  if (found == GetCaptures().end()) return CaptureStatus::kNone;
  return found->second.is_invalidated ? CaptureStatus::kInvalidated
                                      : CaptureStatus::kActive;
}

Result CaptureCommand(const Stream& stream, Command command) {
  const std::lock_guard lock(captures_mutex);
  Capture& capture = GetCaptures().at(&stream);
  if (capture.is_invalidated) return kCaptureInvalidated;
  capture.graph.Append({NodeKind::kCaptured, std::move(command)});
  return kSuccess;
}

bool InvalidateCapture(const Stream& stream) {
  const std::lock_guard lock(captures_mutex);
  const auto found = GetCaptures().find(&stream);
  if (found == GetCaptures().end()) return false;
  found->second.is_invalidated = true;
  return true;
}

}  // namespace accel::fake_gpu
