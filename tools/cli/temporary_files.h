#ifndef TOOLS_CLI_TEMPORARY_FILES_H_
#define TOOLS_CLI_TEMPORARY_FILES_H_

namespace accel::cli {

// Points TMPDIR at a new directory, which is removed however the program ends,
// short of SIGKILL. That covers the files of the compilers that it runs too.
//
// Returns in a child process. The original process forwards termination signals
// to it, removes the directory after it, and ends with its status. Call it
// before the first thread starts. Throws if it fails.
void SuperviseTemporaryFiles();

}  // namespace accel::cli

#endif  // TOOLS_CLI_TEMPORARY_FILES_H_
