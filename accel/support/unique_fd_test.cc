#include "accel/support/unique_fd.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "absl/status/status.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace accel::core {
namespace {

using ::testing::HasSubstr;

int CreateFile() { return memfd_create("test", /*flags=*/0); }

bool IsOpen(int fd) { return fcntl(fd, F_GETFD) != -1; }

TEST(UniqueFdTest, MoveTransfersOwnership) {
  const int fd = CreateFile();
  {
    const UniqueFd destination = [fd] {
      UniqueFd source(fd);
      return UniqueFd(std::move(source));
    }();
    EXPECT_EQ(destination.get(), fd);
    EXPECT_TRUE(IsOpen(fd));
  }
  EXPECT_FALSE(IsOpen(fd));
}

TEST(UniqueFdTest, ReleaseLeavesTheDescriptorOpen) {
  const int fd = UniqueFd(CreateFile()).release();
  EXPECT_EQ(close(fd), 0);
}

TEST(UniqueFdTest, DuplicateIsCloseOnExec) {
  const UniqueFd file(CreateFile());
  const UniqueFd copy = UniqueFd::Duplicate(file.get()).value();
  EXPECT_NE(copy.get(), file.get());
  EXPECT_EQ(fcntl(copy.get(), F_GETFD), FD_CLOEXEC);
}

TEST(UniqueFdTest, DuplicateRejectsAClosedDescriptor) {
  EXPECT_EQ(UniqueFd::Duplicate(-1).status(),
            absl::InvalidArgumentError("descriptor -1 is not open"));
}

TEST(UniqueFdTest, FromReportsErrnoAndTheCall) {
  errno = ENOENT;
  const absl::Status status = UniqueFd::From(-1, "open").status();
  EXPECT_TRUE(absl::IsNotFound(status));
  EXPECT_THAT(status.message(), HasSubstr("open"));
}

TEST(UniqueFdTest, FromMovesAStandardDescriptor) {
  const UniqueFd saved_input(dup(STDIN_FILENO));
  close(STDIN_FILENO);
  const int fd = CreateFile();
  EXPECT_EQ(fd, STDIN_FILENO);
  const UniqueFd file = UniqueFd::From(fd, "memfd_create").value();
  EXPECT_GT(file.get(), STDERR_FILENO);
  EXPECT_FALSE(IsOpen(STDIN_FILENO));
  dup2(saved_input.get(), STDIN_FILENO);
}

}  // namespace
}  // namespace accel::core
