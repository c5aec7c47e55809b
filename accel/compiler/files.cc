#include "accel/compiler/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "accel/support/environment.h"
#include "accel/support/status.h"
#include "accel/support/unique_fd.h"
#include "accel/support/write_all.h"

namespace accel::compiler {
namespace {

absl::Status Failure(std::string_view verb, std::string_view name) {
  const int number = errno;
  return absl::ErrnoToStatus(number, absl::StrCat("cannot ", verb, " ", name));
}

}  // namespace

absl::StatusOr<std::string> ReadAll(int file, std::string_view name) {
  std::string content;
  char buffer[16384];
  while (content.size() <= kMaxFileSize) {
    const ssize_t size = TEMP_FAILURE_RETRY(read(file, buffer, sizeof(buffer)));
    if (size < 0) return Failure("read", name);
    if (size == 0) return content;
    content.append(buffer, size);
  }
  return MakeError(ACCEL_OUT_OF_RANGE, "%s is larger than %d bytes", name,
                   kMaxFileSize);
}

absl::StatusOr<std::string> ReadFile(const std::string& path) {
  const core::UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0) return Failure("open", path);
  return ReadAll(file.get(), path);
}

absl::Status WriteFile(const std::string& path, std::string_view content) {
  const int file =
      open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (file < 0) return Failure("create", path);
  absl::Status status = WriteAll(file, content, path);
  if (close(file) != 0) status.Update(Failure("write", path));
  // A build system would take a truncated file for an up-to-date one.
  if (std::error_code ignored;
      !status.ok() && std::filesystem::is_regular_file(
                          std::filesystem::symlink_status(path, ignored))) {
    unlink(path.c_str());
  }
  return status;
}

std::string DirectoryOf(std::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == path.npos) return ".";
  return std::string(path.substr(0, slash == 0 ? 1 : slash));
}

absl::StatusOr<std::unique_ptr<ScratchDirectory>> ScratchDirectory::Create() {
  std::string parent = GetEnvironmentVariable("TMPDIR");
  if (parent.empty()) parent = "/tmp";
  std::string path = parent + "/accel-XXXXXX";
  if (mkdtemp(path.data()) == nullptr) {
    return Failure("create a temporary directory in", parent);
  }
  return std::unique_ptr<ScratchDirectory>(new ScratchDirectory(path));
}

ScratchDirectory::~ScratchDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string ScratchDirectory::Path(std::string_view name) const {
  return absl::StrCat(path_, "/", name);
}

bool ScratchDirectory::Contains(const std::string& path) const {
  std::error_code ignored;
  const std::string relative = std::filesystem::relative(path, path_, ignored);
  return !relative.empty() && !relative.starts_with("..");
}

absl::Status ScratchDirectory::Write(std::string_view name,
                                     std::string_view content) const {
  const std::string path = Path(name);
  // A failure shows when the file is created.
  std::error_code ignored;
  std::filesystem::create_directories(DirectoryOf(path), ignored);
  return WriteFile(path, content);
}

}  // namespace accel::compiler
