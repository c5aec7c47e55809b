#include "backends/cpu/transfer.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "absl/status/status.h"
#include "accel/support/parallel_executor.h"
#include "accel/types.h"
#include "backends/cpu/pattern.h"

namespace accel::cpu {
namespace {

constexpr size_t kCacheLineSize = 64;
// The fewest cache lines that justify waking another thread.
constexpr size_t kLinesPerGrain = 16384;

struct Shape {
  size_t row_bytes;
  size_t height;
  size_t depth;
};

// Calls `visit(slice, row, offset, size)` for row segments that cover `shape`.
// It splits only at multiples of the largest element size, counted over the
// bytes of all rows, and so never inside an element.
template <typename Visit>
absl::Status ForEachRowSegment(Shape shape, core::ParallelExecutor& executor,
                               Visit visit) {
  // A narrow row costs a whole cache line.
  const size_t grain_size =
      kLinesPerGrain * std::min(shape.row_bytes, kCacheLineSize);
  return executor.ParallelFor(
      shape.row_bytes * shape.height * shape.depth, grain_size,
      [&](uint64_t begin, uint64_t end) {
        // Local copies stay in registers: no store to a byte can change them.
        const auto [row_bytes, height, depth] = shape;
        const Visit local_visit = visit;
        size_t offset = begin % row_bytes;
        size_t row = begin / row_bytes % height;
        size_t slice = begin / row_bytes / height;
        for (size_t remaining = end - begin; remaining > 0; offset = 0) {
          const size_t size = std::min(remaining, row_bytes - offset);
          local_visit(slice, row, offset, size);
          remaining -= size;
          if (++row == height) {
            row = 0;
            ++slice;
          }
        }
        return absl::OkStatus();
      });
}

// Calls `run(entry)` for each of `entries`, in parallel if their size justifies
// it.
template <typename Desc>
absl::Status ForEachEntry(std::span<const Desc> entries,
                          core::ParallelExecutor& executor, auto row_bytes,
                          auto run) {
  size_t line_count = 0;
  for (const Desc& entry : entries) {
    line_count += (row_bytes(entry) / kCacheLineSize + 1) * entry.height;
  }
  return executor.ParallelFor(
      entries.size(), entries.size() * kLinesPerGrain / line_count + 1,
      [&](uint64_t begin, uint64_t end) {
        for (const Desc& entry : entries.subspan(begin, end - begin)) {
          run(entry);
        }
        return absl::OkStatus();
      });
}

}  // namespace

absl::Status RunFill(const accel_memset_desc& desc,
                     core::ParallelExecutor& executor) {
  return ForEachRowSegment(
      {desc.width * desc.element_size, desc.height, desc.depth}, executor,
      [desc, pattern = Pattern(desc)](size_t slice, size_t row, size_t offset,
                                      size_t size) {
        pattern.Write(static_cast<std::byte*>(desc.dst) +
                          slice * desc.slice_pitch + row * desc.pitch + offset,
                      size);
      });
}

absl::Status RunCopy(const accel_copy_desc& desc,
                     core::ParallelExecutor& executor) {
  return ForEachRowSegment(
      {desc.width, desc.height, desc.depth}, executor,
      [desc](size_t slice, size_t row, size_t offset, size_t size) {
        std::memcpy(
            static_cast<std::byte*>(desc.dst) + slice * desc.dst_slice_pitch +
                row * desc.dst_pitch + offset,
            static_cast<const std::byte*>(desc.src) +
                slice * desc.src_slice_pitch + row * desc.src_pitch + offset,
            size);
      });
}

absl::Status RunBatch(std::span<const accel_memset_desc> entries,
                      core::ParallelExecutor& executor) {
  const auto row_bytes = [](const accel_memset_desc& entry) {
    return entry.width * entry.element_size;
  };
  return ForEachEntry(
      entries, executor, row_bytes, [&](const accel_memset_desc& entry) {
        const Pattern pattern(entry);
        for (size_t y = 0; y < entry.height; ++y) {
          pattern.Write(static_cast<std::byte*>(entry.dst) + y * entry.pitch,
                        row_bytes(entry));
        }
      });
}

absl::Status RunBatch(std::span<const accel_copy_desc> entries,
                      core::ParallelExecutor& executor) {
  const auto row_bytes = [](const accel_copy_desc& entry) {
    return entry.width;
  };
  return ForEachEntry(
      entries, executor, row_bytes, [](const accel_copy_desc& entry) {
        for (size_t y = 0; y < entry.height; ++y) {
          std::memcpy(
              static_cast<std::byte*>(entry.dst) + y * entry.dst_pitch,
              static_cast<const std::byte*>(entry.src) + y * entry.src_pitch,
              entry.width);
        }
      });
}

}  // namespace accel::cpu
