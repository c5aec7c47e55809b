#include "accel/runtime/module/launch.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "absl/base/attributes.h"
#include "absl/base/optimization.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/plugin.h"
#include "accel/runtime/access_policy/access_policy.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/module/kernel.h"
#include "accel/runtime/module/launch_attributes.h"
#include "accel/runtime/module/occupancy.h"
#include "accel/runtime/module/pointer_arguments.h"
#include "accel/runtime/module/saved_arguments.h"
#include "accel/runtime/queue/command.h"
#include "accel/runtime/queue/stream.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

// More than any driver takes; it bounds images that record no parameters.
constexpr size_t kMaxArgumentBytes = size_t{32} << 10;

ABSL_ATTRIBUTE_ALWAYS_INLINE inline absl::Status CheckDimension(
    const accel_device_properties& limits, const accel_launch_config& config,
    char axis, uint32_t accel_dim3::* dimension) {
  const uint32_t grid = config.grid.*dimension;
  const uint32_t block = config.block.*dimension;
  if (ABSL_PREDICT_FALSE(grid > limits.max_grid.*dimension)) {
    return MakeError(ACCEL_INVALID_ARGUMENT, "grid.%c is %d, outside 0 to %d",
                     axis, grid, limits.max_grid.*dimension);
  }
  // Subtracting 1 makes 0 too large as well.
  if (ABSL_PREDICT_FALSE(block - 1 >= limits.max_block.*dimension)) {
    return MakeError(ACCEL_INVALID_ARGUMENT, "block.%c is %d, outside 1 to %d",
                     axis, block, limits.max_block.*dimension);
  }
  if (ABSL_PREDICT_FALSE(uint64_t{grid} * block > limits.max_grid_threads)) {
    return MakeError(
        ACCEL_INVALID_ARGUMENT,
        "grid.%c %d times block.%c %d is more than the limit of %d "
        "threads",
        axis, grid, axis, block, limits.max_grid_threads);
  }
  return absl::OkStatus();
}

ABSL_ATTRIBUTE_ALWAYS_INLINE inline absl::Status CheckConfig(
    const Device& device, const Kernel& kernel,
    const accel_launch_config& config) {
  const auto [x, y, z] = config.grid;
  if (ABSL_PREDICT_FALSE(z == 0) && (x != 0 || y == 0)) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "grid.z is 0 in {%d, %d, 0}, as if an initializer had "
                     "omitted it; set unused dimensions to 1, or pass "
                     "{0, 1, 1} for an empty grid",
                     x, y);
  }
  ACCEL_RETURN_IF_ERROR(
      CheckDimension(device.properties(), config, 'x', &accel_dim3::x));
  ACCEL_RETURN_IF_ERROR(
      CheckDimension(device.properties(), config, 'y', &accel_dim3::y));
  ACCEL_RETURN_IF_ERROR(
      CheckDimension(device.properties(), config, 'z', &accel_dim3::z));
  const uint64_t threads =
      uint64_t{config.block.x} * config.block.y * config.block.z;
  if (ABSL_PREDICT_FALSE(threads > kernel.info.max_block_threads)) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "block has %d threads; %s takes at most %d", threads,
                     kernel.name.c_str(), kernel.info.max_block_threads);
  }
  if (ABSL_PREDICT_FALSE(config.shared_memory >
                         kernel.info.max_dynamic_shared_memory)) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "shared_memory is %d bytes; %s takes at most %d",
                     config.shared_memory, kernel.name.c_str(),
                     kernel.info.max_dynamic_shared_memory);
  }
  return absl::OkStatus();
}

absl::Status MakeNullArgumentError(size_t index) {
  return MakeError(ACCEL_INVALID_ARGUMENT, "values[%d] of args is null", index);
}

ABSL_ATTRIBUTE_NOINLINE absl::Status CheckUnknownArguments(
    const accel_launch_args& args) {
  size_t remaining_bytes = kMaxArgumentBytes;
  for (size_t i = 0; i < args.count; remaining_bytes -= args.sizes[i++]) {
    if (args.values[i] == nullptr) return MakeNullArgumentError(i);
    if (args.sizes[i] > remaining_bytes) {
      return MakeError(ACCEL_INVALID_ARGUMENT,
                       "argument %d makes the arguments exceed %d bytes", i,
                       kMaxArgumentBytes);
    }
  }
  return absl::OkStatus();
}

ABSL_ATTRIBUTE_ALWAYS_INLINE inline absl::Status CheckArguments(
    const Kernel& kernel, const accel_launch_args& args) {
  const accel_kernel_info& info = kernel.info;
  if (ABSL_PREDICT_FALSE(info.parameters_are_known &&
                         args.count != info.parameter_count)) {
    return MakeError(ACCEL_INVALID_ARGUMENT, "%s takes %d arguments, not %d",
                     kernel.name.c_str(), info.parameter_count, args.count);
  }
  if (ABSL_PREDICT_FALSE(args.count != 0 && (!args.values || !args.sizes))) {
    return absl::InvalidArgumentError("values or sizes of args is null");
  }
  if (ABSL_PREDICT_FALSE(!info.parameters_are_known)) {
    return CheckUnknownArguments(args);
  }
  for (size_t i = 0; i < args.count; ++i) {
    if (ABSL_PREDICT_FALSE(args.values[i] == nullptr)) {
      return MakeNullArgumentError(i);
    }
    if (ABSL_PREDICT_FALSE(args.sizes[i] != info.parameter_sizes[i])) {
      return MakeError(ACCEL_INVALID_ARGUMENT,
                       "argument %d has %d bytes, and %s takes %d there", i,
                       args.sizes[i], kernel.name.c_str(),
                       info.parameter_sizes[i]);
    }
  }
  return absl::OkStatus();
}

