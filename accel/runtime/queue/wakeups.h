#ifndef ACCEL_RUNTIME_QUEUE_WAKEUPS_H_
#define ACCEL_RUNTIME_QUEUE_WAKEUPS_H_

#include <memory>
#include <vector>

#include "absl/base/optimization.h"

namespace accel::core {

class Wakeups;

// A stream or a host thread that is blocked. It may be woken spuriously.
class Waiter {
 public:
  // Called with no lock held. Adds the waiters that this unblocks to `wakeups`.
  virtual void Wake(Wakeups& wakeups) = 0;

 protected:
  ~Waiter() = default;
};

// Waiters to wake on this thread when the list is destroyed, so declare it
// before taking any lock. No thread then holds two streams' locks, and a chain
// of waits is a loop rather than a recursion.
class Wakeups {
 public:
  Wakeups() = default;
  Wakeups(const Wakeups&) = delete;
  Wakeups& operator=(const Wakeups&) = delete;
  ~Wakeups() {
    if (ABSL_PREDICT_FALSE(!empty())) Run();
  }

  bool empty() const { return waiters_ == nullptr; }
  void Add(std::shared_ptr<Waiter> waiter);
  // Moves the waiters of `other` to this list.
  void Splice(Wakeups& other);
  // Wakes the waiters now. The caller holds no lock.
  void Run();

 private:
  using List = std::vector<std::shared_ptr<Waiter>>;

  // Owned. A single word, since every command creates a list and few use it.
  List* waiters_ = nullptr;
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_QUEUE_WAKEUPS_H_
