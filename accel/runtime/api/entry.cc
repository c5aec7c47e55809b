#include "accel/runtime/api/entry.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "accel/runtime/address/names.h"
#include "accel/runtime/trace/trace.h"
#include "accel/runtime/trace/trace_event.h"
#include "accel/support/catch_exceptions.h"
#include "accel/support/process.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

// Returns the type and name of each of `subjects` that has a name.
std::vector<std::pair<const char*, std::string>> GetNames(Subjects subjects) {
  std::vector<std::pair<const char*, std::string>> names;
  for (void* subject : {subjects.first, subjects.second}) {
    VisitTable(subject, [&](const auto& table, auto handle) {
      std::string name = table.GetName(handle);
      if (!name.empty()) names.emplace_back(table.noun(), std::move(name));
    });
  }
  return names;
}

// Returns text such as `accel_stream_signal (stream "a", semaphore "b")`.
std::string FormatErrorPrefix(const char* function, Subjects subjects) {
  const auto names = GetNames(subjects);
  if (names.empty()) return function;
  const auto format = [](std::string* out, const auto& named) {
    absl::StrAppend(out, named.first, FormatNameSuffix(named.second));
  };
  return absl::StrCat(function, " (", absl::StrJoin(names, ", ", format), ")");
}

}  // namespace

void BeginTracedCall(const char* title, Subjects subjects) {
  trace::Start();
  if (!trace::IsOn()) return;
  trace::TraceEventInfo info = {title};
  for (auto& [noun, name] : GetNames(subjects)) {
    info.details.emplace_back(noun, std::move(name));
  }
  trace::Track::GetForThisThread().Begin(std::move(info));
}

void BeginTracedDestroy(void* handle) noexcept {
  BestEffort([&] { BeginTracedCall("Destroy", {handle}); });
}

void LeaveCall(const char* function, Subjects subjects,
               accel_code code) noexcept {
  const auto status_code = static_cast<absl::StatusCode>(code);
  std::string prefix;
  // In a forked child, locks may be held by threads that no longer exist.
  if (GetProcessState() != ProcessState::kForkedChild) {
    // If the host is out of memory, the message omits the subjects' names.
    BestEffort([&] {
      if (code != ACCEL_OK) prefix = FormatErrorPrefix(function, subjects);
    });
    if (trace::IsOn()) trace::EndCall(code == ACCEL_OK ? "" : LastError());
  }
  if (code == ACCEL_OK) return;
  StoreError(prefix.empty() ? function : prefix.c_str(), status_code,
             LastError());
}

}  // namespace accel::core
