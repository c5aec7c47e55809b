// Detects, without a lock or a reference, whether memory has changed since it
// was checked.

#ifndef ACCEL_RUNTIME_ADDRESS_GENERATION_H_
#define ACCEL_RUNTIME_ADDRESS_GENERATION_H_

#include <atomic>
#include <cstdint>

#include "absl/base/thread_annotations.h"
#include "accel/support/mutex.h"

namespace accel::core {

// A value of a counter that is never deallocated. The counter's high half
// changes when its memory is freed, and its low half on any other change.
class GenerationSnapshot {
 public:
  static constexpr uint64_t kLifetimeStep = uint64_t{1} << 32;

  // Constructs a snapshot that is always current.
  GenerationSnapshot() = default;
  explicit GenerationSnapshot(const std::atomic<uint64_t>& counter)
      : counter_(&counter), value_(Load()) {}

  bool IsCurrent() const { return Load() == value_; }
  // Stays true if the addresses are reallocated.
  bool IsFreed() const {
    return Load() / kLifetimeStep != value_ / kLifetimeStep;
  }

  friend auto operator<=>(const GenerationSnapshot&,
                          const GenerationSnapshot&) = default;

 private:
  static constexpr std::atomic<uint64_t> kConstantCounter = 0;

  uint64_t Load() const { return counter_->load(std::memory_order_acquire); }

  const std::atomic<uint64_t>* counter_ = &kConstantCounter;
  uint64_t value_ = 0;
};

// Owns such a counter for the lifetime of one allocation. The caller serializes
// changes.
class GenerationCounter {
 public:
  GenerationCounter();
  GenerationCounter(const GenerationCounter&) = delete;
  GenerationCounter& operator=(const GenerationCounter&) = delete;
  ~GenerationCounter();

  GenerationSnapshot GetSnapshot() const {
    return GenerationSnapshot(node_->value);
  }
  void RecordChange() {
    const uint64_t value = node_->value;
    node_->value = value - value % kStep + (value + 1) % kStep;
  }
  void MarkFreed() { node_->value += kStep; }

 private:
  static constexpr uint64_t kStep = GenerationSnapshot::kLifetimeStep;

  struct Node {
    std::atomic<uint64_t> value = 0;
    Node* next_free = nullptr;
  };

  static inline constinit Mutex mutex_;
  static inline Node* free_list_ ABSL_GUARDED_BY(mutex_) = nullptr;

  Node* node_;
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_ADDRESS_GENERATION_H_
