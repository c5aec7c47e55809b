// Keeps a stream alive for the events that were recorded on it.
//
// hipEventQuery and hipEventSynchronize read and write an event's stream
// without checking that it still exists. The plugin calls the second, and users
// may call both with the handle that GetNativeEvent() returns.

#ifndef BACKENDS_HIP_STREAM_REFERENCES_H_
#define BACKENDS_HIP_STREAM_REFERENCES_H_

#include <bit>
#include <cstddef>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "accel/plugin.h"
#include "accel/support/mutex.h"

namespace accel::hip {

// Counts the references to each of a device's streams: one for its owner, and
// one for each event. Thread-safe.
class StreamReferences {
 public:
  // Starts counting for a new `stream`, with its owner's reference.
  void Add(accel_native_stream stream) {
    const core::MutexLock lock(mutex_);
    unreferenced_.reserve(std::bit_ceil(counts_.size() + 1));
    counts_[stream] = 1;
  }

  // Adds a reference. Returns false if `stream` belongs to another library.
  bool TryRetain(accel_native_stream stream) {
    const core::MutexLock lock(mutex_);
    const auto count = counts_.find(stream);
    if (count == counts_.end()) return false;
    ++count->second;
    return true;
  }

  // Drops a reference. Does not allocate.
  void Release(accel_native_stream stream) {
    const core::MutexLock lock(mutex_);
    if (--counts_[stream] == 0) unreferenced_.push_back(stream);
  }

  // Removes and returns a stream that has no reference left, or null.
  accel_native_stream TakeUnreferenced() {
    const core::MutexLock lock(mutex_);
    if (unreferenced_.empty()) return nullptr;
    accel_native_stream stream = unreferenced_.back();
    unreferenced_.pop_back();
    counts_.erase(stream);
    return stream;
  }

 private:
  core::Mutex mutex_;
  absl::flat_hash_map<accel_native_stream, size_t> counts_
      ABSL_GUARDED_BY(mutex_);
  // Its capacity is at least the size of `counts_`.
  std::vector<accel_native_stream> unreferenced_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace accel::hip

#endif  // BACKENDS_HIP_STREAM_REFERENCES_H_
