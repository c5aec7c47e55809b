#include "accel/support/standard_descriptors.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <iterator>

namespace accel::core {

void ReserveStandardDescriptors() {
  // With no events requested, poll() counts only descriptors that are invalid
  // or in an error state.
  pollfd standard[] = {
      {STDIN_FILENO, 0, 0}, {STDOUT_FILENO, 0, 0}, {STDERR_FILENO, 0, 0}};
  if (poll(standard, std::size(standard), /*timeout=*/0) == 0) return;

  // Unlike dup2(), open() cannot replace what another thread has just opened.
  while (true) {
    const int placeholder = open("/", O_PATH | O_CLOEXEC);
    if (placeholder < 0) return;
    if (placeholder > STDERR_FILENO) {
      close(placeholder);
      return;
    }
  }
}

}  // namespace accel::core
