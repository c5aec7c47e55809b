#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/accel.h"
#include "accel/runtime/api/entry.h"
#include "accel/runtime/sync/event.h"
#include "accel/runtime/sync/remote_counter.h"
#include "accel/runtime/sync/semaphore.h"
#include "accel/runtime/sync/shared_page.h"
#include "accel/runtime/sync/wait_many.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

using SharedSemaphore = std::shared_ptr<Semaphore>;

absl::StatusOr<SharedSemaphore> WrapRemoteCounter(
    absl::StatusOr<std::shared_ptr<RemoteCounter>> remote) {
  ACCEL_RETURN_IF_ERROR(remote.status());
  return CreateTimelineSemaphore(0, *std::move(remote));
}

absl::StatusOr<SharedSemaphore> OpenExported(int fd) {
  ACCEL_ASSIGN_OR_RETURN(std::unique_ptr<SharedPage> page,
                         SharedPage::Open(fd));
  if (page->kind() == ACCEL_SEMAPHORE_KEYED_MUTEX) {
    return OpenKeyedMutex(std::move(page));
  }
  return WrapRemoteCounter(MakeSharedCounter(std::move(page)));
}

absl::StatusOr<std::optional<size_t>> WaitForHandles(
    const accel_timeline_point* points, size_t count, size_t required_count,
    int64_t timeout_ns) {
  if (count != 0) ACCEL_RETURN_IF_ERROR(CheckNotNull(points, "points"));
  if (required_count > count) {
    return absl::InvalidArgumentError("count is 0; expected at least 1");
  }
  std::vector<TimelinePoint> resolved(count);
  for (size_t i = 0; i < count; ++i) {
    ACCEL_ASSIGN_OR_RETURN(const SharedSemaphore semaphore,
                           semaphores.Find(points[i].timeline));
    resolved[i] = {semaphore->timeline(), points[i].value};
    if (resolved[i].timeline == nullptr) {
      return MakeError(
          ACCEL_INVALID_ARGUMENT,
          "point %d is not on a timeline that the host can wait for", i);
    }
  }
  return WaitForTimelines(resolved, required_count,
                          NormalizeTimeout(timeout_ns));
}

}  // namespace

