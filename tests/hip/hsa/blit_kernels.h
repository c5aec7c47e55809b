// Emulates the kernels that HIP 6.3 uses for fills and copies.

#ifndef TESTS_HIP_HSA_BLIT_KERNELS_H_
#define TESTS_HIP_HSA_BLIT_KERNELS_H_

#include <span>
#include <string_view>

namespace accel::fake_gpu {

bool IsBlitKernel(std::string_view name);

void RunBlitKernel(std::string_view name,
                   std::span<const void* const> arguments);

}  // namespace accel::fake_gpu

#endif  // TESTS_HIP_HSA_BLIT_KERNELS_H_
