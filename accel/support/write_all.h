#ifndef ACCEL_SUPPORT_WRITE_ALL_H_
#define ACCEL_SUPPORT_WRITE_ALL_H_

#include <string_view>

#include "absl/status/status.h"

namespace accel {

// Writes all of `content` to the descriptor `file`, which errors call `name`. A
// pipe with no reader and a file past `ulimit -f` are errors too: the program
// receives no SIGPIPE or SIGXFSZ.
absl::Status WriteAll(int file, std::string_view content,
                      std::string_view name);

}  // namespace accel

#endif  // ACCEL_SUPPORT_WRITE_ALL_H_
