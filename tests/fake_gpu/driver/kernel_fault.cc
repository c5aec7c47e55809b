#include "tests/fake_gpu/driver/kernel_fault.h"

#include <unistd.h>

#include <atomic>
#include <csignal>

#include "accel/support/environment.h"
#include "tests/fake_gpu/driver/vendor.h"
#include "tests/fake_gpu/machine.h"

namespace accel::fake_gpu {
namespace {

std::atomic<Context*> launching_context = nullptr;

// A kernel holds no lock, so this is not limited to async-signal-safe calls.
void HandleSegmentationFault(int) {
  OnKernelFault(*launching_context);
  while (true) pause();
}

}  // namespace

bool AreKernelFaultsCaught() {
  static const bool are_caught =
      CheckOk(GetEnvironmentNumber("FAKE_GPU_KERNEL_FAULTS", 0, 0, 1)) == 1;
  return are_caught;
}

void AttributeKernelFaultsTo(Context& context) {
  if (AreKernelFaultsCaught() &&
      launching_context.exchange(&context) == nullptr) {
    // NOLINTNEXTLINE(bugprone-signal-handler)
    std::signal(SIGSEGV, HandleSegmentationFault);
  }
}

}  // namespace accel::fake_gpu
