#include "accel/support/write_all.h"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <ctime>
#include <string_view>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace accel {

absl::Status WriteAll(int file, std::string_view content,
                      std::string_view name) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  sigaddset(&signals, SIGXFSZ);
  sigset_t previous_mask;
  pthread_sigmask(SIG_BLOCK, &signals, &previous_mask);
  const absl::Cleanup restore_mask = [&] {
    pthread_sigmask(SIG_SETMASK, &previous_mask, nullptr);
  };

  while (!content.empty()) {
    const ssize_t size =
        TEMP_FAILURE_RETRY(write(file, content.data(), content.size()));
    if (size < 0) {
      const int error = errno;
      if (error == EPIPE || error == EFBIG) {
        // Discards the signal, which is pending for this thread.
        const timespec timeout = {};
        sigtimedwait(&signals, nullptr, &timeout);
      }
      return absl::ErrnoToStatus(error, absl::StrCat("cannot write ", name));
    }
    content.remove_prefix(size);
  }
  return absl::OkStatus();
}

}  // namespace accel
