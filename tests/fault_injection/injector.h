// Decides which vendor calls and host allocations fail. A site is such a call
// together with its call stack, and each site fails once.

#ifndef TESTS_FAULT_INJECTION_INJECTOR_H_
#define TESTS_FAULT_INJECTION_INJECTOR_H_

#include <cstddef>

namespace accel::fault_injection {

enum class Fault {
  kVendorCall,
  // Every vendor call from the site on. It needs the faulty plugin.
  kLostDevice,
  // One memory allocation or thread creation.
  kAllocation,
  // Every allocation on every thread, until StopAllocationFailures().
  kOutOfMemory,
};

// Sets up the injection of `fault`, at sites that `frame_count` stack frames
// identify. accel's libraries must be loaded. Forked children share the sites.
void PrepareInjection(Fault fault, int frame_count);
void StartInjection();
void StopInjection();

void StartAllocationFailures();
void StopAllocationFailures();

// Attributes this thread's sites to the C function `function`, if not null.
void SetCurrentCall(const char* function);
// Returns true if a fault was injected on this thread since the last call.
bool ConsumeInjectedFault();
// Records that a call has returned the latest fault as an error.
void MarkFaultReported();
// Returns the number of faults that no call has returned. While there is one,
// no other vendor call fails, since a rollback that also fails cannot recover.
size_t CountUnreportedFaults();

// Returns the number of sites that have failed in any process.
size_t CountSites();
void PrintLatestSite();

// Returns the number of live objects in the fake drivers.
size_t CountVendorObjects();

}  // namespace accel::fault_injection

#endif  // TESTS_FAULT_INJECTION_INJECTOR_H_
