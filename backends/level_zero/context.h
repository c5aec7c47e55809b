// The state that the open devices of one driver share.

#ifndef BACKENDS_LEVEL_ZERO_CONTEXT_H_
#define BACKENDS_LEVEL_ZERO_CONTEXT_H_

#include <memory>
#include <utility>

#include "absl/status/statusor.h"
#include "accel/support/status.h"
#include "backends/level_zero/event_pool.h"
#include "backends/level_zero/host_mappings.h"
#include "backends/level_zero/loader.h"

namespace accel::level_zero {

class Context {
 public:
  static absl::StatusOr<std::shared_ptr<Context>> Create(
      ze_driver_handle_t driver) {
    const ze_context_desc_t desc;
    ze_context_handle_t handle = nullptr;
    ACCEL_RETURN_IF_ERROR(ACCEL_ZE(zeContextCreate, driver, &desc, &handle));
    return std::make_shared<Context>(
        UniqueHandle<ze_context_handle_t>(handle, ze.zeContextDestroy));
  }

  // Wraps `handle`, which must outlive the result, without taking ownership.
  static std::shared_ptr<Context> Borrow(ze_context_handle_t handle) {
    return std::make_shared<Context>(UniqueHandle<ze_context_handle_t>(
        handle, [](ze_context_handle_t) { return ZE_RESULT_SUCCESS; }));
  }

  explicit Context(UniqueHandle<ze_context_handle_t> handle)
      : handle_(std::move(handle)) {}

  ze_context_handle_t handle() const { return handle_.get(); }
  EventPool& events() { return events_; }
  HostMappings& host_mappings() { return host_mappings_; }

 private:
  UniqueHandle<ze_context_handle_t> handle_;
  EventPool events_{handle()};
  HostMappings host_mappings_{handle()};
};

}  // namespace accel::level_zero

#endif  // BACKENDS_LEVEL_ZERO_CONTEXT_H_
