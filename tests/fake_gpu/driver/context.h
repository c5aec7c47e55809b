// Contexts. On HIP each device has just its primary one.

#ifndef TESTS_FAKE_GPU_DRIVER_CONTEXT_H_
#define TESTS_FAKE_GPU_DRIVER_CONTEXT_H_

#include <atomic>
#include <cstdint>
#include <memory>

#include "tests/fake_gpu/driver/result.h"

namespace accel::fake_gpu {

class Stream;

struct Context {
  explicit Context(int device);

  const int device;
  const std::shared_ptr<Stream> default_stream;
  // Bit i is set if the context may use what device i has allocated.
  std::atomic<uint64_t> accessible_devices;
  // Once this is an error, every call in the context returns it.
  std::atomic<Result> sticky_error = kSuccess;
};

Context& GetPrimaryContext(int device);

// Returns a reference to the calling thread's current context, which may be
// null.
Context*& GetCurrentContext();

inline int GetCurrentDevice() { return GetCurrentContext()->device; }

// Returns the current context's sticky error, or kInvalidContext if there is no
// current context.
Result CheckCurrentContext();

// Every device can access every other.
Result CanAccessPeer(int* can_access, int device, int peer);

// Lets the current context use the allocations of device `peer`.
Result EnablePeerAccess(int peer, unsigned flags);

}  // namespace accel::fake_gpu

#endif  // TESTS_FAKE_GPU_DRIVER_CONTEXT_H_
