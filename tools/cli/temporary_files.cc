#include "tools/cli/temporary_files.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <string>
#include <system_error>
#include <tuple>

#include "accel/compiler/files.h"
#include "tools/or_throw.h"

namespace accel::cli {
namespace {

// Forwards `signals`, which are blocked and include SIGCHLD, to `child` until
// it ends. Returns its wait status.
int WaitForChild(pid_t child, const sigset_t& signals) {
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    const int number = sigwaitinfo(&signals, nullptr);
    if (number > 0 && number != SIGCHLD) kill(child, number);
  }
  return status;
}

}  // namespace

void SuperviseTemporaryFiles() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM}) {
    sigaddset(&signals, number);
  }
  sigset_t previous_mask;
  std::signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &signals, &previous_mask);

  std::unique_ptr<compiler::ScratchDirectory> scratch =
      OrThrow(compiler::ScratchDirectory::Create());
  const std::string directory = scratch->Path("tmp");
  std::filesystem::create_directory(directory);
  const pid_t child = fork();
  if (child < 0) {
    throw std::system_error(errno, std::generic_category(), "fork");
  }
  if (child == 0) {
    std::ignore = scratch.release();  // The parent removes it.
    setenv("TMPDIR", directory.c_str(), /*replace=*/1);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, &previous_mask, nullptr);
    return;
  }

  const int status = WaitForChild(child, signals);
  // A compiler that outlives the child can then create no more files.
  std::rename(directory.c_str(), scratch->Path("removed").c_str());
  scratch.reset();
  sigprocmask(SIG_SETMASK, &previous_mask, nullptr);
  if (WIFSIGNALED(status)) std::raise(WTERMSIG(status));
  _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 1);
}

}  // namespace accel::cli
