// Fills and copies.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

#include "tests/level_zero/driver/engine.h"
#include "tests/level_zero/driver/memory.h"
#include "tests/level_zero/driver/state.h"

namespace accel::level_zero::fake_driver {
namespace {

enum class AccessKind : uint8_t { kRead, kWrite };

// Validates a range that `command` accesses, and keeps its memory alive.
void TrackAccess(Command& command, const void* address, size_t size,
                 AccessKind kind) {
  Require(size <= UINT32_MAX, "a command of 4 GiB overflows 32-bit sums");
  const auto* next = static_cast<const std::byte*>(address);
  for (const std::byte* const end = next + size; next < end;) {
    Allocation* allocation = FindAllocation(next);
    Require(allocation != nullptr, "a command touches unknown memory");
    Require(next == address || (allocation->physical != nullptr &&
                                GetDriverProfile().release >= 2601),
            "a command runs past its allocation");
    Require(allocation->access == ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE ||
                (kind == AccessKind::kRead &&
                 allocation->access == ZE_MEMORY_ACCESS_ATTRIBUTE_READONLY),
            "a command goes against a mapping's access");
    command.used_objects.push_back(allocation);
    next = allocation->base + allocation->size;
  }
}

// Whether the driver would wait for `list`, and then copy on the CPU.
bool CopiesOnCallingThread(const CommandList& list, const void* dst,
                           const void* src, size_t size) {
  constexpr size_t kMaxCpuCopySize = size_t{64} << 10;
  const auto is_on_host = [](const void* address) {
    return FindAllocation(address)->device == nullptr;
  };
  return list.in_order && !list.has_dependencies && size <= kMaxCpuCopySize &&
         is_on_host(dst) != is_on_host(src);
}

}  // namespace

ze_result_t zeCommandListAppendMemoryFill(ze_command_list_handle_t list,
                                          void* dst, const void* pattern,
                                          size_t pattern_size, size_t size,
                                          ze_event_handle_t signal,
                                          uint32_t count,
                                          ze_event_handle_t* waits) {
  if (Get<CommandList>(list).group == kCopyGroup && pattern_size > 1) {
    return ZE_RESULT_ERROR_INVALID_SIZE;
  }
  Require(std::has_single_bit(pattern_size) && size % pattern_size == 0 &&
              reinterpret_cast<uintptr_t>(dst) % pattern_size == 0,
          "a fill's pattern is a power of two that divides address and size");
  Require(pattern_size == 1 || GetDriverProfile().release >= 2601,
          "each fill of a wide pattern leaks a buffer until its list ends");

  const auto* bytes = static_cast<const std::byte*>(pattern);
  Command command = {[=, element = std::vector(bytes, bytes + pattern_size)] {
    auto* out = static_cast<std::byte*>(dst);
    std::ranges::copy(element, out);
    for (size_t filled_size = element.size(); filled_size < size;
         filled_size *= 2) {
      std::memcpy(out + filled_size, out,
                  std::min(filled_size, size - filled_size));
    }
  }};
  TrackAccess(command, dst, size, AccessKind::kWrite);
  return Append(list, std::move(command), signal, {waits, count});
}

ze_result_t zeCommandListAppendMemoryCopy(ze_command_list_handle_t list,
                                          void* dst, const void* src,
                                          size_t size, ze_event_handle_t signal,
                                          uint32_t count,
                                          ze_event_handle_t* waits) {
  Command command = {[=] { std::memcpy(dst, src, size); }};
  TrackAccess(command, dst, size, AccessKind::kWrite);
  TrackAccess(command, src, size, AccessKind::kRead);
  Require(!CopiesOnCallingThread(Get<CommandList>(list), dst, src, size),
          "a small copy on a list that has run no barrier blocks its caller");
  return Append(list, std::move(command), signal, {waits, count});
}

ze_result_t zeCommandListAppendMemoryCopyRegion(
    ze_command_list_handle_t list, void* dst,
    const ze_copy_region_t* dst_region, uint32_t dst_pitch, uint32_t,
    const void* src, const ze_copy_region_t* src_region, uint32_t src_pitch,
    uint32_t, ze_event_handle_t signal, uint32_t count,
    ze_event_handle_t* waits) {
  const size_t width = dst_region->width;
  const size_t height = dst_region->height;
  Require(width == src_region->width && height == src_region->height &&
              height > 0 && dst_region->depth == 0 && src_region->depth == 0,
          "the regions of a copy are equal, and of depth 0 in two dimensions");
  auto* out = static_cast<std::byte*>(dst) + dst_region->originX +
              size_t{dst_region->originY} * dst_pitch;
  const auto* in = static_cast<const std::byte*>(src) + src_region->originX +
                   size_t{src_region->originY} * src_pitch;
  Command command = {[=] {
    for (size_t row = 0; row < height; ++row) {
      std::memcpy(out + row * dst_pitch, in + row * src_pitch, width);
    }
  }};
  TrackAccess(command, out, (height - 1) * dst_pitch + width,
              AccessKind::kWrite);
  TrackAccess(command, in, (height - 1) * src_pitch + width, AccessKind::kRead);
  return Append(list, std::move(command), signal, {waits, count});
}

}  // namespace accel::level_zero::fake_driver
