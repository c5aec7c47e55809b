#include "backends/level_zero/transfers.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"
#include "accel/support/status.h"
#include "accel/types.h"
#include "backends/level_zero/loader.h"
#include "backends/level_zero/stream.h"

namespace accel::level_zero {
namespace {

// The driver's fill and copy kernels do some of their arithmetic in 32 bits.
constexpr size_t kMaxCommandBytes = size_t{1} << 31;

// Below this size, switching engines is assumed to cost more than it saves.
constexpr size_t kMinOffloadBytes = size_t{1} << 20;

// The largest copy between host and device that the driver makes on the CPU.
constexpr size_t kMaxSmallCopyBytes = size_t{64} << 10;

// Returns how many of the `size` bytes at `address` one command can cover.
size_t GetChunkSize(const CommandSink& sink, const void* address, size_t size) {
  return sink.context().host_mappings().GetContiguousSize(
      address, std::min(size, kMaxCommandBytes));
}

absl::Status CopyRow(CommandSink& sink, CopyPath path, std::byte* dst,
                     const std::byte* src, size_t size) {
  const Engine engine =
      path == CopyPath::kHostAndDeviceOffloaded && size >= kMinOffloadBytes
          ? Engine::kCopy
          : Engine::kCompute;
  for (size_t offset = 0, chunk_size = 0; offset < size; offset += chunk_size) {
    chunk_size = GetChunkSize(sink, dst + offset,
                              GetChunkSize(sink, src + offset, size - offset));
    if (path != CopyPath::kSameMemoryKind && chunk_size <= kMaxSmallCopyBytes) {
      ACCEL_RETURN_IF_ERROR(sink.PrepareSmallCopy(engine));
    }
    ACCEL_RETURN_IF_ERROR(sink.Submit(engine, [&](auto list) {
      return ACCEL_ZE(zeCommandListAppendMemoryCopy, list, dst + offset,
                      src + offset, chunk_size, nullptr, 0, nullptr);
    }));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status SubmitFill(CommandSink& sink, const accel_memset_desc& desc) {
  const uint64_t pattern[] = {desc.value, desc.value_high};
  auto* const dst = static_cast<std::byte*>(desc.dst);
  const size_t size = desc.width * desc.element_size;
  for (size_t offset = 0, chunk_size = 0; offset < size; offset += chunk_size) {
    chunk_size = GetChunkSize(sink, dst + offset, size - offset);
    ACCEL_RETURN_IF_ERROR(sink.Submit(Engine::kCompute, [&](auto list) {
      return ACCEL_ZE(zeCommandListAppendMemoryFill, list, dst + offset,
                      pattern, desc.element_size, chunk_size, nullptr, 0,
                      nullptr);
    }));
  }
  return absl::OkStatus();
}

absl::Status SubmitCopy(CommandSink& sink, const accel_copy_desc& desc,
                        CopyPath path) {
  auto* const dst = static_cast<std::byte*>(desc.dst);
  const auto* const src = static_cast<const std::byte*>(desc.src);
  if (desc.height == 1) return CopyRow(sink, path, dst, src, desc.width);

  for (size_t row = 0, row_count = 0; row < desc.height; row += row_count) {
    std::byte* const row_dst = dst + row * desc.dst_pitch;
    const std::byte* const row_src = src + row * desc.src_pitch;
    const auto get_max_rows = [&](const void* start, size_t pitch) {
      return GetChunkSize(sink, start, (desc.height - row) * pitch) / pitch;
    };
    row_count =
        std::max<size_t>(1, std::min(get_max_rows(row_dst, desc.dst_pitch),
                                     get_max_rows(row_src, desc.src_pitch)));
    if (row_count == 1) {
      ACCEL_RETURN_IF_ERROR(CopyRow(sink, path, row_dst, row_src, desc.width));
      continue;
    }
    // A depth of 0 means two dimensions.
    const ze_copy_region_t region = {
        .width = static_cast<uint32_t>(desc.width),
        .height = static_cast<uint32_t>(row_count)};
    ACCEL_RETURN_IF_ERROR(sink.Submit(Engine::kCompute, [&](auto list) {
      return ACCEL_ZE(zeCommandListAppendMemoryCopyRegion, list, row_dst,
                      &region, desc.dst_pitch, 0, row_src, &region,
                      desc.src_pitch, 0, nullptr, 0, nullptr);
    }));
  }
  return absl::OkStatus();
}

}  // namespace accel::level_zero
