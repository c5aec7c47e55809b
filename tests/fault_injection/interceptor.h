// Intercepts a test's calls to every function of accel.h.
//
// A call that fails from an injected fault is retried. Since a failed call has
// no effect, the test continues as if there had been no fault, and its
// assertions verify that. A fault that fails a stream or a timeline is
// persistent: no retry clears it, and the test is stopped.

#ifndef TESTS_FAULT_INJECTION_INTERCEPTOR_H_
#define TESTS_FAULT_INJECTION_INTERCEPTOR_H_

namespace accel::fault_injection {

// Returns true if a call has reported a fault that a retry did not clear.
bool HasPersistentFault();
// Returns true if a stream would report an injected fault.
bool IsFaultPending();

// Blocks the test's threads permanently in their next call. The calling thread
// and accel's threads are unaffected.
void StopTest();

// Unblocks the test's deferred work. Returns false if some of it, or a blocked
// call of the test, still keeps objects alive.
bool UnblockDeferredWork();
void DestroyAllHandles();

}  // namespace accel::fault_injection

#endif  // TESTS_FAULT_INJECTION_INTERCEPTOR_H_
