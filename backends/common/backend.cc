#include "backends/common/backend.h"

#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace accel::backend {
namespace {

absl::Status MakeUnsupportedError(std::string_view feature) {
  return absl::UnimplementedError(
      absl::StrCat("the backend does not support ", feature));
}

}  // namespace

absl::Status Device::FillBatch(accel_native_stream,
                               std::span<const accel_memset_desc>) {
  return MakeUnsupportedError("batched fills");
}

absl::Status Device::CopyBatch(accel_native_stream,
                               std::span<const accel_copy_desc>) {
  return MakeUnsupportedError("batched copies");
}

absl::StatusOr<size_t> Device::ReserveCache(size_t) {
  return MakeUnsupportedError("access policy windows");
}

absl::Status Device::SetWindow(accel_native_stream,
                               const accel_access_policy_window&) {
  return MakeUnsupportedError("access policy windows");
}

absl::StatusOr<accel_native_semaphore> Device::ImportSemaphore(
    accel_semaphore_kind, int fd) {
  close(fd);
  return MakeUnsupportedError("semaphore import");
}

void Device::DestroySemaphore(accel_native_semaphore) {}

absl::Status Device::WaitSemaphore(accel_native_stream,
                                   const accel_native_semaphore_op&) {
  return MakeUnsupportedError("semaphore import");
}

absl::Status Device::SignalSemaphore(accel_native_stream,
                                     const accel_native_semaphore_op&) {
  return MakeUnsupportedError("semaphore import");
}

absl::StatusOr<int> Device::ExportPhysical(accel_native_memory) {
  return MakeUnsupportedError("memory sharing");
}

absl::StatusOr<accel_native_memory> Device::ImportPhysical(int, size_t) {
  return MakeUnsupportedError("memory sharing");
}

absl::Status Device::RegisterHost(void*, size_t) {
  return MakeUnsupportedError("host memory registration");
}

absl::Status Device::PurgeReservation(void*, size_t) {
  return absl::OkStatus();
}

absl::StatusOr<bool> Device::EnablePeer(Device&) { return false; }

absl::StatusOr<bool> Device::IsCapturing(accel_native_stream) { return false; }

absl::StatusOr<accel_native_handles> Device::GetNativeHandles(
    accel_native_stream) {
  return MakeUnsupportedError("native handles");
}

absl::StatusOr<void*> Device::GetNativeEvent(accel_native_event) {
  return MakeUnsupportedError("native handles");
}

absl::StatusOr<accel_native_stream> Device::BorrowStream(void*) {
  return MakeUnsupportedError("native handles");
}

absl::StatusOr<bool> Device::QueryStream(accel_native_stream) {
  return MakeUnsupportedError("native handles");
}

absl::Status Device::CallNative(accel_native_stream,
                                absl::FunctionRef<void()>) {
  return MakeUnsupportedError("native streams");
}

absl::StatusOr<std::unique_ptr<Device>> Backend::BorrowContext(uint32_t,
                                                               void*) {
  return MakeUnsupportedError("native contexts");
}

absl::StatusOr<std::unique_ptr<Graph>> Device::CreateGraph(
    const accel_graph_desc&) {
  return MakeUnsupportedError("graphs");
}

absl::StatusOr<std::unique_ptr<Graph>> Device::CreateGraphWithAttributes(
    const accel_graph_desc&, NodeAttributes) {
  return MakeUnsupportedError("launch attributes in graphs");
}

absl::StatusOr<accel_native_capture> Device::CaptureNative(
    accel_native_stream, absl::FunctionRef<void()>) {
  return MakeUnsupportedError("stream capture");
}

}  // namespace accel::backend
