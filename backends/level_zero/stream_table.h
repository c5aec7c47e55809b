#ifndef BACKENDS_LEVEL_ZERO_STREAM_TABLE_H_
#define BACKENDS_LEVEL_ZERO_STREAM_TABLE_H_

#include <map>
#include <memory>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "accel/support/mutex.h"
#include "accel/support/status.h"
#include "backends/level_zero/stream.h"
#include "backends/level_zero/ze_types.h"

namespace accel::level_zero {

// Owns a device's streams. A list is not thread-safe, so all its users share
// one stream, and therefore one lock. Thread-safe.
class StreamTable {
 public:
  // Adds a reference to the stream on `list`. Calls `create` if there is none,
  // or if `list` is null.
  template <typename Factory>
  absl::StatusOr<Stream*> Retain(ze_command_list_handle_t list,
                                 Factory create) {
    const core::MutexLock lock(mutex_);
    if (!entries_.contains(list)) {
      ACCEL_ASSIGN_OR_RETURN(std::unique_ptr<Stream> stream, create());
      list = stream->handle();
      entries_[list].stream = std::move(stream);
    }
    Entry& entry = entries_[list];
    ++entry.reference_count;
    return entry.stream.get();
  }

  // Drops a reference. Returns `stream` if that was the last, and otherwise
  // null.
  std::unique_ptr<Stream> Release(const Stream& stream) {
    const core::MutexLock lock(mutex_);
    const auto entry = entries_.find(stream.handle());
    if (--entry->second.reference_count > 0) return nullptr;
    return std::move(entries_.extract(entry).mapped().stream);
  }

 private:
  struct Entry {
    std::unique_ptr<Stream> stream;
    int reference_count = 0;
  };

  core::Mutex mutex_;
  std::map<ze_command_list_handle_t, Entry> entries_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace accel::level_zero

#endif  // BACKENDS_LEVEL_ZERO_STREAM_TABLE_H_
