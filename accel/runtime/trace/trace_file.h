#ifndef ACCEL_RUNTIME_TRACE_TRACE_FILE_H_
#define ACCEL_RUNTIME_TRACE_TRACE_FILE_H_

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/runtime/trace/trace_event.h"
#include "accel/support/unique_fd.h"

namespace accel::core::trace {

// Writes the Trace Event Format, which Perfetto opens. A regular file is valid
// JSON after each flush, so a killed process also leaves a trace. A pipe or a
// device gets the closing bracket from Finish().
class TraceFile {
 public:
  // Opens `path`, in which "%p" stands for the process id. If another process
  // is writing that file, the process id is inserted before the extension.
  static absl::StatusOr<TraceFile> Create(const std::string& path);

  // Buffers `event`. Its time, and that of its source, must be final.
  void Add(const TraceEvent& event);
  // Writes the buffered events. After an error, the file keeps its previous
  // contents and later events are discarded.
  absl::Status Flush();
  // Ends the output to a pipe or a device, after which events are discarded.
  // Has no effect on a regular file.
  void Finish();

  const std::string& path() const { return path_; }

 private:
  TraceFile(std::string path, UniqueFd file, bool is_regular)
      : path_(std::move(path)),
        file_(std::move(file)),
        is_regular_(is_regular) {}

  // Writes `text` and the closing bracket over the current closing bracket.
  absl::Status ReplaceFooter(std::string_view text);

  std::string path_;
  UniqueFd file_;
  bool is_regular_;
  // Where the closing bracket starts.
  off_t size_ = 0;
  std::string buffer_;
  uint64_t flow_count_ = 0;
  bool is_closed_ = false;
};

}  // namespace accel::core::trace

#endif  // ACCEL_RUNTIME_TRACE_TRACE_FILE_H_
