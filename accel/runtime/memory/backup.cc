#include "accel/runtime/memory/backup.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "accel/plugin.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/memory/buffer.h"
#include "accel/runtime/memory/side_stream.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

// Below any driver's limit on one allocation.
constexpr size_t kMaxChunk = size_t{1} << 30;

accel_copy_desc MakeFlatCopy(uintptr_t dst, uintptr_t src, size_t size) {
  return {ToPointer(dst), ToPointer(src), size, 1, size, size, 1, size, size};
}

}  // namespace

absl::Status Backup::Reserve(const std::shared_ptr<Device>& device,
                             size_t size) {
  std::vector<std::shared_ptr<Buffer>> chunks = chunks_;
  size_t available = 0;
  for (const auto& chunk : chunks) available += chunk->bytes.size();
  while (available < size) {
    ACCEL_ASSIGN_OR_RETURN(
        auto chunk, Buffer::Allocate(device, ACCEL_MEMORY_PINNED,
                                     std::min(size - available, kMaxChunk)));
    available += chunk->bytes.size();
    chunks.push_back(std::move(chunk));
  }
  chunks_ = std::move(chunks);
  return absl::OkStatus();
}

absl::Status Backup::Copy(Device& device, std::span<const Interval> intervals,
                          Direction direction) const {
  return RunOnSideStream(device, [&](accel_native_stream stream) {
    auto next_chunk = chunks_.begin();
    Interval available;
    for (Interval interval : intervals) {
      while (interval.size() != 0) {
        if (available.size() == 0) available = (*next_chunk++)->bytes;
        const size_t size = std::min(interval.size(), available.size());
        std::pair to(available.begin, ACCEL_MEMORY_PINNED);
        std::pair from(interval.begin, ACCEL_MEMORY_DEVICE);
        if (direction == Direction::kRestore) std::swap(to, from);
        const accel_copy_desc desc = MakeFlatCopy(to.first, from.first, size);
        ACCEL_RETURN_IF_ERROR(device.Call(&accel_plugin::copy, stream, &desc,
                                          to.second, from.second));
        interval.begin += size;
        available.begin += size;
      }
    }
    return absl::OkStatus();
  });
}

}  // namespace accel::core
