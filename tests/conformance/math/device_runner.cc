// Runs kernels on the device that ACCEL_DEVICE names. ACCEL_TEST_FLAGS adds
// build flags: "-include vector" makes Clang compile for an NVIDIA GPU.

#include <gtest/gtest.h>

#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "accel/accel.hpp"
#include "tests/conformance/kernels/device_array.h"
#include "tests/conformance/math/runner.h"

namespace accel::kernel_tests {

bool RunKernel(const KernelRun& run, std::vector<uint64_t>& words) {
  const Queue queue;
  const char* const extra_flags = std::getenv("ACCEL_TEST_FLAGS");
  const std::string flags =
      run.flag + " " + (extra_flags == nullptr ? "" : extra_flags);
  Module module;
  try {
    module =
        queue.device.LoadModule({.image = run.source, .build_flags = flags});
  } catch (const Error& error) {
    const std::string_view message = error.what();
    if (!message.contains("Double type is not supported")) throw;
    [] { GTEST_SKIP() << "the device has no double precision"; }();
    return false;
  }
  const DeviceArray<uint64_t> array(queue, words);
  queue.stream.Launch(
      module.GetKernel("test"),
      {.grid = {run.column_count, run.row_count}, .block = {kBlockSize}},
      array.data());
  words = array.Read();
  return true;
}

}  // namespace accel::kernel_tests
