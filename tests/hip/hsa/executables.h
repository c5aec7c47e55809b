// Loaded code objects.

#ifndef TESTS_HIP_HSA_EXECUTABLES_H_
#define TESTS_HIP_HSA_EXECUTABLES_H_

#include "accel/plugin.h"
#include "hsa/hsa.h"

namespace accel::fake_gpu {

// Runs `dispatch` to completion on `stream`, an idle stream of GetHostDevice().
void RunKernel(const hsa_kernel_dispatch_packet_t& dispatch,
               accel_native_stream stream);

}  // namespace accel::fake_gpu

#endif  // TESTS_HIP_HSA_EXECUTABLES_H_
