// Enumerates the GPUs of every Level Zero driver, or explains why there is
// none.

#include "backends/common/backend.h"

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "accel/support/mutex.h"
#include "accel/support/status.h"
#include "accel/types.h"
#include "backends/common/vendor_library.h"
#include "backends/level_zero/context.h"
#include "backends/level_zero/device.h"
#include "backends/level_zero/driver.h"
#include "backends/level_zero/gpu.h"
#include "backends/level_zero/loader.h"

namespace accel::level_zero {
namespace {

using backend::DiscoveryResult;

constexpr const char* kVisibilityVariables[] = {
    "ZE_AFFINITY_MASK", "ZE_FLAT_DEVICE_HIERARCHY", "ZE_ENABLE_ALT_DRIVERS"};

// Adds the visibility variables to `reason` and `remedy`: a driver whose GPUs
// are all hidden fails to initialize, like a missing one.
DiscoveryResult ExplainNoGpu(std::string reason, std::string remedy) {
  const std::string variables =
      backend::DescribeVariables(kVisibilityVariables);
  if (!variables.empty()) {
    absl::StrAppend(&reason, ", with ", variables);
    remedy = absl::StrCat("unset or correct ", variables, "; or ", remedy);
  }
  return {.reason = std::move(reason), .remedy = std::move(remedy)};
}

class Backend final : public backend::Backend {
 public:
  DiscoveryResult Start() override {
    if (const absl::Status status = OpenLoader(); !status.ok()) {
      return {.reason = std::string(status.message()),
              .remedy =
                  "install the Level Zero loader (libze1 or level-zero), or "
                  "name it in ACCEL_LEVEL_ZERO_LIBRARY"};
    }
    const auto drivers = StartDrivers();
    if (!drivers.ok()) {
      return ExplainNoGpu(
          absl::StrCat("no driver found a GPU (", drivers.status().message(),
                       ")"),
          "install Intel's GPU driver (libze-intel-gpu1), and check that you "
          "may open /dev/dri/renderD*");
    }

    absl::Status first_error;
    for (ze_driver_handle_t driver : *drivers) {
      first_error.Update(AddDriverGpus(driver));
    }
    DiscoveryResult discovery = {.driver_version =
                                     absl::StrJoin(versions_, ", ")};
    for (const Gpu& gpu : gpus_) discovery.devices.push_back(gpu.description);
    if (!gpus_.empty()) return discovery;
    if (first_error.ok()) {
      return ExplainNoGpu(
          "no driver lists a GPU",
          "install Intel's GPU driver (libze-intel-gpu1); if another library "
          "calls zeInit for NPUs only, list accel's devices before it does");
    }
    discovery.reason = first_error.message();
    discovery.remedy = "update Intel's GPU driver (libze-intel-gpu1)";
    return discovery;
  }

  absl::StatusOr<std::unique_ptr<backend::Device>> OpenDevice(
      uint32_t index) override {
    const Gpu& gpu = gpus_[index];
    const core::MutexLock lock(mutex_);
    std::weak_ptr<Context>& shared_context =
        contexts_[gpu.description.traits.driver];
    std::shared_ptr<Context> context = shared_context.lock();
    if (context == nullptr) {
      ACCEL_ASSIGN_OR_RETURN(context, Context::Create(gpu.driver.handle));
      shared_context = context;
    }
    return CreateDevice(gpus_, index, std::move(context));
  }

  // `context` is not validated: Level Zero cannot report its driver or devices.
  absl::StatusOr<std::unique_ptr<backend::Device>> BorrowContext(
      uint32_t index, void* context) override {
    return CreateDevice(
        gpus_, index,
        Context::Borrow(static_cast<ze_context_handle_t>(context)));
  }

 private:
  // Adds the usable GPUs of the driver `handle`, and returns the first error.
  absl::Status AddDriverGpus(ze_driver_handle_t handle) {
    ACCEL_ASSIGN_OR_RETURN(const auto devices, ListGpus(handle));
    if (devices.empty()) return absl::OkStatus();
    ACCEL_ASSIGN_OR_RETURN(const Driver driver, QueryDriver(handle));
    versions_.push_back(driver.version);
    if (driver.api < kMinApiVersion) {
      return MakeError(
          ACCEL_UNAVAILABLE,
          "driver too old: it is %s, and accel needs Level Zero %s",
          driver.version, FormatApiVersion(kMinApiVersion));
    }
    const uint32_t driver_index = driver_count_++;
    absl::Status first_error;
    for (ze_device_handle_t device : devices) {
      absl::StatusOr<Gpu> gpu = QueryGpu(driver, device);
      first_error.Update(Annotate(gpu.status(), "a GPU is unusable"));
      if (!gpu.ok()) continue;
      gpu->description.traits.driver = driver_index;
      gpus_.push_back(*std::move(gpu));
    }
    return first_error;
  }

  std::vector<Gpu> gpus_;
  std::vector<std::string> versions_;
  uint32_t driver_count_ = 0;
  core::Mutex mutex_;
  // By driver index. A context is alive while any device of its driver is open.
  std::map<uint32_t, std::weak_ptr<Context>> contexts_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace
}  // namespace accel::level_zero

std::unique_ptr<accel::backend::Backend> accel::backend::CreateBackend() {
  return std::make_unique<level_zero::Backend>();
}
