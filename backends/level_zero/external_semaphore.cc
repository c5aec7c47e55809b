#include "backends/level_zero/external_semaphore.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/support/mutex.h"
#include "accel/support/status.h"
#include "accel/types.h"
#include "backends/level_zero/driver.h"
#include "backends/level_zero/event_pool.h"
#include "backends/level_zero/gpu.h"
#include "backends/level_zero/loader.h"
#include "backends/level_zero/stream.h"

namespace accel::level_zero {

absl::StatusOr<std::unique_ptr<ExternalSemaphore>> ExternalSemaphore::Create(
    const Gpu& gpu, EventPool& events, accel_semaphore_kind kind, int fd) {
  std::unique_ptr<ExternalSemaphore> semaphore(
      new ExternalSemaphore(gpu, events, kind, fd));
  ACCEL_ASSIGN_OR_RETURN(semaphore->signal_import_, semaphore->CreateImport());
  return semaphore;
}

ExternalSemaphore::~ExternalSemaphore() {
  for (const PendingWait& wait : waits_) events_.Release(*wait.completion);
}

absl::Status ExternalSemaphore::Wait(Stream& stream, uint64_t value) {
  const core::MutexLock lock(mutex_);
  waits_.remove_if([&](const PendingWait& wait) {
    const bool is_complete = wait.completion->IsComplete().value_or(false);
    if (is_complete) events_.Release(*wait.completion);
    return is_complete;
  });

  ACCEL_ASSIGN_OR_RETURN(Import import, CreateImport());
  const auto append = [&](ze_event_handle_t signal) {
    return stream.Submit(Engine::kExternalWait, [&](auto list) {
      ze_external_semaphore_ext_handle_t handle = import.get();
      ze_external_semaphore_wait_params_ext_t params = {.value = value};
      return ACCEL_ZE(zeCommandListAppendWaitExternalSemaphoreExt, list, 1,
                      &handle, &params, signal, 0, nullptr);
    });
  };
  ACCEL_ASSIGN_OR_RETURN(
      Event * completion,
      events_.AppendSignal(EventKind::kPlain, gpu_.handle, append));
  waits_.push_back({std::move(import), completion});
  return absl::OkStatus();
}

absl::Status ExternalSemaphore::Signal(Stream& stream, uint64_t value) {
  return stream.Submit(Engine::kCompute, [&](auto list) {
    ze_external_semaphore_ext_handle_t handle = signal_import_.get();
    ze_external_semaphore_signal_params_ext_t params = {.value = value};
    return ACCEL_ZE(zeCommandListAppendSignalExternalSemaphoreExt, list, 1,
                    &handle, &params, nullptr, 0, nullptr);
  });
}

absl::StatusOr<ExternalSemaphore::Import> ExternalSemaphore::CreateImport()
    const {
  // The driver never closes descriptor 0.
  const ze_external_semaphore_fd_ext_desc_t file = {
      .fd = fcntl(file_.get(), F_DUPFD_CLOEXEC, 1)};
  if (file.fd < 0) {
    return absl::ErrnoToStatus(errno, "duplicating the semaphore's descriptor");
  }
  const ze_external_semaphore_ext_desc_t desc = {
      .pNext = &file,
      .flags = kind_ == ACCEL_SEMAPHORE_TIMELINE
                   ? ZE_EXTERNAL_SEMAPHORE_EXT_FLAG_VK_TIMELINE_SEMAPHORE_FD
                   : ZE_EXTERNAL_SEMAPHORE_EXT_FLAG_OPAQUE_FD};
  ze_external_semaphore_ext_handle_t handle = nullptr;
  const absl::Status status =
      ACCEL_ZE(zeDeviceImportExternalSemaphoreExt, gpu_.handle, &desc, &handle);
  const ClosesImportedFd closes = gpu_.driver.closes_imported_fd;
  if (closes == ClosesImportedFd::kNever ||
      (closes == ClosesImportedFd::kOnSuccess && !status.ok())) {
    close(file.fd);
  }
  ACCEL_RETURN_IF_ERROR(status);
  return Import(handle, ze.zeDeviceReleaseExternalSemaphoreExt);
}

}  // namespace accel::level_zero
