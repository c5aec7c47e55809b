#include "accel/runtime/queue/wakeups.h"

#include <memory>
#include <utility>

namespace accel::core {

void Wakeups::Add(std::shared_ptr<Waiter> waiter) {
  if (empty()) waiters_ = new List;
  waiters_->push_back(std::move(waiter));
}

void Wakeups::Splice(Wakeups& other) {
  if (other.empty()) return;
  const std::unique_ptr<List> waiters(std::exchange(other.waiters_, nullptr));
  for (std::shared_ptr<Waiter>& waiter : *waiters) Add(std::move(waiter));
}

void Wakeups::Run() {
  while (!empty()) {
    const std::unique_ptr<List> waiters(std::exchange(waiters_, nullptr));
    for (const std::shared_ptr<Waiter>& waiter : *waiters) waiter->Wake(*this);
  }
}

}  // namespace accel::core
