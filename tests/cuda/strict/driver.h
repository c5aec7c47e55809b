// A fake CUDA driver that enforces the rules documented in cuda.h. Where the
// real driver would crash, block or have undefined behavior, it aborts and
// prints the rule. It also requires an object's context to be current, which
// real drivers waive for some calls.
//
//   FAKE_GPU_CUDA_VERSION  such as 12040 for 12.4; 13000 by default
//   FAKE_GPU_REJECTS_CUBINS  if set, every cubin is too new for the driver
//
// tests/fake_gpu/machine.h describes the GPUs. `cuFakeProbe()` returns the
// DriverProbe.

#ifndef TESTS_CUDA_STRICT_DRIVER_H_
#define TESTS_CUDA_STRICT_DRIVER_H_

#include <cuda.h>

#include <bit>
#include <cstddef>

#include "accel/types.h"
#include "tests/fake_gpu/driver/call.h"
#include "tests/fake_gpu/driver/commands.h"
#include "tests/fake_gpu/driver/handles.h"
#include "tests/fake_gpu/driver/result.h"
#include "tests/fake_gpu/driver/stream.h"
#include "tests/fake_gpu/machine.h"

// The prologue of an entry point that takes `handle`, a stream of the current
// context.
#define BEGIN_STREAM_CALL(handle)                           \
  BEGIN_CONTEXT_CALL();                                     \
  if (&GetStream(handle)->context() != GetCurrentContext()) \
  return kInvalidHandle

namespace accel::fake_gpu {

inline constexpr size_t kMappingGranularity = size_t{2} << 20;
inline constexpr size_t kDefaultSharedMemory = size_t{48} << 10;
inline constexpr size_t kMaxPitch = (size_t{1} << 31) - 1;
inline constexpr size_t kMaxWindowSize = size_t{128} << 20;
inline constexpr size_t kMaxPersistingSize = size_t{30} << 20;

int GetDriverVersion();

// Returns the compute capability of `device`, such as 90.
int GetComputeCapability(int device);

inline void* ToPointer(CUdeviceptr address) {
  return std::bit_cast<void*>(address);
}

// These add CUDA's rules to the commands of commands.h. They return null for
// invalid arguments.
Command MakeFill(const accel_memset_desc& desc);
Command MakeCopy(const Rows& dst, const Rows& src);
Command MakeKernelLaunch(CUfunction handle, const accel_launch_config& config,
                         void** arguments, bool cooperative = false);

// Checks that a launch of `handle` with `config` allows `attributes`.
Result CheckLaunchAttributes(CUfunction handle,
                             const accel_launch_config& config,
                             const accel_launch_attributes& attributes);

// `copy` is a CUDA_MEMCPY2D, or a CUDA_MEMCPY3D of one slice.
Command MakePitchedCopy(const auto& copy) {
  Require(copy.srcMemoryType == CU_MEMORYTYPE_UNIFIED &&
              copy.dstMemoryType == CU_MEMORYTYPE_UNIFIED,
          "the fake driver copies only unified addresses");
  const auto get_rows = [&](CUdeviceptr start, size_t pitch) -> Rows {
    return {ToPointer(start), copy.WidthInBytes, copy.Height,
            pitch == 0 ? copy.WidthInBytes : pitch};
  };
  if (copy.dstPitch > kMaxPitch || copy.srcPitch > kMaxPitch) return nullptr;
  return MakeCopy(get_rows(copy.dstDevice, copy.dstPitch),
                  get_rows(copy.srcDevice, copy.srcPitch));
}

// If `command` is null, returns kInvalidValue and invalidates any capture.
inline Result Submit(CUstream stream, const Command& command) {
  if (command != nullptr) return GetStream(stream)->Submit(command);
  InvalidateCapture(*GetStream(stream));
  return kInvalidValue;
}

// Checks an attribute of a stream or of a kernel node.
Result CheckWindow(CUlaunchAttributeID id, const CUlaunchAttributeValue& value);

}  // namespace accel::fake_gpu

#endif  // TESTS_CUDA_STRICT_DRIVER_H_
