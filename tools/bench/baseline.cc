#include "tools/bench/baseline.h"

#include <dlfcn.h>

#include <cstddef>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "accel/accel.hpp"
#include "tools/or_throw.h"

namespace accel::bench {
namespace {

class HostBaseline final : public Baseline {
 public:
  std::string name() const override { return "memset and memcpy"; }

  Job Fill(const MemsetDesc& desc) override {
    return [desc] {
      auto* const dst = static_cast<std::byte*>(desc.dst);
      for (size_t z = 0; z < desc.depth; ++z) {
        for (size_t y = 0; y < desc.height; ++y) {
          std::memset(dst + z * desc.slice_pitch + y * desc.pitch,
                      static_cast<int>(desc.value),
                      desc.width * desc.element_size);
        }
      }
    };
  }

  Job Copy(const CopyDesc& desc) override {
    return [desc] {
      auto* const dst = static_cast<std::byte*>(desc.dst);
      const auto* const src = static_cast<const std::byte*>(desc.src);
      for (size_t z = 0; z < desc.depth; ++z) {
        for (size_t y = 0; y < desc.height; ++y) {
          std::memcpy(dst + z * desc.dst_slice_pitch + y * desc.dst_pitch,
                      src + z * desc.src_slice_pitch + y * desc.src_pitch,
                      desc.width);
        }
      }
    };
  }
};

}  // namespace

backend::VendorLibrary OpenLoadedLibrary(const char* override_variable,
                                         std::vector<std::string> sonames) {
  std::erase_if(sonames, [](const std::string& name) {
    return dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD) == nullptr;
  });
  return OrThrow(backend::VendorLibrary::Open(override_variable, sonames));
}

std::unique_ptr<Baseline> MakeBaseline(const DeviceInfo& device) {
  if (device.backend == "cpu") return std::make_unique<HostBaseline>();
  if (device.backend == "cuda") return MakeCudaBaseline(device);
  if (device.backend == "hip") return MakeHipBaseline(device);
  if (device.backend == "level_zero") return MakeLevelZeroBaseline(device);
  return std::make_unique<Baseline>();
}

}  // namespace accel::bench
