// Futex operations on a word that may be shared between processes.

#ifndef ACCEL_SUPPORT_FUTEX_H_
#define ACCEL_SUPPORT_FUTEX_H_

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <ctime>

#include "absl/time/time.h"

namespace accel::core {

// Sleeps for up to `timeout` if `word` is `expected`. May return spuriously.
inline void FutexWait(const std::atomic<uint32_t>& word, uint32_t expected,
                      std::chrono::nanoseconds timeout) {
  const timespec relative_timeout = absl::ToTimespec(absl::FromChrono(timeout));
  syscall(SYS_futex, &word, FUTEX_WAIT, expected, &relative_timeout, nullptr,
          0);
}

// Wakes up to `thread_count` threads that sleep on `word`.
inline void FutexWake(const std::atomic<uint32_t>& word, int thread_count) {
  syscall(SYS_futex, &word, FUTEX_WAKE, thread_count, nullptr, nullptr, 0);
}

}  // namespace accel::core

#endif  // ACCEL_SUPPORT_FUTEX_H_
