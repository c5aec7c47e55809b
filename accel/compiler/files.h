// Whole files, and a directory for temporary ones.

#ifndef ACCEL_COMPILER_FILES_H_
#define ACCEL_COMPILER_FILES_H_

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace accel::compiler {

inline constexpr size_t kMaxFileSize = size_t{1} << 30;

absl::StatusOr<std::string> ReadFile(const std::string& path);
absl::Status WriteFile(const std::string& path, std::string_view content);

// Reads through a descriptor; errors call it `name`.
absl::StatusOr<std::string> ReadAll(int file, std::string_view name);

// The part of `path` before its last slash; "." if it has none.
std::string DirectoryOf(std::string_view path);

// A private directory under TMPDIR, which is removed with its files.
class ScratchDirectory {
 public:
  static absl::StatusOr<std::unique_ptr<ScratchDirectory>> Create();
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory();

  std::string Path(std::string_view name) const;
  // Returns true if `path` is below this directory, however it is spelled.
  bool Contains(const std::string& path) const;
  // Also creates the directories in `name`.
  absl::Status Write(std::string_view name, std::string_view content) const;

 private:
  explicit ScratchDirectory(std::string path) : path_(std::move(path)) {}

  std::string path_;
};

}  // namespace accel::compiler

#endif  // ACCEL_COMPILER_FILES_H_
