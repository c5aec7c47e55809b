#ifndef ACCEL_SUPPORT_UNIQUE_FD_H_
#define ACCEL_SUPPORT_UNIQUE_FD_H_

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/support/status.h"

namespace accel::core {

// Owns a file descriptor.
class UniqueFd {
 public:
  // Takes ownership of `fd`, the result of the system call named `call`, or
  // returns its errno. If `fd` is 0, 1 or 2, the file moves to a higher number.
  static absl::StatusOr<UniqueFd> From(int fd, const char* call) {
    if (fd < 0) return absl::ErrnoToStatus(errno, call);
    UniqueFd file(fd);
    if (fd <= STDERR_FILENO) return Duplicate(fd);
    return file;
  }

  // Returns a close-on-exec duplicate of `fd` whose number is not 0, 1 or 2.
  static absl::StatusOr<UniqueFd> Duplicate(int fd) {
    const int copy = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (copy < 0 && errno == EBADF) {
      return MakeError(ACCEL_INVALID_ARGUMENT, "descriptor %d is not open", fd);
    }
    if (copy < 0) return absl::ErrnoToStatus(errno, "fcntl");
    return UniqueFd(copy);
  }

  // Takes ownership of `fd`, unless it is negative.
  explicit UniqueFd(int fd) : fd_(fd) {}
  UniqueFd(UniqueFd&& other) noexcept : fd_(other.release()) {}
  UniqueFd& operator=(UniqueFd&&) = delete;
  ~UniqueFd() {
    if (fd_ >= 0) close(fd_);
  }

  int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }

 private:
  int fd_;
};

}  // namespace accel::core

#endif  // ACCEL_SUPPORT_UNIQUE_FD_H_
