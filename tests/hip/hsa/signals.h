// Signals: the counters through which the host and the agents wait for work.

#ifndef TESTS_HIP_HSA_SIGNALS_H_
#define TESTS_HIP_HSA_SIGNALS_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "hsa/hsa.h"

namespace accel::fake_gpu {

// Returns the current time of the clock of all timestamps, in nanoseconds.
uint64_t GetTimestamp();

bool IsConditionMet(hsa_signal_value_t value, uint32_t condition,
                    hsa_signal_value_t operand);

// Blocks until `predicate` is true of the signal's value. Returns immediately
// for a null `handle`.
void WaitForSignal(hsa_signal_t handle,
                   absl::FunctionRef<bool(hsa_signal_value_t)> predicate);
void WaitForZero(hsa_signal_t handle);

// Sets the timestamps of the signal `handle`, for work that began at `start`,
// and decrements it. Ignores a null `handle`.
void CompleteSignal(hsa_signal_t handle, uint64_t start);

}  // namespace accel::fake_gpu

#endif  // TESTS_HIP_HSA_SIGNALS_H_
