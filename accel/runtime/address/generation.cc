#include "accel/runtime/address/generation.h"

#include <utility>

#include "accel/support/mutex.h"

namespace accel::core {

GenerationCounter::GenerationCounter() {
  const MutexLock lock(mutex_);
  node_ = free_list_ == nullptr
              ? new Node
              : std::exchange(free_list_, free_list_->next_free);
}

GenerationCounter::~GenerationCounter() {
  MarkFreed();
  const MutexLock lock(mutex_);
  node_->next_free = std::exchange(free_list_, node_);
}

}  // namespace accel::core
