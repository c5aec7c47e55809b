#include "accel/support/status.h"

#include <new>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "accel/support/thread_local_string.h"

namespace accel {
namespace {

const ThreadLocalString& GetLastMessage() {
  static const ThreadLocalString message;
  return message;
}

}  // namespace

absl::Status Annotate(const absl::Status& status, std::string_view context) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(context, ": ", status.message())};
}

const char* LastError() {
  const std::string* message = GetLastMessage().get();
  return message == nullptr ? "" : message->c_str();
}

accel_code StoreError(std::string_view call, absl::StatusCode code,
                      absl::string_view message) noexcept {
  try {
    GetLastMessage().Set(absl::StrCat(call, call.empty() ? "" : ": ", message));
  } catch (const std::bad_alloc&) {
    // This fits in the small-string buffer, so it does not allocate.
    if (std::string* stored = GetLastMessage().get()) *stored = "out of memory";
  }
  return static_cast<accel_code>(code);
}

}  // namespace accel