ABSL_ATTRIBUTE_ALWAYS_INLINE inline absl::Status CheckLaunchInline(
    const Device& device, const Kernel& kernel,
    const accel_launch_config& config, const accel_launch_args& args) {
  if (ABSL_PREDICT_FALSE(kernel.device != &device)) {
    return MakeError(ACCEL_INVALID_ARGUMENT, "%s was loaded on %s, not on %s",
                     kernel.name.c_str(), kernel.device->id().c_str(),
                     device.id().c_str());
  }
  ACCEL_RETURN_IF_ERROR(CheckConfig(device, kernel, config));
  return CheckArguments(kernel, args);
}

class LaunchCommand final : public Command {
 public:
  LaunchCommand(const StreamWindows& windows,
                std::shared_ptr<const Kernel> kernel,
                const accel_launch_config& config, SavedArguments arguments,
                const accel_access_policy_window& window,
                const LaunchAttributes& attributes)
      : Command({.host_bytes = arguments.bytes(), .may_use_any_memory = true}),
        windows_(windows),
        kernel_(std::move(kernel)),
        config_(config),
        arguments_(std::move(arguments)),
        window_(window),
        attributes_(attributes) {}

  absl::StatusOr<Progress> Advance(StreamLock& stream) override {
    return ToProgress(SubmitCheckedLaunch(stream, windows_, kernel_->native,
                                          config_, arguments_.get(), window_,
                                          attributes_));
  }
  std::string Describe() const override {
    return "a launch of " + kernel_->name;
  }

 private:
  const StreamWindows& windows_;
  const std::shared_ptr<const Kernel> kernel_;
  const accel_launch_config config_;
  const SavedArguments arguments_;
  const accel_access_policy_window window_;
  const LaunchAttributes attributes_;
};

}  // namespace

absl::StatusOr<LaunchAttributes> CheckLaunch(
    const Device& device, const Kernel& kernel,
    const accel_launch_config& config, const accel_launch_args& args,
    const accel_launch_attributes* attributes) {
  ACCEL_RETURN_IF_ERROR(CheckLaunchInline(device, kernel, config, args));
  return CheckLaunchAttributes(kernel, config, attributes);
}

absl::StatusOr<accel_occupancy> GetOccupancy(
    const Kernel& kernel, accel_launch_config config,
    const accel_launch_attributes* attributes) {
  config.grid = {};
  ACCEL_RETURN_IF_ERROR(CheckConfig(*kernel.device, kernel, config));
  ACCEL_ASSIGN_OR_RETURN(const accel_launch_attributes known,
                         ReadLaunchAttributes(kernel, attributes));
  return QueryOccupancy(kernel, config, {.cluster = known.cluster});
}

absl::Status SubmitLaunch(StreamLock& stream, const Kernel& kernel,
                          const accel_launch_config& config,
                          const accel_launch_args& args) {
  ACCEL_RETURN_IF_ERROR(
      CheckLaunchInline(stream.device(), kernel, config, args));
  ACCEL_RETURN_IF_ERROR(kernel.CheckAllowsPlainLaunch());
  if (ABSL_PREDICT_FALSE(IsEmptyLaunch(config))) return absl::OkStatus();
  ACCEL_RETURN_IF_ERROR(TrackPointerArguments(stream, args));
  return stream.Submit(&accel_plugin::launch, kernel.native, &config, &args);
}

absl::StatusOr<accel_access_policy_window> EnqueueLaunch(
    StreamLock& stream, StreamWindows& windows,
    std::shared_ptr<const Kernel> kernel, const accel_launch_config& config,
    const accel_launch_args& args, accel_access_policy_window window,
    const accel_launch_attributes* attributes) {
  ACCEL_ASSIGN_OR_RETURN(
      const LaunchAttributes effective,
      CheckLaunch(stream.device(), *kernel, config, args, attributes));
  ACCEL_ASSIGN_OR_RETURN(
      window, CheckLaunchWindow(stream.device(), window, stream.extents()));
  if (IsEmptyLaunch(config)) return accel_access_policy_window();
  ACCEL_RETURN_IF_ERROR(TrackPointerArguments(stream, args));
  if (stream.submits_directly()) {
    window = windows.ClaimForLaunch(stream, window);
    ACCEL_RETURN_IF_ERROR(SubmitCheckedLaunch(stream, windows, kernel->native,
                                              config, args, window, effective));
    return window;
  }
  SavedArguments saved(args);
  // Before the claim, which a rejection would leak.
  if (!stream.deferred().has_failed()) {
    ACCEL_RETURN_IF_ERROR(stream.CheckQueueCapacity(saved.bytes()));
  }
  window = windows.ClaimForLaunch(stream, window);
  ACCEL_RETURN_IF_ERROR(stream.Enqueue(
      std::make_unique<LaunchCommand>(windows, std::move(kernel), config,
                                      std::move(saved), window, effective)));
  return window;
}

absl::Status SubmitCheckedLaunch(StreamLock& stream,
                                 const StreamWindows& windows,
                                 accel_native_kernel kernel,
                                 const accel_launch_config& config,
                                 const accel_launch_args& args,
                                 const accel_access_policy_window& window,
                                 const LaunchAttributes& attributes) {
  return windows.SubmitInWindow(stream, window, [&] {
    if (attributes.has_value()) {
      return stream.Submit(&accel_plugin::launch_with_attributes, kernel,
                           &config, &args, &*attributes);
    }
    return stream.Submit(&accel_plugin::launch, kernel, &config, &args);
  });
}

}  // namespace accel::core
