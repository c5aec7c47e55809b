#include "accel/runtime/device/native_stream_cache.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "accel/plugin.h"
#include "accel/runtime/device/device.h"
#include "accel/support/mutex.h"

namespace accel::core {

absl::StatusOr<accel_native_stream> NativeStreamCache::Take(int32_t priority) {
  {
    const MutexLock lock(mutex_);
    const auto found = std::ranges::find(entries_, priority, &Entry::priority);
    if (found != entries_.end()) {
      accel_native_stream stream = found->stream;
      entries_.erase(found);
      return stream;
    }
  }
  return device_.Get<accel_native_stream>(&accel_plugin::create_stream,
                                          priority);
}

bool NativeStreamCache::TryAdd(accel_native_stream stream, int32_t priority) {
  constexpr size_t kMaxStreamCount = 8;
  const MutexLock lock(mutex_);
  if (entries_.size() == kMaxStreamCount) return false;
  entries_.push_back({stream, priority});
  return true;
}

void NativeStreamCache::Clear() {
  MutexLock lock(mutex_);
  const std::vector<Entry> entries = std::exchange(entries_, {});
  lock.unlock();
  for (const Entry& entry : entries) {
    device_.Call(&accel_plugin::destroy_stream, entry.stream);
  }
}

}  // namespace accel::core
