#ifndef ACCEL_SUPPORT_RETRY_H_
#define ACCEL_SUPPORT_RETRY_H_

namespace accel {

// Returns `call()`, which it retries once on failure. For a driver call whose
// failure would leave inconsistent state or cannot be reported. One failure may
// be transient; a second implies a lost device, which needs no recovery.
auto RetryOnce(auto call) {
  auto result = call();
  return result.ok() ? result : call();
}

}  // namespace accel

#endif  // ACCEL_SUPPORT_RETRY_H_
