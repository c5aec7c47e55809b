#include "backends/cpu/kernels/faults.h"

#include <atomic>
#include <cstdint>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "accel/cpu_abi.h"
#include "accel/types.h"

namespace accel::cpu {
namespace {

constexpr uintptr_t kNullPageSize = 4096;

constinit std::atomic<accel_memory_span (*)(const void*)> buffer_finder =
    nullptr;

std::string DescribeFault(const accel_cpu_fault& fault) {
  if (fault.kind == ACCEL_CPU_FAULT_TRAP) return "trap";
  if (fault.kind == ACCEL_CPU_FAULT_ASSERTION) {
    return absl::StrCat("assertion `", fault.subject, "` failed");
  }
  return absl::StrFormat(
      "out-of-bounds %s of %d bytes at offset %d of %s, which has %d bytes,",
      fault.kind == ACCEL_CPU_FAULT_LOAD ? "load" : "store", fault.size,
      fault.offset, fault.subject, fault.object_size);
}

}  // namespace

absl::Status MakeFaultError(const accel_cpu_fault& fault,
                            std::span<const unsigned, 3> block_index) {
  return absl::InternalError(
      absl::StrFormat("%s%s: %s in thread (%s) of block (%s)", fault.location,
                      fault.line != 0 ? absl::StrCat(":", fault.line) : "",
                      DescribeFault(fault), absl::StrJoin(fault.thread, ", "),
                      absl::StrJoin(block_index, ", ")));
}

void SetBufferFinder(accel_memory_span (*find)(const void* pointer)) {
  buffer_finder = find;
}

accel_cpu_range FindBufferBounds(const void* pointer) {
  if (reinterpret_cast<uintptr_t>(pointer) < kNullPageSize) return {0, 0};
  const auto find = buffer_finder.load();
  const accel_memory_span buffer =
      find != nullptr ? find(pointer) : accel_memory_span();
  if (buffer.data == nullptr) return {0, UINTPTR_MAX};
  return {reinterpret_cast<uintptr_t>(buffer.data), buffer.size};
}

}  // namespace accel::cpu