extern "C" {

accel_code accel_event_create(accel_device device, bool timed,
                              accel_event* event) {
  return EnterWith("CreateEvent", devices, device, [&](const auto& self) {
    return events.Insert(event,
                         [&] { return std::make_shared<Event>(self, timed); });
  });
}

accel_code accel_event_destroy(accel_event event) {
  return Destroy(events, event);
}

accel_code accel_event_query(accel_event event, bool* complete) {
  return EnterWith("IsComplete", events, event, [&](const auto& self) {
    return Output(complete, [&] { return self->IsComplete(); });
  });
}

accel_code accel_event_get_native(accel_event event, void** handle) {
  return EnterWith("GetNative", events, event, [&](const auto& self) {
    return Output(handle, [&] { return self->GetNative(); });
  });
}

accel_code accel_event_synchronize(accel_event event) {
  return EnterWith("Synchronize", events, event,
                   [](const auto& self) { return self->Synchronize(); });
}

accel_code accel_event_wait(accel_event event, int64_t timeout_ns,
                            bool* complete) {
  return EnterWith("Wait", events, event, [&](const auto& self) {
    return Output(complete,
                  [&] { return self->Wait(NormalizeTimeout(timeout_ns)); });
  });
}

accel_code accel_event_elapsed(accel_event start, accel_event end,
                               int64_t* nanoseconds) {
  return EnterWith(
      "ElapsedSince", events, end, [&](const auto& self) -> absl::Status {
        ACCEL_ASSIGN_OR_RETURN(const auto from, events.Find(start));
        return Output(nanoseconds,
                      [&] { return self->GetElapsedNanoseconds(*from); });
      });
}

accel_code accel_timeline_create(uint64_t value, accel_semaphore* semaphore) {
  return Enter("CreateTimeline", [&] {
    return semaphores.Insert(semaphore,
                             [&] { return CreateTimelineSemaphore(value); });
  });
}

accel_code accel_keyed_mutex_create(uint64_t key, accel_semaphore* semaphore) {
  return Enter("CreateKeyedMutex", [&] {
    return semaphores.Insert(semaphore, [&] { return CreateKeyedMutex(key); });
  });
}

accel_code accel_timeline_wrap(const accel_timeline_callbacks* callbacks,
                               accel_semaphore* semaphore) {
  return Enter("WrapTimeline", [&] {
    ACCEL_RETURN_IF_ERROR(CheckNotNull(callbacks, "callbacks"));
    return semaphores.Insert(semaphore, [&] {
      return WrapRemoteCounter(MakeCallbackCounter(*callbacks));
    });
  });
}

accel_code accel_timeline_from_fd(int fd, accel_semaphore* semaphore) {
  return Enter("TimelineFromFd", [&] {
    return semaphores.Insert(
        semaphore, [&] { return WrapRemoteCounter(MakeFdCounter(fd)); });
  });
}

accel_code accel_semaphore_export(accel_semaphore semaphore, int* fd) {
  return EnterWith("Export", semaphores, semaphore, [&](const auto& self) {
    return Output(fd, [&] { return self->Export(); });
  });
}

accel_code accel_semaphore_open(int fd, accel_semaphore* semaphore) {
  return Enter("OpenSemaphore", [&] {
    return semaphores.Insert(semaphore, [&] { return OpenExported(fd); });
  });
}

accel_code accel_timelines_wait_all(const accel_timeline_point* points,
                                    size_t count, int64_t timeout_ns,
                                    bool* reached) {
  return Enter("WaitAll", [&] {
    return Output(reached, [&]() -> absl::StatusOr<bool> {
      ACCEL_ASSIGN_OR_RETURN(const auto last,
                             WaitForHandles(points, count, count, timeout_ns));
      return last.has_value();
    });
  });
}

accel_code accel_timelines_wait_any(const accel_timeline_point* points,
                                    size_t count, int64_t timeout_ns,
                                    size_t* index) {
  return Enter("WaitAny", [&] {
    return Output(index, [&]() -> absl::StatusOr<size_t> {
      ACCEL_ASSIGN_OR_RETURN(const auto first,
                             WaitForHandles(points, count, 1, timeout_ns));
      return first.value_or(count);
    });
  });
}

accel_code accel_semaphore_import(accel_device device,
                                  accel_semaphore_kind kind, int fd,
                                  accel_semaphore* semaphore) {
  return EnterWith("ImportSemaphore", devices, device, [&](const auto& self) {
    return semaphores.Insert(semaphore,
                             [&] { return ImportSemaphore(self, kind, fd); });
  });
}

accel_code accel_semaphore_destroy(accel_semaphore semaphore) {
  return Destroy(semaphores, semaphore);
}

accel_code accel_semaphore_get_value(accel_semaphore semaphore,
                                     uint64_t* value) {
  return EnterWith("GetValue", semaphores, semaphore, [&](const auto& self) {
    return Output(value, [&] { return self->GetValue(); });
  });
}

accel_code accel_semaphore_signal(accel_semaphore semaphore, uint64_t value) {
  return EnterWith("Signal", semaphores, semaphore,
                   [&](const auto& self) { return self->Signal(value); });
}

accel_code accel_semaphore_wait(accel_semaphore semaphore, uint64_t value,
                                int64_t timeout_ns, bool* reached) {
  return EnterWith("Wait", semaphores, semaphore, [&](const auto& self) {
    return Output(reached, [&] {
      return self->Wait(value, NormalizeTimeout(timeout_ns));
    });
  });
}

}  // extern "C"
}  // namespace accel::core
