// Imported semaphores. Waits do not block; tests inspect their parameters.

#ifndef TESTS_FAKE_GPU_DRIVER_SEMAPHORE_H_
#define TESTS_FAKE_GPU_DRIVER_SEMAPHORE_H_

#include <fcntl.h>
#include <unistd.h>

#include "tests/fake_gpu/driver/handles.h"
#include "tests/fake_gpu/driver/result.h"
#include "tests/fake_gpu/driver/stream.h"
#include "tests/fake_gpu/machine.h"

namespace accel::fake_gpu {

struct Semaphore {
  explicit Semaphore(int fd) : fd(fd) {}
  ~Semaphore() { close(fd); }

  const int fd;
};

// Owns `fd` if it succeeds.
template <typename Handle>
Result ImportSemaphore(Handle* semaphore, int fd) {
  RETURN_IF_FAILED(Validate(fcntl(fd, F_GETFD) >= 0));
  return Handles<Semaphore>::Create(semaphore, fd);
}

// Checks the arguments of a wait or a signal.
Result CheckSemaphoreOperation(const auto* semaphores, const auto* params,
                               unsigned count, const void* stream) {
  Require(count == 1, "the fake driver takes one semaphore at a time");
  Handles<Semaphore>::Get(*semaphores);
  GetStream(stream);
  return Validate(params->flags == 0);
}

}  // namespace accel::fake_gpu

#endif  // TESTS_FAKE_GPU_DRIVER_SEMAPHORE_H_
