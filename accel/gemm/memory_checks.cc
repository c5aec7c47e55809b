#include "accel/gemm/memory_checks.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "accel/accel.hpp"
#include "accel/gemm/errors.h"
#include "accel/gemm/problem.h"

namespace accel::gemm {
namespace {

// Pageable memory has no known allocation, so this checks only for holes.
void CheckPagesAreMapped(const Operand& operand) {
  const auto address = reinterpret_cast<uintptr_t>(operand.data);
  const size_t offset = address % getpagesize();
  // With MS_ASYNC, msync() only validates the range.
  if (msync(reinterpret_cast<void*>(address - offset), offset + operand.size,
            MS_ASYNC) != 0 &&
      errno == ENOMEM) {
    ThrowError(Code::kOutOfRange,
               "%s spans %d bytes from %p, which include an unmapped page",
               operand.name, operand.size, operand.data);
  }
}

void CheckAllocation(const Device& device, const Operand& operand) {
  const PointerInfo info = QueryPointer(operand.data);
  if (info.kind == MemoryKind::kOrdinary) {
    if (device.info().kind == DeviceKind::kCpu) {
      return CheckPagesAreMapped(operand);
    }
    ThrowError(Code::kInvalidArgument,
               "%s.data (%p) is pageable or freed memory; expected memory that "
               "%s can access",
               operand.name, operand.data, device.info().id());
  }
  const Location location = device.location();
  if (info.kind == MemoryKind::kPinned
          ? info.location.backend != location.backend
          : info.location != location) {
    ThrowError(Code::kInvalidArgument,
               "%s.data (%p) is memory of another device than %s", operand.name,
               operand.data, device.info().id());
  }
  const size_t offset = static_cast<const std::byte*>(operand.data) -
                        static_cast<const std::byte*>(info.base);
  if (operand.size > info.size - offset) {
    ThrowError(Code::kOutOfRange,
               "%s spans %d bytes from offset %d of an allocation of %d bytes",
               operand.name, operand.size, offset, info.size);
  }
}

// Throws the runtime's last error as one about `operand`.
[[noreturn]] void ThrowOperandError(Code code, const Operand& operand) {
  std::string_view message = GetRuntimeError();
  for (const std::string_view parameter : {"dst: ", "reads[0]: "}) {
    if (message.starts_with(parameter)) message.remove_prefix(parameter.size());
  }
  ThrowError(code, "%s: %s", operand.name, message);
}

// Returns whether `device` can read `span`, by recording a command that does.
Code CheckReadable(const Device& device, MemorySpan span) {
  const accel_native_call call = {
      .function = [](void*, Code status, const NativeHandles*,
                     const char**) { return status; },
      .footprint = {.reads = &span, .read_count = 1}};
  return accel_command_list_enqueue_native(device.CreateCommandList().handle(),
                                           &call, nullptr);
}

}  // namespace

void CheckMemory(const Device& device, accel_stream stream,
                 const Problem& problem) {
  for (const Operand* operand : {&problem.a, &problem.b, &problem.c}) {
    if (operand->size == 0) continue;
    CheckAllocation(device, *operand);
    // A copy onto itself does nothing, but the runtime tracks its memory, and
    // checks it for holes, permissions and pauses.
    const CopyDesc copy = {
        .dst = operand->data, .src = operand->data, .width = operand->size};
    Code code = accel_stream_copy(stream, &copy);
    if (code == Code::kPermissionDenied && operand != &problem.c) {
      code = CheckReadable(device, operand->span());
    }
    if (code != Code::kOk) ThrowOperandError(code, *operand);
  }
}

}  // namespace accel::gemm
