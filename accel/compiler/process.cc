#include "accel/compiler/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "accel/compiler/files.h"
#include "accel/support/environment.h"
#include "accel/support/status.h"

namespace accel::compiler {
namespace {

// Returns this process's environment without the empty elements of search
// paths. Those would make a compiler take its assembler, linker and libraries
// from the working directory.
std::vector<std::string> GetChildEnvironment(
    const std::string& library_directory) {
  std::vector<std::string> entries;
  for (char** each = environ; each != nullptr && *each != nullptr; ++each) {
    const std::string_view entry = *each;
    if (!entry.starts_with("PATH=") && !entry.starts_with("LD_LIBRARY_PATH=")) {
      entries.emplace_back(entry);
    }
  }
  const auto add_search_path = [&](const char* name, const std::string& first) {
    std::vector<std::string> directories = GetEnvironmentList(name, ':');
    if (!first.empty()) directories.insert(directories.begin(), first);
    if (directories.empty()) return;
    entries.push_back(absl::StrCat(name, "=", absl::StrJoin(directories, ":")));
  };
  add_search_path("PATH", "");
  add_search_path("LD_LIBRARY_PATH", library_directory);
  return entries;
}

std::vector<char*> NullTerminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& string : strings) pointers.push_back(string.data());
  pointers.push_back(nullptr);
  return pointers;
}

// posix_spawn neither copies the address space nor runs fork handlers, both of
// which GPU drivers mind. Returns an error number.
int Spawn(std::vector<std::string>& arguments,
          std::vector<std::string> environment, int output, pid_t& child) {
  const std::vector<char*> argv = NullTerminated(arguments);
  const std::vector<char*> envp = NullTerminated(environment);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null",
                                   O_RDONLY, 0);
  // A compiler driver waits for its own children, whatever this process does.
  sigset_t defaults;
  sigemptyset(&defaults);
  sigaddset(&defaults, SIGCHLD);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &defaults);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);

  const int error = posix_spawn(&child, argv[0], &actions, &attributes,
                                argv.data(), envp.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

}  // namespace

absl::StatusOr<ProcessResult> RunProcess(std::vector<std::string> arguments,
                                         const std::string& library_directory) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return absl::ErrnoToStatus(errno, "pipe2");
  const absl::Cleanup close_pipe = [&] { close(ends[0]); };
  pid_t child = 0;
  const int error =
      Spawn(arguments, GetChildEnvironment(library_directory), ends[1], child);
  close(ends[1]);
  if (error != 0) {
    return absl::ErrnoToStatus(error, "cannot run " + arguments[0]);
  }

  absl::StatusOr<std::string> output = ReadAll(ends[0], "a compiler's output");
  if (!output.ok()) kill(child, SIGKILL);
  // In a process that ignores SIGCHLD the status is lost, and stays 0 here. A
  // compiler that failed then shows by the file that it did not write.
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  ACCEL_RETURN_IF_ERROR(output.status());
  if (WIFSIGNALED(status)) {
    absl::StrAppend(&*output, arguments[0], " ended with signal ",
                    WTERMSIG(status), "\n");
  }
  return ProcessResult{status == 0, *std::move(output)};
}

}  // namespace accel::compiler
