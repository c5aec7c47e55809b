#include "backends/cpu/stream.h"

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <memory>
#include <new>
#include <thread>
#include <utility>
#include <variant>

#include "absl/status/status.h"
#include "accel/support/adaptive_lock.h"
#include "accel/support/thread_pool.h"
#include "backends/cpu/event.h"

namespace accel::cpu {
namespace {

unsigned GenerateSeed() {
  static std::atomic<unsigned> stream_count = 0;
  return ++stream_count;
}

}  // namespace

Stream::Stream(core::ThreadPool& pool, std::chrono::microseconds max_delay)
    : pool_(pool), max_delay_(max_delay), delay_seed_(GenerateSeed()) {}

Stream::~Stream() {
  const core::AdaptiveLock lock(mutex_);
  while (is_active_) drained_.Wait(mutex_);
}

void Stream::Submit(Work work) { Enqueue(std::move(work)); }

std::shared_ptr<Event> Stream::Record() {
  auto event = std::make_shared<Event>();
  const core::AdaptiveLock lock(mutex_);
  if (is_active_) {
    queued_.emplace_back(SignalCommand{event});
  } else {
    event->Complete(failure_);
  }
  return event;
}

void Stream::Wait(std::shared_ptr<Event> event) {
  if (event->is_complete() && event->status().ok()) return;
  Enqueue(WaitCommand{std::move(event)});
}

absl::Status Stream::Synchronize() {
  try {
    return Record()->Wait();
  } catch (const std::bad_alloc&) {
    // The queue is too long to grow, and an error would imply that its work has
    // ended.
    const core::AdaptiveLock lock(mutex_);
    while (is_active_) drained_.Wait(mutex_);
    return failure_;
  }
}

void Stream::Enqueue(Command command) {
  {
    const core::AdaptiveLock lock(mutex_);
    while (queued_.size() >= kMaxQueued &&
           std::holds_alternative<Work>(command)) {
      drained_.Wait(mutex_);
    }
    queued_.push_back(std::move(command));
    if (std::exchange(is_active_, true)) return;
  }
  Schedule();
}

void Stream::Schedule() {
  pool_.Post([this] { Run(); });
}

void Stream::Run() {
  while (batch_index_ < batch_.size() || TakeBatch()) {
    if (!Execute(batch_[batch_index_])) return;
    if (++batch_index_ == batch_.size() && pool_.HasQueuedTasks()) {
      Schedule();  // Yields the thread to other streams.
      return;
    }
  }
}

bool Stream::TakeBatch() {
  batch_.clear();
  batch_index_ = 0;
  const core::AdaptiveLock lock(mutex_);
  batch_.swap(queued_);
  is_active_ = !batch_.empty();
  drained_.NotifyAll();
  return is_active_;
}

bool Stream::Execute(Command& command) {
  if (const auto* signal = std::get_if<SignalCommand>(&command)) {
    signal->event->Complete(failure_);
  } else if (const auto* wait = std::get_if<WaitCommand>(&command)) {
    // The stream may resume, and drop the command, before the call returns.
    const std::shared_ptr<Event> event = wait->event;
    if (event->CallOnCompletion([this] { Schedule(); })) return false;
    failure_.Update(event->status());
  } else if (failure_.ok()) {
    InjectDelay();
    try {
      failure_ = std::get<Work>(command)();
    } catch (const std::bad_alloc&) {
      failure_ = absl::ResourceExhaustedError("out of host memory");
    }
  }
  return true;
}

void Stream::InjectDelay() {
  if (max_delay_.count() == 0) return;
  std::this_thread::sleep_for(max_delay_ * rand_r(&delay_seed_) / RAND_MAX);
}

}  // namespace accel::cpu
