// Fills, copies and launches, with the checks that both vendors need.

#ifndef TESTS_FAKE_GPU_DRIVER_COMMANDS_H_
#define TESTS_FAKE_GPU_DRIVER_COMMANDS_H_

#include <cstddef>
#include <memory>

#include "accel/types.h"
#include "tests/fake_gpu/driver/result.h"
#include "tests/fake_gpu/driver/stream.h"
#include "tests/fake_gpu/host_module.h"

namespace accel::fake_gpu {

// The bytes that a command reads or writes. `width` and `pitch` are in bytes.
struct Rows {
  // From the first byte to the end of the last row.
  size_t GetExtent() const { return (height - 1) * pitch + width; }

  const void* start;
  size_t width;
  size_t height = 1;
  size_t pitch = width;
};

// `desc` has one slice. Its pitch is ignored if it has one row.
Rows GetRows(const accel_memset_desc& desc);

// Both return kInvalidValue unless the rows lie within one allocation, or
// within adjacent mappings. The stream's device must have access.
Result RunFill(accel_memset_desc desc, Stream& stream);
Result RunCopy(const Rows& dst, const Rows& src, Stream& stream);

// Copies `size` bytes of pageable memory, which it has read when it returns.
Result RunPageableUpload(void* dst, const void* src, size_t size,
                         Stream& stream);

// Returns a launch of `kernel`, a kernel of `module`, with copies of the values
// that `arguments` point to.
Command MakeLaunch(std::weak_ptr<void> module, const HostKernel& kernel,
                   const accel_launch_config& config, void** arguments,
                   bool cooperative);

}  // namespace accel::fake_gpu

#endif  // TESTS_FAKE_GPU_DRIVER_COMMANDS_H_
