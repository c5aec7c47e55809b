#include "accel/runtime/trace/trace_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "accel/support/clock.h"
#include "accel/support/status.h"
#include "accel/support/write_all.h"
#include "nlohmann/json.hpp"

namespace accel::core::trace {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kFooter = "\n]\n";

absl::Status MakeWriteError(const std::string& path) {
  const int error = errno;
  return absl::ErrnoToStatus(error, absl::StrCat("cannot write ", path));
}

absl::StatusOr<UniqueFd> Open(const std::string& path) {
  // Opening a pipe that nobody reads would block.
  UniqueFd file(open(path.c_str(),
                     O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK,
                     /*mode=*/0666));
  // Writes do block, so that a slow reader loses nothing.
  if (file.get() < 0 || fcntl(file.get(), F_SETFL, 0) != 0) {
    return MakeWriteError(path);
  }
  return file;
}

bool IsRegularFile(const UniqueFd& file) {
  struct stat status = {};
  return fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode);
}

Json MakeJsonEvent(const char* phase, TrackId track, Clock::time_point time) {
  static const pid_t process = getpid();
  const std::chrono::duration<double, std::micro> microseconds =
      time.time_since_epoch();
  Json event;
  event["ph"] = phase;
  event["pid"] = process;
  event["tid"] = track;
  event["ts"] = microseconds.count();
  return event;
}

Json MakeMetadata(const char* key, TrackId track, const std::string& name) {
  Json event = MakeJsonEvent("M", track, {});
  event["name"] = key;
  event["args"]["name"] = name;
  return event;
}

// Users' names need not be UTF-8; the file always is.
std::string Dump(const Json& event) {
  return event.dump(/*indent=*/-1, ' ', /*ensure_ascii=*/false,
                    Json::error_handler_t::replace);
}

}  // namespace

absl::StatusOr<TraceFile> TraceFile::Create(const std::string& path) {
  const std::string process = absl::StrCat(getpid());
  std::filesystem::path name = absl::StrReplaceAll(path, {{"%p", process}});
  ACCEL_ASSIGN_OR_RETURN(UniqueFd first, Open(name));
  const bool is_regular = IsRegularFile(first);
  const bool is_locked = is_regular &&
                         flock(first.get(), LOCK_EX | LOCK_NB) != 0 &&
                         errno == EWOULDBLOCK;
  if (is_locked) name.replace_extension(process + name.extension().string());
  ACCEL_ASSIGN_OR_RETURN(
      UniqueFd fd,
      is_locked ? Open(name) : absl::StatusOr<UniqueFd>(std::move(first)));
  if (is_regular && ftruncate(fd.get(), 0) != 0) {
    return MakeWriteError(name);
  }

  TraceFile file(name, std::move(fd), is_regular);
  file.buffer_ = "[\n" + Dump(MakeMetadata("process_name", 0,
                                           program_invocation_short_name));
  ACCEL_RETURN_IF_ERROR(file.Flush());
  return file;
}

void TraceFile::Add(const TraceEvent& event) {
  using enum TraceEvent::Kind;
  const auto append = [this](const Json& json) {
    absl::StrAppend(&buffer_, ",\n", Dump(json));
  };
  if (event.kind == kTrackName) {
    append(MakeMetadata("thread_name", event.track, event.info.title));
  } else if (event.kind == kBegin || event.kind == kEnd) {
    Json json = MakeJsonEvent(event.kind == kBegin ? "B" : "E", event.track,
                              event.time);
    if (event.kind == kBegin) json["name"] = event.info.title;
    for (const auto& [key, value] : event.info.details) {
      json["args"][key] =
          std::visit([](const auto& x) { return Json(x); }, value);
    }
    append(json);
  } else if (event.kind == kFlow) {
    Json tail = MakeJsonEvent("s", event.source->track, *event.source->time);
    Json head = MakeJsonEvent("f", event.track, event.time);
    head["bp"] = "e";  // Binds to the enclosing slice, not to the next one.
    // Unique across processes, so that traces can be merged.
    const std::string id = absl::StrCat(
        "0x", absl::Hex(getpid()), absl::Hex(++flow_count_, absl::kZeroPad10));
    for (Json* end : {&tail, &head}) {
      (*end)["id"] = id;
      (*end)["cat"] = (*end)["name"] = event.info.title;
      append(*end);
    }
  }
}

absl::Status TraceFile::Flush() {
  const std::string text = std::exchange(buffer_, "");
  if (text.empty() || is_closed_) return absl::OkStatus();
  absl::Status status =
      is_regular_ ? ReplaceFooter(text) : WriteAll(file_.get(), text, path_);
  is_closed_ = !status.ok();
  if (is_closed_ && size_ > 0 && ftruncate(file_.get(), size_) == 0) {
    ReplaceFooter("").IgnoreError();
  }
  return status;
}

void TraceFile::Finish() {
  if (is_regular_ || std::exchange(is_closed_, true)) return;
  WriteAll(file_.get(), kFooter, path_).IgnoreError();
}

absl::Status TraceFile::ReplaceFooter(std::string_view text) {
  if (lseek(file_.get(), size_, SEEK_SET) < 0) return MakeWriteError(path_);
  ACCEL_RETURN_IF_ERROR(
      WriteAll(file_.get(), absl::StrCat(text, kFooter), path_));
  size_ += static_cast<off_t>(text.size());
  return absl::OkStatus();
}

}  // namespace accel::core::trace
