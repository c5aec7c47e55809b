#include "tests/fake_gpu/machine.h"

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "accel/support/environment.h"

namespace accel::fake_gpu {
namespace {

std::vector<Gpu> ReadGpus() {
  const size_t memory =
      CheckOk(GetEnvironmentNumber("FAKE_GPU_MEMORY_MIB", 2048, 1, 1 << 20))
      << 20;
  const bool is_apu =
      CheckOk(GetEnvironmentNumber("FAKE_GPU_APU", 0, 0, 1)) == 1;
  std::vector<Gpu> all;
  for (const std::string& target :
       GetEnvironmentList("FAKE_GPU_TARGETS", ',')) {
    all.push_back({.physical_index = static_cast<uint32_t>(all.size()),
                   .target = target,
                   .wave_size = target.starts_with("gfx9") ? 64U : 32U,
                   .memory = memory,
                   .is_apu = is_apu});
  }
  if (std::getenv(kVisibleDevicesVariable) == nullptr) return all;

  std::vector<Gpu> visible;
  for (const std::string& entry :
       GetEnvironmentList(kVisibleDevicesVariable, ',')) {
    size_t index = 0;
    if (!absl::SimpleAtoi(entry, &index) || index >= all.size()) break;
    visible.push_back(all[index]);
  }
  return visible;
}

}  // namespace

const std::vector<Gpu>& GetGpus() {
  static const auto* const gpus = new std::vector<Gpu>(ReadGpus());
  return *gpus;
}

backend::Device& GetHostDevice() {
  static backend::Backend* const cpu = backend::CreateBackend().release();
  static backend::Device* const device = [] {
    const backend::DiscoveryResult discovery = cpu->Start();
    Require(!discovery.devices.empty(), discovery.reason);
    return CheckOk(cpu->OpenDevice(0)).release();
  }();
  return *device;
}

void ReportViolation(std::string_view rule) {
  absl::FPrintF(stderr, "Violated rule: %s\n", rule);
  std::abort();
}

}  // namespace accel::fake_gpu
