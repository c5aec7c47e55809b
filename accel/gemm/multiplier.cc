#include "accel/gemm/multiplier.h"

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <tuple>

#include "absl/status/statusor.h"
#include "accel/gemm.hpp"
#include "accel/gemm/errors.h"
#include "accel/gemm/memory_checks.h"
#include "accel/gemm/problem.h"
#include "accel/gemm/vendor_blas.h"
#include "accel/support/environment.h"
#include "accel/support/mutex.h"

namespace accel::gemm {
namespace {

// Returns another handle for `device`, whose own the caller may destroy.
Device ReopenDevice(accel_device device) {
  const accel_device_info* info = nullptr;
  NativeHandles native;
  CheckRuntimeCall(accel_device_get_info(device, &info));
  CheckRuntimeCall(accel_device_get_native(device, &native));
  const std::string id = DeviceInfo(*info).id();
  return native.context != nullptr ? BorrowDevice(id, native.context)
                                   : OpenDevice(id);
}

bool IsBuiltinOnly(const GemmOptions& options) {
  const absl::StatusOr<uint64_t> variable =
      GetEnvironmentNumber("ACCEL_GEMM_BUILTIN_ONLY", 0, 0, 1);
  CheckStatus(variable.status());
  return options.builtin_only || *variable != 0;
}

// The `user_data` of a native call.
struct VendorCall {
  static Code Run(void* user_data, Code status, const NativeHandles* native,
                  const char** message) {
    if (status != Code::kOk) return status;
    const auto& call = *static_cast<const VendorCall*>(user_data);
    return internal::Catch(
        [&] {
          call.vendor->Multiply(call.problem, *native, call.workspace.get());
        },
        message);
  }

  static void Release(void* user_data) {
    delete static_cast<VendorCall*>(user_data);
  }

  static Code RunAndRelease(void* user_data, Code status,
                            const NativeHandles* native, const char** message) {
    const Code code = Run(user_data, status, native, message);
    Release(user_data);
    return code;
  }

  std::shared_ptr<VendorBlas> vendor;
  Problem problem;
  std::shared_ptr<const Buffer> workspace = nullptr;
};

}  // namespace

Multiplier::Multiplier(accel_device device, const GemmOptions& options)
    : device_(ReopenDevice(device)),
      stream_(device_.CreateStream()),
      kernels_(device_, stream_),
      vendor_(IsBuiltinOnly(options) ? nullptr : OpenVendorBlas(device_)) {}

const char* Multiplier::GetVendorLibrary() const {
  return vendor_ == nullptr ? "" : vendor_->name().c_str();
}

void Multiplier::Enqueue(accel_stream stream, const GemmDesc& desc) const {
  const Problem problem = MakeProblem(desc);
  // An empty launch checks the handle and its device.
  kernels_.Enqueue(stream, {});
  CheckMemory(device_, stream, problem);
  CheckNoOverlap(desc);
  if (!UsesVendor(problem)) return kernels_.Enqueue(stream, problem);

  auto call = std::make_unique<VendorCall>(vendor_, problem);
  CheckRuntimeCall(accel_stream_enqueue_native(
      stream, VendorCall::RunAndRelease, call.get()));
  std::ignore = call.release();
}

size_t Multiplier::Record(accel_command_list list, const GemmDesc& desc) {
  const Problem problem = MakeProblem(desc);
  CheckMemory(device_, stream_.handle(), problem);
  CheckNoOverlap(desc);
  if (!UsesVendor(problem)) return kernels_.Record(list, problem);

  auto call =
      std::make_unique<VendorCall>(vendor_, problem, GetWorkspace(list));
  // Only a launch checks the device of `list`. An empty one becomes no node.
  kernels_.Record(list, {});
  const Footprint footprint(problem);
  const accel_native_call native = {.function = VendorCall::Run,
                                    .release = VendorCall::Release,
                                    .user_data = call.get(),
                                    .footprint = footprint.get(),
                                    .capture = call->workspace != nullptr};
  size_t command = 0;
  CheckRuntimeCall(accel_command_list_enqueue_native(list, &native, &command));
  std::ignore = call.release();
  return command;
}

std::shared_ptr<const Buffer> Multiplier::GetWorkspace(
    accel_command_list list) {
  const size_t size = vendor_->GetCaptureWorkspaceSize();
  if (size == 0) return nullptr;
  const core::MutexLock lock(mutex_);
  std::erase_if(workspaces_,
                [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<const Buffer> workspace = workspaces_[list].lock();
  if (workspace == nullptr) {
    workspace = std::make_shared<Buffer>(device_.Allocate(size));
    workspaces_[list] = workspace;
  }
  return workspace;
}

}  // namespace accel::gemm
