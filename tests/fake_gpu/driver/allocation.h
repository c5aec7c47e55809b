// Allocations of the current device, and virtual memory.

#ifndef TESTS_FAKE_GPU_DRIVER_ALLOCATION_H_
#define TESTS_FAKE_GPU_DRIVER_ALLOCATION_H_

#include <bit>
#include <cstddef>

#include "accel/types.h"
#include "tests/fake_gpu/driver/context.h"
#include "tests/fake_gpu/driver/handles.h"
#include "tests/fake_gpu/driver/result.h"
#include "tests/fake_gpu/driver/stream.h"
#include "tests/fake_gpu/machine.h"
#include "tests/fake_gpu/memory.h"

namespace accel::fake_gpu {

inline Result GetMemoryInfo(size_t* free_bytes, size_t* total_bytes) {
  *free_bytes = Memory::Get().GetFreeBytes(GetCurrentDevice());
  *total_bytes = GetGpus()[GetCurrentDevice()].memory;
  return kSuccess;
}

// Sets `*output` to `create()`, a pointer or block id that is 0 on failure.
template <typename Output>
Result CreateOrFail(Output* output, const auto& create) {
  *output =
      ConsumeCreationBudget() ? std::bit_cast<Output>(create()) : Output{};
  return *output == Output{} ? kOutOfMemory : kSuccess;
}

template <typename Pointer>
Result Allocate(Pointer* data, accel_memory_kind kind, size_t size) {
  return CreateOrFail(data, [&] {
    return Memory::Get().Allocate(kind, GetCurrentDevice(), size);
  });
}

inline Result Free(void* data, accel_memory_kind kind) {
  const auto region = Memory::Get().Find(data);
  RETURN_IF_FAILED(Validate(region.has_value() && region->kind == kind));
  RETURN_IF_FAILED(SynchronizeDevice(region->device));
  return Validate(Memory::Get().Free(data));
}

inline Result RegisterHost(void* data, size_t size) {
  if (!ConsumeCreationBudget()) return kOutOfMemory;
  return Memory::Get().Register(data, size, GetCurrentDevice())
             ? kSuccess
             : kAlreadyRegistered;
}

inline Result UnregisterHost(void* data) {
  RETURN_IF_FAILED(SynchronizeDevice(GetCurrentDevice()));
  Require(Memory::Get().Unregister(data),
          "only a registration is unregistered: HIP releases any allocation");
  return kSuccess;
}

inline Result Unreserve(void* base) {
  Require(Memory::Get().Unreserve(base),
          "only a reservation with no mapping is freed: else it leaks");
  return kSuccess;
}

inline Result ReleaseBlock(Memory::BlockId block) {
  Require(Memory::Get().ReleaseBlock(block), "a handle is released once");
  return kSuccess;
}

// Stores a file descriptor at `output`.
inline Result ExportBlock(void* output, Memory::BlockId block) {
  int& fd = *static_cast<int*>(output);
  fd = Memory::Get().ExportBlock(block);
  return Validate(fd >= 0);
}

template <typename Handle>
Result ImportBlock(Handle* handle, int fd) {
  const Memory::BlockId block =
      Memory::Get().ImportBlock(GetCurrentDevice(), fd);
  *handle = std::bit_cast<Handle>(block);
  return Validate(block != 0);
}

}  // namespace accel::fake_gpu

#endif  // TESTS_FAKE_GPU_DRIVER_ALLOCATION_H_
