// External semaphores. The file descriptor refers to a file whose first eight
// bytes are the value, instead of a kernel object.

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>

#include "tests/level_zero/driver/engine.h"
#include "tests/level_zero/driver/state.h"

namespace accel::level_zero::fake_driver {
namespace {

constexpr uint32_t kOpaqueFd = 1 << 0;
constexpr uint32_t kTimelineFd = 1 << 7;

struct Semaphore : Object {
  void Wait(uint64_t target) {
    // As in the real driver, this is never reset.
    while (!satisfied) {
      satisfied = is_timeline ? *value >= target : value->exchange(0) != 0;
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
  }

  std::atomic<uint64_t>* value = nullptr;
  bool is_timeline = false;
  std::atomic<bool> satisfied = false;
};

void* MapValue(int fd) {
  struct stat file = {};
  if (fstat(fd, &file) != 0 || file.st_size < 8) return MAP_FAILED;
  return mmap(nullptr, 8, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

}  // namespace

ze_result_t zeDeviceImportExternalSemaphoreExt(
    ze_device_handle_t, const ze_external_semaphore_ext_desc_t* desc,
    ze_external_semaphore_ext_handle_t* created) {
  RequireType(*desc, 0x20022);
  if (desc->pNext == nullptr) return ZE_RESULT_ERROR_INVALID_ARGUMENT;
  const auto& file =
      *static_cast<const ze_external_semaphore_fd_ext_desc_t*>(desc->pNext);
  RequireType(file, 0x20024);
  if (desc->flags != kOpaqueFd && desc->flags != kTimelineFd) {
    return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
  }
  void* value = MapValue(file.fd);
  if (GetDriverProfile().release >= (value == MAP_FAILED ? 2609 : 2605)) {
    close(file.fd);
  }
  if (value == MAP_FAILED) return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
  Semaphore& semaphore = Create<Semaphore>(created);
  semaphore.value = static_cast<std::atomic<uint64_t>*>(value);
  semaphore.is_timeline = desc->flags == kTimelineFd;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceReleaseExternalSemaphoreExt(
    ze_external_semaphore_ext_handle_t semaphore) {
  void* value = Get<Semaphore>(semaphore).value;
  Destroy(semaphore);
  munmap(value, 8);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListAppendWaitExternalSemaphoreExt(
    ze_command_list_handle_t list, uint32_t semaphore_count,
    ze_external_semaphore_ext_handle_t* semaphores,
    ze_external_semaphore_wait_params_ext_t* params, ze_event_handle_t signal,
    uint32_t count, ze_event_handle_t* waits) {
  if (semaphore_count != 1) return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
  RequireType(*params, 0x20026);
  Semaphore* semaphore = &Get<Semaphore>(*semaphores);
  const auto wait = [=, value = params->value] { semaphore->Wait(value); };
  return Append(list, {wait, {semaphore}}, signal, {waits, count});
}

ze_result_t zeCommandListAppendSignalExternalSemaphoreExt(
    ze_command_list_handle_t list, uint32_t semaphore_count,
    ze_external_semaphore_ext_handle_t* semaphores,
    ze_external_semaphore_signal_params_ext_t* params, ze_event_handle_t signal,
    uint32_t count, ze_event_handle_t* waits) {
  if (semaphore_count != 1) return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
  RequireType(*params, 0x20025);
  Semaphore* semaphore = &Get<Semaphore>(*semaphores);
  const uint64_t value = semaphore->is_timeline ? params->value : 1;
  const auto store = [=] { *semaphore->value = value; };
  return Append(list, {store, {semaphore}}, signal, {waits, count});
}

}  // namespace accel::level_zero::fake_driver
